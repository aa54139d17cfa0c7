//! Integer arithmetic and bit manipulation.

use half::f16;

use super::Arithmetic;
use super::convert::pair;

/// The operations whose result may be independent of a source word.
pub(super) fn bitwise(name: &str) -> Option<Arithmetic> {
    Some(match name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => lanewise!(|a: u32| -> u32 { a }),
        "mov_b64" => lanewise!(|a: u64| -> u64 { a }),
        "mov_b16" => lanewise!(|a: u16| -> u16 { a }),
        "cndmask_b32" => lanewise!(|a: u32, b: u32, take: bool| -> u32 { if take { b } else { a } }),
        "cndmask_b16" => lanewise!(|a: u16, b: u16, take: bool| -> u16 { if take { b } else { a } }),
        "not_b32" => lanewise!(|a: u32| -> u32 { !a }),
        "and_b32" => lanewise!(|a: u32, b: u32| -> u32 { a & b }),
        "or_b32" => lanewise!(|a: u32, b: u32| -> u32 { a | b }),
        "xor_b32" => lanewise!(|a: u32, b: u32| -> u32 { a ^ b }),
        "xnor_b32" => lanewise!(|a: u32, b: u32| -> u32 { !(a ^ b) }),
        "not_b16" => lanewise!(|a: u16| -> u16 { !a }),
        "and_b16" => lanewise!(|a: u16, b: u16| -> u16 { a & b }),
        "or_b16" => lanewise!(|a: u16, b: u16| -> u16 { a | b }),
        "xor_b16" => lanewise!(|a: u16, b: u16| -> u16 { a ^ b }),
        "or3_b32" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { a | b | c }),
        "xor3_b32" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { a ^ b ^ c }),
        "and_or_b32" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { a & b | c }),
        "bfi_b32" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { a & b | !a & c }),
        "bitop3_b32" => lanewise!(s: |a: u32, b: u32, c: u32| -> u32 { truth_table(s.table, a, b, c) }),
        "bitop3_b16" => {
            lanewise!(s: |a: u16, b: u16, c: u16| -> u16 { truth_table(s.table, a.into(), b.into(), c.into()) as u16 })
        }
        "lshlrev_b32" => lanewise!(|by: u32, a: u32| -> u32 { a << (by & 31) }),
        "lshrrev_b32" => lanewise!(|by: u32, a: u32| -> u32 { a >> (by & 31) }),
        "ashrrev_i32" => lanewise!(|by: u32, a: i32| -> i32 { a >> (by & 31) }),
        "lshlrev_b64" => lanewise!(|by: u32, a: u64| -> u64 { a << (by & 63) }),
        "lshrrev_b64" => lanewise!(|by: u32, a: u64| -> u64 { a >> (by & 63) }),
        "ashrrev_i64" => lanewise!(|by: u32, a: i64| -> i64 { a >> (by & 63) }),
        "lshlrev_b16" => lanewise!(|by: u16, a: u16| -> u16 { a << (by & 15) }),
        "lshrrev_b16" => lanewise!(|by: u16, a: u16| -> u16 { a >> (by & 15) }),
        "ashrrev_i16" => lanewise!(|by: u16, a: i16| -> i16 { a >> (by & 15) }),
        "lshl_or_b32" => lanewise!(|a: u32, by: u32, c: u32| -> u32 { a << (by & 31) | c }),
        "lshl_add_u64" => lanewise!(|a: u64, by: u32, c: u64| -> u64 { (a << (by & 7)).wrapping_add(c) }),
        "bfe_u32" => lanewise!(|a: u32, at: u32, width: u32| -> u32 { a >> (at & 31) & ones(width) }),
        "bfe_i32" => lanewise!(|a: i32, at: u32, width: u32| -> i32 {
            (a >> (at & 31)).unbounded_shl(32 - (width & 31)).wrapping_shr(32 - (width & 31))
        }),
        "alignbit_b32" => lanewise!(|a: u32, b: u32, by: u32| -> u32 { (join(a, b) >> (by & 31)) as u32 }),
        "alignbyte_b32" => lanewise!(|a: u32, b: u32, by: u32| -> u32 { (join(a, b) >> (8 * (by & 3))) as u32 }),
        "perm_b32" => lanewise!(|a: u32, b: u32, selectors: u32| -> u32 { permute_bytes(join(a, b), selectors) }),
        "pack_b32_f16" => lanewise!(|a: f16, b: f16| -> u32 { pair(a.to_bits(), b.to_bits()) }),
        "mul_lo_u32" => lanewise!(|a: u32, b: u32| -> u32 { a.wrapping_mul(b) }),
        "mad_u64_u32" | "mad_co_u64_u32" => {
            lanewise!(|a: u32, b: u32, c: u64| -> (u64, bool) { (a as u64 * b as u64).overflowing_add(c) })
        }
        "mad_i64_i32" | "mad_co_i64_i32" => lanewise!(|a: i32, b: i32, c: i64| -> (i64, bool) {
            let sum = (a as i64 * b as i64) as i128 + c as i128;
            (sum as i64, sum < 0)
        }),
        _ => return None,
    })
}

