//! Slices and arrays.

use std::array::TryFromSliceError;
use std::cmp::Ordering;
use std::slice::SliceIndex;

use wavesmith_macros::mirror;

use super::bounds::Bounds;
use super::intrinsics::{cast, checks_bounds, offset, slice_from_parts, zeroed};
use crate::stage::types::DeviceType;

#[mirror]
impl<T> [T] {
    fn len(&self) -> usize {
        intrinsic!(Intrinsic::SliceLength)
    }
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
    fn as_ptr(&self) -> *const T {
        intrinsic!(Builtin::Cast)
    }
    fn as_mut_ptr(&mut self) -> *mut T {
        intrinsic!(Builtin::Cast)
    }

    fn get<I: SliceIndexMirror<T>>(&self, index: I) -> Option<&I::Output> {
        if SliceIndexMirror::<T>::device_fits(&index, self.len()) {
            Some(&*index.device_pick(self.as_ptr(), self.len()))
        } else {
            None
        }
    }

    fn get_mut<I: SliceIndexMirror<T>>(&mut self, index: I) -> Option<&mut I::Output> {
        if SliceIndexMirror::<T>::device_fits(&index, self.len()) {
            Some(index.device_pick(self.as_ptr(), self.len()))
        } else {
            None
        }
    }

    fn get_unchecked<I: SliceIndexMirror<T>>(&self, index: I) -> &I::Output {
        &*index.device_pick(self.as_ptr(), self.len())
    }
    fn get_unchecked_mut<I: SliceIndexMirror<T>>(&mut self, index: I) -> &mut I::Output {
        index.device_pick(self.as_ptr(), self.len())
    }

    fn first(&self) -> Option<&T> {
        self.get(0usize)
    }
    fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0usize)
    }
    fn last(&self) -> Option<&T> {
        self.get(self.len() - 1)
    }
    fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len() - 1)
    }
    fn split_first(&self) -> Option<(&T, &[T])> {
        Some((self.first()?, self.get_unchecked(1usize..)))
    }
    fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        Some((self.first_mut()?, self.get_unchecked_mut(1usize..)))
    }
    fn split_last(&self) -> Option<(&T, &[T])> {
        Some((self.last()?, self.get_unchecked(..self.len() - 1)))
    }

    fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> {
        Some((self.last_mut()?, self.get_unchecked_mut(..self.len() - 1)))
    }

    fn split_at(&self, mid: usize) -> (&[T], &[T]) {
        assert!(!checks_bounds() || mid <= self.len(), "mid > len");
        (self.get_unchecked(..mid), self.get_unchecked(mid..))
    }

    fn split_at_mut(&mut self, mid: usize) -> (&mut [T], &mut [T]) {
        let (front, back) = self.split_at(mid);
        (cast(front), cast(back))
    }

    fn swap(&mut self, a: usize, b: usize) {
        std::mem::swap(&mut self[a], &mut self[b])
    }

    fn reverse(&mut self) {
        for index in 0..self.len() / 2 {
            std::mem::swap(self.get_unchecked_mut(index), self.get_unchecked_mut(self.len() - 1 - index));
        }
    }

    fn fill(&mut self, value: T)
    where
        T: Copy,
    {
        // As in std, the last element gets the value itself.
        let last = self.len() - 1;
        for (index, element) in self.iter_mut().enumerate() {
            *element = if index == last { value } else { T::clone(&value) };
        }
    }

    fn copy_from_slice(&mut self, source: &[T])
    where
        T: Copy,
    {
        let (given, wanted) = (source.len(), self.len());
        assert!(
            !checks_bounds() || given == wanted,
            "copy_from_slice: source slice length ({}) does not match destination slice length ({})",
            given,
            wanted
        );
        for (index, element) in self.iter_mut().enumerate() {
            *element = *source.get_unchecked(index);
        }
    }

    fn clone_from_slice(&mut self, source: &[T])
    where
        T: Copy,
    {
        assert!(!checks_bounds() || self.len() == source.len(), "destination and source slices have different lengths");
        for (index, element) in self.iter_mut().enumerate() {
            *element = T::clone(source.get_unchecked(index));
        }
    }

    fn fill_with<F: FnMut() -> T>(&mut self, mut value: F) {
        for element in self {
            *element = value();
        }
    }

    fn starts_with(&self, prefix: &[T]) -> bool
    where
        T: PartialEq,
    {
        self.get(..prefix.len()).is_some_and(|front| *prefix == *front)
    }

    fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> {
        if self.len() < N { None } else { Some(cast(self.as_ptr())) }
    }

    fn contains(&self, value: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| *element == *value)
    }

    fn partition_point<P: FnMut(&T) -> bool>(&self, mut test: P) -> usize {
        match self.binary_search_by(move |element| if test(element) { Ordering::Less } else { Ordering::Greater }) {
            Ok(index) | Err(index) => index,
        }
    }

    /// Looks at the elements that std looks at, which decide the result among equal ones and in an unsorted slice.
    fn binary_search_by<F: FnMut(&T) -> Ordering>(&self, mut compare: F) -> Result<usize, usize> {
        if self.is_empty() {
            return Err(0);
        }
        let (mut first, mut candidates) = (0usize, self.len());
        while candidates > 1 {
            let middle = first + candidates / 2;
            if compare(self.get_unchecked(middle)).is_le() {
                first = middle;
            }
            candidates -= candidates / 2;
        }
        let order = compare(self.get_unchecked(first));
        if order.is_eq() { Ok(first) } else { Err(first + order.is_lt() as usize) }
    }

    fn binary_search(&self, value: &T) -> Result<usize, usize>
    where
        T: Ord,
    {
        self.binary_search_by(|element| Ord::cmp(element, value))
    }
}

