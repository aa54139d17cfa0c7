//! The iterators over slices and arrays. Each counts positions, as a hand-written loop does.

use std::array::IntoIter;
use std::slice::{Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, Windows};

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::Properties;
use super::state::{Pieces, Span, state};
use super::step::exactly;
use crate::library::intrinsics::{cast, offset, slice_from_parts};
use crate::stage::implements::implements_copy;

#[mirror]
impl<T> [T] {
    fn iter(&self) -> Iter<'_, T> {
        cast(Span { elements: self.as_ptr(), start: 0, end: self.len() })
    }
    fn iter_mut(&mut self) -> IterMut<'_, T> {
        cast(self.iter())
    }
    fn chunks(&self, size: usize) -> Chunks<'_, T> {
        cast(pieces(self, chunk_size(size), self.len().div_ceil(size)))
    }
    fn chunks_mut(&mut self, size: usize) -> ChunksMut<'_, T> {
        cast(self.chunks(size))
    }
    fn chunks_exact(&self, size: usize) -> ChunksExact<'_, T> {
        cast(pieces(self, chunk_size(size), self.len() / size))
    }
    fn chunks_exact_mut(&mut self, size: usize) -> ChunksExactMut<'_, T> {
        cast(self.chunks_exact(size))
    }

    fn windows(&self, size: usize) -> Windows<'_, T> {
        assert!(size != 0, "window size must be non-zero");
        cast(pieces(self, size, self.len().saturating_sub(size - 1)))
    }
}

#[mirror]
impl<'a, T> ChunksExact<'a, T> {
    fn remainder(&self) -> &'a [T] {
        let Pieces { first, length, size } = state(self).elements;
        &*slice_from_parts(offset(first, length - length % size), length % size)
    }
}

#[mirror]
fn chunk_size(size: usize) -> usize {
    assert!(size != 0, "chunk size must be non-zero");
    size
}

#[mirror]
fn pieces<T>(slice: &[T], size: usize, count: usize) -> Span<Pieces<T>> {
    Span { elements: Pieces { first: slice.as_ptr(), length: slice.len(), size }, start: 0, end: count }
}

/// The piece that begins at `start`, cut short at the end of the slice if it `may_be_short`.
#[mirror]
fn piece<'a, T>(pieces: &Pieces<T>, start: usize, may_be_short: bool) -> &'a mut [T] {
    let size = if may_be_short { pieces.size.min(pieces.length - start) } else { pieces.size };
    slice_from_parts(offset(pieces.first, start), size)
}

#[mirror]
fn take_first<E>(span: &mut Span<E>) -> usize {
    span.start += 1;
    span.start - 1
}

#[mirror]
fn take_last<E>(span: &mut Span<E>) -> usize {
    span.end -= 1;
    span.end
}

#[mirror]
fn remaining<E>(span: &Span<E>) -> usize {
    span.end.saturating_sub(span.start)
}

#[mirror]
fn limited<E>(span: &mut Span<E>, limit: usize) -> usize {
    span.end = span.end.min(span.start.saturating_add(limit));
    remaining(span)
}

/// Drops `count` positions off the start or the end, and gives how many of them were missing.
#[mirror]
fn shorten<E>(span: &mut Span<E>, count: usize, from_start: bool) -> usize {
    let dropped = count.min(remaining(span));
    if from_start {
        span.start += dropped
    } else {
        span.end -= dropped
    }
    count - dropped
}

fn array_properties<T, const N: usize>() -> Properties {
    Properties {
        is_indexed: false,
        is_indexed_in_fold: implements_copy::<T>(),
        is_one_shot: N <= 1,
        ..Properties::SLICE
    }
}

macro_rules! sources {
    ($([$($generics:tt)*] $type:ty, $properties:expr, |$elements:ident, $position:ident| -> $item:ty $body:block)*) => {$(
        const _: () = {
            #[mirror]
            fn item<$($generics)*>(iterator: &$type, $position: usize) -> $item {
                let $elements = &state(iterator).elements;
                cast($body)
            }

            #[mirror]
            impl<$($generics)*> Iterator for $type {
                const DEVICE_PROPERTIES: fn() -> Properties = || $properties;

                fn device_is_done(&self) -> bool { state(self).start >= state(self).end }
                fn device_step(&mut self) -> DeviceStep<$item> { DeviceStep::Item(item(self, take_first(state(self)))) }
                fn device_advance(&mut self, count: usize) -> usize { shorten(state(self), count, true) }
                fn device_jump(&mut self, count: usize) { state(self).start = state(self).start.saturating_add(count) }
                fn device_count(&mut self, limit: usize) -> usize { limited(state(self), limit) }
                fn device_at(&mut self, index: usize) -> $item { item(self, state(self).start + index) }
                fn size_hint(&self) -> (usize, Option<usize>) { exactly(remaining(state(self))) }
                fn count(self) -> usize { remaining(state(&self)) }
                fn last(mut self) -> Option<$item> { DoubleEndedIterator::next_back(&mut self) }
            }

            #[mirror]
            impl<$($generics)*> DoubleEndedIterator for $type {
                fn device_step_back(&mut self) -> DeviceStep<$item> { DeviceStep::Item(item(self, take_last(state(self)))) }
                fn device_advance_back(&mut self, count: usize) -> usize { shorten(state(self), count, false) }
                fn device_jump_back(&mut self, count: usize) { shorten(state(self), count, false); }
            }

            #[mirror]
            impl<$($generics)*> ExactSizeIterator for $type {}
        };
    )*};
}

sources! {
    ['a, T] Iter<'a, T>, Properties::SLICE, |first, index| -> &'a T { offset(*first, index) }
    ['a, T] IterMut<'a, T>, Properties::SLICE, |first, index| -> &'a mut T { offset(*first, index) }
    [T, const N: usize] IntoIter<T, N>, array_properties::<T, N>(), |array, index| -> T { *offset(array.as_ptr(), index) }
    ['a, T] Chunks<'a, T>, Properties::SLICE, |all, index| -> &'a [T] { piece(all, index * all.size, true) }
    ['a, T] ChunksMut<'a, T>, Properties::SLICE, |all, index| -> &'a mut [T] { piece(all, index * all.size, true) }
    ['a, T] ChunksExact<'a, T>, Properties::SLICE, |all, index| -> &'a [T] { piece(all, index * all.size, false) }
    ['a, T] ChunksExactMut<'a, T>, Properties::SLICE, |all, index| -> &'a mut [T] { piece(all, index * all.size, false) }
    ['a, T] Windows<'a, T>, Properties::SLICE, |all, index| -> &'a [T] { piece(all, index, false) }
}

macro_rules! collections {
    ($([$($generics:tt)*] $type:ty, $length:expr;)*) => {$(
        #[mirror]
        impl<'a, $($generics)*> IntoIterator for $type {
            const DEVICE_LENGTH: Option<usize> = $length;

            fn into_iter(self) -> Self::IntoIter { cast(<[T]>::iter(self)) }
        }
    )*};
}

collections! {
    [T] &'a [T], None;
    [T] &'a mut [T], None;
    [T, const N: usize] &'a [T; N], Some(N);
    [T, const N: usize] &'a mut [T; N], Some(N);
}

#[mirror]
impl<T, const N: usize> IntoIterator for [T; N] {
    const DEVICE_LENGTH: Option<usize> = Some(N);

    fn into_iter(self) -> IntoIter<T, N> {
        cast(Span { elements: self, start: 0, end: N })
    }
}
