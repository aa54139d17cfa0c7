//! Checks that rustc and the probed copy stop at the same type when they look for an `Index`.

use std::marker::PhantomData;
use std::ops::{self, Deref};

use super::twin::Slot;
use super::{Probe, Staged};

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
