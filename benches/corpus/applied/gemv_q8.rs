//! A quantised matrix times a vector, reduced by shuffles.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::corpus::sums::{cooperative_sum, sum_of_32};
use crate::inputs::{random, real};
use crate::{Size, Workload};

/// 32 numbers, each `scale` times a byte.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(4))]
pub struct Block {
    pub values: [i8; 32],
    pub scale: f16,
}

/// `y = A * x` for a quantised matrix, with 32 work-items to a row.
#[kernel(group_size = [32, 8])]
pub fn gemv_q8(a: &[Block], x: &[[f32; 32]], y: &mut [f32]) {
    let (lane, row) = (local_id().x, global_id().y);
    if row >= y.len() {
        return;
    }
    let mut sum = 0.0;
    for k in (lane..x.len()).step_by(32) {
        let block = &a[row * x.len() + k];
        let dot: f32 = block.values.iter().zip(&x[k]).map(|(&a, x)| a as f32 * x).sum();
        sum += block.scale.to_f32() * dot;
    }
    let sum = sum_of_32(sum);
    if lane == 0 {
        y[row] = sum;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let (rows, blocks) = (size.pick([11, 128, 20_480]), size.pick([40, 128, 128]));
    let block = || Block { values: array::from_fn(|_| rng.i8(..)), scale: f16::from_f32(rng.f32()) };
    let a = random(rows * blocks, block);
    let x: Vec<[f32; 32]> = random(blocks, || array::from_fn(|_| real(rng) as f32));
    let product = |(block, x): (&Block, &[f32; 32])| {
        block.scale.to_f32() * block.values.iter().zip(x).map(|(&a, x)| f32::from(a) * x).sum::<f32>()
    };
    let expected: Vec<f32> = size.expected(|| {
        a.chunks(blocks).map(|row| cooperative_sum(32, &Vec::from_iter(row.iter().zip(&x).map(product)))).collect()
    });
    let workload = Workload::new(gemv_q8::kernel(), Grid::cover([32, rows], [32, 8]));
    workload.input(&a).input(&x).output(&vec![0.0; rows], &expected).leeway(Leeway::F32)
}
