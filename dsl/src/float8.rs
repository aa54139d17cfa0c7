//! The four 8-bit floats.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Neg;

use wavesmith_backend::ir::NarrowFloat;
use wavesmith_macros::{DeviceCopy, device, mirror};

macro_rules! formats {
    ($($(#[$doc:meta])* $name:ident $format:ident $widen:ident $round:ident;)*) => {$(
        pub const fn $widen(bits: u8) -> f32 {
            NarrowFloat::$format.to_f32(bits as u32)
        }

        #[mirror]
        pub fn $widen(bits: u8) -> f32 {
            intrinsic!(Op::NarrowToFloat(NarrowFloat::$format))
        }

        pub const fn $round(value: f32) -> u8 {
            NarrowFloat::$format.round(value) as u8
        }

        #[mirror]
        pub fn $round(value: f32) -> u8 {
            intrinsic!(Op::FloatToNarrow(NarrowFloat::$format))
        }

        $(#[$doc])*
        ///
        /// It is for storing numbers: compute in `f32`. Every target has it, and converts it as the host does, apart
        /// from the sign and payload of a NaN.
        #[derive(Clone, Copy, Default, DeviceCopy)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            /// 0.
            pub const ZERO: Self = Self(0);
            /// 1.
            pub const ONE: Self = Self($round(1.0));
            /// The greatest finite number.
            pub const MAX: Self = Self(NarrowFloat::$format.greatest() as u8);
            /// The least finite number.
            pub const MIN: Self = Self(Self::MAX.0 | 0x80);
            /// The least positive normal number.
            pub const MIN_POSITIVE: Self = Self(1 << NarrowFloat::$format.fraction_bits());
            /// Not a number.
            pub const NAN: Self = Self($round(f32::NAN));
        }

        #[device]
        impl $name {
            /// The number with these bits.
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// The number's bits.
            pub const fn to_bits(self) -> u8 {
                self.0
            }

            /// The nearest number, or the even one of two. What would round to beyond [`Self::MAX`] becomes infinite,
            /// or NaN in a format without infinities.
            pub const fn from_f32(value: f32) -> Self {
                Self($round(value))
            }

            /// The nearest finite number, even to an infinity. A NaN stays one.
            pub const fn from_f32_saturating(value: f32) -> Self {
                let limit = Self::MAX.to_f32();
                Self::from_f32(if value.abs() > limit { limit.copysign(value) } else { value })
            }

            /// The same number as an `f32`.
            pub const fn to_f32(self) -> f32 {
                $widen(self.0)
            }

            /// Whether it is not a number.
            pub const fn is_nan(self) -> bool {
                self.to_f32().is_nan()
            }
        }

        #[device]
        impl From<$name> for f32 {
            fn from(value: $name) -> f32 {
                value.to_f32()
            }
        }

        #[device]
        impl Neg for $name {
            type Output = Self;

            fn neg(self) -> Self {
                let has_no_sign = const { NarrowFloat::$format.has_unsigned_zero() } && self.0 & 0x7f == 0;
                if has_no_sign { self } else { Self(self.0 ^ 0x80) }
            }
        }

        #[device]
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        #[device]
        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.to_f32(), f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&self.to_f32(), f)
            }
        }
    )*};
}

formats! {
    /// OCP's 8-bit float with 4 bits of exponent. It reaches 448 and has no infinities.
    F8E4M3 E4M3 widen_e4m3 round_e4m3;
    /// OCP's 8-bit float with 5 bits of exponent. It reaches 57,344, and has infinities.
    F8E5M2 E5M2 widen_e5m2 round_e5m2;
    /// gfx942's 8-bit float with 4 bits of exponent. It reaches 240, and has no infinities, no -0 and one NaN.
    F8E4M3Fnuz E4M3Fnuz widen_e4m3_fnuz round_e4m3_fnuz;
    /// gfx942's 8-bit float with 5 bits of exponent. It reaches 57,344, and has no infinities, no -0 and one NaN.
    F8E5M2Fnuz E5M2Fnuz widen_e5m2_fnuz round_e5m2_fnuz;
}