macro_rules! ordering {
    ($stem:expr, $type:ty) => {
        match $stem {
            "min" => lanewise!(|a: $type, b: $type| -> $type { a.min(b) }),
            "max" => lanewise!(|a: $type, b: $type| -> $type { a.max(b) }),
            "min3" => lanewise!(|a: $type, b: $type, c: $type| -> $type { a.min(b).min(c) }),
            "max3" => lanewise!(|a: $type, b: $type, c: $type| -> $type { a.max(b).max(c) }),
            "med3" => lanewise!(|a: $type, b: $type, c: $type| -> $type { a.min(b).max(a.max(b).min(c)) }),
            "minmax" => lanewise!(|a: $type, b: $type, c: $type| -> $type { a.min(b).max(c) }),
            "maxmin" => lanewise!(|a: $type, b: $type, c: $type| -> $type { a.max(b).min(c) }),
            _ => return None,
        }
    };
}

pub(super) fn numeric(name: &str) -> Option<Arithmetic> {
    Some(match name.replace("_nc_", "_").as_str() {
        "add_u32" | "add_i32" => lanewise!(|a: u32, b: u32| -> u32 { a.wrapping_add(b) }),
        "sub_u32" | "sub_i32" => lanewise!(|a: u32, b: u32| -> u32 { a.wrapping_sub(b) }),
        "subrev_u32" => lanewise!(|a: u32, b: u32| -> u32 { b.wrapping_sub(a) }),
        "add_co_u32" => lanewise!(|a: u32, b: u32| -> (u32, bool) { a.overflowing_add(b) }),
        "sub_co_u32" => lanewise!(|a: u32, b: u32| -> (u32, bool) { a.overflowing_sub(b) }),
        "subrev_co_u32" => lanewise!(|a: u32, b: u32| -> (u32, bool) { b.overflowing_sub(a) }),
        "addc_co_u32" | "add_co_ci_u32" => lanewise!(|a: u32, b: u32, c: bool| -> (u32, bool) { a.carrying_add(b, c) }),
        "subb_co_u32" | "sub_co_ci_u32" => {
            lanewise!(|a: u32, b: u32, c: bool| -> (u32, bool) { a.borrowing_sub(b, c) })
        }
        "subbrev_co_u32" | "subrev_co_ci_u32" => {
            lanewise!(|a: u32, b: u32, c: bool| -> (u32, bool) { b.borrowing_sub(a, c) })
        }
        "add3_u32" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { a.wrapping_add(b).wrapping_add(c) }),
        "xad_u32" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { (a ^ b).wrapping_add(c) }),
        "sad_u32" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { a.abs_diff(b).wrapping_add(c) }),
        "sad_u16" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { sum_of_differences(a, b, 16).wrapping_add(c) }),
        "sad_u8" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { sum_of_differences(a, b, 8).wrapping_add(c) }),
        "sat_pk_u8_i16" => lanewise!(|a: i32| -> u16 { saturated_bytes([a << 16 >> 16, a >> 16], 0) }),
        "ashr_pk_u8_i32" => {
            lanewise!(|a: i32, b: i32, by: u32| -> u16 { saturated_bytes([a >> (by & 31), b >> (by & 31)], 0) })
        }
        "ashr_pk_i8_i32" => {
            lanewise!(|a: i32, b: i32, by: u32| -> u16 { saturated_bytes([a >> (by & 31), b >> (by & 31)], -128) })
        }
        "lshl_add_u32" => lanewise!(|a: u32, by: u32, c: u32| -> u32 { (a << (by & 31)).wrapping_add(c) }),
        "add_lshl_u32" => lanewise!(|a: u32, b: u32, by: u32| -> u32 { a.wrapping_add(b) << (by & 31) }),
        "mul_hi_u32" => lanewise!(|a: u32, b: u32| -> u32 { ((a as u64 * b as u64) >> 32) as u32 }),
        "mul_hi_i32" => lanewise!(|a: i32, b: i32| -> i32 { ((a as i64 * b as i64) >> 32) as i32 }),
        "mul_u32_u24" => lanewise!(|a: u32, b: u32| -> u32 { unsigned_product(a, b) as u32 }),
        "mul_i32_i24" => lanewise!(|a: i32, b: i32| -> i32 { signed_product(a, b) as i32 }),
        "mul_hi_u32_u24" => lanewise!(|a: u32, b: u32| -> u32 { (unsigned_product(a, b) >> 32) as u32 }),
        "mul_hi_i32_i24" => lanewise!(|a: i32, b: i32| -> i32 { (signed_product(a, b) >> 32) as i32 }),
        "mad_u32_u24" => lanewise!(|a: u32, b: u32, c: u32| -> u32 { (unsigned_product(a, b) as u32).wrapping_add(c) }),
        "mad_i32_i24" => lanewise!(|a: i32, b: i32, c: i32| -> i32 { (signed_product(a, b) as i32).wrapping_add(c) }),
        "mad_u32_u16" => lanewise!(|a: u16, b: u16, c: u32| -> u32 { (a as u32 * b as u32).wrapping_add(c) }),
        "mad_i32_i16" => lanewise!(|a: i16, b: i16, c: i32| -> i32 { (a as i32 * b as i32).wrapping_add(c) }),
        "add_u16" | "add_i16" => lanewise!(|a: u16, b: u16| -> u16 { a.wrapping_add(b) }),
        "sub_u16" | "sub_i16" => lanewise!(|a: u16, b: u16| -> u16 { a.wrapping_sub(b) }),
        "subrev_u16" => lanewise!(|a: u16, b: u16| -> u16 { b.wrapping_sub(a) }),
        "mul_lo_u16" => lanewise!(|a: u16, b: u16| -> u16 { a.wrapping_mul(b) }),
        "mad_u16" | "mad_i16" => lanewise!(|a: u16, b: u16, c: u16| -> u16 { a.wrapping_mul(b).wrapping_add(c) }),
        "bfm_b32" => lanewise!(|width: u32, at: u32| -> u32 { ones(width) << (at & 31) }),
        "bfrev_b32" => lanewise!(|a: u32| -> u32 { a.reverse_bits() }),
        "bcnt_u32_b32" => lanewise!(|a: u32, b: u32| -> u32 { a.count_ones().wrapping_add(b) }),
        // The third source, which the instruction does not name, is the lane's number.
        "mbcnt_lo_u32_b32" => lanewise!(|a: u32, b: u32, lane: u32| -> u32 { count_below(a, lane).wrapping_add(b) }),
        "mbcnt_hi_u32_b32" => {
            lanewise!(|a: u32, b: u32, lane: u32| -> u32 { count_below(a, lane.saturating_sub(32)).wrapping_add(b) })
        }
        "ffbh_u32" | "clz_i32_u32" => lanewise!(|a: u32| -> u32 { position(a.leading_zeros()) }),
        "ffbl_b32" | "ctz_i32_b32" => lanewise!(|a: u32| -> u32 { position(a.trailing_zeros()) }),
        "ffbh_i32" | "cls_i32" => lanewise!(|a: i32| -> u32 { position((a ^ a >> 31).leading_zeros()) }),
        name => match name.rsplit_once('_')? {
            (stem, "u32") => ordering!(stem, u32),
            (stem, "i32") => ordering!(stem, i32),
            (stem, "u16") => ordering!(stem, u16),
            (stem, "i16") => ordering!(stem, i16),
            _ => return None,
        },
    })
}

