//! The core suite: numerical building blocks, on slices with index arithmetic.

mod fft;
mod histogram;
mod jacobi;
mod mandelbrot;
mod modpow;
mod nbody;
mod philox;
mod reduce;
mod saxpy;
mod scan;
mod sgemm;
mod spmv;
mod transpose;
mod zaxpy;
mod zgemm;

use wavesmith::prelude::*;

use crate::inputs::random;
use crate::suite::Builder;
use crate::{Size, Workload};

/// In the order of the report.
pub const WORKLOADS: &[(&str, Builder)] = &[
    ("saxpy", saxpy::workload),
    ("zaxpy", zaxpy::workload),
    ("mandelbrot", mandelbrot::workload),
    ("jacobi", jacobi::workload),
    ("spmv", spmv::workload),
    ("modpow", modpow::workload),
    ("nbody", nbody::workload),
    ("philox", philox::workload),
    ("reduce", reduce::workload),
    ("scan", scan::workload),
    ("histogram", histogram::workload),
    ("transpose", transpose::workload),
    ("sgemm", sgemm::workload),
    ("zgemm", zgemm::workload),
    ("fft", fft::workload),
];

/// Gives a workload two random `n` by `n` matrices and, as its output, their product.
fn product<T: DeviceCopy + Copy + Default>(
    workload: Workload,
    size: Size,
    n: usize,
    mut element: impl FnMut() -> T,
    multiply_add: impl Fn(T, T, T) -> T,
) -> Workload {
    let [a, b, c] = [(); 3].map(|()| random(n * n, &mut element));
    let entry = |i: usize| (0..n).fold(T::default(), |sum, k| multiply_add(a[i / n * n + k], b[k * n + i % n], sum));
    let expected = size.after(&c, |c| c.iter_mut().enumerate().for_each(|(i, element)| *element = entry(i)));
    workload.input(&a).input(&b).output(&c, &expected)
}
