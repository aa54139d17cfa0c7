//! Machine instructions.

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use smallvec::SmallVec;
use wavesmith_isa::{Class, Flags, Format, Modifiers, Op};

use super::operand::{Operand, Word};
use crate::ir::{Access, Location, Object, Ordering, Scope};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// An operation of the instruction table. SCC is no operand: its reader stands right after its writer.
    /// Accesses to scratch memory are of this kind too, since no other work-item can see them.
    Plain(Op),
    /// A load, a store or, if it has an ordering, an atomic.
    Memory(Op, Access, Option<Ordering>),
    /// A parallel copy: it reads all its sources, and then sets each result to its source. The classes may differ.
    Copy,
    /// From an indexed tuple and a scalar: the word whose position is the scalar plus the offset modifier.
    ReadIndexed,
    /// From the same and a word or a constant, which replaces that word. The result is the same tuple.
    WriteIndexed,
    /// Defines the registers that the hardware fills in at launch.
    Entry,
    /// The address of this offset in one of the code object's variables.
    DataAddress(wavesmith_hsaco::Symbol, u32),
    /// Sets SCC if the mask has the bit of an active lane. An `exact` mask has no bit of an inactive lane.
    TestMask {
        exact: bool,
    },
    Fence(Ordering, Scope),
    Barrier,
    /// Calls the routine that records a panic. It reads the sources in their fixed registers, and destroys EXEC.
    RecordPanic,
}

/// Whether an instruction is kept after allocation.
///
/// The copies on an edge that only some lanes take have to run with EXEC narrowed to those lanes. If the allocator
/// coalesces them all, the narrowing is wasted. So selection emits two versions of such EXEC updates, and
/// `lower_copies` keeps one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Always,
    /// Kept if the block has only copies, and all of them were coalesced.
    IfEmpty(Block),
    /// Kept otherwise.
    UnlessEmpty(Block),
}

/// How an instruction's last source and its first result have to lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tie {
    /// In the same registers. An instruction that reads its destination, such as `v_dot2c_f32_f16`, names the old value
    /// as one more source than the instruction table lists.
    Same,
    /// In the same registers or wholly apart, as the addend of a matrix instruction.
    SameOrDisjoint,
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub defs: SmallVec<[Operand; 2]>,
    pub srcs: SmallVec<[Operand; 3]>,
    pub modifiers: Modifiers,
    pub presence: Presence,
    /// If `pair` made this instruction of two accesses, the object that each is in.
    pub paired_objects: [PackedOption<Object>; 2],
    pub location: Location,
}

impl Inst {
    pub fn new(kind: Kind, defs: &[Operand], srcs: &[Operand], location: Location) -> Inst {
        Inst {
            kind,
            defs: SmallVec::from_slice(defs),
            srcs: SmallVec::from_slice(srcs),
            modifiers: Modifiers::default(),
            presence: Presence::Always,
            paired_objects: Default::default(),
            location,
        }
    }

    /// Simultaneous moves, each to a word from a word or a constant.
    pub fn copy(moves: impl IntoIterator<Item = (Word, Operand)>, location: Location) -> Inst {
        let (defs, srcs) = moves.into_iter().map(|(to, from)| (Operand::from(to), from)).unzip();
        Inst { defs, srcs, ..Inst::new(Kind::Copy, &[], &[], location) }
    }

    pub fn op(&self) -> Option<Op> {
        match self.kind {
            Kind::Plain(op) | Kind::Memory(op, ..) => Some(op),
            _ => None,
        }
    }

    pub fn written(&self) -> impl Iterator<Item = Word> {
        self.defs.iter().flat_map(|def| def.words())
    }

    pub fn read(&self) -> impl Iterator<Item = Word> {
        self.srcs.iter().flat_map(|src| src.words())
    }

    /// The destination and source of each move of a copy; nothing for any other instruction.
    pub fn moves(&self) -> impl Iterator<Item = (Word, Operand)> {
        let count = if self.kind == Kind::Copy { self.srcs.len() } else { 0 };
        self.written().zip(self.srcs[..count].iter().copied())
    }

    /// The objects that the one or two accesses of this instruction are in, where that is known.
    pub fn objects(&self) -> [PackedOption<Object>; 2] {
        match self.kind {
            Kind::Memory(_, Access { object: Some(object), .. }, _) => [object.into(); 2],
            _ => self.paired_objects,
        }
    }

    pub fn tie(&self) -> Option<Tie> {
        let op = self.op()?;
        if op.class() == Class::Matrix {
            return self.srcs.last()?.tuple().map(|_| Tie::SameOrDisjoint);
        }
        (self.srcs.len() > listed_sources(op)).then_some(Tie::Same)
    }

    /// Whether this is `EXEC = 0`, which ends a block whose lanes have all left.
    pub fn turns_every_lane_off(&self) -> bool {
        self.defs[..] == [Operand::Exec] && self.srcs[..] == [Operand::Constant(0)]
    }

    pub fn reads_scc(&self) -> bool {
        self.op().is_some_and(|op| op.has(Flags::READS_SCC))
    }

    pub fn writes_scc(&self) -> bool {
        matches!(self.kind, Kind::TestMask { .. }) || self.op().is_some_and(|op| op.has(Flags::WRITES_SCC))
    }

    pub fn writes_exec(&self) -> bool {
        self.kind == Kind::RecordPanic
            || self.defs.contains(&Operand::Exec)
            || self.op().is_some_and(|op| op.has(Flags::WRITES_EXEC))
    }

    pub fn accesses_scratch(&self) -> bool {
        matches!(self.kind, Kind::Plain(op) if op.format() == Format::Scratch)
    }

    /// A load that may be dropped or moved.
    pub fn is_plain_load(&self) -> bool {
        let is_plain =
            matches!(self.kind, Kind::Memory(_, access, None) if !access.volatile) || self.accesses_scratch();
        is_plain && !self.defs.is_empty()
    }

    /// Whether the instruction has to stay even if no result is used.
    pub fn has_effect(&self) -> bool {
        match self.kind {
            Kind::Memory(..) => !self.is_plain_load(),
            Kind::Fence(..) | Kind::Barrier => true,
            _ if self.accesses_scratch() => !self.is_plain_load(),
            _ => self.writes_exec(),
        }
    }
}

/// How many sources `op` takes, apart from a tied one. VCC is a source here even where the instruction table leaves it
/// implied, and an image's two coordinates are one tuple.
pub fn listed_sources(op: Op) -> usize {
    op.srcs().len() + usize::from(op.has(Flags::READS_VCC)) - usize::from(op.format() == Format::Image)
}
