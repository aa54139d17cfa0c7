//! Sums of products of small integers, in the layouts that quantised models use.

use std::array;
use std::convert::identity;

use wavesmith::prelude::*;

use super::{agree, scrambled};

/// Random bytes, with the extremes of both signs often among them.
fn bytes() -> Vec<[[u8; 8]; 3]> {
    let byte =
        |index: u32| *[0, 0x7f, 0x80, 0xff].get(scrambled(!index) as usize % 12).unwrap_or(&(scrambled(index) as u8));
    (0..512).map(|row| array::from_fn(|i| array::from_fn(|k| byte(24 * row + 8 * i as u32 + k as u32)))).collect()
}

#[test]
fn dot_products_keep_their_values() {
    agree!(&bytes(), identity, |input: [[u8; 8]; 3]| -> [i32; 10] {
        let [q, x, y] = input;
        let word = u32::from_le_bytes([q[0], q[1], q[2], q[3]]);
        let other = u32::from_le_bytes([y[0], y[1], y[2], y[3]]);
        let mut sums = [1; 10];
        for k in 0..8 {
            let signed = x[k] as i8 as i32;
            let nibble = (word >> (4 * k) & 15) as i32;
            sums[0] += q[k] as i8 as i32 * signed;
            sums[1] += q[k] as i32 * x[k] as i32;
            sums[2] -= q[k] as i32 * signed;
            sums[3] += ((q[k] & 15) as i32 - 8) * signed + ((q[k] >> 4) as i32 - 8) * y[k] as i8 as i32;
            sums[4] += (nibble - (y[7] & 15) as i32) * signed;
            sums[5] += (nibble - 8) * ((other >> (4 * k) & 15) as i32 - 8);
            sums[6] += ((q[k] & 15 | (y[k] >> 2 & 3) << 4) as i32 - 32) * signed;
            sums[7] += (q[k] as i32 - x[k] as i32).pow(2);
            sums[8] += (q[k] as i8 >> 4) as i32 * (x[k] as i32 - 128);
        }
        for k in 0..4 {
            let [a, b] = [x, y].map(|bytes| i16::from_le_bytes([bytes[2 * k], bytes[2 * k + 1]]) as i32);
            sums[9] = sums[9].wrapping_add(a * b);
        }
        sums
    });
}

#[test]
fn fields_convert_to_floats_exactly() {
    agree!(&bytes(), |row: [f32; 24]| row.map(f32::to_bits), |input: [[u8; 8]; 3]| -> [f32; 24] {
        let [q, high, zeros] = input;
        array::from_fn(|index| {
            let k = index % 8;
            match index / 8 {
                0 => ((q[k] >> 4) as i32 - 8) as f32,
                1 => ((q[k] & 15 | (high[k] & 3) << 4) as i32 - (zeros[0] & 63) as i32) as f32,
                _ => high[k] as i8 as f32,
            }
        })
    });
}
