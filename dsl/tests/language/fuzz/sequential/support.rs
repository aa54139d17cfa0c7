// What the sequential kernels may use, and the code that runs them on both sides.

use std::ops::*;

/// The memory of one work-item.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Row {
    log: u64,
    inputs: [u64; 2],
    bytes: [i8; 3],
    words: [u32; 4],
    pair: Pair<u16, i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, DeviceCopy)]
struct Pair<A, B> {
    first: A,
    second: B,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, DeviceCopy)]
enum Shape<T> {
    Empty,
    One(T),
    Two { value: T, tag: u8 },
}

#[device]
impl<A: Copy, B: Copy> Pair<A, B> {
    fn swapped(&self) -> Pair<B, A> {
        Pair { second: self.first, first: self.second }
    }

    fn exchange(&mut self, first: A) -> A {
        std::mem::replace(&mut self.first, first)
    }
}

#[device]
impl<A, B> ShlAssign<A> for Pair<A, B> {
    fn shl_assign(&mut self, first: A) {
        self.first = first;
    }
}

#[device]
fn mix(a: u64, b: u64) -> u64 {
    (a.rotate_left(7) ^ b) + 0x9e37_79b9
}

#[device]
fn twice<T>(start: T, mut step: impl FnMut(T) -> T) -> T {
    let once = step(start);
    step(once)
}

/// A value as a number that is the same for every NaN.
#[device]
trait Digest: Copy {
    fn digest(self) -> u64;

    fn noted(self, log: &mut u64) -> Self {
        *log = mix(*log, self.digest());
        self
    }
}

macro_rules! digests {
    ($([$($generics:tt)*] $($type:ty),* => |$value:ident| $digest:expr;)*) => {$(
        digests!(@each [$($generics)*] $($type),* => |$value| $digest);
    )*};
    (@each $generics:tt $($type:ty),* => |$value:ident| $digest:expr) => {$(
        digests!(@one $generics $type => |$value| $digest);
    )*};
    (@one [$($generics:tt)*] $type:ty => |$value:ident| $digest:expr) => {
        #[device]
        impl<$($generics)*> Digest for $type {
            fn digest(self) -> u64 { let $value = self; $digest }
        }
    };
}

digests! {
    [] bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => |value| value as u64;
    [] u128, i128 => |value| mix(value as u64, (value >> 64) as u64);
    [] f32, f64 => |value| if value.is_nan() { 1 } else { value.to_bits() as u64 };
    [A: Digest, B: Digest] (A, B) => |value| mix(value.0.digest(), value.1.digest());
    [A: Digest, B: Digest] Pair<A, B> => |value| (value.first, value.second).digest();
    [T: Digest, const N: usize] [T; N] => |value| value.iter().fold(0, |all, item| mix(all, item.digest()));
    [T: Digest] Option<T> => |value| value.map_or(3, |inner| !inner.digest());
    [T: Digest] Result<T, u8> => |value| match value { Ok(inner) => !inner.digest(), Err(error) => error as u64 };
    [T: Digest] Shape<T> => |value| match value {
        Shape::Empty => 5,
        Shape::One(value) => !value.digest(),
        Shape::Two { value, tag } => (value, tag).digest(),
    };
}

#[device]
trait Number:
    Digest + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + AddAssign + SubAssign + MulAssign
{
    fn of(value: u64) -> Self;
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        #[device]
        impl Number for $type {
            fn of(value: u64) -> Self { value as Self }
        }
    )*};
}
numbers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);

/// A number that is often at an edge of some type.
fn edgy(state: &mut u64) -> u64 {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    let (random, power) = (*state ^ *state >> 29, 1_u64 << [7, 8, 15, 16, 31, 32, 63, 23][(*state >> 58) as usize % 8]);
    [random, random, random % 9, random % 70, !(random % 3), power, power - 1, !power + 1][(*state >> 61) as usize]
}

type Launch = fn(&Device, Grid, u64, &mut Buffer<Row>) -> Result<(), Error>;

/// Both sides must leave the same memory, and the device must report a panic that the host has, if it has any.
fn compare(seed: u64, target: &str, reference: fn(Grid, u64, &mut [Row]), launch: Launch) -> Result<(), Problem> {
    let mut state = seed;
    let mut next = || edgy(&mut state);
    let uniform = next();
    let row = |_| Row {
        log: 0,
        inputs: [next(), next()],
        bytes: [next() as i8, 1, -1],
        words: [next() as u32, next() as u32, 0, 7],
        pair: Pair { first: next() as u16, second: next() as i64 },
    };
    let rows: Vec<Row> = (0..40).map(row).collect();
    let (mut expected, mut panics) = (rows.clone(), Vec::new());
    for row in expected.chunks_mut(1) {
        if catch_unwind(AssertUnwindSafe(|| reference(Grid::new(1, rows.len()), uniform, row))).is_err() {
            panics.push(PANIC.lock().unwrap().clone());
        }
    }
    let device = Device::simulator(target.parse().unwrap());
    let mut buffer = device.upload(&rows).unwrap();
    launch(&device, Grid::new(1, rows.len()), uniform, &mut buffer)?;
    match (device.synchronize(), panics.first()) {
        (Ok(()), Some(panic)) => return Err(Problem::Mismatch(format!("only the host panics, at {panic}"))),
        (Err(error), _) if !panics.iter().any(|panic| error.to_string().contains(panic)) => return Err(error.into()),
        _ => {}
    }
    require_equal("rows", &buffer.to_vec()?, &expected)
}
