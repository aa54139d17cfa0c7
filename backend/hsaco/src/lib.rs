//! Writer and reader of AMD HSA code objects.
//!
//! A [`Module`] is written as a version 4 code object. [`CodeObject`] reads any compiler's, from version 4 to 6, and
//! lists it in LLVM's syntax. `docs/code-objects.md` describes the formats.

mod annotations;
mod bundle;
mod debug;
mod descriptor;
mod entry;
mod hidden;
mod listing;
mod metadata;
mod module;
mod panic;
mod print;
mod read;
mod write;

pub use bundle::Bundle;
pub use debug::{InlinedCall, SourceLine};
pub use descriptor::{Descriptor, Field};
pub use entry::{Bits, EntryState, Inputs, ScratchBuffer};
pub use hidden::HiddenArguments;
pub use metadata::{ArgumentMetadata, KernelMetadata};
pub use module::{
    Argument, ArgumentAccess, ArgumentKind, Call, Contents, Data, Fixup, Half, Kernel, LineStart, Module, Occupant,
    SharedAccess, Symbol,
};
pub use panic::{Caller, Panic, PanicFlag, PanicRecord, PanicSite, Printed};
pub use print::{Count, Placeholder, PrintBuffer, PrintFormat, PrintPiece, PrintRecord, Printable};
pub use read::{CodeObject, DefinedSymbol, LoadedKernel, ReadError, Segment};
pub use write::WriteError;
