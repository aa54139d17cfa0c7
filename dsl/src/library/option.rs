//! `Option`, `Result` and `Ordering`.

use std::cmp::Ordering;

use wavesmith_macros::mirror;

#[mirror]
impl<T> Option<T> {
    fn is_some(&self) -> bool {
        matches!(self, Some(_))
    }
    fn is_none(&self) -> bool {
        matches!(self, None)
    }
    fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(false, test)
    }
    fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool {
        self.map_or(true, test)
    }
    fn as_ref(&self) -> Option<&T> {
        if let Some(value) = self { Some(value) } else { None }
    }
    fn as_mut(&mut self) -> Option<&mut T> {
        if let Some(value) = self { Some(value) } else { None }
    }

    fn expect(self, message: &'static str) -> T {
        if let Some(value) = self { value } else { panic!("{}", message) }
    }
    fn unwrap(self) -> T {
        self.expect("called `Option::unwrap()` on a `None` value")
    }
    fn unwrap_or(self, default: T) -> T {
        if let Some(value) = self { value } else { default }
    }
    fn unwrap_or_else<F: FnOnce() -> T>(self, default: F) -> T {
        if let Some(value) = self { value } else { default() }
    }
    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        if let Some(value) = self { value } else { T::default() }
    }
    fn unwrap_unchecked(self) -> T {
        self.unwrap()
    }

    fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Option<U> {
        if let Some(value) = self { Some(f(value)) } else { None }
    }
    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U {
        if let Some(value) = self { f(value) } else { default }
    }
    fn and_then<U, F: FnOnce(T) -> Option<U>>(self, f: F) -> Option<U> {
        if let Some(value) = self { f(value) } else { None }
    }

    fn map_or_else<U, D: FnOnce() -> U, F: FnOnce(T) -> U>(self, default: D, f: F) -> U {
        if let Some(value) = self { f(value) } else { default() }
    }

    fn filter<P: FnOnce(&T) -> bool>(self, test: P) -> Option<T> {
        if let Some(value) = self
            && test(&value)
        {
            Some(value)
        } else {
            None
        }
    }

    fn and<U>(self, other: Option<U>) -> Option<U> {
        if self.is_some() { other } else { None }
    }
    fn or(self, other: Option<T>) -> Option<T> {
        if self.is_some() { self } else { other }
    }
    fn or_else<F: FnOnce() -> Option<T>>(self, other: F) -> Option<T> {
        if self.is_some() { self } else { other() }
    }
    fn xor(self, other: Option<T>) -> Option<T> {
        if self.is_some() != other.is_some() { self.or(other) } else { None }
    }
    fn zip<U>(self, other: Option<U>) -> Option<(T, U)> {
        Some((self?, other?))
    }
    fn ok_or<E>(self, error: E) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error) }
    }

    fn ok_or_else<E, F: FnOnce() -> E>(self, error: F) -> Result<T, E> {
        if let Some(value) = self { Ok(value) } else { Err(error()) }
    }

    fn take(&mut self) -> Option<T> {
        std::mem::replace(self, None)
    }
    fn replace(&mut self, value: T) -> Option<T> {
        std::mem::replace(self, Some(value))
    }

    fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }

    fn get_or_insert(&mut self, value: T) -> &mut T {
        self.insert((*self).unwrap_or(value))
    }
}

macro_rules! options_of_references {
    ($($reference:ty),*) => {$(
        #[mirror]
        impl<'a, T: Copy> Option<$reference> {
            fn copied(self) -> Option<T> { Some(*self?) }
            fn cloned(self) -> Option<T> { Some(T::clone(self?)) }
        }
    )*};
}
options_of_references!(&'a T, &'a mut T);

#[mirror]
impl<T> Option<Option<T>> {
    fn flatten(self) -> Option<T> {
        self?
    }
}

