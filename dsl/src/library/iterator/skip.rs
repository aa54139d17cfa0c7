//! `Skip`. The items of a plain iterator are dropped at once, and those of any other at the first use.

use std::iter::Skip;

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::{Properties, is_counted, is_plain};
use super::state::{Skipping, state};
use super::step::{fold_by_search_back, found, found_or_stopped};
use crate::library::intrinsics::cast;

#[mirror]
pub fn skipping<I: Iterator>(mut inner: I, count: usize) -> Skip<I> {
    if !is_plain::<I>() {
        return cast(Skipping { inner, owed: count, unbounded_hint: None });
    }
    let (lower, upper) = if is_counted::<I>() { (0, Some(0)) } else { I::size_hint(&inner) };
    I::device_jump(&mut inner, count);
    cast(Skipping { inner, owed: 0, unbounded_hint: upper.is_none().then_some(lower.saturating_sub(count)) })
}

/// How many items are owed, which the caller now drops.
#[mirror]
fn take_owed<I>(skip: &mut Skipping<I>) -> usize {
    skip.unbounded_hint = None;
    std::mem::replace(&mut skip.owed, 0)
}

/// Drops the items that are owed, and gives the iterator if it had them all.
#[mirror]
fn caught_up<I: Iterator>(skip: &mut Skipping<I>) -> Option<&mut I> {
    let owed = take_owed(skip);
    if !is_plain::<I>() && owed != 0 {
        I::nth(&mut skip.inner, owed - 1)?;
    }
    Some(&mut skip.inner)
}

#[mirror]
impl<I: Iterator> Iterator for Skip<I> {
    const DEVICE_PROPERTIES: fn() -> Properties =
        || Properties { has_trusted_length: Properties::of::<I>().is_indexed, ..Properties::of::<I>().dropping() };

    fn device_is_done(&self) -> bool {
        I::device_is_done(&state(self).inner)
    }

    fn device_step(&mut self) -> DeviceStep<I::Item> {
        let owed = take_owed(state(self));
        let inner = &mut state(self).inner;
        if !is_plain::<I>() && owed != 0 { found(I::nth(inner, owed), DeviceStep::End) } else { I::device_step(inner) }
    }

    fn device_search<B, F: FnMut(I::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        I::device_search(caught_up(state(self))?, f)
    }

    fn device_advance(&mut self, count: usize) -> usize {
        let skip = state(self);
        let owed = take_owed(skip);
        let wanted = owed.saturating_add(count);
        let dropped = wanted - I::device_advance(&mut skip.inner, wanted);
        skip.owed = owed.saturating_sub(dropped);
        let left = count - dropped.saturating_sub(owed);
        // The sum may have been too large for one call.
        if !is_plain::<I>() && dropped == wanted && left != 0 { I::device_advance(&mut skip.inner, left) } else { left }
    }

    fn device_jump(&mut self, count: usize) {
        take_owed(state(self));
        I::device_jump(&mut state(self).inner, count)
    }

    fn device_count(&mut self, limit: usize) -> usize {
        I::device_count(&mut state(self).inner, limit)
    }

    fn device_at(&mut self, index: usize) -> I::Item {
        let Skipping { inner, owed, .. } = state(self);
        if !is_plain::<I>() && index == 0 {
            for dropped in 0..*owed {
                I::device_at(inner, dropped);
            }
        }
        I::device_at(inner, *owed + index)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let Skipping { inner, owed, unbounded_hint } = state(self);
        if let Some(lower) = *unbounded_hint {
            return (lower, None);
        }
        let (lower, upper) = I::size_hint(inner);
        (lower.saturating_sub(*owed), upper.map(move |upper| upper.saturating_sub(*owed)))
    }

    fn nth(&mut self, index: usize) -> Option<I::Item> {
        let skip = state(self);
        if !is_plain::<I>() && skip.owed.checked_add(index).is_none() {
            caught_up(skip)?;
        }
        let owed = take_owed(skip);
        I::nth(&mut skip.inner, owed + index)
    }

    fn count(self) -> usize {
        if let Some(inner) = caught_up(state(&self)) { I::count(*inner) } else { 0 }
    }

    fn last(self) -> Option<I::Item> {
        I::last(*caught_up(state(&self))?)
    }

    fn fold<B, F: FnMut(B, I::Item) -> B>(self, total: B, f: F) -> B {
        if let Some(inner) = caught_up(state(&self)) { I::fold(*inner, total, f) } else { total }
    }
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Skip<I> {
    fn device_step_back(&mut self) -> DeviceStep<I::Item> {
        if !is_plain::<I>() && ExactSizeIterator::len(self) == 0 {
            return DeviceStep::End;
        }
        I::device_step_back(&mut state(self).inner)
    }

    fn device_search_back<B, F: FnMut(I::Item) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        if is_plain::<I>() {
            return I::device_search_back(&mut state(self).inner, f);
        }
        let mut left = ExactSizeIterator::len(self);
        if left == 0 {
            return None;
        }
        I::device_search_back(&mut state(self).inner, move |item| {
            left -= 1;
            found_or_stopped(f(item), left == 0)
        })?
    }

    fn device_advance_back(&mut self, count: usize) -> usize {
        let dropped = count.min(ExactSizeIterator::len(self));
        let missing = I::device_advance_back(&mut state(self).inner, dropped);
        assert!(is_plain::<I>() || missing == 0, "ExactSizeIterator contract violation");
        count - dropped
    }

    fn device_jump_back(&mut self, count: usize) {
        I::device_jump_back(&mut state(self).inner, count)
    }

    fn nth_back(&mut self, index: usize) -> Option<I::Item> {
        let reached = index.min(ExactSizeIterator::len(self).checked_sub(1)?);
        let item = I::nth_back(&mut state(self).inner, reached);
        if reached == index { item } else { None }
    }

    fn rfold<B, F: FnMut(B, I::Item) -> B>(mut self, total: B, f: F) -> B {
        fold_by_search_back(&mut self, total, f)
    }
}

#[mirror]
impl<I: ExactSizeIterator> ExactSizeIterator for Skip<I> {}
