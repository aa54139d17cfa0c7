//! Interleaves the two sides of a copy to or from an array.
//!
//! Promotion reads all of a value before it writes any. For a large array that would hold every element in a register.
//!
//! Requires: nothing. Ensures: within a list of instructions, a read has sunk to its first use, and a write at a known
//! position has risen to its last operand. Neither passes a conflicting access to its array.
//!
//! ```text
//! a = load p                      a = load p
//! b = load p + 4          =>      array_set 0, a
//! array_set 0, a                  b = load p + 4
//! array_set 1, b                  array_set 1, b
//! ```

use hashbrown::HashMap;

use super::usage::Survey;
use crate::ir::{Array, Definition, Function, Inst, Op, Region, Value};

pub(super) fn interleave_copies(f: &mut Function, survey: &Survey) {
    let mut regions = Vec::new();
    f.for_each_region(f.body, &mut |region| regions.push(region));
    for region in regions {
        if f[region].insts.iter().any(|&inst| f[inst].op.array().is_some()) {
            let sunk = sink_reads(f, &f[region].insts);
            f[region].insts = raise_writes(f, survey, region, &sunk);
        }
    }
}

/// Instructions that wait for their first use: reads, and conversions of what those give.
#[derive(Default)]
struct Waiting {
    /// In their old order. Some may have been placed since.
    order: Vec<Inst>,
    /// The array that each of the others reads, directly or not.
    arrays: HashMap<Inst, Array>,
    placed: Vec<Inst>,
}

impl Waiting {
    fn producer(&self, f: &Function, value: Value) -> Option<Inst> {
        let Definition::Result(inst) = f.definition(value) else { return None };
        self.arrays.contains_key(&inst).then_some(inst)
    }

    /// Places `inst`, after those of its operands that are waiting.
    fn place(&mut self, f: &Function, inst: Inst) {
        self.arrays.remove(&inst);
        for &arg in &f[inst].args {
            if let Some(producer) = self.producer(f, arg) {
                self.place(f, producer);
            }
        }
        self.placed.push(inst);
    }

    fn place_all(&mut self, f: &Function, is_due: impl Fn(Array) -> bool) {
        for inst in std::mem::take(&mut self.order) {
            match self.arrays.get(&inst) {
                Some(&array) if is_due(array) => self.place(f, inst),
                Some(_) => self.order.push(inst),
                None => {}
            }
        }
    }

    /// The array from which `inst` takes a value that it only converts.
    fn converted_from(&self, f: &Function, inst: Inst) -> Option<Array> {
        let (&value, others) = f[inst].args.split_first().filter(|_| f[inst].op.is_pure())?;
        let source = self.producer(f, value).filter(|_| others.iter().all(|&arg| f.as_constant(arg).is_some()))?;
        // Only a read's own results count, which keeps the recursion in `place` shallow.
        f[source].op.array()
    }
}

fn sink_reads(f: &Function, insts: &[Inst]) -> Vec<Inst> {
    let mut waiting = Waiting::default();
    // The array that has no waiting read, because the last instruction to touch any array wrote it.
    let mut just_written = None;
    for &inst in insts {
        let op = f[inst].op;
        let waits_on = match op {
            Op::ArrayGet(subscript) if waiting.producer(f, f[inst].args[0]).is_none() => Some(subscript.array),
            _ => waiting.converted_from(f, inst),
        };
        if let Some(array) = waits_on {
            waiting.order.push(inst);
            waiting.arrays.insert(inst, array);
            just_written = None;
            continue;
        }
        // A fill may begin the life of an array that could have the place of those that are waiting.
        if op.is_construct() || matches!(op, Op::ArrayFill(_)) {
            waiting.place_all(f, |_| true);
        } else if op.has_effect() && op.array().is_some() && op.array() != just_written {
            waiting.place_all(f, |array| Some(array) == op.array());
            just_written = op.array();
        }
        waiting.place(f, inst);
    }
    waiting.place_all(f, |_| true);
    waiting.placed
}

fn raise_writes(f: &Function, survey: &Survey, region: Region, insts: &[Inst]) -> Vec<Inst> {
    // Each instruction has a rank, by which the list is sorted at the end. A write takes the rank of what it follows.
    let mut ranked: Vec<(usize, Inst)> = Vec::with_capacity(insts.len());
    let mut ranks: HashMap<Inst, usize> = HashMap::new();
    let mut last_access: HashMap<Array, usize> = HashMap::new();
    let mut constructs: Vec<(usize, Inst)> = Vec::new();
    for (own_rank, &inst) in (1..).zip(insts) {
        let data = &f[inst];
        let mut rank = own_rank;
        if let Op::ArraySet(subscript) = data.op
            && subscript.position(f, data.args[0]).is_some()
        {
            let array = subscript.array;
            let operands = data.args.iter().filter_map(|&arg| match f.definition(arg) {
                Definition::Result(producer) => ranks.get(&producer).copied(),
                _ => None,
            });
            let earliest = operands.chain(last_access.get(&array).copied()).max().unwrap_or(0);
            // A construct may leave the region early, and must not find the write done. That cannot show if the
            // array is dead outside the region.
            let is_local = survey.arrays[array].scope() == Some(region);
            let later = constructs.iter().rev().take_while(|&&(rank, _)| rank > earliest);
            let mut obstacles = later.filter(|&&(_, inst)| !is_local || !survey.uses_in(array, inst).is_empty());
            let is_constant = data.args.iter().all(|&arg| f.as_constant(arg).is_some());
            // A constant holds no register, so raising its write would only lengthen the array's life.
            if !is_constant || last_access.contains_key(&array) {
                rank = obstacles.next().map_or(earliest, |&(rank, _)| rank);
            }
        }
        last_access.extend(data.op.array().map(|array| (array, rank)));
        constructs.extend(data.op.is_construct().then_some((rank, inst)));
        ranks.insert(inst, rank);
        ranked.push((rank, inst));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, inst)| inst).collect()
}