/// What the `clamp` bit makes of an integer operation.
pub(super) fn saturating(name: &str) -> Option<Arithmetic> {
    Some(match name.replace("_nc_", "_").as_str() {
        "add_u32" | "add_co_u32" => lanewise!(|a: u32, b: u32| -> (u32, bool) { (a.saturating_add(b), a > !b) }),
        "sub_u32" | "sub_co_u32" => lanewise!(|a: u32, b: u32| -> (u32, bool) { (a.saturating_sub(b), b > a) }),
        "subrev_u32" | "subrev_co_u32" => lanewise!(|a: u32, b: u32| -> (u32, bool) { (b.saturating_sub(a), a > b) }),
        "add_i32" => lanewise!(|a: i32, b: i32| -> i32 { a.saturating_add(b) }),
        "sub_i32" => lanewise!(|a: i32, b: i32| -> i32 { a.saturating_sub(b) }),
        "add_u16" => lanewise!(|a: u16, b: u16| -> u16 { a.saturating_add(b) }),
        "sub_u16" => lanewise!(|a: u16, b: u16| -> u16 { a.saturating_sub(b) }),
        "subrev_u16" => lanewise!(|a: u16, b: u16| -> u16 { b.saturating_sub(a) }),
        "add_i16" => lanewise!(|a: i16, b: i16| -> i16 { a.saturating_add(b) }),
        "sub_i16" => lanewise!(|a: i16, b: i16| -> i16 { a.saturating_sub(b) }),
        "mad_u16" => lanewise!(|a: u16, b: u16, c: u16| -> u16 { a.saturating_mul(b).saturating_add(c) }),
        "mad_i16" => lanewise!(|a: i16, b: i16, c: i16| -> i16 {
            (a as i32 * b as i32 + c as i32).clamp(-0x8000, 0x7fff) as i16
        }),
        _ => return None,
    })
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn ones(width: u32) -> u32 {
    (1 << (width & 31)) - 1
}

fn count_below(mask: u32, bit: u32) -> u32 {
    (mask & !u32::MAX.unbounded_shl(bit)).count_ones()
}

fn position(zeros: u32) -> u32 {
    if zeros == 32 { !0 } else { zeros }
}

fn unsigned_product(a: u32, b: u32) -> u64 {
    u64::from(a & 0xff_ffff) * u64::from(b & 0xff_ffff)
}

fn signed_product(a: i32, b: i32) -> i64 {
    i64::from(a << 8 >> 8) * i64::from(b << 8 >> 8)
}

fn sum_of_differences(a: u32, b: u32, bits: usize) -> u32 {
    let part = |word: u32, shift: usize| word >> shift & ones(bits as u32);
    (0..32).step_by(bits).map(|shift| part(a, shift).abs_diff(part(b, shift))).sum()
}

fn saturated_bytes(values: [i32; 2], least: i32) -> u16 {
    u16::from_le_bytes(values.map(|value| value.clamp(least, least + 255) as u8))
}

fn truth_table(table: u8, a: u32, b: u32, c: u32) -> u32 {
    let literal = |value: u32, is_set: u8| if is_set != 0 { value } else { !value };
    let terms = (0..8).filter(|row| table >> row & 1 != 0);
    terms.fold(0, |sum, row| sum | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1))
}

fn permute_bytes(bytes: u64, selectors: u32) -> u32 {
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match selector {
        0..8 => (bytes >> (8 * selector)) as u8,
        8..12 => (bytes >> (16 * (selector - 8) + 15)) as u8 % 2 * 0xff,
        12 => 0,
        _ => 0xff,
    }))
}
