//! Attention for one new token of each sequence, over a cache in pages as in vLLM, with a fast exponential.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;
use wavesmith::{approx, dot2};

use super::eights;
use crate::agreement::Leeway;
use crate::corpus::sums::{group_max, group_sum};
use crate::{Size, Workload};

/// A head has 128 numbers, in pieces of eight.
const PIECES: usize = 16;
/// The tokens of a page.
const SLOTS: usize = 16;
const GROUP: usize = SLOTS * PIECES;
/// The most tokens in a sequence.
const LONGEST: usize = 1024;

type Head = [[f16; 8]; PIECES];
type Page = [Head; SLOTS];

/// A group takes one head of one sequence, a page at a time. `q` and `out` are `[sequences, heads]`, and the caches
/// `[pages, cached heads]`, where neighbouring heads share a cached one. A row of `table` lists a sequence's pages. The
/// unused slots of a page hold finite numbers.
#[kernel(group_size = GROUP, contract)]
pub fn paged_attention(
    q: View<Head, 2>,
    keys: View<Page, 2>,
    values: View<Page, 2>,
    table: View<u32, 2>,
    lengths: &[u32],
    mut out: ViewMut<Head, 2>,
    scale: f32,
) {
    let mut scores = shared::<[f32; LONGEST]>();
    let mut partial = shared::<[[[f32; 8]; PIECES]; SLOTS]>();
    let Dim3 { x: head, y: sequence, .. } = group_id();
    let cached_head = (head as u32 / (q.shape()[1] as u32 / keys.shape()[1] as u32)) as usize;
    let t = local_id().x;
    let slot = t / PIECES;
    let piece = t % PIECES;
    let length = lengths[sequence] as usize;
    let pages = length.div_ceil(SLOTS);

    let query = q[[sequence, head]][piece];
    let mut greatest = f32::NEG_INFINITY;
    for page in 0..pages {
        let key = keys[[table[[sequence, page]] as usize, cached_head]][slot][piece];
        let mut dot = 0.0;
        for j in [0, 2, 4, 6] {
            dot = dot2([query[j], query[j + 1]], [key[j], key[j + 1]], dot);
        }
        for mask in [8, 4, 2, 1] {
            dot += wave::shuffle_xor(dot, mask);
        }
        let token = page * SLOTS + slot;
        let score = if token < length { scale * dot } else { f32::NEG_INFINITY };
        greatest = greatest.max(score);
        if piece == 0 {
            scores[token] = score;
        }
    }

    // The barriers of the two reductions also complete `scores`.
    let greatest = group_max(greatest);
    let mut total = 0.0;
    for token in (t..pages * SLOTS).step_by(GROUP) {
        let weight = approx::exp(scores[token] - greatest);
        scores[token] = weight;
        total += weight;
    }
    let total = group_sum(total);

    let mut sums = [0.0f32; 8];
    for page in 0..pages {
        let value = values[[table[[sequence, page]] as usize, cached_head]][slot][piece];
        let weight = scores[page * SLOTS + slot];
        for j in 0..8 {
            sums[j] += weight * value[j].to_f32();
        }
    }
    partial[slot][piece] = sums;
    barrier();
    if t < 8 * PIECES {
        let sum: f32 = partial.iter().map(|sums| sums[t / 8][t % 8]).sum();
        out[[sequence, head]][t / 8][t % 8] = f16::from_f32(approx::div(sum, total));
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [sequences, heads] = [size.pick([2, 2, 128]), size.pick([4, 8, 32])];
    let cached_heads = size.pick([2, 2, 4]);
    let most_pages = size.pick([3, 32, 32]);
    let pages = sequences * most_pages;
    let scale = 0.4;
    let mut table = Vec::from_iter(0..pages as u32);
    rng.shuffle(&mut table);
    let longest = (most_pages * SLOTS) as u32;
    let lengths = Vec::from_iter((0..sequences).map(|_| rng.u32(longest / 2..=longest)));
    let [q, out] = [(); 2].map(|()| eights(sequences * heads * PIECES, f16::from_f64, rng));
    let [keys, values] = [(); 2].map(|()| eights(pages * cached_heads * SLOTS * PIECES, f16::from_f64, rng));

    let of_head = |i: usize| {
        let sequence = i / heads;
        let cached_head = i % heads / (heads / cached_heads);
        let place = |token: usize| {
            let page = table[sequence * most_pages + token / SLOTS] as usize;
            (page * cached_heads + cached_head) * SLOTS + token % SLOTS
        };
        let tokens = (0..lengths[sequence] as usize).map(place);
        attend(head_at(&q, i), tokens.map(|at| (head_at(&keys, at), head_at(&values, at))), scale)
    };
    let expected = size.expected(|| (0..sequences * heads).flat_map(of_head).collect());

    let cache_shape = [pages, cached_heads];
    let workload = Workload::new(paged_attention::kernel(), Grid::new([heads, sequences], [GROUP, 1])).inexact();
    let workload = workload.input(&q).shape(&shape).input(&keys).shape(&cache_shape).input(&values).shape(&cache_shape);
    let workload = workload.input(&table).shape(&[sequences, most_pages]).input(&lengths);
    workload.output(&out, &expected).shape(&shape).leeway(Leeway::F16).value(scale)
}

fn head_at(pieces: &[[f16; 8]], index: usize) -> &[f16] {
    pieces[index * PIECES..][..PIECES].as_flattened()
}

/// One query's result from each token's key and value, by the definition.
fn attend<'a>(query: &[f16], tokens: impl Iterator<Item = (&'a [f16], &'a [f16])>, scale: f32) -> Head {
    let mut sums = [0.0f32; 8 * PIECES];
    let mut total = 0.0;
    for (key, value) in tokens {
        let dot: f32 = query.iter().zip(key).map(|(a, b)| a.to_f32() * b.to_f32()).sum();
        let weight = (scale * dot).exp();
        total += weight;
        for (sum, value) in sums.iter_mut().zip(value) {
            *sum += weight * value.to_f32();
        }
    }
    array::from_fn(|piece| array::from_fn(|j| f16::from_f32(sums[8 * piece + j] / total)))
}
