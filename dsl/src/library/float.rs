//! The methods of `f32` and `f64`, and their remainder.

use std::cmp::Ordering;

use wavesmith_macros::mirror;

use super::overload::{operator, operator_and_assignment};
use crate::maths::{double, single};

macro_rules! floats {
    ($type:ident $bits:ident $signed:ident $size:literal $maths:ident $($function:ident)*) => {
        #[mirror]
        impl $type {
            fn abs(self) -> Self { intrinsic!(Op::FAbs) }
            fn min(self, other: Self) -> Self { intrinsic!(Op::FMin) }
            fn max(self, other: Self) -> Self { intrinsic!(Op::FMax) }
            fn mul_add(self, a: Self, b: Self) -> Self { intrinsic!(Op::Fma) }
            fn copysign(self, sign: Self) -> Self { intrinsic!(Op::CopySign) }
            fn floor(self) -> Self { intrinsic!(Op::Floor) }
            fn ceil(self) -> Self { intrinsic!(Op::Ceil) }
            fn trunc(self) -> Self { intrinsic!(Op::Trunc) }
            fn round_ties_even(self) -> Self { intrinsic!(Op::RoundEven) }
            fn to_bits(self) -> $bits { intrinsic!(Intrinsic::Transmute) }
            fn from_bits(bits: $bits) -> Self { intrinsic!(Intrinsic::Transmute) }
            fn to_le_bytes(self) -> [u8; $size] { intrinsic!(Intrinsic::Transmute) }
            fn to_ne_bytes(self) -> [u8; $size] { intrinsic!(Intrinsic::Transmute) }
            fn to_be_bytes(self) -> [u8; $size] { self.to_bits().to_be_bytes() }
            fn from_le_bytes(bytes: [u8; $size]) -> Self { intrinsic!(Intrinsic::Transmute) }
            fn from_ne_bytes(bytes: [u8; $size]) -> Self { intrinsic!(Intrinsic::Transmute) }
            fn from_be_bytes(bytes: [u8; $size]) -> Self { Self::from_bits($bits::from_be_bytes(bytes)) }

            // Negative floats order as their bits do, but backwards.
            fn total_cmp(&self, other: &Self) -> Ordering {
                let (ours, theirs) = (self.to_bits() as $signed, other.to_bits() as $signed);
                if ours & theirs < 0 { theirs.cmp(&ours) } else { ours.cmp(&theirs) }
            }

            fn is_nan(self) -> bool { self != self }
            fn is_infinite(self) -> bool { self.abs() == Self::INFINITY }
            fn is_finite(self) -> bool { self.abs() < Self::INFINITY }
            fn is_normal(self) -> bool { intrinsic!(Op::FClass(1 << 3 | 1 << 8)) }
            fn is_subnormal(self) -> bool { intrinsic!(Op::FClass(1 << 4 | 1 << 7)) }
            fn is_sign_negative(self) -> bool { (self.to_bits() as $signed) < 0 }
            fn is_sign_positive(self) -> bool { !self.is_sign_negative() }

            // Adding the float just below 1/2 carries exactly the ties and what lies past them.
            fn round(self) -> Self { (self + (0.5 - Self::EPSILON / 4.0).copysign(self)).trunc() }
            fn fract(self) -> Self { self - self.trunc() }
            fn signum(self) -> Self { if self.is_nan() { Self::NAN } else { Self::copysign(1.0, self) } }
            fn to_degrees(self) -> Self { self * (180.0 / std::f64::consts::PI) as Self }
            fn to_radians(self) -> Self { self * (std::$type::consts::PI / 180.0) }

            fn clamp(self, min: Self, max: Self) -> Self {
                assert!(min <= max, "min > max, or either was NaN");
                let raised = if self < min { min } else { self };
                if raised > max { max } else { raised }
            }

            fn rem_euclid(self, rhs: Self) -> Self {
                let rest = self % rhs;
                if rest < 0.0 { rest + rhs.abs() } else { rest }
            }

            fn div_euclid(self, rhs: Self) -> Self {
                let quotient = (self / rhs).trunc();
                if self % rhs < 0.0 { quotient - Self::copysign(1.0, rhs) } else { quotient }
            }

            fn midpoint(self, other: Self) -> Self {
                let sum = self + other;
                if sum.is_finite() { sum * 0.5 } else { self * 0.5 + other * 0.5 }
            }

            // From their logarithms, arranged so that nothing cancels. Past 2^28, the root is `x` itself.
            fn asinh(self) -> Self {
                let x = self.abs();
                let near = (x + x * x / (1.0 + x.mul_add(x, 1.0).sqrt())).ln_1p();
                (if x > 268435456.0 { x.ln() + std::$type::consts::LN_2 } else { near }).copysign(self)
            }
            fn acosh(self) -> Self {
                let excess = self - 1.0;
                let near = (excess + (excess * (self + 1.0)).sqrt()).ln_1p();
                if self > 268435456.0 { self.ln() + std::$type::consts::LN_2 } else if self < 1.0 { Self::NAN } else { near }
            }
            fn atanh(self) -> Self { (0.5 * (2.0 * self.abs() / (1.0 - self.abs())).ln_1p()).copysign(self) }

            fn log(self, base: Self) -> Self { self.ln() / base.ln() }
            fn powi(self, n: i32) -> Self { $maths::powi(self, n) }
            fn powf(self, n: Self) -> Self { $maths::powf(self, n) }
            fn hypot(self, other: Self) -> Self { $maths::hypot(self, other) }
            fn atan2(self, other: Self) -> Self { $maths::atan2(self, other) }
            fn sin_cos(self) -> (Self, Self) { $maths::sin_cos(self) }
            $(fn $function(self) -> Self { $maths::$function(self) })*
        }

        operator_and_assignment!(Rem rem RemAssign rem_assign [] |a: $type, b: $type| { $maths::remainder(a, b) });
    };
    ($($function:ident),*) => {
        floats!(f32 u32 i32 4 single $($function)*);
        floats!(f64 u64 i64 8 double $($function)*);
    };
}
floats!(
    recip, sqrt, cbrt, exp, exp2, exp_m1, ln, log2, log10, ln_1p, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh
);
