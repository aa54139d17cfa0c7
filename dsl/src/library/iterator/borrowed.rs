//! `&mut I` and `Rev`, which hand calls on.

use std::iter::Rev;

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::{Properties, changes_when_done};
use super::state::state;
use super::step::{fold_by_search, fold_by_search_back};

#[mirror]
impl<I: Iterator> Iterator for &mut I {
    const DEVICE_PROPERTIES: fn() -> Properties = || Properties::of::<I>().with_effects().unindexed();

    fn device_is_done(&self) -> bool {
        !changes_when_done::<I>() && I::device_is_done(*self)
    }

    fn device_step(&mut self) -> DeviceStep<I::Item> {
        if changes_when_done::<I>() && I::device_is_done(*self) { DeviceStep::End } else { I::device_step(*self) }
    }

    fn device_search<B, F: FnMut(I::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        I::device_search(*self, f)
    }
    fn device_advance(&mut self, count: usize) -> usize {
        I::device_advance(*self, count)
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        I::size_hint(*self)
    }
    fn nth(&mut self, index: usize) -> Option<I::Item> {
        I::nth(*self, index)
    }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, total: B, f: F) -> B {
        fold_by_search::<I, B, F>(self, total, f)
    }
}

#[mirror]
impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I {
    fn device_step_back(&mut self) -> DeviceStep<I::Item> {
        if changes_when_done::<I>() && I::device_is_done(*self) { DeviceStep::End } else { I::device_step_back(*self) }
    }

    fn device_search_back<B, F: FnMut(I::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        I::device_search_back(*self, f)
    }
    fn device_advance_back(&mut self, count: usize) -> usize {
        I::device_advance_back(*self, count)
    }
    fn nth_back(&mut self, index: usize) -> Option<I::Item> {
        I::nth_back(*self, index)
    }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, total: B, f: F) -> B {
        fold_by_search_back::<I, B, F>(self, total, f)
    }
}

#[mirror]
impl<I: ExactSizeIterator> ExactSizeIterator for &mut I {
    fn len(&self) -> usize {
        I::len(*self)
    }
}

#[mirror]
impl<I: DoubleEndedIterator> Iterator for Rev<I> {
    const DEVICE_PROPERTIES: fn() -> Properties =
        || Properties { is_counted: false, is_one_shot: false, ..Properties::of::<I>().unindexed() };

    fn device_is_done(&self) -> bool {
        I::device_is_done(state(self))
    }
    fn device_step(&mut self) -> DeviceStep<I::Item> {
        I::device_step_back(state(self))
    }
    fn device_search<B, F: FnMut(I::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        I::device_search_back(state(self), f)
    }
    fn device_advance(&mut self, count: usize) -> usize {
        I::device_advance_back(state(self), count)
    }
    fn device_jump(&mut self, count: usize) {
        I::device_jump_back(state(self), count)
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        I::size_hint(state(self))
    }
    fn nth(&mut self, index: usize) -> Option<I::Item> {
        I::nth_back(state(self), index)
    }
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, total: B, f: F) -> B {
        I::rfold(*state(&self), total, f)
    }
    fn find<P: FnMut(&I::Item) -> bool>(&mut self, test: P) -> Option<I::Item> {
        I::rfind(state(self), test)
    }
}

#[mirror]
impl<I: DoubleEndedIterator> DoubleEndedIterator for Rev<I> {
    fn device_step_back(&mut self) -> DeviceStep<I::Item> {
        I::device_step(state(self))
    }
    fn device_search_back<B, F: FnMut(I::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        I::device_search(state(self), f)
    }
    fn device_advance_back(&mut self, count: usize) -> usize {
        I::device_advance(state(self), count)
    }
    fn device_jump_back(&mut self, count: usize) {
        I::device_jump(state(self), count)
    }
    fn nth_back(&mut self, index: usize) -> Option<I::Item> {
        I::nth(state(self), index)
    }
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, total: B, f: F) -> B {
        I::fold(*state(&self), total, f)
    }
    fn rfind<P: FnMut(&I::Item) -> bool>(&mut self, test: P) -> Option<I::Item> {
        I::find(state(self), test)
    }
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator> ExactSizeIterator for Rev<I> {
    fn len(&self) -> usize {
        I::len(state(self))
    }
}
