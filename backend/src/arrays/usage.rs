//! A survey of where and how each array is accessed.
//!
//! Instructions are numbered in program order, a construct before its contents. So the accesses inside a construct are
//! a run of an array's accesses.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use crate::analysis::cost::cost;
use crate::ir::{Array, Function, Inst, Op, Region};

/// How many iterations a loop is taken to have.
const ITERATIONS: f32 = 8.0;
/// Loops inside this many others add no weight.
const DEEPEST: i32 = 6;

/// One fill, read or write.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub inst: Inst,
    /// The number of the instruction.
    point: u32,
    /// A guess at how often it runs.
    pub weight: f32,
}

#[derive(Clone, Default)]
pub(super) struct Usage {
    /// In program order.
    pub uses: Vec<Use>,
    /// The regions around all the uses, outermost first.
    enclosing: Vec<Region>,
    /// The instructions during which the array may hold something that is still to be read.
    life: Range<u32>,
}

impl Usage {
    /// The innermost region around all the uses. Each run of it writes an element before it reads one, so the array
    /// holds nothing of value outside it.
    pub fn scope(&self) -> Option<Region> {
        self.enclosing.last().copied()
    }

    pub fn overlaps(&self, other: &Usage) -> bool {
        self.life.start < other.life.end && other.life.start < self.life.end
    }
}

#[derive(Default)]
pub(super) struct Survey {
    pub arrays: SecondaryMap<Array, Usage>,
    /// The weighted cost of all other instructions.
    pub other_work: f32,
    /// The numbers of the instructions in each construct.
    extents: SecondaryMap<Inst, Range<u32>>,
    /// During the walk: the regions that it is in, and the next number.
    open: Vec<Region>,
    next_point: u32,
}

impl Survey {
    pub fn of(f: &Function) -> Survey {
        let mut survey = Survey::default();
        let mut loops = Vec::new();
        survey.region(f, f.body, 0, &mut loops);
        for usage in survey.arrays.values_mut() {
            let Some((first, last)) = usage.uses.first().zip(usage.uses.last()) else { continue };
            usage.life = first.point..last.point + 1;
            // A loop that has some of the uses, but not all, may carry the contents from one iteration to the next.
            for body in loops.iter().filter(|body| body.contains(&first.point) != body.contains(&last.point)) {
                usage.life = usage.life.start.min(body.start)..usage.life.end.max(body.end);
            }
        }
        survey
    }

    /// The uses of `array` inside `construct`.
    pub fn uses_in(&self, array: Array, construct: Inst) -> &[Use] {
        let uses = &self.arrays[array].uses;
        let Range { start, end } = self.extents[construct];
        &uses[uses.partition_point(|it| it.point < start)..uses.partition_point(|it| it.point < end)]
    }

    fn region(&mut self, f: &Function, region: Region, depth: i32, loops: &mut Vec<Range<u32>>) {
        let weight = ITERATIONS.powi(depth.min(DEEPEST));
        self.open.push(region);
        for &inst in &f[region].insts {
            let op = f[inst].op;
            let point = self.next_point;
            self.next_point += 1;
            match op.array() {
                Some(array) => self.add_use(array, Use { inst, point, weight }),
                None => self.other_work += weight * cost(f, inst) as f32,
            }
            if op.is_construct() {
                let is_loop = matches!(op, Op::Loop(_));
                op.regions().for_each(|inner| self.region(f, inner, depth + i32::from(is_loop), loops));
                self.extents[inst] = point..self.next_point;
                loops.extend(is_loop.then_some(point..self.next_point));
            }
        }
        self.open.pop();
    }

    fn add_use(&mut self, array: Array, new: Use) {
        let usage = &mut self.arrays[array];
        if usage.uses.is_empty() {
            usage.enclosing.clone_from(&self.open);
        }
        let common = usage.enclosing.iter().zip(&self.open).take_while(|(ours, theirs)| ours == theirs).count();
        usage.enclosing.truncate(common);
        usage.uses.push(new);
    }
}
