//! The methods of slices, tuples and ranges call the comparisons and closures that std's call, in the same order.

#![allow(clippy::partialeq_ne_impl, clippy::non_canonical_partial_ord_impl, reason = "each override is to be seen")]

use std::cmp::Ordering;

use wavesmith::prelude::*;

use crate::harness::conform;

/// A number whose comparisons each add to a running hash.
#[device]
#[derive(Clone, Copy)]
struct Watched {
    value: u8,
    hash: *mut u32,
}

#[device]
impl Watched {
    /// The two values, after noting that `method` was called on them.
    fn called(&self, method: u32, other: &Watched) -> (u8, u8) {
        let call = method << 16 | u32::from(self.value) << 8 | u32::from(other.value);
        // SAFETY: the hash outlives the values, and nothing holds a reference to it.
        unsafe { *self.hash = (*self.hash).wrapping_mul(31).wrapping_add(call) };
        (self.value, other.value)
    }
}

macro_rules! watched {
    ($name:ident { $($number:literal $method:ident -> $result:ty;)* }) => {
        #[device]
        impl $name for Watched {
            $(fn $method(&self, other: &Watched) -> $result {
                let (left, right) = self.called($number, other);
                $name::$method(&left, &right)
            })*
        }
    };
}
watched! { PartialEq { 1 eq -> bool; 2 ne -> bool; } }
watched! { PartialOrd { 3 partial_cmp -> Option<Ordering>; 4 lt -> bool; 5 le -> bool; 6 gt -> bool; 7 ge -> bool; } }
watched! { Ord { 8 cmp -> Ordering; } }

impl Eq for Watched {}

/// Two bits of `bits` in each.
#[device]
fn watched<const N: usize>(bits: u64, hash: *mut u32) -> [Watched; N] {
    std::array::from_fn(|index| Watched { value: (bits >> (2 * index)) as u8 & 3, hash })
}

conform! {
    fn comparisons_of_aggregates(a: u64, b: u64) -> ([bool; 14], u32) {
        let mut hash = 0;
        let pointer: *mut u32 = &mut hash;
        let (x, y) = (watched::<3>(a, pointer), watched::<3>(b, pointer));
        let (left, right) = ((x[2], x[1], x[0]), (y[2], y[1], y[0]));
        let results = [
            left == right, left != right, left < right, left <= right, left > right, left >= right,
            x == y, x[..] != y[..], x < y, x.starts_with(&y[..2]), x.contains(&y[0]), Some(x[0]) < Some(y[0]),
            (x[0]..x[1]).contains(&y[0]), (x[0]..=x[1]).contains(&y[0]),
        ];
        (results, hash)
    }

    fn sorts(a: u64, b: bool) -> ([u8; 5], u32) {
        let mut hash = 0;
        let mut values = watched::<5>(a, &mut hash);
        if b { values.sort() } else { values.sort_unstable_by_key(|&value| value) }
        (values.map(|watched| watched.value), hash)
    }

    fn searches_of_unsorted_slices(a: u64, b: u8) -> ([usize; 2], u32) {
        let mut hash = 0;
        let values = watched::<7>(a, &mut hash);
        let (slice, wanted) = (&values[..usize::from(b % 8)], values[6]);
        let found = slice.binary_search(&wanted).unwrap_or_else(|index| index + 100);
        ([found, slice.partition_point(|value| *value < wanted)], hash)
    }

    fn long_slices_are_checked_in_blocks(a: u8, b: u8) -> (bool, u32) {
        let mut hash = 0;
        let pointer: *mut u32 = &mut hash;
        let values: [Watched; 70] =
            std::array::from_fn(|index| Watched { value: if index == usize::from(a) { 0 } else { index as u8 }, hash: pointer });
        (values[..(usize::from(b) + 2).min(70)].is_sorted(), hash)
    }
}
