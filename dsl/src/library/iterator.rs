//! The iterator traits. A `for` loop asks `device_is_done` and then `device_step`, rather than `next`, so that its
//! exit test is the one that a hand-written loop would have.

use wavesmith_macros::{device, mirror};

use crate::stage::types::DeviceType;

/// What one turn of a loop over an iterator finds.
#[device]
pub enum DeviceStep<T> {
    Item(T),
    /// Nothing this turn, as under a filter.
    Skip,
    End,
}

#[mirror]
pub trait Iterator: std::iter::Iterator<Item: DeviceType> + Sized {
    fn next(&mut self) -> Option<Self::Item>;

    /// Whether the iterator is known to have ended, without advancing it.
    fn device_is_done(&self) -> bool {
        false
    }

    /// Advances an iterator that is not done.
    fn device_step(&mut self) -> DeviceStep<Self::Item> {
        match Iterator::next(self) {
            Some(item) => DeviceStep::Item(item),
            None => DeviceStep::End,
        }
    }
}

#[mirror]
#[diagnostic::on_unimplemented(
    message = "device code cannot loop over `{Self}`",
    note = "use a range, an array or a slice, or add `#[device]` to the `impl Iterator`"
)]
pub trait IntoIterator: std::iter::IntoIterator<IntoIter: IteratorMirror> + Sized {
    fn into_iter(self) -> Self::IntoIter;
}

#[mirror]
#[diagnostic::do_not_recommend]
impl<I: std::iter::Iterator> IntoIterator for I {
    fn into_iter(self) -> I {
        intrinsic!(Builtin::Cast)
    }
}

/// `next` for an iterator that defines the other two methods.
#[mirror]
pub(super) fn next_by_steps<I: std::iter::Iterator>(iterator: &mut I) -> Option<I::Item> {
    while !I::device_is_done(iterator) {
        match I::device_step(iterator) {
            DeviceStep::Item(item) => return Some(item),
            DeviceStep::Skip => {}
            DeviceStep::End => break,
        }
    }
    None
}
