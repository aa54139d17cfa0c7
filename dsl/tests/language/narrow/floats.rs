//! Every value of each narrow float, through the forms that the compiler packs or mixes.

use std::array;

use wavesmith::prelude::*;
use wavesmith::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, Float16, dot2};

use super::{agree, scrambled};
use crate::harness::simulators;

/// The bits of each number, with all NaNs alike.
fn bits<T: Into<f32>, const N: usize>(numbers: [T; N]) -> [Option<u32>; N] {
    numbers.map(Into::into).map(|number: f32| (!number.is_nan()).then_some(number.to_bits()))
}

/// Every 16 bits, two to a row, with a partner for each that is either random or special.
fn every_half() -> Vec<[[u16; 2]; 2]> {
    let special = [0, 0x8000, 1, 0x3c00, 0x7c00, 0xfc00, 0x7c01, 0x7e00, 0x7f80, 0x7f81, 0x7fff, 0x7bff];
    let partner = |index: u32| *special.get(scrambled(!index) as usize % 96).unwrap_or(&(scrambled(index) as u16));
    let row = |first: u32| [[first as u16, first as u16 + 1], [partner(first), partner(first + 1)]];
    (0..1 << 16).step_by(2).map(row).collect()
}

macro_rules! arithmetic {
    ($($name:ident $type:ident;)*) => {$(
        #[test]
        fn $name() {
            agree!(&every_half(), bits, |words: [[u16; 2]; 2]| -> [$type; 20] {
                let a = words[0].map($type::from_bits);
                let b = words[1].map($type::from_bits);
                let half = $type::from_f32(0.5);
                let mut row = [$type::ZERO; 20];
                for k in 0..2 {
                    let (x, y) = (a[k].to_f32(), b[k].to_f32());
                    row[k] = a[k] + b[k];
                    row[2 + k] = a[k] * b[1 - k] - b[k] * half;
                    row[4 + k] = a[k] / b[k];
                    row[6 + k] = a[k].max(b[k]);
                    // Either zero may be the greater of the two.
                    row[8 + k] = $type::from_f32(x.max(y)) + $type::ZERO;
                    row[10 + k] = $type::from_f32(x * y + a[1 - k].to_f32());
                    row[12 + k] = $type::from_f32(x * 0.3 - y.abs());
                    row[14 + k] = $type::from_f32(x * ((words[1][k] & 15) as i32 - 8) as f32);
                    row[16 + k] = $type::from_f32(f32::from_bits((words[0][k] as u32) << 16 | words[1][k] as u32));
                }
                row[18] = a.iter().sum::<$type>() * -b[1];
                row[19] = b.into_iter().product();
                row
            });
        }
    )*};
}
arithmetic! {
    f16_arithmetic_gives_the_bits_of_half f16;
    bf16_arithmetic_gives_the_bits_of_half bf16;
}

#[test]
fn sums_in_f16_keep_their_bits_through_a_loop() {
    let number = |index: u32| f16::from_bits(scrambled(index) as u16 & 0xbfff);
    let inputs = Vec::from_iter((0..256).map(|row| array::from_fn(|k| number(8 * row + k as u32))));
    agree!(&inputs, bits, |x: [f16; 8]| -> [f16; 5] {
        let mut sums = [f16::ZERO; 5];
        for _ in 0..x[0].to_bits() % 23 {
            for k in 0..5 {
                sums[k] += x[k] * x[7 - k];
            }
        }
        sums
    });
}

