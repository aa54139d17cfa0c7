//! Operations of the mid-level IR, for the rest of the library to call.

use wavesmith_macros::mirror;

/// `value as B`, also between a foreign type and the struct that describes it.
#[mirror]
pub fn cast<A, B>(value: A) -> B {
    intrinsic!(Builtin::Cast)
}

#[mirror]
pub fn transmute<A, B>(value: A) -> B {
    intrinsic!(Intrinsic::Transmute)
}

/// The address `count` elements on. `P` is any thin pointer.
#[mirror]
pub fn offset<P>(pointer: P, count: usize) -> P {
    intrinsic!(Intrinsic::Offset)
}

/// The bytes from `origin` to `pointer`, which are in one object. `P` is any thin pointer.
#[mirror]
pub fn distance<P, T>(pointer: P, origin: *const T) -> isize {
    intrinsic!(Intrinsic::Distance)
}

/// Panics unless `index < length` or bounds checks are off.
#[mirror]
pub fn bounds_check(index: usize, length: usize) {
    intrinsic!(Intrinsic::BoundsCheck)
}

/// Whether bounds checks are on, as a constant.
#[mirror]
pub fn checks_bounds() -> bool {
    intrinsic!(Intrinsic::ChecksBounds)
}

#[mirror]
pub fn slice_from_parts<'a, T>(first: *const T, length: usize) -> &'a mut [T] {
    intrinsic!(Intrinsic::SliceFromParts)
}

/// A value that will be overwritten before it is looked at.
#[mirror]
pub fn unspecified<T>() -> T {
    intrinsic!(Intrinsic::Unspecified)
}

/// The value whose bytes are all zero.
#[mirror]
pub fn zeroed<T>() -> T {
    intrinsic!(Intrinsic::Zeroed)
}
