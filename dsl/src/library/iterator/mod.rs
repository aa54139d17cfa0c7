//! The iterator traits.
//!
//! Each method calls the same methods of the iterators under it as std's does, in the same order, so that closures and
//! a user's overrides run where they would on the host. Only a plain iterator (see [`properties`]), on which nobody
//! could tell, takes shortcuts.
//!
//! A `for` loop asks `device_is_done` and then `device_step`, rather than `next`, so that its exit test is the one
//! that a hand-written loop would have.

mod backwards;
mod borrowed;
mod chain;
mod enumerate;
mod flatten;
mod itemwise;
pub(super) mod properties;
mod sequential;
mod single;
mod skip;
mod sources;
mod state;
mod step;
mod step_by;
mod take;
mod zip;

use std::cmp::Ordering;
use std::iter::*;

use wavesmith_macros::mirror;

pub use self::backwards::*;
use self::properties::Properties;
pub use self::single::*;
pub use self::sources::*;
pub(super) use self::state::Holding;
use self::state::{Adapted, Flattening, Link, Stride};
pub use self::step::DeviceStep;
pub(super) use self::zip::zipped;
use super::intrinsics::cast;
use super::operators::BuiltinOperand;
use super::types::Closure;
use crate::stage::types::DeviceType;

#[mirror]
pub trait Iterator: std::iter::Iterator<Item: DeviceType> + Sized {
    const DEVICE_PROPERTIES: fn() -> Properties = || Properties::UNKNOWN;

    fn next(&mut self) -> Option<Self::Item> {
        while !Self::device_is_done(self) {
            match Self::device_step(self) {
                DeviceStep::Item(item) => return Some(item),
                DeviceStep::Skip => {}
                DeviceStep::End => break,
            }
        }
        None
    }

    /// Whether it is known that no method, at either end, would give an item or have an effect.
    fn device_is_done(&self) -> bool {
        false
    }

    /// Does a part of `next`, on an iterator that is not done. An implementation defines this or `next`.
    fn device_step(&mut self) -> DeviceStep<Self::Item> {
        step::found(Iterator::next(self), DeviceStep::End)
    }

