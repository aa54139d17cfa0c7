//! Logarithms. Near the unit circle, the real part rests on an `x² + y² - 1` that is summed from exact products.

use super::super::logarithm::{ln_of_reduced, reduce};
use super::*;

/// `ln |z|`, as precise as `ln_of_reduced` is. If the high part is not finite, the low part is zero.
#[device]
pub fn ln_norm(z: Complex, finely: bool) -> Wide {
    let larger = larger_part(z);
    let halvings = exponent(larger) - 1;
    let (x, y) = (ldexp(z.re, -halvings), ldexp(z.im, -halvings));
    let (x_square, y_square) = (Wide::product(x, x), Wide::product(y, y));
    let highs = Wide::sum(x_square.high, y_square.high);
    let lows = Wide::sum(x_square.low, y_square.low);

    // The sum of the squares is `2^doublings * (1 + excess)`.
    let (doublings, leading) = reduce(highs.high);
    let unit = ldexp(1.0, -(doublings as i32));
    let excess = Wide::sum(leading, highs.low * unit).plus(lows.scaled(unit));
    let ln_square = ln_of_reduced(doublings + (2 * halvings) as Float, excess.high, finely);
    let ordinary = ln_square.plus_low(excess.low * reciprocal(1.0 + excess.high)).normalised().scaled(0.5);
    if larger == Float::INFINITY {
        Wide::new(larger, 0.0)
    } else if z.re == 0.0 && z.im == 0.0 {
        Wide::new(Float::NEG_INFINITY, 0.0)
    } else {
        ordinary
    }
}

#[device]
pub fn clog(z: Complex) -> Complex {
    let re = if approximates() { ln(hypot(z.re, z.im)) } else { ln_norm(z, false).high };
    Complex { re, im: atan2(z.im, z.re) }
}

/// The natural logarithm times a constant.
#[device]
fn scaled_clog(z: Complex, factor: [Float; 2]) -> Complex {
    let ln_size = ln_norm(z, false);
    let re = if ln_size.high.is_finite() { ln_size.times(Wide::constant(factor)).rounded() } else { ln_size.high };
    let angle = atan2(z.im, z.re);
    Complex { re, im: angle.mul_add(factor[0], angle * factor[1]).copysign(angle) }
}

#[device]
pub fn clog2(z: Complex) -> Complex {
    scaled_clog(z, LOG2_E)
}

#[device]
pub fn clog10(z: Complex) -> Complex {
    scaled_clog(z, LOG10_E)
}
