//! Comparisons of the types that the operators do not build in.

use std::cmp::Ordering;

use wavesmith_macros::mirror;

#[mirror]
impl PartialEq for () {
    fn eq(&self, _: &()) -> bool {
        true
    }
}

#[mirror]
impl PartialEq for Ordering {
    fn eq(&self, other: &Ordering) -> bool {
        intrinsic!(Builtin::CompareVariants(BinaryOp::Eq))
    }
}

#[mirror]
impl PartialOrd for Ordering {
    fn partial_cmp(&self, other: &Ordering) -> Option<Ordering> {
        PartialOrd::partial_cmp(&(*self as i32), &(*other as i32))
    }
}

#[mirror]
impl<T: PartialEq> PartialEq for Option<T> {
    fn eq(&self, other: &Self) -> bool {
        if let (Some(a), Some(b)) = (self, other) { *a == *b } else { self.is_none() & other.is_none() }
    }
}

#[mirror]
impl<T: PartialEq, E: PartialEq> PartialEq for Result<T, E> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Ok(a), Ok(b)) => *a == *b,
            (Err(a), Err(b)) => *a == *b,
            _ => false,
        }
    }
}

#[mirror]
fn same_elements<T: PartialEq<U>, U>(a: &[T], b: &[U]) -> bool {
    a.len() == b.len() && !(0..a.len()).any(|index| *a.get_unchecked(index) != *b.get_unchecked(index))
}

macro_rules! sequences {
    ($([$($length:ident)?] $left:ty, $right:ty;)*) => {$(
        #[mirror]
        impl<T: PartialEq<U>, U, $(const $length: usize)?> PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool { same_elements::<T, U>(self, other) }
        }
    )*};
}
sequences! { [] [T], [U]; [N] [T; N], [U; N]; [N] [T; N], [U]; [N] [T], [U; N]; }

macro_rules! references_to_slices {
    ($($left:ty, $right:ty;)*) => {$(
        #[mirror]
        impl<T: PartialEq<U>, U, const N: usize> PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool { same_elements::<T, U>(&self[..], &other[..]) }
        }
    )*};
}
references_to_slices! { &[T], [U; N]; [T; N], &[U]; }

/// As in std, an operator is applied to the last elements themselves, if those before them are equal.
macro_rules! tuples {
    ($(([$($index:tt $type:ident)*] $last:tt))*) => {$(
        const _: () = {
            #[mirror]
            fn order_before_last<$($type: PartialOrd,)* Z>(a: &($($type,)* Z), b: &($($type,)* Z)) -> Option<Ordering> {
                $(
                    let order = PartialOrd::partial_cmp(&a.$index, &b.$index)?;
                    if order.is_ne() {
                        return Some(order);
                    }
                )*
                Some(Ordering::Equal)
            }

            #[mirror]
            impl<$($type: PartialEq,)* Z: PartialEq> PartialEq for ($($type,)* Z) {
                fn eq(&self, other: &Self) -> bool { $(self.$index == other.$index &&)* self.$last == other.$last }
                fn ne(&self, other: &Self) -> bool { $(self.$index != other.$index ||)* self.$last != other.$last }
            }

            #[mirror]
            impl<$($type: PartialOrd,)* Z: PartialOrd> PartialOrd for ($($type,)* Z) {
                fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                    let order = order_before_last(self, other)?;
                    if order.is_eq() { PartialOrd::partial_cmp(&self.$last, &other.$last) } else { Some(order) }
                }
                fn lt(&self, other: &Self) -> bool {
                    decided(order_before_last(self, other), Ordering::Less, move || self.$last < other.$last)
                }
                fn le(&self, other: &Self) -> bool {
                    decided(order_before_last(self, other), Ordering::Less, move || self.$last <= other.$last)
                }
                fn gt(&self, other: &Self) -> bool {
                    decided(order_before_last(self, other), Ordering::Greater, move || self.$last > other.$last)
                }
                fn ge(&self, other: &Self) -> bool {
                    decided(order_before_last(self, other), Ordering::Greater, move || self.$last >= other.$last)
                }
            }

            #[mirror]
            impl<$($type: Ord + PartialOrd,)* Z: Ord + PartialOrd> Ord for ($($type,)* Z) {
                fn cmp(&self, other: &Self) -> Ordering {
                    Ordering::Equal
                        $(.then_with(|| Ord::cmp(&self.$index, &other.$index)))*
                        .then_with(|| Ord::cmp(&self.$last, &other.$last))
                }
            }
        };
    )*};
}
tuples!(([0 A] 1) ([0 A 1 B] 2) ([0 A 1 B 2 C] 3) ([0 A 1 B 2 C 3 D] 4) ([0 A 1 B 2 C 3 D 4 E] 5));

/// Whether `order` is the `wanted` one, or is a tie that `break_tie` decides that way.
#[mirror]
fn decided<F: FnOnce() -> bool>(order: Option<Ordering>, wanted: Ordering, break_tie: F) -> bool {
    let Some(order) = order else { return false };
    if order.is_eq() { break_tie() } else { order == wanted }
}

#[mirror]
impl<T: PartialOrd> PartialOrd for Option<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Some(a), Some(b)) => PartialOrd::partial_cmp(a, b),
            _ => PartialOrd::partial_cmp(&self.is_some(), &other.is_some()),
        }
    }
}

#[mirror]
impl<T: Ord> Ord for Option<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Some(a), Some(b)) => Ord::cmp(a, b),
            _ => Ord::cmp(&self.is_some(), &other.is_some()),
        }
    }
}

#[mirror]
impl<T: PartialOrd, E: PartialOrd> PartialOrd for Result<T, E> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Ok(a), Ok(b)) => PartialOrd::partial_cmp(a, b),
            (Err(a), Err(b)) => PartialOrd::partial_cmp(a, b),
            _ => PartialOrd::partial_cmp(&self.is_err(), &other.is_err()),
        }
    }
}

#[mirror]
impl<T: Ord, E: Ord> Ord for Result<T, E> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Ok(a), Ok(b)) => Ord::cmp(a, b),
            (Err(a), Err(b)) => Ord::cmp(a, b),
            _ => Ord::cmp(&self.is_err(), &other.is_err()),
        }
    }
}

macro_rules! lexicographic {
    ($([$($length:ident)?] $type:ty;)*) => {$(
        #[mirror]
        impl<T: PartialOrd, $(const $length: usize)?> PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                for (a, b) in self.iter().zip(other) {
                    let order = PartialOrd::partial_cmp(a, b)?;
                    if order.is_ne() {
                        return Some(order);
                    }
                }
                Some(Ord::cmp(&self.len(), &other.len()))
            }
        }
    )*};
}
lexicographic! { [] [T]; [N] [T; N]; }

#[mirror]
impl<T: Ord, const N: usize> Ord for [T; N] {
    fn cmp(&self, other: &Self) -> Ordering {
        (0..N).map(|index| Ord::cmp(&self[index], &other[index])).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

#[mirror]
impl Ord for bool {
    fn cmp(&self, other: &bool) -> Ordering {
        Ord::cmp(&(*self as u32), &(*other as u32))
    }
}

#[mirror]
impl<T: Ord + PartialOrd> Ord for &T {
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(*self, *other)
    }
}
