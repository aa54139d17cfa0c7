//! Division that neither overflows, underflows nor cancels on the way. A number with an infinite part counts as
//! infinite even if the other is NaN.

use super::*;

/// The direction of an infinite number: each infinite part becomes 1 and each other part 0, with its sign.
#[device]
fn towards_infinity(z: Complex) -> Complex {
    let re: Float = if z.re.is_infinite() { 1.0 } else { 0.0 };
    let im: Float = if z.im.is_infinite() { 1.0 } else { 0.0 };
    Complex { re: re.copysign(z.re), im: im.copysign(z.im) }
}

#[device]
pub fn cinv(z: Complex) -> Complex {
    if larger_part(z) == Float::INFINITY {
        return Complex { re: Float::copysign(0.0, z.re), im: Float::copysign(0.0, -z.im) };
    }
    if z.is_nan() {
        return Complex { re: Float::NAN, im: Float::NAN };
    }
    if larger_part(z) == 0.0 {
        return Complex { re: Float::INFINITY.copysign(z.re), im: -z.im };
    }
    let norm_sqr = scaled_norm_sqr(z);
    Complex { re: Scaled::of(z.re).over(norm_sqr).rounded(), im: Scaled::of(-z.im).over(norm_sqr).rounded() }
}

#[device]
pub fn cdiv(z: Complex, w: Complex) -> Complex {
    if w.re == 0.0 && w.im == 0.0 {
        return z * Float::INFINITY.copysign(w.re);
    }
    if larger_part(z) == Float::INFINITY && w.is_finite() {
        return towards_infinity(z) * w.conj() * Float::INFINITY;
    }
    if larger_part(w) == Float::INFINITY && z.is_finite() {
        let direction = z * towards_infinity(w).conj();
        return Complex { re: Float::copysign(0.0, direction.re), im: Float::copysign(0.0, direction.im) };
    }
    if !z.is_finite() || !w.is_finite() {
        return Complex { re: Float::NAN, im: Float::NAN };
    }
    let (a, b) = (Scaled::of(z.re), Scaled::of(z.im));
    let (c, d) = (Scaled::of(w.re), Scaled::of(w.im));
    let re = Scaled::sum_of_products(a, c, b, d);
    let im = Scaled::sum_of_products(b, c, a.negated(), d);
    let norm_sqr = scaled_norm_sqr(w);
    Complex { re: re.over(norm_sqr).rounded(), im: im.over(norm_sqr).rounded() }
}
