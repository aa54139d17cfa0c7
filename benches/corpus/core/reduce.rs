//! A tree reduction in shared memory.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::inputs::{random, real};
use crate::{Size, Workload};

/// The sum of each group's 256 values.
#[kernel(group_size = 256)]
pub fn reduce(x: &[f32], sums: &mut [f32]) {
    let mut tile = shared::<[f32; 256]>();
    let (t, i) = (local_id().x, global_id().x);
    tile[t] = if i < x.len() { x[i] } else { 0.0 };
    let mut step = 128;
    while step > 0 {
        barrier();
        if t < step {
            tile[t] += tile[t + step];
        }
        step /= 2;
    }
    if t == 0 {
        sums[group_id().x] = tile[0];
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let x = random(size.pick([300, 1 << 14, 1 << 24]), || real(rng) as f32);
    let sum = |values: &[f32]| {
        let mut tile = [0.0; 256];
        tile[..values.len()].copy_from_slice(values);
        for step in (0..8).rev().map(|level| 1 << level) {
            (0..step).for_each(|t| tile[t] += tile[t + step]);
        }
        tile[0]
    };
    let sums: Vec<f32> = size.expected(|| x.chunks(256).map(sum).collect());
    Workload::new(reduce::kernel(), Grid::cover(x.len(), 256))
        .input(&x)
        .output(&vec![0.0; x.len().div_ceil(256)], &sums)
}
