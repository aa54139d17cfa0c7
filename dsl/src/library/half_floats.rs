//! `f16` and `bf16`. As in `half`, arithmetic goes through `f32` and is rounded once more.

use std::cmp::Ordering;

use half::{bf16, f16};
use wavesmith_backend::mir::{Constant, Ty};
use wavesmith_macros::mirror;

use super::overload::{operator, operator_and_assignment};
use crate::stage::types::{DeviceType, Member, TypeTable, aggregate};

#[mirror]
fn half_to_float(bits: u16) -> f32 {
    intrinsic!(Op::HalfToFloat)
}

#[mirror]
fn float_to_half(value: f32) -> u16 {
    intrinsic!(Op::FloatToHalf)
}

#[mirror]
impl f16 {
    fn to_f32(self) -> f32 {
        half_to_float(self.to_bits())
    }

    fn from_f32(value: f32) -> Self {
        Self::from_bits(float_to_half(value))
    }

    fn from_f64(value: f64) -> Self {
        Self::from_f32(value as f32)
    }
}

#[mirror]
impl bf16 {
    fn to_f32(self) -> f32 {
        f32::from_bits((self.to_bits() as u32) << 16)
    }

    fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        let rounded = if value.is_nan() { bits | 1 << 22 } else { bits + 0x7fff + (bits >> 16 & 1) };
        Self::from_bits((rounded >> 16) as u16)
    }

    /// `half` looks only at the upper word of a number.
    fn from_f64(value: f64) -> Self {
        Self::from_f32((if value.is_nan() { value } else { f64::from_bits(value.to_bits() >> 32 << 32) }) as f32)
    }
}

macro_rules! through_f32 {
    ($type:ident: $($name:ident $method:ident $assign:ident $assign_method:ident $op:tt;)*) => {$(
        operator_and_assignment!($name $method $assign $assign_method [] |a: $type, b: $type| {
            $type::from_f32(a.to_f32() $op b.to_f32())
        });
    )*};
}

macro_rules! halves {
    ($($type:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl DeviceType for $type {
            fn describe(types: &mut TypeTable) -> Ty {
                types.structure::<Self>(&[Member::of::<u16>("0", 0)])
            }

            fn constant(&self) -> Option<Constant> {
                aggregate(0, [self.to_bits().constant()])
            }
        }

        #[mirror]
        impl $type {
            fn to_bits(self) -> u16 { intrinsic!(Intrinsic::Transmute) }
            fn from_bits(bits: u16) -> Self { intrinsic!(Intrinsic::Transmute) }
            fn to_f64(self) -> f64 { self.to_f32() as f64 }
            fn is_nan(self) -> bool { self.to_f32().is_nan() }
            fn is_infinite(self) -> bool { self.to_f32().is_infinite() }
            fn is_finite(self) -> bool { self.to_f32().is_finite() }
            fn is_normal(self) -> bool { self.is_finite() && self.to_bits() & Self::INFINITY.to_bits() != 0 }
            fn is_sign_negative(self) -> bool { self.to_bits() & 0x8000 != 0 }
            fn is_sign_positive(self) -> bool { !self.is_sign_negative() }
            fn copysign(self, sign: Self) -> Self { Self::from_bits(self.to_bits() & 0x7fff | sign.to_bits() & 0x8000) }
            fn signum(self) -> Self { if self.is_nan() { self } else { Self::ONE.copysign(self) } }
            fn min(self, other: Self) -> Self { if self.is_nan() || other < self { other } else { self } }
            fn max(self, other: Self) -> Self { if self.is_nan() || other > self { other } else { self } }

            fn clamp(self, min: Self, max: Self) -> Self {
                Self::from_f32(self.to_f32().clamp(min.to_f32(), max.to_f32()))
            }
        }

        #[mirror]
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool { self.to_f32() == other.to_f32() }
        }

        #[mirror]
        impl PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> { self.to_f32().partial_cmp(&other.to_f32()) }
            fn lt(&self, other: &Self) -> bool { self.to_f32() < other.to_f32() }
            fn le(&self, other: &Self) -> bool { self.to_f32() <= other.to_f32() }
            fn gt(&self, other: &Self) -> bool { *other < *self }
            fn ge(&self, other: &Self) -> bool { *other <= *self }
        }

        #[mirror]
        impl Neg for $type {
            fn neg(self) -> Self { Self::from_bits(self.to_bits() ^ 0x8000) }
        }

        #[mirror]
        impl Neg for &$type {
            fn neg(self) -> $type { -*self }
        }

        #[mirror]
        impl From<$type> for f32 {
            fn from(value: $type) -> Self { value.to_f32() }
        }

        #[mirror]
        impl From<$type> for f64 {
            fn from(value: $type) -> Self { value.to_f64() }
        }

        through_f32! { $type:
            Add add AddAssign add_assign +;
            Sub sub SubAssign sub_assign -;
            Mul mul MulAssign mul_assign *;
            Div div DivAssign div_assign /;
            Rem rem RemAssign rem_assign %;
        }
    )*};
}
halves!(f16 bf16);
