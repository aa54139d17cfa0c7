//! The types of generated programs. All are `Copy`.

use std::fmt::{self, Display};

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    Integer(&'static str),
    Float(&'static str),
    /// The `T: Number` of a generic function.
    Parameter,
    Tuple(Box<[Type; 2]>),
    Pair(Box<[Type; 2]>),
    Array(Box<Type>, usize),
    Option(Box<Type>),
    Result(Box<Type>),
    Shape(Box<Type>),
}

pub const U8: Type = Type::Integer("u8");
pub const U32: Type = Type::Integer("u32");
pub const U64: Type = Type::Integer("u64");
pub const USIZE: Type = Type::Integer("usize");

impl Type {
    pub fn is_primitive_number(&self) -> bool {
        matches!(self, Type::Integer(_) | Type::Float(_))
    }

    pub fn is_number(&self) -> bool {
        self.is_primitive_number() || *self == Type::Parameter
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, Type::Integer(name) if name.starts_with('i'))
    }

    /// Each field's name and type.
    pub fn fields(&self) -> Vec<(&'static str, &Type)> {
        match self {
            Type::Tuple(types) => vec![("0", &types[0]), ("1", &types[1])],
            Type::Pair(types) => vec![("first", &types[0]), ("second", &types[1])],
            _ => Vec::new(),
        }
    }

    /// Whether it is `part`, or a place of it has a place of that type inside.
    pub fn holds(&self, part: &Type) -> bool {
        self == part
            || matches!(self, Type::Array(element, _) if element.holds(part))
            || self.fields().iter().any(|(_, field)| field.holds(part))
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Bool => write!(f, "bool"),
            Type::Integer(name) | Type::Float(name) => write!(f, "{name}"),
            Type::Parameter => write!(f, "T"),
            Type::Tuple(types) => write!(f, "({}, {})", types[0], types[1]),
            Type::Pair(types) => write!(f, "Pair<{}, {}>", types[0], types[1]),
            Type::Array(element, length) => write!(f, "[{element}; {length}]"),
            Type::Option(inner) => write!(f, "Option<{inner}>"),
            Type::Result(inner) => write!(f, "Result<{inner}, u8>"),
            Type::Shape(inner) => write!(f, "Shape<{inner}>"),
        }
    }
}
