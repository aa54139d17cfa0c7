//! Another crate's derive with the name of one of std's.

use wavesmith::prelude::*;

mod other {
    pub use std::fmt::Debug as PartialEq;
}

#[derive(Clone, Copy, DeviceCopy, other::PartialEq)]
struct Cached {
    key: u32,
    value: u32,
}

impl PartialEq for Cached {
    fn eq(&self, other: &Cached) -> bool {
        self.key == other.key
    }
}

#[kernel]
fn equal(a: Cached, b: Cached, out: &mut bool) {
    *out = a == b;
}

fn main() {}
