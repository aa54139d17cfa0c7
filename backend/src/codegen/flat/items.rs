//! Flat code as `lower_copies` leaves it: instructions, and pseudo-instructions for addresses and for memory ordering.

use cranelift_entity::packed_option::PackedOption;
pub use wavesmith_hsaco::Symbol;
use wavesmith_isa::{Inst, Op, Reg};

use crate::ir::{Location, Object, Ordering, Scope};

/// A position in the code. Labels index tables, so their numbers should be small and dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Label(Label),
    /// Any legal instruction but a relative branch or call.
    Inst(Inst),
    /// A move whose source, or whose destination if it `is_write`, is displaced by an index to anywhere in `array`.
    Indexed {
        inst: Inst,
        array: Reg,
        is_write: bool,
    },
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

/// What the code object records about an instruction, for error messages, the sanitizer and the profiler.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub location: Location,
    pub in_barrier_loop: bool,
    pub in_whole_wave: bool,
    pub in_general_copy: bool,
    /// The object of each of its one or two accesses, where known.
    pub objects: Objects,
}

pub type Objects = [PackedOption<Object>; 2];

impl Default for Origin {
    fn default() -> Origin {
        Origin {
            location: Location::NONE,
            in_barrier_loop: false,
            in_whole_wave: false,
            in_general_copy: false,
            objects: Objects::default(),
        }
    }
}
