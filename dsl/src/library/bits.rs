//! The methods of numbers that deal with bits and bytes.

use wavesmith_macros::mirror;

use super::intrinsics::{cast, transmute};
use super::number::{Integer, bits, unless};

// These four take a `u32` or a `u64`.

#[mirror]
fn ones<W>(word: W) -> u32 {
    intrinsic!(Op::CountOnes)
}

#[mirror]
fn zeros_above<W>(word: W) -> u32 {
    intrinsic!(Op::LeadingZeros)
}

#[mirror]
fn zeros_below<W>(word: W) -> u32 {
    intrinsic!(Op::TrailingZeros)
}

#[mirror]
fn reversed<W>(word: W) -> W {
    intrinsic!(Op::ReverseBits)
}

/// The low and the high 64 bits.
#[mirror]
fn halves<T: Integer>(value: T) -> (u64, u64) {
    let wide: u128 = bits(value);
    (wide as u64, (wide >> 64) as u64)
}

#[mirror]
impl<T: Integer> T {
    fn count_ones(self) -> u32 {
        let (low, high) = halves(self);
        if T::WIDTH <= 32 { ones(bits::<T, u32>(self)) } else { ones(low) + ones(high) }
    }

    fn leading_zeros(self) -> u32 {
        let (low, high) = halves(self);
        if T::WIDTH <= 32 {
            zeros_above(bits::<T, u32>(self)) - (32 - T::WIDTH)
        } else if high == 0 {
            zeros_above(low) + (T::WIDTH - 64)
        } else {
            zeros_above(high)
        }
    }

    fn trailing_zeros(self) -> u32 {
        let (low, high) = halves(self);
        match T::WIDTH {
            128 if low == 0 => 64 + zeros_below(high),
            128 | 64 => zeros_below(low),
            32 => zeros_below(bits::<T, u32>(self)),
            width => zeros_below(bits::<T, u32>(self) | 1 << width),
        }
    }

    fn reverse_bits(self) -> T {
        let (low, high) = halves(self);
        match T::WIDTH {
            128 => cast((reversed(low) as u128) << 64 | reversed(high) as u128),
            64 => cast(reversed(low)),
            width => cast(reversed(bits::<T, u32>(self)) >> (32 - width)),
        }
    }

    fn swap_bytes(self) -> T {
        if T::WIDTH > 32 {
            let (low, high) = halves(self);
            let swapped = (swap_long(low) as u128) << 64 | swap_long(high) as u128;
            return cast(swapped >> (128 - T::WIDTH));
        }
        cast(swap_word(bits(self)) >> (32 - T::WIDTH))
    }

    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }
    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }
    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }
    fn checked_ilog2(self) -> Option<u32> {
        unless((T::WIDTH - 1 - self.leading_zeros(), self <= T::NOUGHT))
    }
    fn ilog2(self) -> u32 {
        self.checked_ilog2().expect("argument of integer logarithm must be positive")
    }

    fn to_le(self) -> T {
        self
    }
    fn to_be(self) -> T {
        self.swap_bytes()
    }
    fn from_le(value: T) -> T {
        value
    }
    fn from_be(value: T) -> T {
        value.swap_bytes()
    }
    fn to_le_bytes(self) -> T::Bytes {
        transmute(self)
    }
    fn to_ne_bytes(self) -> T::Bytes {
        transmute(self)
    }
    fn to_be_bytes(self) -> T::Bytes {
        transmute(self.swap_bytes())
    }
    fn from_le_bytes(bytes: T::Bytes) -> T {
        transmute(bytes)
    }
    fn from_ne_bytes(bytes: T::Bytes) -> T {
        transmute(bytes)
    }
    fn from_be_bytes(bytes: T::Bytes) -> T {
        transmute::<T::Bytes, T>(bytes).swap_bytes()
    }
}

#[mirror]
fn swap_word(word: u32) -> u32 {
    (word & 0x00ff_00ff).rotate_right(8) | word.rotate_left(8) & 0x00ff_00ff
}

#[mirror]
fn swap_long(long: u64) -> u64 {
    (swap_word(long as u32) as u64) << 32 | swap_word((long >> 32) as u32) as u64
}
