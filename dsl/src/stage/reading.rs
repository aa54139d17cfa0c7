//! Whether a type is `Copy` as rustc knows it where the code stands, before any instantiation.

use std::marker::PhantomData;
use std::ops::Deref;

use super::twin::Slot;
use super::types::DeviceType;
use super::{Probe, Reading, Staged};

/// Has `record` if `T` passes the test of this level, and derefs to the next one.
///
/// A closure is no device type, and so is never asked: rustc does not know yet whether it is `Copy`.
pub struct Read<T: ?Sized, const LEVEL: u8>(PhantomData<T>);

pub fn reading<T: ?Sized>(_: Slot<T>) -> Read<T, 0> {
    Read(PhantomData)
}

macro_rules! levels {
    ($($level:literal [$($bounds:tt)*] $reading:ident $(else $next:literal)?;)*) => {$(
        impl<T: $($bounds)*> Read<T, $level> {
            pub fn record(&self, staged: &mut Staged, number: usize) {
                staged.set(number, Probe::Reading(Reading::$reading));
            }
        }

        $(impl<T: ?Sized> Deref for Read<T, $level> {
            type Target = Read<T, $next>;

            fn deref(&self) -> &Self::Target {
                &Read(PhantomData)
            }
        })?
    )*};
}
levels! {
    0 [DeviceType + Copy] Copies else 1;
    1 [DeviceType] Moves else 2;
    2 [?Sized] Unknown;
}
