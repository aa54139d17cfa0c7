//! The `impl`s with `#[device]` that a user's type may have of traits that lowering calls by the type alone.
//!
//! The derive asks with methods of `&slot`. The one for the slot outranks the one for the reference wherever its bound
//! is known to hold.

use wavesmith_macros::mirror;

use super::mirrors::DerefMirror;
use crate::stage::Stage;
use crate::stage::twin::{Slot, any};

#[mirror]
pub trait OwnClone: Sized {
    fn own_clone(&self) -> Self;
}

/// Its `clone` is `*self`. Unlike a method, that can be asked of an `impl` with any bounds.
pub trait ClonesByCopy {}

#[mirror]
pub trait OwnDefault: Sized {
    fn own_default() -> Self;
}

pub trait WithClone<T: OwnCloneMirror> {
    fn __own_clone(&self) -> Option<Stage> {
        Some(Stage::of(|| T::own_clone__device(any())))
    }
}

impl<T: OwnCloneMirror> WithClone<T> for Slot<T> {}

pub trait WithDefault<T: OwnDefaultMirror> {
    fn __own_default(&self) -> Option<Stage> {
        Some(Stage::of(T::own_default__device))
    }
}

impl<T: OwnDefaultMirror> WithDefault<T> for Slot<T> {}

pub trait WithDeref<T: DerefMirror> {
    fn __own_deref(&self) -> Option<Stage> {
        Some(Stage::of(|| T::deref__device(any())))
    }
}

impl<T: DerefMirror> WithDeref<T> for Slot<T> {}

pub trait Without {
    fn __own_clone(&self) -> Option<Stage> {
        None
    }

    fn __own_default(&self) -> Option<Stage> {
        None
    }

    fn __own_deref(&self) -> Option<Stage> {
        None
    }
}

impl<T> Without for &Slot<T> {}
