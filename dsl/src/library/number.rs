//! What generic code in the library may assume of an integer.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Rem, Shl, Shr, Sub};

use wavesmith_macros::{device, mirror};

use super::intrinsics::cast;

/// One of Rust's integer types.
#[device]
pub trait Integer:
    Copy
    + Ord
    + PartialOrd
    + PartialEq
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    type Unsigned: Integer;
    type Signed: Integer;
    /// `[u8; N]`
    type Bytes;

    const WIDTH: u32;
    const IS_SIGNED: bool;
    const NOUGHT: Self;
    const UNITY: Self;
    const LEAST: Self;
    const GREATEST: Self;
}

pub trait SignedInteger: Integer {}

pub trait UnsignedInteger: Integer {}

macro_rules! integers {
    ($($unsigned:ident $signed:ident),*) => {$(
        impl UnsignedInteger for $unsigned {}
        impl SignedInteger for $signed {}
        integers!($unsigned: $unsigned $signed);
        integers!($signed: $unsigned $signed);
    )*};
    ($type:ident: $unsigned:ident $signed:ident) => {
        impl Integer for $type {
            type Unsigned = $unsigned;
            type Signed = $signed;
            type Bytes = [u8; size_of::<$type>()];

            const WIDTH: u32 = $type::BITS;
            const IS_SIGNED: bool = $type::MIN != 0;
            const NOUGHT: $type = 0;
            const UNITY: $type = 1;
            const LEAST: $type = $type::MIN;
            const GREATEST: $type = $type::MAX;
        }
    };
}
integers!(u8 i8, u16 i16, u32 i32, u64 i64, u128 i128, usize isize);

/// The bits of `value`, zero-extended or truncated to a `U`.
#[mirror]
pub fn bits<T: Integer, U>(value: T) -> U {
    cast::<T::Unsigned, U>(cast(value))
}

#[mirror]
pub fn is_negative<T: Integer>(value: T) -> bool {
    T::IS_SIGNED && value < T::NOUGHT
}

/// Whether `a / b` is `MIN / -1`.
#[mirror]
pub fn quotient_overflows<T: Integer>(a: T, b: T) -> bool {
    T::IS_SIGNED && (a == T::LEAST) & (b == !T::NOUGHT)
}

/// The bound that a result ran into: the least if it `is_below`.
#[mirror]
pub fn bound<T: Integer>(is_below: bool) -> T {
    if is_below { T::LEAST } else { T::GREATEST }
}

/// The value of an `overflowing_` method, unless it overflowed.
#[mirror]
pub fn unless<T>((value, overflowed): (T, bool)) -> Option<T> {
    if overflowed { None } else { Some(value) }
}
