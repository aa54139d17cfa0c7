//! Devices, buffers and launches for Wavesmith.

mod device_copy;
mod error;
#[doc(hidden)]
pub mod layout;

pub use device_copy::DeviceCopy;
pub use error::{Error, ErrorKind};
