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

    fn wrapping_add_unsigned(self, rhs: T::Unsigned) -> T {
        self + cast::<T::Unsigned, T>(rhs)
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
    fn checked_add_signed(self, rhs: T::Signed) -> Option<T> {
        let (sum, carried) = self.overflowing_add(cast(rhs));
        unless((sum, carried != is_negative(rhs)))
    }

    fn saturating_add_signed(self, rhs: T::Signed) -> T {
        self.checked_add_signed(rhs).unwrap_or(bound(is_negative(rhs)))
    }

    fn wrapping_add_signed(self, rhs: T::Signed) -> T {
        self + cast::<T::Signed, T>(rhs)
    }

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
