//! Making and editing code. Only constants are folded here; all other tidying is left to the simplifier.

use super::pattern::Guard;
use super::{Exit, Function, Inst, IntCondition, Location, Op, Region, Sign, Type, Value, Values};

/// Adds instructions to the end of a list.
pub(crate) struct Cursor<'a> {
    pub f: &'a mut Function,
    pub insts: &'a mut Vec<Inst>,
    pub location: Location,
}

/// Somewhere to put pure instructions.
pub(crate) trait Emit {
    fn function(&mut self) -> &mut Function;

    /// A value that equals what `op` gives for `args`. It need not come from a new instruction.
    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value;

    /// An operation whose result has the type of its first argument.
    fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        let ty = self.function().type_of(a);
        self.emit(op, &[a, b], ty)
    }

    /// The same, with a constant as the second argument.
    fn immediate(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let is_shift = matches!(op, Op::Shl | Op::Shr(_) | Op::RotateRight);
        let ty = if is_shift { Type::I32 } else { self.function().type_of(a) };
        let constant = self.function().constant(ty, bits);
        self.binary(op, a, constant)
    }
}

impl Emit for Cursor<'_> {
    fn function(&mut self) -> &mut Function {
        self.f
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.f.fold(op, args, ty).unwrap_or_else(|| {
            let inst = self.f.new_inst(op, args, self.location);
            self.insts.push(inst);
            self.f.add_result(inst, ty)
        })
    }
}

impl Cursor<'_> {
    pub fn compare(&mut self, condition: IntCondition, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(condition), &[a, b], Type::Bool)
    }

    /// `value - amount`, or the least integer if that would wrap. `amount` is not negative.
    pub fn saturating_sub(&mut self, sign: Sign, value: Value, amount: Value) -> Value {
        let least = if sign == Sign::Signed {
            self.immediate(Op::Add, amount, self.f.type_of(value).sign_bit())
        } else {
            amount
        };
        let clamped = self.binary(Op::Max(sign), value, least);
        self.binary(Op::Sub, clamped, amount)
    }

    /// The greatest integer of a type.
    pub fn greatest(&mut self, sign: Sign, ty: Type) -> Value {
        self.f.constant(ty, if sign == Sign::Signed { ty.sign_bit() - 1 } else { ty.mask() })
    }

    /// Whether `condition` holds in any active lane.
    pub fn in_any_lane(&mut self, condition: Value) -> Value {
        let ballot = self.f.new_inst(Op::Ballot, &[condition], self.location);
        self.insts.push(ballot);
        let lanes = self.f.add_result(ballot, Type::I64);
        let none = self.f.constant(Type::I64, 0);
        self.compare(IntCondition::NotEqual, lanes, none)
    }

    /// Whether any of the conditions holds.
    pub fn any(&mut self, conditions: impl IntoIterator<Item = Value>) -> Value {
        let any = conditions.into_iter().reduce(|any, condition| self.binary(Op::Or, any, condition));
        any.unwrap_or_else(|| self.f.constant(Type::Bool, 0))
    }
}

impl Exit {
    /// Adds a value to those that a break or a continue passes.
    pub(crate) fn push_arg(&mut self, value: Value) {
        if let Exit::Break(_, args) | Exit::Continue(_, args) = self {
            args.push(value);
        }
    }
}

impl Function {
    /// Makes `inst` give `value` as its one result. The simplifier removes the copy, which is `select true, v, v`.
    pub(crate) fn replace_with_copy(&mut self, inst: Inst, value: Value) {
        let always = self.constant(Type::Bool, 1);
        self[inst].op = Op::Select;
        self[inst].args = Values::from_slice(&[always, value, value]);
    }

    /// Makes the results of `inst` results of `heir`, so that their uses need no rewriting. `inst` gets new ones.
    pub(crate) fn transfer_results(&mut self, inst: Inst, heir: Inst) {
        for result in std::mem::take(&mut self[inst].results) {
            self.adopt_result(heir, result);
            self.add_result(inst, self.type_of(result));
        }
    }

    /// An empty region with this exit.
    pub(crate) fn exit_region(&mut self, exit: Exit) -> Region {
        let region = self.new_region();
        self[region].exit = exit;
        region
    }

    /// A guard that stands in no region yet, at the source location of `like`.
    pub(crate) fn new_guard(&mut self, guard: Guard, like: Inst) -> Inst {
        let staying = self.new_region();
        let inst = self.new_inst(Op::If(guard.leaving, staying), &[guard.condition], self[like].location);
        self[staying].exit = Exit::Break(inst, Values::new());
        inst
    }

    /// Calls `rewrite` on the instructions of `region` and of each region in it, inner ones first.
    pub(crate) fn rewrite_lists(&mut self, region: Region, rewrite: &mut impl FnMut(&mut Function, &mut Vec<Inst>)) {
        let mut insts = std::mem::take(&mut self[region].insts);
        for &inst in &insts {
            self[inst].op.regions().for_each(|inner| self.rewrite_lists(inner, rewrite));
        }
        rewrite(self, &mut insts);
        self[region].insts = insts;
    }
}
