//! Attention without matrix cores, with FlashAttention's tiles and running softmax.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;
use wavesmith::{approx, dot2};

use super::{Half8, halves};
use crate::agreement::Leeway;
use crate::{Size, Workload};

/// A head has 64 numbers.
const PIECES: usize = 8;
/// The keys that are in shared memory at once.
const TILE: usize = 32;
/// The keys between two rescalings of the sums.
const STEP: usize = 4;

type Head = [Half8; PIECES];

#[device]
fn dot(a: &Head, b: &Head) -> f32 {
    let mut sum = 0.0;
    for (a, b) in a.iter().zip(b) {
        for j in [0, 2, 4, 6] {
            sum = dot2([a[j], a[j + 1]], [b[j], b[j + 1]], sum);
        }
    }
    sum
}

/// `out = softmax(scale * q * kᵀ) * v`, with a work-item to a query. Shapes are `[heads, length, PIECES]`. The queries
/// fill whole groups, and the keys whole tiles.
#[kernel(group_size = TILE * PIECES, contract)]
pub fn attention(q: View<Half8, 3>, k: View<Half8, 3>, v: View<Half8, 3>, mut out: ViewMut<Half8, 3>, scale: f32) {
    let mut keys = shared::<[Head; TILE]>();
    let mut values = shared::<[Head; TILE]>();
    let t = local_id().x;
    let head = group_id().y;
    let row = global_id().x;
    let query: Head = array::from_fn(|piece| q[[head, row, piece]]);
    let mut sums = [[0.0f32; 8]; PIECES];
    let mut greatest = f32::NEG_INFINITY;
    let mut total = 0.0f32;
    for start in (0..k.shape()[1]).step_by(TILE) {
        keys[t / PIECES][t % PIECES] = k[[head, start + t / PIECES, t % PIECES]];
        values[t / PIECES][t % PIECES] = v[[head, start + t / PIECES, t % PIECES]];
        barrier();
        for first in (0..TILE).step_by(STEP) {
            let scores: [f32; STEP] = array::from_fn(|i| scale * dot(&query, &keys[first + i]));
            let new_greatest = scores.into_iter().fold(greatest, f32::max);
            let correction = approx::exp(greatest - new_greatest);
            greatest = new_greatest;
            total *= correction;
            sums = sums.map(|piece| piece.map(|sum| sum * correction));
            for (i, score) in scores.into_iter().enumerate() {
                let weight = approx::exp(score - greatest);
                total += weight;
                for (sums, value) in sums.iter_mut().zip(&values[first + i]) {
                    for j in 0..8 {
                        sums[j] += weight * value[j].to_f32();
                    }
                }
            }
        }
        barrier();
    }
    let inverse = approx::recip(total);
    for (piece, sums) in sums.into_iter().enumerate() {
        out[[head, row, piece]] = sums.map(|sum| f16::from_f32(sum * inverse));
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let heads = size.pick([1, 1, 256]);
    let queries = size.pick([256, 256, 2048]);
    let keys = size.pick([32, 128, 256]);
    let scale = 0.5;
    let [q, k, v, out] = [queries, keys, keys, queries].map(|length| halves(heads * length * PIECES, rng));
    let expected = size.expected(|| {
        let [q, k, v] = [&q, &k, &v].map(|x| Vec::from_iter(x.as_flattened().iter().map(|x| x.to_f32())));
        let of_row = |(row, query): (usize, &[f32])| {
            let head = row / queries * keys * 64..(row / queries + 1) * keys * 64;
            attend(query, &k[head.clone()], &v[head], scale)
        };
        q.chunks(64).enumerate().flat_map(of_row).collect()
    });
    let query_shape = [heads, queries, PIECES];
    let key_shape = [heads, keys, PIECES];
    let workload = Workload::new(attention::kernel(), Grid::cover([queries, heads], [TILE * PIECES, 1])).inexact();
    let workload = workload.input(&q).shape(&query_shape).input(&k).shape(&key_shape).input(&v).shape(&key_shape);
    workload.output(&out, &expected).shape(&query_shape).leeway(Leeway::F16).value(scale)
}

/// One query's result, by the definition.
fn attend(query: &[f32], keys: &[f32], values: &[f32], scale: f32) -> Head {
    let weight = |key: &[f32]| (scale * query.iter().zip(key).map(|(a, b)| a * b).sum::<f32>()).exp();
    let weights: Vec<f32> = keys.chunks(64).map(weight).collect();
    let total: f32 = weights.iter().sum();
    let mean =
        |i: usize| weights.iter().enumerate().map(|(key, weight)| weight * values[key * 64 + i]).sum::<f32>() / total;
    array::from_fn(|piece| array::from_fn(|j| f16::from_f32(mean(piece * 8 + j))))
}
