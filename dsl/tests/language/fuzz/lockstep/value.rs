//! The numbers of cooperative kernels, and what casts and operators do to them.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Bool,
    U8,
    I16,
    U32,
    I32,
    U64,
    I64,
    Usize,
    F32,
    F64,
}

/// A value of any [`Type`]. Two of one type compare as they do in Rust.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Integer(i128),
    Float(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Remainder,
    And,
    Or,
    Xor,
    ShiftRight,
    Less,
    Equal,
    Unequal,
}

impl Type {
    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Value {
    pub fn of_bool(value: bool) -> Value {
        Value::Integer(value.into())
    }

    pub fn zero(ty: Type) -> Value {
        Value::Integer(0).cast(ty)
    }

    pub fn integer(self) -> i128 {
        match self {
            Value::Integer(integer) => integer,
            Value::Float(_) => unreachable!("the generator puts no float here"),
        }
    }

    pub fn is_true(self) -> bool {
        self.integer() != 0
    }

    /// `self as ty`.
    pub fn cast(self, ty: Type) -> Value {
        macro_rules! cast {
            ($number:ident) => {
                match ty {
                    Type::Bool | Type::U8 => Value::Integer(($number as u8).into()),
                    Type::I16 => Value::Integer(($number as i16).into()),
                    Type::U32 => Value::Integer(($number as u32).into()),
                    Type::I32 => Value::Integer(($number as i32).into()),
                    Type::U64 | Type::Usize => Value::Integer(($number as u64).into()),
                    Type::I64 => Value::Integer(($number as i64).into()),
                    Type::F32 => Value::Float(($number as f32).into()),
                    Type::F64 => Value::Float($number as _),
                }
            };
        }
        match self {
            Value::Integer(integer) => cast!(integer),
            Value::Float(float) => cast!(float),
        }
    }

    /// The value as `support.rs` compares it.
    pub fn bits(self) -> u64 {
        match self {
            Value::Integer(integer) => integer as u64,
            Value::Float(float) if float.is_nan() => 1,
            Value::Float(float) => (float + 0.0).to_bits(),
        }
    }

    fn is_nan(self) -> bool {
        matches!(self, Value::Float(float) if float.is_nan())
    }

    /// A NaN loses to a number.
    pub fn least(self, other: Value) -> Value {
        if other < self || self.is_nan() { other } else { self }
    }

    /// A NaN loses to a number.
    pub fn greatest(self, other: Value) -> Value {
        if other > self || self.is_nan() { other } else { self }
    }
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        matches!(self, Operator::Less | Operator::Equal | Operator::Unequal)
    }

    /// `ty` is the type of the result. An `f64` is wide enough that rounding an `f32` sum twice does no harm.
    pub fn apply(self, left: Value, right: Value, ty: Type) -> Value {
        use Value::{Float, Integer};
        let exact = match (self, left, right) {
            (Operator::Less, ..) => Value::of_bool(left < right),
            (Operator::Equal, ..) => Value::of_bool(left == right),
            (Operator::Unequal, ..) => Value::of_bool(left != right),
            (Operator::Add, Float(a), Float(b)) => Float(a + b),
            (Operator::Subtract, Float(a), Float(b)) => Float(a - b),
            (Operator::Add, Integer(a), Integer(b)) => Integer(a + b),
            (Operator::Subtract, Integer(a), Integer(b)) => Integer(a - b),
            (Operator::Multiply, Integer(a), Integer(b)) => Integer(a.wrapping_mul(b)),
            (Operator::Remainder, Integer(a), Integer(b)) => Integer(a % b),
            (Operator::And, Integer(a), Integer(b)) => Integer(a & b),
            (Operator::Or, Integer(a), Integer(b)) => Integer(a | b),
            (Operator::Xor, Integer(a), Integer(b)) => Integer(a ^ b),
            (Operator::ShiftRight, Integer(a), Integer(b)) => Integer(a >> b),
            _ => unreachable!("the generator does not apply {self:?} to {left:?} and {right:?}"),
        };
        exact.cast(ty)
    }
}

impl Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Operator::Add => "+",
            Operator::Subtract => "-",
            Operator::Multiply => "*",
            Operator::Remainder => "%",
            Operator::And => "&",
            Operator::Or => "|",
            Operator::Xor => "^",
            Operator::ShiftRight => ">>",
            Operator::Less => "<",
            Operator::Equal => "==",
            Operator::Unequal => "!=",
        })
    }
}
