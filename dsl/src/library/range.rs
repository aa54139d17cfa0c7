//! Ranges.

use std::ops::{Add, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use wavesmith_backend::mir::{Constant, Ty};
use wavesmith_macros::{device, mirror};

use super::intrinsics::cast;
use super::iterator::DeviceStep;
use super::types::describe_struct;
use crate::stage::types::{DeviceType, TypeTable, aggregate};

describe_struct! {
    impl[T] Range<T> { start: T, end: T }
    impl[T] RangeFrom<T> { start: T }
    impl[T] RangeTo<T> { end: T }
    impl[T] RangeToInclusive<T> { end: T }
    impl[] RangeFull {}
}

/// What a `RangeInclusive` is on the device.
#[device]
pub struct Inclusive<T> {
    pub start: T,
    pub end: T,
    pub exhausted: bool,
}

#[diagnostic::do_not_recommend]
impl<T: DeviceType> DeviceType for RangeInclusive<T> {
    fn describe(types: &mut TypeTable) -> Ty {
        types.of::<Inclusive<T>>()
    }

    fn constant(&self) -> Option<Constant> {
        aggregate(0, [self.start().constant(), self.end().constant(), false.constant()])
    }
}

#[mirror]
fn successor<T: Add<Output = T>>(value: T) -> T {
    value + cast::<u32, T>(1)
}

#[mirror]
impl<T: Copy + PartialOrd + Add<Output = T>> Iterator for Range<T>
where
    Self: Iterator<Item = T>,
{
    fn next(&mut self) -> Option<T> {
        next_by_steps(self)
    }

    fn device_is_done(&self) -> bool {
        self.start >= self.end
    }

    fn device_step(&mut self) -> DeviceStep<T> {
        let item = self.start;
        self.start = successor(item);
        DeviceStep::Item(item)
    }
}

#[mirror]
impl<T: Copy + Add<Output = T>> Iterator for RangeFrom<T>
where
    Self: Iterator<Item = T>,
{
    fn next(&mut self) -> Option<T> {
        let item = self.start;
        self.start = successor(item);
        Some(item)
    }
}

#[mirror]
impl<T: Copy + PartialOrd + Add<Output = T>> Iterator for RangeInclusive<T>
where
    Self: Iterator<Item = T>,
{
    fn next(&mut self) -> Option<T> {
        next_by_steps(self)
    }

    fn device_is_done(&self) -> bool {
        let range: &Inclusive<T> = cast(self);
        range.exhausted | (range.start > range.end)
    }

    fn device_step(&mut self) -> DeviceStep<T> {
        let range: &mut Inclusive<T> = cast(self);
        let item = range.start;
        range.exhausted = item == range.end;
        range.start = if range.exhausted { item } else { successor(item) };
        DeviceStep::Item(item)
    }
}
