//! `mul_add` and `mul_add_assign` of `Complex`. Each fuses what `num_complex` fuses, and in its order.
//!
//! As with `complex_generic`, only the prelude brings these mirrors into scope, along with the traits themselves.

use num_complex::Complex;
use wavesmith_macros::mirror;

use crate::Real;

/// Names `Complex<Self>`, so that a supertrait can put bounds on it.
pub trait HasComplex {
    type Complex;
}

impl<T> HasComplex for T {
    type Complex = Complex<T>;
}

/// Gives generic code the methods of `Complex<Self>`. A bound of `MulAdd` on `Self` would too, but its `mul_add` would
/// clash with that of `Float`.
pub trait FusedComplex:
    Sized
    + HasComplex<Complex = Complex<Self>>
    + HasComplex<Complex: num_traits::MulAdd<Output = Complex<Self>> + num_traits::MulAddAssign>
{
}

impl FusedComplex for f32 {}
impl FusedComplex for f64 {}

/// `Operand` is the type of both arguments.
#[mirror]
pub trait MulAdd<T: Real, Operand>: Sized {
    fn mul_add(self, factor: Operand, addend: Operand) -> Complex<T>;
}

#[mirror]
impl<T: Real> MulAdd<T, Complex<T>> for Complex<T> {
    fn mul_add(self, factor: Complex<T>, addend: Complex<T>) -> Complex<T> {
        Complex {
            re: self.re.mul_add(factor.re, addend.re) - self.im * factor.im,
            im: self.re.mul_add(factor.im, self.im.mul_add(factor.re, addend.im)),
        }
    }
}

#[mirror]
impl<'a, T: Real> MulAdd<T, &'a Complex<T>> for &Complex<T> {
    fn mul_add(self, factor: &'a Complex<T>, addend: &'a Complex<T>) -> Complex<T> {
        (*self).mul_add(*factor, *addend)
    }
}

#[mirror]
pub trait MulAddAssign<Operand> {
    fn mul_add_assign(&mut self, factor: Operand, addend: Operand);
}

#[mirror]
impl<T: Real> MulAddAssign<Complex<T>> for Complex<T> {
    fn mul_add_assign(&mut self, factor: Complex<T>, addend: Complex<T>) {
        *self = Complex {
            re: self.re.mul_add(factor.re, addend.re) - self.im * factor.im,
            im: self.im.mul_add(factor.re, self.re.mul_add(factor.im, addend.im)),
        };
    }
}

#[mirror]
impl<'a, T: Real> MulAddAssign<&'a Complex<T>> for Complex<T> {
    fn mul_add_assign(&mut self, factor: &'a Complex<T>, addend: &'a Complex<T>) {
        self.mul_add_assign(*factor, *addend);
    }
}
