//! The operations of the hardware that Rust has no name for. On the host, the IR's evaluator stands in for them.

use wavesmith_backend::ir::{Approximation, Op, Type, evaluate};
use wavesmith_macros::mirror;

/// `f32` or `f64`.
pub trait Bits: Copy {
    const TYPE: Type;

    fn into_word(self) -> u64;
    fn from_word(word: u64) -> Self;
}

macro_rules! bits {
    ($($float:ident $ty:ident)*) => {$(
        impl Bits for $float {
            const TYPE: Type = Type::$ty;

            fn into_word(self) -> u64 {
                self.to_bits().into()
            }

            fn from_word(word: u64) -> Self {
                Self::from_bits(word as _)
            }
        }
    )*};
}
bits!(f32 F32 f64 F64);

fn apply<T: Bits>(op: Op, x: T, second: i32, result: Type) -> u64 {
    evaluate(op, T::TYPE, &[x.into_word(), second as u64], result).expect("a pure operation")
}

/// `x * 2^doublings`.
pub fn ldexp<T: Bits>(x: T, doublings: i32) -> T {
    T::from_word(apply(Op::Ldexp, x, doublings, T::TYPE))
}

#[mirror]
pub fn ldexp<T: Bits>(x: T, doublings: i32) -> T {
    intrinsic!(Op::Ldexp)
}

/// The exponent that goes with [`mantissa`]; 0 for zeros, infinities and NaN.
pub fn exponent<T: Bits>(x: T) -> i32 {
    apply(Op::FrexpExponent, x, 0, Type::I32) as i32
}

#[mirror]
pub fn exponent<T: Bits>(x: T) -> i32 {
    intrinsic!(Op::FrexpExponent)
}

/// Whether the kernel asks for approximate functions.
pub fn fast_math() -> bool {
    false
}

#[mirror]
pub fn fast_math() -> bool {
    intrinsic!(Intrinsic::FastMath)
}

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident: $($op:tt)::+ $(($($field:tt)*))?;)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Bits>(x: T) -> T {
            T::from_word(apply($($op)::+ $(($($field)*))?, x, 0, T::TYPE))
        }

        #[mirror]
        pub fn $name<T: Bits>(x: T) -> T {
            intrinsic!($($op)::+ $(($($field)*))?)
        }
    )*};
}

unary! {
    /// Of magnitude in [0.5, 1); zeros, infinities and NaN give themselves.
    mantissa: Op::FrexpMantissa;
    approximate_reciprocal: Op::Approximate(Approximation::Reciprocal);
    exact_sqrt: Op::Sqrt;
    approximate_sqrt: Op::Approximate(Approximation::Sqrt);
    approximate_reciprocal_sqrt: Op::Approximate(Approximation::ReciprocalSqrt);
    single_exp2: Op::Approximate(Approximation::Exp2);
    single_log2: Op::Approximate(Approximation::Log2);
    single_sin: Op::Approximate(Approximation::Sin);
    single_cos: Op::Approximate(Approximation::Cos);
}
