//! Gives two `f16`s that are parameters of a loop, or results of a construct, one word.
//!
//! ```text
//! loop { |a, b|                              loop { |w|
//!     continue a + x.low, b + x.high   =>        a = w.low; b = w.high
//! }                                              continue join(a + x.low, b + x.high)
//!                                            }
//! ```
//!
//! The additions then read the same words, so they pair, and the halves are neither taken apart nor joined.
//!
//! Two values share a word if they have the same *shape*: they are computed by the same operations from the same words,
//! if all the parameters of a loop count as one word. A bad guess would only cost instructions.

use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashMap;
use smallvec::SmallVec;

use super::editor::Editor;
use super::halves::extract_half;
use crate::ir::builder::{Cursor, Emit};
use crate::ir::fields::Fields;
use crate::ir::{ByteOrder, Definition, Exit, Function, HalfOp, Inst, Op, Region, Type, Value};

/// Returns whether anything changed.
pub(super) fn pair_carried_halves(f: &mut Function) -> bool {
    let mut exits: SecondaryMap<Inst, Exits> = SecondaryMap::new();
    f.for_each_region(f.body, &mut |region| match f[region].exit {
        Exit::Break(target, _) => exits[target].breaks.push(region),
        Exit::Continue(target, _) => exits[target].continues.push(region),
        Exit::Return | Exit::Unreachable => {}
    });
    let wide = wide_values(f, &exits);
    let mut pairer = Pairer {
        f,
        exits,
        wide,
        shapes: SecondaryMap::new(),
        numbers: HashMap::new(),
        computed: EntitySet::new(),
        changed: false,
    };
    pairer.region(pairer.f.body);
    pairer.changed
}

/// The regions whose exits go to one construct.
#[derive(Clone, Default)]
struct Exits {
    breaks: Vec<Region>,
    continues: Vec<Region>,
}

/// The parameters and the results of constructs that may have more than 16 bits.
fn wide_values(f: &mut Function, exits: &SecondaryMap<Inst, Exits>) -> EntitySet<Value> {
    let mut editor = Editor::new(f);
    let mut pending = Vec::new();
    let mut edges: Vec<(Value, Value)> = Vec::new();
    for &inst in &editor.insts {
        let f = &*editor.f;
        let mut pass = |args: &[Value], to: &[Value]| edges.extend(args.iter().copied().zip(to.iter().copied()));
        exits[inst].breaks.iter().for_each(|&region| pass(f[region].exit.args(), &f[inst].results));
        match f[inst].op {
            Op::Loop(body) => {
                pass(&f[inst].args, &f[body].params);
                exits[inst].continues.iter().for_each(|&region| pass(f[region].exit.args(), &f[body].params));
            }
            Op::WholeWave(body) => pending.extend_from_slice(&f[body].params),
            _ => {}
        }
    }
    let mut receivers: HashMap<Value, SmallVec<[Value; 2]>> = HashMap::new();
    for (value, receiver) in edges {
        let is_carried = match editor.f.definition(value) {
            Definition::Result(inst) => editor.f[inst].op.is_construct(),
            definition => matches!(definition, Definition::Parameter(_)),
        };
        if is_carried {
            receivers.entry(value).or_default().push(receiver);
        } else if editor.f.type_of(value) != Type::I32 || editor.range(value).max > 0xffff {
            pending.push(receiver);
        }
    }
    let mut wide = EntitySet::new();
    while let Some(value) = pending.pop() {
        if wide.insert(value) {
            pending.extend(receivers.get(&value).into_iter().flatten());
        }
    }
    wide
}

#[derive(PartialEq, Eq, Hash)]
enum Shape {
    Constant,
    /// A half of this word.
    Word(Value),
    Parameter(Region),
    /// With the numbers of its operands' shapes.
    Operation(HalfOp, SmallVec<[u32; 3]>),
}

struct Pairer<'a> {
    f: &'a mut Function,
    exits: SecondaryMap<Inst, Exits>,
    wide: EntitySet<Value>,
    /// The number of the shape of each operation, and of each parameter of the loops being visited.
    shapes: SecondaryMap<Value, Option<u32>>,
    numbers: HashMap<Shape, u32>,
    /// The values that come from arithmetic on `f16`s. Nothing else gains from sharing a word.
    computed: EntitySet<Value>,
    changed: bool,
}

