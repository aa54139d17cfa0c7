//! A wave packet swings in a harmonic well, by the split-step Fourier method.
//!
//! The packet is a coherent state, so it keeps its shape, and its centre moves as a classical pendulum's would.

use std::f64::consts::{PI, TAU};

use wavesmith::Error;
use wavesmith::prelude::*;
use wavesmith_kernels::Fft;

const POINTS: usize = 128;
const LENGTH: f64 = 20.0;
const START: f64 = 2.0;
const STEPS: usize = 64;
/// A whole swing takes 2π.
const DURATION: f64 = 2.0;

#[device]
fn position(i: usize) -> f64 {
    LENGTH * (i as f64 / POINTS as f64 - 0.5)
}

/// Evolves under the potential x² / 2 alone.
#[kernel]
fn kick(psi: &mut [Complex64], dt: f64) {
    let i = global_id().x;
    let x = position(i);
    psi[i] *= Complex64::cis(-0.5 * x * x * dt);
}

/// Evolves the transform under the kinetic energy k² / 2 alone.
#[kernel]
fn drift(spectrum: &mut [Complex64], dt: f64) {
    let i = global_id().x;
    let k = TAU / LENGTH * i.min(POINTS - i) as f64;
    spectrum[i] *= Complex64::cis(-0.5 * k * k * dt);
}

/// The exact solution at each point: the ground state, with a pendulum's position and momentum.
fn exact(time: f64) -> Vec<Complex64> {
    let (centre, momentum) = (START * time.cos(), -START * time.sin());
    let amplitude = |x: f64| (-0.5 * (x - centre).powi(2)).exp() / PI.powf(0.25);
    let phase = |x: f64| momentum * (x - centre / 2.0) - time / 2.0;
    (0..POINTS).map(position).map(|x| Complex64::from_polar(amplitude(x), phase(x))).collect()
}

/// Panics unless the result is the exact solution, up to the method's error.
pub fn run(device: &Device) -> Result<(), Error> {
    let (grid, dt) = (Grid::cover(POINTS, 64), DURATION / STEPS as f64);
    let mut psi = device.upload(&exact(0.0))?;
    let mut fft = Fft::new(device, POINTS)?;
    for _ in 0..STEPS {
        kick::launch(device, grid, &mut psi, dt / 2.0)?;
        fft.forward(device, &mut psi)?;
        drift::launch(device, grid, &mut psi, dt)?;
        fft.inverse(device, &mut psi)?;
        kick::launch(device, grid, &mut psi, dt / 2.0)?;
    }

    let (psi, dx) = (psi.to_vec()?, LENGTH / POINTS as f64);
    let norm: f64 = psi.iter().map(|z| z.norm_sqr() * dx).sum();
    let centre: f64 = psi.iter().enumerate().map(|(i, z)| position(i) * z.norm_sqr() * dx).sum();
    let error = psi.iter().zip(exact(DURATION)).map(|(z, exact)| (z - exact).norm()).fold(0.0, f64::max);
    println!("from {START} to {centre:.6} in {STEPS} steps; norm {norm:.12}; largest error {error:.1e}");
    assert!((norm - 1.0).abs() < 1e-12 && error < dt * dt);
    Ok(())
}

fn main() -> Result<(), Error> {
    run(&Device::open()?)
}
