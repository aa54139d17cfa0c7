//! The variables of preconditions: unsigned integers that are the same throughout a group, and that can be computed
//! in front of the kernel.

use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use hashbrown::HashMap;

use crate::analysis::induction::Recurrence;
use crate::analysis::loops::Loop;
use crate::analysis::polynomial;
use crate::analysis::summary::FunctionSummary;
use crate::ir::{Function, IntCondition, Op, Sign, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Symbol(u32);
entity_impl!(Symbol, "symbol");

pub(super) type Polynomial = polynomial::Polynomial<Symbol>;

#[derive(Clone, PartialEq)]
pub(super) enum Meaning {
    /// An operation without arguments, such as an argument or a group id. It means the same everywhere.
    Input(Op, Type),
    /// A group-invariant value that is not a polynomial in the inputs, such as `n / m`.
    Value(Value),
    /// `op(polynomial, constant)` in 64 bits, where `op` is a minimum, a maximum, a mask, a division or a right
    /// shift. It is no more than the polynomial or a maximum's constant, provided that the polynomial is not negative.
    Reduced(Op, Polynomial, u64),
    /// The greater of a group-invariant 32-bit value, read as signed, and a constant that is not negative.
    Clamped(Value, u64),
    /// The polynomial divided by the symbol, or by 1 if that is 0. It is no more than the polynomial, as above.
    Quotient(Polynomial, Symbol),
}

pub(super) struct SymbolData {
    pub meaning: Meaning,
    /// A value that the symbol never exceeds, anywhere in the kernel.
    pub greatest: u64,
}

/// A parameter of a loop in normal form.
#[derive(Clone, Copy)]
pub(super) struct LoopParam {
    pub first: Value,
    pub recurrence: Option<Recurrence>,
    /// A value that the parameter is below, as signed, whenever the loop continues.
    pub signed_limit: Option<Value>,
}

#[derive(Default)]
pub(super) struct Symbols {
    pub table: PrimaryMap<Symbol, SymbolData>,
    pub loop_params: HashMap<Value, LoopParam>,
    /// The results of pure instructions that depend on nothing but the arguments and the group.
    group_invariant: EntitySet<Value>,
    /// Those of them that have no arguments.
    inputs: Vec<(Meaning, Value)>,
}

impl Symbols {
    pub fn new(f: &Function, summary: &FunctionSummary) -> Symbols {
        let mut symbols = Symbols::default();
        f.for_each_inst(f.body, &mut |inst| {
            let data = &f[inst];
            let is_shared = data.op.is_pure() && !data.op.reads_lane();
            if is_shared && data.args.iter().all(|&arg| symbols.is_group_invariant(f, arg)) {
                let result = data.results[0];
                symbols.group_invariant.insert(result);
                if data.args.is_empty() {
                    symbols.inputs.push((Meaning::Input(data.op, f.type_of(result)), result));
                }
            }
            if let Some(Loop { body, .. }) = Loop::of(f, summary, inst) {
                let at_most = Op::Compare(IntCondition::LessOrEqual(Sign::Signed));
                let guards = f[body].insts.iter().filter_map(|&inner| f.as_guard(inner));
                let signed_tests: Vec<_> = guards.filter_map(|guard| f.operands(at_most, guard.condition)).collect();
                for (index, &param) in f[body].params.iter().enumerate() {
                    let recurrence = Recurrence::of(f, param, f[body].exit.args()[index]);
                    let signed_limit = signed_tests.iter().find(|test| test.1 == param).map(|test| test.0);
                    symbols.loop_params.insert(param, LoopParam { first: data.args[index], recurrence, signed_limit });
                }
            }
        });
        symbols
    }

    pub fn is_group_invariant(&self, f: &Function, value: Value) -> bool {
        self.group_invariant.contains(value) || f.as_constant(value).is_some()
    }

    pub fn intern(&mut self, meaning: Meaning, greatest: u64) -> Symbol {
        let known = self.table.iter().find(|(_, data)| data.meaning == meaning).map(|(symbol, _)| symbol);
        known.unwrap_or_else(|| self.table.push(SymbolData { meaning, greatest }))
    }

    /// A value in the kernel that equals `symbol`, if there is one.
    pub fn value(&self, symbol: Symbol) -> Option<Value> {
        match &self.table[symbol].meaning {
            Meaning::Value(value) => Some(*value),
            input @ Meaning::Input(..) => {
                self.inputs.iter().find(|(meaning, _)| meaning == input).map(|&(_, value)| value)
            }
            Meaning::Reduced(..) | Meaning::Clamped(..) | Meaning::Quotient(..) => None,
        }
    }
}
