//! The operator traits, and the operators of numbers, `bool`, references and pointers.

use std::cmp::{self, Ordering};
use std::ops;

use wavesmith_macros::mirror;

use crate::Shared;
use crate::stage::types::DeviceType;

/// An integer or `bool`, or a reference to one.
pub trait ExactOperand: BuiltinOperand {}

/// What the built-in operators take: a number or `bool`, or a reference to one.
pub trait BuiltinOperand: DeviceType + Sized {}

macro_rules! operands {
    ($marker:ident: $($type:ty)*) => {$(
        impl $marker for $type {}
        impl $marker for &$type {}
    )*};
}
operands!(BuiltinOperand: bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);
operands!(ExactOperand: bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! binary {
    ($($name:ident $method:ident $assign:ident $assign_method:ident $op:ident $operand:ident;)*) => {$(
        #[mirror]
        #[diagnostic::on_unimplemented(
            message = "this operator cannot be used on `{Self}` and `{Rhs}` in device code",
            note = "add `#[device]` to the operator's `impl`"
        )]
        pub trait $name<Rhs = Self>: ops::$name<Rhs, Output: DeviceType> + Sized {
            fn $method(self, rhs: Rhs) -> Self::Output;
        }

        #[mirror]
        #[diagnostic::on_unimplemented(
            message = "this operator cannot be used on `{Self}` and `{Rhs}` in device code",
            note = "add `#[device]` to the operator's `impl`"
        )]
        pub trait $assign<Rhs = Self>: ops::$assign<Rhs> {
            fn $assign_method(&mut self, rhs: Rhs);
        }

        #[mirror]
        impl<L: $operand + ops::$name<R, Output: DeviceType>, R: $operand> $name<R> for L {
            fn $method(self, rhs: R) -> Self::Output {
                intrinsic!(Builtin::Binary(BinaryOp::$op))
            }
        }

        #[mirror]
        impl<L: $operand + ops::$assign<R>, R: $operand> $assign<R> for L {
            fn $assign_method(&mut self, rhs: R) {
                intrinsic!(Builtin::Update(BinaryOp::$op))
            }
        }
    )*};
}

// The remainder of floats is not built in.
binary! {
    Add add AddAssign add_assign Add BuiltinOperand;
    Sub sub SubAssign sub_assign Sub BuiltinOperand;
    Mul mul MulAssign mul_assign Mul BuiltinOperand;
    Div div DivAssign div_assign Div BuiltinOperand;
    Rem rem RemAssign rem_assign Rem ExactOperand;
    BitAnd bitand BitAndAssign bitand_assign And ExactOperand;
    BitOr bitor BitOrAssign bitor_assign Or ExactOperand;
    BitXor bitxor BitXorAssign bitxor_assign Xor ExactOperand;
    Shl shl ShlAssign shl_assign Shl ExactOperand;
    Shr shr ShrAssign shr_assign Shr ExactOperand;
}

macro_rules! unary {
    ($($name:ident $method:ident;)*) => {$(
        #[mirror]
        #[diagnostic::on_unimplemented(
            message = "this operator cannot be used on `{Self}` in device code",
            note = "add `#[device]` to the operator's `impl`"
        )]
        pub trait $name: ops::$name<Output: DeviceType> + Sized {
            fn $method(self) -> Self::Output;
        }

        #[mirror]
        impl<T: BuiltinOperand + ops::$name<Output: DeviceType>> $name for T {
            fn $method(self) -> Self::Output {
                intrinsic!(Builtin::Unary(UnaryOp::$name))
            }
        }
    )*};
}
unary! { Neg neg; Not not; }

#[mirror]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be compared with `{Rhs}` in device code",
    note = "add `#[device]` to the `impl PartialEq`, or above the type's `#[derive(PartialEq)]`"
)]
pub trait PartialEq<Rhs: ?Sized = Self>: cmp::PartialEq<Rhs> {
    fn eq(&self, other: &Rhs) -> bool;

    fn ne(&self, other: &Rhs) -> bool {
        !(*self == *other)
    }
}

#[mirror]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be ordered against `{Rhs}` in device code",
    note = "add `#[device]` to the `impl PartialOrd`, or above the type's `#[derive(PartialOrd)]`"
)]
pub trait PartialOrd<Rhs: ?Sized = Self>: cmp::PartialOrd<Rhs> + cmp::PartialEq<Rhs> {
    fn partial_cmp(&self, other: &Rhs) -> Option<Ordering>;

    fn lt(&self, other: &Rhs) -> bool {
        matches!(PartialOrd::partial_cmp(self, other), Some(Ordering::Less))
    }

    fn le(&self, other: &Rhs) -> bool {
        matches!(PartialOrd::partial_cmp(self, other), Some(Ordering::Less | Ordering::Equal))
    }

    fn gt(&self, other: &Rhs) -> bool {
        matches!(PartialOrd::partial_cmp(self, other), Some(Ordering::Greater))
    }

    fn ge(&self, other: &Rhs) -> bool {
        matches!(PartialOrd::partial_cmp(self, other), Some(Ordering::Greater | Ordering::Equal))
    }
}

#[mirror]
pub trait Ord: cmp::Ord + cmp::PartialOrd + Sized {
    fn cmp(&self, other: &Self) -> Ordering;

    fn max(self, other: Self) -> Self {
        if other < self { self } else { other }
    }

    fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max);
        if self < min {
            min
        } else if self > max {
            max
        } else {
            self
        }
    }
}

#[mirror]
fn order<T: cmp::PartialOrd>(left: &T, right: &T) -> Option<Ordering> {
    if *left < *right {
        Some(Ordering::Less)
    } else if *left > *right {
        Some(Ordering::Greater)
    } else if *left == *right {
        Some(Ordering::Equal)
    } else {
        None
    }
}

