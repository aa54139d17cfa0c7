//! The methods of `f32` and `f64` that are one operation.

use wavesmith_macros::mirror;

macro_rules! floats {
    ($($type:ident $bits:ident),*) => {$(
        #[mirror]
        impl $type {
            fn abs(self) -> Self { intrinsic!(Op::FAbs) }
            fn min(self, other: Self) -> Self { intrinsic!(Op::FMin) }
            fn max(self, other: Self) -> Self { intrinsic!(Op::FMax) }
            fn sqrt(self) -> Self { intrinsic!(Op::Sqrt) }
            fn mul_add(self, a: Self, b: Self) -> Self { intrinsic!(Op::Fma) }
            fn to_bits(self) -> $bits { intrinsic!(Intrinsic::Transmute) }
            fn from_bits(bits: $bits) -> Self { intrinsic!(Intrinsic::Transmute) }
            fn is_nan(self) -> bool { self != self }
        }
    )*};
}
floats!(f32 u32, f64 u64);
