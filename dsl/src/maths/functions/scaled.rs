//! Numbers with an exponent of their own, for intermediate results that a float's range would not hold.

use super::*;

/// `value * 2^doublings`.
#[derive(Clone, Copy, DeviceCopy)]
pub struct Scaled {
    pub value: Float,
    pub doublings: i32,
}

/// Far outside the range of floats, and small enough that a sum of four does not overflow.
const MOST_DOUBLINGS: i32 = 1 << 28;

#[device]
impl Scaled {
    pub fn new(value: Float, doublings: i32) -> Scaled {
        Scaled { value, doublings }
    }

    /// With a value of magnitude in [0.5, 1). A zero gets so few doublings that it never outweighs another number.
    pub fn of(x: Float) -> Scaled {
        Scaled::new(x, 0).normalised()
    }

    fn normalised(self) -> Scaled {
        let doublings = (self.doublings + exponent(self.value)).clamp(-MOST_DOUBLINGS, MOST_DOUBLINGS);
        Scaled::new(mantissa(self.value), if self.value == 0.0 { -2 * MOST_DOUBLINGS } else { doublings })
    }

    pub fn rounded(self) -> Float {
        ldexp(self.value, self.doublings)
    }

    pub fn negated(self) -> Scaled {
        Scaled::new(-self.value, self.doublings)
    }

    pub fn times_float(self, factor: Float) -> Float {
        ldexp(self.value * mantissa(factor), self.doublings + exponent(factor))
    }

    pub fn over(self, divisor: Scaled) -> Scaled {
        Scaled::new(self.value / divisor.value, self.doublings - divisor.doublings)
    }

    /// `a * b + c * d` of values near 1 or zero. Kahan's fused operations keep it accurate however much cancels.
    pub fn sum_of_products(a: Scaled, b: Scaled, c: Scaled, d: Scaled) -> Scaled {
        let first_doublings = a.doublings + b.doublings;
        let second_doublings = c.doublings + d.doublings;
        let doublings = first_doublings.max(second_doublings);
        let first = ldexp(a.value, first_doublings - doublings);
        let second = ldexp(c.value, second_doublings - doublings);
        let product = second * d.value;
        let lost = second.mul_add(d.value, -product);
        let sum = first.mul_add(b.value, product);
        // Adding a zero could change the sign of another.
        Scaled::new(if lost == 0.0 { sum } else { sum + lost }, doublings).normalised()
    }
}
