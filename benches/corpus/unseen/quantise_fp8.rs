//! Activations from `bf16` to 8-bit floats with a scale for every 128, as DeepSeek-V3 takes them.

#![allow(clippy::manual_is_multiple_of)]

use fastrand::Rng;
use wavesmith::F8E4M3;
use wavesmith::prelude::*;

use super::{Bfloat8, eights};
use crate::{Size, Workload};

/// The work-items that share a scale.
const RUN: usize = 16;

/// It is never zero, so that a run of zeros has a scale too.
#[device]
fn greatest_magnitude(values: Bfloat8) -> f32 {
    values.iter().map(|value| value.to_f32().abs()).fold(1e-10, f32::max)
}

#[device]
fn scale_for(greatest: f32) -> f32 {
    greatest / F8E4M3::MAX.to_f32()
}

#[device]
fn quantised(values: Bfloat8, scale: f32) -> [F8E4M3; 8] {
    let inverse = scale.recip();
    values.map(|value| F8E4M3::from_f32_saturating(value.to_f32() * inverse))
}

/// `x` is made of whole runs.
#[kernel(group_size = 256)]
pub fn quantise_fp8(x: &[Bfloat8], codes: &mut [[F8E4M3; 8]], scales: &mut [f32]) {
    let i = global_id().x;
    let Some(&values) = x.get(i) else { return };
    let mut greatest = greatest_magnitude(values);
    for mask in [8, 4, 2, 1] {
        greatest = greatest.max(wave::shuffle_xor(greatest, mask));
    }
    let scale = scale_for(greatest);
    codes[i] = quantised(values, scale);
    if local_id().x % RUN == 0 {
        scales[i / RUN] = scale;
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let runs = size.pick([19, 1 << 8, 1 << 18]);
    let len = runs * RUN;
    // Fifth powers span enough binades to reach the subnormal codes.
    let x = eights(len, |value| bf16::from_f64(8.0 * value.powi(5)), rng);
    let scale_of = |run: &[Bfloat8]| scale_for(run.iter().copied().map(greatest_magnitude).fold(0.0, f32::max));
    let scales = size.expected(|| x.chunks(RUN).map(scale_of).collect());
    let codes = size.expected(|| (0..len).map(|i| quantised(x[i], scales[i / RUN])).collect());
    let workload = Workload::new(quantise_fp8::kernel(), Grid::cover(len, 256)).input(&x);
    workload.output(&vec![[F8E4M3::MAX; 8]; len], &codes).output(&vec![0.0; runs], &scales)
}
