//! Each kernel on more data than one launch takes in this build. The inputs are small integers, so results are exact.

use wavesmith::Error;
use wavesmith::prelude::*;

use super::{MOST_ITEMS, MOST_TERMS, MOST_TILES, TILE};
use crate::{Fft, axpy, gemm, inclusive_scan, sum, transpose};

/// Sides that need three and two launches.
const ROWS: usize = 2 * MOST_TILES * TILE + 3;
const COLUMNS: usize = MOST_TILES * TILE + 5;

fn simulator() -> Device {
    Device::simulator("gfx90a".parse().unwrap())
}

fn numbers(len: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.i8(-9..9).into()).collect()
}

#[test]
fn long_vectors() -> Result<(), Error> {
    let device = simulator();
    let x = numbers(3 * MOST_ITEMS + 7);
    let mut y = device.upload(&x)?;
    axpy(&device, 2.0, &device.upload(&x)?, &mut y)?;
    assert_eq!(y.to_vec()?, Vec::from_iter(x.iter().map(|x| 3.0 * x)));
    assert_eq!(sum(&device, &y)?, 3.0 * x.iter().sum::<f64>());
    inclusive_scan(&device, &mut y)?;
    assert_eq!(y.to_vec()?, Vec::from_iter((0..x.len()).map(|last| 3.0 * x[..=last].iter().sum::<f64>())));
    Ok(())
}

#[test]
fn large_transposes() -> Result<(), Error> {
    fn check<T: DeviceCopy + PartialEq>([rows, columns]: [usize; 2], element: fn(usize) -> T) -> Result<(), Error> {
        let device = simulator();
        let from = device.upload(&Vec::from_iter((0..rows * columns).map(element)))?;
        let mut to = device.zeros(rows * columns)?;
        transpose(&device, from.view([rows, columns])?, to.view_mut([columns, rows])?)?;
        assert!(to.to_vec()?.into_iter().eq((0..rows * columns).map(|i| element(i % rows * columns + i / rows))));
        Ok(())
    }
    check([ROWS, COLUMNS], |i| i as u32)?;
    check([13, 11], |i| std::array::from_fn::<u32, 11, _>(|word| (11 * i + word) as u32))
}

#[test]
fn large_products() -> Result<(), Error> {
    let device = simulator();
    let (a, b, old) = (numbers(ROWS), numbers(COLUMNS), numbers(ROWS * COLUMNS));
    let (left, right) = (device.upload(&a)?, device.upload(&b)?);
    for alpha in [2.0, 0.0] {
        let mut c = device.upload(&old)?;
        gemm(&device, alpha, left.view([ROWS, 1])?, right.view([1, COLUMNS])?, 3.0, c.view_mut([ROWS, COLUMNS])?)?;
        let entry = |i: usize| alpha * a[i / COLUMNS] * b[i % COLUMNS] + 3.0 * old[i];
        assert_eq!(c.to_vec()?, Vec::from_iter((0..ROWS * COLUMNS).map(entry)));
    }
    Ok(())
}

#[test]
fn long_dot_products() -> Result<(), Error> {
    let device = simulator();
    let terms = 2 * MOST_TERMS + 5;
    let (a, b) = (numbers(2 * terms), numbers(terms));
    let (left, right) = (device.upload(&a)?, device.upload(&b)?);
    let dot = |row: usize| (0..terms).map(|k| a[row * terms + k] * b[k]).sum::<f64>();
    for (beta, old, kept) in [(3.0, 5.0, 15.0), (0.0, f64::NAN, 0.0)] {
        let mut c = device.upload(&[old; 2])?;
        gemm(&device, 2.0, left.view([2, terms])?, right.view([terms, 1])?, beta, c.view_mut([2, 1])?)?;
        assert_eq!(c.to_vec()?, [0, 1].map(|row| 2.0 * dot(row) + kept));
    }
    Ok(())
}

#[test]
fn large_batches_of_fourier_transforms() -> Result<(), Error> {
    let device = simulator();
    // The second length is more than a launch would otherwise take.
    for (len, count) in [(30, 40), (MOST_ITEMS + 28, 2)] {
        let signals = Vec::from_iter(numbers(len * count).into_iter().map(Complex64::from));
        let root = |turns: usize| Complex64::cis(-std::f64::consts::TAU * (turns % len) as f64 / len as f64);
        let mut data = device.upload(&signals)?;
        Fft::new(&device, len)?.forward(&device, &mut data)?;
        for (i, found) in data.to_vec()?.into_iter().enumerate() {
            let by_definition: Complex64 = (0..len).map(|j| signals[i / len * len + j] * root(i * j)).sum();
            assert!((found - by_definition).norm() < 1e-9, "element {i} of signals of {len} points");
        }
    }
    Ok(())
}
