//! The iterators whose items depend on those before, and which so go only forwards.

use std::iter::{FlatMap, Flatten, MapWhile, Repeat, Scan, SkipWhile, Successors};

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::adaptors::{changed, found};
use super::state::{Adapted, state};

#[mirror]
impl<T: Copy> Iterator for Repeat<T> {
    fn next(&mut self) -> Option<T> {
        Some(*state(self))
    }
}

#[mirror]
impl<T, F: FnMut(&T) -> Option<T>> Iterator for Successors<T, F> {
    fn next(&mut self) -> Option<T> {
        let (pending, successor) = state(self);
        let item = pending.take()?;
        *pending = (successor.0)(&item);
        Some(item)
    }
}

#[mirror]
impl<I: Iterator, B, F: FnMut(I::Item) -> Option<B>> Iterator for MapWhile<I, F> {
    fn next(&mut self) -> Option<B> {
        let Adapted { inner, state: f } = state(self);
        (f.0)(I::next(inner)?)
    }
}

#[mirror]
impl<I: Iterator, S, B, F: FnMut(&mut S, I::Item) -> Option<B>> Iterator for Scan<I, S, F> {
    fn device_is_done(&self) -> bool {
        I::device_is_done(&state(self).inner)
    }

    fn device_step(&mut self) -> DeviceStep<B> {
        let Adapted { inner, state: (carried, f) } = state(self);
        changed(I::device_step(inner), |item| found((f.0)(carried, item), DeviceStep::End))
    }
}

#[mirror]
impl<I: Iterator, F: FnMut(&I::Item) -> bool> Iterator for SkipWhile<I, F> {
    fn next(&mut self) -> Option<I::Item> {
        let Adapted { inner, state: (test, has_failed) } = state(self);
        Iterator::find(inner, |item| {
            *has_failed = *has_failed || !(test.0)(item);
            *has_failed
        })
    }
}

/// One turn takes an item from the piece that has been begun, or begins the next.
#[mirror]
fn flattened<I: Iterator<Item = U>, U: IntoIterator>(
    Adapted { inner, state: (begun, has_ended) }: &mut Adapted<I, (Option<U::IntoIter>, bool)>,
) -> DeviceStep<U::Item> {
    if let Some(piece) = begun
        && let Some(item) = Iterator::next(piece)
    {
        return DeviceStep::Item(item);
    }
    *begun = if *has_ended { None } else { Iterator::next(inner).map(|piece| IntoIterator::into_iter(piece)) };
    if begun.is_some() {
        return DeviceStep::Skip;
    }
    *has_ended = true;
    DeviceStep::End
}

#[mirror]
impl<I: Iterator, U: IntoIterator, F: FnMut(I::Item) -> U> Iterator for FlatMap<I, U, F> {
    fn device_step(&mut self) -> DeviceStep<U::Item> {
        flattened(state(self))
    }
}

#[mirror]
impl<I: Iterator<Item = U>, U: IntoIterator> Iterator for Flatten<I> {
    fn device_step(&mut self) -> DeviceStep<U::Item> {
        flattened(state(self))
    }
}
