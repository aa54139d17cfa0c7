//! `Zip`. In general it advances the first iterator before it finds that the second has ended. Indexed ones are never
//! advanced: their items are fetched by position, and so none is fetched that has no partner.

use std::iter::Zip;

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::{Properties, has_trusted_length, is_counted, is_indexed, is_indexed_in_fold, is_plain};
use super::state::{Zipped, state};
use super::step::{changed, exactly, found};
use crate::library::intrinsics::cast;

#[mirror]
pub fn zipped<I: Iterator, J: Iterator>(mut first: I, mut second: J) -> Zip<I, J> {
    let mut end = 0;
    if is_counted::<Zip<I, J>>() {
        I::device_count(&mut first, J::device_count(&mut second, usize::MAX));
    } else if !is_plain::<Zip<I, J>>() && is_indexed::<Zip<I, J>>() {
        end = I::size_hint(&first).0.min(J::size_hint(&second).0);
    }
    cast(Zipped { first, second, start: 0, end })
}

fn both(first: Properties, second: Properties) -> Properties {
    Properties {
        is_plain: first.is_plain && second.is_plain,
        is_counted: first.is_counted && second.is_counted,
        is_endless: first.is_endless && second.is_endless,
        is_indexed: first.is_indexed && second.is_indexed,
        is_indexed_in_fold: first.is_indexed_in_fold && second.is_indexed_in_fold,
        has_trusted_length: first.has_trusted_length && second.has_trusted_length,
        searches_by_steps: first.searches_by_steps && second.searches_by_steps,
        ..Properties::UNKNOWN
    }
}

#[mirror]
fn pair_at<I: Iterator, J: Iterator>(zip: &mut Zipped<I, J>, position: usize) -> (I::Item, J::Item) {
    (I::device_at(&mut zip.first, position), J::device_at(&mut zip.second, position))
}

/// The next item of an iterator that is known to have one.
#[mirror]
fn certain_next<I: Iterator>(iterator: &mut I) -> I::Item {
    loop {
        if let DeviceStep::Item(item) = I::device_step(iterator) {
            return item;
        }
    }
}

#[mirror]
impl<I: Iterator, J: Iterator> Iterator for Zip<I, J> {
    const DEVICE_PROPERTIES: fn() -> Properties = || both(Properties::of::<I>(), Properties::of::<J>());

    fn device_is_done(&self) -> bool {
        let Zipped { first, second, start, end } = state(self);
        if is_plain::<Self>() {
            I::device_is_done(first) | (!is_counted::<Self>() && J::device_is_done(second))
        } else if is_indexed::<Self>() {
            *start >= *end
        } else {
            // `next_back` drops the rest of the second even if the first is done.
            is_plain::<J>() && I::device_is_done(first)
        }
    }

    fn device_step(&mut self) -> DeviceStep<(I::Item, J::Item)> {
        let zip = state(self);
        if is_plain::<Self>() {
            return DeviceStep::Item((certain_next(&mut zip.first), certain_next(&mut zip.second)));
        }
        if is_indexed::<Self>() {
            zip.start += 1;
            return DeviceStep::Item(pair_at(zip, zip.start - 1));
        }
        if !is_plain::<J>() && I::device_is_done(&zip.first) {
            return DeviceStep::End;
        }
        changed(I::device_step(&mut zip.first), move |first| {
            found(J::next(&mut zip.second).map(move |second| (first, second)), DeviceStep::End)
        })
    }

    fn device_jump(&mut self, count: usize) {
        I::device_jump(&mut state(self).first, count);
        J::device_jump(&mut state(self).second, count);
    }

    fn device_count(&mut self, limit: usize) -> usize {
        if is_counted::<Self>() { I::device_count(&mut state(self).first, limit) } else { limit }
    }

    fn device_at(&mut self, index: usize) -> (I::Item, J::Item) {
        pair_at(state(self), state(self).start + index)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let Zipped { first, second, start, end } = state(self);
        if !is_plain::<Self>() && is_indexed::<Self>() {
            return exactly(*end - *start);
        }
        let (first, second) = (I::size_hint(first), J::size_hint(second));
        let upper = if let (Some(a), Some(b)) = (first.1, second.1) { Some(a.min(b)) } else { first.1.or(second.1) };
        (first.0.min(second.0), upper)
    }

    fn nth(&mut self, mut index: usize) -> Option<(I::Item, J::Item)> {
        if is_plain::<Self>() {
            Self::device_jump(self, index);
            return Iterator::next(self);
        }
        Self::device_search(self, move |pair| (std::mem::replace(&mut index, index - 1) == 0).then_some(pair))
    }

    fn fold<B, F: FnMut(B, (I::Item, J::Item)) -> B>(mut self, mut total: B, mut f: F) -> B {
        if is_plain::<Self>() || !is_indexed_in_fold::<Self>() && !has_trusted_length::<Self>() {
            for pair in self {
                total = f(total, pair);
            }
            return total;
        }
        for index in 0..Iterator::size_hint(&self).1.unwrap_or(usize::MAX) {
            let pair = if is_indexed_in_fold::<Self>() {
                Self::device_at(&mut self, index)
            } else {
                (certain_next(&mut state(&self).first), certain_next(&mut state(&self).second))
            };
            total = f(total, pair);
        }
        total
    }
}

/// Drops the last `count` items one by one, whether or not they are there.
#[mirror]
fn drop_last<I: DoubleEndedIterator>(iterator: &mut I, count: usize) {
    if is_plain::<I>() {
        return I::device_jump_back(iterator, count);
    }
    for _ in 0..count {
        I::next_back(iterator);
    }
}

/// Drops the items that have no partner.
#[mirror]
fn trim<I: DoubleEndedIterator + ExactSizeIterator, J: DoubleEndedIterator + ExactSizeIterator>(
    Zipped { first, second, .. }: &mut Zipped<I, J>,
) {
    let lengths = (I::len(first), J::len(second));
    let shorter = lengths.0.min(lengths.1);
    drop_last(first, lengths.0 - shorter);
    drop_last(second, lengths.1 - shorter);
}

#[mirror]
impl<I: DoubleEndedIterator + ExactSizeIterator, J: DoubleEndedIterator + ExactSizeIterator> DoubleEndedIterator
    for Zip<I, J>
{
    fn device_step_back(&mut self) -> DeviceStep<(I::Item, J::Item)> {
        let zip = state(self);
        trim(zip);
        if is_plain::<Self>() {
            return changed(I::device_step_back(&mut zip.first), move |first| {
                changed(J::device_step_back(&mut zip.second), move |second| DeviceStep::Item((first, second)))
            });
        }
        if is_indexed::<Self>() {
            zip.end -= 1;
            return DeviceStep::Item(pair_at(zip, zip.end));
        }
        match (I::next_back(&mut zip.first), J::next_back(&mut zip.second)) {
            (Some(first), Some(second)) => DeviceStep::Item((first, second)),
            (None, None) => DeviceStep::End,
            _ => unreachable!(),
        }
    }

    fn device_jump_back(&mut self, count: usize) {
        let zip = state(self);
        trim(zip);
        I::device_jump_back(&mut zip.first, count);
        J::device_jump_back(&mut zip.second, count);
    }
}

#[mirror]
impl<I: ExactSizeIterator, J: ExactSizeIterator> ExactSizeIterator for Zip<I, J> {}
