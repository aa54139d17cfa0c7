//! Making and copying code, for passes that leave its simplification to the next walk.

use hashbrown::HashMap;

use crate::ir::{Exit, Function, Inst, IntCondition, Location, Op, Region, Sign, Type, Value, Values};

/// Adds instructions to the end of a list.
pub(super) struct Cursor<'a> {
    pub f: &'a mut Function,
    pub insts: &'a mut Vec<Inst>,
    pub location: Location,
}

impl Cursor<'_> {
    pub fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.f.fold(op, args, ty).unwrap_or_else(|| {
            let inst = self.f.new_inst(op, args, self.location);
            self.insts.push(inst);
            self.f.add_result(inst, ty)
        })
    }

    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.emit(op, &[a, b], self.f.type_of(a))
    }

    pub fn immediate(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let constant = self.f.constant(self.f.type_of(a), bits);
        self.binary(op, a, constant)
    }

    pub fn compare(&mut self, condition: IntCondition, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(condition), &[a, b], Type::Bool)
    }

    /// `value - amount`, or the least integer if that would wrap.
    pub fn saturating_sub(&mut self, sign: Sign, value: Value, amount: u64) -> Value {
        let least = if sign == Sign::Signed { self.f.type_of(value).sign_bit() } else { 0 };
        let clamped = self.immediate(Op::Max(sign), value, least.wrapping_add(amount));
        self.immediate(Op::Sub, clamped, amount)
    }

    /// Whether any of the conditions holds.
    pub fn any(&mut self, conditions: impl IntoIterator<Item = Value>) -> Value {
        let any = conditions.into_iter().reduce(|any, condition| self.binary(Op::Or, any, condition));
        any.unwrap_or_else(|| self.f.constant(Type::Bool, 0))
    }
}

/// Copies code. Values and labels that it has no copy of stay as they are.
#[derive(Default)]
pub(super) struct Copier {
    values: HashMap<Value, Value>,
    labels: HashMap<Inst, Inst>,
}

impl Copier {
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn values(&self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub fn substitute(&mut self, old: &[Value], new: &[Value]) {
        self.values.extend(old.iter().copied().zip(new.iter().copied()));
    }

    pub fn relabel(&mut self, old: Inst, new: Inst) {
        self.labels.insert(old, new);
    }

    /// Adds a copy of `inst` to `insts`, unless it folds to a constant.
    pub fn copy(&mut self, f: &mut Function, inst: Inst, insts: &mut Vec<Inst>) {
        let (op, args, results) = (f[inst].op, self.values(&f[inst].args), f[inst].results.clone());
        if let [result] = results[..]
            && let Some(constant) = f.fold(op, &args, f.type_of(result))
        {
            self.values.insert(result, constant);
            return;
        }
        let copy = f.new_inst(op, &args, f[inst].location);
        if op.is_construct() {
            self.relabel(inst, copy);
        }
        f[copy].op = match op {
            Op::If(then, otherwise) => Op::If(self.region(f, then), self.region(f, otherwise)),
            Op::Block(body) => Op::Block(self.region(f, body)),
            Op::Loop(body) => Op::Loop(self.region(f, body)),
            Op::WholeWave(body) => Op::WholeWave(self.region(f, body)),
            _ => op,
        };
        for result in results {
            self.values.insert(result, f.add_result(copy, f.type_of(result)));
        }
        insts.push(copy);
    }

    pub fn copy_all(&mut self, f: &mut Function, originals: &[Inst], insts: &mut Vec<Inst>) {
        originals.iter().for_each(|&inst| self.copy(f, inst, insts));
    }

    pub fn region(&mut self, f: &mut Function, region: Region) -> Region {
        let (copy, mut insts) = (f.new_region(), Vec::new());
        for param in f[region].params.clone() {
            self.values.insert(param, f.add_param(copy, f.type_of(param)));
        }
        self.copy_all(f, &f[region].insts.clone(), &mut insts);
        (f[copy].insts, f[copy].exit) = (insts, self.exit(&f[region].exit));
        copy
    }

    pub fn exit(&self, exit: &Exit) -> Exit {
        let label = |label: &Inst| self.labels.get(label).copied().unwrap_or(*label);
        match exit {
            Exit::Break(target, args) => Exit::Break(label(target), self.values(args)),
            Exit::Continue(target, args) => Exit::Continue(label(target), self.values(args)),
            Exit::Return | Exit::Unreachable => exit.clone(),
        }
    }
}

impl Exit {
    /// Adds a value to those that a break or a continue passes.
    pub(super) fn push_arg(&mut self, value: Value) {
        if let Exit::Break(_, args) | Exit::Continue(_, args) = self {
            args.push(value);
        }
    }
}

impl Function {
    /// Makes `inst` give `value` as its one result. The next walk removes it.
    pub(super) fn make_alias(&mut self, inst: Inst, value: Value) {
        let always = self.constant(Type::Bool, 1);
        (self[inst].op, self[inst].args) = (Op::Select, Values::from_slice(&[always, value, value]));
    }

    /// Hands the results of `inst` to `heir`, and gives it new ones of the same types.
    pub(super) fn bequeath_results(&mut self, inst: Inst, heir: Inst) {
        for result in std::mem::take(&mut self[inst].results) {
            self.adopt_result(heir, result);
            self.add_result(inst, self.type_of(result));
        }
    }

    /// Calls `rewrite` on the instructions of `region` and of each region in it, inner ones first.
    pub(super) fn rewrite_lists(&mut self, region: Region, rewrite: &mut impl FnMut(&mut Function, &mut Vec<Inst>)) {
        let mut insts = std::mem::take(&mut self[region].insts);
        for &inst in &insts {
            self[inst].op.regions().for_each(|inner| self.rewrite_lists(inner, rewrite));
        }
        rewrite(self, &mut insts);
        self[region].insts = insts;
    }
}
