//! Valid Rust in which the device function of a name is not what rustc uses.

use wavesmith::prelude::*;

#[derive(Clone, Copy, DeviceCopy)]
struct Meters(f32);

#[device]
trait Measure {
    fn length(&self) -> f32;
    fn scaled(&self, factor: f32) -> f32;
}

#[device]
impl Measure for Meters {
    fn length(&self) -> f32 {
        self.0
    }

    fn scaled(&self, factor: f32) -> f32 {
        self.0 * factor
    }
}

trait OnTheHost: Sized {
    fn length(self) -> f32 {
        0.0
    }
}

impl OnTheHost for Meters {}

impl Meters {
    fn scaled(self, _: f32) -> f32 {
        0.0
    }
}

#[kernel]
fn by_a_trait(given: Meters, out: &mut f32) {
    *out = given.length();
}

#[kernel]
fn by_an_inherent_method(given: Meters, out: &mut f32) {
    *out = given.scaled(2.0);
}

#[device]
trait Sum {}

fn main() {}
