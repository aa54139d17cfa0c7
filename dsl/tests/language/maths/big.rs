//! Numbers of 256 bits, the reference for the coefficients and for the measured errors.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use astro_float::{BigFloat, Consts, RoundingMode};

const BITS: usize = 256;
const ROUNDING: RoundingMode = RoundingMode::None;

thread_local! {
    static CONSTANTS: RefCell<Consts> = RefCell::new(Consts::new().unwrap());
}

#[derive(Clone, Debug)]
pub struct Big(BigFloat);

pub fn big(x: f64) -> Big {
    // In two steps, so that a subnormal number is never converted.
    let lift = if x.is_subnormal() { 64 } else { 0 };
    Big(BigFloat::from_f64(x * 2f64.powi(lift), BITS)) / Big(BigFloat::from_u128(1 << lift, BITS))
}

macro_rules! operators {
    ($($name:ident $method:ident)*) => {$(
        impl $name for Big {
            type Output = Big;

            fn $method(self, other: Big) -> Big {
                Big(BigFloat::$method(&self.0, &other.0, BITS, ROUNDING))
            }
        }

        impl $name<f64> for Big {
            type Output = Big;

            fn $method(self, other: f64) -> Big {
                $name::$method(self, big(other))
            }
        }
    )*};
}

operators!(Add add Sub sub Mul mul Div div);

impl Neg for Big {
    type Output = Big;

    fn neg(self) -> Big {
        Big(-self.0)
    }
}

macro_rules! functions {
    ($($name:ident)*) => {$(
        pub fn $name(self) -> Big {
            Big(CONSTANTS.with_borrow_mut(|constants| self.0.$name(BITS, ROUNDING, constants)))
        }
    )*};
}

impl Big {
    functions!(exp ln sin cos tan asin acos atan sinh cosh tanh);

    pub fn pi() -> Big {
        Big(CONSTANTS.with_borrow_mut(|constants| constants.pi(BITS, ROUNDING)))
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_zero()
    }

    pub fn is_negative(&self) -> bool {
        self.0.is_negative() && !self.is_zero()
    }

    pub fn sqrt(self) -> Big {
        Big(self.0.sqrt(BITS, ROUNDING))
    }

    pub fn power(&self, exponent: usize) -> Big {
        Big(self.0.powi(exponent, BITS, ROUNDING))
    }

    /// By the series `2x exp(-x²) / sqrt π * Σ (2x²)^n / (1 * 3 * .. * (2n + 1))`, whose terms never cancel.
    pub fn erf(self) -> Big {
        let square = self.power(2);
        let (mut term, mut sum, mut odd) = (big(1.0), big(1.0), 1.0);
        while term.to_f64() > 1e-60 {
            odd += 2.0;
            term = term * square.clone() * 2.0 / odd;
            sum = sum + term.clone();
        }
        sum * self * 2.0 * (-square).exp() / Big::pi().sqrt()
    }

    /// The nearest `f64`, give or take a double rounding below the normal range.
    pub fn to_f64(&self) -> f64 {
        let Some((words, _, sign, exponent, _)) = self.0.as_raw_parts() else {
            return if self.0.is_nan() {
                f64::NAN
            } else if self.0.is_inf_pos() {
                f64::INFINITY
            } else {
                f64::NEG_INFINITY
            };
        };
        let leading = words.iter().rev().chain(&[0, 0]).take(2).fold(0, |bits, &word| bits << 64 | u128::from(word));
        let half = exponent.clamp(-2000, 2000) / 2;
        let magnitude =
            leading as f64 / 2f64.powi(128) * 2f64.powi(half) * 2f64.powi(exponent.clamp(-2000, 2000) - half);
        if sign.is_negative() { -magnitude } else { magnitude }
    }
}

/// The first `count` words of the binary fraction of 2/π.
pub fn two_over_pi(count: usize) -> Vec<u64> {
    let bits = 64 * (count + 2);
    let pi = CONSTANTS.with_borrow_mut(|constants| constants.pi(bits, ROUNDING));
    let fraction = BigFloat::from_word(2, bits).div(&pi, bits, ROUNDING);
    fraction.mantissa_digits().unwrap().iter().rev().take(count).copied().collect()
}
