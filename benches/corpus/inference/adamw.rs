//! A step of the AdamW optimiser on `bf16` weights, as in llm.c. The launch chooses the group size.

use std::array;

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::{random, real};
use crate::{Size, Workload};

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Settings {
    pub rate: f32,
    pub beta1: f32,
    pub beta2: f32,
    /// `1 / (1 - beta1.powi(step))`, which undoes the bias of the means.
    pub unbias1: f32,
    /// The same for `beta2` and the squares.
    pub unbias2: f32,
    pub epsilon: f32,
    pub decay: f32,
}

/// Updates the running means of the gradients and of their squares, and then the weights, in a grid-stride loop.
#[kernel]
pub fn adamw(
    weights: &mut [[bf16; 4]],
    gradients: &[[bf16; 4]],
    means: &mut [[f32; 4]],
    squares: &mut [[f32; 4]],
    settings: Settings,
) {
    let Settings { rate, beta1, beta2, unbias1, unbias2, epsilon, decay } = settings;
    for i in (global_id().x..weights.len()).step_by(global_size().x) {
        let gradient = gradients[i].map(|value| value.to_f32());
        let weight = weights[i].map(|value| value.to_f32());
        let mean: [f32; 4] = array::from_fn(|j| beta1 * means[i][j] + (1.0 - beta1) * gradient[j]);
        let square: [f32; 4] = array::from_fn(|j| beta2 * squares[i][j] + (1.0 - beta2) * gradient[j] * gradient[j]);
        means[i] = mean;
        squares[i] = square;
        weights[i] = array::from_fn(|j| {
            let step = mean[j] * unbias1 / ((square[j] * unbias2).sqrt() + epsilon);
            bf16::from_f32(weight[j] - rate * (step + decay * weight[j]))
        });
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([700, 1 << 12, 1 << 21]);
    let grid = Grid::cover(len / 2, 256);
    let settings =
        Settings { rate: 0.1, beta1: 0.9, beta2: 0.95, unbias1: 1.5, unbias2: 2.5, epsilon: 1e-8, decay: 0.1 };
    let [weights, gradients] = [(); 2].map(|()| random(len, || array::from_fn(|_| bf16::from_f64(real(rng)))));
    let means = random(len, || array::from_fn(|_| real(rng) as f32));
    let squares = random(len, || array::from_fn(|_| rng.f32()));
    let [mut new_means, mut new_squares] = [&means, &squares].map(|values| size.expected(|| values.clone()));
    let new_weights = size.after(&weights, |weights| {
        adamw::reference(grid, weights, &gradients, &mut new_means, &mut new_squares, settings);
    });
    let workload = Workload::new(adamw::kernel(), grid).output(&weights, &new_weights).leeway(Leeway::Bf16);
    let workload = workload.input(&gradients).output(&means, &new_means).leeway(Leeway::F32);
    workload.output(&squares, &new_squares).leeway(Leeway::F32).value(settings)
}
