//! The functions of `Complex`, by the formulas that `num_complex` documents and with its special values.

use num_complex::Complex;
use wavesmith_macros::mirror;

use super::overload::{operator, operator_and_assignment};
use crate::{Real, Scalar};

#[mirror]
impl<T: Real> Complex<T> {
    fn norm(self) -> T {
        self.re.hypot(self.im)
    }

    fn arg(self) -> T {
        self.im.atan2(self.re)
    }

    fn to_polar(self) -> (T, T) {
        (self.norm(), self.arg())
    }

    fn cis(phase: T) -> Self {
        let (im, re) = phase.sin_cos();
        Complex { re, im }
    }

    fn from_polar(r: T, theta: T) -> Self {
        Self::cis(theta) * r
    }

    fn is_nan(self) -> bool {
        self.re.is_nan() | self.im.is_nan()
    }

    fn is_finite(self) -> bool {
        self.re.is_finite() & self.im.is_finite()
    }

    fn is_infinite(self) -> bool {
        !self.is_nan() & !self.is_finite()
    }

    fn inv(&self) -> Self {
        self.conj() / self.norm_sqr()
    }

    fn exp(self) -> Self {
        let (size, has_no_angle) = (self.re.exp(), !self.im.is_finite());
        if self.re == T::neg_infinity() && has_no_angle {
            <Self as Scalar>::ZERO
        } else if (self.re == T::infinity() && has_no_angle) || (!(self.re < T::infinity()) && self.im == T::ZERO) {
            Complex { re: size, im: self.im * T::ZERO }
        } else {
            Self::from_polar(size, self.im)
        }
    }

    fn l1_norm(&self) -> T {
        self.re.abs() + self.im.abs()
    }

    fn sin(self) -> Self {
        let (sin, cos) = self.re.sin_cos();
        Complex { re: sin * self.im.cosh(), im: cos * self.im.sinh() }
    }

    fn cos(self) -> Self {
        let (sin, cos) = self.re.sin_cos();
        Complex { re: cos * self.im.cosh(), im: -sin * self.im.sinh() }
    }

    fn sinh(self) -> Self {
        let (sin, cos) = self.im.sin_cos();
        Complex { re: self.re.sinh() * cos, im: self.re.cosh() * sin }
    }

    fn cosh(self) -> Self {
        let (sin, cos) = self.im.sin_cos();
        Complex { re: self.re.cosh() * cos, im: self.re.sinh() * sin }
    }

    fn tanh(self) -> Self {
        let (twice, (sin, cos)) = (self.re + self.re, (self.im + self.im).sin_cos());
        Complex { re: twice.sinh(), im: sin } / (twice.cosh() + cos)
    }

    fn ln(self) -> Self {
        Complex { re: self.norm().ln(), im: self.arg() }
    }

    /// From the half-angle formulas, which are shorter and more accurate than going through the angle.
    fn sqrt(self) -> Self {
        let (along, up, half) = (self.re.abs(), self.im.abs(), T::from_f64(0.5));
        // Scaling by an even power of two keeps the sum from overflowing and the norm from losing bits.
        let root_of_scale = T::from_f64(if along.max(up) < T::ONE { 1073741824.0 } else { 0.5 });
        let (x, y) = (along * root_of_scale * root_of_scale, up * root_of_scale * root_of_scale);
        let large = if up == T::infinity() { up } else { ((x + x.hypot(y)) * half).sqrt() / root_of_scale };
        let small = if up == T::ZERO || up == T::infinity() { up } else { up / (large + large) };
        let (re, im) = if self.re < T::ZERO { (small, large) } else { (large, small) };
        Complex { re, im: im.copysign(self.im) }
    }

    /// Multiplies in the same order as `num_complex`: the squares that the exponent's bits name, lowest first.
    fn powu(&self, exp: u32) -> Self {
        let (mut power, mut square, mut bits) = (<Self as Scalar>::ONE, *self, exp);
        let mut is_first = true;
        while bits != 0 {
            if bits & 1 != 0 {
                power = if is_first { square } else { power * square };
                is_first = false;
            }
            square = square * square;
            bits >>= 1;
        }
        power
    }

    fn powi(&self, exp: i32) -> Self {
        let (base, count) = if exp < 0 { (self.inv(), 0 - exp) } else { (*self, exp) };
        base.powu(count as u32)
    }

    fn powf(self, exp: T) -> Self {
        if exp == T::ZERO { <Self as Scalar>::ONE } else { Self::from_polar(self.norm().powf(exp), self.arg() * exp) }
    }
}

operator_and_assignment!(Rem rem RemAssign rem_assign [T: Real] |a: Complex<T>, b: T| {
    Complex { re: a.re % b, im: a.im % b }
});
operator_and_assignment!(Rem rem RemAssign rem_assign [T: Real] |a: Complex<T>, b: Complex<T>| {
    let quotient = a / b;
    a - b * (quotient - quotient % T::ONE)
});
