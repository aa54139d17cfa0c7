//! Write AMD GPU kernels in ordinary, stable Rust.
//!
//! ```
//! use wavesmith::prelude::*;
//!
//! #[kernel]
//! fn square(values: &mut [f32]) {
//!     if let Some(value) = values.get_mut(global_id().x) {
//!         *value *= *value;
//!     }
//! }
//!
//! let device = Device::open()?; // an AMD GPU if there is one, else the simulator
//! let mut values = device.upload(&[1.0, 2.0, 3.0])?;
//! square::launch(&device, Grid::cover(3, 64), &mut values)?;
//! assert_eq!(values.to_vec()?, [1.0, 4.0, 9.0]);
//! # Ok::<(), wavesmith::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | Write a kernel | [`kernel`], [`device`], [`DeviceCopy`](trait@DeviceCopy), [`View`], [`Scalar`], [`global_id()`] |
//! | Make work-items cooperate | [`shared()`], [`barrier()`], [`wave`], [`AtomicF32`] |
//! | Run it | [`Device`], [`Buffer`], [`Grid`], [`Stream`] |
//! | Make it faster | [`Device::profile`], [`Report`], [`approx`], [`non_temporal`] |
//! | Compile it to a file | [`Kernel`], [`Target`], [`CodeObject`] |
//!
//! A kernel means what the same Rust means in a release build, and a panic in it becomes an [`Error`] at the next call
//! that waits. The guide and the language reference are in `docs/` of the source tree.

#![warn(missing_docs)]

// The macros name this crate the same way inside it and outside.
extern crate self as wavesmith;

pub mod approx;
mod atomic;
mod dot;
mod float8;
mod group;
mod host;
mod image;
mod library;
mod lower;
#[allow(missing_docs, reason = "only `__private` exports it")]
mod maths;
pub mod non_temporal;
mod read_only;
mod scalar;
#[allow(missing_docs, reason = "only `__private` exports it")]
mod stage;
mod view;
pub mod wave;
mod work_item;

pub use atomic::{AtomicF32, AtomicF64};
pub use dot::{Float16, dot2};
pub use float8::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz};
pub use group::{Shared, barrier, shared};
pub use half::{bf16, f16};
pub use host::code_object::{ArgumentLayout, CodeObject, Resources};
pub use host::kernel::Kernel;
pub use host::options::Options;
pub use host::parameter::HostView;
pub use image::Image2d;
pub use num_complex::{Complex, Complex32, Complex64};
pub use read_only::ReadOnly;
pub use scalar::{Real, Scalar};
pub use view::{View, ViewMut};
pub use wavesmith_isa::{ParseTargetError, Target};
pub use wavesmith_macros::{DeviceCopy, device, kernel};
pub use wavesmith_runtime::{
    Arguments, Buffer, BufferSlice, BufferView, BufferViewMut, Device, Error, ErrorKind, Event, Extent, Filter,
    Function, Gpu, Graph, Grid, Image, Memory, Module, ParseGpuError, PinnedBuffer, Profile, Report, SimulatorOptions,
    Stream, report,
};
pub use work_item::{Dim3, global_id, global_size, group_count, group_id, group_size, local_id};

/// A type that can be a kernel's argument, a variable of a kernel or a buffer's element. Use `#[derive(DeviceCopy)]`.
///
/// # Safety
/// The host and the compiler must be told truly where the type's fields and padding are. The derive does that, and is the
/// only way to implement the trait.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    note = "add `#[derive(Clone, Copy, DeviceCopy)]` to a struct, enum or union that holds no references"
)]
pub unsafe trait DeviceCopy: __private::HostCopy + __private::DeviceType {}

// SAFETY: the two supertraits carry the descriptions.
#[diagnostic::do_not_recommend]
unsafe impl<T: __private::HostCopy + __private::DeviceType> DeviceCopy for T {}

/// Everything that a kernel and the program around it usually need.
pub mod prelude {
    pub use crate::{Buffer, BufferSlice, CodeObject, Device, Filter, Grid, HostView, Image, Kernel, Stream, Target};
    pub use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering, fence};

    pub use crate::{AtomicF32, AtomicF64, Image2d, ReadOnly, Shared, barrier, non_temporal, shared, wave};
    pub use crate::{Complex, Complex32, Complex64, DeviceCopy, View, ViewMut, bf16, device, f16, kernel};
    pub use crate::{Dim3, global_id, global_size, group_count, group_id, group_size, local_id};
    pub use crate::{Real, Scalar};

    // Methods of `Complex`, and their device sides.
    #[doc(hidden)]
    pub use crate::library::complex_fused::{MulAddAssignMirror as _, MulAddMirror as _};
    #[doc(hidden)]
    pub use crate::library::complex_generic::GenericComplexMirror as _;
    pub use crate::scalar::GenericComplex as _;
    pub use num_traits::{MulAdd as _, MulAddAssign as _};
}

/// What the macros' expansions use. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use wavesmith_backend::mir::{Constant, Ty};
    pub use wavesmith_macros::{LocalType, ask_about_hiding};
    pub use wavesmith_runtime::{DeviceCopy as HostCopy, layout, three_dimensions, to_bytes, write_whole};

    pub use crate::host::code_object::dump_passes;
    pub use crate::host::constants::ConstantParameter;
    pub use crate::host::kernel::{Declaration, symbol};
    pub use crate::host::parameter::{Atomic, Parameter};
    pub use crate::host::registry::register;
    pub use crate::library::{mirrors, own};
    pub use crate::maths::{double, single};
    pub use crate::stage::types::{Declared, DeviceType, Member, TypeTable, aggregate, variant_offset};
    pub use crate::stage::{Stage, derived, twin};
}
