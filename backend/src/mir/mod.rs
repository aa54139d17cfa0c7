//! The mid-level IR: monomorphic functions over typed variables, aggregates and places.
//!
//! A function's body is a tree of expressions with Rust's structured control flow and Rust's meaning in a release
//! build. Patterns, overloaded operators, closures and coercions are already spelled out. A variable has no address:
//! a pointer to one is resolved by promotion.

mod bind;
mod constant;
mod expr;
mod ids;
mod intrinsic;
mod print;
mod program;
mod types;
mod verify;

pub use bind::Mutability;
pub use constant::Constant;
pub use expr::{BinaryOp, Expr, ExprData, ExprKind, Exprs, Label, UnaryOp};
pub use ids::{Callee, Item, Local};
pub use intrinsic::Intrinsic;
pub use program::{Function, ItemData, LocalData, Program};
pub use types::{Enum, Field, Int, Layout, PointerKind, Record, Role, Tag, Ty, TyKind, Types, Variant};
pub use verify::verify;
