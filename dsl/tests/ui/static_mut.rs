//! The device would see only the value that it had when the kernel was compiled.

use wavesmith::prelude::*;

static mut GAIN: f32 = 1.0;

#[kernel]
fn amplify(out: &mut f32) {
    *out *= unsafe { GAIN };
}

fn main() {}
