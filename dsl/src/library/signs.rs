//! The methods that only signed or only unsigned integers have. On the others, these names are free for users' traits.

use wavesmith_macros::mirror;

use super::intrinsics::cast;
use super::number::{SignedInteger, UnsignedInteger, bound, is_negative, unless};

#[mirror]
impl<T: SignedInteger> T {
    fn overflowing_abs(self) -> (T, bool) {
        if is_negative(self) { self.overflowing_neg() } else { (self, false) }
    }

    fn checked_abs(self) -> Option<T> {
        unless(self.overflowing_abs())
    }

    fn saturating_neg(self) -> T {
        self.checked_neg().unwrap_or(T::GREATEST)
    }

    fn saturating_abs(self) -> T {
        self.checked_abs().unwrap_or(T::GREATEST)
    }

    fn checked_isqrt(self) -> Option<T> {
        if is_negative(self) { None } else { Some(self.isqrt()) }
    }

    fn unsigned_abs(self) -> T::Unsigned {
        self.abs_diff(T::NOUGHT)
    }

    fn signum(self) -> T {
        cast::<bool, T>(self.is_positive()) - cast::<bool, T>(self.is_negative())
    }

    fn is_positive(self) -> bool {
        self > T::NOUGHT
    }

    fn is_negative(self) -> bool {
        is_negative(self)
    }

    fn cast_unsigned(self) -> T::Unsigned {
        cast(self)
    }
}

#[mirror]
impl<T: UnsignedInteger> T {
    fn carrying_add(self, rhs: T, carry: bool) -> (T, bool) {
        let (sum, first) = self.overflowing_add(rhs);
        let (sum, second) = sum.overflowing_add(cast(carry));
        (sum, first != second)
    }

    fn borrowing_sub(self, rhs: T, borrow: bool) -> (T, bool) {
        let (difference, first) = self.overflowing_sub(rhs);
        let (difference, second) = difference.overflowing_sub(cast(borrow));
        (difference, first != second)
    }

    fn cast_signed(self) -> T::Signed {
        cast(self)
    }

    fn div_ceil(self, rhs: T) -> T {
        self / rhs + cast::<bool, T>(self % rhs != T::NOUGHT)
    }

    fn is_multiple_of(self, rhs: T) -> bool {
        (if rhs == T::NOUGHT { self } else { self % rhs }) == T::NOUGHT
    }

    fn next_multiple_of(self, rhs: T) -> T {
        let remainder = self % rhs;
        if remainder == T::NOUGHT { self } else { self + (rhs - remainder) }
    }

    fn checked_next_multiple_of(self, rhs: T) -> Option<T> {
        let remainder = self.checked_rem(rhs)?;
        if remainder == T::NOUGHT { Some(self) } else { self.checked_add(rhs - remainder) }
    }

    fn is_power_of_two(self) -> bool {
        self.count_ones() == 1
    }

    fn next_power_of_two(self) -> T {
        if self <= T::UNITY { T::UNITY } else { (T::GREATEST >> (self - T::UNITY).leading_zeros()) + T::UNITY }
    }

    fn checked_next_power_of_two(self) -> Option<T> {
        let power = self.next_power_of_two();
        unless((power, power == T::NOUGHT))
    }
}

/// Sums and differences with an operand of the other sign. Taken as a `T` it is off by the modulus if its top bit is
/// set, which is one overflow more or less.
macro_rules! mixed {
    ($($bound:ident $other:ident $operation:ident, $grows:literal:
        $overflowing:ident $checked:ident $saturating:ident $wrapping:ident;)*) => {$(
        #[mirror]
        impl<T: $bound> T {
            fn $overflowing(self, rhs: T::$other) -> (T, bool) {
                let (result, overflowed) = self.$operation(cast(rhs));
                (result, overflowed != is_negative(cast::<T::$other, T::Signed>(rhs)))
            }
            fn $checked(self, rhs: T::$other) -> Option<T> { unless(self.$overflowing(rhs)) }
            fn $saturating(self, rhs: T::$other) -> T {
                self.$checked(rhs).unwrap_or(bound(is_negative(rhs) == $grows))
            }
            fn $wrapping(self, rhs: T::$other) -> T { self.$overflowing(rhs).0 }
        }
    )*};
}

mixed! {
    SignedInteger Unsigned overflowing_add, true:
        overflowing_add_unsigned checked_add_unsigned saturating_add_unsigned wrapping_add_unsigned;
    SignedInteger Unsigned overflowing_sub, false:
        overflowing_sub_unsigned checked_sub_unsigned saturating_sub_unsigned wrapping_sub_unsigned;
    UnsignedInteger Signed overflowing_add, true:
        overflowing_add_signed checked_add_signed saturating_add_signed wrapping_add_signed;
    UnsignedInteger Signed overflowing_sub, false:
        overflowing_sub_signed checked_sub_signed saturating_sub_signed wrapping_sub_signed;
}
