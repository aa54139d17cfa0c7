//! Workloads that `reference` cannot run. Their expected outputs come from plain loops that round in the same order.

use fastrand::Rng;
use wavesmith::prelude::*;
use wavesmith_kernels::twins;

use super::{Size, after, complex, random, real};
use crate::Workload;
use crate::agreement::Leeway;

pub fn reduce(size: Size, rng: &mut Rng) -> Workload {
    let x = random(size.pick([300, 1 << 14, 1 << 24]), || real(rng) as f32);
    let sum = |values: &[f32]| {
        let mut tile = [0.0; 256];
        tile[..values.len()].copy_from_slice(values);
        for step in (0..8).rev().map(|level| 1 << level) {
            (0..step).for_each(|t| tile[t] += tile[t + step]);
        }
        tile[0]
    };
    let sums: Vec<f32> = x.chunks(256).map(sum).collect();
    Workload::new(twins::reduce::kernel(), Grid::cover(x.len(), 256)).input(&x).output(&vec![0.0; sums.len()], &sums)
}

pub fn scan(size: Size, rng: &mut Rng) -> Workload {
    let data = random(size.pick([512, 1 << 14, 1 << 24]), || rng.u32(..));
    let expected = after(&data, |data| {
        (0..data.len()).filter(|i| i % 32 != 0).for_each(|i| data[i] = data[i].wrapping_add(data[i - 1]));
    });
    Workload::new(twins::scan::kernel(), Grid::cover(data.len(), 256)).output(&data, &expected)
}

pub fn histogram(size: Size, rng: &mut Rng) -> Workload {
    let (data, bins) = (random(size.pick([5000, 1 << 16, 1 << 26]), || rng.u8(..)), [0u32; 256]);
    let expected = after(&bins, |bins| data.iter().for_each(|&byte| bins[usize::from(byte)] += 1));
    let grid = Grid::new(data.len().div_ceil(4096), 256);
    Workload::new(twins::histogram::kernel(), grid).input(&data).output(&bins, &expected)
}

pub fn transpose(size: Size, rng: &mut Rng) -> Workload {
    let n = size.pick([64, 128, 4096]);
    let [a, b] = [(); 2].map(|()| random(n * n, || rng.f32()));
    let expected: Vec<f32> = (0..n * n).map(|i| a[i % n * n + i / n]).collect();
    Workload::new(twins::transpose::kernel(), Grid::new([n / 32; 2], [32, 8])).input(&a).output(&b, &expected).value(n)
}

pub fn sgemm(size: Size, rng: &mut Rng) -> Workload {
    let n = size.pick([64, 128, 1024]);
    let workload = Workload::new(twins::sgemm::kernel(), Grid::new([n / 64; 2], [16, 16]));
    product(workload, n, || real(rng) as f32, f32::mul_add).value(n)
}

pub fn zgemm(size: Size, rng: &mut Rng) -> Workload {
    let n = size.pick([32, 64, 1024]);
    let workload = Workload::new(twins::zgemm::kernel(), Grid::cover([n; 2], [16, 16]));
    product(workload, n, || complex(rng), |a, b, sum| sum + a * b).leeway(Leeway::F64).value(n)
}

fn product<T: DeviceCopy + Default>(
    workload: Workload,
    n: usize,
    mut element: impl FnMut() -> T,
    multiply_add: impl Fn(T, T, T) -> T,
) -> Workload {
    let [a, b, c] = [(); 3].map(|()| random(n * n, &mut element));
    let entry = |i: usize| (0..n).fold(T::default(), |sum, k| multiply_add(a[i / n * n + k], b[k * n + i % n], sum));
    let expected: Vec<T> = (0..n * n).map(entry).collect();
    workload.input(&a).input(&b).output(&c, &expected)
}

pub fn fft(size: Size, rng: &mut Rng) -> Workload {
    let transforms = size.pick([2, 16, 1 << 14]);
    let data = random(transforms * 512, || Complex32::new(real(rng) as f32, real(rng) as f32));
    let twiddles: Vec<_> = (0..256).map(|k| Complex32::cis(-std::f32::consts::PI * k as f32 / 256.0)).collect();
    let expected: Vec<_> = data.chunks(512).flat_map(|signal| transform(signal, &twiddles)).collect();
    let workload = Workload::new(twins::fft::kernel(), Grid::new(transforms, 256));
    workload.output(&data, &expected).leeway(Leeway::F32).input(&twiddles)
}

/// Decimation in time, recursively.
fn transform(signal: &[Complex32], twiddles: &[Complex32]) -> Vec<Complex32> {
    if signal.len() == 1 {
        return signal.to_vec();
    }
    let [even, odd] =
        [0, 1].map(|first| transform(&Vec::from_iter(signal[first..].iter().copied().step_by(2)), twiddles));
    let turned = odd.iter().zip(twiddles.iter().step_by(512 / signal.len())).map(|(odd, twiddle)| odd * twiddle);
    let (low, high): (Vec<_>, Vec<_>) = even.iter().zip(turned).map(|(a, b)| (a + b, a - b)).unzip();
    [low, high].concat()
}
