//! What the probed copy uses to see how rustc looked a method up. The macros' `rivals` module says how.

use std::marker::PhantomData;
use std::ops::Deref;

use super::twin::{Slot, any};

/// A call whose twin takes `self` as a `Taken`, at the point where rustc has dereferenced the receiver to a `Step`.
///
/// It derefs as the receiver does, and lists the steps that it has passed in `Passed`. So `__earlier` is found at the
/// step where the twin was.
pub struct Lookup<Step: ?Sized, Taken: ?Sized, Passed = ()>(PhantomData<Step>, PhantomData<Taken>, PhantomData<Passed>);

impl<Step: Deref + ?Sized, Taken: ?Sized, Passed> Deref for Lookup<Step, Taken, Passed> {
    type Target = Lookup<Step::Target, Taken, (Passed, Slot<Step>)>;

    fn deref(&self) -> &Self::Target {
        any()
    }
}

/// A type without methods, and what a method that nothing else has gives.
pub struct Unclaimed;

type Nothing = Unclaimed;

/// What rustc tried before the twin's type: whole steps, and up to two forms of the last one.
pub struct Earlier<Passed, First, Second>(PhantomData<(Passed, First, Second)>);

macro_rules! found_at {
    ($([$($generics:tt)*] $step:ty => $taken:ty: $passed:ty, $first:ty, $second:ty;)*) => {$(
        impl<'a, Passed, $($generics)*> Lookup<$step, $taken, Passed> {
            pub fn __earlier(&self) -> Earlier<$passed, $first, $second> {
                any()
            }
        }
    )*};
}

found_at! {
    [T] T => T: Passed, Nothing, Nothing;
    [T] T => &'a T: Passed, T, Nothing;
    [T] T => &'a mut T: Passed, T, &'a T;
    [T] *mut T => *const T: (Passed, Slot<*mut T>), Nothing, Nothing;
    [T, const N: usize] [T; N] => &'a [T]: (Passed, Slot<[T; N]>), Nothing, Nothing;
    [T, const N: usize] [T; N] => &'a mut [T]: (Passed, Slot<[T; N]>), &'a [T], Nothing;
}

/// The same for a step without a size, on which no method can be called by value. It ranks below the inherent ones.
pub trait UnsizedStep<Passed, First> {
    fn __earlier(&self) -> Earlier<Passed, First, Nothing> {
        any()
    }
}

impl<T: ?Sized, Passed> UnsizedStep<Passed, Nothing> for Lookup<T, &T, Passed> {}
impl<'a, T: ?Sized, Passed> UnsizedStep<Passed, &'a T> for Lookup<T, &'a mut T, Passed> {}

/// Four steps, with [`Unclaimed`] for those that are not needed.
#[diagnostic::on_unimplemented(
    message = "this method is too many dereferences away to tell which one rustc calls",
    label = "dereference the receiver first, as in `(**x).method()`"
)]
pub trait Steps<'a> {
    /// Each step by value, by reference and by mutable reference.
    type Forms;
}

macro_rules! steps {
    ($([$($step:ident)*] $passed:ty => [$($unused:ty)*];)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, $($step: 'a),*> Steps<'a> for $passed {
            type Forms = ($($step, &'a $step, &'a mut $step,)* $($unused, $unused, $unused,)*);
        }
    )*};
}
steps! {
    [] () => [Nothing Nothing Nothing Nothing];
    [A] ((), Slot<A>) => [Nothing Nothing Nothing];
    [A B] (((), Slot<A>), Slot<B>) => [Nothing Nothing];
    [A B C] ((((), Slot<A>), Slot<B>), Slot<C>) => [Nothing];
    [A B C D] (((((), Slot<A>), Slot<B>), Slot<C>), Slot<D>) => [];
}

pub fn tried<'a, Passed: Steps<'a>, First, Second>(
    _: Earlier<Passed, First, Second>,
) -> (Passed::Forms, First, Second) {
    any()
}

#[diagnostic::on_unimplemented(
    message = "rustc calls a method here that is not a device function",
    label = "it outranks the device method of the same name",
    note = "add `#[device]` to its `impl`, or call the other one by its path"
)]
pub trait Unrivalled {}

#[diagnostic::do_not_recommend]
impl Unrivalled for Unclaimed {}

pub fn unrivalled(_: impl Unrivalled) {}

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "this method cannot be called in device code",
    label = "not a device function",
    note = "if it is your own, add `#[device]` to its `impl`, and to its trait if it has one",
    note = "of other crates' methods, device code has those that Wavesmith's language reference lists",
    note = "device code has no heap: use slices and arrays in place of `Vec`, `String` and `Box`"
)]
pub trait HasThisOnTheDevice {}

/// A number or `bool`, on which rustc builds the operators in.
pub trait Primitive {}
