//! Emits instructions, with constant folding and a few algebraic identities.

use super::Promoter;
use super::unrolling::size_of_op;
use crate::ir::{Exit, Inst, IntCondition, Op, Region, Sign, Type, Value};

impl Promoter<'_> {
    pub(super) fn word(&mut self, bits: u32) -> Value {
        self.function.constant(Type::I32, bits.into())
    }

    pub(super) fn long(&mut self, bits: u64) -> Value {
        self.function.constant(Type::I64, bits)
    }

    pub(super) fn truth(&mut self, truth: bool) -> Value {
        self.function.constant(Type::Bool, truth.into())
    }

    /// A constant of the same type as `value`.
    pub(super) fn like(&mut self, value: Value, bits: u64) -> Value {
        self.function.constant(self.function.type_of(value), bits)
    }

    /// An instruction without results yet.
    pub(super) fn push(&mut self, op: Op, args: &[Value]) -> Inst {
        let inst = self.function.new_inst(op, args, self.location);
        self.insts.push(inst);
        self.size += size_of_op(op);
        inst
    }

    pub(super) fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        if let Some(value) = self.function.fold(op, args, ty).or_else(|| self.identity(op, args, ty)) {
            return value;
        }
        if let Some(value) = self.faster(op, args) {
            return value;
        }
        let inst = self.push(op, args);
        self.function.add_result(inst, ty)
    }

    /// The argument that the operation returns unchanged, as in `x + 0` or `x & 0`, if there is one. These identities
    /// keep indices and tags constant, and save this pass special cases. All other algebra is the optimiser's.
    fn identity(&self, op: Op, args: &[Value], ty: Type) -> Option<Value> {
        let &[a, b] = args else { return None };
        let (neutral, absorbing, commutes) = match op {
            Op::Add | Op::Xor => (0, None, true),
            Op::Sub | Op::Shl | Op::Shr(_) => (0, None, false),
            Op::Mul => (1, Some(0), true),
            Op::And => (ty.mask(), Some(0), true),
            Op::Or => (0, Some(ty.mask()), true),
            _ => return None,
        };
        let with_constant = |other, constant| match self.function.as_constant(constant)? {
            bits if bits == neutral => Some(other),
            bits => (Some(bits) == absorbing).then_some(constant),
        };
        with_constant(a, b).or_else(|| if commutes { with_constant(b, a) } else { None })
    }

    /// An operation whose result has the type of `a`.
    pub(super) fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.emit(op, &[a, b], self.function.type_of(a))
    }

    /// As `binary`, with a constant as the second operand.
    pub(super) fn immediate(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let b = if matches!(op, Op::Shl | Op::Shr(_)) { self.word(bits as u32) } else { self.like(a, bits) };
        self.binary(op, a, b)
    }

    pub(super) fn not(&mut self, value: Value) -> Value {
        match self.function.producer(value) {
            Some((Op::Not, &[negated])) => negated,
            _ => self.emit(Op::Not, &[value], self.function.type_of(value)),
        }
    }

    pub(super) fn compare(&mut self, condition: IntCondition, a: Value, b: Value) -> Value {
        // Nothing is below 0. This folds the overflow test of `0 + n`, as in an iterator's `skip`.
        if condition == IntCondition::Less(Sign::Unsigned) && self.function.as_constant(b) == Some(0) {
            return self.truth(false);
        }
        self.emit(Op::Compare(condition), &[a, b], Type::Bool)
    }

    /// Whether an integer or a `Bool` has these bits.
    pub(super) fn equals(&mut self, value: Value, bits: u64) -> Value {
        match self.function.type_of(value) {
            Type::Bool if bits == 0 => self.not(value),
            Type::Bool => value,
            ty => {
                let constant = self.function.constant(ty, bits);
                self.compare(IntCondition::Equal, value, constant)
            }
        }
    }

    pub(super) fn is_nonzero(&mut self, value: Value) -> Value {
        let zero = self.like(value, 0);
        self.compare(IntCondition::NotEqual, value, zero)
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let ty = self.function.type_of(then);
        let [decided, then_bits, otherwise_bits] =
            [condition, then, otherwise].map(|value| self.function.as_constant(value));
        match (decided, ty, then_bits, otherwise_bits) {
            _ if then == otherwise => then,
            (Some(0), ..) => otherwise,
            (Some(_), ..) => then,
            (_, Type::Bool, Some(0), Some(1)) => self.not(condition),
            (_, Type::Bool, _, Some(0)) => self.binary(Op::And, condition, then),
            (_, Type::Bool, Some(1), _) => self.binary(Op::Or, condition, otherwise),
            _ => self.emit(Op::Select, &[condition, then, otherwise], ty),
        }
    }

    /// Moves parameters from a placeholder to their region, which exists only once the end of its code has been
    /// reached.
    pub(super) fn move_params(&mut self, from: Region, to: Region) {
        for param in std::mem::take(&mut self.function[from].params) {
            self.function.adopt_param(to, param);
        }
    }

    /// A new, empty region with this exit.
    pub(super) fn region(&mut self, exit: Exit) -> Region {
        let region = self.function.new_region();
        self.function[region].exit = exit;
        region
    }
}