#[mirror]
impl<T, const N: usize> [T; N] {
    fn as_slice(&self) -> &[T] {
        self
    }
    fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }

    fn map<F: FnMut(T) -> U, U>(self, mut f: F) -> [U; N] {
        std::array::from_fn(|index| f(self[index]))
    }
}

#[mirror]
impl<T> Index<usize> for [T] {
    fn index(&self, index: usize) -> &T {
        intrinsic!(Builtin::Index)
    }
}

#[mirror]
impl<T> IndexMut<usize> for [T] {
    fn index_mut(&mut self, index: usize) -> &mut T {
        intrinsic!(Builtin::Index)
    }
}

#[mirror]
impl<T, R: Bounds + SliceIndex<[T], Output = [T]>> Index<R> for [T] {
    fn index(&self, range: R) -> &[T] {
        sub_slice(self, range)
    }
}

#[mirror]
impl<T, R: Bounds + SliceIndex<[T], Output = [T]>> IndexMut<R> for [T] {
    fn index_mut(&mut self, range: R) -> &mut [T] {
        cast(sub_slice(self, range))
    }
}

#[mirror]
fn sub_slice<T, R: Bounds + SliceIndex<[T], Output = [T]>>(slice: &[T], range: R) -> &[T] {
    let length = slice.len();
    if checks_bounds() && !SliceIndexMirror::<T>::device_fits(&range, length) {
        let (start, end) = (range.device_start(), range.device_end(length));
        assert!(start <= length, "range start index {} out of range for slice of length {}", start, length);
        let last = if R::INCLUDES_END { end - 1 } else { end };
        assert!(
            end <= length && last <= length,
            "range end index {} out of range for slice of length {}",
            last,
            length
        );
        panic!("slice index starts at {} but ends at {}", start, end);
    }
    slice.get_unchecked(range)
}

/// An index or a range of indices.
#[mirror]
pub trait SliceIndex<T>: std::slice::SliceIndex<[T], Output: DeviceType> + Sized {
    fn device_fits(&self, length: usize) -> bool;

    /// What this selects of the slice with these parts, without a check.
    fn device_pick<'a>(self, first: *const T, length: usize) -> &'a mut Self::Output;
}

#[mirror]
impl<T> SliceIndex<T> for usize {
    fn device_fits(&self, length: usize) -> bool {
        *self < length
    }
    fn device_pick<'a>(self, first: *const T, _: usize) -> &'a mut T {
        cast(offset(first, self))
    }
}

#[mirror]
impl<T, R: Bounds + SliceIndex<[T], Output = [T]>> SliceIndex<T> for R {
    fn device_fits(&self, length: usize) -> bool {
        let end = self.device_end(length);
        (self.device_start() <= end) & (end <= length) & !(R::INCLUDES_END && end == 0)
    }

    fn device_pick<'a>(self, first: *const T, length: usize) -> &'a mut [T] {
        let start = self.device_start();
        slice_from_parts(offset(first, start), self.device_end(length) - start)
    }
}

#[mirror]
impl<'a, T: Copy, const N: usize> TryFrom<&'a [T]> for [T; N] {
    fn try_from(slice: &'a [T]) -> Result<[T; N], TryFromSliceError> {
        if slice.len() == N { Ok(*cast::<*const T, &[T; N]>(slice.as_ptr())) } else { Err(zeroed()) }
    }
}

macro_rules! arrays_from_slices {
    ($($slice:ty, $array:ty;)*) => {$(
        #[mirror]
        impl<'a, T, const N: usize> TryFrom<$slice> for $array {
            fn try_from(slice: $slice) -> Result<$array, TryFromSliceError> {
                if slice.len() == N { Ok(cast(slice.as_ptr())) } else { Err(zeroed()) }
            }
        }
    )*};
}
arrays_from_slices! { &'a [T], &'a [T; N]; &'a mut [T], &'a mut [T; N]; }
