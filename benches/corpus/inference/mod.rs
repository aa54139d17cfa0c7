//! The inference suite: the steps of language models and of simulations, after the algorithms of public programs.

mod adamw;
mod attention;
mod bvh;
mod coulomb;
mod hotspot;
mod lattice_boltzmann;
mod lennard_jones;
mod matmul_f16;
mod matmul_q8;
mod matvec_f16;
mod matvec_q4;
mod matvec_q8;
mod rms_norm;
mod rope;
mod softmax;
mod swiglu;

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::inputs::{random, real};
use crate::suite::Builder;

/// In the order of the report.
pub const WORKLOADS: &[(&str, Builder)] = &[
    ("matvec_q4", matvec_q4::workload),
    ("matvec_q8", matvec_q8::workload),
    ("matvec_f16", matvec_f16::workload),
    ("matmul_q8", matmul_q8::workload),
    ("matmul_f16", matmul_f16::workload),
    ("attention", attention::workload),
    ("rms_norm", rms_norm::workload),
    ("softmax", softmax::workload),
    ("rope", rope::workload),
    ("swiglu", swiglu::workload),
    ("adamw", adamw::workload),
    ("hotspot", hotspot::workload),
    ("lattice_boltzmann", lattice_boltzmann::workload),
    ("lennard_jones", lennard_jones::workload),
    ("coulomb", coulomb::workload),
    ("bvh", bvh::workload),
];

/// As many `f16`s as one load brings.
type Half8 = [f16; 8];

fn halves(len: usize, rng: &mut Rng) -> Vec<Half8> {
    // Drawing from a few thousand values is much quicker than rounding each.
    let values = random(4096, || f16::from_f64(real(rng)));
    random(len, || array::from_fn(|_| values[rng.usize(..values.len())]))
}

/// 32 numbers, each `scale` times a byte, with their sum. This is the layout of llama.cpp's Q8_1.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(4))]
pub struct Q8 {
    pub scale: f16,
    pub sum: f16,
    pub values: [i8; 32],
}

impl Q8 {
    fn random(rng: &mut Rng) -> Q8 {
        let values = array::from_fn(|_| rng.i8(..));
        let scale = rng.f32() / 128.0;
        let sum = scale * values.iter().map(|&value| f32::from(value)).sum::<f32>();
        Q8 { scale: f16::from_f32(scale), sum: f16::from_f32(sum), values }
    }
}

#[device]
fn dot_of_bytes(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| a as i32 * b as i32).sum()
}
