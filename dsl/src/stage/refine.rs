//! What depends on the types as rustc knows them where the code stands, before any instantiation.
//!
//! These are methods of `&slot`, and come in pairs. The one for the slot outranks the one for the reference wherever
//! its bounds are known to hold.

use wavesmith_backend::mir::Ty;

use super::record::owner;
use super::twin::{Concrete, Lookup, Operands, Primitive, Slot, any};
use super::types::{DeviceType, TypeTable};
use super::{Probe, Stage, Staged};
use crate::library::mirrors::{DerefMirror, DerefMutMirror, FromMirror, IndexMutMirror};

pub trait OnConcreteType {
    fn __check_hiding(&self, staged: &mut Staged, number: usize) {
        owner(staged, number, "", true);
    }
}

impl<Whole: ?Sized, Taken: Concrete> OnConcreteType for Slot<Lookup<Whole, Taken>> {}

/// No inherent method can be what such a call means.
pub trait OnTypeParameter {
    fn __check_hiding(&self, _: &mut Staged, _: usize) {}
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
        staged.set(number, Probe::Callee(Stage::of(|| To::from__with_device_attribute(any()))));
    }
}

impl<T, U, From, To> ConvertsError<From, To> for &Slot<Operands<Result<T, From>, Result<U, To>>> {}

pub trait WithDeref<T: DerefMirror> {
    fn __note_deref(&self, types: &mut TypeTable, ty: Ty) {
        types.set_deref(ty, Stage::of(|| T::deref__with_device_attribute(any())));
    }
}

impl<T: DerefMirror> WithDeref<T> for Slot<T> {}

pub trait WithoutDeref {
    fn __note_deref(&self, _: &mut TypeTable, _: Ty) {}
}

impl<T> WithoutDeref for &Slot<T> {}

pub trait WithMutableForm {
    fn __note_mutable_form(&self, staged: &mut Staged);
}

impl<T: DerefMutMirror> WithMutableForm for Slot<Slot<T>> {
    fn __note_mutable_form(&self, staged: &mut Staged) {
        staged.mutable = Some(Stage::of(|| T::deref_mut__with_device_attribute(any())));
    }
}

impl<T: IndexMutMirror<I> + ?Sized, I: DeviceType> WithMutableForm for Slot<Operands<T, I>> {
    fn __note_mutable_form(&self, staged: &mut Staged) {
        staged.mutable = Some(Stage::of(|| T::index_mut__with_device_attribute(any(), any())));
    }
}

pub trait WithoutMutableForm {
    fn __note_mutable_form(&self, _: &mut Staged) {}
}

impl<T> WithoutMutableForm for &Slot<T> {}
