//! The code that tests preconditions.
//!
//! # Step 3 of the proof
//!
//! Every symbol is computed by pure operations, which are total, so it may be computed in front of the kernel. The
//! limits are tested first. A group that passes them computes both sides of each inequality without overflow, so the
//! unsigned 64-bit comparison of the sides is the comparison of the integers.

use cranelift_entity::SecondaryMap;

use super::preconditions::Preconditions;
use super::symbols::{Meaning, Symbol, Symbols};
use crate::ir::builder::{Cursor, Emit};
use crate::ir::{Copier, Definition, Function, Inst, IntCondition, Op, Sign, Type, Value};
use crate::opt::horner::{self, Variables};

/// Code that takes a side exit unless all the preconditions hold.
pub(super) fn side_exits(f: &mut Function, preconditions: &Preconditions, symbols: &Symbols) -> Vec<Inst> {
    let mut insts = Vec::new();
    let at = Cursor { location: f.location, f, insts: &mut insts };
    let mut tests = Tests { at, symbols, copier: Copier::default(), values: SecondaryMap::new() };
    for (bits, group) in preconditions.limits_by_size() {
        // All of them fit the bits exactly if their `or` does.
        let values: Vec<Value> = group.into_iter().map(|symbol| tests.value_of(symbol, Type::I64)).collect();
        let union = tests.at.any(values);
        let greatest = tests.function().constant(Type::I64, (1 << bits) - 1);
        tests.exit_if_less(greatest, union);
    }
    for inequality in preconditions.inequalities() {
        let [left, right] = inequality.sides().map(|side| horner::evaluate(side.terms(), Type::I64, &mut tests));
        tests.exit_if_less(left, right);
    }
    insts
}

struct Tests<'a> {
    at: Cursor<'a>,
    symbols: &'a Symbols,
    copier: Copier,
    /// The symbols that have been computed, as `I64`.
    values: SecondaryMap<Symbol, Option<Value>>,
}

impl Tests<'_> {
    fn exit_if_less(&mut self, a: Value, b: Value) {
        let condition = self.at.compare(IntCondition::Less(Sign::Unsigned), a, b);
        self.at.insts.push(self.at.f.new_inst(Op::SideExitIf, &[condition], self.at.location));
    }

    /// Computes a group-invariant value here too, its operands first. A chain may be too long for recursion.
    fn copy(&mut self, value: Value) -> Value {
        let mut pending = vec![value];
        while let Some(&next) = pending.last() {
            let f = &mut *self.at.f;
            let is_missing = |&value: &Value| f.as_constant(value).is_none() && self.copier.value(value) == value;
            match f.definition(next) {
                Definition::Result(inst) if is_missing(&next) => match f[inst].args.iter().copied().find(is_missing) {
                    Some(arg) => pending.push(arg),
                    None => self.copier.copy(f, inst, self.at.insts),
                },
                _ => _ = pending.pop(),
            }
        }
        self.copier.value(value)
    }
}

impl Emit for Tests<'_> {
    fn function(&mut self) -> &mut Function {
        self.at.f
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.at.emit(op, args, ty)
    }
}

impl Variables<Symbol> for Tests<'_> {
    fn value_of(&mut self, symbol: Symbol, ty: Type) -> Value {
        if let Some(known) = self.values[symbol] {
            return known;
        }
        let mut value = match self.symbols.table[symbol].meaning {
            Meaning::Value(value) => self.copy(value),
            Meaning::Input(op, ty) => self.emit(op, &[], ty),
            Meaning::Reduced(op, ref operand, bits) => {
                let operand = horner::evaluate(operand.terms(), ty, self);
                self.immediate(op, operand, bits)
            }
            Meaning::Clamped(value, least) => {
                let value = self.copy(value);
                self.immediate(Op::Max(Sign::Signed), value, least)
            }
            Meaning::Quotient(ref dividend, divisor) => {
                // Both fit 32 bits wherever the quotient is relied on.
                let dividend = horner::evaluate(dividend.terms(), ty, self);
                let divisor = self.value_of(divisor, ty);
                let [dividend, divisor] = [dividend, divisor].map(|wide| self.emit(Op::Low, &[wide], Type::I32));
                let divisor = self.immediate(Op::Max(Sign::Unsigned), divisor, 1);
                self.binary(Op::Div(Sign::Unsigned), dividend, divisor)
            }
        };
        if self.at.f.type_of(value) != ty {
            value = self.emit(Op::Extend(Sign::Unsigned), &[value], ty);
        }
        *self.values[symbol].insert(value)
    }

    fn rank(&self, _: Symbol) -> impl Ord {}
}
