//! A pointer with a promise.

use std::fmt;

use wavesmith_backend::mir::{Role, Ty};
use wavesmith_macros::{device, mirror};

use crate::__private::{DeviceType, HostCopy, Member, TypeTable};

/// A raw pointer to device memory that nothing writes during the launch.
///
/// Where its address is the same in all lanes, a read through it is a scalar load, whatever else the kernel stores. It
/// may be an argument, a field or a buffer's element, and has the layout of a `*const T`.
#[repr(transparent)]
pub struct ReadOnly<T>(*const T);

impl<T> Clone for ReadOnly<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ReadOnly<T> {}

impl<T> fmt::Debug for ReadOnly<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReadOnly").field(&self.0).finish()
    }
}

// SAFETY: it is a raw pointer, for which any bits are valid.
unsafe impl<T: 'static> HostCopy for ReadOnly<T> {}

#[diagnostic::do_not_recommend]
impl<T: DeviceType> DeviceType for ReadOnly<T> {
    fn describe(types: &mut TypeTable) -> Ty {
        types.structure_with_role::<Self>(Role::ReadOnly, &[Member::of::<*const T>("0", 0)])
    }
}

fn promised<T>(pointer: *const T) -> *const T {
    pointer
}

#[mirror]
fn promised<T>(pointer: *const T) -> *const T {
    intrinsic!(Intrinsic::AssumeReadOnly)
}

#[device]
impl<T> ReadOnly<T> {
    /// Wraps `pointer`. The promise is made only by reading through the result.
    pub fn new(pointer: *const T) -> ReadOnly<T> {
        ReadOnly(pointer)
    }

    /// The pointer. Reads through it, and through those made from it, keep the promise.
    #[track_caller]
    pub fn as_ptr(self) -> *const T {
        promised(self.0)
    }

    /// Whether the pointer is null.
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The pointer `count` elements on.
    ///
    /// # Safety
    /// As for a raw pointer's `add`.
    pub unsafe fn add(self, count: usize) -> ReadOnly<T> {
        // SAFETY: the caller's.
        ReadOnly(unsafe { self.0.add(count) })
    }

    /// The pointer `count` elements on, or back.
    ///
    /// # Safety
    /// As for a raw pointer's `offset`.
    pub unsafe fn offset(self, count: isize) -> ReadOnly<T> {
        // SAFETY: the caller's.
        ReadOnly(unsafe { self.0.offset(count) })
    }

    /// The value that it points to.
    ///
    /// # Safety
    /// As for a raw pointer's `read`; and nothing writes the value during the launch.
    #[track_caller]
    pub unsafe fn read(self) -> T {
        // SAFETY: the caller's.
        unsafe { self.as_ptr().read() }
    }
}

#[device]
impl<T> From<*const T> for ReadOnly<T> {
    fn from(pointer: *const T) -> ReadOnly<T> {
        ReadOnly(pointer)
    }
}
