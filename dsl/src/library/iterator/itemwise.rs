//! The adaptors that treat each item on its own, from either end.

use std::iter::{Cloned, Copied, Filter, FilterMap, Inspect, Map};

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::{Properties, is_plain, searches_by_steps};
use super::state::{Adapted, state};
use super::step::{advance_by_search, at_most, changed, found};
use crate::stage::implements::implements_primitive;

/// `$apply` gives an `Option` of what an item becomes. `$find` and `$find_back` are how std's filter gets its next item.
/// The two lists are further methods, for the front and for the back.
macro_rules! itemwise {
    (
        impl[$($generics:tt)*] $type:ty {
            properties: $properties:expr,
            apply: |$f:ident, $item:ident| -> $output:ty $apply:block,
            $(find: |$inner:ident| $find:block $find_back:block,)?
            front: { $($front:tt)* },
            back: { $($back:tt)* },
        }
    ) => {
        #[mirror]
        impl<$($generics)*> Iterator for $type {
            const DEVICE_PROPERTIES: fn() -> Properties = || $properties;

            fn device_is_done(&self) -> bool { I::device_is_done(&state(self).inner) }

            fn device_step(&mut self) -> DeviceStep<$output> {
                let Adapted { inner, state: $f } = state(self);
                $(if !searches_by_steps::<I>() {
                    let $inner = inner;
                    return found($find, DeviceStep::End);
                })?
                changed(I::device_step(inner), move |$item| found($apply, DeviceStep::Skip))
            }

            fn device_search<R, G: FnMut($output) -> Option<R>>(&mut self, mut then: G) -> Option<R> {
                let Adapted { inner, state: $f } = state(self);
                I::device_search(inner, move |$item| -> Option<R> { then($apply?) })
            }

            fn fold<R, G: FnMut(R, $output) -> R>(self, total: R, mut then: G) -> R {
                let Adapted { inner, state: $f } = state(&self);
                I::fold(*inner, total, move |total, $item| if let Some(item) = $apply { then(total, item) } else { total })
            }

            $($front)*
        }

        #[mirror]
        impl<$($generics)*> DoubleEndedIterator for $type where I: DoubleEndedIterator {
            fn device_step_back(&mut self) -> DeviceStep<$output> {
                let Adapted { inner, state: $f } = state(self);
                $(if !searches_by_steps::<I>() {
                    let $inner = inner;
                    return found($find_back, DeviceStep::End);
                })?
                changed(I::device_step_back(inner), move |$item| found($apply, DeviceStep::Skip))
            }

            fn device_search_back<R, G: FnMut($output) -> Option<R>>(&mut self, mut then: G) -> Option<R> {
                let Adapted { inner, state: $f } = state(self);
                I::device_search_back(inner, move |$item| -> Option<R> { then($apply?) })
            }

            fn rfold<R, G: FnMut(R, $output) -> R>(self, total: R, mut then: G) -> R {
                let Adapted { inner, state: $f } = state(&self);
                I::rfold(*inner, total, move |total, $item| if let Some(item) = $apply { then(total, item) } else { total })
            }

            $($back)*
        }
    };
}

itemwise! {
    impl[I: Iterator, B, F: FnMut(I::Item) -> B] Map<I, F> {
        properties: Properties::of::<I>().with_effects(),
        apply: |f, item| -> B { Some((f.0)(item)) },
        front: {
            fn device_at(&mut self, index: usize) -> B { (state(self).state.0)(I::device_at(&mut state(self).inner, index)) }
            fn size_hint(&self) -> (usize, Option<usize>) { I::size_hint(&state(self).inner) }
        },
        back: {},
    }
}

itemwise! {
    impl[I: Iterator, F: FnMut(&I::Item)] Inspect<I, F> {
        properties: Properties::of::<I>().unmarked(),
        apply: |f, item| -> I::Item { (f.0)(&item); Some(item) },
        front: {
            fn size_hint(&self) -> (usize, Option<usize>) { I::size_hint(&state(self).inner) }
        },
        back: {},
    }
}

fn filter_properties(inner: Properties) -> Properties {
    Properties { is_one_shot: inner.is_one_shot, ..inner.unmarked() }
}

