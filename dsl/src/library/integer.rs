//! The methods of integers.

use std::cmp::Ordering;
use std::ops::{BitOr, Shl, Shr};

use wavesmith_macros::mirror;

use super::intrinsics::cast;

#[mirror]
fn order<T: PartialOrd + Copy>(left: T, right: T) -> Ordering {
    if left < right {
        Ordering::Less
    } else if left == right {
        Ordering::Equal
    } else {
        Ordering::Greater
    }
}

#[mirror]
fn rotate_word<T>(value: T, count: u32) -> T {
    intrinsic!(Op::RotateRight)
}

/// `U` is the unsigned type of the same width.
#[mirror]
fn rotate_right<T, U>(value: T, count: u32, bits: u32) -> T
where
    U: Copy + Shl<u32, Output = U> + Shr<u32, Output = U> + BitOr<Output = U>,
{
    let value: U = cast(value);
    cast(if bits == 32 || bits == 64 { rotate_word(value, count) } else { value >> count | value << (0 - count) })
}

macro_rules! integers {
    ($($type:ident $unsigned:ident),*) => {$(
        #[mirror]
        impl $type {
            fn wrapping_add(self, rhs: Self) -> Self { intrinsic!(Builtin::Binary(BinaryOp::Add)) }
            fn wrapping_sub(self, rhs: Self) -> Self { intrinsic!(Builtin::Binary(BinaryOp::Sub)) }
            fn wrapping_mul(self, rhs: Self) -> Self { intrinsic!(Builtin::Binary(BinaryOp::Mul)) }
            fn wrapping_shl(self, rhs: u32) -> Self { intrinsic!(Builtin::Binary(BinaryOp::Shl)) }
            fn wrapping_shr(self, rhs: u32) -> Self { intrinsic!(Builtin::Binary(BinaryOp::Shr)) }
            fn wrapping_neg(self) -> Self { 0 - self }
            fn rotate_right(self, n: u32) -> Self { rotate_right::<Self, $unsigned>(self, n, Self::BITS) }
            fn rotate_left(self, n: u32) -> Self { self.rotate_right(0 - n) }
        }
    )*};
}
integers!(u8 u8, u16 u16, u32 u32, u64 u64, u128 u128, usize usize);
integers!(i8 u8, i16 u16, i32 u32, i64 u64, i128 u128, isize usize);

macro_rules! orders {
    ($($type:ident)*) => {$(
        #[mirror]
        impl Ord for $type {
            fn cmp(&self, other: &Self) -> Ordering { order(*self, *other) }
        }
    )*};
    ($sign:ident: $($type:ident)*) => {$(
        #[mirror]
        impl Ord for $type {
            fn cmp(&self, other: &Self) -> Ordering { order(*self, *other) }
            fn min(self, other: Self) -> Self { intrinsic!(Op::Min(Sign::$sign)) }
            fn max(self, other: Self) -> Self { intrinsic!(Op::Max(Sign::$sign)) }
        }
    )*};
}
orders!(u128 i128);
orders!(Unsigned: u8 u16 u32 u64 usize);
orders!(Signed: i8 i16 i32 i64 isize);

macro_rules! unsigned {
    ($($type:ident)*) => {$(
        #[mirror]
        impl $type {
            fn wrapping_div(self, rhs: Self) -> Self { intrinsic!(Builtin::Binary(BinaryOp::Div)) }
            fn wrapping_rem(self, rhs: Self) -> Self { intrinsic!(Builtin::Binary(BinaryOp::Rem)) }
        }
    )*};
}
unsigned!(u8 u16 u32 u64 u128 usize);

macro_rules! signed {
    ($($type:ident)*) => {$(
        #[mirror]
        impl $type {
            fn abs(self) -> Self { self.max(-self) }
            fn wrapping_abs(self) -> Self { self.abs() }
            fn wrapping_div(self, rhs: Self) -> Self { if rhs == -1 { -self } else { self / rhs } }
            fn wrapping_rem(self, rhs: Self) -> Self { if rhs == -1 { 0 } else { self % rhs } }
        }
    )*};
}
signed!(i8 i16 i32 i64 i128 isize);
