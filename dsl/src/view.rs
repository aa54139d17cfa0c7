//! Arrays of several dimensions.

use std::marker::PhantomData;
use std::mem::offset_of;
use std::ops::{Index, IndexMut};

use wavesmith_backend::mir::{PointerKind, Role, Ty};
use wavesmith_macros::mirror;

use crate::library::intrinsics::{bounds_check, offset};
use crate::stage::types::{DeviceType, Member, TypeTable};

/// A row-major array of `D` dimensions that a kernel reads: `view[[row, column]]`.
///
/// Each index is checked against its own extent.
#[repr(C)]
pub struct View<'a, T, const D: usize> {
    pub(crate) ptr: *const T,
    pub(crate) shape: [usize; D],
    borrow: PhantomData<&'a [T]>,
}

/// A row-major array of `D` dimensions that a kernel reads and writes: `view[[row, column]] = value`.
///
/// Each index is checked against its own extent.
#[repr(C)]
pub struct ViewMut<'a, T, const D: usize> {
    pub(crate) ptr: *mut T,
    pub(crate) shape: [usize; D],
    borrow: PhantomData<&'a mut [T]>,
}

impl<T, const D: usize> Clone for View<'_, T, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const D: usize> Copy for View<'_, T, D> {}

/// The position of an element among all of them.
#[track_caller]
fn position<const D: usize>(shape: &[usize; D], index: [usize; D]) -> usize {
    let mut position = 0;
    for (index, &extent) in index.into_iter().zip(shape) {
        assert!(index < extent, "index out of bounds: the len is {extent} but the index is {index}");
        position = position * extent + index;
    }
    position
}

#[mirror]
fn position<const D: usize>(shape: &[usize; D], index: [usize; D]) -> usize {
    let mut position = 0;
    for axis in 0..D {
        bounds_check(index[axis], shape[axis]);
        position = position * shape[axis] + index[axis];
    }
    position
}

macro_rules! views {
    ($($view:ident $pointer:ty, $kind:ident;)*) => {$(
        impl<T, const D: usize> $view<'_, T, D> {
            /// # Safety
            /// `ptr` points to as many elements as `shape` says, which are borrowed as this type's lifetime says.
            #[doc(hidden)]
            pub unsafe fn __from_raw(ptr: $pointer, shape: [usize; D]) -> Self {
                Self { ptr, shape, borrow: PhantomData }
            }

            /// The extent of each dimension, outermost first.
            pub fn shape(&self) -> [usize; D] {
                self.shape
            }
        }

        impl<T, const D: usize> Index<[usize; D]> for $view<'_, T, D> {
            type Output = T;

            #[track_caller]
            fn index(&self, index: [usize; D]) -> &T {
                // SAFETY: `position` checks that the element is one of the view's.
                unsafe { &*self.ptr.add(position(&self.shape, index)) }
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T: DeviceType, const D: usize> DeviceType for $view<'_, T, D> {
            fn describe(types: &mut TypeTable) -> Ty {
                let pointer = Member::of::<$pointer>("ptr", offset_of!(Self, ptr));
                let shape = Member::of::<[usize; D]>("shape", offset_of!(Self, shape));
                types.structure_with_role::<Self>(Role::View(PointerKind::$kind), &[pointer, shape])
            }
        }

        #[mirror]
        impl<'a, T, const D: usize> $view<'a, T, D> {
            fn shape(&self) -> [usize; D] {
                self.shape
            }
        }

        #[mirror]
        impl<T, const D: usize> Index<[usize; D]> for $view<'_, T, D> {
            fn index(&self, index: [usize; D]) -> &T {
                &*offset(self.ptr, position(&self.shape, index))
            }
        }
    )*};
}

views! {
    View *const T, Ref;
    ViewMut *mut T, Mut;
}

impl<T, const D: usize> IndexMut<[usize; D]> for ViewMut<'_, T, D> {
    #[track_caller]
    fn index_mut(&mut self, index: [usize; D]) -> &mut T {
        // SAFETY: `position` checks that the element is one of the view's.
        unsafe { &mut *self.ptr.add(position(&self.shape, index)) }
    }
}

#[mirror]
impl<T, const D: usize> IndexMut<[usize; D]> for ViewMut<'_, T, D> {
    fn index_mut(&mut self, index: [usize; D]) -> &mut T {
        &mut *offset(self.ptr, position(&self.shape, index))
    }
}
