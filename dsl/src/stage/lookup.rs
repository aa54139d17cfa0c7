//! What the probed copy uses to see how rustc looked a method up. The macros' `rivals` module says how.

use std::marker::PhantomData;
use std::ops::{self, Deref};

use super::twin::{Slot, any};
use super::{Probe, Staged};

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

/// An index of type `I` on a base that rustc has dereferenced `DEPTH` times to a `Step`, whose twin takes `self` as a
/// `Taken`.
pub struct Indexed<Step: ?Sized, I, Taken, const DEPTH: u8 = 0>(PhantomData<Step>, PhantomData<(I, Taken)>);

pub fn indexed<Step: ?Sized, I, Taken>(_: Slot<Indexed<Step, I, Taken>>) -> Indexed<Step, I, Taken> {
    Indexed(PhantomData, PhantomData)
}

// After a type error the steps are unknown, and rustc would follow them without end.
macro_rules! deeper {
    ($last:literal) => {};
    ($depth:literal $next:literal $($more:literal)*) => {
        impl<Step: Deref + ?Sized, I, Taken> Deref for Indexed<Step, I, Taken, $depth> {
            type Target = Indexed<Step::Target, I, Taken, $next>;

            fn deref(&self) -> &Self::Target {
                &Indexed(PhantomData, PhantomData)
            }
        }

        deeper!($next $($more)*);
    };
}
deeper!(0 1 2 3 4 5 6 7 8);

/// An array's own `Index` is that of its slice.
impl<T, const N: usize, I, Taken, const DEPTH: u8> Indexed<[T; N], I, Taken, DEPTH>
where
    [T]: ops::Index<I>,
{
    pub fn __check<Whole>(&self, _: &mut Staged, _: usize, _: Whole) {}
}

/// Found at the step whose `Index` rustc uses, which is the first to have one for any type. The slot then says which.
pub trait AtIndex<Any> {
    fn __check<Base: ?Sized, Given: IsIndex<Any>, Taken>(
        &self,
        staged: &mut Staged,
        number: usize,
        _: Slot<Indexed<Base, Given, Taken>>,
    );
}

impl<Step: ops::Index<Any> + ?Sized, Any, I, T, const DEPTH: u8> AtIndex<Any> for Indexed<Step, I, T, DEPTH> {
    fn __check<Base: ?Sized, Given: IsIndex<Any>, Taken>(
        &self,
        staged: &mut Staged,
        number: usize,
        _: Slot<Indexed<Base, Given, Taken>>,
    ) {
        if ![typeid::of::<&Step>(), typeid::of::<&mut Step>()].contains(&typeid::of::<Taken>()) {
            staged.set(number, Probe::OtherIndex(std::any::type_name::<Step>()));
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "rustc uses an `Index<{Any}>` here, and device code finds another",
    note = "add `#[device]` to its `impl`"
)]
pub trait IsIndex<Any> {}

#[diagnostic::do_not_recommend]
impl<T> IsIndex<T> for T {}

/// What a variable is bound to while a block's items are checked.
pub struct Variable;

#[diagnostic::on_unimplemented(
    message = "in device code, an import cannot hide a variable",
    label = "an inner block imports an item of this name; rename the variable"
)]
pub trait Unhidden {}

#[diagnostic::do_not_recommend]
impl Unhidden for Variable {}

pub fn unhidden<T: Unhidden + ?Sized>(_: &T) {}

/// The macros that device code has. rustc's message for a rival of one shows this name.
pub mod rename_your_macro_or_write_std_before_this_one {
    pub use std::{assert, assert_eq, assert_ne, cfg, debug_assert, debug_assert_eq, debug_assert_ne, matches};
    pub use std::{eprint, eprintln, panic, print, println, todo, unimplemented, unreachable};
}

/// The same for the first word of a macro's path.
pub mod write_two_colons_before_this_crate {
    pub use ::{core, std};
}

/// The same for the derives that device code imitates.
pub mod write_the_path_of_your_derive {
    pub use std::prelude::v1::{Clone, Ord, PartialEq, PartialOrd};
}

/// The same for the traits that have mirrors, each in a module of its name.
#[allow(non_snake_case)]
pub mod std_traits {
    macro_rules! modules {
        ($($module:ident: $($name:ident)*;)*) => {$($(
            pub mod $name {
                pub use std::$module::$name as give_your_trait_a_name_that_std_does_not_use;
            }
        )*)*};
    }

    modules! {
        cmp: Ord PartialEq PartialOrd;
        convert: From Into TryFrom TryInto;
        default: Default;
        iter: DoubleEndedIterator ExactSizeIterator IntoIterator Iterator Product Sum;
        ops: Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not Index IndexMut Deref DerefMut;
        ops: AddAssign SubAssign MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign;
    }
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

/// Has each operator's method where its trait is in scope, and elsewhere derefs to [`OutOfScope`].
pub struct Operand;

/// Has each operator's method.
pub struct OutOfScope;

impl Deref for Operand {
    type Target = OutOfScope;

    fn deref(&self) -> &OutOfScope {
        &OutOfScope
    }
}

impl ops::DerefMut for Operand {
    fn deref_mut(&mut self) -> &mut OutOfScope {
        any()
    }
}

impl ops::Index<()> for Operand {
    type Output = ();

    fn index(&self, _: ()) -> &() {
        &()
    }
}

impl ops::IndexMut<()> for Operand {
    fn index_mut(&mut self, _: ()) -> &mut () {
        any()
    }
}

#[allow(clippy::should_implement_trait, reason = "they stand in for the traits' methods")]
impl OutOfScope {
    pub fn deref(&self) -> OutOfScope {
        OutOfScope
    }

    pub fn deref_mut(&self) -> OutOfScope {
        OutOfScope
    }

    pub fn index(&self, _: ()) -> OutOfScope {
        OutOfScope
    }

    pub fn index_mut(&self, _: ()) -> OutOfScope {
        OutOfScope
    }
}

macro_rules! operators {
    ($($name:ident $(<$right:ty>)? $method:ident($($receiver:tt)*) $(-> $output:ty)?;)*) => {$(
        impl ops::$name$(<$right>)? for Operand {
            $(type Output = $output;)?

            fn $method($($receiver)* $(, _: $right)?) {}
        }

        impl OutOfScope {
            pub fn $method(&self $(, _: $right)?) -> OutOfScope {
                OutOfScope
            }
        }
    )*};
}

macro_rules! binary_operators {
    ($($name:ident $method:ident $assign:ident $assign_method:ident),*) => {
        operators! { $($name<()> $method(self) -> (); $assign<()> $assign_method(&mut self);)* }
    };
}

operators! { Neg neg(self) -> (); Not not(self) -> (); }
binary_operators! {
    Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign,
    Div div DivAssign div_assign, Rem rem RemAssign rem_assign, Shl shl ShlAssign shl_assign,
    Shr shr ShrAssign shr_assign, BitAnd bitand BitAndAssign bitand_assign, BitOr bitor BitOrAssign bitor_assign,
    BitXor bitxor BitXorAssign bitxor_assign
}
