//! Layer normalisation: two reductions over a group.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::corpus::sums::{cooperative_sum, sum_of_32};
use crate::inputs::singles;
use crate::{Size, Workload};

/// The sum over a group of 256, in all of it.
#[device]
fn group_sum(value: f32) -> f32 {
    let mut partial = shared::<[f32; 8]>();
    let (t, sum) = (local_id().x, sum_of_32(value));
    if t % 32 == 0 {
        partial[t / 32] = sum;
    }
    barrier();
    partial.iter().sum()
}

/// Brings each row to mean 0 and variance 1, then scales and shifts each column. A group takes a row.
#[kernel(group_size = 256)]
pub fn layer_norm(x: &[f32], gain: &[f32], bias: &[f32], y: &mut [f32], epsilon: f32) {
    let (t, n) = (local_id().x, gain.len());
    let start = group_id().x * n;
    let (x, y) = (&x[start..start + n], &mut y[start..start + n]);
    let mean = group_sum((t..n).step_by(256).map(|i| x[i]).sum()) / n as f32;
    let variance = group_sum((t..n).step_by(256).map(|i| (x[i] - mean) * (x[i] - mean)).sum()) / n as f32;
    let scale = 1.0 / (variance + epsilon).sqrt();
    for i in (t..n).step_by(256) {
        y[i] = (x[i] - mean) * scale * gain[i] + bias[i];
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let (rows, n, epsilon) = (size.pick([2, 32, 1 << 14]), size.pick([300, 768, 768]), 1e-5);
    let [x, gain, bias, y] = [rows * n, n, n, rows * n].map(|len| singles(len, rng));
    let normalise = |row: &[f32]| {
        let mean = cooperative_sum(256, row) / n as f32;
        let variance = cooperative_sum(256, &Vec::from_iter(row.iter().map(|x| (x - mean) * (x - mean)))) / n as f32;
        let scale = 1.0 / (variance + epsilon).sqrt();
        Vec::from_iter((0..n).map(|i| (row[i] - mean) * scale * gain[i] + bias[i]))
    };
    let expected: Vec<f32> = size.expected(|| x.chunks(n).flat_map(normalise).collect());
    let workload = Workload::new(layer_norm::kernel(), Grid::new(rows, 256)).input(&x).input(&gain).input(&bias);
    workload.output(&y, &expected).leeway(Leeway::F32).value(epsilon)
}
