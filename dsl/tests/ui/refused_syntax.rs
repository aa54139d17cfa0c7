//! Syntax and items that the macros refuse.

use wavesmith::prelude::*;

struct Undescribed;

#[kernel]
fn macros(out: &mut [u32]) {
    out[0] = vec![1][0];
}

#[kernel]
fn conditions(out: &mut [u32]) {
    #[cfg(unix)]
    let _ = out;
}

#[kernel]
fn characters(out: &mut [u32]) {
    out[0] = 'a' as u32;
}

#[kernel]
fn hidden_variable(out: &mut [u32]) {
    let min = |a: u32, _: u32| a;
    {
        use std::cmp::min;
        out[0] = min(2, 1);
    }
    out[1] = min(2, 1);
}

#[derive(Clone, Copy, DeviceCopy)]
struct Borrowed<'a>(&'a f32);

#[device]
impl Drop for Undescribed {
    fn drop(&mut self) {}
}

#[device]
const LIMIT: u32 = 1;

fn main() {}
