//! Reductions that kernels share, and plain loops that round as they do.

use wavesmith::prelude::*;

/// The sum over each run of 32 lanes, in all of them.
#[device]
pub fn sum_of_32(mut value: f32) -> f32 {
    for mask in [16, 8, 4, 2, 1] {
        value += wave::shuffle_xor(value, mask);
    }
    value
}

/// The sum over a group of full waves, in all of it.
#[device]
pub fn group_sum(value: f32) -> f32 {
    let mut partial = shared::<[f32; 32]>();
    let lane = wave::lane();
    let sum = wave::sum(value);
    if lane == 0 {
        partial[local_id().x / wave::size()] = sum;
    }
    barrier();
    wave::sum(if lane < group_size().x / wave::size() { partial[lane] } else { 0.0 })
}

/// The greatest value in a group of full waves, in all of it.
#[device]
pub fn group_max(value: f32) -> f32 {
    let mut partial = shared::<[f32; 32]>();
    let lane = wave::lane();
    let greatest = wave::max(value);
    if lane == 0 {
        partial[local_id().x / wave::size()] = greatest;
    }
    barrier();
    wave::max(if lane < group_size().x / wave::size() { partial[lane] } else { f32::NEG_INFINITY })
}

/// The sum as `work_items` take it with [`sum_of_32`]: each adds its share of the terms, each run of 32 adds as a
/// tree, and the runs add in order.
pub fn cooperative_sum(work_items: usize, terms: &[f32]) -> f32 {
    let tree = |run: &mut [f32]| {
        for step in [16, 8, 4, 2, 1] {
            (0..step).for_each(|t| run[t] += run[t + step]);
        }
        run[0]
    };
    shares(work_items, terms).chunks_mut(32).map(tree).sum()
}

/// The sum as `work_items`, a power of two, take it with [`group_sum`]. The tree is the same for both wave sizes.
pub fn pairwise_sum(work_items: usize, terms: &[f32]) -> f32 {
    let mut sums = shares(work_items, terms);
    while sums.len() > 1 {
        sums = sums.chunks(2).map(|pair| pair[0] + pair[1]).collect();
    }
    sums[0]
}

/// The sum of each work-item's terms, when the terms are dealt out in turn.
fn shares(work_items: usize, terms: &[f32]) -> Vec<f32> {
    (0..work_items).map(|t| terms.iter().skip(t).step_by(work_items).sum()).collect()
}
