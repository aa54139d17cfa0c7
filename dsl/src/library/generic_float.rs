//! The device side of `num_traits::Float`, which every [`Real`](crate::Real) has.

use wavesmith_macros::mirror;

/// Keeps other crates from implementing [`Scalar`](crate::Scalar), so that it can grow.
pub trait Sealed {}

macro_rules! float_trait {
    (
        constants { $($constant:ident $value:expr;)* }
        unary { $($unary:ident)* }
        binary { $($binary:ident)* }
        tests { $($test:ident)* }
    ) => {
        #[mirror]
        pub trait Float: num_traits::Float {
            $(fn $constant() -> Self;)*
            $(fn $unary(self) -> Self;)*
            $(fn $binary(self, other: Self) -> Self;)*
            $(fn $test(self) -> bool;)*
            fn mul_add(self, a: Self, b: Self) -> Self;
            fn clamp(self, min: Self, max: Self) -> Self;
            fn powi(self, n: i32) -> Self;
            fn sin_cos(self) -> (Self, Self);
        }
        float_trait!(f32 { $($constant $value;)* } { $($unary)* } { $($binary)* } { $($test)* });
        float_trait!(f64 { $($constant $value;)* } { $($unary)* } { $($binary)* } { $($test)* });
    };
    ($type:ident { $($constant:ident $value:expr;)* } { $($unary:ident)* } { $($binary:ident)* } { $($test:ident)* }) => {
        #[mirror]
        impl Float for $type {
            $(fn $constant() -> Self { $value })*
            $(fn $unary(self) -> Self { self.$unary() })*
            $(fn $binary(self, other: Self) -> Self { self.$binary(other) })*
            $(fn $test(self) -> bool { self.$test() })*
            fn mul_add(self, a: Self, b: Self) -> Self { self.mul_add(a, b) }
            fn clamp(self, min: Self, max: Self) -> Self { self.clamp(min, max) }
            fn powi(self, n: i32) -> Self { self.powi(n) }
            fn sin_cos(self) -> (Self, Self) { self.sin_cos() }
        }
    };
}

float_trait! {
    constants {
        zero 0.0;
        one 1.0;
        nan Self::NAN;
        infinity Self::INFINITY;
        neg_infinity Self::NEG_INFINITY;
        epsilon Self::EPSILON;
        min_value Self::MIN;
        max_value Self::MAX;
        min_positive_value Self::MIN_POSITIVE;
    }
    unary {
        abs signum recip floor ceil round trunc fract to_degrees to_radians sqrt cbrt exp exp2 exp_m1 ln log2 log10
        ln_1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    }
    binary { min max copysign powf log hypot atan2 }
    tests { is_nan is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative }
}
