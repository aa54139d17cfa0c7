//! The handles by which the parts of promotion refer to one another's data.

use crate::ir::entities;
use crate::mir::{Expr, Local};

entities! {
    /// One inlined copy of a function. Every evaluation of one call in one frame has the same frame, so the slots of
    /// a variable stay the same from one pass over a loop to the next.
    Frame "frame";
    /// A variable of one inlined copy of a function, a temporary, or a constant that has no form in memory.
    Variable "variable";
    /// The targets of a pointer.
    Pointer "pointer";
    /// The bytes of a constant. They reach the code object only if something needs their address.
    Table "table";
    /// One evaluation of a call of `shared`. A later one is greater.
    Allocation "allocation";
}

/// Names a variable in a way that holds from one run of promotion to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Declaration {
    Local(Frame, Local),
    Temporary(Frame, Expr),
}

/// One expression that names a constant, identified by the expression's own address in the compiler's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mention(pub usize);
