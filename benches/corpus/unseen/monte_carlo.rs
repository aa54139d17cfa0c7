//! Paths of a share's price, and what an Asian call option pays on each, with fast functions.

use std::array;
use std::f32::consts::TAU;

use fastrand::Rng;
use wavesmith::approx;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::random;
use crate::{Size, Workload};

/// Blackman and Vigna's xoshiro128+.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(16))]
pub struct Generator {
    pub state: [u32; 4],
}

#[device]
impl Generator {
    /// At least 0, and below 1.
    fn uniform(&mut self) -> f32 {
        let [a, b, c, d] = self.state;
        self.state = [a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 9), (b ^ d).rotate_left(11)];
        (a.wrapping_add(d) >> 8) as f32 / 16_777_216.0
    }

    /// Two standard normal numbers, by the Box–Muller transform.
    fn normals(&mut self) -> [f32; 2] {
        let radius = approx::sqrt(-2.0 * approx::ln(1.0 - self.uniform()));
        let (sin, cos) = approx::sin_cos(TAU * self.uniform());
        [radius * cos, radius * sin]
    }
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Contract {
    pub spot: f32,
    pub strike: f32,
    /// The mean of a day's change in the price's logarithm.
    pub drift: f32,
    /// Its standard deviation.
    pub volatility: f32,
    /// An even number.
    pub days: u32,
}

/// A work-item follows one path, and leaves its generator ready for the next.
#[kernel(group_size = 256, contract)]
pub fn monte_carlo(generators: &mut [Generator], payoffs: &mut [f32], option: Contract) {
    let i = global_id().x;
    if i >= generators.len() {
        return;
    }
    let mut generator = generators[i];
    let mut price = option.spot;
    let mut sum = 0.0;
    for _ in 0..option.days / 2 {
        for shock in generator.normals() {
            price *= approx::exp(option.drift + option.volatility * shock);
            sum += price;
        }
    }
    payoffs[i] = (sum / option.days as f32 - option.strike).max(0.0);
    generators[i] = generator;
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let paths = size.pick([300, 1 << 11, 1 << 20]);
    let days = size.pick([10, 126, 126]) as u32;
    let grid = Grid::cover(paths, 256);
    let option = Contract { spot: 100.0, strike: 95.0, drift: 1e-4, volatility: 0.02, days };
    let generators = random(paths, || Generator { state: array::from_fn(|_| rng.u32(1..)) });
    let payoffs = vec![0.0; paths];
    let mut new_generators = size.expected(|| generators.clone());
    let expected = size.after(&payoffs, |payoffs| monte_carlo::reference(grid, &mut new_generators, payoffs, option));
    let workload = Workload::new(monte_carlo::kernel(), grid).inexact().output(&generators, &new_generators);
    workload.output(&payoffs, &expected).leeway(Leeway::F32).value(option)
}
