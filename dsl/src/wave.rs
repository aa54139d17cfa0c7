//! Operations across the lanes of a wave: the 32 or 64 work-items that run in lock step.
//!
//! A lane is *active* if its work-item exists and is at the same call. Values of any type travel in registers, 32 bits
//! at a time, and a pointer keeps its kind of memory.

use std::num::Wrapping;
use std::ops::Add;

use half::{bf16, f16};
use num_complex::Complex;
use wavesmith_backend::mir::Constant;
use wavesmith_macros::{device_only, mirror};

use crate::library::intrinsics::zeroed;

#[mirror]
fn lane_word() -> u32 {
    intrinsic!(Op::LaneId)
}

#[mirror]
fn size_word() -> u32 {
    intrinsic!(Op::WaveSize)
}

/// `value` as lane `source % size()` has it, if that lane is active.
#[mirror]
fn gather<T>(value: T, source: u32) -> T {
    intrinsic!(Intrinsic::Shuffle)
}

/// Whether lane `source % size()` is active.
#[mirror]
fn is_active(source: u32) -> bool {
    intrinsic!(Op::IsLaneActive)
}

/// `value` as lane `source` has it, if that `is_in_range` and active.
#[mirror]
fn gather_or<T>(value: T, source: u32, is_in_range: bool, fallback: T) -> T {
    let gathered = gather(value, source);
    if is_in_range & is_active(source) { gathered } else { fallback }
}

/// This work-item's position in its wave.
#[device_only]
pub fn lane() -> usize {
    lane_word() as usize
}

/// The number of lanes in a wave, active or not: 32 or 64.
#[device_only]
pub fn size() -> usize {
    size_word() as usize
}

/// `value` as `lane` has it, or `fallback` if that lane is inactive or out of range.
#[device_only]
pub fn shuffle_or<T: Copy>(value: T, lane: usize, fallback: T) -> T {
    gather_or(value, lane as u32, lane < size(), fallback)
}

/// `value` as `lane` has it, or the caller's own if that lane is inactive or out of range.
#[device_only]
pub fn shuffle<T: Copy>(value: T, lane: usize) -> T {
    shuffle_or(value, lane, value)
}

/// A [`shuffle`] from `lane() ^ mask`.
#[device_only]
pub fn shuffle_xor<T: Copy>(value: T, mask: usize) -> T {
    gather_or(value, lane_word() ^ mask as u32, mask < size(), value)
}

/// A [`shuffle`] from `lane() - distance`: values move to higher lanes.
#[device_only]
pub fn shuffle_up<T: Copy>(value: T, distance: usize) -> T {
    gather_or(value, lane_word() - distance as u32, distance <= lane(), value)
}

/// A [`shuffle`] from `lane() + distance`: values move to lower lanes.
#[device_only]
pub fn shuffle_down<T: Copy>(value: T, distance: usize) -> T {
    let source = lane_word() + distance as u32;
    gather_or(value, source, (distance < size()) & (source < size_word()), value)
}

/// A [`shuffle`] from the same position in the other half of the wave.
#[device_only]
pub fn swap_halves<T: Copy>(value: T) -> T {
    shuffle_xor(value, size() / 2)
}

/// `value` as the first active lane has it.
#[device_only]
pub fn broadcast_first<T: Copy>(value: T) -> T {
    intrinsic!(Intrinsic::ReadFirstLane)
}

/// A bit for each active lane in which `condition` holds, lane 0 lowest.
#[device_only]
pub fn ballot(condition: bool) -> u64 {
    intrinsic!(Op::Ballot)
}

/// Whether `condition` holds in some active lane.
#[device_only]
pub fn any(condition: bool) -> bool {
    ballot(condition) != 0
}

/// Whether `condition` holds in every active lane.
#[device_only]
pub fn all(condition: bool) -> bool {
    !any(!condition)
}

/// Runs `body` with every lane on, and gives each caller its result.
///
/// The active lanes pass `value`, and the others the `inactive` of the first active lane. In those others, whatever
/// else `body` captures is unspecified unless it is the same in all lanes, and their stores do happen. A panic in
/// one of them is reported as the first active lane's, and stops the whole wave.
#[device_only]
pub fn whole<T: Copy, R>(value: T, inactive: T, body: impl FnOnce(T) -> R) -> R {
    #[mirror]
    fn enter<T, R, F: FnOnce(T) -> R>(value: T, inactive: T, body: F) -> R {
        intrinsic!(Builtin::WholeWave)
    }
    enter(value, broadcast_first(inactive), body)
}

