//! The complex functions of finite arguments in 256 bits, whose exponent never runs out.

use wavesmith::prelude::*;

use super::super::big::{Big, big};
use super::Arguments;

/// The real and imaginary parts.
pub type Parts = (Big, Big);

/// Past this, an exponential is outside the range of `f64`, whatever sine or cosine it is multiplied by.
const EXP_LIMIT: f64 = 3000.0;

fn sign(x: f64) -> f64 {
    1f64.copysign(x)
}

/// Whether `x²` vanishes beside 1.
fn is_tiny(x: &Big) -> bool {
    x.to_f64().abs() < 1e-30
}

fn ln_1p(x: Big) -> Big {
    if is_tiny(&x) { x } else { (x + 1.0).ln() }
}

fn sin_cos(x: Big) -> Parts {
    if is_tiny(&x) { (x, big(1.0)) } else { (x.clone().sin(), x.cos()) }
}

fn sinh_cosh(x: f64) -> Parts {
    let x = big(x.clamp(-EXP_LIMIT, EXP_LIMIT));
    if is_tiny(&x) {
        return (x, big(1.0));
    }
    let up = x.exp();
    let down = big(1.0) / up.clone();
    ((up.clone() - down.clone()) / 2.0, (up + down) / 2.0)
}

/// The angle of a point whose `y` is not negative.
fn angle(y: Big, x: Big) -> Big {
    if x.is_zero() {
        return Big::pi() / 2.0;
    }
    let half_turns = if x.is_negative() { 1.0 } else { 0.0 };
    let slope = y / x;
    let arc = match slope.to_f64() {
        _ if is_tiny(&slope) => slope,
        rough if rough.abs() > 1e30 => Big::pi() / 2.0 * sign(rough) - big(1.0) / slope,
        _ => slope.atan(),
    };
    arc + Big::pi() * half_turns
}

fn product((a, b): Parts, (c, d): Parts) -> Parts {
    (a.clone() * c.clone() - b.clone() * d.clone(), a * d + b * c)
}

fn scaled((re, im): Parts, factor: Big) -> Parts {
    (re * factor.clone(), im * factor)
}

fn parts(z: Complex64) -> Parts {
    (big(z.re), big(z.im))
}

fn quotient(z: Complex64, w: Complex64) -> Parts {
    scaled(product(parts(z), parts(w.conj())), big(1.0) / (big(w.re).power(2) + big(w.im).power(2)))
}

fn exp((re, im): Parts) -> Parts {
    let re = if re.to_f64().abs() > EXP_LIMIT { big(EXP_LIMIT.copysign(re.to_f64())) } else { re };
    let (sin, cos) = sin_cos(im);
    scaled((cos, sin), if is_tiny(&re) { big(1.0) } else { re.exp() })
}

fn ln(z: Complex64) -> Parts {
    let large = big(z.re.abs().max(z.im.abs())).power(2);
    let small = big(z.re.abs().min(z.im.abs())).power(2);
    let ln_square = if z.norm() > 0.5 { ln_1p(large - 1.0 + small) } else { (large + small).ln() };
    (ln_square / 2.0, angle(big(z.im.abs()), big(z.re)) * sign(z.im))
}

/// For a `y` that is not negative.
fn sqrt(x: Big, y: Big) -> Parts {
    let along = if x.is_negative() { -x.clone() } else { x.clone() };
    let large = ((along + (x.power(2) + y.power(2)).sqrt()) / 2.0).sqrt();
    let small = if y.is_zero() { y } else { y / large.clone() / 2.0 };
    if x.is_negative() { (small, large) } else { (large, small) }
}

/// `sqrt(1 - z)` and `sqrt(1 + z)` above the real axis, the first conjugated, and the imaginary part of `asin z`.
fn roots_and_height(z: Complex64) -> (Parts, Parts, Big) {
    let below = sqrt(big(1.0) - z.re, big(z.im.abs()));
    let above = sqrt(big(1.0) + z.re, big(z.im.abs()));
    let sinh = product(below.clone(), above.clone()).1;
    let cosh_m1 = sinh.power(2) / ((sinh.power(2) + 1.0).sqrt() + 1.0);
    (below, above, ln_1p(sinh + cosh_m1) * sign(z.im))
}

fn asin(z: Complex64) -> Parts {
    let (below, above, height) = roots_and_height(z);
    (angle(big(z.re.abs()), below.0 * above.0 + below.1 * above.1) * sign(z.re), height)
}

fn acos(z: Complex64) -> Parts {
    let (below, above, height) = roots_and_height(z);
    (angle(below.0, above.0) * 2.0, -height)
}

fn atanh(z: Complex64) -> Parts {
    let (x, y) = (big(z.re.abs()), big(z.im.abs()));
    let re = ln_1p(x.clone() * 4.0 / ((x.clone() - 1.0).power(2) + y.power(2))) / 4.0;
    let im = angle(y.clone() * 2.0, big(1.0) - x.power(2) - y.power(2)) / 2.0;
    (re * sign(z.re), im * sign(z.im))
}

fn hyperbolic(name: &str, z: Complex64) -> Parts {
    let (sinh, cosh) = sinh_cosh(z.re);
    let (sin, cos) = sin_cos(big(z.im));
    match name {
        "sinh" => (sinh * cos, cosh * sin),
        "cosh" => (cosh * cos, sinh * sin),
        _ => scaled((sinh.clone() * cosh, sin * cos.clone()), big(1.0) / (sinh.power(2) + cos.power(2))),
    }
}

/// The function's value, for arguments that are finite and at no pole.
pub fn exact(name: &str, (z, w): Arguments) -> Parts {
    let times_i = Complex::new(-z.im, z.re);
    let over_i = |(re, im): Parts| (im, -re);
    let over_ln = |parts: Parts, base: f64| scaled(parts, big(1.0) / big(base).ln());
    match name {
        "exp" => exp(parts(z)),
        "exp2" => exp(scaled(parts(z), big(2.0).ln())),
        "expf" => exp(scaled(parts(z), big(w.re).ln())),
        "ln" => ln(z),
        "log2" => over_ln(ln(z), 2.0),
        "log10" => over_ln(ln(z), 10.0),
        "log" => over_ln(ln(z), w.re),
        "sqrt" => {
            let (re, im) = sqrt(big(z.re), big(z.im.abs()));
            (re, im * sign(z.im))
        }
        "cbrt" => exp(scaled(ln(z), big(1.0) / 3.0)),
        "powi" | "powu" => {
            let base = if w.re < 0.0 { quotient(Complex64::ONE, z) } else { parts(z) };
            (0..w.re.abs() as u32).fold(parts(Complex64::ONE), |power, _| product(power, base.clone()))
        }
        "powf" | "powc" => exp(product(ln(z), parts(w))),
        "finv" => quotient(Complex64::ONE, z),
        "fdiv" => quotient(z, w),
        "sinh" | "cosh" | "tanh" => hyperbolic(name, z),
        "sin" => over_i(hyperbolic("sinh", times_i)),
        "cos" => hyperbolic("cosh", times_i),
        "tan" => over_i(hyperbolic("tanh", times_i)),
        "asin" => asin(z),
        "acos" => acos(z),
        "atanh" => atanh(z),
        "asinh" => over_i(asin(times_i)),
        "atan" => over_i(atanh(times_i)),
        "acosh" => {
            let (re, im) = acos(z);
            (-im * sign(z.im), re * sign(z.im))
        }
        _ => panic!("no reference for {name}"),
    }
}
