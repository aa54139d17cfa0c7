//! Scalar SSA with structured control flow.
//!
//! A kernel is a tree of regions. A region is a list of instructions and an [`Exit`]; a *construct* (`if`, `block`,
//! `loop`, `whole_wave`) is an instruction that owns regions, and the target of the exits inside it.
//!
//! A value is visible from its definition to the end of its region, nested regions included. It leaves a construct
//! only as one of the construct's results, so dominance is lexical scope and loops are always in closed form.
//! Constants belong to no region and are visible everywhere.
//!
//! There is no stack slot, private address space, undefined value or poison. Every pure operation is total, so any
//! of them may be speculated. A [local array](ArrayData) has no address, and is written before it is read.

mod array;
pub(crate) mod builder;
mod copy;
mod entities;
mod evaluate;
pub(crate) mod fields;
mod function;
mod interpret;
mod kernel;
mod memory;
mod narrow;
mod op;
pub(crate) mod pattern;
mod properties;
mod text;
mod verify;

pub(crate) use array::reads_before_writes;
pub use array::{ArrayData, Home, Subscript};
pub(crate) use copy::Copier;
pub(crate) use entities::entities;
pub use entities::{Array, Call, CallData, File, Files, Inst, Location, Object, Region, Site, Type, Value};
pub use evaluate::evaluate;
pub use function::{Definition, Exit, Function, InstData, RegionData, Unroll, Values};
pub use interpret::{Buffer, Dispatch, Fault, Image, Panic, interpret};
pub use kernel::{Argument, ArgumentKind, Length, PanicSite, Printed, Signature};
pub use memory::{Access, AtomicOp, ImageFetch, ObjectData, Ordering, Scope, Space, Width};
pub use narrow::{ByteOrder, DotKind, HalfOp, NarrowFloat};
pub use op::{Approximation, Axis, FloatCondition, IntCondition, Op, Sign};
pub use properties::Properties;
pub use verify::verify;
pub(crate) use verify::verify_same_tables;

pub(crate) use text::Spelled;

/// How deep constructs may nest. Passes recurse over the tree, and this keeps them within a default thread's stack.
pub const MAX_NESTING: usize = 512;
