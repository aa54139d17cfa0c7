//! What the probed copy uses to see how rustc looked a method up. The macros' `rivals` module says how.

use std::marker::PhantomData;
use std::ops::{self, Deref};

use super::twin::any;
use crate::Shared;

/// A call on a receiver of type `Whole`, whose twin takes `self` as a `Taken`.
pub struct Lookup<Whole: ?Sized, Taken: ?Sized>(PhantomData<Whole>, PhantomData<Taken>);

/// A type without methods, and what a method that nothing else has gives.
pub struct Unclaimed;

type Nothing = Unclaimed;

/// The lookups that try nothing before the twin's type, and those that the table does not list.
pub struct Immediate;

impl Immediate {
    pub fn earlier(&self) -> (Nothing, Nothing, Nothing, Nothing) {
        any()
    }
}

impl<Whole: ?Sized, Taken: ?Sized> Deref for Lookup<Whole, Taken> {
    type Target = Immediate;

    fn deref(&self) -> &Immediate {
        &Immediate
    }
}

macro_rules! earlier {
    ($([$($generics:tt)*] $whole:ty => $taken:ty: $earlier:ty;)*) => {$(
        impl<'a, $($generics)*> Lookup<$whole, $taken> {
            /// The types that rustc tries first.
            pub fn earlier(&self) -> $earlier {
                any()
            }
        }
    )*};
}

earlier! {
    [T] T => &'a T: (T, Nothing, Nothing, Nothing);
    [T] T => &'a mut T: (T, &'a T, Nothing, Nothing);
    [T] &'a T => T: (&'a T, &'a &'a T, &'a mut &'a T, Nothing);
    [T] &'a mut T => T: (&'a mut T, &'a &'a mut T, &'a mut &'a mut T, Nothing);
    [T] &'a mut T => &'a T: (&'a mut T, &'a &'a mut T, &'a mut &'a mut T, T);
    [T] &'a &'a T => T: (&'a &'a T, &'a &'a &'a T, &'a T, &'a mut &'a T);
    [T] &'a &'a mut T => T: (&'a &'a mut T, &'a &'a &'a mut T, &'a mut T, Nothing);
    [T] &'a &'a mut T => &'a T: (&'a &'a mut T, &'a &'a &'a mut T, &'a mut T, T);
    [T] [T] => &'a mut [T]: (&'a [T], Nothing, Nothing, Nothing);
    [T] &'a mut [T] => &'a [T]: (&'a mut [T], &'a &'a mut [T], &'a mut &'a mut [T], Nothing);
    [T] Shared<T> => &'a T: (Shared<T>, &'a Shared<T>, &'a mut Shared<T>, T);
    [T] Shared<T> => &'a mut T: (Shared<T>, &'a Shared<T>, T, &'a T);
}

macro_rules! unsized_arrays {
    ($($whole:ty),*) => {$(
        earlier! {
            [T, const N: usize] $whole => &'a [T]: ([T; N], &'a [T; N], &'a mut [T; N], Nothing);
            [T, const N: usize] $whole => &'a mut [T]: ([T; N], &'a [T; N], &'a mut [T; N], &'a [T]);
        }
    )*};
}
unsized_arrays!([T; N], &'a [T; N], &'a mut [T; N], Shared<[T; N]>);

#[diagnostic::on_unimplemented(
    message = "rustc calls a method here that is not a device function",
    label = "it outranks the device method of the same name",
    note = "add `#[device]` to its `impl`, or call the other one by its path"
)]
pub trait Unrivalled {}

#[diagnostic::do_not_recommend]
impl Unrivalled for (Unclaimed, Unclaimed, Unclaimed, Unclaimed) {}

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

/// A type that is known where it is used, and so may have inherent methods there. A type parameter is not.
pub trait Concrete {}

/// A number or `bool`, on which rustc builds the operators in.
pub trait Primitive {}

macro_rules! concrete {
    ($([$($generics:tt)*] $type:ty),*) => {$(impl<$($generics)*> Concrete for $type {})*};
}
concrete!([T: Concrete + ?Sized] &T, [T: Concrete + ?Sized] &mut T, [T] [T], [T, const N: usize] [T; N]);
concrete!([T] Option<T>, [T, E] Result<T, E>, [T] *const T, [T] *mut T, [] half::f16, [] half::bf16);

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
