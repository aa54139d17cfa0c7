//! Register pressure: an estimate of the vector registers that are live, and how many more a pass may take.
//!
//! The estimate reads the kernel as one line of instructions. A value is live from its definition to its last use, and
//! throughout any loop that uses it but does not define it. It guides choices only, and is never needed for correctness.

use cranelift_entity::SecondaryMap;
use wavesmith_isa::Chip;

use super::uniformity::Uniformity;
use crate::ir::{Array, Function, Home, Inst, Op, Region, Sign, Type, Value};

/// Up to this many registers are spare on any chip, since so few seldom leave it short of waves.
const ALWAYS_SPARE: u32 = 64;

/// How freely the optimiser trades registers for speed. Every level obeys a loop's `#[unroll]` if it can.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pressure {
    /// No pass keeps a value live for longer, and no loop is unrolled.
    Lowest,
    /// Only costly values leave loops, and no load is issued ahead.
    Low,
    /// Passes take what the estimate says is free.
    #[default]
    Normal,
}

/// What the chip, the kernel's options and the [`Pressure`] allow.
#[derive(Clone, Copy)]
pub(crate) struct RegisterBudget {
    chip: Chip,
    /// The most vector registers with which the kernel can run.
    most: u32,
    pub pressure: Pressure,
}

impl RegisterBudget {
    pub fn new(f: &Function, chip: Chip, pressure: Pressure) -> RegisterBudget {
        let group_size = f.signature.group_size.map_or(1, |size| size.iter().product());
        let waves = chip.waves_for_group(group_size).max(f.signature.occupancy.unwrap_or(1));
        RegisterBudget { chip, most: chip.vgpr_budget(waves).min(Chip::MAX_VGPRS), pressure }
    }

    /// How many words may be live without costing any wave.
    pub fn free(self) -> u32 {
        usable(self.chip.vgpr_budget(self.chip.max_waves()).min(self.most))
    }

    /// How many more words fit at all where `live` words are live. This is the limit for a large gain.
    pub fn room(self, live: u32) -> u32 {
        match self.pressure {
            Pressure::Lowest => 0,
            Pressure::Low => usable(self.most / 2).saturating_sub(live),
            Pressure::Normal => usable(self.most).saturating_sub(live),
        }
    }

    /// How many more words cost no wave that matters: a SIMD keeps half of its waves, or all that it has now. This is
    /// the limit for a small gain.
    pub fn spare(self, live: u32) -> u32 {
        if self.pressure < Pressure::Normal {
            return 0;
        }
        let waves = (1..=self.chip.max_waves() / 2).rev();
        let mut steps = waves.map(|waves| usable(self.chip.vgpr_budget(waves).max(ALWAYS_SPARE).min(self.most)));
        steps.find_map(|step| step.checked_sub(live)).unwrap_or(0)
    }
}

/// An eighth of the registers is left for temporaries, and for the gaps between tuples.
fn usable(registers: u32) -> u32 {
    registers - registers / 8
}

/// The estimate for a function as it was when the estimate was made.
pub(crate) struct LiveWords {
    /// Absent if the kernel is far from its budget even with every value in vector registers.
    uniformity: Option<Uniformity>,
    peaks: SecondaryMap<Inst, u32>,
}

impl LiveWords {
    pub fn of(f: &Function, budget: RegisterBudget) -> LiveWords {
        let mut lives = Lives { values: SecondaryMap::with_capacity(f.value_count()), ..Lives::default() };
        lives.region(f, f.body);
        let mut estimate = LiveWords { uniformity: None, peaks: SecondaryMap::with_capacity(f.insts.len()) };
        if estimate.find_peaks(f, &lives) > budget.free().min(budget.spare(0) / 2) {
            estimate.uniformity = Some(Uniformity::compute(f));
            estimate.find_peaks(f, &lives);
        }
        estimate
    }

    /// The most words that are live at `inst`, or anywhere inside it.
    pub fn peak(&self, inst: Inst) -> u32 {
        self.peaks[inst]
    }

