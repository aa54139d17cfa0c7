//! Ranges.

use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use wavesmith_backend::mir::{Constant, Ty};
use wavesmith_macros::{device, mirror};

use super::intrinsics::cast;
use super::iterator::DeviceStep;
use super::iterator::properties::{Properties, is_counted};
use super::number::{Integer, bits};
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
        let is_exhausted = matches!(self.end_bound(), Bound::Excluded(_));
        aggregate(0, [self.start().constant(), self.end().constant(), is_exhausted.constant()])
    }
}

/// `end - start`, for `start <= end`.
#[mirror]
fn distance<T: Integer>(start: T, end: T) -> usize {
    let distance: u128 = bits(end - start);
    if T::WIDTH > 64 && distance >> 64 != 0 { usize::MAX } else { distance as usize }
}

/// The `size_hint` of `start..end`.
#[mirror]
fn hint<T: Integer>(start: T, end: T) -> (usize, Option<usize>) {
    let length = if start < end { distance(start, end) } else { 0 };
    let is_too_long = T::WIDTH > 64 && start < end && bits::<T, u128>(end - start) >> 64 != 0;
    (length, (!is_too_long).then_some(length))
}

/// `count` as the bits of a `T`, or all ones if it has more. From any start, so long a step reaches the greatest `T`.
#[mirror]
fn clamped_step<T: Integer>(count: usize) -> T {
    let most: usize = if T::WIDTH < 64 { bits(!T::NOUGHT) } else { usize::MAX };
    cast(count.min(most))
}

/// A range of wider integers can be longer than a jump.
fn fits_in_usize<T: Integer>() -> bool {
    T::WIDTH <= usize::BITS
}

#[mirror]
impl<T: Integer> Iterator for Range<T>
where
    Self: Iterator<Item = T>,
{
    const DEVICE_PROPERTIES: fn() -> Properties = || Properties {
        changes_when_done: true,
        ..if fits_in_usize::<T>() { Properties::SLICE } else { Properties::SOURCE }
    };

    fn device_count(&mut self, limit: usize) -> usize {
        if !is_counted::<Self>() {
            return limit;
        }
        let count = if self.start < self.end { distance(self.start, self.end).min(limit) } else { 0 };
        self.end = self.start + cast::<usize, T>(count);
        count
    }

    fn device_is_done(&self) -> bool {
        self.start >= self.end
    }
    fn device_step(&mut self) -> DeviceStep<T> {
        DeviceStep::Item(std::mem::replace(&mut self.start, self.start + T::UNITY))
    }

    fn nth(&mut self, index: usize) -> Option<T> {
        Self::device_jump(self, index);
        self.start = self.start.min(self.end);
        Iterator::next(self)
    }

    fn device_advance(&mut self, count: usize) -> usize {
        let dropped = count.min(hint(self.start, self.end).0);
        self.start = self.start + cast::<usize, T>(dropped);
        count - dropped
    }

    fn device_at(&mut self, index: usize) -> T {
        self.start + cast::<usize, T>(index)
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        hint(self.start, self.end)
    }
    fn count(self) -> usize {
        hint(self.start, self.end).1.expect("count overflowed usize")
    }
    fn last(self) -> Option<T> {
        (self.start < self.end).then_some(self.end - T::UNITY)
    }
    fn min(mut self) -> Option<T> {
        Iterator::next(&mut self)
    }
    fn max(self) -> Option<T> {
        Iterator::last(self)
    }

    // It may pass `end`, as a hand-written stride does, but must not wrap. The optimiser knows both forms of the sum.
    fn device_jump(&mut self, count: usize) {
        let step = clamped_step::<T>(count);
        self.start = if T::IS_SIGNED {
            self.start.min(T::GREATEST - step) + step
        } else {
            let next = self.start + step;
            if next < self.start { T::GREATEST } else { next }
        };
    }

    fn device_stride(&mut self, step: usize) -> DeviceStep<T> {
        let item = self.start;
        Self::device_jump(self, step);
        DeviceStep::Item(item)
    }
}

#[mirror]
impl<T: Integer> DoubleEndedIterator for Range<T>
where
    Self: DoubleEndedIterator<Item = T>,
{
    fn device_step_back(&mut self) -> DeviceStep<T> {
        self.end = self.end - T::UNITY;
        DeviceStep::Item(self.end)
    }

    fn device_advance_back(&mut self, count: usize) -> usize {
        let dropped = count.min(hint(self.start, self.end).0);
        self.end = self.end - cast::<usize, T>(dropped);
        count - dropped
    }

    fn device_jump_back(&mut self, count: usize) {
        if self.start < self.end {
            self.end =
                if distance(self.start, self.end) < count { self.start } else { self.end - cast::<usize, T>(count) };
        }
    }

    fn nth_back(&mut self, index: usize) -> Option<T> {
        Self::device_jump_back(self, index);
        self.end = self.end.max(self.start);
        DoubleEndedIterator::next_back(self)
    }
}

#[mirror]
impl<T: Integer> ExactSizeIterator for Range<T> where Self: ExactSizeIterator<Item = T> {}

