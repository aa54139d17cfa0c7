//! `Option`, `Result`, `Ordering`, slices and arrays.

#![allow(
    clippy::redundant_closure,
    clippy::type_complexity,
    clippy::unnecessary_lazy_evaluations,
    reason = "each method is spelled out, to be tested"
)]

use std::{array, cmp, mem};

use wavesmith::prelude::*;

use crate::harness::{conform, simulators};
use crate::integers::flat;

#[device]
fn odd(value: u8) -> Option<u8> {
    (value % 2 == 1).then_some(value)
}

#[device]
fn small(value: u8) -> Result<u8, i16> {
    if value < 10 { Ok(value) } else { Err(-i16::from(value)) }
}

#[device]
fn digest(slice: &[u32]) -> u32 {
    slice.iter().fold(1, |digest: u32, &element| digest.wrapping_mul(31).wrapping_add(element))
}

conform! {
    fn options(a: u8, b: u8) -> ([(bool, u8); 10], [u8; 4], [bool; 4]) {
        let (x, y) = (odd(a), odd(b));
        let combined = [
            x.and(y), x.or(y), x.xor(y), x.or_else(|| odd(b / 2)), x.and_then(|x| odd(x / 2)), x.filter(|&x| x > b),
            x.map(|x| x ^ b), x.zip(y).map(|(x, y)| x & y), x.as_ref().copied(), (b > 3).then_some(x).flatten(),
        ];
        (
            combined.map(|option| flat(option)),
            [x.unwrap_or(b), x.unwrap_or_else(|| !b), x.map_or(7, |x| !x), x.map_or_else(|| b / 3, |x| x / 3)],
            [x == y, x.is_none(), x.is_some_and(|x| x < b), x.is_none_or(|x| x < b)],
        )
    }

    fn options_in_place(a: u8, b: u8) -> [(bool, u8); 4] {
        let (mut x, mut y) = (odd(a), odd(b));
        let (taken, replaced) = (x.take(), y.replace(a));
        *x.get_or_insert(b) ^= 1;
        if let Some(y) = y.as_mut() {
            *y ^= 2;
        }
        [flat(x), flat(y), flat(taken), flat(replaced)]
    }

    fn results(a: u8, b: u8) -> ([(bool, u8); 4], [(bool, i16); 3], u8, [bool; 3]) {
        let (x, y) = (small(a), small(b));
        (
            [flat(x.and(y).ok()), flat(x.or(y).ok()), flat(x.map(|x| x ^ b).ok()), flat(x.or_else(|e| small(e as u8)).ok())],
            [flat(x.and_then(|x| small(x * 3)).err()), flat(x.map_err(|e| e * 2).err()), flat(odd(b).ok_or(-1).and(x).err())],
            x.unwrap_or_else(|error| error as u8) ^ y.unwrap_or(9),
            [x == y, x.is_ok(), y.is_err()],
        )
    }

    fn orderings(a: i8, b: i8) -> ([i8; 5], [bool; 6], [i8; 2]) {
        let order = a.cmp(&b);
        let partial = f32::from(a).sqrt().partial_cmp(&f32::from(b));
        (
            [order.reverse() as i8, (a & 1).cmp(&(b & 1)).then(order) as i8, (a & 2, b).cmp(&(b & 2, a)) as i8, partial.map_or(9, |order| order as i8), (a < 0).cmp(&(b < 0)) as i8],
            [order.is_lt(), order.is_ge(), order == cmp::Ordering::Equal, (a & 1, a) < (b & 1, b), (a, 1) == (b, 1), [a, b] != [b, a]],
            [cmp::min(a, b), cmp::max(a, b)],
        )
    }

    fn options_and_results_are_ordered(a: u8, b: u8) -> ([bool; 2], [i8; 2]) {
        ([odd(a) < odd(b), small(a) >= small(b)], [odd(a).cmp(&odd(b)) as i8, small(a).cmp(&small(b)) as i8])
    }

    fn slice_elements(a: u8, b: usize) -> ([u32; 6], bool, (bool, usize)) {
        let array = [2, 3, 5, 5, 11, 32];
        let slice = &array[..usize::from(a % 7)];
        let found = slice.binary_search(&(b as u32));
        (
            [
                *slice.get(b).unwrap_or(&0),
                slice.first().copied().unwrap_or(1),
                slice.last().map_or(1, |last| *last),
                slice.split_first().map_or(0, |(first, rest)| first ^ digest(rest)),
                slice.split_last().map_or(0, |(last, rest)| last ^ digest(rest)),
                <[u32; 3]>::try_from(slice).map_or(0, |three| three[2]),
            ],
            slice.contains(&(b as u32)),
            (found.is_ok(), found.unwrap_or_else(|index| index)),
        )
    }

    fn unchecked_elements(a: u8, b: usize) -> [u8; 4] {
        let mut bytes = [a, 1, 2, 3];
        // SAFETY: every index is below 4.
        unsafe { *bytes.get_unchecked_mut(b % 4) = *bytes.get_unchecked(b % 3..).get_unchecked(1) };
        bytes
    }

    fn sub_slices(a: usize, b: usize) -> [(bool, u32); 6] {
        let array: [u32; 7] = array::from_fn(|index| (index * index) as u32);
        [array.get(a..b), array.get(a..=b), array.get(a..), array.get(..b), array.get(..=b), array.get(..)]
            .map(|part| flat(part.map(|part| digest(part))))
    }

    fn slices_in_place(a: u8, b: u8) -> [u32; 8] {
        let (mut array, a, b) = ([1, 2, 3, 4, 5, 6, 7, 8], usize::from(a % 8), usize::from(b % 8));
        array.swap(a, b);
        array[a..].reverse();
        let (front, back) = array.split_at_mut(b);
        if let (Some(x), Some(y)) = (front.last_mut(), back.get_mut(1)) {
            mem::swap(x, y);
        }
        front[..b / 3].fill(mem::take(&mut back[0]));
        array[a / 2..a / 2 + 2].copy_from_slice(&[20, 30]);
        array
    }
}

