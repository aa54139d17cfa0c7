//! Uses the device code of another crate.

#![forbid(unsafe_code)]
#![deny(warnings, unused_qualifications, unused_results, rust_2018_idioms)]

use library::{Length, Point, largest as greatest};
use wavesmith::prelude::*;

#[derive(Clone, Copy, DeviceCopy)]
struct Side(f32);

#[device]
impl Length for Side {
    fn squared(self) -> f32 {
        self.0 * self.0
    }
}

#[kernel]
fn survey(point: Point<f64, 2>, out: &mut [f32]) {
    let moved = point + Point::new([1.0, 2.0]);
    out[0] = moved.length() + f32::from(moved == point);
    out[1] = moved.weighted();
    out[2] = greatest(&[Side(-7.0), Side(2.0)], Side::length) + library::largest(&[point], |point| point.squared());
}

fn main() -> Result<(), wavesmith::Error> {
    let (device, grid) = (Device::simulator("gfx90a".parse()?), Grid::new(1, 1));
    let mut out = device.zeros(4)?;
    survey::launch(&device, grid, Point::new([2.0, 2.0]), &mut out)?;
    library::measure::launch::<Side>(&device, grid, Side(-6.0), out.slice_mut(3..)?)?;
    println!("{:?}", out.to_vec()?);
    Ok(())
}
