//! Atomic floats.

use std::fmt;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

macro_rules! floats {
    ($($name:ident $float:ident $bits:ident;)*) => {$(
        #[doc = concat!("An `", stringify!($float), "` that work-items may update at once, in a buffer or in shared memory.")]
        ///
        /// The orderings mean what they do for std's atomic integers.
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name($bits);

        impl $name {
            /// An atomic that holds `value`.
            pub const fn new(value: $float) -> $name {
                $name($bits::new(value.to_bits()))
            }

            /// The value.
            pub fn load(&self, order: Ordering) -> $float {
                $float::from_bits(self.0.load(order))
            }

            /// Sets the value.
            pub fn store(&self, value: $float, order: Ordering) {
                self.0.store(value.to_bits(), order);
            }

            /// Sets the value, and gives the old one.
            pub fn swap(&self, value: $float, order: Ordering) -> $float {
                $float::from_bits(self.0.swap(value.to_bits(), order))
            }

            /// Sets the value to `new` if it has the bits of `current`. Gives the old value, as `Ok` if it did.
            pub fn compare_exchange(&self, current: $float, new: $float, success: Ordering, failure: Ordering) -> Result<$float, $float> {
                let old = self.0.compare_exchange(current.to_bits(), new.to_bits(), success, failure);
                old.map($float::from_bits).map_err($float::from_bits)
            }

            /// Adds `value`, and gives the old value.
            pub fn fetch_add(&self, value: $float, order: Ordering) -> $float {
                self.change(order, |old| old + value)
            }

            /// Subtracts `value`, and gives the old value.
            pub fn fetch_sub(&self, value: $float, order: Ordering) -> $float {
                self.fetch_add(-value, order)
            }

            /// Keeps the lesser of the old value and `value`, and gives the old value. A NaN loses to a number.
            pub fn fetch_min(&self, value: $float, order: Ordering) -> $float {
                self.change(order, |old| old.min(value))
            }

            /// Keeps the greater of the old value and `value`, and gives the old value. A NaN loses to a number.
            pub fn fetch_max(&self, value: $float, order: Ordering) -> $float {
                self.change(order, |old| old.max(value))
            }

            fn change(&self, order: Ordering, change: impl Fn($float) -> $float) -> $float {
                $float::from_bits(self.0.update(order, Ordering::Relaxed, |old| change($float::from_bits(old)).to_bits()))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.load(Ordering::Relaxed).fmt(f)
            }
        }
    )*};
}

floats! {
    AtomicF32 f32 AtomicU32;
    AtomicF64 f64 AtomicU64;
}