#[mirror]
impl<T, E> Result<T, E> {
    fn is_ok(&self) -> bool {
        matches!(self, Ok(_))
    }
    fn is_err(&self) -> bool {
        matches!(self, Err(_))
    }
    fn is_ok_and(self, test: impl FnOnce(T) -> bool) -> bool {
        self.ok().map_or(false, test)
    }
    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool {
        self.err().map_or(false, test)
    }
    fn ok(self) -> Option<T> {
        if let Ok(value) = self { Some(value) } else { None }
    }
    fn err(self) -> Option<E> {
        if let Err(error) = self { Some(error) } else { None }
    }
    fn as_ref(&self) -> Result<&T, &E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }
    fn as_mut(&mut self) -> Result<&mut T, &mut E> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(error),
        }
    }

    fn expect(self, message: &'static str) -> T {
        match self {
            Ok(value) => value,
            Err(error) => panic!("{}: {}", message, error),
        }
    }
    fn unwrap(self) -> T {
        self.expect("called `Result::unwrap()` on an `Err` value")
    }
    fn unwrap_err(self) -> E {
        self.err().expect("called `Result::unwrap_err()` on an `Ok` value")
    }
    fn unwrap_or(self, default: T) -> T {
        self.ok().unwrap_or(default)
    }
    fn unwrap_or_default(self) -> T
    where
        T: Default,
    {
        self.ok().unwrap_or_default()
    }
    fn unwrap_or_else<F: FnOnce(E) -> T>(self, f: F) -> T {
        match self {
            Ok(value) => value,
            Err(error) => f(error),
        }
    }

    fn map_or<U, F: FnOnce(T) -> U>(self, default: U, f: F) -> U {
        self.ok().map_or(default, f)
    }
    fn and<U>(self, other: Result<U, E>) -> Result<U, E> {
        if let Err(error) = self { Err(error) } else { other }
    }
    fn or<F>(self, other: Result<T, F>) -> Result<T, F> {
        if let Ok(value) = self { Ok(value) } else { other }
    }

    fn map<U, F: FnOnce(T) -> U>(self, f: F) -> Result<U, E> {
        match self {
            Ok(value) => Ok(f(value)),
            Err(error) => Err(error),
        }
    }

    fn map_err<U, F: FnOnce(E) -> U>(self, f: F) -> Result<T, U> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => Err(f(error)),
        }
    }

    fn and_then<U, F: FnOnce(T) -> Result<U, E>>(self, f: F) -> Result<U, E> {
        match self {
            Ok(value) => f(value),
            Err(error) => Err(error),
        }
    }

    fn or_else<U, F: FnOnce(E) -> Result<T, U>>(self, f: F) -> Result<T, U> {
        match self {
            Ok(value) => Ok(value),
            Err(error) => f(error),
        }
    }
}

#[mirror]
impl<'a, T: Copy, E> Result<&'a T, E> {
    fn copied(self) -> Result<T, E> {
        self.map(|value| *value)
    }
}

#[mirror]
impl bool {
    fn then<T, F: FnOnce() -> T>(self, value: F) -> Option<T> {
        if self { Some(value()) } else { None }
    }
    fn then_some<T>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
}

#[mirror]
impl Ordering {
    fn is_eq(self) -> bool {
        self as i32 == 0
    }
    fn is_ne(self) -> bool {
        self as i32 != 0
    }
    fn is_lt(self) -> bool {
        (self as i32) < 0
    }
    fn is_le(self) -> bool {
        self as i32 <= 0
    }
    fn is_gt(self) -> bool {
        self as i32 > 0
    }
    fn is_ge(self) -> bool {
        self as i32 >= 0
    }
    fn reverse(self) -> Ordering {
        0i32.cmp(&(self as i32))
    }
    fn then(self, other: Ordering) -> Ordering {
        if self.is_eq() { other } else { self }
    }
    fn then_with<F: FnOnce() -> Ordering>(self, other: F) -> Ordering {
        if self.is_eq() { other() } else { self }
    }
}
