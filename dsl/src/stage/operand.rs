//! Tells whether an operator's trait is in scope, where a method has the name of that trait's.

use std::ops::{self, Deref};

use super::twin::any;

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