macro_rules! float8 {
    ($($module:ident $type:ident, $fraction_bits:literal, $bias:literal, $max:literal, $beyond:expr;)*) => {$(
        mod $module {
            use super::*;

            /// By the format's definition.
            fn magnitude(bits: u8) -> f32 {
                let exponent = i32::from(bits >> $fraction_bits);
                let fraction = f32::from(bits % (1 << $fraction_bits)) / f32::from(1u8 << $fraction_bits);
                (fraction + if exponent == 0 { 0.0 } else { 1.0 }) * 2f32.powi(exponent.max(1) - $bias)
            }

            #[test]
            fn the_host_rounds_to_the_nearest_number_of_the_format() {
                let greatest = $type::MAX.to_bits();
                assert_eq!([$type::MIN, $type::ONE, $type::MAX].map(f32::from), [-$max, 1.0, $max]);
                for below in 0..=greatest {
                    assert_eq!($type::from_bits(below).to_f32(), magnitude(below));
                    assert_eq!((-$type::from_bits(below)).to_f32(), -magnitude(below));
                    let tie = magnitude(below).midpoint(magnitude(below + 1));
                    let rounded = [tie.next_down(), tie, tie.next_up()].map(|value| $type::from_f32(value).to_bits());
                    assert_eq!(rounded, [below, below.next_multiple_of(2), below + 1]);
                }
                let extremes = [-1e30, f32::NEG_INFINITY, f32::NAN];
                assert_eq!(bits(extremes.map($type::from_f32)), bits([-$beyond, -$beyond, f32::NAN]));
                assert_eq!(bits(extremes.map($type::from_f32_saturating)), bits([-$max, -$max, f32::NAN]));
            }

            #[test]
            fn every_value_widens_from_every_byte() {
                let word = |first: u8| [0, 67, 128, 201].map(|step| $type::from_bits(first.wrapping_add(step)));
                agree!(&Vec::from_iter((0..=255).map(word)), bits, |x: [$type; 4]| -> [f32; 6] {
                    let flags = (x[0] < x[1]) as u8 + 2 * (x[2] == -x[0]) as u8 + 4 * x[3].is_nan() as u8;
                    let [a, b, c, d] = x.map(f32::from);
                    [a, b, c, d, a * d + c, flags as f32]
                });
            }

            /// The upper half of an `f32` has each tie, and the lower half decides which way its neighbours go.
            #[test]
            fn every_tie_and_its_neighbours_round() {
                let around = |upper: u32| [0, 1, u32::MAX].map(|step| f32::from_bits((upper << 16).wrapping_add(step)));
                agree!(&Vec::from_iter((0..1 << 16).step_by(8).map(around)), bits, |x: [f32; 3]| -> [$type; 5] {
                    let [a, b, c] = x.map($type::from_f32);
                    [a, b, c, $type::from_f32_saturating(x[0]), $type::from_f32(-x[1])]
                });
            }
        }
    )*};
}
float8! {
    e4m3 F8E4M3, 3, 7, 448.0, f32::NAN;
    e5m2 F8E5M2, 2, 15, 57344.0, f32::INFINITY;
    e4m3_fnuz F8E4M3Fnuz, 3, 8, 240.0, f32::NAN;
    e5m2_fnuz F8E5M2Fnuz, 2, 16, 57344.0, f32::NAN;
}

#[kernel]
fn dots<T: Float16>(a: &[[T; 2]], b: &[[T; 2]], sums: &mut [f32]) {
    let i = global_id().x;
    sums[i] = dot2(a[i], b[i], sums[i]);
}

/// `number` makes one that cannot overflow from any bits. `least_normal` is that of `T`.
fn assert_dot2_keeps_its_bound<T: Float16>(number: fn(u16) -> T, least_normal: f32) {
    const COUNT: u32 = 4096;
    let pairs = |salt: u32| (0..COUNT).map(move |i| [0, 1].map(|k| number(scrambled(salt + 2 * i + k) as u16)));
    let a = Vec::from_iter(pairs(0));
    let b = Vec::from_iter(pairs(1 << 20));
    // Of the size of a product, so that terms often cancel.
    let addend = |i: usize| a[i][0].into() * b[i][0].into() * [-1.0, -0.99, 0.0, 1e3, 1e-3][i % 5];
    let addends = Vec::from_iter((0..a.len()).map(addend));
    for device in simulators() {
        let [first, second] = [&a, &b].map(|pairs| device.upload(pairs).unwrap());
        let mut sums = device.upload(&addends).unwrap();
        dots::launch::<T>(&device, Grid::cover(a.len(), 64), &first, &second, &mut sums).unwrap();
        for (i, found) in sums.to_vec().unwrap().into_iter().enumerate() {
            let mut exact = f64::from(addends[i]);
            let mut bound = exact.abs() * 2f64.powi(-21) + 2f64.powi(-123);
            for (x, y) in a[i].into_iter().zip(b[i]).map(|(x, y)| -> (f32, f32) { (x.into(), y.into()) }) {
                let product = f64::from(x) * f64::from(y);
                exact += product;
                bound += product.abs() * if x.abs().min(y.abs()) < least_normal { 1.001 } else { 2f64.powi(-21) };
            }
            assert!((f64::from(found) - exact).abs() <= bound, "{i}: {found} is not within {bound} of {exact}");
        }
    }
}

#[test]
fn dot2_keeps_its_bound() {
    assert_dot2_keeps_its_bound(|bits| f16::from_bits(bits & 0xf7ff), f16::MIN_POSITIVE.to_f32());
    assert_dot2_keeps_its_bound(|bits| bf16::from_bits(bits & 0xbfff), f32::MIN_POSITIVE);
}
