//! Valid Rust in which a name or a statement is not what it seems.

use std::ops::Deref;

use wavesmith::prelude::*;

mod limits {
    #[allow(non_upper_case_globals)]
    pub const scale: u32 = 100;
}

#[kernel]
fn by_a_glob(n: u32, out: &mut u32) {
    let scale = n;
    *out = scale;
    {
        use limits::*;
        *out += scale;
    }
}

#[kernel]
fn by_an_attribute(n: u32, out: &mut u32) {
    #[cfg_attr(all(), cfg(any()))]
    let n = n + 100;
    *out = n;
}

#[derive(Clone, Copy, DeviceCopy)]
struct Stack {
    items: [u32; 8],
    used: usize,
}

#[device]
impl Deref for Stack {
    type Target = [u32; 8];

    fn deref(&self) -> &[u32; 8] {
        &self.items
    }
}

impl Stack {
    fn len(&self) -> usize {
        self.used
    }
}

#[kernel]
fn before_a_deref(stack: Stack, out: &mut usize) {
    *out = stack.len();
}

#[device]
impl Stack {
    fn size(&self) -> u32 {
        1
    }
}

trait OnTheHost: Sized {
    fn size(self) -> u32 {
        2
    }
}

impl OnTheHost for &&&&Stack {}

#[kernel]
fn behind_references(stack: Stack, out: &mut u32) {
    *out = (&&&&stack).size();
}

impl std::ops::Index<u64> for Stack {
    type Output = u32;

    fn index(&self, _: u64) -> &u32 {
        &0
    }
}

#[kernel]
fn before_an_index(stack: Stack, out: &mut u32) {
    *out = stack[0];
}

#[derive(Copy, DeviceCopy)]
struct Total(u32);

#[device]
impl Clone for Total {
    fn clone(&self) -> Total {
        *self
    }

    fn clone_from(&mut self, other: &Total) {
        self.0 += other.0;
    }
}

fn main() {}
