//! The iterators whose items depend on those before, and which so go only forwards.

use std::iter::{MapWhile, Repeat, Scan, SkipWhile, Successors, TakeWhile};

use wavesmith_macros::mirror;

use super::DeviceStep;
use super::properties::{Properties, searches_by_steps};
use super::state::{Adapted, state};
use super::step::{at_most, changed, fold_by_search, found, found_or_stopped, search_by_steps};

#[mirror]
impl<T: Copy> Iterator for Repeat<T> {
    const DEVICE_PROPERTIES: fn() -> Properties = || Properties::SOURCE;

    fn next(&mut self) -> Option<T> {
        Some(T::clone(&state(self).item))
    }
    fn device_advance(&mut self, _: usize) -> usize {
        0
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        (usize::MAX, None)
    }
    fn count(self) -> usize {
        panic!("iterator is infinite")
    }
    fn last(self) -> Option<T> {
        panic!("iterator is infinite")
    }
}

#[mirror]
impl<T, F: FnMut(&T) -> Option<T>> Iterator for Successors<T, F> {
    const DEVICE_PROPERTIES: fn() -> Properties = || Properties::SOURCE.unmarked();

    fn next(&mut self) -> Option<T> {
        let (pending, successor) = state(self);
        let item = pending.take()?;
        *pending = (successor.0)(&item);
        Some(item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if state(self).0.is_some() { (1, None) } else { (0, Some(0)) }
    }
}

/// Adaptors that end where `$apply`, which may change their state, makes nothing of an item.
macro_rules! stopping {
    ($(
        [$($generics:tt)*] $type:ty, |$state:ident, $item:ident| -> $output:ty $apply:block, has_stopped: $has_stopped:expr;
    )*) => {$(
        #[mirror]
        impl<I: Iterator, $($generics)*> Iterator for $type {
            const DEVICE_PROPERTIES: fn() -> Properties = || Properties::of::<I>().unmarked();

            fn device_is_done(&self) -> bool {
                let Adapted { inner, state: $state } = state(self);
                $has_stopped || I::device_is_done(inner)
            }

            fn device_step(&mut self) -> DeviceStep<$output> {
                let Adapted { inner, state: $state } = state(self);
                changed(I::device_step(inner), move |$item| found($apply, DeviceStep::End))
            }

            fn device_search<R, G: FnMut($output) -> Option<R>>(&mut self, mut then: G) -> Option<R> {
                let Adapted { inner, state: $state } = state(self);
                if searches_by_steps::<I>() {
                    return search_by_steps(self, then);
                }
                if $has_stopped {
                    return None;
                }
                I::device_search(inner, move |$item| {
                    if let Some(item) = $apply { found_or_stopped(then(item), false) } else { Some(None) }
                })?
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                let Adapted { inner, state: $state } = state(self);
                if $has_stopped { (0, Some(0)) } else { at_most(inner) }
            }

            fn fold<R, G: FnMut(R, $output) -> R>(mut self, total: R, then: G) -> R {
                fold_by_search(&mut self, total, then)
            }
        }
    )*};
}

stopping! {
    [B, F: FnMut(I::Item) -> Option<B>] MapWhile<I, F>, |f, item| -> B { (f.0)(item) }, has_stopped: false;
    [S, B, F: FnMut(&mut S, I::Item) -> Option<B>] Scan<I, S, F>, |scan, item| -> B {
        let (carried, f) = scan;
        (f.0)(carried, item)
    }, has_stopped: false;
    [F: FnMut(&I::Item) -> bool] TakeWhile<I, F>, |taking, item| -> I::Item {
        let (test, has_failed) = taking;
        *has_failed = !(test.0)(&item);
        if *has_failed { None } else { Some(item) }
    }, has_stopped: taking.1;
}

#[mirror]
impl<I: Iterator, F: FnMut(&I::Item) -> bool> Iterator for SkipWhile<I, F> {
    const DEVICE_PROPERTIES: fn() -> Properties = || Properties::of::<I>().unmarked();

    fn next(&mut self) -> Option<I::Item> {
        let Adapted { inner, state: (test, has_failed) } = state(self);
        I::find(inner, move |item| {
            *has_failed = *has_failed || !(test.0)(item);
            *has_failed
        })
    }

    fn device_search<B, G: FnMut(I::Item) -> Option<B>>(&mut self, mut f: G) -> Option<B> {
        let Adapted { inner, state: (_, has_failed) } = state(self);
        if !*has_failed && let Some(found) = f(Iterator::next(self)?) {
            return Some(found);
        }
        I::device_search(inner, f)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        at_most(&state(self).inner)
    }

    fn fold<B, G: FnMut(B, I::Item) -> B>(mut self, mut total: B, mut f: G) -> B {
        let Adapted { inner, state: (_, has_failed) } = state(&self);
        if !*has_failed {
            let Some(first) = Iterator::next(&mut self) else { return total };
            total = f(total, first);
        }
        I::fold(*inner, total, f)
    }
}
