//! The softmax of long rows in three passes, as in llm.c, with an accurate exponential.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::corpus::sums::{group_max, group_sum};
use crate::inputs::{random, real};
use crate::{Size, Workload};

/// A group takes a row of `n` values.
#[kernel(group_size = 256)]
pub fn softmax(x: &[f32], y: &mut [f32], n: u32) {
    let start = group_id().x * n as usize;
    let mut greatest = f32::NEG_INFINITY;
    for i in (local_id().x..n as usize).step_by(256) {
        greatest = greatest.max(x[start + i]);
    }
    let greatest = group_max(greatest);
    let mut total = 0.0;
    for i in (local_id().x..n as usize).step_by(256) {
        total += (x[start + i] - greatest).exp();
    }
    let inverse = group_sum(total).recip();
    for i in (local_id().x..n as usize).step_by(256) {
        y[start + i] = (x[start + i] - greatest).exp() * inverse;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let rows = size.pick([2, 16, 8192]);
    let n = size.pick([300, 2048, 2048]);
    let x = random(rows * n, || 3.0 * real(rng) as f32);
    let of_row = |row: &[f32]| {
        let total: f64 = row.iter().map(|&x| f64::from(x).exp()).sum();
        Vec::from_iter(row.iter().map(|&x| (f64::from(x).exp() / total) as f32))
    };
    let expected = size.expected(|| x.chunks(n).flat_map(of_row).collect());
    let workload = Workload::new(softmax::kernel(), Grid::new(rows, 256)).inexact();
    workload.input(&x).output(&vec![0.0; x.len()], &expected).leeway(Leeway::F32).value(n as u32)
}
