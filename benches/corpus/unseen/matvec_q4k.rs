//! Four-bit weights with two levels of scales times eight-bit activations, in the formats of llama.cpp's K-quants.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::corpus::sums::{cooperative_sum, sum_of_32};
use crate::inputs::random;
use crate::{Size, Workload};

/// The work-items that share a block.
const PARTS: usize = 8;

/// Eight runs of 32 numbers, each `scale * run_scale * nibble - min * run_min`. This is the layout of Q4_K.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(16))]
pub struct Q4K {
    pub scale: f16,
    pub min: f16,
    /// Each run's scale and minimum, in six bits each.
    pub packed: [u32; 3],
    /// By pair of runs, and by half of a run. The low nibbles are the even run's.
    pub nibbles: [[[u8; 16]; 2]; 4],
}

/// 256 numbers, each `scale` times a byte, by run and by half of a run. This is the layout of Q8_K.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Q8K {
    pub scale: f32,
    pub values: [[[i8; 16]; 2]; 8],
    pub sums: [[i16; 2]; 8],
}

#[device]
impl Q4K {
    /// The first four runs have the low six bits of the first two words' bytes. The others have a nibble of the third
    /// word, below the two bits that are left over.
    fn scale_and_min(&self, run: usize) -> (i32, i32) {
        let [scales, mins, rest] = self.packed.map(|word| (word >> (run % 4 * 8)) as i32);
        if run < 4 {
            (scales & 63, mins & 63)
        } else {
            ((rest & 15) | ((scales >> 2) & 48), ((rest >> 4) & 15) | ((mins >> 2) & 48))
        }
    }

    /// One part's share of the product with `x`: the same half of two runs.
    fn product(&self, x: &Q8K, part: usize) -> f32 {
        let pair = part / 2;
        let half = part % 2;
        let nibbles = self.nibbles[pair][half];
        let mut scaled = 0;
        let mut offset = 0;
        for odd in 0..2 {
            let run = 2 * pair + odd;
            let values = x.values[run][half];
            let mut dot = 0;
            for j in 0..16 {
                dot += ((nibbles[j] >> (4 * odd)) & 15) as i32 * values[j] as i32;
            }
            let (scale, min) = self.scale_and_min(run);
            scaled += scale * dot;
            offset += min * x.sums[run][half] as i32;
        }
        x.scale * (self.scale.to_f32() * scaled as f32 - self.min.to_f32() * offset as f32)
    }
}

/// `y = weights * x`, with 32 work-items to a row.
#[kernel(group_size = [32, 8])]
pub fn matvec_q4k(weights: View<Q4K, 2>, x: &[Q8K], y: &mut [f32]) {
    let [rows, blocks] = weights.shape();
    let lane = local_id().x;
    let row = global_id().y;
    if row >= rows {
        return;
    }
    let mut sum = 0.0;
    for block in (lane / PARTS..blocks).step_by(32 / PARTS) {
        sum += weights[[row, block]].product(&x[block], lane % PARTS);
    }
    let sum = sum_of_32(sum);
    if lane == 0 {
        y[row] = sum;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let rows = size.pick([11, 64, 28_672]);
    let blocks = size.pick([6, 16, 16]);
    let weights = random(rows * blocks, || Q4K {
        scale: f16::from_f32(rng.f32() / 64.0),
        min: f16::from_f32(rng.f32() / 8.0),
        packed: array::from_fn(|_| rng.u32(..)),
        nibbles: array::from_fn(|_| array::from_fn(|_| rng.u128(..).to_le_bytes())),
    });
    let x = random(blocks, || {
        let values: [[[i8; 16]; 2]; 8] = array::from_fn(|_| array::from_fn(|_| array::from_fn(|_| rng.i8(..))));
        let sums = values.map(|run| run.map(|half| half.into_iter().map(i16::from).sum()));
        Q8K { scale: rng.f32() / 128.0, values, sums }
    });
    let row_sum = |row: &[Q4K]| {
        let terms = (0..blocks * PARTS).map(|i| row[i / PARTS].product(&x[i / PARTS], i % PARTS));
        cooperative_sum(32, &Vec::from_iter(terms))
    };
    let expected = size.expected(|| weights.chunks(blocks).map(row_sum).collect());
    let workload = Workload::new(matvec_q4k::kernel(), Grid::cover([32, rows], [32, 8]));
    workload.input(&weights).shape(&[rows, blocks]).input(&x).output(&vec![0.0; rows], &expected).leeway(Leeway::F32)
}
