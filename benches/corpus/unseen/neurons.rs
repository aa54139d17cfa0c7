//! Euler steps of many Morris–Lecar neurons, with accurate exponentials and divisions.

use fastrand::Rng;
use wavesmith::prelude::*;

use crate::agreement::Leeway;
use crate::inputs::random;
use crate::{Size, Workload};

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Channel {
    pub conductance: f32,
    /// The voltage at which no current flows.
    pub reversal: f32,
}

/// The share of channels that is open at rest is a logistic function of the voltage.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Gate {
    pub midpoint: f32,
    pub steepness: f32,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Membrane {
    pub leak: Channel,
    pub calcium: Channel,
    pub potassium: Channel,
    pub calcium_gate: Gate,
    pub potassium_gate: Gate,
    /// The time step over the capacitance.
    pub charging: f32,
    /// The time step times the least rate of the potassium gate.
    pub opening: f32,
}

#[device]
impl Channel {
    fn current(self, voltage: f32) -> f32 {
        self.conductance * (voltage - self.reversal)
    }
}

#[device]
impl Gate {
    fn at_rest(self, voltage: f32) -> f32 {
        1.0 / (1.0 + (self.steepness * (self.midpoint - voltage)).exp())
    }

    /// How much faster than at its midpoint the gate moves: a hyperbolic cosine.
    fn speed(self, voltage: f32) -> f32 {
        let growth = (0.25 * self.steepness * (voltage - self.midpoint)).exp();
        0.5 * (growth + 1.0 / growth)
    }
}

/// Each neuron has a current that drives it, a voltage, and the share of its potassium channels that is open.
#[kernel(group_size = 256)]
pub fn neurons(drives: &[f32], voltages: &mut [f32], shares: &mut [f32], membrane: Membrane, steps: u32) {
    let i = global_id().x;
    let Some(&drive) = drives.get(i) else { return };
    let Membrane { leak, calcium, potassium, calcium_gate, potassium_gate, charging, opening } = membrane;
    let mut voltage = voltages[i];
    let mut open = shares[i];
    for _ in 0..steps {
        let outward = leak.current(voltage)
            + calcium_gate.at_rest(voltage) * calcium.current(voltage)
            + open * potassium.current(voltage);
        open += opening * potassium_gate.speed(voltage) * (potassium_gate.at_rest(voltage) - open);
        voltage += charging * (drive - outward);
    }
    voltages[i] = voltage;
    shares[i] = open;
}

pub fn workload(size: Size, rng: &mut Rng) -> Workload {
    let len = size.pick([300, 1 << 11, 1 << 20]);
    let steps = size.pick([9, 100, 100]) as u32;
    let grid = Grid::cover(len, 256);
    let time_step = 0.05;
    let membrane = Membrane {
        leak: Channel { conductance: 2.0, reversal: -60.0 },
        calcium: Channel { conductance: 4.4, reversal: 120.0 },
        potassium: Channel { conductance: 8.0, reversal: -84.0 },
        calcium_gate: Gate { midpoint: -1.2, steepness: 1.0 / 9.0 },
        potassium_gate: Gate { midpoint: 2.0, steepness: 1.0 / 15.0 },
        charging: time_step / 20.0,
        opening: time_step * 0.04,
    };
    let drives = random(len, || 150.0 * rng.f32());
    let voltages = random(len, || 100.0 * rng.f32() - 70.0);
    let shares = random(len, || 0.5 * rng.f32());
    let mut new_shares = size.expected(|| shares.clone());
    let new_voltages =
        size.after(&voltages, |voltages| neurons::reference(grid, &drives, voltages, &mut new_shares, membrane, steps));
    let workload = Workload::new(neurons::kernel(), grid).inexact().input(&drives);
    let workload = workload.output(&voltages, &new_voltages).leeway(Leeway::F32);
    workload.output(&shares, &new_shares).leeway(Leeway::F32).value(membrane).value(steps)
}
