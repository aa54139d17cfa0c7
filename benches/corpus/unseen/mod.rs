//! The unseen suite: more steps of language models and of simulations, on which the compiler was not tuned.

#![allow(clippy::needless_range_loop, reason = "the kernels index their arrays as the algorithms' formulas do")]

mod acoustic;
mod cholesky;
mod layer_norm_backward;
mod matvec_q4k;
mod monte_carlo;
mod neurons;
mod paged_attention;
mod quantise_fp8;
mod selective_scan;
mod smith_waterman;
mod sph_density;
mod top_k;

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::inputs::{random, real};
use crate::suite::Builder;

/// In the order of the report.
pub const WORKLOADS: &[(&str, Builder)] = &[
    ("matvec_q4k", matvec_q4k::workload),
    ("quantise_fp8", quantise_fp8::workload),
    ("paged_attention", paged_attention::workload),
    ("layer_norm_backward", layer_norm_backward::workload),
    ("top_k", top_k::workload),
    ("selective_scan", selective_scan::workload),
    ("acoustic", acoustic::workload),
    ("sph_density", sph_density::workload),
    ("cholesky", cholesky::workload),
    ("neurons", neurons::workload),
    ("monte_carlo", monte_carlo::workload),
    ("smith_waterman", smith_waterman::workload),
];

/// As many `bf16`s as one load brings.
type Bfloat8 = [bf16; 8];

/// `len` runs of eight numbers between -1 and 1, in the type that `round` gives.
fn eights<T: Copy>(len: usize, round: fn(f64) -> T, rng: &mut Rng) -> Vec<[T; 8]> {
    // Drawing from a few thousand values is much quicker than rounding each.
    let values = random(4096, || round(real(rng)));
    random(len, || array::from_fn(|_| values[rng.usize(..values.len())]))
}
