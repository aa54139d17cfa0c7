//! The functions of `Complex`. The numerical work is in `maths`, once for each precision.

use num_complex::Complex;
use wavesmith_macros::mirror;

use super::overload::{operator, operator_and_assignment};
use crate::Real;
use crate::maths::{double, single};

/// Defines the trait by which generic code reaches the functions of its precision.
macro_rules! precisions {
    ($($function:ident($($parameter:ident: $type:ty),*);)*) => {
        #[mirror]
        pub trait ComplexMaths: Sized {
            $(fn $function(z: Complex<Self> $(, $parameter: $type)*) -> Complex<Self>;)*
        }
        #[mirror]
        impl ComplexMaths for f32 {
            $(fn $function(z: Complex<Self> $(, $parameter: $type)*) -> Complex<Self> {
                single::complex::$function(z $(, $parameter)*)
            })*
        }
        #[mirror]
        impl ComplexMaths for f64 {
            $(fn $function(z: Complex<Self> $(, $parameter: $type)*) -> Complex<Self> {
                double::complex::$function(z $(, $parameter)*)
            })*
        }
    };
}

precisions! {
    cexp(); cexp2(); cexpf(base: Self); clog(); clog2(); clog10();
    csqrt(); ccbrt(); cpow(w: Complex<Self>); cpown(count: u32, inverts: bool); cinv(); cdiv(w: Complex<Self>);
    csinh(); ccosh(); ctanh(); casin(); cacos(); catanh();
}

/// Exchanges the parts. An odd function `f` that commutes with `conj` has `f(iz) / i = swapped(f(swapped(z)))`.
#[mirror]
fn swapped<T: Real>(z: Complex<T>) -> Complex<T> {
    Complex { re: z.im, im: z.re }
}

#[mirror]
#[rustfmt::skip]
impl<T: Real> Complex<T> {
    fn norm(self) -> T { self.re.hypot(self.im) }
    fn arg(self) -> T { self.im.atan2(self.re) }
    fn to_polar(self) -> (T, T) { (self.norm(), self.arg()) }
    fn from_polar(r: T, theta: T) -> Self { Self::cis(theta) * r }

    fn cis(phase: T) -> Self {
        let (im, re) = phase.sin_cos();
        Complex { re, im }
    }

    fn inv(&self) -> Self { self.conj() / self.norm_sqr() }
    fn finv(self) -> Self { T::cinv(self) }
    fn fdiv(self, other: Self) -> Self { T::cdiv(self, other) }

    fn exp(self) -> Self { T::cexp(self) }
    fn expf(self, base: T) -> Self { T::cexpf(self, base) }
    fn ln(self) -> Self { T::clog(self) }
    fn log(self, base: T) -> Self { self.ln() / base.ln() }

    fn sqrt(self) -> Self { T::csqrt(self) }
    fn cbrt(self) -> Self { T::ccbrt(self) }
    fn powu(&self, exp: u32) -> Self { T::cpown(*self, exp, false) }
    fn powi(&self, exp: i32) -> Self { T::cpown(*self, exp.unsigned_abs(), exp < 0) }
    fn powf(self, exp: T) -> Self { T::cpow(self, Complex { re: exp, im: T::ZERO }) }
    fn powc(self, exp: Self) -> Self { T::cpow(self, exp) }

    fn sinh(self) -> Self { T::csinh(self) }
    fn cosh(self) -> Self { T::ccosh(self) }
    fn tanh(self) -> Self { T::ctanh(self) }
    fn sin(self) -> Self { swapped(T::csinh(swapped(self))) }
    fn cos(self) -> Self { T::ccosh(swapped(self)).conj() }
    fn tan(self) -> Self { swapped(T::ctanh(swapped(self))) }

    fn asin(self) -> Self { T::casin(self) }
    fn acos(self) -> Self { T::cacos(self) }
    fn atan(self) -> Self { swapped(T::catanh(swapped(self))) }
    fn asinh(self) -> Self { swapped(T::casin(swapped(self))) }
    fn atanh(self) -> Self { T::catanh(self) }

    fn acosh(self) -> Self {
        let acos = T::cacos(self);
        Complex { re: acos.im.abs(), im: acos.re.copysign(self.im) }
    }
}

operator_and_assignment!(Rem rem RemAssign rem_assign [T: Real] |a: Complex<T>, b: T| {
    Complex { re: a.re % b, im: a.im % b }
});
operator_and_assignment!(Rem rem RemAssign rem_assign [T: Real] |a: Complex<T>, b: Complex<T>| {
    let quotient = a / b;
    a - b * (quotient - quotient % T::ONE)
});
operator!(Rem rem [] |a: f32, b: Complex<f32>| -> Complex<f32> { Complex { re: a, im: 0.0 } % b });
operator!(Rem rem [] |a: f64, b: Complex<f64>| -> Complex<f64> { Complex { re: a, im: 0.0 } % b });
