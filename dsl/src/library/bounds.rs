//! Ranges as the bounds of a sub-slice.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use wavesmith_macros::mirror;

use super::intrinsics::cast;
use super::range::Inclusive;

pub use BoundsMirror as Bounds;

#[mirror]
pub trait Bounds: Sized {
    const INCLUDES_END: bool = false;

    fn device_start(&self) -> usize {
        0
    }

    /// The first index past the range, in a slice of this length. It wraps if the range includes `usize::MAX`.
    fn device_end(&self, length: usize) -> usize {
        length
    }
}

#[mirror]
impl Bounds for RangeFull {}

#[mirror]
impl Bounds for RangeFrom<usize> {
    fn device_start(&self) -> usize {
        self.start
    }
}

#[mirror]
impl Bounds for RangeTo<usize> {
    fn device_end(&self, _: usize) -> usize {
        self.end
    }
}

#[mirror]
impl Bounds for Range<usize> {
    fn device_start(&self) -> usize {
        self.start
    }
    fn device_end(&self, _: usize) -> usize {
        self.end
    }
}

#[mirror]
impl Bounds for RangeToInclusive<usize> {
    const INCLUDES_END: bool = true;

    fn device_end(&self, _: usize) -> usize {
        self.end + 1
    }
}

#[mirror]
impl Bounds for RangeInclusive<usize> {
    const INCLUDES_END: bool = true;

    fn device_start(&self) -> usize {
        let range: &Inclusive<usize> = cast(self);
        if range.exhausted { range.end + 1 } else { range.start }
    }

    fn device_end(&self, _: usize) -> usize {
        cast::<&Self, &Inclusive<usize>>(self).end + 1
    }
}
