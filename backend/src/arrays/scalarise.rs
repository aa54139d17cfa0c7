//! Scalar replacement of one array: keeps its elements in SSA values wherever nothing indexes it at run time.
//!
//! Requires the array's home to be set, if it is to have one. Ensures, by home:
//!
//! | Home | Afterwards |
//! |---|---|
//! | None | No access is left. Those at run-time indices have become selects. |
//! | Registers | A construct without a run-time index carries the elements that it changes, as it would variables. They are written back before the next access at a run-time index. |
//! | Scratch | Only repeated reads are gone. |
//!
//! ```text
//! array_set 0, x                          s = loop x { |s|
//! loop {                                      continue s + y
//!     array_set 0, array_get 0 + y   =>   }
//! }                                       array_set 0, s
//! array_get i                             array_get i
//! ```

use super::usage::Survey;
use crate::ir::builder::{Cursor, Emit};
use crate::ir::{
    Array, ArrayData, Exit, Function, Home, Inst, IntCondition, Location, Op, Region, Subscript, Type, Value, Values,
    Width,
};

/// How many reads are remembered. The oldest make room.
const RECENT_READS: usize = 32;

pub(super) fn scalarise(f: &mut Function, survey: &Survey, array: Array) {
    let usage = &survey.arrays[array];
    let Some(scope) = usage.scope() else { return };
    let data = f.arrays[array];
    let mut scalariser =
        Scalariser { survey, array, data, is_written_once: false, frames: Vec::new(), location: f.location };
    let mut written: Vec<u32> = usage.uses.iter().flat_map(|it| scalariser.written_by(f, it.inst)).collect();
    written.sort_unstable();
    scalariser.is_written_once = written.chunk_by(|a, b| a == b).all(|writes| writes.len() == 1);
    let cells = vec![Cell::Unwritten; if scalariser.has_cells() { data.length as usize } else { 0 }];
    scalariser.region(f, scope, State { cells, recent: Vec::new() });
}

/// What is known of one element.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cell {
    /// On some path nothing has written it, so nothing reads it before the next write.
    Unwritten,
    /// Only the array has it.
    Stored,
    /// The array has this value.
    Clean(Value),
    /// It has this value, which is still to be written to the array.
    Dirty(Value),
}

#[derive(Clone)]
struct State {
    cells: Vec<Cell>,
    /// The reads that remain and that no write has followed.
    recent: Vec<Inst>,
}

/// An enclosing construct.
struct Frame {
    construct: Inst,
    /// The positions that may be written inside it, in order.
    written: Vec<u32>,
    /// Whether its exits pass those elements as values. If not, they leave them in the array.
    carries: bool,
    /// The positions that some break has left unwritten.
    unwritten: Vec<u32>,
}

struct Scalariser<'a> {
    survey: &'a Survey,
    array: Array,
    data: ArrayData,
    /// Whether each element has only one write. The allocator then gives a value and its element one register, so the
    /// value costs nothing to keep.
    is_written_once: bool,
    frames: Vec<Frame>,
    /// Where new instructions are said to come from.
    location: Location,
}

