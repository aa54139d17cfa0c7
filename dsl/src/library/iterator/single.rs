//! The iterators over one item or none.

use std::iter::Once;
use std::{option, result};

use wavesmith_macros::mirror;

use super::properties::Properties;
use super::state::state;
use super::step::exactly;
use crate::library::intrinsics::cast;

macro_rules! singles {
    ($([$($generics:tt)*] $type:ty => $item:ty;)*) => {$(
        #[mirror]
        impl<$($generics)*> Iterator for $type {
            const DEVICE_PROPERTIES: fn() -> Properties = || Properties { is_one_shot: true, ..Properties::SOURCE };

            fn next(&mut self) -> Option<$item> { state(self).item.take() }
            fn size_hint(&self) -> (usize, Option<usize>) { exactly(state(self).item.is_some() as usize) }
        }

        #[mirror]
        impl<$($generics)*> DoubleEndedIterator for $type {
            fn next_back(&mut self) -> Option<$item> { state(self).item.take() }
        }

        #[mirror]
        impl<$($generics)*> ExactSizeIterator for $type {}
    )*};
}

singles! {
    [T] Once<T> => T;
    [T] option::IntoIter<T> => T;
    ['a, T] option::Iter<'a, T> => &'a T;
    ['a, T] option::IterMut<'a, T> => &'a mut T;
    [T] result::IntoIter<T> => T;
}

macro_rules! collections {
    ($([$($generics:tt)*] $type:ty, |$value:ident| $item:expr;)*) => {$(
        #[mirror]
        impl<$($generics)*> IntoIterator for $type {
            fn into_iter(self) -> Self::IntoIter { let $value = self; cast(Holding { item: $item }) }
        }
    )*};
}

collections! {
    [T] Option<T>, |value| value;
    ['a, T] &'a Option<T>, |value| value.as_ref();
    ['a, T] &'a mut Option<T>, |value| value.as_mut();
    [T, E] Result<T, E>, |value| value.ok();
}

#[mirror]
impl<T> Option<T> {
    fn iter(&self) -> option::Iter<'_, T> {
        cast(Holding { item: self.as_ref() })
    }
    fn iter_mut(&mut self) -> option::IterMut<'_, T> {
        cast(Holding { item: self.as_mut() })
    }
}
