//! From allocated instructions to bytes that are safe to run.
//!
//! The input is flat code on physical registers, in layout order, that would be right if every instruction took
//! effect at once. These passes add what the hardware needs for that to hold; `docs/hazards.md` lists the rules.
//!
//! Calls go only to cold routines at the very end, which return with `s_setpc_b64`. Nothing is left pending at a
//! call, at a return, or where the calling block branches on, so cold code adds nothing to the code that it rejoins.
//! SCC must not be live across a branch. Registers must not be indexed through M0.

mod alu_waits;
mod counters;
mod delay;
mod encode;
mod flow;
mod lower;
mod memory_model;
mod pairs;
mod program;
mod registers;
mod shift_amount;
#[cfg(test)]
mod tests;
mod wait_states;

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use wavesmith_hsaco::Fixup;
pub use wavesmith_hsaco::Symbol;
use wavesmith_isa::{Generation, Inst, Op, Reg, Target};

use crate::Error;
use crate::ir::{Location, Object, Ordering, Scope};

/// A place in the code. Numbers should be small and dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Label(Label),
    /// Any legal instruction but a relative branch or call.
    Inst(Inst),
    /// `s_branch` or one of the `s_cbranch` family.
    Branch(Op, Label),
    /// Leaves the return address in a pair of SGPRs.
    Call(Reg, Label),
    /// Puts the address of a symbol, plus an offset, in a pair of SGPRs. Clobbers SCC.
    Address(Reg, Symbol, u32),
    /// An atomic operation, load or store without cache bits: at device scope if global, at group scope in LDS.
    Atomic(Inst, Ordering),
    Volatile(Inst),
    /// A scalar load of memory that a later vector store or atomic may overwrite.
    EarlyScalarLoad(Inst),
    Fence(Ordering, Scope),
    /// Orders both shared and global memory within the group.
    Barrier,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub action: Action,
    pub origin: Origin,
}

/// Where in the source an instruction comes from.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub location: Location,
    pub in_barrier_loop: bool,
    pub in_whole_wave: bool,
    /// What its one or two accesses are in.
    pub objects: Objects,
}

pub type Objects = [PackedOption<Object>; 2];

impl Default for Origin {
    fn default() -> Origin {
        Origin { location: Location::NONE, in_barrier_loop: false, in_whole_wave: false, objects: Objects::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Finished {
    pub code: Vec<u8>,
    pub fixups: Vec<Fixup>,
    /// The byte offsets at which the source location changes.
    pub locations: Vec<(u32, Location)>,
    /// The byte offsets of the atomic instructions, and of the volatile ones in shared memory.
    pub atomics: Vec<u32>,
    pub barrier_loops: Vec<Range<u32>>,
    /// The byte offset of each access to shared memory.
    pub shared_accesses: Vec<(u32, Objects)>,
    /// The byte offset of each access to a known object outside shared memory.
    pub global_accesses: Vec<(u32, Object)>,
    pub whole_waves: Vec<Range<u32>>,
    /// Whether a long branch or call clobbers the spare registers.
    pub used_spare: bool,
}

/// Whether the waves of a group agree at every uniform branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paths {
    Common,
    /// One wave may write and end on a path that leads to no barrier, while the others wait at one.
    Separate,
}

/// Turns `items` into machine code. `spare` is a pair of SGPRs that the items leave alone, for long branches.
pub fn finish(items: Vec<Item>, target: Target, spare: Reg, paths: Paths) -> Result<Finished, Error> {
    let mut program = lower::lower(&items, target)?;
    if paths == Paths::Common {
        memory_model::drop_needless_invalidates(&mut program);
    }
    shift_amount::repair(&mut program);
    // Each pass counts the instructions that those before it have inserted.
    counters::insert_waits(&mut program);
    match target.chip().generation() {
        Generation::Gfx9 => wait_states::insert_no_ops(&mut program),
        Generation::Gfx10 => {}
        Generation::Gfx11 | Generation::Gfx12 => {
            if target.wave_size() == 32 {
                pairs::form_pairs(&mut program);
            }
            alu_waits::insert_waits(&mut program);
            delay::insert_delays(&mut program);
        }
    }
    encode::encode(&program, spare)
}

fn internal(problem: impl std::fmt::Display) -> Error {
    Error::internal("finishing", problem)
}
