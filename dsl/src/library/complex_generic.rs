//! The methods that `Complex<f32>` and `Complex<f64>` have from `num_complex`, and a generic `Complex<T>` only from
//! [`GenericComplex`](crate::scalar::GenericComplex).
//!
//! Where that trait is out of scope, rustc may call a user's method of the same name. So the prelude, which brings it
//! into scope, is also the only way to its mirror, and `mirrors` has nothing from here.

use num_complex::Complex;
use num_traits::FloatConst;
use num_traits::float::FloatCore;
use wavesmith_macros::mirror;

use crate::Real;

#[mirror]
pub trait GenericComplex<T: Real>: Sized {
    fn is_nan(self) -> bool;
    fn is_finite(self) -> bool;
    fn is_infinite(self) -> bool;
    fn is_normal(self) -> bool;
    fn l1_norm(&self) -> T;
    fn exp2(self) -> Self;
    fn log2(self) -> Self;
    fn log10(self) -> Self;
}

#[mirror]
#[rustfmt::skip]
impl<T: Real> GenericComplex<T> for Complex<T> {
    fn is_nan(self) -> bool { self.re.is_nan() | self.im.is_nan() }
    fn is_finite(self) -> bool { self.re.is_finite() & self.im.is_finite() }
    fn is_infinite(self) -> bool { !self.is_nan() & !self.is_finite() }
    fn is_normal(self) -> bool { self.re.is_normal() & self.im.is_normal() }
    fn l1_norm(&self) -> T { self.re.abs() + self.im.abs() }
    fn exp2(self) -> Self { T::cexp2(self) }
    fn log2(self) -> Self { T::clog2(self) }
    fn log10(self) -> Self { T::clog10(self) }
}

/// The inherent methods, under `num_complex`'s own bounds. They outrank a trait's, and need nothing in scope.
macro_rules! inherent {
    ($($bound:ident: $($method:ident)* -> $result:ty;)*) => {$(
        #[mirror]
        impl<T: Real + $bound> Complex<T> {
            $(fn $method(self) -> $result { <Self as GenericComplexMirror<T>>::$method(self) })*
        }
    )*};
}

inherent! {
    FloatCore: is_nan is_finite is_infinite is_normal -> bool;
    FloatConst: exp2 log2 log10 -> Self;
}
