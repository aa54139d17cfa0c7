//! Slices and arrays.

use wavesmith_macros::mirror;

#[mirror]
impl<T> [T] {
    fn len(&self) -> usize {
        intrinsic!(Intrinsic::SliceLength)
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[mirror]
impl<T> Index<usize> for [T] {
    fn index(&self, index: usize) -> &T {
        intrinsic!(Builtin::Index)
    }
}

#[mirror]
impl<T> IndexMut<usize> for [T] {
    fn index_mut(&mut self, index: usize) -> &mut T {
        intrinsic!(Builtin::Index)
    }
}
