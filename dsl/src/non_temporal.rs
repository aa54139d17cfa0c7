//! Loads and stores of data that will not be used again soon, so that they do not push other data out of the caches.
//!
//! ```
//! use wavesmith::prelude::*;
//!
//! #[kernel]
//! fn double(x: &[f32], y: &mut [f32]) {
//!     let i = global_id().x;
//!     non_temporal::store(&mut y[i], 2.0 * non_temporal::load(&x[i]));
//! }
//! ```
//!
//! They mean the same as ordinary accesses. The hint has no effect on shared memory, on variables, on a scalar load, or on
//! the host.

use wavesmith_macros::mirror;

/// `*place`, with a hint that the caches need not keep it.
pub fn load<T: Copy>(place: &T) -> T {
    *place
}

#[mirror]
pub fn load<T: Copy>(place: &T) -> T {
    intrinsic!(Intrinsic::NonTemporalLoad)
}

/// `*place = value`, with a hint that the caches need not keep it.
pub fn store<T: Copy>(place: &mut T, value: T) {
    *place = value;
}

#[mirror]
pub fn store<T: Copy>(place: &mut T, value: T) {
    intrinsic!(Intrinsic::NonTemporalStore)
}
