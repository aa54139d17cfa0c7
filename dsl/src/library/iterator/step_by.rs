//! `StepBy`.

use std::iter::StepBy;

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::{Properties, is_endless, is_plain};
use super::state::{Stride, state};
use super::step::{fold_by_search, fold_by_search_back, found, search_by_steps};

/// Whether this is the first use, which it no longer is afterwards.
#[mirror]
fn begin<I>(stride: &mut Stride<I>) -> bool {
    std::mem::replace(&mut stride.is_first, false)
}

/// Takes `count` strides, and gives the item that the last ends on. A distance that is too long for one `nth` is split
/// as std splits it: whole multiples of one factor come off the other.
#[mirror]
fn leap<I: Iterator>(inner: &mut I, mut count: usize, mut step: usize) -> Option<I::Item> {
    loop {
        let (mut distance, is_too_long) = count.overflowing_mul(step);
        if is_too_long {
            let (counts, steps) = (usize::MAX / count, usize::MAX / step);
            distance = (counts * count).max(steps * step);
            if distance == steps * step { count -= steps } else { step -= counts }
        }
        let item = I::nth(inner, distance - 1);
        if !is_too_long {
            return item;
        }
    }
}

#[mirror]
impl<I: Iterator> Iterator for StepBy<I> {
    const DEVICE_PROPERTIES: fn() -> Properties = || Properties {
        is_counted: false,
        has_trusted_length: Properties::of::<I>().is_indexed,
        ..Properties::of::<I>().dropping().unindexed()
    };

    fn device_is_done(&self) -> bool {
        I::device_is_done(&state(self).inner)
    }

    fn device_step(&mut self) -> DeviceStep<I::Item> {
        let stride = state(self);
        let is_first = begin(stride);
        if !is_plain::<I>() {
            return found(I::nth(&mut stride.inner, if is_first { 0 } else { stride.step - 1 }), DeviceStep::End);
        }
        I::device_stride(&mut stride.inner, stride.step)
    }

    fn device_search<B, F: FnMut(I::Item) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        if is_plain::<I>() {
            return search_by_steps(self, f);
        }
        let stride = state(self);
        loop {
            let item =
                if begin(stride) { I::next(&mut stride.inner) } else { I::nth(&mut stride.inner, stride.step - 1) };
            if let Some(found) = f(item?) {
                return Some(found);
            }
        }
    }

    fn device_jump(&mut self, count: usize) {
        let stride = state(self);
        stride.is_first &= count == 0;
        let (distance, is_too_long) = count.overflowing_mul(stride.step);
        if is_endless::<I>() {
            return I::device_jump(&mut stride.inner, distance);
        }
        // An inclusive range may have one item more than the longest jump.
        I::device_jump(&mut stride.inner, if is_too_long { usize::MAX } else { distance });
        I::device_jump(&mut stride.inner, is_too_long as usize);
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let Stride { inner, step, is_first } = *state(self);
        let (lower, upper) = I::size_hint(&inner);
        let begins_with_item = is_first || is_plain::<I>() && upper.is_some();
        let strides = move |length: usize| if begins_with_item { length.div_ceil(step) } else { length / step };
        (strides(lower), upper.map(strides))
    }

    fn nth(&mut self, mut index: usize) -> Option<I::Item> {
        if is_plain::<I>() {
            Self::device_jump(self, index);
            return Iterator::next(self);
        }
        let stride = state(self);
        if begin(stride) {
            let first = I::next(&mut stride.inner);
            if index == 0 {
                return first;
            }
            index -= 1;
        }
        if index == usize::MAX {
            I::nth(&mut stride.inner, stride.step - 1);
        }
        leap(&mut stride.inner, index.saturating_add(1), stride.step)
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, total: B, f: F) -> B {
        fold_by_search(&mut self, total, f)
    }
}

/// How many items lie past the last one that is stepped on.
#[mirror]
fn surplus<I: ExactSizeIterator>(stride: &Stride<I>) -> usize {
    let remainder = I::len(&stride.inner) % stride.step;
    if is_plain::<I>() || stride.is_first { remainder.checked_sub(1).unwrap_or(stride.step - 1) } else { remainder }
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for StepBy<I> {
    fn device_step_back(&mut self) -> DeviceStep<I::Item> {
        let stride = state(self);
        if !is_plain::<I>() {
            return found(I::nth_back(&mut stride.inner, surplus(stride)), DeviceStep::End);
        }
        I::device_jump_back(&mut stride.inner, (I::len(&stride.inner) - 1) % stride.step);
        I::device_step_back(&mut stride.inner)
    }

    fn device_search_back<B, F: FnMut(I::Item) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        let stride = state(self);
        let mut gap = surplus(stride);
        loop {
            if let Some(found) = f(I::nth_back(&mut stride.inner, gap)?) {
                return Some(found);
            }
            gap = stride.step - 1;
        }
    }

    fn nth_back(&mut self, index: usize) -> Option<I::Item> {
        let stride = state(self);
        I::nth_back(&mut stride.inner, index.saturating_mul(stride.step).saturating_add(surplus(stride)))
    }

    fn rfold<B, F: FnMut(B, I::Item) -> B>(mut self, total: B, f: F) -> B {
        fold_by_search_back(&mut self, total, f)
    }
}

#[mirror]
impl<I: ExactSizeIterator> ExactSizeIterator for StepBy<I> {}
