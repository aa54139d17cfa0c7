//! A macro and a trait with the names of std's. These errors are also the canary for rustc's rule on globs.

use wavesmith::prelude::*;

macro_rules! debug_assert {
    ($holds:expr) => {
        if !$holds {
            return;
        }
    };
}

#[kernel]
fn guarded(n: u32, out: &mut u32) {
    debug_assert!(n > 5);
    *out = n;
}

mod own {
    pub trait Ord {
        fn max(self, other: Self) -> Self;
    }
}

#[device]
fn greater<T: own::Ord>(a: T, b: T) -> T {
    a.max(b)
}

fn main() {}
