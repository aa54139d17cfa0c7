//! The router of a mixture of experts: each token's greatest logits, and their softmax.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::random;
use crate::{Size, Workload};

/// The experts that a token goes to.
const K: usize = 8;
/// The logits of each of a token's 32 work-items.
const EACH: usize = 8;
const EXPERTS: usize = 32 * EACH;

#[derive(Clone, Copy, DeviceCopy)]
struct Candidate {
    logit: f32,
    expert: u32,
}

#[device]
impl Candidate {
    /// Of equal logits, the lower expert's wins.
    fn better(self, other: Candidate) -> Candidate {
        let is_beaten = other.logit > self.logit || (other.logit == self.logit && other.expert < self.expert);
        if is_beaten { other } else { self }
    }
}

/// Lists each token's experts from the best down, with weights that add up to 1.
#[kernel(group_size = [32, 8])]
pub fn top_k(logits: &[[[f32; EACH]; 32]], experts: &mut [[u32; K]], weights: &mut [[f32; K]]) {
    let lane = local_id().x;
    let token = global_id().y;
    let Some(row) = logits.get(token) else { return };
    let mut mine = row[lane];
    let first = (lane * EACH) as u32;
    // Lane `rank` keeps the winner of that round.
    let mut kept = Candidate { logit: f32::NEG_INFINITY, expert: 0 };
    for rank in 0..K {
        let mut best = Candidate { logit: mine[0], expert: first };
        for j in 1..EACH {
            if mine[j] > best.logit {
                best = Candidate { logit: mine[j], expert: first + j as u32 };
            }
        }
        for mask in [16, 8, 4, 2, 1] {
            best = best.better(wave::shuffle_xor(best, mask));
        }
        mine = array::from_fn(|j| if first + j as u32 == best.expert { f32::NEG_INFINITY } else { mine[j] });
        if lane == rank {
            kept = best;
        }
    }
    let mut greatest = kept.logit;
    for mask in [4, 2, 1] {
        greatest = greatest.max(wave::shuffle_xor(greatest, mask));
    }
    let weight = (kept.logit - greatest).exp();
    let mut total = weight;
    for mask in [4, 2, 1] {
        total += wave::shuffle_xor(total, mask);
    }
    if lane < K {
        experts[token][lane] = kept.expert;
        weights[token][lane] = weight / total;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let tokens = size.pick([11, 128, 1 << 15]);
    // Few enough values that some tie.
    let logits = random(tokens * EXPERTS, || f32::from(rng.i8(..)) / 16.0);
    let best_of = |row: &[f32]| -> [u32; K] {
        let mut order = Vec::from_iter(0..EXPERTS);
        order.sort_by(|&a, &b| row[b].total_cmp(&row[a]));
        array::from_fn(|rank| order[rank] as u32)
    };
    let softmax = |(row, experts): (&[f32], &[u32; K])| {
        let weights = experts.map(|expert| row[expert as usize].exp());
        weights.map(|weight| weight / weights.iter().sum::<f32>())
    };
    let experts = size.expected(|| logits.chunks(EXPERTS).map(best_of).collect());
    let weights = size.expected(|| logits.chunks(EXPERTS).zip(&experts).map(softmax).collect());
    let workload = Workload::new(top_k::kernel(), Grid::cover([32, tokens], [32, 8])).inexact();
    let workload = workload.input(&logits).shape(&[tokens]).output(&vec![[0; K]; tokens], &experts);
    workload.output(&vec![[0.0; K]; tokens], &weights).leeway(Leeway::F32)
}
