//! `num::Wrapping`. Integers wrap in device code anyway, except where they divide.

use std::cmp::Ordering;
use std::num::Wrapping;
use std::ops;

use wavesmith_macros::mirror;

use super::number::Integer;
use super::types::describe_struct;

describe_struct! { impl[T] Wrapping<T> { 0: T } }

macro_rules! operators {
    ($($name:ident $method:ident $assign:ident $assign_method:ident |$a:ident, $b:ident: $right:ty| $value:expr;)*) => {$(
        #[mirror]
        impl<T: Integer> $name<$right> for Wrapping<T>
        where
            Self: ops::$name<$right, Output = Self>,
        {
            fn $method(self, $b: $right) -> Self { let $a = self.0; Wrapping($value) }
        }

        #[mirror]
        impl<T: Integer> $assign<$right> for Wrapping<T>
        where
            Self: ops::$assign<$right>,
        {
            fn $assign_method(&mut self, $b: $right) { let $a = self.0; self.0 = $value; }
        }
    )*};
}

operators! {
    Add add AddAssign add_assign |a, b: Wrapping<T>| a + b.0;
    Sub sub SubAssign sub_assign |a, b: Wrapping<T>| a - b.0;
    Mul mul MulAssign mul_assign |a, b: Wrapping<T>| a * b.0;
    Div div DivAssign div_assign |a, b: Wrapping<T>| a.overflowing_div(b.0).0;
    Rem rem RemAssign rem_assign |a, b: Wrapping<T>| a.overflowing_rem(b.0).0;
    BitAnd bitand BitAndAssign bitand_assign |a, b: Wrapping<T>| a & b.0;
    BitOr bitor BitOrAssign bitor_assign |a, b: Wrapping<T>| a | b.0;
    BitXor bitxor BitXorAssign bitxor_assign |a, b: Wrapping<T>| a ^ b.0;
    Shl shl ShlAssign shl_assign |a, count: usize| a << count as u32;
    Shr shr ShrAssign shr_assign |a, count: usize| a >> count as u32;
}

macro_rules! unary {
    ($($name:ident $method:ident |$a:ident| $value:expr;)*) => {$(
        #[mirror]
        impl<T: Integer> $name for Wrapping<T>
        where
            Self: ops::$name<Output = Self>,
        {
            fn $method(self) -> Self { let $a = self.0; Wrapping($value) }
        }
    )*};
}
unary! { Neg neg |a| T::NOUGHT - a; Not not |a| !a; }

#[mirror]
impl<T: Integer> PartialEq for Wrapping<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

#[mirror]
impl<T: Integer> PartialOrd for Wrapping<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        PartialOrd::partial_cmp(&self.0, &other.0)
    }
}

#[mirror]
impl<T: Integer> Ord for Wrapping<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        Ord::cmp(&self.0, &other.0)
    }
}
