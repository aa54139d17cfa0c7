// The start of each generated program.

#![allow(warnings)]

use std::cmp::Ordering;
use std::iter::{FusedIterator, Sum, once, repeat, successors};
use std::ops::{Range, RangeInclusive};
use std::panic::catch_unwind;

use wavesmith::prelude::*;

#[device]
trait Digest {
    fn digest(&self) -> u32;
}

macro_rules! digests {
    ($([$($generics:tt)*] $type:ty, |$value:ident| $digest:expr;)*) => {$(
        #[device]
        impl<$($generics)*> Digest for $type {
            fn digest(&self) -> u32 {
                let $value = self;
                $digest
            }
        }
    )*};
}

/// An item that is not `Copy`, so that std does not index an array of them.
#[device]
struct Unique(u32);

digests! {
    [] (), |_nothing| 0;
    [] bool, |value| *value as u32;
    [] u8, |value| *value as u32;
    [] i16, |value| *value as u32;
    [] u32, |value| *value;
    [] u64, |value| *value as u32;
    [] i128, |value| *value as u32;
    [] usize, |value| *value as u32 + (*value >> 32) as u32 * 5;
    [] Unique, |value| value.0;
    [] &[u32], |values| values.len() as u32 * 64 + values[0];
    [T: Digest] &T, |value| T::digest(*value);
    [T: Digest] Option<T>, |value| if let Some(value) = value { T::digest(value) + 1 } else { 0 };
    [A: Digest, B: Digest] (A, B), |pair| A::digest(&pair.0) * 31 + B::digest(&pair.1);
    [T: Digest] Range<T>, |range| T::digest(&range.start) * 31 + T::digest(&range.end);
    [T: Digest] RangeInclusive<T>, |range| T::digest(range.start()) * 31 + T::digest(range.end());
}

/// A running hash of the calls that were made.
#[device]
#[derive(Clone, Copy)]
struct Log(*mut u32);

#[device]
impl Log {
    /// Gives a number that depends on every call so far.
    fn note<T: Digest>(self, caller: u32, value: &T) -> u32 {
        // SAFETY: the hash outlives the case, and nothing holds a reference to it.
        unsafe {
            *self.0 = ((*self.0 ^ T::digest(value)).rotate_left(13) + caller) * 0x9e37_79b1;
            *self.0 >> 20
        }
    }
}

#[device]
fn sometimes(value: u32, chances_in_four: u32) -> Option<u32> {
    (value % 4 < chances_in_four).then_some(value)
}

#[device]
fn remains<I: Iterator<Item = T>, T: Digest>(log: Log, items: &mut I) {
    log.note(0, &items.size_hint());
    for _ in 0..3u32 {
        log.note(0, &items.next());
    }
}

/// Has only the methods that it must have.
#[device]
struct Counter {
    log: Log,
    name: u32,
    start: usize,
    end: usize,
}

#[device]
impl Counter {
    fn new(log: Log, name: u32, end: usize) -> Counter {
        Counter { log, name, start: 0, end }
    }

    fn called(&self, method: u32, argument: usize) -> u32 {
        self.log.note(self.name * 100 + method, &argument)
    }
}

#[device]
impl Iterator for Counter {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        self.called(1, self.start);
        if self.start == self.end {
            return None;
        }
        self.start += 1;
        Some(self.start as u32)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.called(2, 0);
        (self.end - self.start, Some(self.end - self.start))
    }
}

#[device]
impl DoubleEndedIterator for Counter {
    fn next_back(&mut self) -> Option<u32> {
        self.called(3, self.end);
        if self.start == self.end {
            return None;
        }
        self.end -= 1;
        Some(self.end as u32 + 1)
    }
}

#[device]
impl ExactSizeIterator for Counter {}

/// Gives `None` now and then, and goes on, even if it claims not to.
#[device]
struct Resuming<const CLAIMS_TO_BE_FUSED: bool>(Counter);

impl FusedIterator for Resuming<true> {}

#[device]
impl<const CLAIMS_TO_BE_FUSED: bool> Iterator for Resuming<CLAIMS_TO_BE_FUSED> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        if self.0.called(4, 0) % 4 == 0 { None } else { self.0.next() }
    }
}

#[device]
impl<const CLAIMS_TO_BE_FUSED: bool> DoubleEndedIterator for Resuming<CLAIMS_TO_BE_FUSED> {
    fn next_back(&mut self) -> Option<u32> {
        if self.0.called(5, 0) % 4 == 0 { None } else { self.0.next_back() }
    }
}

/// Overrides every method that does some work.
#[device]
struct Overriding(Counter);

macro_rules! overriding {
    ($name:ident { $($items:tt)* } $(
        $number:literal fn $method:ident[$($generics:tt)*]([$($receiver:tt)*] $self:ident $(, $argument:ident: $type:ty)*)
        -> $result:ty;
    )*) => {
        #[device]
        impl $name for Overriding {
            $($items)*
            $(fn $method<$($generics)*>($($receiver)* $self $(, $argument: $type)*) -> $result {
                $self.0.called($number, 0);
                $name::$method($($receiver)* $self.0 $(, $argument)*)
            })*
        }
    };
}

