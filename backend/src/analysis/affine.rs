//! Index decomposition: takes an index or an address apart into sums and products, one definition at a time.
//!
//! Every pass that looks inside an index recurses with [`decompose`], and chooses for itself where to stop and what to
//! build from the parts: a constant offset, a [polynomial](super::polynomial) or a pair of bounds.
//!
//! # Why it is sound
//!
//! An [`Operand`] stands for an integer, and its [`Form`] equals that integer in one of two senses.
//!
//! - **Without an extension**, they are equal modulo the size of the value's type. Wrapping addition, subtraction,
//!   multiplication and shifting left are the operations of that ring, so this needs no proof about overflow.
//! - **With an extension**, they are equal as integers. An extension does not distribute over an operation that wraps:
//!   for `x = u32::MAX`, `extend(x + 1)` is 0 and `extend(x) + 1` is 2^32. So the operation is taken apart only if
//!   range analysis proves that it does not wrap when read with the extension's sign. Otherwise it is opaque.
//!
//! An `or` or `xor` of values that have no bit in common is an addition without carries. At most one of the two has
//! the sign bit, so that sum wraps under neither sign.
//!
//! Ranges include what the conditions on the way imply. So a form holds at the point that the ranges describe, and
//! need not hold at the value's definition.

use super::ranges::RangeAnalysis;
use crate::ir::pattern::{BoundsCheck, Node};
use crate::ir::{Access, Function, Inst, Op, Sign, Value};

/// A value, or a 32-bit value as an extension to 64 bits reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Operand {
    pub value: Value,
    pub extension: Option<Sign>,
}

impl Operand {
    /// `value` modulo the size of its type.
    pub fn wrapping(value: Value) -> Operand {
        Operand { value, extension: None }
    }

    /// A 32-bit `value` as the integer that it is with this sign.
    pub fn extended(value: Value, sign: Sign) -> Operand {
        Operand { value, extension: Some(sign) }
    }
}

/// What an operand is made of. The parts of `Offset` and `Arithmetic` have the extension of the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Read with the extension's sign, and otherwise as signed.
    Constant(i64),
    /// A 64-bit value is the extension of this 32-bit one.
    Extended(Operand),
    /// An extended operand is this one plus a constant. The constant may be negative under either sign: the IR writes
    /// `x - 1` as `x + 0xffffffff`, which as an unsigned addition would wrap.
    Offset(Operand, i64),
    /// `Add`, `Sub`, `Mul`, or `Shl` by a constant that is taken modulo the width.
    Arithmetic(Op, Operand, Operand),
    Opaque,
}

/// The outermost operation of `operand`, at the point that `ranges` describes.
pub(crate) fn decompose(f: &Function, ranges: &RangeAnalysis, operand: Operand) -> Form {
    let Operand { value, extension } = operand;
    let part = |value| Operand { value, extension };
    if let Some(bits) = f.as_constant(value) {
        return Form::Constant(f.type_of(value).integer(extension.unwrap_or(Sign::Signed), bits) as i64);
    }
    if let Some((inner, constant)) = extension.and_then(|sign| ranges.as_exact_sum(f, sign, value)) {
        return Form::Offset(part(inner), constant);
    }
    match f.producer(value) {
        Some((Op::Extend(sign), &[narrow])) => Form::Extended(Operand::extended(narrow, sign)),
        Some((Op::Or | Op::Xor, &[a, b])) if ranges.range(f, a).bits & ranges.range(f, b).bits == 0 => {
            Form::Arithmetic(Op::Add, part(a), part(b))
        }
        Some((Op::Shl, &[_, count])) if f.as_constant(count).is_none() => Form::Opaque,
        Some((op @ (Op::Add | Op::Sub | Op::Mul | Op::Shl), &[a, b]))
            if extension.is_none_or(|sign| ranges.is_exact(f, sign, op, a, b)) =>
        {
            Form::Arithmetic(op, part(a), part(b))
        }
        _ => Form::Opaque,
    }
}

/// An address as `start + index * bytes`, which is how indexing leaves it until `address_modes` runs.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    pub start: Value,
    pub index: Value,
    pub bytes: u64,
}

impl Element {
    pub fn of(f: &Function, address: Value) -> Option<Element> {
        let (start, offset) = f.operands(Op::Add, address)?;
        let (index, bytes) = match f.node(offset) {
            Node::Immediate(Op::Mul, index, bytes) => (index, bytes),
            Node::Immediate(Op::Shl, index, count) if count < 32 => (index, 1 << count),
            _ => (offset, 1),
        };
        Some(Element { start, index, bytes })
    }

    /// Whether its index is this unsigned value.
    pub fn has_index(self, f: &Function, index: Value) -> bool {
        self.index == index || f.node(self.index) == Node::Unary(Op::Extend(Sign::Unsigned), index)
    }

    /// Whether an access of this many bytes at the address stays within the element.
    pub fn covers(self, access: Access, bytes: u32) -> bool {
        u64::try_from(access.offset).is_ok_and(|offset| offset + u64::from(bytes) <= self.bytes)
    }
}

/// Whether `load` is sure to be inside its slice if `check` passes: it reads the element at the check's index, of a
/// slice argument that is at least as long as the check's length.
pub(crate) fn is_protected_by(f: &Function, load: Inst, check: BoundsCheck) -> bool {
    let Op::Load(access) = f[load].op else { return false };
    let Some((pointer, length)) = access.object.and_then(|object| f.slice_of(object)) else { return false };
    let Some(element) = Element::of(f, f[load].args[0]) else { return false };
    // The low half of a length is no more than the length.
    let limit = if let Node::Unary(Op::Low, whole) = f.node(check.length) { whole } else { check.length };
    f.node(element.start) == Node::Leaf(Op::Argument(pointer))
        && f.node(limit) == Node::Leaf(Op::Argument(length.offset))
        && element.has_index(f, check.index)
        && element.bytes == length.element_bytes
        && element.covers(access, f.bytes_of(access, &f[load].results))
}

#[cfg(test)]
mod tests;
