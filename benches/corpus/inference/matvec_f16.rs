//! An `f16` matrix times a vector, with partial sums in `f16`.

use fastrand::Rng;
use wavesmith::prelude::*;

use super::{Half8, halves};
use crate::agreement::Leeway;
use crate::corpus::sums::{cooperative_sum, sum_of_32};
use crate::{Size, Workload};

/// One lane's share of a row's product.
#[device]
fn share(row: &[Half8], x: &[Half8], lane: usize) -> f32 {
    let mut sums = [f16::ZERO; 8];
    for (weights, x) in row.iter().zip(x).skip(lane).step_by(32) {
        for j in 0..8 {
            sums[j] += weights[j] * x[j];
        }
    }
    sums.iter().map(|sum| sum.to_f32()).sum()
}

/// `y = weights * x`, with 32 work-items to a row.
#[kernel(group_size = [32, 4])]
pub fn matvec_f16(weights: &[Half8], x: &[Half8], y: &mut [f16]) {
    let lane = local_id().x;
    let row = global_id().y;
    if row < y.len() {
        let sum = sum_of_32(share(&weights[row * x.len()..(row + 1) * x.len()], x, lane));
        if lane == 0 {
            y[row] = f16::from_f32(sum);
        }
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let rows = size.pick([7, 16, 20_480]);
    let columns = size.pick([70, 320, 320]);
    let weights = halves(rows * columns, rng);
    let x = halves(columns, rng);
    let row_sum = |row: &[Half8]| cooperative_sum(32, &Vec::from_iter((0..32).map(|lane| share(row, &x, lane))));
    let expected = size.expected(|| weights.chunks(columns).map(row_sum).map(f16::from_f32).collect());
    let workload = Workload::new(matvec_f16::kernel(), Grid::cover([32, rows], [32, 4]));
    workload.input(&weights).input(&x).output(&vec![f16::ZERO; rows], &expected).leeway(Leeway::F16)
}