impl Pairer<'_> {
    fn region(&mut self, region: Region) {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut self.f[region].insts) {
            let op = self.f[inst].op;
            match op {
                Op::Half(op) => self.operation(inst, op),
                Op::Loop(body) => self.loop_body(inst, body, &mut insts),
                _ => op.regions().for_each(|inner| self.region(inner)),
            }
            insts.push(inst);
            if op.is_construct() {
                self.pair_results(inst, &mut insts);
            }
        }
        self.f[region].insts = insts;
    }

    fn number(&mut self, shape: Shape) -> u32 {
        let next = self.numbers.len() as u32;
        *self.numbers.entry(shape).or_insert(next)
    }

    fn shape(&mut self, value: Value) -> u32 {
        let word = self.f.half_source(value, false).word;
        let shape = if self.f.as_constant(word).is_some() { Shape::Constant } else { Shape::Word(word) };
        self.shapes[word].unwrap_or_else(|| self.number(shape))
    }

    fn operation(&mut self, inst: Inst, op: HalfOp) {
        let result = self.f[inst].results[0];
        let mut operands: SmallVec<[u32; 3]> = self.f[inst].args.clone().iter().map(|&arg| self.shape(arg)).collect();
        operands[..2].sort_unstable();
        self.shapes[result] = Some(self.number(Shape::Operation(op, operands)));
        self.computed.insert(result);
    }

    /// `before` is the code in front of the loop.
    fn loop_body(&mut self, construct: Inst, body: Region, before: &mut Vec<Inst>) {
        let shape = self.number(Shape::Parameter(body));
        self.f[body].params.iter().for_each(|&param| self.shapes[param] = Some(shape));
        self.region(body);

        let params = self.f[body].params.clone();
        let continues = std::mem::take(&mut self.exits[construct].continues);
        let mut extractions = Vec::new();
        for indices in self.pairs(&params, &continues) {
            let location = self.f[construct].location;
            let firsts = indices.map(|index| self.f[construct].args[index]);
            let first = join(&mut Cursor { f: self.f, insts: before, location }, firsts);
            self.f[construct].args.push(first);
            self.pass_joined(&continues, indices, construct);
            let word = self.f.add_param(body, Type::I32);
            for (index, is_high) in indices.into_iter().zip([false, true]) {
                // A new parameter takes the old one's place in the list, and `dce` removes it.
                self.f.add_param(body, Type::I32);
                self.f[body].params.swap_remove(index);
                extractions.push(self.redefine(params[index], word, is_high, construct));
            }
        }
        self.f[body].insts.splice(..0, extractions);
    }

    /// `insts` is the code up to the construct's end.
    fn pair_results(&mut self, construct: Inst, insts: &mut Vec<Inst>) {
        let results = self.f[construct].results.clone();
        let breaks = std::mem::take(&mut self.exits[construct].breaks);
        for indices in self.pairs(&results, &breaks) {
            self.pass_joined(&breaks, indices, construct);
            let word = self.f.add_result(construct, Type::I32);
            for (index, is_high) in indices.into_iter().zip([false, true]) {
                self.f.add_result(construct, Type::I32);
                self.f[construct].results.swap_remove(index);
                insts.push(self.redefine(results[index], word, is_high, construct));
            }
        }
    }

    /// The indices of the `receivers` that should share words, by what the exits of `edges` pass to them.
    fn pairs(&mut self, receivers: &[Value], edges: &[Region]) -> Vec<[usize; 2]> {
        let mut pairs = Vec::new();
        let mut unpaired = HashMap::new();
        for (index, &receiver) in receivers.iter().enumerate() {
            let passed: SmallVec<[Value; 2]> = edges.iter().map(|&edge| self.f[edge].exit.args()[index]).collect();
            if self.wide.contains(receiver) || !passed.iter().any(|&value| self.computed.contains(value)) {
                continue;
            }
            self.computed.insert(receiver);
            let shapes: SmallVec<[u32; 2]> = passed.into_iter().map(|value| self.shape(value)).collect();
            match unpaired.remove(&shapes) {
                Some(first) => pairs.push([first, index]),
                None => _ = unpaired.insert(shapes, index),
            }
        }
        self.changed |= !pairs.is_empty();
        pairs
    }

    /// Makes the exit of each of `edges` also pass a word of two of its values.
    fn pass_joined(&mut self, edges: &[Region], indices: [usize; 2], construct: Inst) {
        for &edge in edges {
            let halves = indices.map(|index| self.f[edge].exit.args()[index]);
            let location = self.f[construct].location;
            let mut insts = std::mem::take(&mut self.f[edge].insts);
            let word = join(&mut Cursor { f: self.f, insts: &mut insts, location }, halves);
            self.f[edge].insts = insts;
            self.f[edge].exit.push_arg(word);
        }
    }

    /// An instruction that defines `value` as a half of `word`, so that its uses need no rewriting.
    fn redefine(&mut self, value: Value, word: Value, is_high: bool, construct: Inst) -> Inst {
        let inst = self.f.new_inst(Op::And, &[], self.f[construct].location);
        extract_half(self.f, inst, word, is_high);
        self.f.adopt_result(inst, value);
        inst
    }
}

fn join(at: &mut Cursor, halves: [Value; 2]) -> Value {
    at.emit(Op::Permute(ByteOrder::halves(false, false)), &halves, Type::I32)
}
