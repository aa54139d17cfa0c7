//! A strict CPU simulator for AMD GPU code objects.
//!
//! It runs the bytes of any compiler's code object for GFX9 and RDNA 1 to 4. Hardware is silent about a missing wait or
//! a stray address; here each is a [`Fault`] that names the instruction.
//!
//! ```no_run
//! use wavesmith_sim::{Dispatch, Heap, Module, Options};
//!
//! let heap = Heap::new();
//! let module = Module::load(&std::fs::read("fill.hsaco")?, &heap)?;
//! let buffer = heap.allocate(1024)?;
//! let dispatch = Dispatch {
//!     kernel: "fill",
//!     groups: [4, 1, 1],
//!     group_size: [64, 1, 1],
//!     arguments: &buffer.to_le_bytes(),
//!     dynamic_shared_bytes: 0,
//! };
//! let profile = module.dispatch(&heap, &dispatch, &Options::default())?;
//! println!("{} wave instructions in {:?}", profile.instructions, profile.time);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Masks are written as the manuals write them: shifts, then `&`, then `^`, then `|`.
#![allow(clippy::precedence)]

#[macro_use]
mod fault;

mod arithmetic;
mod buffers;
mod check;
mod chip;
mod descriptor;
mod dispatch;
mod execute;
mod group;
mod heap;
mod launch;
mod memory;
mod module;
mod prepare;
mod profile;
mod program;
mod registers;
mod standstill;
mod step;
mod texture;
mod timing;
mod wave;

pub use check::extents::Extent;
pub use dispatch::{Approximation, Dispatch, Options};
pub use execute::scratch::ScratchRing;
pub use fault::{Fault, FaultKind, Site};
pub use heap::{Heap, HeapError};
pub use memory::{Cells, Memory, Neighbour, Region};
pub use module::{LoadError, Module};
pub use profile::Profile;
pub use texture::Texture;
pub use timing::estimate::{CacheUse, Estimate, InstructionCost, Limit, Resource, Stall, Stalls};
pub use timing::gpu::{Gpu, ParseGpuError};
