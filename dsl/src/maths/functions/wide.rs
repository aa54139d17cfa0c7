//! Numbers of twice the precision, as the unevaluated sum of two floats.

use super::*;

#[derive(Clone, Copy, DeviceCopy)]
pub struct Wide {
    pub high: Float,
    pub low: Float,
}

/// A product that is rounded even in a kernel that lets a later addition fuse with it. A zero loses its sign.
#[device]
fn rounded_product(a: Float, b: Float) -> Float {
    a.mul_add(b, 0.0)
}

#[device]
impl Wide {
    pub fn new(high: Float, low: Float) -> Wide {
        Wide { high, low }
    }

    pub fn constant(parts: [Float; 2]) -> Wide {
        Wide { high: parts[0], low: parts[1] }
    }

    /// Exact.
    pub fn sum(a: Float, b: Float) -> Wide {
        let high = a + b;
        let from_b = high - a;
        Wide { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// Exact if `large` is zero or no smaller than `small`.
    pub fn ordered_sum(large: Float, small: Float) -> Wide {
        let high = large + small;
        Wide { high, low: small - (high - large) }
    }

    /// Exact.
    pub fn product(a: Float, b: Float) -> Wide {
        let high = rounded_product(a, b);
        Wide { high, low: a.mul_add(b, -high) }
    }

    /// Moves all that it can into the high part, as multiplication and division need.
    pub fn normalised(self) -> Wide {
        Wide::ordered_sum(self.high, self.low)
    }

    pub fn rounded(self) -> Float {
        self.high + self.low
    }

    /// Accurate however much cancels.
    pub fn plus(self, other: Wide) -> Wide {
        let highs = Wide::sum(self.high, other.high);
        let lows = Wide::sum(self.low, other.low);
        highs.plus_low(lows.high).normalised().plus_low(lows.low).normalised()
    }

    /// `self` is zero or the larger.
    pub fn plus_smaller(self, other: Wide) -> Wide {
        Wide::ordered_sum(self.high, other.high).plus_low(self.low + other.low)
    }

    pub fn plus_low(self, low: Float) -> Wide {
        Wide { high: self.high, low: self.low + low }
    }

    /// Exact for a signed power of two.
    pub fn scaled(self, factor: Float) -> Wide {
        Wide { high: self.high * factor, low: self.low * factor }
    }

    pub fn times_float(self, factor: Float) -> Wide {
        let Wide { high, low } = Wide::product(self.high, factor);
        Wide { high, low: self.low.mul_add(factor, low) }
    }

    pub fn times(self, other: Wide) -> Wide {
        let Wide { high, low } = self.times_float(other.high);
        Wide { high, low: self.high.mul_add(other.low, low) }
    }

    /// The divisor and its reciprocal are normal numbers.
    pub fn over(self, divisor: Wide) -> Wide {
        let inverse = reciprocal(divisor.high);
        let high = rounded_product(self.high, inverse);
        let rest = (-high).mul_add(divisor.low, (-high).mul_add(divisor.high, self.high) + self.low);
        Wide { high, low: rest * inverse }
    }
}
