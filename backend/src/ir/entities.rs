//! Handles into a function's tables, and the small values that go with them.

use std::fmt;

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
    /// A local array, of which each work-item has its own.
    Array "array";
    /// A place that may panic.
    Site "site";
    /// A source file.
    File "file";
    /// A call that promotion has inlined.
    Call "call";
}

/// The names of the source files that locations refer to.
pub type Files = PrimaryMap<File, String>;

/// A position in the user's source, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: File,
    pub line: u32,
    pub column: u32,
    /// If the position is in an inlined function, the call that this copy of the function stands for.
    pub call: Option<Call>,
}

/// What debugging information and panic messages say about a [`Call`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallData {
    /// The name of the function that is called.
    pub function: String,
    /// Where it is called. That may be inside an earlier call.
    pub location: Location,
}

impl Location {
    /// For code that stands for no source.
    pub const NONE: Location = Location::new(File(u32::MAX), 0, 0);

    /// A position outside any inlined call.
    pub const fn new(file: File, line: u32, column: u32) -> Location {
        Location { file, line, column, call: None }
    }
}

/// As the text forms spell it: `file0:LINE:COLUMN`, and in an inlined call `file0:LINE:COLUMN:call0`.
impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)?;
        self.call.iter().try_for_each(|call| write!(out, ":{call}"))
    }
}

/// The type of a value.
///
/// Narrower integers, the bits of narrower floats, and shared addresses are `I32`; global and constant addresses are `I64`.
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
