//! Handles into a function's tables, and the small values that go with them.

use cranelift_entity::PrimaryMap;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}
pub(crate) use entities;

entities! {
    /// A scalar: a constant, an instruction's result or a region's parameter.
    Value "v";
    /// An instruction. That of a construct is also its label.
    Inst "inst";
    /// A list of instructions and the exit that ends it.
    Region "region";
    /// A piece of memory that overlaps no other object.
    Object "object";
    /// A place that may panic.
    Site "site";
    /// A source file.
    File "file";
}

/// The names of the source files that locations refer to.
pub type Files = PrimaryMap<File, String>;

/// A position in the user's source, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: File,
    pub line: u32,
    pub column: u32,
}

impl Location {
    /// For code that stands for no source.
    pub const NONE: Location = Location { file: File(u32::MAX), line: 0, column: 0 };
}

/// The type of a value.
///
/// Narrower integers, `f16` bits and shared addresses are `I32`; global and constant addresses are `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 => 64,
        }
    }

    /// The size in memory. `Bool` is never stored.
    pub fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// Every bit that a value of this type has.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }
}
