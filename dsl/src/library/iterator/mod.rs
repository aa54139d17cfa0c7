//! The iterator traits. A `for` loop asks `device_is_done` and then `device_step`, rather than `next`, so that its
//! exit test is the one that a hand-written loop would have.

mod adaptors;
mod sequential;
mod single;
mod sources;
mod state;

use std::cmp::Ordering;
use std::iter::*;

use wavesmith_macros::{device, mirror};

pub use self::single::*;
pub use self::sources::*;
use self::state::{Adapted, Stride};
use super::intrinsics::cast;
use super::operators::BuiltinOperand;
use super::types::Closure;
use crate::stage::types::DeviceType;

/// What one turn of a loop over an iterator finds.
#[device]
pub enum DeviceStep<T> {
    Item(T),
    /// Nothing this turn, as under a filter.
    Skip,
    End,
}

#[mirror]
pub trait Iterator: std::iter::Iterator<Item: DeviceType> + Sized {
    /// Whether every step until it is done gives an item and has no effect, so that it may be advanced early.
    const DEVICE_IS_PLAIN: bool = false;
    /// Whether it is plain and defines `device_count`. `zip` and `take` then settle the length once, and the loop has
    /// one exit test.
    const DEVICE_IS_COUNTED: bool = false;
    /// Whether std takes its items by their positions, so that `zip` fetches none that has no partner.
    const DEVICE_IS_INDEXED: bool = Self::DEVICE_IS_COUNTED;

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

    /// Whether the iterator is known to have ended, without advancing it.
    fn device_is_done(&self) -> bool {
        false
    }

    /// Advances an iterator that is not done. An implementation defines this or `next`.
    fn device_step(&mut self) -> DeviceStep<Self::Item> {
        match Iterator::next(self) {
            Some(item) => DeviceStep::Item(item),
            None => DeviceStep::End,
        }
    }

    /// Drops `count` items, or all if there are fewer.
    fn device_jump(&mut self, mut count: usize) {
        while count != 0 && Iterator::next(self).is_some() {
            count -= 1;
        }
    }

    /// How many items are left, after dropping those past the first `limit`. An iterator that is not counted
    /// stays as it is, and answers `limit`.
    fn device_count(&mut self, limit: usize) -> usize {
        limit
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        intrinsic!(Builtin::Refused("this iterator has no `size_hint` in device code; use `len` or `count`"))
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
        cast(self)
    }
    fn cloned<'a, T: Copy + 'a>(self) -> Cloned<Self>
    where
        Self: std::iter::Iterator<Item = &'a T>,
    {
        cast(self)
    }
    fn enumerate(self) -> Enumerate<Self> {
        cast(Adapted { inner: self, state: 0usize })
    }
    fn take(mut self, count: usize) -> Take<Self> {
        Self::device_count(&mut self, count);
        cast(Adapted { inner: self, state: count })
    }
    fn zip<U: IntoIterator>(mut self, other: U) -> Zip<Self, U::IntoIter> {
        let mut other = IntoIterator::into_iter(other);
        if Self::DEVICE_IS_COUNTED {
            Self::device_count(&mut self, Iterator::device_count(&mut other, usize::MAX));
        }
        cast(Adapted { inner: self, state: other })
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
        cast(Adapted { inner: Iterator::map(self, f), state: (None::<U::IntoIter>, false) })
    }

    fn flatten(self) -> Flatten<Self>
    where
        Self::Item: IntoIterator,
    {
        cast(Adapted { inner: self, state: (None::<<Self::Item as IntoIterator>::IntoIter>, false) })
    }

    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> {
        cast(Adapted { inner: self, state: (IntoIterator::into_iter(other), false, false) })
    }

    fn skip(mut self, count: usize) -> Skip<Self> {
        let owed = state::jump_or_owe(&mut self, count);
        cast(Adapted { inner: self, state: Stride { owed, gap: 0 } })
    }

    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0);
        cast(Adapted { inner: self, state: Stride { owed: 0, gap: step - 1 } })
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
        for item in self {
            f(item);
        }
    }

    fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(&mut self, mut f: F) -> Option<B> {
        for item in self {
            if let Some(found) = f(item) {
                return Some(found);
            }
        }
        None
    }

    fn find<P: FnMut(&Self::Item) -> bool>(&mut self, mut test: P) -> Option<Self::Item> {
        for item in self {
            if test(&item) {
                return Some(item);
            }
        }
        None
    }

    fn position<P: FnMut(Self::Item) -> bool>(&mut self, mut test: P) -> Option<usize> {
        let mut index = 0usize;
        for item in self {
            if test(item) {
                return Some(index);
            }
            index += 1;
        }
        None
    }

    fn rposition<P: FnMut(Self::Item) -> bool>(&mut self, mut test: P) -> Option<usize>
    where
        Self: DoubleEndedIterator + ExactSizeIterator,
    {
        loop {
            if test(DoubleEndedIterator::next_back(self)?) {
                return Some(ExactSizeIterator::len(self));
            }
        }
    }

    fn nth(&mut self, index: usize) -> Option<Self::Item> {
        Self::device_jump(self, index);
        Iterator::next(self)
    }

    fn any<F: FnMut(Self::Item) -> bool>(&mut self, test: F) -> bool {
        Iterator::position(self, test).is_some()
    }
    fn all<F: FnMut(Self::Item) -> bool>(&mut self, mut test: F) -> bool {
        !Iterator::any(self, |item| !test(item))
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
pub trait DoubleEndedIterator: std::iter::DoubleEndedIterator + std::iter::Iterator {
    fn next_back(&mut self) -> Option<Self::Item> {
        Iterator::next(cast::<&mut Self, &mut Rev<Self>>(self))
    }

    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, total: B, f: F) -> B {
        Iterator::fold(Iterator::rev(self), total, f)
    }

    /// As `device_step`, from the other end. An implementation defines this or `next_back`.
    fn device_step_back(&mut self) -> DeviceStep<Self::Item> {
        match DoubleEndedIterator::next_back(self) {
            Some(item) => DeviceStep::Item(item),
            None => DeviceStep::End,
        }
    }

    fn device_jump_back(&mut self, mut count: usize) {
        while count != 0 && DoubleEndedIterator::next_back(self).is_some() {
            count -= 1;
        }
    }
}

#[mirror]
pub trait ExactSizeIterator: std::iter::ExactSizeIterator + std::iter::Iterator {
    fn len(&self) -> usize {
        Iterator::size_hint(self).0
    }
}

#[mirror]
#[diagnostic::on_unimplemented(
    message = "device code cannot loop over `{Self}`",
    note = "use a range, an array or a slice, or add `#[device]` to the `impl Iterator`"
)]
pub trait IntoIterator: std::iter::IntoIterator<IntoIter: IteratorMirror> + Sized {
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
        impl<A, S: BuiltinOperand + $name<A> + std::ops::$operator<A, Output = S>> $name<A> for S {
            fn $method<I: std::iter::Iterator<Item = A>>(items: I) -> S {
                Iterator::fold(items, cast::<f32, S>($start), |total, item| total $symbol item)
            }
        }
    )*};
}
// A sum of floats starts from -0.0, which alone changes no number.
totals! { Sum sum Add + -0.0; Product product Mul * 1.0; }
