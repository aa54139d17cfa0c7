//! The traits by which one kernel serves several types of number.

use std::f64::consts::{LN_2, LN_10};
use std::fmt::{Debug, Display};
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

use num_complex::Complex;
use num_traits::{Float, NumAssign};
use wavesmith_macros::sealed_device as device;

use crate::DeviceCopy;
use crate::library::complex::ComplexPart;
use crate::library::complex_functions::ComplexMathsMirror;
use crate::library::complex_fused::FusedComplex;
use crate::library::generic_float::{FloatMirror, Sealed};
use crate::maths::{double, single};

/// A real or complex number: `f32`, `f64`, [`Complex32`](crate::Complex32) or [`Complex64`](crate::Complex64).
///
/// ```
/// use wavesmith::prelude::*;
///
/// #[kernel]
/// fn axpy<T: Scalar>(a: T, x: &[T], y: &mut [T]) {
///     let i = global_id().x;
///     if i < y.len() {
///         y[i] += a * x[i];
///     }
/// }
/// ```
#[device]
pub trait Scalar:
    Sealed
    + DeviceCopy
    + Copy
    + Debug
    + Display
    + PartialEq
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + Sum
    + for<'a> Sum<&'a Self>
    + Product
    + for<'a> Product<&'a Self>
    + Send
    + Sync
    + 'static
{
    /// The type of the real and imaginary parts.
    type Real: Real;

    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;

    /// The number with this real part and no imaginary part.
    fn from_real(re: Self::Real) -> Self;
    /// The nearest number to `value`, as `as` gives it. Generic code writes its literals so.
    fn from_f64(value: f64) -> Self;
    /// The real part.
    fn re(self) -> Self::Real;
    /// The imaginary part.
    fn im(self) -> Self::Real;
    /// The complex conjugate.
    fn conj(self) -> Self;
    /// The absolute value.
    fn norm(self) -> Self::Real;
    /// The square of the absolute value.
    fn norm_sqr(self) -> Self::Real;
    /// The product with a real number.
    fn scale(self, factor: Self::Real) -> Self;
}

/// `f32` or `f64`.
///
/// A `T: Real` has the methods of [`num_traits::Float`], such as `sqrt`, `exp` and `mul_add`, and `Complex<T>` is a
/// [`Scalar`] with its usual functions.
///
/// ```
/// use wavesmith::prelude::*;
///
/// #[device]
/// fn normal_distribution<T: Real>(x: T) -> T {
///     (T::ONE + Real::erf(x / T::from_f64(2.0).sqrt())) * T::from_f64(0.5)
/// }
///
/// assert_eq!(normal_distribution(0.0f32), 0.5);
/// ```
#[device]
pub trait Real:
    Scalar<Real = Self>
    + Float
    + FloatMirror
    + ComplexPart
    + ComplexMathsMirror
    + FusedComplex
    + NumAssign
    + PartialOrd
    + Rem<Output = Self>
    + RemAssign
{
    /// π.
    const PI: Self;

    /// The nearest number to `value`, as `as` gives it.
    fn from_usize(value: usize) -> Self;
    /// `self as f32`.
    fn as_f32(self) -> f32;
    /// `self as f64`.
    fn as_f64(self) -> f64;
    /// The error function. Write `Real::erf(x)`: the standard library reserves the method's name.
    fn erf(self) -> Self;
}

macro_rules! reals {
    ($($type:ident $maths:ident),*) => {$(
        impl Sealed for $type {}

        #[device]
        impl Scalar for $type {
            type Real = Self;

            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            fn from_real(re: Self) -> Self { re }
            fn from_f64(value: f64) -> Self { value as Self }
            fn re(self) -> Self { self }
            fn im(self) -> Self { 0.0 }
            fn conj(self) -> Self { self }
            fn norm(self) -> Self { self.abs() }
            fn norm_sqr(self) -> Self { self * self }
            fn scale(self, factor: Self) -> Self { self * factor }
        }

        #[device]
        impl Real for $type {
            const PI: Self = std::$type::consts::PI;

            fn from_usize(value: usize) -> Self { value as Self }
            fn as_f32(self) -> f32 { self as f32 }
            fn as_f64(self) -> f64 { self as f64 }
            fn erf(self) -> Self { $maths::erf(self) }
        }
    )*};
}
reals!(f32 single, f64 double);

impl<T: Real> Sealed for Complex<T> {}

#[device]
impl<T: Real> Scalar for Complex<T> {
    type Real = T;

    const ZERO: Self = Complex { re: T::ZERO, im: T::ZERO };
    const ONE: Self = Complex { re: T::ONE, im: T::ZERO };

    fn from_real(re: T) -> Self {
        Complex { re, im: T::ZERO }
    }

    fn from_f64(value: f64) -> Self {
        Complex { re: T::from_f64(value), im: T::ZERO }
    }

    fn re(self) -> T {
        self.re
    }

    fn im(self) -> T {
        self.im
    }

    fn conj(self) -> Self {
        Complex { re: self.re, im: -self.im }
    }

    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn norm_sqr(self) -> T {
        self.re * self.re + self.im * self.im
    }

    fn scale(self, factor: T) -> Self {
        self * factor
    }
}

/// The methods of `Complex` that `num_complex` offers only under bounds that clash with [`Real`], for generic code.
///
/// The prelude brings them into scope. For `f32` and `f64`, `num_complex`'s own come first, and give the same results.
pub trait GenericComplex<T>: Sealed + Copy {
    /// Whether a part is NaN.
    fn is_nan(self) -> bool;
    /// Whether a part is infinite and neither is NaN.
    fn is_infinite(self) -> bool;
    /// Whether both parts are finite.
    fn is_finite(self) -> bool;
    /// Whether both parts are normal numbers.
    fn is_normal(self) -> bool;
    /// `|re| + |im|`.
    fn l1_norm(&self) -> T;
    /// 2 to the power of `self`.
    fn exp2(self) -> Self;
    /// The principal logarithm to base 2.
    fn log2(self) -> Self;
    /// The principal logarithm to base 10.
    fn log10(self) -> Self;
}

// The device side is in `library::complex_generic`.
impl<T: Real> GenericComplex<T> for Complex<T> {
    fn is_nan(self) -> bool {
        self.re.is_nan() || self.im.is_nan()
    }

    fn is_infinite(self) -> bool {
        !self.is_nan() && !self.is_finite()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    fn is_normal(self) -> bool {
        self.re.is_normal() && self.im.is_normal()
    }

    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn exp2(self) -> Self {
        Complex::from_polar(self.re.exp2(), self.im * T::from_f64(LN_2))
    }

    fn log2(self) -> Self {
        self.ln() / T::from_f64(LN_2)
    }

    fn log10(self) -> Self {
        self.ln() / T::from_f64(LN_10)
    }
}
