//! What an instruction knows about the memory that it touches.

use super::{Object, Op, Sign, Type};

/// Every access has one of these, known statically.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Device memory, at `I64` addresses.
    Global,
    /// The group's memory, at `I32` addresses. Address 0 is an address like any other.
    Shared,
    /// Tables in the code object, and the argument segment, at `I64` addresses.
    Constant,
}

impl Space {
    pub fn address_type(self) -> Type {
        if self == Space::Shared { Type::I32 } else { Type::I64 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ObjectData {
    /// What the pointer argument at this index of the signature refers to.
    Argument(u32),
    Shared {
        size: u32,
        align: u32,
    },
    /// Shared memory that holds local arrays, so that no two work-items touch the same bytes. It is aligned to 8.
    Interleaved {
        size: u32,
    },
    /// The kernel's arguments, aligned to 16.
    ArgumentSegment,
    Table {
        bytes: Vec<u8>,
        align: u32,
    },
    /// The code object's [`PrintBuffer`](wavesmith_hsaco::PrintBuffer).
    PrintBuffer,
}

impl ObjectData {
    pub fn space(&self) -> Space {
        match self {
            ObjectData::Argument(_) | ObjectData::PrintBuffer => Space::Global,
            ObjectData::Shared { .. } | ObjectData::Interleaved { .. } => Space::Shared,
            ObjectData::Table { .. } | ObjectData::ArgumentSegment => Space::Constant,
        }
    }

    /// The size and the alignment of an object in shared memory.
    pub fn shared_layout(&self) -> Option<(u32, u32)> {
        match *self {
            ObjectData::Shared { size, align } => Some((size, align)),
            ObjectData::Interleaved { size } => Some((size, 8)),
            _ => None,
        }
    }
}

/// The memory operand of a load, store or atomic. Its address is the instruction's first argument plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub space: Space,
    /// The object that holds the bytes. `None` may be any object of the space.
    pub object: Option<Object>,
    pub offset: i32,
    /// A power of two that divides the address, `offset` included.
    pub align: u16,
    pub width: Width,
    /// Nothing writes these bytes during the dispatch.
    pub read_only: bool,
    /// Never dropped, merged, repeated, or reordered with another volatile access.
    pub volatile: bool,
    /// A hint that the caches need not keep the bytes. It changes no result, and counts only in a plain global load or
    /// store. A pass that moves or widens the access keeps the hint, and merges it only with accesses that have it too.
    pub non_temporal: bool,
}

/// How many bytes each value of an access takes. The narrow widths go with a single `I32`, which a load extends and
/// a store truncates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// The size of the value's type.
    Whole,
    U8,
    I8,
    U16,
    I16,
}

impl Width {
    /// The size in memory, unless the value's type decides it.
    pub fn narrow_bytes(self) -> Option<u32> {
        match self {
            Width::Whole => None,
            Width::U8 | Width::I8 => Some(1),
            Width::U16 | Width::I16 => Some(2),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

/// The work-items that a fence synchronises with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Group,
    Device,
}

/// An atomic access, coherent across the device in global memory and across the group in shared memory.
///
/// The arguments are the address and, unless noted, one operand; the result is the old value. Values are `I32` or
/// `I64`, and `F32` or `F64` for the three float operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// No operand.
    Load,
    /// No result.
    Store,
    Swap,
    /// The operands are the expected value and its replacement.
    CompareSwap,
    Add,
    Sub,
    And,
    Or,
    Xor,
    MinSigned,
    MinUnsigned,
    MaxSigned,
    MaxUnsigned,
    FloatAdd,
    FloatMin,
    FloatMax,
}

impl AtomicOp {
    /// The operation that gives the new value from the old one and the operand, if there is one.
    pub fn arithmetic(self) -> Option<Op> {
        Some(match self {
            AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap | AtomicOp::CompareSwap => return None,
            AtomicOp::Add => Op::Add,
            AtomicOp::Sub => Op::Sub,
            AtomicOp::And => Op::And,
            AtomicOp::Or => Op::Or,
            AtomicOp::Xor => Op::Xor,
            AtomicOp::MinSigned => Op::Min(Sign::Signed),
            AtomicOp::MinUnsigned => Op::Min(Sign::Unsigned),
            AtomicOp::MaxSigned => Op::Max(Sign::Signed),
            AtomicOp::MaxUnsigned => Op::Max(Sign::Unsigned),
            AtomicOp::FloatAdd => Op::FAdd,
            AtomicOp::FloatMin => Op::FMin,
            AtomicOp::FloatMax => Op::FMax,
        })
    }
}

/// A read of a two-dimensional `f32` RGBA image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFetch {
    /// Through the sampler at `F32` coordinates, rather than by `I32` texel indices.
    pub sampled: bool,
    /// One bit for each channel that is fetched, red lowest; never 0.
    pub channels: u8,
}
