//! What std's iterators, whose fields are private, are on the device.

use std::iter::*;
use std::{array, option, result, slice};

use wavesmith_backend::mir::Ty;
use wavesmith_macros::{device, mirror};

use crate::library::types::Closure;
use crate::stage::twin::{Concrete, Owner, family};
use crate::stage::types::{DeviceType, TypeTable};

/// An adaptor: the iterator under it, and what it adds.
#[device]
pub struct Adapted<I, S> {
    pub inner: I,
    pub state: S,
}

#[device]
pub struct Skipping<I> {
    pub inner: I,
    /// How many items must be dropped before the next.
    pub owed: usize,
    /// The lower bound that `size_hint` gives until the first use, if items were dropped early and it has no upper one.
    pub unbounded_hint: Option<usize>,
}

/// A `StepBy`. If `inner` is plain, the gap after an item is dropped with that item, and else before the next.
#[device]
pub struct Stride<I> {
    pub inner: I,
    pub step: usize,
    pub is_first: bool,
}

#[device]
pub struct Zipped<I, J> {
    pub first: I,
    pub second: J,
    /// The positions that are left, if the items are fetched by position.
    pub start: usize,
    pub end: usize,
}

/// One of the two iterators of a `Chain`.
#[device]
pub struct Link<I> {
    pub iterator: I,
    pub has_ended: bool,
}

#[device]
pub struct Flattening<I, P> {
    pub pieces: I,
    /// The piece that is being gone through.
    pub begun: Option<P>,
    /// Whether `pieces` must not be asked again.
    pub has_ended: bool,
}

/// The positions `start..end` of some elements. `start` may have jumped past `end`.
#[device]
pub struct Span<E> {
    pub elements: E,
    pub start: usize,
    pub end: usize,
}

/// A slice as pieces of `size` elements.
#[device]
pub struct Pieces<T> {
    pub first: *const T,
    pub length: usize,
    pub size: usize,
}

/// An iterator that holds only its item. As a bare `T` or `Option`, it would be printed as one.
#[device]
pub struct Holding<T> {
    pub item: T,
}

/// A type that is described as its `State`.
pub trait Modelled: DeviceType {
    type State: DeviceType;
}

macro_rules! models {
    ($([$($generics:tt)*] $type:ty => $state:ty;)*) => {$(
        impl<$($generics)*> Modelled for $type {
            type State = $state;
        }

        impl<$($generics)*> Concrete for $type {
            fn owner() -> Owner {
                Owner::Simple(family::<Self>())
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> DeviceType for $type {
            fn describe(types: &mut TypeTable) -> Ty {
                types.of::<$state>()
            }
        }
    )*};
}

models! {
    [T: DeviceType] slice::Iter<'_, T> => Span<*const T>;
    [T: DeviceType] slice::IterMut<'_, T> => Span<*const T>;
    [T: DeviceType, const N: usize] array::IntoIter<T, N> => Span<[T; N]>;
    [T: DeviceType] slice::Chunks<'_, T> => Span<Pieces<T>>;
    [T: DeviceType] slice::ChunksMut<'_, T> => Span<Pieces<T>>;
    [T: DeviceType] slice::ChunksExact<'_, T> => Span<Pieces<T>>;
    [T: DeviceType] slice::ChunksExactMut<'_, T> => Span<Pieces<T>>;
    [T: DeviceType] slice::Windows<'_, T> => Span<Pieces<T>>;
    [I: DeviceType] Rev<I> => I;
    [I: DeviceType] Copied<I> => Adapted<I, ()>;
    [I: DeviceType] Cloned<I> => Adapted<I, ()>;
    // The next index; the items left to take.
    [I: DeviceType] Enumerate<I> => Adapted<I, usize>;
    [I: DeviceType] Take<I> => Adapted<I, usize>;
    [I: DeviceType] Skip<I> => Skipping<I>;
    [I: DeviceType] StepBy<I> => Stride<I>;
    [I: DeviceType, J: DeviceType] Zip<I, J> => Zipped<I, J>;
    [I: DeviceType, F] Map<I, F> => Adapted<I, Closure<F>>;
    [I: DeviceType, F] Filter<I, F> => Adapted<I, Closure<F>>;
    [I: DeviceType, F] FilterMap<I, F> => Adapted<I, Closure<F>>;
    [T: DeviceType] Once<T> => Holding<Option<T>>;
    [T: DeviceType] option::IntoIter<T> => Holding<Option<T>>;
    ['a, T: DeviceType] option::Iter<'a, T> => Holding<Option<&'a T>>;
    ['a, T: DeviceType] option::IterMut<'a, T> => Holding<Option<&'a mut T>>;
    [T: DeviceType] result::IntoIter<T> => Holding<Option<T>>;
    [T: DeviceType] Repeat<T> => Holding<T>;
    [T: DeviceType, F] Successors<T, F> => (Option<T>, Closure<F>);
    [I: DeviceType, F] Inspect<I, F> => Adapted<I, Closure<F>>;
    [I: DeviceType, F] MapWhile<I, F> => Adapted<I, Closure<F>>;
    [I: DeviceType, S: DeviceType, F] Scan<I, S, F> => Adapted<I, (S, Closure<F>)>;
    // With whether an item has failed the test.
    [I: DeviceType, F] SkipWhile<I, F> => Adapted<I, (Closure<F>, bool)>;
    [I: DeviceType + Iterator, U: IntoIterator<IntoIter: DeviceType>, F: FnMut(I::Item) -> U] FlatMap<I, U, F>
        => Flatten<Map<I, F>>;
    [I: DeviceType + Iterator<Item: IntoIterator<IntoIter: DeviceType>>] Flatten<I>
        => Flattening<I, <I::Item as IntoIterator>::IntoIter>;
    // With whether the inner iterator is finished with.
    [I: DeviceType, F] TakeWhile<I, F> => Adapted<I, (Closure<F>, bool)>;
    [I: DeviceType, J: DeviceType] Chain<I, J> => (Link<I>, Link<J>);
}

#[mirror]
pub fn state<'a, M: Modelled>(iterator: &M) -> &'a mut M::State {
    intrinsic!(Builtin::Cast)
}
