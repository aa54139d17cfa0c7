//! `Enumerate`.

use std::iter::Enumerate;

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::Properties;
use super::state::{Adapted, state};
use super::step::changed;

#[mirror]
fn numbered<T>(next: &mut usize, item: T) -> (usize, T) {
    (std::mem::replace(next, *next + 1), item)
}

#[mirror]
fn numbered_back<T>(end: &mut usize, item: T) -> (usize, T) {
    *end -= 1;
    (*end, item)
}

#[mirror]
impl<I: Iterator> Iterator for Enumerate<I> {
    const DEVICE_PROPERTIES: fn() -> Properties = || Properties { is_one_shot: false, ..Properties::of::<I>() };

    fn device_is_done(&self) -> bool {
        I::device_is_done(&state(self).inner)
    }

    fn device_step(&mut self) -> DeviceStep<(usize, I::Item)> {
        let Adapted { inner, state: next } = state(self);
        changed(I::device_step(inner), move |item| DeviceStep::Item(numbered(next, item)))
    }

    fn device_search<B, F: FnMut((usize, I::Item)) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        let Adapted { inner, state: next } = state(self);
        I::device_search(inner, move |item| f(numbered(next, item)))
    }

    fn device_advance(&mut self, count: usize) -> usize {
        let Adapted { inner, state: next } = state(self);
        let missing = I::device_advance(inner, count);
        *next += count - missing;
        missing
    }

    fn device_jump(&mut self, count: usize) {
        I::device_jump(&mut state(self).inner, count);
        state(self).state += count;
    }

    fn device_count(&mut self, limit: usize) -> usize {
        I::device_count(&mut state(self).inner, limit)
    }

    fn device_at(&mut self, index: usize) -> (usize, I::Item) {
        let Adapted { inner, state: next } = state(self);
        (*next + index, I::device_at(inner, index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        I::size_hint(&state(self).inner)
    }

    fn nth(&mut self, index: usize) -> Option<(usize, I::Item)> {
        let Adapted { inner, state: next } = state(self);
        let item = I::nth(inner, index)?;
        *next += index;
        Some(numbered(next, item))
    }

    fn count(self) -> usize {
        I::count(state(&self).inner)
    }

    fn fold<B, F: FnMut(B, (usize, I::Item)) -> B>(self, total: B, mut f: F) -> B {
        let Adapted { inner, state: next } = state(&self);
        I::fold(*inner, total, move |total, item| f(total, numbered(next, item)))
    }
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator for Enumerate<I> {
    fn device_step_back(&mut self) -> DeviceStep<(usize, I::Item)> {
        let Adapted { inner, state: next } = state(self);
        changed(I::device_step_back(inner), move |item| DeviceStep::Item((*next + I::len(inner), item)))
    }

    fn device_search_back<B, F: FnMut((usize, I::Item)) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        let Adapted { inner, state: next } = state(self);
        let mut end = *next + I::len(inner);
        I::device_search_back(inner, move |item| f(numbered_back(&mut end, item)))
    }

    fn device_advance_back(&mut self, count: usize) -> usize {
        I::device_advance_back(&mut state(self).inner, count)
    }

    fn device_jump_back(&mut self, count: usize) {
        I::device_jump_back(&mut state(self).inner, count)
    }

    fn nth_back(&mut self, index: usize) -> Option<(usize, I::Item)> {
        let Adapted { inner, state: next } = state(self);
        let item = I::nth_back(inner, index)?;
        Some((*next + I::len(inner), item))
    }

    fn rfold<B, F: FnMut(B, (usize, I::Item)) -> B>(self, total: B, mut f: F) -> B {
        let Adapted { inner, state: next } = state(&self);
        let mut end = *next + I::len(inner);
        I::rfold(*inner, total, move |total, item| f(total, numbered_back(&mut end, item)))
    }
}

#[mirror]
impl<I: ExactSizeIterator> ExactSizeIterator for Enumerate<I> {
    fn len(&self) -> usize {
        I::len(&state(self).inner)
    }
}
