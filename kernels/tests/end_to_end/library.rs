//! The ready-made kernels, at sizes that fill no tile. The inputs are small integers, so sums and products are exact.

use wavesmith::ErrorKind::InvalidArgument;
use wavesmith::prelude::*;
use wavesmith_kernels::{Fft, axpy, gemm, inclusive_scan, sum, transpose};

use crate::harness::{Outcome, assert_error, on_one_chip, on_targets, output, target};

/// One chip of each wave size.
fn on_two_chips(test: impl Fn(&Device) -> Outcome) {
    on_targets(["gfx942", "gfx1201"].map(target), test);
}

fn numbers(len: usize) -> Vec<Complex64> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| Complex64::new(rng.i8(-9..9).into(), rng.i8(-9..9).into())).collect()
}

#[test]
fn axpy_serves_real_and_complex_numbers() {
    fn check<T: Scalar>(device: &Device, convert: fn(Complex64) -> T) -> Outcome {
        let (a, x) = (convert(Complex64::new(2.0, -3.0)), Vec::from_iter(numbers(300).into_iter().map(convert)));
        let mut y = device.upload(&[T::ONE; 300])?;
        axpy(device, a, &device.upload(&x)?, &mut y)?;
        axpy(device, a, &device.zeros(0)?, y.slice_mut(..0)?)?;
        assert_eq!(y.to_vec()?, Vec::from_iter(x.iter().map(|&x| T::ONE + a * x)));
        Ok(())
    }
    on_two_chips(|device| {
        check(device, |z| z.re as f32)?;
        check(device, |z| z.re)?;
        check(device, |z| Complex32::new(z.re as f32, z.im as f32))?;
        check(device, |z| z)
    });
}

#[test]
fn sums_and_scans() {
    on_two_chips(|device| {
        for len in [0, 1, 256, 700] {
            let (mut total, values) = (Complex64::ZERO, numbers(len));
            let running = Vec::from_iter(values.iter().map(|value| {
                total += value;
                total
            }));
            let mut buffer = device.upload(&values)?;
            assert_eq!(sum(device, &buffer)?, total);
            inclusive_scan(device, &mut buffer)?;
            assert_eq!(buffer.to_vec()?, running);
        }
        Ok(())
    });
}

#[test]
fn a_scan_of_three_levels() {
    on_one_chip(|device| {
        let mut ones = device.upload(&vec![1u32; 66_000])?;
        inclusive_scan(device, &mut ones)?;
        assert!(ones.to_vec()?.into_iter().eq(1..=66_000));
        Ok(())
    });
}

#[test]
fn transposes() {
    on_two_chips(|device| {
        for (rows, columns) in [(37, 70), (1, 5), (0, 3)] {
            let len = rows * columns;
            let from = device.upload(&Vec::from_iter(0..len as u16))?;
            let to = output(device, len, |to| {
                transpose(device, from.view([rows, columns])?, to.view_mut([columns, rows])?)
            })?;
            assert_eq!(to, Vec::from_iter((0..len).map(|i| (i % rows * columns + i / rows) as u16)));
        }
        Ok(())
    });
}

#[test]
fn matrix_products() {
    let (alpha, nan) = (Complex64::new(2.0, 1.0), Complex64::new(f64::NAN, 0.0));
    on_two_chips(|device| {
        for ([m, k, n], beta, old) in [([35, 19, 33], alpha, Complex64::I), ([2, 0, 3], Complex64::ZERO, nan)] {
            let (a, b) = (numbers(m * k), numbers(k * n));
            let kept = if old.is_nan() { Complex64::ZERO } else { beta * old };
            let entry =
                |i: usize| alpha * (0..k).map(|j| a[i / n * k + j] * b[j * n + i % n]).sum::<Complex64>() + kept;
            let (left, right, mut c) = (device.upload(&a)?, device.upload(&b)?, device.upload(&vec![old; m * n])?);
            gemm(device, alpha, left.view([m, k])?, right.view([k, n])?, beta, c.view_mut([m, n])?)?;
            assert_eq!(c.to_vec()?, Vec::from_iter((0..m * n).map(entry)));
        }
        Ok(())
    });
}

#[test]
fn fourier_transforms_of_any_length() {
    let is_near = |got: &[Complex64], wanted: &[Complex64]| got.iter().zip(wanted).all(|(a, b)| (a - b).norm() < 1e-10);
    on_two_chips(|device| {
        for len in [1, 2, 17, 64, 90] {
            let signals = numbers(3 * len);
            let root = |turns: usize| Complex64::cis(-std::f64::consts::TAU * (turns % len) as f64 / len as f64);
            let by_definition = |i: usize| (0..len).map(|j| signals[i / len * len + j] * root(i * j)).sum();
            let (mut fft, mut data) = (Fft::new(device, len)?, device.upload(&signals)?);
            fft.forward(device, &mut data)?;
            assert!(is_near(&data.to_vec()?, &Vec::from_iter((0..3 * len).map(by_definition))), "{len} points");
            fft.inverse(device, &mut data)?;
            assert!(is_near(&data.to_vec()?, &signals), "{len} points, and back");
        }
        Ok(())
    });
}

#[test]
fn sizes_that_do_not_fit() {
    on_one_chip(|device| {
        let (x, mut y) = (device.zeros::<f32>(6)?, device.zeros::<f32>(8)?);
        assert_error(axpy(device, 1.0, &x, &mut y), InvalidArgument, &["6", "8"]);
        assert_error(transpose(device, x.view([2, 3])?, y.view_mut([2, 3])?), InvalidArgument, &["[2, 3]"]);
        let product = gemm(device, 1.0, x.view([2, 3])?, x.view([2, 3])?, 0.0, y.view_mut([2, 3])?);
        assert_error(product, InvalidArgument, &["[2, 3] times [2, 3]"]);
        assert_error(Fft::<f32>::new(device, 0), InvalidArgument, &["not 0"]);
        assert_error(
            Fft::<f32>::new(device, 4)?.forward(device, &mut device.zeros(6)?),
            InvalidArgument,
            &["6 elements"],
        );
        Ok(())
    });
}
