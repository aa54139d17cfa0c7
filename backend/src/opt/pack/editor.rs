//! What the packing passes ask about a function, and how they add to it.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use hashbrown::HashMap;

use crate::analysis::ranges::{Range, RangeAnalysis};
use crate::analysis::uniformity::Uniformity;
use crate::ir::builder::{Cursor, Emit};
use crate::ir::{Definition, Function, Inst, Op, Region, Type, Value};

/// How many definitions deep a range is looked for.
const MAX_RANGE_DEPTH: u32 = 8;
/// Ranges that follow from this wave size hold for the smaller one too, except that of the wave size itself.
const WIDEST_WAVE: u32 = 64;

/// Use counts and places are those of the function as it was at the start. They decide which form is cheaper, and where
/// code goes, but never what it computes.
pub(super) struct Editor<'a> {
    pub f: &'a mut Function,
    /// Every instruction, in program order.
    pub insts: Vec<Inst>,
    /// The region of each instruction, and its index in `insts`.
    places: SecondaryMap<Inst, (PackedOption<Region>, u32)>,
    uses: SecondaryMap<Value, u32>,
    ranges: RangeAnalysis,
    has_range: EntitySet<Value>,
    uniformity: Option<Uniformity>,
    /// What is to go in front of each instruction.
    insertions: HashMap<Inst, Vec<Inst>>,
    /// The instruction in front of which [`Emit`] puts code.
    cursor: PackedOption<Inst>,
}

impl<'a> Editor<'a> {
    pub fn new(f: &'a mut Function) -> Editor<'a> {
        let mut insts = Vec::new();
        let mut places: SecondaryMap<Inst, (PackedOption<Region>, u32)> = SecondaryMap::with_capacity(f.insts.len());
        let mut uses: SecondaryMap<Value, u32> = SecondaryMap::with_capacity(f.value_count());
        f.for_each_inst(f.body, &mut |inst| {
            places[inst].1 = insts.len() as u32;
            insts.push(inst);
            f[inst].args.iter().for_each(|&arg| uses[arg] += 1);
        });
        f.for_each_region(f.body, &mut |region| {
            f[region].insts.iter().for_each(|&inst| places[inst].0 = region.into());
            f[region].exit.args().iter().for_each(|&arg| uses[arg] += 1);
        });
        Editor {
            f,
            insts,
            places,
            uses,
            ranges: RangeAnalysis::new(WIDEST_WAVE),
            has_range: EntitySet::new(),
            uniformity: None,
            insertions: HashMap::new(),
            cursor: None.into(),
        }
    }

    /// Puts the new instructions in their regions. Returns whether any code was replaced.
    pub fn finish(mut self) -> bool {
        if self.cursor.is_none() {
            return false;
        }
        self.f.rewrite_lists(self.f.body, &mut |_, insts| {
            for inst in std::mem::take(insts) {
                insts.extend(self.insertions.remove(&inst).into_iter().flatten());
                insts.push(inst);
            }
        });
        true
    }

    /// Makes new code go in front of `inst`.
    pub fn move_to(&mut self, inst: Inst) {
        self.cursor = inst.into();
    }

    pub fn region_of(&self, inst: Inst) -> Option<Region> {
        self.places[inst].0.expand()
    }

    /// An instruction's index in program order.
    pub fn position(&self, inst: Inst) -> u32 {
        self.places[inst].1
    }

    pub fn has_one_use(&self, value: Value) -> bool {
        self.uses[value] == 1
    }

    /// The instruction that computes `value`, if it stands in the region of `user` and has no other user.
    pub fn owned_by(&self, value: Value, user: Inst) -> Option<Inst> {
        let Definition::Result(inst) = self.f.definition(value) else { return None };
        (self.has_one_use(value) && self.region_of(inst) == self.region_of(user)).then_some(inst)
    }

    /// The range that follows from the definition of an integer alone.
    pub fn range(&mut self, value: Value) -> Range {
        self.define_range(value, MAX_RANGE_DEPTH);
        self.ranges.range(self.f, value)
    }

    fn define_range(&mut self, value: Value, depth: u32) {
        let Definition::Result(inst) = self.f.definition(value) else { return };
        let op = self.f[inst].op;
        let is_known = matches!(op, Op::Load(_)) || op.is_pure() && op != Op::WaveSize;
        if depth == 0 || !is_known || self.f.type_of(value).is_float() || !self.has_range.insert(value) {
            return;
        }
        if op.is_pure() {
            self.f[inst].args.clone().into_iter().for_each(|arg| self.define_range(arg, depth - 1));
        }
        let range = self.ranges.range_of(self.f, op, &self.f[inst].args, self.f.type_of(value));
        self.ranges.define(value, range);
    }

    /// Whether `value` is better left to the scalar unit, which has none of the packed operations. The first call has
    /// to come before any code is replaced.
    pub fn is_uniform(&mut self, value: Value) -> bool {
        self.uniformity.get_or_insert_with(|| Uniformity::compute(self.f)).is_uniform(value)
    }

    pub fn word(&mut self, bits: u32) -> Value {
        self.f.constant(Type::I32, bits.into())
    }
}

impl Emit for Editor<'_> {
    fn function(&mut self) -> &mut Function {
        self.f
    }

    fn emit(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let before = self.cursor.expect("the editor has been moved to an instruction");
        let location = self.f[before].location;
        Cursor { f: self.f, insts: self.insertions.entry(before).or_default(), location }.emit(op, args, ty)
    }
}
