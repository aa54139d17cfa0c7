//! The reachable side of the probes. Each function records what is in its slots under the probe's number, and its
//! bounds are what refuses the user's code at `cargo build`.

use std::any::type_name;

use super::twin::{Describe, Evaluated, Marked, Operands, Slot, Twin, any, conjure};
use super::types::{DeviceType, TypeTable};
use super::{Probe, Stage, Staged};
use crate::library::mirrors::*;

impl Staged {
    fn set(&mut self, number: usize, probe: Probe) {
        self.probes[number] = Some(probe);
    }
}

pub fn ty<T: ?Sized>(staged: &mut Staged, number: usize, _: Slot<T>)
where
    fn() -> T: Describe,
{
    staged.set(number, Probe::Type(<fn() -> T>::DESCRIBER));
}

pub fn constant<K: Fn() -> Evaluated<T>, T: DeviceType>(staged: &mut Staged, number: usize, _: Slot<K>) {
    staged.set(number, Probe::Constant(TypeTable::of::<T>, || conjure::<K>()().0));
}

pub fn callee<K: Twin>(staged: &mut Staged, number: usize, _: Slot<K>) {
    staged.set(number, Probe::Callee(Stage::new::<K>()));
}

/// Called on `&slot`, this outranks [`GenericCall`] when the caller knows the type whose trait method it found.
pub trait KnownCall {
    /// `owner` is what stands before the `::` of the call, if anything does.
    fn __check_hiding(&self, staged: &mut Staged, number: usize, owner: &'static str) {
        if let Some(Probe::Callee(stage)) = staged.probes[number] {
            staged.set(number, Probe::KnownMethod(stage, owner));
        }
    }
}

impl<K: Marked> KnownCall for Slot<K> {}

/// No inherent method can be what such a call means.
pub trait GenericCall {
    fn __check_hiding(&self, _: &mut Staged, _: usize, _: &'static str) {}
}

impl<K> GenericCall for &Slot<K> {}

pub fn function<K: Twin, F>(staged: &mut Staged, number: usize, _: Slot<K>, _: Slot<F>) {
    staged.set(number, Probe::Function(Stage::new::<K>(), type_name::<F>()));
}

pub fn iteration<T: IntoIteratorMirror>(staged: &mut Staged, number: usize, _: Slot<T>) {
    let probe = Probe::Iteration {
        into_iterator: Stage::of(|| T::into_iter__with_device_attribute(any())),
        is_done: Stage::of(|| T::IntoIter::device_is_done__with_device_attribute(any())),
        step: Stage::of(|| T::IntoIter::device_step__with_device_attribute(any())),
    };
    staged.set(number, probe);
}

macro_rules! unary {
    ($($name:ident $mirror:ident $twin:ident;)*) => {$(
        pub fn $name<A: $mirror>(staged: &mut Staged, number: usize, _: Slot<A>) {
            staged.set(number, Probe::Callee(Stage::of(|| A::$twin(any()))));
        }
    )*};
}
unary! {
    neg NegMirror neg__with_device_attribute;
    not NotMirror not__with_device_attribute;
}

macro_rules! binary {
    ($($name:ident $mirror:ident $twin:ident $(?$sized:ident)?;)*) => {$(
        pub fn $name<A: $mirror<B> $(+ ?$sized)?, B: DeviceType $(+ ?$sized)?>(
            staged: &mut Staged,
            number: usize,
            _: Slot<Operands<A, B>>,
        ) {
            staged.set(number, Probe::Callee(Stage::of(|| A::$twin(any(), any()))));
        }
    )*};
}
binary! {
    add AddMirror add__with_device_attribute;
    sub SubMirror sub__with_device_attribute;
    mul MulMirror mul__with_device_attribute;
    div DivMirror div__with_device_attribute;
    rem RemMirror rem__with_device_attribute;
    bitand BitAndMirror bitand__with_device_attribute;
    bitor BitOrMirror bitor__with_device_attribute;
    bitxor BitXorMirror bitxor__with_device_attribute;
    shl ShlMirror shl__with_device_attribute;
    shr ShrMirror shr__with_device_attribute;
    add_assign AddAssignMirror add_assign__with_device_attribute;
    sub_assign SubAssignMirror sub_assign__with_device_attribute;
    mul_assign MulAssignMirror mul_assign__with_device_attribute;
    div_assign DivAssignMirror div_assign__with_device_attribute;
    rem_assign RemAssignMirror rem_assign__with_device_attribute;
    bitand_assign BitAndAssignMirror bitand_assign__with_device_attribute;
    bitor_assign BitOrAssignMirror bitor_assign__with_device_attribute;
    bitxor_assign BitXorAssignMirror bitxor_assign__with_device_attribute;
    shl_assign ShlAssignMirror shl_assign__with_device_attribute;
    shr_assign ShrAssignMirror shr_assign__with_device_attribute;
    eq PartialEqMirror eq__with_device_attribute ?Sized;
    ne PartialEqMirror ne__with_device_attribute ?Sized;
    lt PartialOrdMirror lt__with_device_attribute ?Sized;
    le PartialOrdMirror le__with_device_attribute ?Sized;
    gt PartialOrdMirror gt__with_device_attribute ?Sized;
    ge PartialOrdMirror ge__with_device_attribute ?Sized;
}
