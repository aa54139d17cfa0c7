//! Copying code, within a function or from another.

use hashbrown::HashMap;

use super::{Exit, Function, Inst, Op, Region, Value, Values};

/// Copies code, and maps each original value and label to its copy. Those that have no copy map to themselves.
#[derive(Default)]
pub(crate) struct Copier {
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

    /// Makes later copies use each of `new` in place of the same entry of `old`.
    pub fn substitute(&mut self, old: &[Value], new: &[Value]) {
        self.values.extend(old.iter().copied().zip(new.iter().copied()));
    }

    /// Makes later copies of exits go to `new` in place of `old`.
    pub fn relabel(&mut self, old: Inst, new: Inst) {
        self.labels.insert(old, new);
    }

    /// Adds a copy of `inst` to `insts`, unless it folds to a constant.
    pub fn copy(&mut self, f: &mut Function, inst: Inst, insts: &mut Vec<Inst>) {
        let op = f[inst].op;
        let args = self.values(&f[inst].args);
        let results = f[inst].results.clone();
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
        f[copy].op = with_regions(op, |inner| self.region(f, inner));
        for result in results {
            self.values.insert(result, f.add_result(copy, f.type_of(result)));
        }
        insts.push(copy);
    }

    pub fn copy_all(&mut self, f: &mut Function, originals: &[Inst], insts: &mut Vec<Inst>) {
        originals.iter().for_each(|&inst| self.copy(f, inst, insts));
    }

    /// A copy of `region`, which no construct owns yet.
    pub fn region(&mut self, f: &mut Function, region: Region) -> Region {
        let copy = f.new_region();
        f[copy].unroll = f[region].unroll;
        let mut insts = Vec::new();
        for param in f[region].params.clone() {
            self.values.insert(param, f.add_param(copy, f.type_of(param)));
        }
        self.copy_all(f, &f[region].insts.clone(), &mut insts);
        f[copy].insts = insts;
        f[copy].exit = self.exit(&f[region].exit);
        copy
    }

    /// Copies a region of another function, which uses no value from outside it.
    pub fn import(&mut self, f: &mut Function, source: &Function, region: Region) -> Region {
        let copy = f.new_region();
        f[copy].unroll = source[region].unroll;
        for &param in &source[region].params {
            self.values.insert(param, f.add_param(copy, source.type_of(param)));
        }
        for &inst in &source[region].insts {
            let data = &source[inst];
            self.import_constants(f, source, &data.args);
            let imported = f.append(copy, data.op, &self.values(&data.args), data.location);
            if data.op.is_construct() {
                self.relabel(inst, imported);
            }
            f[imported].op = with_regions(data.op, |inner| self.import(f, source, inner));
            for &result in &data.results {
                self.values.insert(result, f.add_result(imported, source.type_of(result)));
            }
        }
        self.import_constants(f, source, source[region].exit.args());
        f[copy].exit = self.exit(&source[region].exit);
        copy
    }

    fn import_constants(&mut self, f: &mut Function, source: &Function, values: &[Value]) {
        let constant = |&value: &Value| Some((value, f.constant(source.type_of(value), source.as_constant(value)?)));
        self.values.extend(values.iter().filter_map(constant));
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

/// `op` with each of its regions replaced.
fn with_regions(op: Op, mut replace: impl FnMut(Region) -> Region) -> Op {
    match op {
        Op::If(then, otherwise) => Op::If(replace(then), replace(otherwise)),
        Op::Block(body) => Op::Block(replace(body)),
        Op::Loop(body) => Op::Loop(replace(body)),
        Op::WholeWave(body) => Op::WholeWave(replace(body)),
        _ => op,
    }
}