itemwise! {
    impl[I: Iterator, F: FnMut(&I::Item) -> bool] Filter<I, F> {
        properties: filter_properties(Properties::of::<I>()),
        apply: |test, item| -> I::Item { if (test.0)(&item) { Some(item) } else { None } },
        find: |inner| { I::find(inner, move |item| (test.0)(item)) } { I::rfind(inner, move |item| (test.0)(item)) },
        front: {
            fn size_hint(&self) -> (usize, Option<usize>) { at_most(&state(self).inner) }

            fn count(self) -> usize {
                // std asks for it, to tell its optimiser.
                Iterator::size_hint(&self);
                Iterator::fold(self, 0usize, |count, _| count + 1)
            }
        },
        back: {},
    }
}

itemwise! {
    impl[I: Iterator, B, F: FnMut(I::Item) -> Option<B>] FilterMap<I, F> {
        properties: filter_properties(Properties::of::<I>()),
        apply: |f, item| -> B { (f.0)(item) },
        find: |inner| { I::find_map(inner, move |item| (f.0)(item)) } { I::device_search_back(inner, move |item| (f.0)(item)) },
        front: {
            fn size_hint(&self) -> (usize, Option<usize>) { at_most(&state(self).inner) }
        },
        back: {},
    }
}

itemwise! {
    impl['a, T: Copy + 'a, I: Iterator<Item = &'a T>] Copied<I> {
        properties: Properties::of::<I>(),
        apply: |_nothing, item| -> T { Some(*item) },
        front: {
            fn device_advance(&mut self, count: usize) -> usize { I::device_advance(&mut state(self).inner, count) }
            fn device_jump(&mut self, count: usize) { I::device_jump(&mut state(self).inner, count) }
            fn device_count(&mut self, limit: usize) -> usize { I::device_count(&mut state(self).inner, limit) }
            fn device_at(&mut self, index: usize) -> T { *I::device_at(&mut state(self).inner, index) }
            fn size_hint(&self) -> (usize, Option<usize>) { I::size_hint(&state(self).inner) }
            fn nth(&mut self, index: usize) -> Option<T> { I::nth(&mut state(self).inner, index).copied() }
            fn last(self) -> Option<T> { I::last(state(&self).inner).copied() }
            fn count(self) -> usize { I::count(state(&self).inner) }
        },
        back: {
            fn device_advance_back(&mut self, count: usize) -> usize { I::device_advance_back(&mut state(self).inner, count) }
            fn device_jump_back(&mut self, count: usize) { I::device_jump_back(&mut state(self).inner, count) }
        },
    }
}

// std clones the items that it drops too, which only a number is sure not to notice.
itemwise! {
    impl['a, T: Copy + 'a, I: Iterator<Item = &'a T>] Cloned<I> {
        properties: if implements_primitive::<T>() { Properties::of::<I>() } else { Properties::of::<I>().with_effects() },
        apply: |_nothing, item| -> T { Some(T::clone(item)) },
        front: {
            fn device_jump(&mut self, count: usize) { I::device_jump(&mut state(self).inner, count) }
            fn device_at(&mut self, index: usize) -> T { T::clone(I::device_at(&mut state(self).inner, index)) }
            fn size_hint(&self) -> (usize, Option<usize>) { I::size_hint(&state(self).inner) }

            fn device_count(&mut self, limit: usize) -> usize {
                if is_plain::<Self>() { I::device_count(&mut state(self).inner, limit) } else { limit }
            }

            fn device_advance(&mut self, count: usize) -> usize {
                if is_plain::<Self>() { I::device_advance(&mut state(self).inner, count) } else { advance_by_search(self, count) }
            }
        },
        back: {
            fn device_jump_back(&mut self, count: usize) { I::device_jump_back(&mut state(self).inner, count) }
        },
    }
}

macro_rules! exact_sizes {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        #[mirror]
        impl<$($generics)*> ExactSizeIterator for $type {
            fn len(&self) -> usize { I::len(&state(self).inner) }
        }
    )*};
}

exact_sizes! {
    [I: ExactSizeIterator, B, F: FnMut(I::Item) -> B] Map<I, F>;
    [I: ExactSizeIterator, F: FnMut(&I::Item)] Inspect<I, F>;
    ['a, T: Copy + 'a, I: ExactSizeIterator<Item = &'a T>] Copied<I>;
    ['a, T: Copy + 'a, I: ExactSizeIterator<Item = &'a T>] Cloned<I>;
}