macro_rules! comparisons {
    ($([$($parameter:ident)?] $type:ty),*) => {$(
        #[mirror]
        impl<$($parameter)?> PartialEq for $type {
            fn eq(&self, other: &Self) -> bool { intrinsic!(Builtin::Binary(BinaryOp::Eq)) }
            fn ne(&self, other: &Self) -> bool { intrinsic!(Builtin::Binary(BinaryOp::Ne)) }
        }

        #[mirror]
        impl<$($parameter)?> PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> { order(self, other) }
            fn lt(&self, other: &Self) -> bool { intrinsic!(Builtin::Binary(BinaryOp::Lt)) }
            fn le(&self, other: &Self) -> bool { intrinsic!(Builtin::Binary(BinaryOp::Le)) }
            fn gt(&self, other: &Self) -> bool { intrinsic!(Builtin::Binary(BinaryOp::Gt)) }
            fn ge(&self, other: &Self) -> bool { intrinsic!(Builtin::Binary(BinaryOp::Ge)) }
        }
    )*};
}
comparisons!([] bool, [] u8, [] u16, [] u32, [] u64, [] u128, [] usize, [] i8, [] i16, [] i32, [] i64, [] i128, [] isize);
comparisons!([] f32, [] f64, [T] *const T, [T] *mut T);

macro_rules! reference_equality {
    ($($left:ty, $right:ty;)*) => {$(
        #[mirror]
        impl<A: cmp::PartialEq<B> + ?Sized, B: ?Sized> PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool { **self == **other }
            fn ne(&self, other: &$right) -> bool { **self != **other }
        }
    )*};
}
reference_equality! { &A, &B; &mut A, &mut B; &A, &mut B; &mut A, &B; }

macro_rules! reference_order {
    ($($left:ty, $right:ty;)*) => {$(
        #[mirror]
        impl<A: cmp::PartialOrd<B> + ?Sized, B: ?Sized> PartialOrd<$right> for $left {
            fn partial_cmp(&self, other: &$right) -> Option<Ordering> { PartialOrd::partial_cmp(*self, *other) }
            fn lt(&self, other: &$right) -> bool { **self < **other }
            fn le(&self, other: &$right) -> bool { **self <= **other }
            fn gt(&self, other: &$right) -> bool { **self > **other }
            fn ge(&self, other: &$right) -> bool { **self >= **other }
        }
    )*};
}
reference_order! { &A, &B; &mut A, &mut B; }

#[mirror]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be indexed by `{Idx}` in device code",
    note = "add `#[device]` to the `impl Index`"
)]
pub trait Index<Idx>: ops::Index<Idx, Output: DeviceType> {
    fn index(&self, index: Idx) -> &Self::Output;
}

#[mirror]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be indexed mutably by `{Idx}` in device code",
    note = "add `#[device]` to the `impl IndexMut`"
)]
pub trait IndexMut<Idx>: ops::IndexMut<Idx> + ops::Index<Idx> {
    fn index_mut(&mut self, index: Idx) -> &mut Self::Output;
}

#[mirror]
pub trait Deref: ops::Deref<Target: DeviceType> {
    fn deref(&self) -> &Self::Target;
}

#[mirror]
pub trait DerefMut: ops::DerefMut + ops::Deref {
    fn deref_mut(&mut self) -> &mut Self::Target;
}

macro_rules! pointers {
    ($($name:ident $method:ident [$($mutable:tt)?] $type:ty $(: ?$sized:ident)?;)*) => {$(
        #[mirror]
        impl<T $(: ?$sized)?> $name for $type {
            fn $method(&$($mutable)? self) -> &$($mutable)? T { &$($mutable)? **self }
        }
    )*};
}
pointers! {
    Deref deref [] &T: ?Sized;
    Deref deref [] &mut T: ?Sized;
    Deref deref [] Shared<T>;
    DerefMut deref_mut [mut] &mut T: ?Sized;
    DerefMut deref_mut [mut] Shared<T>;
}

/// Unless its `impl` has `#[device]`, a default is a constant, which the host works out.
#[mirror]
pub trait Default: std::default::Default {
    fn default() -> Self {
        intrinsic!(Builtin::Default(|| <Self as std::default::Default>::default().constant()))
    }
}

#[mirror]
impl<T: std::default::Default> Default for T {}

#[mirror]
#[diagnostic::on_unimplemented(
    message = "`{T}` cannot be converted to `{Self}` in device code",
    note = "add `#[device]` to the `impl From`"
)]
pub trait From<T>: std::convert::From<T> {
    fn from(value: T) -> Self;
}

#[mirror]
pub trait TryFrom<T>: std::convert::TryFrom<T, Error: DeviceType> {
    fn try_from(value: T) -> Result<Self, Self::Error>;
}

#[mirror]
pub trait TryInto<T>: std::convert::TryInto<T, Error: DeviceType> {
    fn try_into(self) -> Result<T, Self::Error>;
}

#[mirror]
impl<T, U: std::convert::TryFrom<T>> TryInto<U> for T {
    fn try_into(self) -> Result<U, U::Error> {
        U::try_from(self)
    }
}

#[mirror]
pub trait Into<T>: std::convert::Into<T> {
    fn into(self) -> T;
}

#[mirror]
impl<T, U: std::convert::From<T>> Into<U> for T {
    fn into(self) -> U {
        U::from(self)
    }
}

#[mirror]
pub trait Clone: std::clone::Clone {
    fn clone(&self) -> Self {
        intrinsic!(Builtin::Clone)
    }
}

#[mirror]
impl<T: std::clone::Clone> Clone for T {}
