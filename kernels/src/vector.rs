//! axpy, sums and prefix sums.

use std::ops::Add;

use wavesmith::Error;
use wavesmith::prelude::*;

use crate::{GROUP, require};

/// What [`sum`] and [`inclusive_scan`] add: integers, which wrap, floats, complex numbers, or a type of your own with a
/// `#[device]` `Add`. Its default value is its zero.
#[device]
pub trait Addable: DeviceCopy + Add<Output = Self> + Default {}

#[device]
impl<T: DeviceCopy + Add<Output = T> + Default> Addable for T {}

/// Queues `y += a * x`. The lengths must be equal.
pub fn axpy<T: Scalar>(stream: &Stream, a: T, x: &BufferSlice<T>, y: &mut BufferSlice<T>) -> Result<(), Error> {
    require(x.len() == y.len(), || format!("axpy: x has {} elements and y has {}", x.len(), y.len()))?;
    if y.is_empty() { Ok(()) } else { add_multiple::launch(stream, Grid::cover(y.len(), GROUP), a, x, y) }
}

#[kernel(group_size = GROUP)]
fn add_multiple<T: Scalar>(a: T, x: &[T], y: &mut [T]) {
    let i = global_id().x;
    if i < y.len() {
        y[i] += a * x[i];
    }
}

/// The sum of `values`. They are added in a tree, whose shape depends only on their number and the wave size.
pub fn sum<T: Addable>(device: &Device, values: &BufferSlice<T>) -> Result<T, Error> {
    let groups = values.len().div_ceil(GROUP).max(1);
    let mut sums = device.zeros(groups)?;
    sum_groups::launch(device, Grid::new(groups, GROUP), values, T::default(), &mut sums)?;
    if groups == 1 { Ok(sums.to_vec()?[0]) } else { sum(device, &sums) }
}

#[kernel(group_size = GROUP)]
fn sum_groups<T: Addable>(values: &[T], zero: T, sums: &mut [T]) {
    let i = global_id().x;
    let total = scan_group(if i < values.len() { values[i] } else { zero });
    if local_id().x == GROUP - 1 {
        sums[group_id().x] = total;
    }
}

/// Replaces each value with the sum of all values up to and including it.
pub fn inclusive_scan<T: Addable>(device: &Device, values: &mut BufferSlice<T>) -> Result<(), Error> {
    let groups = values.len().div_ceil(GROUP).max(1);
    let mut sums = device.zeros(groups)?;
    scan_groups::launch(device, Grid::new(groups, GROUP), values, T::default(), &mut sums)?;
    if groups > 1 {
        inclusive_scan(device, &mut sums)?;
        add_earlier_groups::launch(device, Grid::new(groups - 1, GROUP), &sums, values.slice_mut(GROUP..)?)?;
    }
    Ok(())
}

#[kernel(group_size = GROUP)]
fn scan_groups<T: Addable>(values: &mut [T], zero: T, sums: &mut [T]) {
    let i = global_id().x;
    let total = scan_group(if i < values.len() { values[i] } else { zero });
    if i < values.len() {
        values[i] = total;
    }
    if local_id().x == GROUP - 1 {
        sums[group_id().x] = total;
    }
}

#[kernel(group_size = GROUP)]
fn add_earlier_groups<T: Addable>(sums: &[T], values: &mut [T]) {
    let i = global_id().x;
    if i < values.len() {
        values[i] = sums[group_id().x] + values[i];
    }
}

/// The sum of this work-item's value and those before it in the group.
#[device]
fn scan_group<T: Addable>(mut value: T) -> T {
    let mut step = 1;
    while step < wave::size() {
        let earlier = wave::shuffle_up(value, step);
        if wave::lane() >= step {
            value = earlier + value;
        }
        step *= 2;
    }
    let (mut totals, own_wave) = (shared::<[T; GROUP / 32]>(), local_id().x / wave::size());
    if wave::lane() == wave::size() - 1 {
        totals[own_wave] = value;
    }
    barrier();
    for earlier in (0..own_wave).rev() {
        value = totals[earlier] + value;
    }
    value
}

#[cfg(test)]
wavesmith::export!(
    add_multiple<f32>,
    add_multiple<Complex64>,
    sum_groups<f32>,
    sum_groups<Complex64>,
    scan_groups<u8>,
    scan_groups<f64>,
    add_earlier_groups<u8>
);
