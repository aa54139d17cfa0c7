//! The methods of integers.

#![allow(clippy::type_complexity, reason = "each method is spelled out, to be tested")]

use wavesmith::prelude::*;

use crate::harness::conform;

/// An `Option` as what a buffer can hold.
#[device]
pub fn flat<T: Default>(option: Option<T>) -> (bool, T) {
    (option.is_some(), option.unwrap_or_default())
}

macro_rules! integers {
    ($($module:ident $type:ident)*) => {$(
        mod $module {
            use super::*;

            conform! {
                fn overflow(a: $type, b: $type) -> ([(bool, $type); 7], [($type, bool); 5], [$type; 5]) {
                    let n = b as u32 % 70;
                    let checked = [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b), a.checked_shl(n), a.checked_pow(n)];
                    (
                        checked.map(|result| flat(result)),
                        [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_neg(), a.overflowing_shr(n)],
                        [a.saturating_add(b), a.saturating_sub(b), a.saturating_mul(b), a.saturating_pow(n), a.wrapping_pow(n)],
                    )
                }

                fn bits(a: $type, b: $type) -> ([u32; 6], [$type; 4], u8, (bool, u32)) {
                    (
                        [a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros(), a.leading_ones(), a.trailing_ones()],
                        [a.reverse_bits(), a.swap_bytes(), $type::from_be_bytes(a.to_le_bytes()), $type::from_le_bytes(b.to_be_bytes())],
                        a.to_le_bytes()[b as usize % size_of::<$type>()],
                        flat(a.checked_ilog2()),
                    )
                }

                fn rounding(a: $type, b: $type) -> ([$type; 4], u64, i8) {
                    ([a.div_euclid(b), a.rem_euclid(b), a.midpoint(b), a.clamp(2, 40)], a.abs_diff(b) as u64, a.cmp(&b) as i8)
                }

                fn roots(a: $type, b: $type) -> ($type, u32, u32, u32) {
                    (a.isqrt(), a.ilog2(), a.ilog10(), a.ilog(b))
                }
            }
        }
    )*};
}
integers!(of_u8 u8 of_i16 i16 of_u32 u32 of_i32 i32 of_u64 u64 of_i64 i64);

conform! {
    fn unsigned_only(a: u32, b: u32) -> ([u32; 4], [(bool, u32); 2], [bool; 2], [(u32, bool); 2]) {
        let signed = b.cast_signed();
        (
            [a.div_ceil(b | 1), (a / 2).next_multiple_of(b / 2 + 1), a.wrapping_add_signed(signed), a.saturating_add_signed(signed)],
            [flat(a.checked_next_power_of_two()), flat(a.checked_add_signed(signed))],
            [a.is_power_of_two(), a.is_multiple_of(b)],
            [a.carrying_add(b, a & 1 == 1), a.borrowing_sub(b, a & 1 == 1)],
        )
    }

    fn signed_only(a: i8, b: i8) -> ([i8; 4], u8, (bool, i8), [bool; 2]) {
        ([a.signum(), a.saturating_abs(), a.saturating_neg(), a.saturating_div(b | 1)], a.unsigned_abs(), flat(a.checked_abs()), [a.is_positive(), a.is_negative()])
    }

    fn wide_products(a: u64, b: u64) -> (u64, i64, u64) {
        let product = u128::from(a) * u128::from(b);
        ((product >> 64) as u64, ((a as i64 as i128 * b as i64 as i128) >> 64) as i64, (product % 0xffff_ffff_ffff_ffc5) as u64)
    }

    fn wide_methods(a: i64, b: u64) -> ([u32; 3], [i128; 5], (i128, bool)) {
        let x = i128::from(a) << 64 | i128::from(b);
        (
            [x.count_ones(), x.leading_zeros(), x.trailing_zeros()],
            [x.reverse_bits(), x.swap_bytes(), x.rotate_left(b as u32), x.min(b.into()), x.saturating_add(x)],
            x.overflowing_mul(a.into()),
        )
    }

    fn conversions(a: i32, b: u64) -> ((bool, u8), (bool, u64), (bool, i32), f64, f32, i64) {
        let narrowed: Result<i32, _> = b.try_into();
        (flat(u8::try_from(a).ok()), flat(u64::try_from(a).ok()), flat(narrowed.ok()), f64::from(a), f32::from(b > 2), a.into())
    }
}

macro_rules! mixed_signs {
    ($($name:ident $signed:ident $unsigned:ident)*) => {$(
        conform! {
            fn $name(a: $signed, b: $unsigned) -> ([(bool, $signed); 5], [$signed; 5], [(bool, $unsigned); 3], [$unsigned; 4], (bool, u32)) {
                let (same, nonzero) = (b as $signed, b as $signed | 1);
                (
                    [a.checked_add_unsigned(b), a.checked_sub_unsigned(b), a.checked_div_euclid(same), a.checked_rem_euclid(same), a.checked_isqrt()].map(|it| flat(it)),
                    [a.saturating_add_unsigned(b), a.saturating_sub_unsigned(b), a.wrapping_sub_unsigned(b), a.wrapping_div_euclid(nonzero), a.wrapping_rem_euclid(nonzero)],
                    [b.checked_add_signed(a), b.checked_sub_signed(a), b.checked_next_multiple_of(a as $unsigned)].map(|it| flat(it)),
                    [b.saturating_add_signed(a), b.saturating_sub_signed(a), b.wrapping_add_signed(a), b.wrapping_sub_signed(a)],
                    flat(a.checked_ilog10()),
                )
            }
        }
    )*};
}
mixed_signs!(mixed_bytes i8 u8 mixed_words i32 u32);
