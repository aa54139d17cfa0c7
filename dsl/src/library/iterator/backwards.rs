//! `DoubleEndedIterator` and `ExactSizeIterator`. Each `_back` method is its namesake of `Iterator`, from the other end.

use std::iter::Rev;

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::{has_trusted_length, is_plain};
use super::step::{found, search_by_steps};
use crate::library::intrinsics::cast;

#[mirror]
pub trait DoubleEndedIterator: std::iter::DoubleEndedIterator + std::iter::Iterator {
    fn next_back(&mut self) -> Option<Self::Item> {
        while !Iterator::device_is_done(self) {
            match Self::device_step_back(self) {
                DeviceStep::Item(item) => return Some(item),
                DeviceStep::Skip => {}
                DeviceStep::End => break,
            }
        }
        None
    }

    /// An implementation defines this or `next_back`.
    fn device_step_back(&mut self) -> DeviceStep<Self::Item> {
        found(DoubleEndedIterator::next_back(self), DeviceStep::End)
    }

    fn device_search_back<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        search_by_steps(cast::<&mut Self, &mut Rev<Self>>(self), f)
    }

    fn device_advance_back(&mut self, mut count: usize) -> usize {
        while count != 0 && DoubleEndedIterator::next_back(self).is_some() {
            count -= 1;
        }
        count
    }

    fn device_jump_back(&mut self, count: usize) {
        if count != 0 {
            DoubleEndedIterator::nth_back(self, count - 1);
        }
    }

    fn nth_back(&mut self, index: usize) -> Option<Self::Item> {
        if Self::device_advance_back(self, index) == 0 { DoubleEndedIterator::next_back(self) } else { None }
    }

    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, mut total: B, mut f: F) -> B {
        for item in cast::<Self, Rev<Self>>(self) {
            total = f(total, item);
        }
        total
    }

    fn rfind<P: FnMut(&Self::Item) -> bool>(&mut self, mut test: P) -> Option<Self::Item> {
        Self::device_search_back(self, move |item| test(&item).then_some(item))
    }
}

#[mirror]
pub trait ExactSizeIterator: std::iter::ExactSizeIterator + std::iter::Iterator {
    fn len(&self) -> usize {
        let (lower, upper) = Iterator::size_hint(self);
        if !is_plain::<Self>() && !has_trusted_length::<Self>() {
            assert_eq!(upper, Some(lower));
        }
        lower
    }
}
