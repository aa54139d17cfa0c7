//! Eight-bit weights times eight-bit activations, with several work-items to a block as in llama.cpp.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use super::{Q8, dot_of_bytes};
use crate::agreement::Leeway;
use crate::corpus::sums::{group_sum, pairwise_sum};
use crate::inputs::random;
use crate::{Size, Workload};

const GROUP: usize = 128;
/// The work-items that share a block.
const PARTS: usize = 4;
const PART_LEN: usize = 32 / PARTS;

/// 32 numbers, each `scale` times a byte. This is the layout of Q8_0.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Weights {
    pub scale: f16,
    pub values: [i8; 32],
}

#[device]
fn product(weights: &Weights, x: &Q8, part: usize) -> f32 {
    let start = part * PART_LEN;
    let dot = dot_of_bytes(&weights.values[start..start + PART_LEN], &x.values[start..start + PART_LEN]);
    weights.scale.to_f32() * x.scale.to_f32() * dot as f32
}

/// `y = weights * x`, with a group to a row.
#[kernel(group_size = GROUP)]
pub fn matvec_q8(weights: &[Weights], x: &[Q8], y: &mut [f32]) {
    let t = local_id().x;
    let row = &weights[group_id().x * x.len()..][..x.len()];
    let mut sum = 0.0;
    for block in (t / PARTS..x.len()).step_by(GROUP / PARTS) {
        sum += product(&row[block], &x[block], t % PARTS);
    }
    let sum = group_sum(sum);
    if t == 0 {
        y[group_id().x] = sum;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let rows = size.pick([3, 32, 14_336]);
    let blocks = size.pick([40, 128, 128]);
    let block = || Weights { scale: f16::from_f32(rng.f32()), values: array::from_fn(|_| rng.i8(..)) };
    let weights = random(rows * blocks, block);
    let x = random(blocks, || Q8::random(rng));
    let row_sum = |row: &[Weights]| {
        let terms = (0..blocks * PARTS).map(|i| product(&row[i / PARTS], &x[i / PARTS], i % PARTS));
        pairwise_sum(GROUP, &Vec::from_iter(terms))
    };
    let expected = size.expected(|| weights.chunks(blocks).map(row_sum).collect());
    let workload = Workload::new(matvec_q8::kernel(), Grid::new(rows, GROUP));
    workload.input(&weights).input(&x).output(&vec![0.0; rows], &expected).leeway(Leeway::F32)
}