#[test]
fn a_reference_may_be_to_memory_or_to_a_constant() {
    #[kernel]
    fn padded(x: &[u32], y: &mut [u32]) {
        let i = global_id().x;
        y[i] = *x.get(i).unwrap_or(&9);
    }
    for device in simulators() {
        let mut y = device.zeros(4).unwrap();
        padded::launch(&device, Grid::new(1, 4), &device.upload(&[1, 2]).unwrap(), &mut y).unwrap();
        assert_eq!(y.to_vec().unwrap(), [1, 2, 9, 9]);
    }
}

#[test]
fn the_library_panics_with_the_words_of_std_at_the_callers_line() {
    const FIRST_LINE: u32 = line!() + 4;
    #[kernel]
    fn fail(case: u32, x: &mut [u32], a: usize, b: usize) {
        match case {
            0 => x[0] = x[a..b][0],
            1 => x[0] = x[a..=b][0],
            2 => x.split_at_mut(a).0.fill(0),
            3 => x.copy_from_slice(&[1, 2]),
            4 => x[0] = *x.get(a).unwrap(),
            5 => x[0] = *x.get(a).expect("a {brace}"),
            6 => x[0] = small(a as u8).unwrap().into(),
            _ => x[a..] // The panic is on this line.
                .fill(0),
        }
    }
    let device = simulators().next().unwrap();
    for (case, a, b, message) in [
        (0, 5, 6, "range start index 5 out of range for slice of length 4"),
        (0, 1, 6, "range end index 6 out of range for slice of length 4"),
        (0, 3, 2, "slice index starts at 3 but ends at 2"),
        (1, 1, 4, "range end index 4 out of range for slice of length 4"),
        (1, 0, usize::MAX, "range end index 18446744073709551615 out of range for slice of length 4"),
        (2, 5, 0, "mid > len"),
        (3, 0, 0, "source slice length (2) does not match destination slice length (4)"),
        (4, 4, 0, "called `Option::unwrap()` on a `None` value"),
        (5, 4, 0, "a {brace}"),
        (6, 12, 0, "called `Result::unwrap()` on an `Err` value: -12"),
        (7, 5, 0, "range start index 5 out of range for slice of length 4"),
    ] {
        fail::launch(&device, Grid::new(1, 1), case, &mut device.zeros(4).unwrap(), a, b).unwrap();
        let error = device.synchronize().unwrap_err().to_string();
        assert!(
            error.contains(message) && error.contains(&format!("collections.rs:{}:", FIRST_LINE + case)),
            "{error}"
        );
    }
}

conform! {
    fn more_comparisons(a: u8, b: u8) -> ([bool; 5], u8, u8) {
        let (values, found): (_, Result<&u8, ()>) = ([a, b, 3], Ok(&a));
        let compared = [
            values[..a as usize % 4] < values[b as usize % 4..],
            values <= [b, a, 3],
            a.cmp(&b) < cmp::Ordering::Equal,
            (0..a) == (0..b),
            (a, 1, 2, 3, 4, b) < (b, 1, 2, 3, 4, 7),
        ];
        (compared, std::num::Wrapping(a).max(std::num::Wrapping(b)).0, found.copied().unwrap())
    }
}
