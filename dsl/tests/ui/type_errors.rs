//! Each mistake gets rustc's own message, once.

use wavesmith::prelude::*;

#[derive(Clone, Copy, DeviceCopy)]
struct Point {
    x: f32,
}

#[device]
impl Point {
    fn wrong_result(&self) -> u32 {
        self.x
    }

    fn unknown_method(&self) -> f32 {
        self.x.frobnicate()
    }
}

#[device]
trait Area {
    fn area(&self) -> f32;
}

#[device]
impl Area for Point {
    fn area(&self) -> f32 {
        let side: u32 = self.x;
        side as f32
    }
}

#[device]
fn double(x: f32) -> f32 {
    x * 2.0
}

#[kernel]
fn mismatches(x: &[f32], y: &mut [f64], point: Point) {
    let i = global_id().x;
    y[i] = x[i];
    let _ = x[0] + i;
    let _ = point.y;
    let _ = double(i);
    let _ = double(1.0, 2.0);
}

#[kernel]
fn borrows(x: &[f32]) {
    x[0] = 1.0;
}

fn main() {}
