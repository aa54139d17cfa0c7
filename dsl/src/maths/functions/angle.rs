//! The inverse trigonometric functions.

use super::*;

/// `eighths` of a turn plus an angle that is smaller, unless there are none.
#[device]
fn turned(eighths: Float, angle: Wide) -> Float {
    Wide::constant(HALF_PI).scaled(0.5).times_float(eighths).plus_smaller(angle).rounded()
}

/// The arcsine of `|x|` if that is at most 1/2, and otherwise the arccosine, as `2 asin(sqrt((1 - |x|) / 2))`.
#[device]
fn nearer_arc(x: Float) -> Wide {
    let (square, sine, factor) = if x.abs() > 0.5 {
        let square = x.abs().mul_add(-0.5, 0.5);
        let root = square.sqrt();
        let lost = (-root).mul_add(root, square) * approximate_reciprocal((2.0 * root).max(Float::EPSILON));
        (square, Wide::new(root, lost), 2.0)
    } else {
        (x * x, Wide::new(x.abs(), 0.0), 1.0)
    };
    sine.plus_low(sine.high * square * polynomial(square, ASIN)).scaled(factor)
}

#[device]
pub fn asin(x: Float) -> Float {
    let (eighths, sign) = if x.abs() > 0.5 { (2.0, -1.0) } else { (0.0, 1.0) };
    turned(eighths, nearer_arc(x).scaled(sign)).copysign(x)
}

#[device]
pub fn acos(x: Float) -> Float {
    let sign = Float::copysign(1.0, x);
    let (eighths, sign) = if x.abs() > 0.5 { (sign.mul_add(-2.0, 2.0), sign) } else { (2.0, -sign) };
    turned(eighths, nearer_arc(x).scaled(sign))
}

/// The angle `eighths * π/4 + sign * atan(slope)`, where the slope is at most that of a sixteenth of a turn.
#[derive(Clone, Copy, DeviceCopy)]
pub struct Direction {
    pub eighths: Float,
    pub sign: Float,
    pub slope: Wide,
}

#[device]
impl Direction {
    /// Of a point whose coordinates are not negative and whose larger one is of moderate size; from the negative axis
    /// if `mirrored`.
    fn of_moderate(y: Float, x: Float, mirrored: bool) -> Direction {
        let is_steep = y > x;
        let (small, large) = if is_steep { (x, y) } else { (y, x) };
        // Past a sixteenth of a turn, measure from the diagonal.
        let from_diagonal = if small > 0.4142 * large { 1.0 } else { 0.0 };
        let rise = Wide::ordered_sum(-from_diagonal * large, small);
        let slope = rise.over(Wide::ordered_sum(large, from_diagonal * small));
        let eighths = if is_steep { 2.0 - from_diagonal } else { from_diagonal };
        let sign = if is_steep == mirrored { 1.0 } else { -1.0 };
        Direction { eighths: if mirrored { 4.0 - eighths } else { eighths }, sign, slope }
    }

    /// Of the point `(x, |y|)`.
    pub fn of(y: Float, x: Float) -> Direction {
        let larger = x.abs().max(y.abs());
        // Beside an infinity, which counts as 2, every finite number vanishes.
        let doublings = if larger == Float::INFINITY { -4 * Float::MAX_EXP } else { 1 - exponent(larger) };
        let (up, along) = (within(ldexp(y.abs(), doublings), 2.0), within(ldexp(x.abs(), doublings), 2.0));
        Direction::of_moderate(up, if x == 0.0 && y == 0.0 { 1.0 } else { along }, x.is_sign_negative())
    }

    /// The angle past the eighths.
    pub fn arc(self) -> Wide {
        let slope = self.slope;
        let square = slope.high * slope.high;
        slope.plus_low(square * slope.high.mul_add(polynomial(square, ATAN), -slope.low)).scaled(self.sign)
    }

    /// The same to 11 bits more than a float holds, by Taylor's series `s - s³/3 + s⁵/5 - ..`.
    pub fn fine_arc(self) -> Wide {
        // Each term is 2.5 bits below the one before, so only the first few need more than a float.
        const TERMS: u32 = (Float::MANTISSA_DIGITS + 11) * 2 / 5;
        const WIDE_TERMS: u32 = 4;
        let slope = self.slope.normalised();
        let ratio = slope.times(slope).scaled(-1.0);
        let mut tail: Float = 0.0;
        for term in (WIDE_TERMS..TERMS).rev() {
            tail = tail.mul_add(ratio.high, 1.0 / (2 * term + 1) as Float);
        }
        let mut sum = Wide::new(tail, 0.0);
        for term in (0..WIDE_TERMS).rev() {
            let odd = (2 * term + 1) as Float;
            let coefficient = Wide::new(1.0 / odd, (1.0 / odd).mul_add(-odd, 1.0) / odd);
            sum = coefficient.plus_smaller(sum.times(ratio));
        }
        slope.times(sum).scaled(self.sign)
    }

    fn radians(self) -> Float {
        turned(self.eighths, self.arc())
    }
}

#[device]
pub fn atan(x: Float) -> Float {
    Direction::of_moderate(within(x.abs(), 1e20), 1.0, false).radians().copysign(x)
}

#[device]
pub fn atan2(y: Float, x: Float) -> Float {
    Direction::of(y, x).radians().copysign(y)
}