/// Combines neighbouring lanes, then neighbouring pairs, and so on, with the lower on the left. Every lane is on.
///
/// Only the last lane's result is read. The back end sees which lanes that depends on, and picks moves that are right
/// for those alone.
#[mirror]
fn reduce<T: Copy, F: Fn(T, T) -> T>(mut value: T, combine: F) -> T {
    for half in [1u32, 2, 4, 8, 16, 32] {
        if half < size_word() {
            value = combine(gather(value, lane_word() ^ half), value);
        }
    }
    gather(value, size_word() - 1)
}

/// Whether `T` is one of these types.
macro_rules! is_among {
    ($($type:ty)*) => { [$(typeid::of::<$type>()),*].contains(&typeid::of::<T>()) };
}

fn is_primitive_float<T>() -> bool {
    is_among!(f32 f64)
}

fn is_primitive_integer<T>() -> bool {
    is_among!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize)
}

/// Whether `T` is `f32` or `f64`. It is a constant, so a branch on it may use operations that no other type has.
#[mirror]
fn is_float<T>() -> bool {
    intrinsic!(Builtin::Value(|| Some(Constant::Bits(is_primitive_float::<T>().into()))))
}

/// The same for the integers of up to 64 bits.
#[mirror]
fn is_integer<T>() -> bool {
    intrinsic!(Builtin::Value(|| Some(Constant::Bits(is_primitive_integer::<T>().into()))))
}

#[mirror]
fn float_min<T>(a: T, b: T) -> T {
    intrinsic!(Op::FMin)
}

#[mirror]
fn float_max<T>(a: T, b: T) -> T {
    intrinsic!(Op::FMax)
}

#[mirror]
fn float_quotient<T>(a: T, b: T) -> T {
    intrinsic!(Op::FDiv)
}

#[mirror]
fn integer_difference<T>(a: T, b: T) -> T {
    intrinsic!(Op::Sub)
}

/// The same float, unless it is a signalling NaN. A minimum or maximum of quiet floats is one instruction.
#[mirror]
fn quiet<T>(float: T) -> T {
    let nan = float_quotient(zeroed(), zeroed());
    float_max(float, nan)
}

/// Whether `T` is one of the library's numbers, whose `+` cannot panic and for which zero bytes add nothing.
fn is_number<T>() -> bool {
    macro_rules! identities {
        ($($type:ty)*) => { [$(typeid::of::<$type>(), typeid::of::<Complex<$type>>(), typeid::of::<Wrapping<$type>>()),*] };
    }
    identities!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f16 bf16 f32 f64).contains(&typeid::of::<T>())
}

/// Whether inactive lanes may take part in a sum of `T` as zeros, which is much the faster way. It is a constant.
#[mirror]
fn may_add_zeros<T>() -> bool {
    intrinsic!(Builtin::Value(|| Some(Constant::Bits(is_number::<T>().into()))))
}

/// The tree of [`reduce`], where some lanes have no value. The first lane of each run holds its sum, so that no
/// addition is made twice or the wrong way round.
#[mirror]
fn sum_present<T: Copy + Add<Output = T>>(mut value: T, mut is_present: bool) -> T {
    let lane = lane_word();
    for half in [1u32, 2, 4, 8, 16, 32] {
        if half < size_word() {
            let (upper, is_upper_present) = gather((value, is_present), lane ^ half);
            if (lane % (2 * half) == 0) & is_upper_present {
                value = if is_present { value + upper } else { upper };
                is_present = true;
            }
        }
    }
    broadcast_first(value)
}

/// The sum of `value` over the active lanes, the same in all of them.
///
/// The order is a fixed tree: neighbouring lanes are added, then neighbouring pairs, and so on. Among numbers an inactive
/// lane counts as zero. The `Add` of any other type sees only what comes from active lanes, the lower on its left.
#[device_only]
pub fn sum<T: Copy + Add<Output = T>>(value: T) -> T {
    if may_add_zeros::<T>() {
        return whole(value, zeroed(), |value| reduce(value, |a, b| a + b));
    }
    whole((value, true), (value, false), |(value, is_present)| sum_present(value, is_present))
}