overriding! {
    Iterator {
        type Item = u32;

        fn nth(&mut self, index: usize) -> Option<u32> {
            self.0.called(10, index);
            self.0.start += index.min(self.0.end - self.0.start);
            self.0.next()
        }
    }
    11 fn next[]([&mut] self) -> Option<u32>;
    12 fn size_hint[]([&] self) -> (usize, Option<usize>);
    13 fn count[]([] self) -> usize;
    14 fn last[]([] self) -> Option<u32>;
    15 fn min[]([] self) -> Option<u32>;
    16 fn sum[S: Sum<u32>]([] self) -> S;
    17 fn fold[B, F: FnMut(B, u32) -> B]([] self, total: B, f: F) -> B;
    18 fn for_each[F: FnMut(u32)]([] self, f: F) -> ();
    19 fn reduce[F: FnMut(u32, u32) -> u32]([] self, f: F) -> Option<u32>;
    20 fn max_by[F: FnMut(&u32, &u32) -> Ordering]([] self, f: F) -> Option<u32>;
    21 fn find[F: FnMut(&u32) -> bool]([&mut] self, f: F) -> Option<u32>;
    22 fn find_map[B, F: FnMut(u32) -> Option<B>]([&mut] self, f: F) -> Option<B>;
    23 fn position[F: FnMut(u32) -> bool]([&mut] self, f: F) -> Option<usize>;
    24 fn any[F: FnMut(u32) -> bool]([&mut] self, f: F) -> bool;
    25 fn all[F: FnMut(u32) -> bool]([&mut] self, f: F) -> bool;
}

overriding! {
    DoubleEndedIterator {
        fn nth_back(&mut self, index: usize) -> Option<u32> {
            self.0.called(30, index);
            self.0.end -= index.min(self.0.end - self.0.start);
            self.0.next_back()
        }
    }
    31 fn next_back[]([&mut] self) -> Option<u32>;
    32 fn rfold[B, F: FnMut(B, u32) -> B]([] self, total: B, f: F) -> B;
    33 fn rfind[F: FnMut(&u32) -> bool]([&mut] self, f: F) -> Option<u32>;
}

overriding! {
    ExactSizeIterator {}
    40 fn len[]([&] self) -> usize;
}

#[device]
trait Case {
    fn run(log: Log, n: [usize; 8], data: &[u32]);
}

const DATA: [u32; 7] = [3, 1, 4, 1, 5, 9, 2];

#[device]
fn hash_of<C: Case>(input: u32, data: &[u32]) -> u32 {
    let (mut hash, bits) = (input, input as usize);
    let n = [bits & 7, bits >> 3 & 7, bits >> 6 & 7, bits >> 9 & 7, bits >> 12 & 3, bits >> 14 & 3, bits >> 16 & 3, bits >> 18 & 3];
    C::run(Log(&mut hash), n, data);
    hash
}

#[kernel]
fn each<C: Case>(data: &[u32], values: &mut [u32]) {
    if let Some(value) = values.get_mut(global_id().x) {
        *value = hash_of::<C>(*value, data);
    }
}

fn on_device<C: Case + wavesmith::__private::DeviceType>(inputs: &[u32]) -> Result<Vec<u32>, wavesmith::Error> {
    let device = Device::simulator("gfx1100:wave64".parse()?);
    let mut values = device.upload(inputs)?;
    each::launch::<C>(&device, Grid::cover(inputs.len(), 64), &device.upload(&DATA)?, &mut values)?;
    values.to_vec()
}

/// Prints the seed, and "agrees" or what is wrong.
fn check<C: Case + wavesmith::__private::DeviceType>(seed: u64) {
    judge(seed, |input| hash_of::<C>(input, &DATA), on_device::<C>);
}

fn judge(seed: u64, on_host: fn(u32) -> u32, on_device: fn(&[u32]) -> Result<Vec<u32>, wavesmith::Error>) {
    let (mut inputs, mut expected, mut panicking) = (Vec::new(), Vec::new(), None);
    for index in 0..128 {
        let input = ((seed * 128 + index).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
        match catch_unwind(|| on_host(input)) {
            Ok(hash) => {
                inputs.push(input);
                expected.push(hash);
            }
            Err(_) => panicking = Some(input),
        }
    }
    if let Some(input) = panicking
        && !on_device(&[input]).is_err_and(|error| error.to_string().contains("panicked"))
    {
        return println!("{seed} does not panic for {input:#o}");
    }
    match if inputs.is_empty() { Ok(Vec::new()) } else { on_device(&inputs) } {
        Ok(hashes) => match (0..inputs.len()).find(|&index| hashes[index] != expected[index]) {
            Some(index) => println!("{seed} differs for {:#o}", inputs[index]),
            None => println!("{seed} agrees"),
        },
        Err(error) => println!("{seed} fails: {}", error.to_string().replace('\n', " ")),
    }
}
