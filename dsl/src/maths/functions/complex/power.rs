//! Powers. `z^w` is `exp(w ln z)`, which magnifies the error of the product, so `ln z` has 11 bits to spare.

use super::super::exponential::EXP_LIMIT;
use super::*;

/// `a * b`, where zero times infinity is zero, as `1^inf` and `0^2` need.
#[device]
fn term(a: Wide, b: Float) -> Wide {
    let product = a.times_float(b);
    if product.high.is_finite() {
        return product;
    }
    let vanishes = (a.high == 0.0 && b.is_infinite()) || (b == 0.0 && a.high.is_infinite());
    Wide::new(if vanishes { 0.0 } else { product.high }, 0.0)
}

/// `exp(ln_size + i (quarters * π/2 + radians))`. `side` is as for `sin_cos_of_quarters`.
#[device]
fn exp_of_parts(ln_size: Wide, quarters: Wide, radians: Wide, side: Float) -> Complex {
    let angle = sin_cos_of_quarters(quarters.plus(radians.over(Wide::constant(HALF_PI))), side);
    // A size that underflows needs no angle, which may have overflowed.
    let rough_ln_size = if ln_size.high < -EXP_LIMIT { Float::NEG_INFINITY } else { ln_size.high };
    from_polar(rough_ln_size, exp_of_wide(ln_size), angle)
}

/// The real number whose logarithm is `ln_base`, to the power of `w`.
#[device]
fn power_of_real(ln_base: Wide, w: Complex) -> Complex {
    if approximates() {
        return cexp(w * ln_base.high);
    }
    exp_of_parts(term(ln_base, w.re), Wide::new(0.0, 0.0), term(ln_base, w.im), ln_base.high * w.im)
}

#[device]
pub fn cexp2(w: Complex) -> Complex {
    power_of_real(Wide::constant(LN_2), w)
}

/// `base^w`.
#[device]
pub fn cexpf(w: Complex, base: Float) -> Complex {
    let ordinary = wide_ln(base, true).normalised();
    power_of_real(Wide::new(or_special_logarithm(ordinary.high, base), ordinary.low), w)
}

#[device]
pub fn cpow(z: Complex, w: Complex) -> Complex {
    if w.re == 0.0 && w.im == 0.0 {
        return Complex { re: 1.0, im: 0.0 };
    }
    if approximates() {
        return cexp(w * clog(z));
    }
    // Below the real axis, conjugate everything.
    let flip = Float::copysign(1.0, z.im);
    let w = Complex { re: w.re, im: w.im * flip };
    let ln_base = ln_norm(z, true);
    let direction = Direction::of(z.im, z.re);
    let axis = 0.5 * direction.eighths;
    let arc = direction.fine_arc().normalised();
    let angle = Wide::constant(HALF_PI).times_float(axis).plus(arc);

    let (stretch, shrink) = (term(ln_base, w.re), term(angle, -w.im));
    let rough = stretch.high + shrink.high;
    let ln_size = if rough.is_finite() { stretch.plus(shrink) } else { Wide::new(rough, 0.0) };
    // The nearest axis or diagonal is turned exactly, so that `(-1)^n` is real. Eight of it make whole turns.
    let times = if axis == 0.0 { 0.0 } else { (w.re * 0.125).trunc().mul_add(-8.0, w.re) };
    let radians = term(arc, w.re).plus(term(ln_base, w.im));
    let power = exp_of_parts(ln_size, Wide::product(axis, times), radians, direction.sign * w.re);
    Complex { re: power.re, im: power.im * flip }
}

/// `z^count`, or `z^-count` if `inverts`. It has the bits of `num_complex`'s, unless that leaves the range of floats.
#[device]
pub fn cpown(z: Complex, count: u32, inverts: bool) -> Complex {
    let power = repeated_product(if inverts { z.inv() } else { z }, count);
    let stayed_in_range = power.is_finite() && (!inverts || z.norm_sqr().is_normal());
    if fast_math() || stayed_in_range || !z.is_finite() || larger_part(z) == 0.0 {
        return power;
    }
    scaled_repeated_product(z, count, inverts)
}

/// Multiplies in the same order as `num_complex`: the squares that the exponent's bits name, lowest first.
#[device]
fn repeated_product(z: Complex, count: u32) -> Complex {
    let mut power = Complex { re: 1.0, im: 0.0 };
    let mut square = z;
    let mut bits = count;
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

#[device]
fn scaled_product((a, b): (Scaled, Scaled), (c, d): (Scaled, Scaled)) -> (Scaled, Scaled) {
    (Scaled::sum_of_products(a, c, b.negated(), d), Scaled::sum_of_products(a, d, b, c))
}

/// The same power with an exponent for each part, for a `z` that is finite and not zero.
#[device]
fn scaled_repeated_product(z: Complex, count: u32, inverts: bool) -> Complex {
    let mut square = (Scaled::of(z.re), Scaled::of(z.im));
    if inverts {
        let norm_sqr = scaled_norm_sqr(z);
        square = (square.0.over(norm_sqr), square.1.over(norm_sqr).negated());
    }
    let mut power = (Scaled::of(1.0), Scaled::of(0.0));
    let mut bits = count;
    let mut is_first = true;
    while bits != 0 {
        if bits & 1 != 0 {
            power = if is_first { square } else { scaled_product(power, square) };
            is_first = false;
        }
        square = scaled_product(square, square);
        bits >>= 1;
    }
    Complex { re: power.0.rounded(), im: power.1.rounded() }
}
