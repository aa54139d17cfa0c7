//! The host's side of a kernel: compiling it, launching it, and running rustc's build of it.

pub(crate) mod code_object;
pub(crate) mod constants;
mod header;
pub(crate) mod kernel;
pub(crate) mod options;
pub(crate) mod parameter;
pub(crate) mod registry;
