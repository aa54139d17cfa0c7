//! Device code for another crate to use.

#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, unreachable_pub, unused_qualifications, rust_2018_idioms)]

use std::ops::Add;

use wavesmith::prelude::*;

pub use self::norms::{Norm as Length, largest};

/// A point in `N` dimensions.
#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
pub struct Point<T, const N: usize>([T; N]);

static WEIGHTS: [f32; 3] = [1.0, 10.0, 100.0];

#[device]
fn weight(axis: usize) -> f32 {
    WEIGHTS[axis]
}

#[device]
impl<T: Real, const N: usize> Point<T, N> {
    /// The point with these coordinates.
    pub fn new(coordinates: [T; N]) -> Self {
        Self(coordinates)
    }

    /// Uses a function and a table that other crates cannot see.
    pub fn weighted(&self) -> f32 {
        self.0.iter().enumerate().map(|(axis, x)| weight(axis) * x.as_f32()).sum()
    }
}

#[device]
impl<T: Real, const N: usize> Add for Point<T, N> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|axis| self.0[axis] + other.0[axis]))
    }
}

mod norms {
    use wavesmith::prelude::*;

    /// What has a length.
    #[device]
    pub trait Norm: Copy {
        /// The square of the length.
        fn squared(self) -> f32;

        /// The length.
        fn length(self) -> f32 {
            self.squared().sqrt()
        }
    }

    #[device]
    impl<T: Real, const N: usize> Norm for super::Point<T, N> {
        fn squared(self) -> f32 {
            self.0.into_iter().map(|x| x * x).sum::<T>().as_f32()
        }
    }

    /// The greatest measure of any item.
    #[device]
    pub fn largest<T: Copy>(items: &[T], measure: impl Fn(T) -> f32) -> f32 {
        items.iter().copied().map(measure).fold(0.0, f32::max)
    }
}

/// A generic kernel, for a type that this crate does not know.
#[kernel]
pub fn measure<T: Length + DeviceCopy>(given: T, out: &mut f32) {
    *out = given.length();
}
