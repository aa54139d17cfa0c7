//! What depends on the types as rustc knows them where the code stands, before any instantiation.
//!
//! These are methods of `&slot`, and come in pairs. The one for the slot outranks the one for the reference wherever
//! its bounds are known to hold.

use super::twin::{Concrete, ConcreteClone, Lookup, Operands, Owner, Primitive, Slot, any};
use super::types::DeviceType;
use super::{Probe, Stage, Staged};
use crate::library::mirrors::{DerefMutMirror, FromMirror, IndexMutMirror};

fn record_method(staged: &mut Staged, number: usize, owner: Option<Owner>) {
    if let Some(Probe::Callee(stage) | Probe::Method(stage, _)) = staged.probes[number] {
        staged.set(number, Probe::Method(stage, owner));
    }
}

pub trait OnConcreteType {
    fn __record_method(&self, staged: &mut Staged, number: usize);
}

impl<Whole: ?Sized, Taken: Concrete> OnConcreteType for Slot<Lookup<Whole, Taken>> {
    fn __record_method(&self, staged: &mut Staged, number: usize) {
        record_method(staged, number, Some(Taken::owner()));
    }
}

pub trait OnGenericClone {
    fn __record_clone(&self, staged: &mut Staged, number: usize);
}

impl<Whole: ?Sized, T: ConcreteClone> OnGenericClone for Slot<Lookup<Whole, &T>> {
    fn __record_clone(&self, staged: &mut Staged, number: usize) {
        record_method(staged, number, Some(T::owner()));
    }
}

/// No inherent method can be what such a call means.
pub trait OnTypeParameter {
    fn __record_method(&self, staged: &mut Staged, number: usize) {
        record_method(staged, number, None);
    }

    fn __record_clone(&self, _: &mut Staged, _: usize) {}
}

impl<T> OnTypeParameter for &Slot<T> {}

pub trait OfPrimitives {
    fn __order_operands(&self, _: &mut Staged, _: usize) {}
}

impl<A: Primitive, B: Primitive> OfPrimitives for Slot<Operands<A, B>> {}

pub trait OfOthers {
    fn __order_operands(&self, staged: &mut Staged, number: usize) {
        if let Some(Probe::Callee(stage)) = staged.probes[number] {
            staged.set(number, Probe::Overloaded(stage));
        }
    }
}

impl<T> OfOthers for &Slot<T> {}

pub trait KeepsError {
    fn __convert_error(&self, _: &mut Staged, _: usize) {}
}

impl<T, U> KeepsError for Slot<Operands<Option<T>, Option<U>>> {}
impl<T, U, E> KeepsError for Slot<Operands<Result<T, E>, Result<U, E>>> {}

pub trait ConvertsError<From, To> {
    fn __convert_error(&self, staged: &mut Staged, number: usize)
    where
        To: FromMirror<From>,
        From: DeviceType,
    {
        staged.set(number, Probe::Callee(Stage::of(|| To::from__device(any()))));
    }
}

impl<T, U, From, To> ConvertsError<From, To> for &Slot<Operands<Result<T, From>, Result<U, To>>> {}

pub trait WithMutableForm {
    fn __note_mutable_form(&self, staged: &mut Staged);
}

impl<T: DerefMutMirror> WithMutableForm for Slot<Slot<T>> {
    fn __note_mutable_form(&self, staged: &mut Staged) {
        staged.mutable = Some(Stage::of(|| T::deref_mut__device(any())));
    }
}

impl<T: IndexMutMirror<I> + ?Sized, I: DeviceType> WithMutableForm for Slot<Operands<T, I>> {
    fn __note_mutable_form(&self, staged: &mut Staged) {
        staged.mutable = Some(Stage::of(|| T::index_mut__device(any(), any())));
    }
}

pub trait WithoutMutableForm {
    fn __note_mutable_form(&self, _: &mut Staged) {}
}

impl<T> WithoutMutableForm for &Slot<T> {}
