//! The operations and their meaning.

use super::{
    Access, Array, AtomicOp, ByteOrder, DotKind, HalfOp, ImageFetch, NarrowFloat, Object, Ordering, Region, Scope,
    Site, Subscript,
};

/// What an instruction does. Unless noted, the arguments and the one result share a type.
///
/// [`Op::properties`] says what passes may assume about each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bytes at this offset of the argument segment. The offset is a multiple of 4.
    Argument(u32),
    /// The address of any object but an argument.
    AddressOf(Object),
    /// `I32`, like every id and size.
    LocalId(Axis),
    GroupId(Axis),
    /// `GroupId * GroupSize + LocalId`, which never wraps.
    GlobalId(Axis),
    GroupSize(Axis),
    GroupCount(Axis),
    GlobalSize(Axis),
    LaneId,
    /// How many bits of an `I64` are set below the lane's own, as an `I32`.
    CountBelowLane,
    WaveSize,

    // Integers wrap.
    Add,
    Sub,
    Mul,
    /// The unsigned sum, or the greatest unsigned integer if that would wrap.
    AddSaturating,
    /// The upper half of the double-width product.
    MulHigh(Sign),
    /// Some unspecified value for a divisor of 0; `MIN / -1` wraps.
    Div(Sign),
    Rem(Sign),
    Min(Sign),
    Max(Sign),
    /// The four bitwise operations take `Bool` too.
    And,
    Or,
    Xor,
    Not,
    /// The count of a shift or rotation is an `I32`, taken modulo the width.
    Shl,
    Shr(Sign),
    RotateRight,
    /// The three counts give an `I32`; zero has as many leading and trailing zeros as bits.
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
    /// Sign-extends this many low bits of an `I32`.
    SignExtendLow(u8),
    /// `I32` to `I64`.
    Extend(Sign),
    /// The halves of an `I64`, and an `I64` from its low and high halves.
    Low,
    High,
    Pair,
    /// Of two `I32` or `I64`, giving `Bool`.
    Compare(IntCondition),

    // Floats are IEEE 754, rounded to nearest even, with subnormals.
    FAdd,
    FSub,
    FMul,
    FDiv,
    Fma,
    Sqrt,
    FNeg,
    FAbs,
    /// The magnitude of the first and the sign of the second.
    CopySign,
    /// A NaN loses to a number, as in Rust.
    FMin,
    FMax,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// Multiplies by two to the power of an `I32`.
    Ldexp,
    /// C's `frexp`: a magnitude in [0.5, 1) and an `I32`. Zeros, infinities and NaN give themselves and 0.
    FrexpMantissa,
    FrexpExponent,
    /// The hardware's own function, within its documented error.
    Approximate(Approximation),
    FCompare(FloatCondition),
    /// Whether the float is of a class in the mask. From bit 0: signalling NaN, quiet NaN, then negative infinity,
    /// normal, subnormal and zero, then positive zero, subnormal, normal and infinity.
    FClass(u16),

    /// Between `F32` and `F64`.
    ConvertFloat,
    IntToFloat(Sign),
    /// Truncates and saturates; NaN gives 0.
    FloatToInt(Sign),
    /// Between the integer and the float of one width.
    Bitcast,
    /// A `Bool`, the value if true, the value if false.
    Select,

    // A narrow number is the low bits of an `I32`. The bits above it are ignored in an argument, and zero in a result.
    /// To `F32`, exactly. A NaN becomes quiet.
    NarrowToFloat(NarrowFloat),
    /// From `F32`, to nearest even. What is too great becomes infinite, or NaN in a format without infinities.
    FloatToNarrow(NarrowFloat),
    /// The same from two `F32`s, with the second result just above the first.
    PackFloats(NarrowFloat),
    Half(HalfOp),
    /// The same on the low halves of the arguments, and on their high halves.
    Packed(HalfOp),
    /// The third argument, plus the products of the lanes of two `I32`s.
    Dot(DotKind),
    /// A word of bytes from two `I32`s.
    Permute(ByteOrder),

    /// From an address; its results lie one after another, 64 bytes at the most.
    Load(Access),
    /// An address, then values that go one after another, 64 bytes at the most.
    Store(Access),
    /// Writes every element of a local array, with the arguments over and over. Their number divides its length.
    ArrayFill(Array),
    /// From an `I32` index, neighbouring elements of a local array.
    ArrayGet(Subscript),
    /// An `I32` index, then values for neighbouring elements.
    ArraySet(Subscript),
    Atomic(AtomicOp, Ordering, Access),
    Fence(Ordering, Scope),
    /// Waits for the group's living work-items, and orders their shared and global accesses.
    Barrier,
    /// From the address of the descriptors, x and y; one `F32` for each channel fetched.
    Image(ImageFetch),
    /// Records the site and stops the work-item if a `Bool` is true. The site's values follow, as `I64`.
    PanicIf(Site),
    /// A side exit: leaves for the kernel's general copy if a `Bool` is true. It exists only between `specialise` and
    /// `attach_general`. It stands at the top level of the kernel, after nothing but other side exits and pure
    /// operations that do not read the lane. So a whole group takes it or none of it does, and before any effect.
    SideExitIf,
    /// From a `Bool` and two integers: panics at the site if the `Bool` is true and the comparison holds. It exists
    /// only while checks are audited. Passes may assume that it never panics, but must keep it and learn nothing from
    /// it.
    TrapIf(Site, IntCondition),

    /// An `I64` with a bit for each active lane whose `Bool` is true.
    Ballot,
    /// The `I32` of the first active lane.
    ReadFirstLane,
    /// The first `I32` as the lane named by the second has it, modulo the wave size. If that lane is inactive, some
    /// unspecified value.
    Shuffle,
    /// Whether the lane named by an `I32` is active, modulo the wave size.
    IsLaneActive,

    /// Runs the first region if a `Bool` is true and the second otherwise.
    If(Region, Region),
    Block(Region),
    /// The arguments are the first values of the body's parameters.
    Loop(Region),
    /// Runs the body with every lane on. The arguments come in pairs, one pair for each of its parameters: what the
    /// active lanes see, and what the others see. Those others see outer values and ids as the first active lane does.
    /// No exit leaves the body but a break to this construct. If one of them panics, the whole wave may stop.
    WholeWave(Region),
}

impl Op {
    /// The regions of a construct, in order.
    pub fn regions(self) -> impl Iterator<Item = Region> {
        let (first, second) = match self {
            Op::If(then, otherwise) => (Some(then), Some(otherwise)),
            Op::Block(body) | Op::Loop(body) | Op::WholeWave(body) => (Some(body), None),
            _ => (None, None),
        };
        first.into_iter().chain(second)
    }

    /// The memory operand of a load, a store or an atomic.
    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, _, access) => Some(access),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    pub const ALL: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sign {
    Unsigned,
    Signed,
}

/// Greater-than comparisons are written with their arguments exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntCondition {
    Equal,
    NotEqual,
    Less(Sign),
    LessOrEqual(Sign),
}

/// Only `NotEqual` and `Unordered` hold of a NaN. Greater-than comparisons are written with their arguments exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatCondition {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Unordered,
}

/// The `F32` forms treat subnormal arguments and results as zero. Only the first three have `F64` forms, which are
/// good to about 23 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Approximation {
    Reciprocal,
    ReciprocalSqrt,
    Sqrt,
    Exp2,
    Log2,
    /// Of an angle in turns.
    Sin,
    Cos,
}
