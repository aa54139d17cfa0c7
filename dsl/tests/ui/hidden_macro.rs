//! A macro with the name of one of std's.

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

fn main() {}
