//! The immediates of the wait instructions.

use crate::layout::{Field, bits};
use crate::{Chip, Generation, Inst, Op, Operand, Reg, Target};

/// A hardware count of unfinished memory instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// `vmcnt`, which on GFX9 counts stores too; `loadcnt` on GFX12.
    Load,
    /// `vscnt` from GFX10 on; `storecnt` on GFX12.
    Store,
    /// `lgkmcnt`, which counts scalar loads too; `dscnt` on GFX12.
    Lds,
    /// `kmcnt`, on GFX12 only.
    Scalar,
    /// `samplecnt`, on GFX12 only.
    Sample,
}

impl Counter {
    pub const ALL: [Counter; 5] = [Counter::Load, Counter::Store, Counter::Lds, Counter::Scalar, Counter::Sample];

    /// The largest count; waiting for it waits for nothing.
    pub fn max(self, chip: Chip) -> u8 {
        match (self, chip.generation()) {
            (Counter::Lds, Generation::Gfx9) => 15,
            (Counter::Scalar, _) => 31,
            _ => 63,
        }
    }

    fn own_wait(self) -> Op {
        match self {
            Counter::Load => Op::SWaitLoadcnt,
            Counter::Store => Op::SWaitStorecnt,
            Counter::Lds => Op::SWaitDscnt,
            Counter::Scalar => Op::SWaitKmcnt,
            Counter::Sample => Op::SWaitSamplecnt,
        }
    }
}

/// For each counter, the count that it must fall to, if any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Waits([Option<u8>; Counter::ALL.len()]);

/// The fields of `s_waitcnt`.
struct Packing {
    load_low: Field,
    load_high: Field,
    export: Field,
    lds: Field,
}

fn packing(generation: Generation) -> Packing {
    let early = Packing { load_low: bits(3, 0), load_high: bits(15, 14), export: bits(6, 4), lds: bits(11, 8) };
    match generation {
        Generation::Gfx9 => early,
        Generation::Gfx10 => Packing { lds: bits(13, 8), ..early },
        _ => Packing { load_low: bits(15, 10), load_high: Field::ABSENT, export: bits(2, 0), lds: bits(9, 4) },
    }
}

impl Waits {
    pub fn get(self, counter: Counter) -> Option<u8> {
        self.0[counter as usize]
    }

    /// Tightens the wait on `counter` to at most `count`.
    pub fn require(&mut self, counter: Counter, count: u8) {
        self.0[counter as usize] = Some(self.get(counter).map_or(count, |old| old.min(count)));
    }

    /// Tightens each wait to at most that of `other`.
    pub fn require_all(&mut self, other: Waits) {
        for counter in Counter::ALL {
            other.get(counter).into_iter().for_each(|count| self.require(counter, count));
        }
    }

    /// What `inst` waits for; nothing unless it is a wait on counters.
    pub fn of(inst: &Inst, target: Target) -> Waits {
        let chip = target.chip();
        let simm16 = u32::from(inst.modifiers.simm16);
        let mut waits = Waits::default();
        let mut require = |counter: Counter, count: u32| {
            if count < counter.max(chip).into() {
                waits.require(counter, count as u8);
            }
        };
        match inst.op {
            Op::SWaitcnt => {
                let packing = packing(chip.generation());
                let word = simm16.into();
                require(Counter::Load, packing.load_low.get(word) | packing.load_high.get(word) << 4);
                require(Counter::Lds, packing.lds.get(word));
            }
            Op::SWaitcntVscnt => require(Counter::Store, simm16),
            Op::SWaitcntVmcnt => require(Counter::Load, simm16),
            Op::SWaitcntLgkmcnt => require(Counter::Lds, simm16),
            Op::SWaitLoadcntDscnt | Op::SWaitStorecntDscnt => {
                require(
                    if inst.op == Op::SWaitLoadcntDscnt { Counter::Load } else { Counter::Store },
                    simm16 >> 8 & 63,
                );
                require(Counter::Lds, simm16 & 63);
            }
            op => Counter::ALL.into_iter().filter(|c| c.own_wait() == op).for_each(|counter| require(counter, simm16)),
        }
        waits
    }

    /// The fewest instructions that wait for this. Counters that the target lacks must not be set.
    pub fn instructions(mut self, target: Target, mut emit: impl FnMut(Inst)) {
        let chip = target.chip();
        if chip.generation() < Generation::Gfx12 {
            if self.get(Counter::Load).or(self.get(Counter::Lds)).is_some() {
                emit(Inst::control(Op::SWaitcnt, self.pack(chip)));
            }
            if let Some(count) = self.get(Counter::Store) {
                let null = Operand::Reg(Reg::new(crate::File::Null, 0, 1));
                emit(Inst::new(Op::SWaitcntVscnt, &[], &[null], crate::Modifiers::simm16(count.into())));
            }
            return;
        }
        for (counter, op) in [(Counter::Load, Op::SWaitLoadcntDscnt), (Counter::Store, Op::SWaitStorecntDscnt)] {
            if let Some((count, lds)) = self.get(counter).zip(self.get(Counter::Lds)) {
                emit(Inst::control(op, u16::from(count) << 8 | u16::from(lds)));
                self.0[counter as usize] = None;
                self.0[Counter::Lds as usize] = None;
            }
        }
        for counter in Counter::ALL {
            if let Some(count) = self.get(counter) {
                emit(Inst::control(counter.own_wait(), count.into()));
            }
        }
    }

    /// The immediate of `s_waitcnt`.
    pub(crate) fn pack(self, chip: Chip) -> u16 {
        let count = |counter: Counter| u32::from(self.get(counter).unwrap_or(counter.max(chip)));
        let Packing { load_low, load_high, export, lds } = packing(chip.generation());
        let load = load_low.put(count(Counter::Load)) | load_high.put(count(Counter::Load) >> 4);
        (load | export.put(u32::MAX) | lds.put(count(Counter::Lds))) as u16
    }
}

/// A field of `s_waitcnt_depctr` (`s_wait_alu` on GFX12): register accesses that are still in a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependency {
    /// `va_vdst`: vector instructions writing vector registers.
    VectorWritesVgpr,
    /// `va_sdst`: vector instructions writing scalar registers.
    VectorWritesSgpr,
    /// `va_vcc`.
    VectorWritesVcc,
    /// `sa_sdst`: scalar instructions writing scalar registers.
    ScalarWritesSgpr,
    /// `vm_vsrc`: vector memory and LDS instructions reading their sources.
    MemoryReadsSources,
}

impl Dependency {
    /// The immediate that waits for nothing.
    pub const NONE: u16 = 0xff9f;

    /// The bits of the immediate that are cleared to wait for all such accesses.
    pub fn mask(self) -> u16 {
        match self {
            Dependency::VectorWritesVgpr => 0xf000,
            Dependency::VectorWritesSgpr => 0x0e00,
            Dependency::VectorWritesVcc => 0x0002,
            Dependency::ScalarWritesSgpr => 0x0001,
            Dependency::MemoryReadsSources => 0x001c,
        }
    }

    /// Whether `inst` waits for all such accesses.
    pub fn is_awaited_by(self, inst: &Inst) -> bool {
        inst.op == Op::SWaitcntDepctr && inst.modifiers.simm16 & self.mask() == 0
    }
}
