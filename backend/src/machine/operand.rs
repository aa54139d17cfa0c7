//! Virtual registers, and the operands that are made of them.

use cranelift_entity::{EntityRef, entity_impl};

/// A virtual register of 32 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Word(u32);
entity_impl!(Word, "%");

/// A set of registers. Each class is allocated by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RegisterClass {
    Scalar,
    Vector,
    /// Vector registers for the values of a whole-wave region, with one class for each depth of nesting, from 0. The
    /// region turns on lanes that wait elsewhere, so writing an ordinary register would destroy what they keep in it.
    WholeWave(u8),
    /// CDNA's accumulator registers. Matrix instructions keep their sums there, and vector values are spilled there.
    Accumulator,
    /// Words of each lane's scratch memory, where per-lane values are spilled.
    SpillSlot,
    /// Single lanes of vector registers, where scalar values are spilled.
    SpillLane,
}

impl RegisterClass {
    /// Whether each lane has a word of its own, which a write leaves alone while the lane is off.
    pub fn is_per_lane(self) -> bool {
        !matches!(self, RegisterClass::Scalar | RegisterClass::SpillLane)
    }
}

/// The number of VCC in the scalar class, past every numbered register.
pub const VCC: u16 = 106;
/// The number of `ttmp0` in the scalar class.
pub const TTMP: u16 = VCC + 2;

#[derive(Clone, Copy, Debug)]
pub struct WordData {
    pub class: RegisterClass,
    /// Its position in the tuple that it was created with.
    pub position: u8,
    pub constraint: Constraint,
}

/// What the scheduler and the allocator have to know about a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    None,
    /// A lane mask, which has shorter encodings and a branch of its own in VCC.
    PrefersVcc,
    /// The word lives only next to one instruction, so spilling it would gain nothing.
    Unspillable,
    /// The word is the allocator's copy of a tied source. It dies at its instruction, whose result takes its register.
    Tied,
    /// The word's one definition is a move, which may be repeated in front of each use instead of spilling.
    Rematerialisable,
    /// A construct's result or a loop's parameter, which a copy defines on each incoming edge.
    ///
    /// After `%b = copy %phi` the allocator may give both one register, which is wrong if `%b` is read after `%phi` is
    /// redefined. Selection never does that, and no pass may move an instruction across a definition of a phi.
    Phi,
    /// The word is in a tuple that is indexed at run time. It is updated in place, so it has many definitions. No
    /// copy reads it before allocation, since coalescing would take the result to equal it for good.
    Indexed,
    /// The word must be in the register with this number in its class.
    Fixed(u16),
}

/// Consecutively numbered words of one class, which get adjacent registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuple {
    pub first: Word,
    pub len: u8,
}

impl Tuple {
    pub fn word(self, index: u8) -> Word {
        Word::new(self.first.index() + usize::from(index))
    }

    pub fn words(self) -> impl DoubleEndedIterator<Item = Word> + ExactSizeIterator {
        (0..self.len).map(move |index| self.word(index))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Registers(Tuple),
    /// Bits as wide as the operand.
    Constant(u64),
    Exec,
    /// A result that is discarded, or an absent base address.
    Null,
}

impl Operand {
    pub fn tuple(self) -> Option<Tuple> {
        match self {
            Operand::Registers(tuple) => Some(tuple),
            _ => None,
        }
    }

    pub fn words(self) -> impl Iterator<Item = Word> {
        self.tuple().unwrap_or(Tuple { first: Word(0), len: 0 }).words()
    }
}

impl From<Tuple> for Operand {
    fn from(tuple: Tuple) -> Operand {
        Operand::Registers(tuple)
    }
}

impl From<Word> for Operand {
    fn from(first: Word) -> Operand {
        Operand::Registers(Tuple { first, len: 1 })
    }
}