/// The least `value` of the active lanes. A NaN loses to a number.
#[device_only]
pub fn min<T: Copy + PartialOrd + PartialEq>(value: T) -> T {
    if is_float::<T>() {
        return whole(value, value, |value| reduce(quiet(value), |a, b| float_min(a, b)));
    }
    whole(value, value, |value| reduce(value, |a, b| if (b < a) | (a != a) { b } else { a }))
}

/// The greatest `value` of the active lanes. A NaN loses to a number.
#[device_only]
pub fn max<T: Copy + PartialOrd + PartialEq>(value: T) -> T {
    if is_float::<T>() {
        return whole(value, value, |value| reduce(quiet(value), |a, b| float_max(a, b)));
    }
    whole(value, value, |value| reduce(value, |a, b| if (b > a) | (a != a) { b } else { a }))
}

/// As [`scan`], for a type whose sums are the same in any order. It scans each row of 16 lanes, and then carries the totals
/// on, since those are the moves that DPP has.
#[mirror]
fn scan_by_rows<T: Copy + Add<Output = T>>(mut value: T) -> T {
    let lane = lane_word();
    for distance in [1u32, 2, 4, 8] {
        let below = gather(value, lane - distance);
        value = (if lane % 16 >= distance { below } else { zeroed() }) + value;
    }
    for run in [16u32, 32] {
        if run < size_word() {
            let total_below = gather(value, (lane & !(run - 1)) - 1);
            value = (if lane & run != 0 { total_below } else { zeroed() }) + value;
        }
    }
    value
}

/// With every lane on.
#[mirror]
fn scan<T: Copy + Add<Output = T>>(mut value: T) -> T {
    if is_integer::<T>() {
        return scan_by_rows(value);
    }
    for distance in [1u32, 2, 4, 8, 16, 32] {
        if distance < size_word() {
            let below = gather(value, lane_word() - distance);
            value = if lane_word() >= distance { below + value } else { value };
        }
    }
    value
}

/// As [`scan`], where some lanes have no value. It makes only the additions that the sums of the lanes in `wanted` need.
#[mirror]
fn scan_present<T: Copy + Add<Output = T>>(mut value: T, mut is_present: bool, wanted: u64) -> (T, bool) {
    let lane = lane_word();
    for distance in [1u32, 2, 4, 8, 16, 32] {
        if distance < size_word() {
            let (below, is_below_present) = gather((value, is_present), lane - distance);
            // The later steps carry this sum to the lanes that are a multiple of twice the distance further on.
            let receivers = u64::MAX / (u64::MAX >> (64 - 2 * distance));
            if (lane >= distance) & is_below_present & ((wanted >> lane) & receivers != 0) {
                value = if is_present { below + value } else { below };
                is_present = true;
            }
        }
    }
    (value, is_present)
}

/// The sum of `value` over the active lanes up to and including the caller.
///
/// The order is fixed: each lane adds the value from 1 lane below it, then the partial sum from 2 below, from 4, and so
/// on. Inactive lanes count as they do in [`sum`].
#[device_only]
pub fn inclusive_sum<T: Copy + Add<Output = T>>(value: T) -> T {
    if may_add_zeros::<T>() {
        return whole(value, zeroed(), |value| scan(value));
    }
    let active = ballot(true);
    whole((value, true), (value, false), |(value, is_present)| scan_present(value, is_present, active).0)
}

/// The [`inclusive_sum`] of the lane below the caller, active or not. With no active lane below, its bytes are all zero.
#[device_only]
pub fn exclusive_sum<T: Copy + Add<Output = T>>(value: T) -> T {
    if is_integer::<T>() {
        return integer_difference(inclusive_sum(value), value);
    }
    if may_add_zeros::<T>() {
        return whole(value, zeroed(), |value| {
            let below = gather(scan(value), lane_word() - 1);
            if lane_word() == 0 { zeroed() } else { below }
        });
    }
    let wanted = ballot(true) >> 1;
    whole((value, true), (value, false), |(value, is_present)| {
        let (below, is_below_present) = gather(scan_present(value, is_present, wanted), lane_word() - 1);
        if (lane_word() > 0) & is_below_present { below } else { zeroed() }
    })
}
