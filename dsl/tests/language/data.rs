//! Structs, enums, unions, arrays, references and constants.

use wavesmith::prelude::*;

use crate::harness::{Edges, conform};

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, DeviceCopy)]
struct Padded<T> {
    small: u8,
    large: T,
    flag: bool,
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(align(32))]
struct Aligned(Padded<f64>, [u16; 3]);

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C, packed)]
struct Packed {
    byte: u8,
    word: u32,
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
#[repr(u8)]
enum Tight {
    Empty = 3,
    Pair(u8, u64),
    Named { value: i16 } = 200,
}

#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C)]
enum Loose<T> {
    Byte(u8),
    Other(T),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, DeviceCopy)]
#[repr(i16)]
enum Level {
    Low = -2,
    Middle,
    High = 1 << 9,
}

#[derive(Clone, Copy, DeviceCopy)]
union Bits {
    float: f32,
    halves: [u16; 2],
}

#[device]
struct Window<'a> {
    values: &'a mut [u32],
    start: usize,
}

impl Edges for Tight {
    fn edges() -> Vec<Tight> {
        vec![Tight::Empty, Tight::Pair(7, u64::MAX - 5), Tight::Named { value: -300 }]
    }
}

impl Edges for Aligned {
    fn edges() -> Vec<Aligned> {
        f64::edges()
            .into_iter()
            .map(|large| Aligned(Padded { small: 9, large, flag: large < 1.0 }, [1, 2, 3]))
            .collect()
    }
}

const PRIMES: [u32; 8] = [2, 3, 5, 7, 11, 13, 17, 19];
static ROOTS: [Complex32; 3] = [Complex::new(1.0, 0.0), Complex::new(-0.5, 0.8), Complex::new(-0.5, -0.8)];
const ODD: &[u8] = &[1, 3, 5];
const ORIGIN: Padded<Option<u8>> = Padded { small: 1, large: Some(4), flag: true };

#[device]
#[allow(clippy::needless_range_loop)]
fn total(values: &[u32]) -> u32 {
    let mut sum = 0;
    for i in 0..values.len() {
        sum ^= values[i].rotate_left(i as u32);
    }
    sum
}

#[device]
fn larger<'a>(a: &'a mut u32, b: &'a mut u32) -> &'a mut u32 {
    if *a > *b { a } else { b }
}

conform! {
    fn structs_in_memory(given: Aligned, n: u32) -> (Aligned, Packed, Padded<u32>) {
        let mut copy = given;
        copy.0.large *= 2.0;
        copy.1[n as usize % 3] = n as u16;
        let Aligned(Padded { small, flag, .. }, _) = given;
        (copy, Packed { word: n, byte: small }, Padded { flag: !flag, ..Default::default() })
    }

    fn fields_are_evaluated_as_written(a: u8, _: bool) -> (Padded<u8>, bool) {
        let mut n = a / 2;
        let made = Padded { large: { n += 1; n }, flag: n > 3, small: { n += 1; n } };
        (made, made == Padded { small: 5, large: 4, flag: true })
    }

    fn enums_in_memory(given: Tight, n: i16) -> (Tight, Loose<f64>, Level, i32) {
        let level = if n < 0 { Level::Low } else if n < 10 { Level::Middle } else { Level::High };
        let (tight, loose) = match given {
            Tight::Empty => (Tight::Named { value: n }, Loose::Byte(n as u8)),
            Tight::Pair(small, large) => (Tight::Empty, Loose::Other(large as f64 + small as f64)),
            Tight::Named { value } => (Tight::Pair(n as u8, value as u64), Loose::Byte(1)),
        };
        (tight, loose, level, level as i32 + (level == Level::Middle) as i32)
    }

    fn derived_comparisons(given: Tight, x: f32) -> ([bool; 7], Level, Tight) {
        let (other, level) = if x < 1.0 { (Tight::Pair(7, x as u64), Level::High) } else { (Tight::Empty, Level::Low) };
        let (first, second) = (Padded { small: 1, large: x, flag: true }, Padded { small: 1, large: 3.0, flag: false });
        (
            [given == other, given < other, first < second, first >= second, level < Level::Middle, level >= Level::High, level != Level::Low],
            level.max(Level::Middle),
            given.min(other),
        )
    }

    fn unions(x: f32, n: u16) -> (u16, f32) {
        let mut bits = Bits { float: if x.is_nan() { 1.0 } else { x } };
        // SAFETY: every bit pattern is a value of either field.
        unsafe {
            let high = bits.halves[1];
            bits.halves[0] = n;
            (high, bits.float)
        }
    }

    #[allow(const_item_mutation, clippy::manual_unwrap_or_default, clippy::manual_unwrap_or)]
    fn constants_and_tables(a: u8, b: u8) -> (u32, Complex32, u8, u32, usize) {
        const LOCAL: usize = 3;
        let mut copy = PRIMES;
        copy[a as usize % 8] = 0;
        *larger(&mut PRIMES[0], &mut 1) = 100;
        let extra = match ORIGIN.large { Some(n) => n, None => 0 };
        (
            PRIMES[a as usize % 8] + PRIMES[0] + copy[b as usize % 8],
            ROOTS[b as usize % LOCAL],
            ODD[a as usize % ODD.len()] + extra + b"abc"[b as usize % 3],
            total(&PRIMES),
            const { LOCAL * 2 } + u16::MAX as usize,
        )
    }

    fn local_arrays(a: u8, b: u32) -> [[u32; 3]; 2] {
        let mut grid = [[1; 3]; 2];
        grid[a as usize % 2][b as usize % 3] = b;
        let row = grid[b as usize % 2];
        grid[0][a as usize % 3] ^= row[2];
        grid
    }

    #[allow(clippy::deref_addrof)]
    fn references_to_locals(a: u32, b: u32) -> [u32; 5] {
        let (mut x, mut y, mut three) = (a, b, [a, b, 5]);
        *larger(&mut x, &mut y) /= 2;
        let chosen = if a & 1 == 0 { &mut x } else { &mut three[1] };
        *chosen ^= 0xff;
        let slice: &[u32] = if b & 1 == 0 { &three } else { &[x, y] };
        let sum = total(slice);
        let window = Window { values: &mut three, start: a as usize % 3 };
        window.values[window.start] = 9;
        core::mem::swap(&mut x, &mut y);
        [x, y, sum, total(&three), ***&&&y]
    }
}

conform! {
    fn a_constant_index_leaves_one_row_to_choose_within(a: usize, b: usize) -> [u8; 2] {
        let (mut square, mut tall) = ([[1u8; 12]; 12], [[2u8; 3]; 50]);
        square[3][a % 12] = 5;
        tall[b % 50][2] = 7;
        [square[3][b % 12], tall[a % 50][2]]
    }

    fn pointers_reach_beyond_a_field_and_before_an_array(a: u32, b: u32) -> (u32, u32) {
        let rows = [[a, b], [5, 6]];
        // SAFETY: the rows lie one after another.
        let flat = unsafe { std::slice::from_raw_parts(rows[0].as_ptr(), 4) };
        let (start, mut steps) = (flat.as_ptr(), 0);
        let mut cursor = start.wrapping_add(a as usize % 4);
        while cursor >= start && steps < 10 {
            (cursor, steps) = (cursor.wrapping_sub(1), steps + 1);
        }
        (flat[b as usize % 4], steps)
    }
}
