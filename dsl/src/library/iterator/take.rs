//! `Take`. A counted iterator is cut to length when it is taken from, so that the items left need no test.

use std::iter::Take;

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::{Properties, is_counted, is_indexed, is_plain};
use super::state::{Adapted, state};
use super::step::{fold_by_search, found, found_or_stopped, search_by_steps};

#[mirror]
impl<I: Iterator> Iterator for Take<I> {
    const DEVICE_PROPERTIES: fn() -> Properties =
        || Properties { is_endless: false, ..Properties::of::<I>().dropping().unindexed() };

    fn device_is_done(&self) -> bool {
        !is_counted::<I>() && state(self).state == 0 || I::device_is_done(&state(self).inner)
    }

    fn device_step(&mut self) -> DeviceStep<I::Item> {
        let Adapted { inner, state: left } = state(self);
        let step = I::device_step(inner);
        if !matches!(step, DeviceStep::Skip) {
            *left -= 1;
        }
        step
    }

    fn device_search<B, F: FnMut(I::Item) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        if is_plain::<I>() {
            return search_by_steps(self, f);
        }
        let Adapted { inner, state: left } = state(self);
        if *left == 0 {
            return None;
        }
        I::device_search(inner, move |item| {
            *left -= 1;
            found_or_stopped(f(item), *left == 0)
        })?
    }

    fn device_advance(&mut self, count: usize) -> usize {
        let Adapted { inner, state: left } = state(self);
        let wanted = count.min(*left);
        let dropped = wanted - I::device_advance(inner, wanted);
        *left -= dropped;
        count - dropped
    }

    fn device_jump(&mut self, count: usize) {
        let Adapted { inner, state: left } = state(self);
        // A counted iterator ends by itself, and a step that is the same every time keeps its loop a counted one.
        I::device_jump(inner, if is_counted::<I>() { count } else { count.min(*left) });
        *left -= count.min(*left);
    }

    fn device_count(&mut self, limit: usize) -> usize {
        I::device_count(&mut state(self).inner, limit)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let Adapted { inner, state: left } = state(self);
        if *left == 0 {
            return (0, Some(0));
        }
        let (lower, upper) = I::size_hint(inner);
        (lower.min(*left), Some(upper.unwrap_or(usize::MAX).min(*left)))
    }

    fn nth(&mut self, index: usize) -> Option<I::Item> {
        let Adapted { inner, state: left } = state(self);
        let reached = index.min(left.checked_sub(1)?);
        *left -= reached + 1;
        let item = I::nth(inner, reached);
        if reached == index { item } else { None }
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(mut self, mut total: B, mut f: F) -> B {
        if is_plain::<I>() || !is_indexed::<I>() {
            return fold_by_search(&mut self, total, f);
        }
        let Adapted { inner, state: left } = state(&self);
        for index in 0..I::size_hint(inner).0.min(*left) {
            total = f(total, I::device_at(inner, index));
        }
        total
    }
}

/// Drops the items that lie past those to be taken, and gives whether any may be left.
#[mirror]
fn trim<I: DoubleEndedIterator + ExactSizeIterator>(Adapted { inner, state: left }: &mut Adapted<I, usize>) -> bool {
    if *left == 0 {
        return false;
    }
    let surplus = I::len(inner).saturating_sub(*left);
    surplus == 0 || I::nth_back(inner, surplus - 1).is_some()
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Take<I> {
    fn device_step_back(&mut self) -> DeviceStep<I::Item> {
        let Adapted { inner, state: left } = state(self);
        let surplus = if is_counted::<I>() { 0 } else { I::len(inner).saturating_sub(*left) };
        *left -= 1;
        if is_plain::<I>() {
            I::device_jump_back(inner, surplus);
            I::device_step_back(inner)
        } else {
            found(I::nth_back(inner, surplus), DeviceStep::End)
        }
    }

    fn device_search_back<B, F: FnMut(I::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        if trim(state(self)) { I::device_search_back(&mut state(self).inner, f) } else { None }
    }

    fn device_advance_back(&mut self, count: usize) -> usize {
        let Adapted { inner, state: left } = state(self);
        let surplus = I::len(inner).saturating_sub(*left);
        let wanted = surplus.saturating_add(count);
        let dropped = wanted - I::device_advance_back(inner, wanted) - surplus;
        *left -= dropped;
        count - dropped
    }

    fn nth_back(&mut self, index: usize) -> Option<I::Item> {
        let Adapted { inner, state: left } = state(self);
        let length = I::len(inner);
        if index >= *left {
            I::nth_back(inner, length.checked_sub(1)?);
            return None;
        }
        let surplus = length.saturating_sub(*left);
        *left -= index + 1;
        I::nth_back(inner, surplus + index)
    }

    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, total: B, f: F) -> B {
        if trim(state(&self)) { I::rfold(state(&self).inner, total, f) } else { total }
    }
}

#[mirror]
impl<I: ExactSizeIterator> ExactSizeIterator for Take<I> {}
