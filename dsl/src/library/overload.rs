//! Macros that mirror the operators of types that also take references as operands.

/// An operator on values, and its forms on references.
macro_rules! operator {
    ($name:ident $method:ident [$($generics:tt)*] |$a:ident: $left:ty, $b:ident: $right:ty| -> $output:ty $body:block) => {
        #[mirror]
        impl<$($generics)*> $name<$right> for $left {
            fn $method(self, $b: $right) -> $output { let $a = self; $body }
        }
        #[mirror]
        impl<$($generics)*> $name<&$right> for $left {
            fn $method(self, other: &$right) -> $output { <$left as $name<$right>>::$method(self, *other) }
        }
        #[mirror]
        impl<$($generics)*> $name<$right> for &$left {
            fn $method(self, other: $right) -> $output { <$left as $name<$right>>::$method(*self, other) }
        }
        #[mirror]
        impl<$($generics)*> $name<&$right> for &$left {
            fn $method(self, other: &$right) -> $output { <$left as $name<$right>>::$method(*self, *other) }
        }
    };
}

/// The same for an operator that gives its left operand's type, with its assigning forms.
macro_rules! operator_and_assignment {
    (
        $name:ident $method:ident $assign:ident $assign_method:ident [$($generics:tt)*]
        |$a:ident: $left:ty, $b:ident: $right:ty| $body:block
    ) => {
        operator!($name $method [$($generics)*] |$a: $left, $b: $right| -> $left $body);

        #[mirror]
        impl<$($generics)*> $assign<$right> for $left {
            fn $assign_method(&mut self, other: $right) { *self = <Self as $name<$right>>::$method(*self, other); }
        }
        #[mirror]
        impl<$($generics)*> $assign<&$right> for $left {
            fn $assign_method(&mut self, other: &$right) { *self = <Self as $name<$right>>::$method(*self, *other); }
        }
    };
}

pub(super) use {operator, operator_and_assignment};
