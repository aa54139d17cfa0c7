//! What the host passes for each kind of kernel parameter that is not a reference, and for atomics.

use std::sync::atomic::{AtomicI32, AtomicI64, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize};

use wavesmith_runtime::{Arguments, BufferView, BufferViewMut, DeviceCopy, Error, check_shape};

use crate::{AtomicF32, AtomicF64, Image, Image2d, View, ViewMut};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's parameter",
    note = "a parameter is a `DeviceCopy` value, a reference to one or to a slice of them, a view or an image"
)]
#[doc(hidden)]
pub trait Parameter {
    /// What `launch` takes.
    type Argument<'a>;
    /// What one work-item of `reference` gets.
    type Lent<'a>
    where
        Self: 'a;

    fn push<'a>(argument: Self::Argument<'a>, arguments: &mut Arguments<'a>);

    fn lend(&mut self) -> Self::Lent<'_>;
}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy> Parameter for T {
    type Argument<'a> = T;
    type Lent<'a> = T;

    fn push(argument: T, arguments: &mut Arguments<'_>) {
        arguments.value(argument);
    }

    fn lend(&mut self) -> T {
        *self
    }
}

impl<T: DeviceCopy, const D: usize> Parameter for View<'_, T, D> {
    type Argument<'a> = BufferView<'a, T, D>;
    type Lent<'a>
        = Self
    where
        Self: 'a;

    fn push<'a>(argument: BufferView<'a, T, D>, arguments: &mut Arguments<'a>) {
        arguments.view(argument);
    }

    fn lend(&mut self) -> Self {
        *self
    }
}

impl<T: DeviceCopy, const D: usize> Parameter for ViewMut<'_, T, D> {
    type Argument<'a> = BufferViewMut<'a, T, D>;
    type Lent<'a>
        = ViewMut<'a, T, D>
    where
        Self: 'a;

    fn push<'a>(argument: BufferViewMut<'a, T, D>, arguments: &mut Arguments<'a>) {
        arguments.view_mut(argument);
    }

    fn lend(&mut self) -> ViewMut<'_, T, D> {
        // SAFETY: the same elements, for no longer than `self` is borrowed.
        unsafe { ViewMut::__from_raw(self.ptr, self.shape) }
    }
}

impl Parameter for Image2d<'_> {
    type Argument<'a> = &'a Image;
    type Lent<'a>
        = Self
    where
        Self: 'a;

    fn push<'a>(argument: &'a Image, arguments: &mut Arguments<'a>) {
        arguments.image(argument);
    }

    fn lend(&mut self) -> Self {
        *self
    }
}

mod sealed {
    pub trait Sealed {}
    impl<T> Sealed for [T] {}
}

/// Views of host slices, for `reference`. They are made as those of a buffer are.
pub trait HostView<T>: sealed::Sealed {
    /// The first elements as a row-major array of `shape`, or an error if there are too few.
    fn view<const D: usize>(&self, shape: [usize; D]) -> Result<View<'_, T, D>, Error>;

    /// As [`view`](Self::view), to write to.
    fn view_mut<const D: usize>(&mut self, shape: [usize; D]) -> Result<ViewMut<'_, T, D>, Error>;
}

impl<T: DeviceCopy> HostView<T> for [T] {
    fn view<const D: usize>(&self, shape: [usize; D]) -> Result<View<'_, T, D>, Error> {
        check_shape(&shape, self.len())?;
        // SAFETY: the slice has that many elements, and stays borrowed.
        Ok(unsafe { View::__from_raw(self.as_ptr(), shape) })
    }

    fn view_mut<const D: usize>(&mut self, shape: [usize; D]) -> Result<ViewMut<'_, T, D>, Error> {
        check_shape(&shape, self.len())?;
        // SAFETY: the slice has that many elements, and stays borrowed.
        Ok(unsafe { ViewMut::__from_raw(self.as_mut_ptr(), shape) })
    }
}

/// An atomic type, which the host holds as a plain number.
///
/// # Safety
/// It has the size and the bit patterns of `Stored`.
#[doc(hidden)]
pub unsafe trait Atomic: Sized {
    type Stored: DeviceCopy;

    fn over(values: &mut [Self::Stored]) -> &mut [Self] {
        const { assert!(align_of::<Self>() == align_of::<Self::Stored>()) };
        // SAFETY: the types have the same layout and values, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), values.len()) }
    }
}

macro_rules! atomics {
    ($($atomic:ty: $stored:ty),*) => {$(
        // SAFETY: each is documented to have the representation of its number.
        unsafe impl Atomic for $atomic {
            type Stored = $stored;
        }
    )*};
}
atomics!(AtomicU32: u32, AtomicI32: i32, AtomicU64: u64, AtomicI64: i64, AtomicUsize: usize, AtomicIsize: isize);
atomics!(AtomicF32: f32, AtomicF64: f64);
