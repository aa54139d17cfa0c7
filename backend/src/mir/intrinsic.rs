//! The operations over which the device library is written.

use crate::ir::{AtomicOp, Op};

/// Below, `T` is any type and `*T` any kind of pointer to it.
///
/// An *ordering* is an integer or a fieldless enum that counts `Relaxed`, `Release`, `Acquire`, `AcqRel`, `SeqCst`
/// from 0. One that is not known at compile time is taken as `SeqCst`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// An operation of the SSA IR on scalars, giving the expression's type: ids and sizes (`u32`), `MulHigh`, `Min`,
    /// `Max`, rotations and bit counts, `Fma`, `Sqrt`, rounding, `Ldexp`, narrow floats, `Ballot`, `Barrier`
    /// and so on. An integer of 8 or 16 bits goes in extended to 32, and a result of that type is truncated.
    Op(Op),
    /// `(T) -> U`: the same bytes as another type of that size. `to_bits` and `from_bits` are this.
    Transmute,
    /// `() -> T`, whose bytes are all zero.
    Zeroed,
    /// `() -> T`: some value that will not be looked at.
    Unspecified,

    /// `(*[T]) -> u64`. A `Cast` gives the slice's pointer.
    SliceLength,
    /// `(*T, u64) -> *[T]`
    SliceFromParts,
    /// `(*T, u64 or i64) -> *T`, counting in elements.
    Offset,
    /// `(*T, *T) -> i64`: the bytes from the second to the first, which are in one object.
    Distance,
    /// `(*T) -> bool`. Only a global pointer can be null.
    IsNull,
    /// `(index: u64, length: u64)`: panics as indexing does, unless bounds checks are off.
    BoundsCheck,
    /// `() -> bool`, a constant: whether bounds checks are on.
    ChecksBounds,
    /// `() -> bool`, a constant: whether approximate functions are allowed.
    FastMath,

    /// `() -> *T`: shared memory. Each occurrence has its own after inlining, and so has each iteration of a loop that
    /// keeps the pointer until a later iteration.
    Shared,
    /// `(*T) -> *T`: promises that nothing writes the memory during the launch.
    AssumeReadOnly,
    /// `(*T) -> T`
    VolatileLoad,
    /// `(*T, T)`
    VolatileStore,
    /// `(*T) -> T`, with a hint that the caches need not keep it.
    NonTemporalLoad,
    /// `(*T, T)`, with the same hint.
    NonTemporalStore,
    /// `(*U, operands of type T.., ordering) -> T`, as [`AtomicOp`] describes; `U` is `T` or an atomic that holds one.
    Atomic(AtomicOp),
    /// `(ordering)`, across the device.
    Fence,
    /// `(*descriptors, x, y) -> [f32; 4]`: a load if the coordinates are 32-bit integers, a sample if they are `f32`.
    ImageFetch,

    /// `(T, lane: u32) -> T`, modulo the wave size. Unspecified if that lane is inactive.
    Shuffle,
    /// `(T) -> T`, from the first active lane.
    ReadFirstLane,
}
