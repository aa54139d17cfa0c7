//! Buffers with a shape, the arguments for `View` and `ViewMut` parameters.

use crate::ordering::Access;
use crate::{Arguments, BufferSlice, Error, ErrorKind};

/// A buffer as a row-major array of `D` dimensions: the argument for a `View<T, D>`.
#[derive(Clone, Copy, Debug)]
pub struct BufferView<'a, T, const D: usize> {
    buffer: &'a BufferSlice<T>,
    shape: [usize; D],
}

/// A buffer as a row-major array of `D` dimensions: the argument for a `ViewMut<T, D>`.
#[derive(Debug)]
pub struct BufferViewMut<'a, T, const D: usize> {
    buffer: &'a mut BufferSlice<T>,
    shape: [usize; D],
}

/// Fails unless `len` elements are enough for `shape`.
#[doc(hidden)]
pub fn check_shape(shape: &[usize], len: usize) -> Result<(), Error> {
    if shape.contains(&0) || shape.iter().try_fold(1usize, |n, &extent| n.checked_mul(extent)).is_some_and(|n| n <= len)
    {
        return Ok(());
    }
    let message = format!("a view of shape {shape:?} is larger than its buffer of {len} elements");
    Err(Error::new(ErrorKind::InvalidArgument, message))
}

impl<T> BufferSlice<T> {
    /// The first elements as an array of `shape`, or an error if there are too few.
    pub fn view<const D: usize>(&self, shape: [usize; D]) -> Result<BufferView<'_, T, D>, Error> {
        check_shape(&shape, self.len()).map(|()| BufferView { buffer: self, shape })
    }

    /// As [`view`](Self::view), to write to.
    pub fn view_mut<const D: usize>(&mut self, shape: [usize; D]) -> Result<BufferViewMut<'_, T, D>, Error> {
        check_shape(&shape, self.len()).map(|()| BufferViewMut { buffer: self, shape })
    }
}

impl<T, const D: usize> BufferView<'_, T, D> {
    /// The extent of each dimension.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }
}

impl<T, const D: usize> BufferViewMut<'_, T, D> {
    /// The extent of each dimension.
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// The same view for a shorter time, so that this one can be used again after a launch.
    pub fn reborrow(&mut self) -> BufferViewMut<'_, T, D> {
        BufferViewMut { buffer: self.buffer, shape: self.shape }
    }
}

impl<'a> Arguments<'a> {
    /// Adds the arguments of a `View<T, D>`: a pointer and `D` extents of `u64`.
    pub fn view<T, const D: usize>(&mut self, view: BufferView<'a, T, D>) -> &mut Self {
        self.shaped(view.buffer, &view.shape, Access::Read)
    }

    /// Adds the arguments of a `ViewMut<T, D>`: a pointer and `D` extents of `u64`.
    pub fn view_mut<T, const D: usize>(&mut self, view: BufferViewMut<'a, T, D>) -> &mut Self {
        self.shaped(view.buffer, &view.shape, Access::Write)
    }

    fn shaped<T>(&mut self, buffer: &BufferSlice<T>, shape: &[usize], access: Access) -> &mut Self {
        // Only the extents before a 0 can overflow.
        let len = shape.iter().copied().fold(1, usize::wrapping_mul);
        shape.iter().copied().fold(self.buffer(buffer, len, access), Arguments::value)
    }

    /// Makes the launch fail unless the buffer for the reference `parameter` has one element.
    #[doc(hidden)]
    pub fn require_single(&mut self, parameter: &str, len: usize) -> &mut Self {
        if len == 1 {
            return self;
        }
        let message = format!("`{parameter}` refers to one value, so its buffer must have length 1, not {len}");
        self.refuse(Error::new(ErrorKind::InvalidArgument, message))
    }
}
