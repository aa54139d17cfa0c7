//! What `#[constant]` cannot go on.

use wavesmith::prelude::*;

#[kernel]
fn slice(#[constant] _weights: &[f32]) {}

#[kernel]
fn view(#[constant] _weights: View<f32, 2>) {}

#[kernel]
fn options(#[constant(7)] _count: u32) {}

#[device]
fn helper(#[constant] _count: u32) {}

fn main() {}
