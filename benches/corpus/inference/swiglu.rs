//! The gated activation of Llama's feed-forward layers, in `f16`, with a fast exponential.

use std::array;

use fastrand::Rng;
use wavesmith::approx;
use wavesmith::prelude::*;

use super::{Half8, halves};
use crate::agreement::Leeway;
use crate::{Size, Workload};

#[device]
fn silu(x: f32) -> f32 {
    x * approx::recip(1.0 + approx::exp(-x))
}

/// `out = silu(gate) * up`.
#[kernel(group_size = 256, contract)]
pub fn swiglu(gate: &[Half8], up: &[Half8], out: &mut [Half8]) {
    let i = global_id().x;
    if i < out.len() {
        let gate = non_temporal::load(&gate[i]);
        let up = non_temporal::load(&up[i]);
        out[i] = array::from_fn(|j| f16::from_f32(silu(gate[j].to_f32())) * up[j]);
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([300, 1 << 12, 1 << 21]);
    let grid = Grid::cover(len, 256);
    let [gate, up, out] = [(); 3].map(|()| halves(len, rng));
    let expected = size.after(&out, |out| swiglu::reference(grid, &gate, &up, out));
    Workload::new(swiglu::kernel(), grid).inexact().input(&gate).input(&up).output(&out, &expected).leeway(Leeway::F16)
}
