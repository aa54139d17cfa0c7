//! The recurrence of Mamba's state-space layers, with fast exponentials.

use std::array;
use std::f32::consts::LOG2_E;

use fastrand::Rng;
use wavesmith::approx;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::{random, real};
use crate::{Size, Workload};

const STATES: usize = 16;

type State = [f32; STATES];

/// How a token enters the states, and how its output reads them.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Selection {
    pub b: State,
    pub c: State,
}

#[device]
fn softplus(x: f32) -> f32 {
    if x > 20.0 { x } else { approx::ln(1.0 + approx::exp(x)) }
}

/// A work-item takes one channel of one sequence. `x`, `delta` and `y` are `[sequences, tokens, channels]`, and
/// `selections` is `[sequences, tokens]`. Each channel has its rates of decay `a`, and the weight `d` of its input.
#[kernel(group_size = 256, contract)]
pub fn selective_scan(
    x: View<f16, 3>,
    delta: View<f16, 3>,
    selections: View<Selection, 2>,
    a: &[State],
    d: &[f32],
    mut y: ViewMut<f16, 3>,
) {
    let [_, tokens, channels] = x.shape();
    let channel = global_id().x;
    let sequence = group_id().y;
    if channel >= channels {
        return;
    }
    let rates = a[channel].map(|rate| rate * LOG2_E);
    let skip = d[channel];
    let mut state = [0.0f32; STATES];
    for token in 0..tokens {
        let at = [sequence, token, channel];
        let input = x[at].to_f32();
        let step = softplus(delta[at].to_f32());
        let selection = &selections[[sequence, token]];
        let mut output = skip * input;
        for n in 0..STATES {
            state[n] = approx::exp2(step * rates[n]) * state[n] + step * input * selection.b[n];
            output += state[n] * selection.c[n];
        }
        y[at] = f16::from_f32(output);
    }
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let shape @ [sequences, tokens, channels] =
        [size.pick([2, 2, 128]), size.pick([5, 48, 48]), size.pick([270, 512, 4096])];
    let grid = Grid::cover([channels, sequences], [256, 1]);
    let [x, delta, y] = [(); 3].map(|()| random(sequences * tokens * channels, || f16::from_f64(real(rng))));
    let mut state = || array::from_fn(|_| real(rng) as f32);
    let selections = random(sequences * tokens, || Selection { b: state(), c: state() });
    let a: Vec<State> = random(channels, || array::from_fn(|n| -(n as f32 + rng.f32()) / 4.0));
    let d = random(channels, || rng.f32());
    let expected = size.after(&y, |y| {
        let [x, delta] = [&x, &delta].map(|values| values.view(shape).expect("its shape"));
        let selections = selections.view([sequences, tokens]).expect("its shape");
        selective_scan::reference(grid, x, delta, selections, &a, &d, y.view_mut(shape).expect("its shape"));
    });
    let workload = Workload::new(selective_scan::kernel(), grid).inexact();
    let workload = workload.input(&x).shape(&shape).input(&delta).shape(&shape);
    let workload = workload.input(&selections).shape(&[sequences, tokens]).input(&a).input(&d);
    workload.output(&y, &expected).shape(&shape).leeway(Leeway::F16)
}
