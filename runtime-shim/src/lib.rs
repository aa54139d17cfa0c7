//! Devices, buffers and launches for Wavesmith.
//!
//! One internal trait stands for a device, with HIP and the simulator behind it. Everything above it is the same for
//! both: checking arguments, ordering a buffer's uses across streams, and turning panics into errors.

#![warn(missing_docs)]

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("values are copied to the GPU as they are, so the host must be 64-bit and little-endian as it is");

mod allocation;
mod arguments;
mod buffer;
mod capture;
mod console;
mod context;
mod device;
mod device_copy;
mod driver;
mod error;
mod exit;
mod failure;
mod files;
mod fill;
mod flags;
mod graph;
mod grid;
mod image;
mod kernel_cache;
mod launch;
#[doc(hidden)]
pub mod layout;
mod module;
mod ordering;
mod peer;
mod pinned;
mod pool;
mod print;
mod program;
mod queue;
mod queues;
pub mod report;
mod staging;
mod stream;
mod timeline;
mod view;

pub use arguments::Arguments;
pub use buffer::{Buffer, BufferSlice};
pub use device::{Device, Memory, Profile};
pub use device_copy::{DeviceCopy, to_bytes};
pub use driver::simulator::SimulatorOptions;
pub use error::{Error, ErrorKind};
#[doc(hidden)]
pub use files::write_whole;
pub use graph::Graph;
pub use grid::{Extent, Grid, three_dimensions};
pub use image::{Filter, Image};
#[doc(hidden)]
pub use kernel_cache::KernelKey;
pub use module::{Function, Module};
pub use pinned::PinnedBuffer;
pub use report::Report;
pub use stream::{Event, Stream};
pub use view::{BufferView, BufferViewMut, check_shape};
pub use wavesmith_sim::{Gpu, ParseGpuError};
