//! Valid Rust that device code cannot use.

use wavesmith::prelude::*;

fn host_only(x: f32) -> f32 {
    x
}

#[derive(Clone, Copy, PartialEq, DeviceCopy)]
struct Meters(f32);

impl Meters {
    fn feet(self) -> f32 {
        self.0 * 3.28
    }
}

impl std::ops::Add for Meters {
    type Output = Meters;

    fn add(self, other: Meters) -> Meters {
        Meters(self.0 + other.0)
    }
}

struct Undescribed(f32);

#[kernel]
fn calls(out: &mut [f32]) {
    out[0] = host_only(1.0);
}

#[kernel]
fn methods(length: Meters, out: &mut [f32]) {
    out[0] = length.feet();
}

#[kernel]
fn operators(length: Meters, out: &mut [bool]) {
    let twice = length + length;
    out[0] = twice == length;
}

#[kernel]
fn types(out: &mut [f32]) {
    out[0] = Undescribed(1.0).0;
}

#[kernel]
fn vectors(out: &mut [usize]) {
    let values: Vec<u32> = Vec::new();
    out[0] = values.len();
}

#[device]
fn strings(_text: &String) {}

#[device]
struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {}
}

fn main() {}
