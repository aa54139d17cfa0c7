//! Moves the constant part of an address into its access, so that neighbouring accesses share one base.

use super::Simplifier;
use crate::ir::{Access, Inst, Op, Sign, Type, Value};
use crate::opt::edit::Emit;

/// How many definitions deep an address is searched.
const REACH: u32 = 7;

impl Simplifier<'_> {
    /// Rewrites the address of a load, store or atomic, and returns what it has become.
    pub(super) fn tidy_address(&mut self, inst: Inst, mut access: Access) -> (Value, Access) {
        let mut base = self.f[inst].args[0];
        let ty = self.f.type_of(base);
        if let Some(constant) = self.constant_part(base, None, REACH).filter(|&constant| constant != 0)
            && let Ok(constant) = i32::try_from(ty.integer(Sign::Signed, constant as u64 & ty.mask()))
            && let Some(offset) = access.offset.checked_add(constant)
        {
            (base, access.offset) = (self.variable_part(base, None, REACH), offset);
        }
        let zeros = self.range(base).trailing_zeros().min(access.offset.trailing_zeros());
        access.align = access.align.max(1 << zeros.min(6));
        if self.shaper.is_some() {
            base = self.shape(base, access);
        }
        self.f[inst].args[0] = base;
        if let Op::Load(old) | Op::Store(old) | Op::Atomic(_, _, old) = &mut self.f[inst].op {
            *old = access;
        }
        (base, access)
    }

    /// `value` as an operation through which sums distribute, also when it is extended with this sign.
    fn linear_step(&self, value: Value, extension: Option<Sign>) -> Option<(Op, Value, Value)> {
        self.knowledge
            .ring_step(self.f, value, extension)
            .filter(|&(op, _, b)| op != Op::Mul || self.f.as_constant(b).is_some())
    }

    /// The constant term of `value`, extended if it is to be, if it has one.
    fn constant_part(&self, value: Value, extension: Option<Sign>, reach: u32) -> Option<i64> {
        if let Some(bits) = self.f.as_constant(value) {
            return Some(self.f.type_of(value).integer(extension.unwrap_or(Sign::Signed), bits) as i64);
        }
        let reach = reach.checked_sub(1)?;
        if let Some((Op::Extend(sign), &[narrow])) = self.f.producer(value) {
            return self.constant_part(narrow, Some(sign), reach);
        }
        if let Some((inner, step)) = extension.and_then(|sign| self.stepped(value, sign)) {
            return Some(self.constant_part(inner, extension, reach).unwrap_or(0).wrapping_add(step));
        }
        let (op, a, b) = self.linear_step(value, extension)?;
        let [a, b] = [a, b].map(|arg| self.constant_part(arg, extension, reach));
        match op {
            Op::Mul => Some(a?.wrapping_mul(b?)),
            Op::Shl => Some(a?.wrapping_shl(b? as u32 % self.f.type_of(value).bits())),
            Op::Sub => a.or(b).map(|_| a.unwrap_or(0).wrapping_sub(b.unwrap_or(0))),
            _ => a.or(b).map(|_| a.unwrap_or(0).wrapping_add(b.unwrap_or(0))),
        }
    }

    /// `value` as another plus a constant, which may be negative even if they are unsigned.
    pub(super) fn stepped(&self, value: Value, sign: Sign) -> Option<(Value, i64)> {
        self.f.operands(Op::Add, value)?;
        self.knowledge.peel(self.f, sign, value).map(|(inner, step)| (inner, step as i64))
    }

    /// `value`, extended if it is to be, less its [`Self::constant_part`].
    fn variable_part(&mut self, value: Value, extension: Option<Sign>, reach: u32) -> Value {
        if self.constant_part(value, extension, reach).is_none() {
            return extension.map_or(value, |sign| self.extend(sign, value));
        }
        if let Some((Op::Extend(sign), &[narrow])) = self.f.producer(value) {
            return self.variable_part(narrow, Some(sign), reach - 1);
        }
        if let Some((inner, _)) = extension.and_then(|sign| self.stepped(value, sign)) {
            return self.variable_part(inner, extension, reach - 1);
        }
        let ty = if extension.is_some() { Type::I64 } else { self.f.type_of(value) };
        let Some((op, a, b)) = self.linear_step(value, extension) else { return self.f.constant(ty, 0) };
        let a = self.variable_part(a, extension, reach - 1);
        let b = match (op, extension) {
            (Op::Shl, _) | (Op::Mul, None) => b,
            (Op::Mul, Some(sign)) => self.extend(sign, b),
            _ => self.variable_part(b, extension, reach - 1),
        };
        self.binary(op, a, b)
    }
}
