//! `f16` and `bf16`. As in `half`, arithmetic goes through `f32` and is rounded once more. The optimiser
//! finds where one operation on `f16`s gives the same bits.

use std::cmp::Ordering;

use half::{bf16, f16};
use wavesmith_backend::mir::{Constant, Ty};
use wavesmith_macros::mirror;

use super::overload::{operator, operator_and_assignment};
use crate::stage::types::{DeviceType, Member, TypeTable, aggregate};

#[mirror]
fn half_to_float(bits: u16) -> f32 {
    intrinsic!(Op::NarrowToFloat(NarrowFloat::F16))
}

#[mirror]
fn float_to_half(value: f32) -> u16 {
    intrinsic!(Op::FloatToNarrow(NarrowFloat::F16))
}

#[mirror]
fn bfloat_to_float(bits: u16) -> f32 {
    intrinsic!(Op::NarrowToFloat(NarrowFloat::Bf16))
}

#[mirror]
fn float_to_bfloat(value: f32) -> u16 {
    intrinsic!(Op::FloatToNarrow(NarrowFloat::Bf16))
}

/// `half`'s portable conversion to a format with this many bits of fraction. It rounds the upper word of `value` to
/// nearest, ties to even, and looks at the lower word only to tell NaN from infinity.
#[mirror]
fn narrowed(value: f64, fraction_bits: u32) -> u16 {
    let upper = (value.to_bits() >> 32) as u32;
    let fraction = upper & 0xf_ffff;
    let infinity = 0x7fff_u32 >> fraction_bits << fraction_bits;
    let bias = (infinity >> fraction_bits >> 1) as i32;
    // Counted from that of the least normal number. The significand's leading bit carries the missing 1 into it.
    let exponent = (upper >> 20 & 0x7ff) as i32 - 1023 + bias - 1;
    let significand = fraction | 1 << 20;
    let dropped = (20 - fraction_bits + (-exponent).max(0) as u32).min(22);
    let rounded = (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    let number = (((exponent.max(0) as u32) << fraction_bits) + rounded).min(infinity);
    let nan = infinity | (fraction | 1 << 19) >> (20 - fraction_bits);
    (upper >> 16 & 0x8000 | if value.is_nan() { nan } else { number }) as u16
}

#[mirror]
fn f16_operand(value: f16) -> f32 {
    half_to_float(value.to_bits())
}

#[mirror]
fn bf16_operand(value: bf16) -> f32 {
    bfloat_to_float(value.to_bits())
}

#[mirror]
impl f16 {
    fn to_f32(self) -> f32 {
        f16_operand(self)
    }

    fn from_f32(value: f32) -> Self {
        Self::from_bits(float_to_half(value))
    }

    /// Rounds twice, as `half` does on x86 processors with F16C.
    fn from_f64(value: f64) -> Self {
        Self::from_f32(value as f32)
    }
}

#[mirror]
impl bf16 {
    fn to_f32(self) -> f32 {
        bf16_operand(self)
    }

    fn from_f32(value: f32) -> Self {
        Self::from_bits(float_to_bfloat(value))
    }

    fn from_f64(value: f64) -> Self {
        Self::from_f64_const(value)
    }
}

macro_rules! through_f32 {
    ($type:ident $operand:ident: $($name:ident $method:ident $assign:ident $assign_method:ident $op:tt;)*) => {$(
        operator_and_assignment!($name $method $assign $assign_method [] |a: $type, b: $type| {
            $type::from_f32($operand(a) $op $operand(b))
        });
    )*};
}

/// As in `half`, the running total is an `f32`.
macro_rules! total {
    ($name:ident $method:ident $symbol:tt $start:literal, $type:ident, [$($lifetime:lifetime)?] $item:ty) => {
        #[mirror]
        impl<$($lifetime)?> $name<$item> for $type {
            fn $method<I: Iterator<Item = $item>>(items: I) -> Self {
                Self::from_f32(Iterator::fold(items, $start, |total: f32, item: $item| total $symbol item.to_f32()))
            }
        }
    };
}

macro_rules! halves {
    ($($type:ident $operand:ident),*) => {$(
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
            fn to_le_bytes(self) -> [u8; 2] { self.to_bits().to_le_bytes() }
            fn to_ne_bytes(self) -> [u8; 2] { self.to_bits().to_ne_bytes() }
            fn to_be_bytes(self) -> [u8; 2] { self.to_bits().to_be_bytes() }
            fn from_le_bytes(bytes: [u8; 2]) -> Self { Self::from_bits(u16::from_le_bytes(bytes)) }
            fn from_ne_bytes(bytes: [u8; 2]) -> Self { Self::from_bits(u16::from_ne_bytes(bytes)) }
            fn from_be_bytes(bytes: [u8; 2]) -> Self { Self::from_bits(u16::from_be_bytes(bytes)) }
            fn to_f64(self) -> f64 { self.to_f32() as f64 }
            fn to_f32_const(self) -> f32 { self.to_f32() }
            fn to_f64_const(self) -> f64 { self.to_f64() }
            fn from_f32_const(value: f32) -> Self { Self::from_f32(value) }
            fn from_f64_const(value: f64) -> Self { Self::from_bits(narrowed(value, Self::MANTISSA_DIGITS - 1)) }
            fn is_nan(self) -> bool { $operand(self).is_nan() }
            fn is_infinite(self) -> bool { $operand(self).is_infinite() }
            fn is_finite(self) -> bool { $operand(self).is_finite() }
            fn is_normal(self) -> bool { self.is_finite() && self.to_bits() & Self::INFINITY.to_bits() != 0 }
            fn is_sign_negative(self) -> bool { self.to_bits() & 0x8000 != 0 }
            fn is_sign_positive(self) -> bool { !self.is_sign_negative() }
            fn copysign(self, sign: Self) -> Self { Self::from_bits(self.to_bits() & 0x7fff | sign.to_bits() & 0x8000) }
            fn signum(self) -> Self { if self.is_nan() { self } else { Self::ONE.copysign(self) } }
            fn min(self, other: Self) -> Self { if self.is_nan() || other < self { other } else { self } }
            fn max(self, other: Self) -> Self { if self.is_nan() || other > self { other } else { self } }

            fn clamp(self, min: Self, max: Self) -> Self {
                assert!(min <= max, "assertion failed: min <= max");
                if self < min { min } else if self > max { max } else { self }
            }
        }

        #[mirror]
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool { $operand(*self) == $operand(*other) }
        }

        #[mirror]
        impl PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> { $operand(*self).partial_cmp(&$operand(*other)) }
            fn lt(&self, other: &Self) -> bool { $operand(*self) < $operand(*other) }
            fn le(&self, other: &Self) -> bool { $operand(*self) <= $operand(*other) }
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

        #[mirror]
        impl From<u8> for $type {
            fn from(value: u8) -> Self { Self::from_f32(value as f32) }
        }

        #[mirror]
        impl From<i8> for $type {
            fn from(value: i8) -> Self { Self::from_f32(value as f32) }
        }

        total!(Sum sum + -0.0, $type, [] $type);
        total!(Sum sum + -0.0, $type, ['a] &'a $type);
        total!(Product product * 1.0, $type, [] $type);
        total!(Product product * 1.0, $type, ['a] &'a $type);

        through_f32! { $type $operand:
            Add add AddAssign add_assign +;
            Sub sub SubAssign sub_assign -;
            Mul mul MulAssign mul_assign *;
            Div div DivAssign div_assign /;
            Rem rem RemAssign rem_assign %;
        }
    )*};
}
halves!(f16 f16_operand, bf16 bf16_operand);