    /// std's `try_fold`, which a user cannot override: hands items to `f` until it gives something.
    fn device_search<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        step::search_by_steps(self, f)
    }

    /// std's `advance_by`: drops `count` items, and gives how many of them were missing.
    fn device_advance(&mut self, count: usize) -> usize {
        step::advance_by_search(self, count)
    }

    /// Drops `count` items of a plain iterator, or all if there are fewer.
    fn device_jump(&mut self, count: usize) {
        unreachable!()
    }

    /// Takes the next item of a plain iterator that is not done, and drops the `step - 1` after it.
    fn device_stride(&mut self, step: usize) -> DeviceStep<Self::Item> {
        let item = Self::device_step(self);
        Self::device_jump(self, step - 1);
        item
    }

    /// How many items are left, after dropping those past the first `limit`. An iterator that is not counted
    /// stays as it is, and answers `limit`.
    fn device_count(&mut self, limit: usize) -> usize {
        limit
    }

    /// The item of an indexed iterator that is `index` places ahead. The iterator stays where it is.
    fn device_at(&mut self, index: usize) -> Self::Item {
        unreachable!()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, None)
    }

    fn by_ref(&mut self) -> &mut Self {
        self
    }
    fn rev(self) -> Rev<Self> {
        cast(self)
    }
    fn copied<'a, T: Copy + 'a>(self) -> Copied<Self>
    where
        Self: std::iter::Iterator<Item = &'a T>,
    {
        cast(Adapted { inner: self, state: () })
    }
    fn cloned<'a, T: Copy + 'a>(self) -> Cloned<Self>
    where
        Self: std::iter::Iterator<Item = &'a T>,
    {
        cast(Adapted { inner: self, state: () })
    }
    fn enumerate(self) -> Enumerate<Self> {
        cast(Adapted { inner: self, state: 0usize })
    }
    fn take(mut self, count: usize) -> Take<Self> {
        Self::device_count(&mut self, count);
        cast(Adapted { inner: self, state: count })
    }
    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> {
        zipped(self, IntoIterator::into_iter(other))
    }
    fn map<B, F: FnMut(Self::Item) -> B>(self, f: F) -> Map<Self, F> {
        cast(Adapted { inner: self, state: Closure(f) })
    }
    fn filter<P: FnMut(&Self::Item) -> bool>(self, test: P) -> Filter<Self, P> {
        cast(Adapted { inner: self, state: Closure(test) })
    }

    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> FilterMap<Self, F> {
        cast(Adapted { inner: self, state: Closure(f) })
    }

    fn take_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> TakeWhile<Self, P> {
        cast(Adapted { inner: self, state: (Closure(test), false) })
    }

    fn skip_while<P: FnMut(&Self::Item) -> bool>(self, test: P) -> SkipWhile<Self, P> {
        cast(Adapted { inner: self, state: (Closure(test), false) })
    }

    fn map_while<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> MapWhile<Self, F> {
        cast(Adapted { inner: self, state: Closure(f) })
    }

    fn inspect<F: FnMut(&Self::Item)>(self, f: F) -> Inspect<Self, F> {
        cast(Adapted { inner: self, state: Closure(f) })
    }

    fn scan<S, B, F: FnMut(&mut S, Self::Item) -> Option<B>>(self, start: S, f: F) -> Scan<Self, S, F> {
        cast(Adapted { inner: self, state: (start, Closure(f)) })
    }

    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, f: F) -> FlatMap<Self, U, F> {
        cast(Iterator::flatten(Iterator::map(self, f)))
    }

    fn flatten(self) -> Flatten<Self>
    where
        Self::Item: IntoIterator,
    {
        cast(Flattening { pieces: self, begun: None::<<Self::Item as IntoIterator>::IntoIter>, has_ended: false })
    }

    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> {
        let second = Link { iterator: IntoIterator::into_iter(other), has_ended: false };
        cast((Link { iterator: self, has_ended: false }, second))
    }

    fn skip(self, count: usize) -> Skip<Self> {
        skip::skipping(self, count)
    }

    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0);
        cast(Stride { inner: self, step, is_first: true })
    }

    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, mut total: B, mut f: F) -> B {
        for item in self {
            total = f(total, item);
        }
        total
    }

    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(mut self, f: F) -> Option<Self::Item> {
        let first = Iterator::next(&mut self)?;
        Some(Iterator::fold(self, first, f))
    }

    fn for_each<F: FnMut(Self::Item)>(self, mut f: F) {
        Iterator::fold(self, (), move |_, item| f(item))
    }

    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, f: F) -> Option<B> {
        Self::device_search(self, f)
    }

    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, mut test: P) -> Option<Self::Item> {
        Self::device_search(self, move |item| test(&item).then_some(item))
    }

    fn position<P: FnMut(Self::Item) -> bool>(&mut self, mut test: P) -> Option<usize> {
        let mut index = 0usize;
        Self::device_search(self, move |item| test(item).then_some(std::mem::replace(&mut index, index + 1)))
    }

    fn rposition<P: FnMut(Self::Item) -> bool>(&mut self, mut test: P) -> Option<usize>
    where
        Self: DoubleEndedIterator + ExactSizeIterator,
    {
        let mut index = ExactSizeIterator::len(self);
        DoubleEndedIterator::device_search_back(self, move |item| {
            index -= 1;
            test(item).then_some(index)
        })
    }

    fn nth(&mut self, index: usize) -> Option<Self::Item> {
        if properties::is_counted::<Self>() {
            Self::device_jump(self, index);
            return Iterator::next(self);
        }
        if Self::device_advance(self, index) == 0 { Iterator::next(self) } else { None }
    }

    fn any<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool {
        Self::device_search(self, move |item| test(item).then_some(())).is_some()
    }
    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool {
        Self::device_search(self, move |item| (!test(item)).then_some(())).is_none()
    }
    fn count(self) -> usize {
        Iterator::fold(self, 0usize, |count, _| count + 1)
    }
    fn last(self) -> Option<Self::Item> {
        Iterator::fold(self, None, |_, item| Some(item))
    }
    fn sum<S: Sum<Self::Item>>(self) -> S {
        Sum::sum(self)
    }
    fn product<P: Product<Self::Item>>(self) -> P {
        Product::product(self)
    }

    fn min_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(self, mut compare: F) -> Option<Self::Item> {
        Iterator::reduce(self, |least, item| if compare(&least, &item).is_gt() { item } else { least })
    }

    fn max_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(self, mut compare: F) -> Option<Self::Item> {
        Iterator::reduce(self, |greatest, item| if compare(&greatest, &item).is_gt() { greatest } else { item })
    }

    fn min(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        Iterator::min_by(self, |a, b| Ord::cmp(a, b))
    }
    fn max(self) -> Option<Self::Item>
    where
        Self::Item: Ord,
    {
        Iterator::max_by(self, |a, b| Ord::cmp(a, b))
    }

    fn min_by_key<B: Ord, F: FnMut(&Self::Item) -> B>(self, mut key: F) -> Option<Self::Item> {
        let keyed = Iterator::map(self, |item| (key(&item), item));
        Some(Iterator::min_by(keyed, |a, b| Ord::cmp(&a.0, &b.0))?.1)
    }

    fn max_by_key<B: Ord, F: FnMut(&Self::Item) -> B>(self, mut key: F) -> Option<Self::Item> {
        let keyed = Iterator::map(self, |item| (key(&item), item));
        Some(Iterator::max_by(keyed, |a, b| Ord::cmp(&a.0, &b.0))?.1)
    }
}

#[mirror]
#[diagnostic::on_unimplemented(
    message = "device code cannot loop over `{Self}`",
    note = "use a range, an array or a slice, or add `#[device]` to the `impl Iterator`"
)]
pub trait IntoIterator: std::iter::IntoIterator<IntoIter: IteratorMirror> + Sized {
    /// The length of an array, which std's `flatten` knows.
    const DEVICE_LENGTH: Option<usize> = None;

    fn into_iter(self) -> Self::IntoIter;
}

#[mirror]
impl<I: std::iter::Iterator> IntoIterator for I {
    fn into_iter(self) -> I {
        intrinsic!(Builtin::Cast)
    }
}

macro_rules! totals {
    ($($name:ident $method:ident $operator:ident $symbol:tt $start:literal;)*) => {$(
        #[mirror]
        pub trait $name<A = Self>: std::iter::$name<A> {
            fn $method<I: std::iter::Iterator<Item = A>>(items: I) -> Self;
        }

        #[mirror]
        impl<A: BuiltinOperand, S: BuiltinOperand + $name<A> + std::ops::$operator<A, Output = S>> $name<A> for S {
            fn $method<I: std::iter::Iterator<Item = A>>(items: I) -> S {
                Iterator::fold(items, cast::<f32, S>($start), |total, item| total $symbol item)
            }
        }
    )*};
}
// A sum of floats starts from -0.0, which alone changes no number.
totals! { Sum sum Add + -0.0; Product product Mul * 1.0; }
