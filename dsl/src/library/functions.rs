//! The device side of std's free functions. The macros list these names.

use std::iter::{Once, Repeat, Successors, Zip};
use std::sync::atomic::Ordering;

use wavesmith_macros::mirror;

use super::intrinsics::{cast, unspecified};
use super::types::Closure;

#[mirror(core::mem::swap)]
pub fn swap<T>(x: &mut T, y: &mut T) {
    (*x, *y) = (*y, *x);
}

#[mirror(core::mem::replace)]
pub fn replace<T>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

#[mirror(core::mem::take)]
pub fn take<T: Default>(place: &mut T) -> T {
    std::mem::replace(place, T::default())
}

#[mirror(core::mem::size_of)]
pub fn size_of<T>() -> usize {
    const { std::mem::size_of::<T>() }
}

#[mirror(core::mem::align_of)]
pub fn align_of<T>() -> usize {
    const { std::mem::align_of::<T>() }
}

#[mirror(core::cmp::min)]
pub fn min<T: Ord>(a: T, b: T) -> T {
    Ord::min(a, b)
}

#[mirror(core::cmp::max)]
pub fn max<T: Ord>(a: T, b: T) -> T {
    Ord::max(a, b)
}

#[mirror(core::array::from_fn)]
pub fn from_fn<T, const N: usize, F: FnMut(usize) -> T>(mut element: F) -> [T; N] {
    let mut array: [T; N] = unspecified();
    for index in 0..N {
        array[index] = element(index);
    }
    array
}

#[mirror(core::iter::zip)]
pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> {
    zipped(IntoIterator::into_iter(a), IntoIterator::into_iter(b))
}

#[mirror(core::iter::once)]
pub fn once<T>(item: T) -> Once<T> {
    cast(Holding { item: Some(item) })
}

#[mirror(core::iter::repeat)]
pub fn repeat<T: Copy>(item: T) -> Repeat<T> {
    cast(Holding { item })
}

#[mirror(core::iter::successors)]
pub fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, next: F) -> Successors<T, F> {
    cast((first, Closure(next)))
}

#[mirror(core::ptr::null)]
pub fn null<T>() -> *const T {
    cast(0usize)
}

#[mirror(core::ptr::null_mut)]
pub fn null_mut<T>() -> *mut T {
    cast(0usize)
}

#[mirror(core::ptr::read)]
pub fn read<T>(source: *const T) -> T {
    *source
}

#[mirror(core::ptr::write)]
pub fn write<T>(destination: *mut T, value: T) {
    *destination = value
}

#[mirror(core::ptr::read_volatile)]
pub fn read_volatile<T>(source: *const T) -> T {
    intrinsic!(Intrinsic::VolatileLoad)
}

#[mirror(core::ptr::write_volatile)]
pub fn write_volatile<T>(destination: *mut T, value: T) {
    intrinsic!(Intrinsic::VolatileStore)
}

#[mirror(core::slice::from_raw_parts)]
pub fn from_raw_parts<'a, T>(first: *const T, length: usize) -> &'a [T] {
    intrinsic!(Intrinsic::SliceFromParts)
}

#[mirror(core::slice::from_raw_parts_mut)]
pub fn from_raw_parts_mut<'a, T>(first: *mut T, length: usize) -> &'a mut [T] {
    intrinsic!(Intrinsic::SliceFromParts)
}

#[mirror(core::sync::atomic::fence)]
pub fn fence(order: Ordering) {
    #[mirror]
    fn emit(order: Ordering) {
        intrinsic!(Intrinsic::Fence)
    }
    assert!(!matches!(order, Ordering::Relaxed), "there is no such thing as a relaxed fence");
    emit(order);
}

#[mirror(core::hint::spin_loop)]
pub fn spin_loop() {}