#[mirror]
impl<T: Integer> Iterator for RangeFrom<T>
where
    Self: Iterator<Item = T>,
{
    const DEVICE_PROPERTIES: fn() -> Properties =
        || Properties { is_plain: fits_in_usize::<T>(), is_endless: fits_in_usize::<T>(), ..Properties::SOURCE };

    fn size_hint(&self) -> (usize, Option<usize>) {
        (usize::MAX, None)
    }

    fn nth(&mut self, index: usize) -> Option<T> {
        Self::device_jump(self, index);
        Iterator::next(self)
    }

    fn device_step(&mut self) -> DeviceStep<T> {
        DeviceStep::Item(std::mem::replace(&mut self.start, self.start + T::UNITY))
    }
    fn device_jump(&mut self, count: usize) {
        self.start = self.start + cast::<usize, T>(count)
    }
}

#[mirror]
fn parts<'a, T>(range: &RangeInclusive<T>) -> &'a mut Inclusive<T> {
    intrinsic!(Builtin::Cast)
}

/// Takes `count` items off the start or the end of a range.
#[mirror]
fn shorten<T: Integer>(range: &mut Inclusive<T>, count: usize, from_start: bool) {
    range.exhausted |= (range.start > range.end) | (distance(range.start, range.end) < count);
    let count: T = if range.exhausted { T::NOUGHT } else { cast(count) };
    if from_start { range.start = range.start + count } else { range.end = range.end - count }
}

#[mirror]
impl<T: Integer> Iterator for RangeInclusive<T>
where
    Self: Iterator<Item = T>,
{
    const DEVICE_PROPERTIES: fn() -> Properties =
        || Properties { is_plain: fits_in_usize::<T>(), ..Properties::SOURCE };

    fn device_is_done(&self) -> bool {
        self.is_empty()
    }
    fn device_jump(&mut self, count: usize) {
        shorten(parts(self), count, true)
    }

    fn device_step(&mut self) -> DeviceStep<T> {
        let (range, item) = (parts(self), *self.start());
        let next = item + T::UNITY;
        range.exhausted = item == range.end;
        range.start = if range.exhausted { item } else { next };
        DeviceStep::Item(item)
    }

    fn device_stride(&mut self, step: usize) -> DeviceStep<T> {
        let (range, item) = (parts(self), *self.start());
        let next = item + cast::<usize, T>(step);
        range.exhausted = distance(item, range.end) < step;
        range.start = if range.exhausted { item } else { next };
        DeviceStep::Item(item)
    }

    fn nth(&mut self, index: usize) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        let range = parts(self);
        shorten(range, index, true);
        if range.exhausted {
            range.start = range.end;
        }
        Iterator::next(self)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (steps, _) = hint(*self.start(), *self.end());
        if self.is_empty() { (0, Some(0)) } else { (steps.saturating_add(1), steps.checked_add(1)) }
    }

    fn count(self) -> usize {
        Iterator::size_hint(&self).1.expect("count overflowed usize")
    }
    fn last(self) -> Option<T> {
        (!self.is_empty()).then_some(*self.end())
    }
    fn min(mut self) -> Option<T> {
        Iterator::next(&mut self)
    }
    fn max(self) -> Option<T> {
        Iterator::last(self)
    }
}

#[mirror]
impl<T: Integer> DoubleEndedIterator for RangeInclusive<T>
where
    Self: DoubleEndedIterator<Item = T>,
{
    fn device_jump_back(&mut self, count: usize) {
        shorten(parts(self), count, false)
    }

    fn device_step_back(&mut self) -> DeviceStep<T> {
        let (range, item) = (parts(self), *self.end());
        let next = item - T::UNITY;
        range.exhausted = item == range.start;
        range.end = if range.exhausted { item } else { next };
        DeviceStep::Item(item)
    }

    fn nth_back(&mut self, index: usize) -> Option<T> {
        if self.is_empty() {
            return None;
        }
        let range = parts(self);
        shorten(range, index, false);
        if range.exhausted {
            range.end = range.start;
        }
        DoubleEndedIterator::next_back(self)
    }
}

#[mirror]
impl<T: Integer> ExactSizeIterator for RangeInclusive<T> where Self: ExactSizeIterator<Item = T> {}

#[mirror]
impl<T: PartialOrd> Range<T> {
    fn contains(&self, item: &T) -> bool {
        self.start <= *item && *item < self.end
    }
    fn is_empty(&self) -> bool {
        !(self.start < self.end)
    }
}

#[mirror]
impl<T: PartialEq> PartialEq for Range<T> {
    fn eq(&self, other: &Self) -> bool {
        self.start == other.start && self.end == other.end
    }
}

#[mirror]
impl<T> RangeInclusive<T> {
    fn start(&self) -> &T {
        &parts(self).start
    }
    fn end(&self) -> &T {
        &parts(self).end
    }
    fn is_empty(&self) -> bool
    where
        T: PartialOrd,
    {
        parts(self).exhausted | !(*self.start() <= *self.end())
    }

    fn contains(&self, item: &T) -> bool
    where
        T: PartialOrd,
    {
        !parts(self).exhausted && *self.start() <= *item && *item <= *self.end()
    }
}
