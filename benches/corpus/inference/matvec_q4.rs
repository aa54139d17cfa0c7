//! Four-bit weights times eight-bit activations, as llama.cpp takes them for each token.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use super::Q8;
use crate::agreement::Leeway;
use crate::corpus::sums::{cooperative_sum, sum_of_32};
use crate::inputs::random;
use crate::{Size, Workload};

/// 32 numbers, each `scale * (nibble - 8)`. The low nibbles hold the first 16. This is the layout of Q4_0.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Q4 {
    pub scale: f16,
    pub nibbles: [u8; 16],
}

#[device]
fn product(weights: &Q4, x: &Q8) -> f32 {
    let mut dot = 0;
    for (j, &byte) in weights.nibbles.iter().enumerate() {
        dot += (byte & 15) as i32 * x.values[j] as i32;
        dot += (byte >> 4) as i32 * x.values[j + 16] as i32;
    }
    weights.scale.to_f32() * (dot as f32 * x.scale.to_f32() - 8.0 * x.sum.to_f32())
}

/// `y = weights * x`, with 32 work-items to a row.
#[kernel(group_size = [32, 8])]
pub fn matvec_q4(weights: View<Q4, 2>, x: &[Q8], y: &mut [f32]) {
    let [rows, blocks] = weights.shape();
    let lane = local_id().x;
    let row = global_id().y;
    if row >= rows {
        return;
    }
    let mut sum = 0.0;
    for block in (lane..blocks).step_by(32) {
        sum += product(&weights[[row, block]], &x[block]);
    }
    let sum = sum_of_32(sum);
    if lane == 0 {
        y[row] = sum;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let rows = size.pick([11, 64, 28_672]);
    let blocks = size.pick([40, 128, 128]);
    let weights =
        random(rows * blocks, || Q4 { scale: f16::from_f32(rng.f32()), nibbles: array::from_fn(|_| rng.u8(..)) });
    let x = random(blocks, || Q8::random(rng));
    let row_sum = |row: &[Q4]| cooperative_sum(32, &Vec::from_iter(row.iter().zip(&x).map(|(w, x)| product(w, x))));
    let expected = size.expected(|| weights.chunks(blocks).map(row_sum).collect());
    let workload = Workload::new(matvec_q4::kernel(), Grid::cover([32, rows], [32, 8]));
    workload.input(&weights).shape(&[rows, blocks]).input(&x).output(&vec![0.0; rows], &expected).leeway(Leeway::F32)
}
