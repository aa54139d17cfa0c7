//! An `impl` without `#[device]` takes part in deciding a literal's type.

use std::ops::{Index, Mul};

use wavesmith::prelude::*;

use crate::harness::{assert_refused, conform};

#[derive(Clone, Copy, DeviceCopy)]
struct Gain(u32);

#[device]
impl Mul<f32> for Gain {
    type Output = u32;

    fn mul(self, factor: f32) -> u32 {
        self.0.wrapping_mul(factor as u32)
    }
}

impl Mul<f64> for Gain {
    type Output = u32;

    fn mul(self, _: f64) -> u32 {
        0
    }
}

#[device]
impl Index<usize> for Gain {
    type Output = u32;

    fn index(&self, _: usize) -> &u32 {
        &self.0
    }
}

impl Index<i32> for Gain {
    type Output = u32;

    fn index(&self, _: i32) -> &u32 {
        &0
    }
}

#[device]
impl From<u32> for Gain {
    fn from(value: u32) -> Gain {
        Gain(value)
    }
}

impl From<i32> for Gain {
    fn from(_: i32) -> Gain {
        Gain(0)
    }
}

#[device]
fn converted(value: impl Into<Gain>) -> u32 {
    value.into().0
}

#[device]
trait Doubled: Copy {
    fn gain(self) -> Gain;

    fn doubled(self) -> u32 {
        self.gain() * 2.0
    }
}

#[device]
impl Doubled for u32 {
    fn gain(mut self) -> Gain {
        self += 1;
        Gain(self)
    }
}

#[test]
fn a_literal_that_falls_back_to_a_host_impl_is_refused() {
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn operator(gain: Gain, out: &mut u32) {
        let factor = 2.0;
        *out = gain * factor;
    }
    #[kernel]
    fn index(gain: Gain, out: &mut u32) {
        assert!(gain[0] > *out);
    }
    #[kernel]
    fn bound(out: &mut u32) {
        *out = converted(1);
    }
    assert_refused(operator::kernel(), LINE, "makes this literal an `f64`");
    assert_refused(index::kernel(), LINE + 5, "makes this literal an `i32`");
    assert_refused(bound::kernel(), LINE + 9, "makes this literal an `i32`");
}

#[test]
fn so_is_one_in_a_default_method() {
    #[kernel]
    fn by_default(out: &mut u32) {
        *out = out.doubled();
    }
    let error = by_default::kernel().compile("gfx900".parse().unwrap()).unwrap_err().to_string();
    assert!(error.contains("makes this literal an `f64`"), "{error}");
}

conform! {
    fn a_literal_whose_type_is_decided_reaches_the_device_impl(a: u32, b: f32) -> [u32; 5] {
        let (gain, factor): (Gain, f32) = (Gain(a), 3.0);
        [gain * 2.0_f32, gain * factor, gain * (b + 1.0), gain[0_usize], converted(a / 2)]
    }
}
