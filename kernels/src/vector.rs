//! axpy, sums and prefix sums.

use std::ops::Add;

use wavesmith::Error;
use wavesmith::prelude::*;

use crate::launches::{MOST_ITEMS, pieces};
use crate::{GROUP, require};

/// What [`sum`] and [`inclusive_scan`] add: integers, which wrap, floats, complex numbers, or a type of your own with a
/// `#[device]` `Add`. Its default value is its zero.
#[device]
pub trait Addable: DeviceCopy + Add<Output = Self> + Default {}

#[device]
impl<T: DeviceCopy + Add<Output = T> + Default> Addable for T {}

/// Queues `y += a * x`. The lengths must be equal. As in BLAS, `x` is not read if `a` is zero.
pub fn axpy<T: Scalar>(stream: &Stream, a: T, x: &BufferSlice<T>, y: &mut BufferSlice<T>) -> Result<(), Error> {
    require(x.len() == y.len(), || format!("axpy: x has {} elements and y has {}", x.len(), y.len()))?;
    if a == T::ZERO {
        return Ok(());
    }
    pieces(y.len(), MOST_ITEMS).try_for_each(|piece| {
        add_multiple::launch(stream, Grid::cover(piece.len(), GROUP), a, x.slice(piece.clone())?, y.slice_mut(piece)?)
    })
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
    if values.is_empty() {
        return Ok(T::default());
    }
    let mut sums = device.zeros(values.len().div_ceil(GROUP))?;
    for piece in pieces(values.len(), MOST_ITEMS) {
        let grid = Grid::cover(piece.len(), GROUP);
        let piece_sums = sums.slice_mut(piece.start / GROUP..)?;
        sum_groups::launch(device, grid, values.slice(piece)?, T::default(), piece_sums)?;
    }
    if sums.len() == 1 { Ok(sums.to_vec()?[0]) } else { sum(device, &sums) }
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
    // All memory is taken before the first launch, so that `values` stays as it was if there is too little.
    let mut levels = Vec::new();
    let mut len = values.len();
    while len > 1 {
        len = len.div_ceil(GROUP);
        levels.push(device.zeros(len)?);
    }
    scan_levels(device, values, &mut levels)
}

/// `levels[0]` has room for the sum of each group of `values`, and each later level for those of the one before.
fn scan_levels<T: Addable>(
    device: &Device,
    values: &mut BufferSlice<T>,
    levels: &mut [Buffer<T>],
) -> Result<(), Error> {
    let [sums, higher_levels @ ..] = levels else { return Ok(()) };
    for piece in pieces(values.len(), MOST_ITEMS) {
        let grid = Grid::cover(piece.len(), GROUP);
        let piece_sums = sums.slice_mut(piece.start / GROUP..)?;
        scan_groups::launch(device, grid, values.slice_mut(piece)?, T::default(), piece_sums)?;
    }
    scan_levels(device, sums, higher_levels)?;
    let later_groups = values.slice_mut(GROUP.min(values.len())..)?;
    pieces(later_groups.len(), MOST_ITEMS).try_for_each(|piece| {
        let grid = Grid::cover(piece.len(), GROUP);
        add_earlier_groups::launch(device, grid, sums.slice(piece.start / GROUP..)?, later_groups.slice_mut(piece)?)
    })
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
