//! The device side of std's free functions. The macros list these names.

use wavesmith_macros::mirror;

#[mirror(core::mem::swap)]
pub fn swap<T>(x: &mut T, y: &mut T) {
    (*x, *y) = (*y, *x);
}
