//! The cycle estimate.
//!
//! Each wave keeps a clock as if it ran alone, and adds up how long it occupies each shared resource. The dispatch is
//! then a closed queueing network: as many average waves as a SIMD holds, queueing for those resources.

pub(crate) mod conflicts;
pub(crate) mod rates;

use rates::{STATIONS, Station};

use crate::check::waits::{Limits, QUEUES};
use crate::chip::{Chip, Generation};
use crate::registers::Register;
use crate::step::Step;

/// The SIMDs of a GFX9 compute unit or an RDNA work-group processor.
const SIMDS: u64 = 4;
/// More accesses than a counter can count.
const REMEMBERED: usize = 64;

/// The time of some waves, summed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    alone: u64,
    busy: [u64; STATIONS],
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Totals) {
        self.alone += other.alone;
        self.busy.iter_mut().zip(other.busy).for_each(|(sum, busy)| *sum += busy);
    }
}

impl Totals {
    /// The cycles in which one compute unit or work-group processor runs `waves`, with `resident` on each SIMD.
    pub fn estimate(&self, chip: &Chip, waves: u64, resident: u32) -> u64 {
        let mut demands = self.busy.map(|busy| busy as f64 / waves as f64);
        let sharing_simds = if chip.generation == Generation::Gfx9 { 4.0 } else { 2.0 };
        demands[Station::Shared as usize] *= sharing_simds;
        demands[Station::Memory as usize] *= sharing_simds;
        let idle = (self.alone as f64 / waves as f64 - demands.iter().sum::<f64>()).max(0.0);
        // Mean value analysis: a wave that arrives at a station finds the queue of a network with one wave fewer.
        let (mut queues, mut interval) = ([0.0; STATIONS], 0.0);
        for population in 1..=waves.div_ceil(SIMDS).min(resident.into()) {
            let stays: [f64; STATIONS] = std::array::from_fn(|station| demands[station] * (1.0 + queues[station]));
            interval = (idle + stays.iter().sum::<f64>()) / population as f64;
            queues = stays.map(|stay| stay / interval);
        }
        (interval * waves.max(SIMDS) as f64 / SIMDS as f64).round() as u64
    }
}

/// One wave's clock. It runs on from one wave to the next, so that nothing has to be cleared.
pub(crate) struct Clock {
    pub now: u64,
    started: u64,
    busy: [u64; STATIONS],
    /// When each register's last ALU result may be used. It is empty on GFX9, where that is always at once.
    ready: Vec<u64>,
    /// When the last accesses of each queue complete, by their number.
    completions: [[u64; REMEMBERED]; QUEUES],
    issued: [usize; QUEUES],
}

impl Clock {
    pub fn new(registers: Register, chip: &Chip) -> Clock {
        let tracked = if chip.generation == Generation::Gfx9 { 0 } else { registers.index() };
        let (ready, completions) = (vec![0; tracked], [[0; REMEMBERED]; QUEUES]);
        Clock { now: 0, started: 0, busy: [0; STATIONS], ready, completions, issued: [0; QUEUES] }
    }

    /// The cycles since the wave began.
    pub fn elapsed(&self) -> u64 {
        self.now - self.started
    }

    pub fn stall_until(&mut self, elapsed: u64) {
        self.now = self.now.max(self.started + elapsed);
    }

    /// Ends a wave and returns its time. The next starts when all of this one's results are long there.
    pub fn finish(&mut self) -> Totals {
        let totals = Totals { alone: self.elapsed(), busy: std::mem::take(&mut self.busy) };
        self.wait(&[Some(0); QUEUES]);
        self.now += 1024;
        self.started = self.now;
        totals
    }

    /// Passes over an instruction whose addresses, if it has any, take `address_cycles`.
    #[inline]
    pub fn advance(&mut self, step: &Step, address_cycles: u64) {
        let (cost, mut start) = (&step.cost, self.now);
        if !self.ready.is_empty() {
            start = step.reads.iter().fold(start, |start, register| start.max(self.ready[register.index()]));
        }
        let busy = cost.busy.max(address_cycles);
        self.busy[cost.station as usize] += busy;
        self.now = start + cost.issue;
        if let Some(queue) = step.queue {
            let (completions, issued) = (&mut self.completions[queue as usize], &mut self.issued[queue as usize]);
            completions[(*issued + 1) % REMEMBERED] = completions[*issued].max(start + cost.latency) + busy;
            *issued = (*issued + 1) % REMEMBERED;
        } else if !self.ready.is_empty() {
            for register in &step.writes {
                self.ready[register.index()] = start + cost.latency;
            }
        }
    }

    pub fn wait(&mut self, limits: &Limits) {
        for (queue, limit) in limits.iter().enumerate() {
            if let Some(limit) = *limit {
                let awaited = (self.issued[queue] + REMEMBERED - usize::from(limit)) % REMEMBERED;
                self.now = self.now.max(self.completions[queue][awaited]);
            }
        }
    }
}
