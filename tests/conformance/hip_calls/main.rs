//! Which of HIP's functions the runtime calls, and how often, over a HIP library that only lists them.
//!
//! A process has one HIP, so these tests are a program of their own. `end_to_end` checks the results of the same work.

#![cfg(target_os = "linux")]

mod graphs;
mod hip;
mod memory;
mod neighbours;
mod waits;

use wavesmith::prelude::*;

/// Each value of `step` makes another kernel.
#[kernel]
fn advance(#[constant] step: u32, values: &mut [u32]) {
    values[global_id().x] += step;
}

#[kernel]
fn add(from: &[u32], to: &mut [u32]) {
    to[global_id().x] += from[global_id().x];
}