    /// The vector registers that `value` takes.
    pub fn words(&self, f: &Function, value: Value) -> u32 {
        let ty = f.type_of(value);
        let op = f.producer(value).map(|(op, _)| op);
        // The scalar unit loads floats, but on most chips it cannot compute them.
        let needs_vector_unit = ty.is_float() && !matches!(op, Some(Op::Load(_) | Op::Argument(_)));
        let is_uniform = self.uniformity.as_ref().is_some_and(|uniformity| uniformity.is_uniform(value));
        match op {
            _ if ty == Type::Bool || is_uniform && !needs_vector_unit => 0,
            Some(Op::Argument(_) | Op::AddressOf(_)) => 0,
            Some(Op::Extend(Sign::Unsigned)) => 1,
            _ => ty.bits().div_ceil(32),
        }
    }

    /// Returns the peak of the whole function.
    fn find_peaks(&mut self, f: &Function, lives: &Lives) -> u32 {
        let mut changes = vec![0i32; lives.now + 2];
        for &value in &lives.defined {
            let life = lives.values[value];
            let end = life.last_loop.map_or(0, |index| lives.loop_ends[index]).max(life.last_use);
            let words = self.words(f, value) as i32;
            changes[life.start] += words;
            changes[end] -= words;
        }
        for (array, life) in lives.arrays.iter() {
            if let (Some(life), Some(Home::Registers)) = (*life, f.arrays[array].home) {
                let end = life.last_loop.map_or(0, |index| lives.loop_ends[index]).max(life.last_use);
                changes[life.start] += f.arrays[array].words() as i32;
                changes[end] -= f.arrays[array].words() as i32;
            }
        }
        let mut live = 0;
        for change in &mut changes {
            live += *change;
            *change = live;
        }
        self.region_peak(f, f.body, &mut changes.into_iter().skip(1))
    }

    /// `live` gives the words that are live after each instruction and each exit, in program order.
    fn region_peak(&mut self, f: &Function, region: Region, live: &mut impl Iterator<Item = i32>) -> u32 {
        let mut peak = 0;
        for &inst in &f[region].insts {
            let mut own = live.next().unwrap_or(0) as u32;
            for inner in f[inst].op.regions() {
                own = own.max(self.region_peak(f, inner, live));
            }
            self.peaks[inst] = own;
            peak = peak.max(own);
        }
        peak.max(live.next().unwrap_or(0) as u32)
    }
}

/// Positions count instructions and exits in program order, from 1.
#[derive(Clone, Copy, Default)]
struct Life {
    start: usize,
    /// How many loops enclose the definition.
    depth: usize,
    last_use: usize,
    /// The last loop that the value lives through.
    last_loop: Option<usize>,
}

#[derive(Default)]
struct Lives {
    now: usize,
    values: SecondaryMap<Value, Life>,
    defined: Vec<Value>,
    /// An array counts as a value that its first access defines, and that the others use.
    arrays: SecondaryMap<Array, Option<Life>>,
    /// The position at which each loop ends.
    loop_ends: Vec<usize>,
    /// The enclosing loops, the outermost first.
    open_loops: Vec<usize>,
}

impl Lives {
    fn region(&mut self, f: &Function, region: Region) {
        self.define(&f[region].params);
        for &inst in &f[region].insts {
            self.step(&f[inst].args);
            if let Some(array) = f[inst].op.array() {
                let first = Life { start: self.now, depth: self.open_loops.len(), ..Life::default() };
                let life = self.arrays[array].get_or_insert(first);
                life.last_use = self.now;
                life.last_loop = self.open_loops.get(life.depth).copied().or(life.last_loop);
            }
            if let Op::Loop(body) = f[inst].op {
                let index = self.loop_ends.len();
                self.loop_ends.push(0);
                self.open_loops.push(index);
                self.region(f, body);
                self.open_loops.pop();
                self.loop_ends[index] = self.now;
            } else {
                f[inst].op.regions().for_each(|inner| self.region(f, inner));
            }
            self.define(&f[inst].results);
        }
        self.step(f[region].exit.args());
    }

    fn define(&mut self, values: &[Value]) {
        for &value in values {
            self.values[value] =
                Life { start: self.now, depth: self.open_loops.len(), last_use: self.now, last_loop: None };
            self.defined.push(value);
        }
    }

    fn step(&mut self, used: &[Value]) {
        self.now += 1;
        for &value in used {
            let life = &mut self.values[value];
            life.last_use = self.now;
            life.last_loop = self.open_loops.get(life.depth).copied().or(life.last_loop);
        }
    }
}