impl Scalariser<'_> {
    fn has_cells(&self) -> bool {
        !matches!(self.data.home, Some(Home::Scratch(_)))
    }

    /// Whether the access stays one, rather than working on cells.
    fn remains(&self, f: &Function, inst: Inst) -> bool {
        match (self.data.home, f[inst].op) {
            (Some(Home::Registers), Op::ArrayGet(subscript) | Op::ArraySet(subscript)) => {
                subscript.position(f, f[inst].args[0]).is_none()
            }
            _ => !self.has_cells(),
        }
    }

    /// The cells that an access may write.
    fn written_by(&self, f: &Function, inst: Inst) -> Vec<u32> {
        match f[inst].op {
            Op::ArrayGet(_) => Vec::new(),
            _ if self.has_cells() => self.touched_by(f, inst),
            _ => Vec::new(),
        }
    }

    fn touched_by(&self, f: &Function, inst: Inst) -> Vec<u32> {
        let data = &f[inst];
        let (Op::ArrayGet(subscript) | Op::ArraySet(subscript)) = data.op else {
            return (0..self.data.length).collect();
        };
        let elements = (data.results.len() + data.args.len() - 1) as u32;
        match subscript.position(f, data.args[0]) {
            Some(first) => (first..first + elements).collect(),
            None => subscript.indices().flat_map(|index| (subscript.first + index..).take(elements as usize)).collect(),
        }
    }

    fn region(&mut self, f: &mut Function, region: Region, mut state: State) {
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut f[region].insts) {
            let op = f[inst].op;
            if op.array() == Some(self.array) {
                self.location = f[inst].location;
                self.access(&mut Cursor { f, insts: &mut insts, location: self.location }, inst, &mut state);
                continue;
            }
            // No exit leaves a whole-wave body, and no array is accessed in one.
            if op.is_construct() && !matches!(op, Op::WholeWave(_)) {
                self.construct(&mut Cursor { f, insts: &mut insts, location: self.location }, inst, &mut state);
            }
            insts.push(inst);
        }
        self.exit(&mut Cursor { f, insts: &mut insts, location: self.location }, region, &mut state);
        f[region].insts = insts;
    }

    fn construct(&mut self, at: &mut Cursor, construct: Inst, state: &mut State) {
        let op = at.f[construct].op;
        let uses = self.survey.uses_in(self.array, construct);
        let carries = !uses.iter().any(|it| self.remains(at.f, it.inst));
        let written = sorted(uses.iter().flat_map(|it| self.written_by(at.f, it.inst)));
        if uses.iter().any(|it| at.f[it.inst].op.has_effect()) {
            state.recent.clear();
        }
        if !carries {
            self.write_back(at, state);
            for &position in &written {
                if state.cells[position as usize] != Cell::Unwritten {
                    state.cells[position as usize] = Cell::Stored;
                }
            }
        } else if let Op::Loop(body) = op {
            for position in sorted(uses.iter().flat_map(|it| self.touched_by(at.f, it.inst))) {
                self.element(at, state, position);
            }
            for &position in &written {
                let initial = self.element(at, state, position);
                at.f[construct].args.push(initial);
                state.cells[position as usize] = Cell::Dirty(at.f.add_param(body, self.data.element));
            }
        }

        self.frames.push(Frame { construct, written, carries, unwritten: Vec::new() });
        op.regions().for_each(|inner| self.region(at.f, inner, state.clone()));
        let frame = self.frames.pop().expect("the construct pushed a frame");
        for position in frame.written {
            state.cells[position as usize] =
                if carries { Cell::Dirty(at.f.add_result(construct, self.data.element)) } else { Cell::Stored };
        }
        for position in frame.unwritten {
            state.cells[position as usize] = Cell::Unwritten;
        }
    }

    fn exit(&mut self, at: &mut Cursor, region: Region, state: &mut State) {
        let (Exit::Break(target, _) | Exit::Continue(target, _)) = at.f[region].exit else { return };
        // An exit to no frame leaves the array's scope.
        let Some(index) = self.frames.iter().rposition(|frame| frame.construct == target) else { return };
        let frame = &self.frames[index];
        if frame.carries {
            for &position in &frame.written {
                let value = self.element(at, state, position);
                at.f[region].exit.push_arg(value);
            }
            return;
        }
        self.write_back(at, state);
        if matches!(at.f[region].exit, Exit::Break(..)) {
            let Frame { written, unwritten, .. } = &mut self.frames[index];
            unwritten.extend(written.iter().filter(|&&position| state.cells[position as usize] == Cell::Unwritten));
        }
    }

    fn access(&mut self, at: &mut Cursor, inst: Inst, state: &mut State) {
        let op = at.f[inst].op;
        let args = at.f[inst].args.clone();
        if op.has_effect() {
            state.recent.clear();
        }
        if self.remains(at.f, inst) {
            return self.keep(at, inst, state);
        }
        match op {
            Op::ArrayGet(subscript) => {
                let count = at.f[inst].results.len() as u32;
                let values = match subscript.position(at.f, args[0]) {
                    Some(first) => self.elements(at, state, first, count),
                    None => {
                        let indices: Vec<u32> = subscript.indices().collect();
                        let mut tree = SelectTree { index: args[0], first: subscript.first, count, tests: [None; 32] };
                        self.select_among(at, state, &indices, &mut tree)
                    }
                };
                replace_results(at, inst, &values);
            }
            Op::ArraySet(subscript) => {
                let values = self.as_elements(at, &args[1..]);
                match subscript.position(at.f, args[0]) {
                    Some(first) => set_cells(state, first, values),
                    None => self.select_into(at, state, subscript, args[0], &values),
                }
            }
            _ => {
                let pattern = self.as_elements(at, &args);
                set_cells(state, 0, pattern.iter().copied().cycle().take(self.data.length as usize));
            }
        }
    }

    /// Keeps an access, unless it repeats a read.
    fn keep(&mut self, at: &mut Cursor, inst: Inst, state: &mut State) {
        let data = at.f[inst].clone();
        let is_same = |&earlier: &Inst| {
            let earlier = &at.f[earlier];
            earlier.op == data.op && earlier.args == data.args && earlier.results.len() == data.results.len()
        };
        if let Some(earlier) = state.recent.iter().copied().find(is_same) {
            let values = at.f[earlier].results.clone();
            return replace_results(at, inst, &values);
        }
        self.write_back(at, state);
        if !data.op.has_effect() {
            state.recent.drain(..state.recent.len().saturating_sub(RECENT_READS - 1));
            state.recent.push(inst);
        } else if self.has_cells() {
            let values = self.as_elements(at, &data.args[1..]);
            at.f[inst].args[1..].copy_from_slice(&values);
            state.cells.fill(Cell::Stored);
        }
        at.insts.push(inst);
    }

    /// Brings the array up to date.
    fn write_back(&self, at: &mut Cursor, state: &mut State) {
        let zero = at.f.constant(Type::I32, 0);
        for (position, cell) in (0..).zip(&mut state.cells) {
            if let Cell::Dirty(value) = *cell {
                let op = Op::ArraySet(Subscript::at(self.array, position));
                at.insts.push(at.f.new_inst(op, &[zero, value], at.location));
            }
            if let Cell::Dirty(value) | Cell::Clean(value) = *cell {
                *cell = if self.is_written_once { Cell::Clean(value) } else { Cell::Stored };
            }
        }
    }

    /// The value of one element, which is read from the array if need be.
    fn element(&self, at: &mut Cursor, state: &mut State, position: u32) -> Value {
        let cell = &mut state.cells[position as usize];
        match *cell {
            Cell::Clean(value) | Cell::Dirty(value) => value,
            Cell::Unwritten => at.f.constant(self.data.element, 0),
            Cell::Stored => {
                let zero = at.f.constant(Type::I32, 0);
                let value = at.emit(Op::ArrayGet(Subscript::at(self.array, position)), &[zero], self.data.element);
                *cell = Cell::Clean(value);
                value
            }
        }
    }

    fn elements(&self, at: &mut Cursor, state: &mut State, first: u32, count: u32) -> Values {
        (first..first + count).map(|position| self.element(at, state, position)).collect()
    }

    /// What a read gives after `values` are written. Registers hold narrow elements extended.
    fn as_elements(&self, at: &mut Cursor, values: &[Value]) -> Values {
        let as_element = |&value: &Value| match self.data.width {
            Width::Whole => value,
            Width::U8 => at.immediate(Op::And, value, 0xff),
            Width::U16 => at.immediate(Op::And, value, 0xffff),
            Width::I8 => at.emit(Op::SignExtendLow(8), &[value], Type::I32),
            Width::I16 => at.emit(Op::SignExtendLow(16), &[value], Type::I32),
        };
        values.iter().map(as_element).collect()
    }

    /// A read as a tree of selects, which halves the sorted `indices` by one bit at a time.
    fn select_among(&self, at: &mut Cursor, state: &mut State, indices: &[u32], tree: &mut SelectTree) -> Values {
        let lowest = indices[0];
        let Some(bit) = (lowest ^ indices[indices.len() - 1]).checked_ilog2() else {
            return self.elements(at, state, tree.first + lowest, tree.count);
        };
        let (clear, set) = indices.split_at(indices.partition_point(|index| index >> bit & 1 == 0));
        let if_clear = self.select_among(at, state, clear, tree);
        let if_set = self.select_among(at, state, set, tree);
        let is_set = *tree.tests[bit as usize].get_or_insert_with(|| {
            let masked = at.immediate(Op::And, tree.index, 1 << bit);
            let zero = at.f.constant(Type::I32, 0);
            at.compare(IntCondition::NotEqual, masked, zero)
        });
        let select = |(then, otherwise)| at.emit(Op::Select, &[is_set, then, otherwise], self.data.element);
        if_set.into_iter().zip(if_clear).map(select).collect()
    }

    /// A write as a select for each element that it may change.
    fn select_into(&self, at: &mut Cursor, state: &mut State, subscript: Subscript, index: Value, values: &[Value]) {
        for candidate in subscript.indices() {
            let constant = at.f.constant(Type::I32, candidate.into());
            let is_here = at.compare(IntCondition::Equal, index, constant);
            for (position, &value) in (subscript.first + candidate..).zip(values) {
                let old = self.element(at, state, position);
                let new = at.emit(Op::Select, &[is_here, value, old], self.data.element);
                state.cells[position as usize] = Cell::Dirty(new);
            }
        }
    }
}

/// A read of `count` elements from `first + index` on.
struct SelectTree {
    index: Value,
    first: u32,
    count: u32,
    /// Whether each bit of the index is set, so that there are only as many tests as bits.
    tests: [Option<Value>; 32],
}

fn set_cells(state: &mut State, first: u32, values: impl IntoIterator<Item = Value>) {
    state.cells[first as usize..].iter_mut().zip(values).for_each(|(cell, value)| *cell = Cell::Dirty(value));
}

/// Defines the results of a read that is dropped, as copies of `values`.
fn replace_results(at: &mut Cursor, read: Inst, values: &[Value]) {
    for (result, &value) in at.f[read].results.clone().into_iter().zip(values) {
        let copy = at.f.new_inst(Op::Select, &[], at.location);
        at.f.adopt_result(copy, result);
        at.f.replace_with_copy(copy, value);
        at.insts.push(copy);
    }
}

fn sorted(positions: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut positions: Vec<u32> = positions.collect();
    positions.sort_unstable();
    positions.dedup();
    positions
}
