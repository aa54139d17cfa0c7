//! Turns the accesses of arrays that go to shared memory into loads and stores.
//!
//! An area is a table of *cells*, with a column for each work-item of the group. A cell holds one element, or a word's
//! worth of narrow ones. Whatever rows the lanes of a wave choose, each stays in its own banks. No work-item touches
//! another's column, so no barrier is needed.
//!
//! ```text
//! x = array_get i      =>      x = load area + 4 * (i * columns + local_index)
//! ```

use cranelift_entity::SecondaryMap;

use super::choose::{Form, Plan};
use crate::ir::builder::{Cursor, Emit};
use crate::ir::pattern::Guard;
use crate::ir::{
    Access, Array, ArrayData, Axis, Exit, Function, Inst, IntCondition, Object, ObjectData, Op, Sign, Space, Subscript,
    Type, Value, Values, Width,
};

/// A fill of more rows than this is a loop, with about half as many in each iteration.
const MAX_UNROLLED_ROWS: u32 = 32;

pub(super) fn move_to_shared(f: &mut Function, plan: &Plan) {
    let Some(group_size) = f.signature.group_size.filter(|_| !plan.shared.is_empty()) else { return };
    let objects: Vec<Object> = plan
        .shared
        .iter()
        .map(|area| f.objects.push(ObjectData::Interleaved { size: area.column_bytes() * plan.columns }))
        .collect();
    let mut homes: SecondaryMap<Array, Option<Object>> = SecondaryMap::new();
    for &(array, form) in &plan.forms {
        if let Form::Shared(area) = form {
            homes[array] = Some(objects[area]);
        }
    }
    f.rewrite_lists(f.body, &mut |f, insts| {
        for inst in std::mem::take(insts) {
            let Some((array, object)) = f[inst].op.array().and_then(|array| Some((array, homes[array]?))) else {
                insts.push(inst);
                continue;
            };
            let data = f.arrays[array];
            let at = &mut Cursor { location: f[inst].location, f, insts };
            Column::new(at, data, object, group_size, plan.columns).access(at, inst);
        }
    });
}

/// The work-item's own part of an area.
#[derive(Clone, Copy)]
struct Column {
    data: ArrayData,
    object: Object,
    /// The address of its first cell.
    start: Value,
    row_bytes: u32,
}

impl Column {
    fn new(at: &mut Cursor, data: ArrayData, object: Object, group_size: [u32; 3], columns: u32) -> Column {
        let cell_bytes = data.element.bytes();
        let mut start = at.emit(Op::AddressOf(object), &[], Type::I32);
        let mut stride = cell_bytes;
        for (axis, size) in Axis::ALL.into_iter().zip(group_size).filter(|&(_, size)| size > 1) {
            let id = at.emit(Op::LocalId(axis), &[], Type::I32);
            let distance = at.immediate(Op::Mul, id, stride.into());
            start = at.binary(Op::Add, start, distance);
            stride *= size;
        }
        Column { data, object, start, row_bytes: cell_bytes * columns }
    }

    fn elements_in_cell(self) -> u32 {
        self.data.element.bytes() / self.data.element_bytes()
    }

    fn operand(self, offset: u32, width: Width) -> Access {
        let align = width.narrow_bytes().unwrap_or(self.data.element.bytes()) as u16;
        let object = Some(self.object);
        Access {
            space: Space::Shared,
            object,
            offset: offset as i32,
            align,
            width,
            read_only: false,
            volatile: false,
            non_temporal: false,
        }
    }

    fn access(self, at: &mut Cursor, inst: Inst) {
        let data = at.f[inst].clone();
        let (Op::ArrayGet(subscript) | Op::ArraySet(subscript)) = data.op else { return self.fill(at, &data.args) };
        let (address, first_offset) = self.locate(at, subscript, data.args[0]);
        let operands = (0..).map(|row| self.operand(first_offset + row * self.row_bytes, self.data.width));
        for (operand, &result) in operands.clone().zip(&data.results) {
            let load = at.f.new_inst(Op::Load(operand), &[address], at.location);
            at.f.adopt_result(load, result);
            at.insts.push(load);
        }
        for (operand, &value) in operands.zip(&data.args[1..]) {
            at.insts.push(at.f.new_inst(Op::Store(operand), &[address, value], at.location));
        }
    }

    /// The address of an access's first element, as a value and a constant offset.
    fn locate(self, at: &mut Cursor, subscript: Subscript, index: Value) -> (Value, u32) {
        let per_cell = self.elements_in_cell();
        let element_bytes = self.data.element_bytes();
        let offset_of = |position: u32| position / per_cell * self.row_bytes + position % per_cell * element_bytes;
        if let Some(position) = subscript.position(at.f, index) {
            return (self.start, offset_of(position));
        }
        if subscript.step.is_multiple_of(per_cell) {
            // Every index is the same distance into its cell.
            let rows = at.immediate(Op::Shr(Sign::Unsigned), index, per_cell.ilog2().into());
            let distance = at.immediate(Op::Mul, rows, self.row_bytes.into());
            return (at.binary(Op::Add, self.start, distance), offset_of(subscript.first));
        }
        let position = at.immediate(Op::Add, index, subscript.first.into());
        let row = at.immediate(Op::Shr(Sign::Unsigned), position, per_cell.ilog2().into());
        let to_row = at.immediate(Op::Mul, row, self.row_bytes.into());
        let in_cell = at.immediate(Op::And, position, (per_cell - 1).into());
        let to_element = at.immediate(Op::Mul, in_cell, element_bytes.into());
        let cell = at.binary(Op::Add, self.start, to_row);
        (at.binary(Op::Add, cell, to_element), 0)
    }

    /// Writes whole cells, so a last one that the array only partly uses gets more of the pattern.
    fn fill(self, at: &mut Cursor, pattern: &[Value]) {
        let cells = self.cells_of(at, pattern);
        let period = cells.len() as u32;
        let rows = self.data.length.div_ceil(self.elements_in_cell());
        let rows_in_iteration = (MAX_UNROLLED_ROWS / 2).next_multiple_of(period);
        let looped = if rows > MAX_UNROLLED_ROWS { rows - rows % rows_in_iteration } else { 0 };
        let store_rows = |at: &mut Cursor, address: Value, rows: std::ops::Range<u32>| {
            for row in rows {
                let store = Op::Store(self.operand(row * self.row_bytes, Width::Whole));
                at.insts.push(at.f.new_inst(store, &[address, cells[(row % period) as usize]], at.location));
            }
        };
        if looped > 0 {
            let body = at.f.new_region();
            let zero = at.f.constant(Type::I32, 0);
            let repeat = at.f.new_inst(Op::Loop(body), &[zero], at.location);
            at.insts.push(repeat);
            let distance = at.f.add_param(body, Type::I32);

            let mut insts = Vec::new();
            let inside = &mut Cursor { f: at.f, insts: &mut insts, location: at.location };
            let end = inside.f.constant(Type::I32, (looped * self.row_bytes).into());
            let condition = inside.compare(IntCondition::LessOrEqual(Sign::Unsigned), end, distance);
            let leaving = inside.f.exit_region(Exit::Break(repeat, Values::new()));
            inside.insts.push(inside.f.new_guard(Guard { condition, leaving }, repeat));
            let address = inside.binary(Op::Add, self.start, distance);
            store_rows(inside, address, 0..rows_in_iteration);
            let next = inside.immediate(Op::Add, distance, (rows_in_iteration * self.row_bytes).into());
            at.f[body].insts = insts;
            at.f[body].exit = Exit::Continue(repeat, Values::from_slice(&[next]));
        }
        store_rows(at, self.start, looped..rows);
    }

    /// A pattern of elements as a pattern of cells.
    fn cells_of(self, at: &mut Cursor, pattern: &[Value]) -> Values {
        let per_cell = self.elements_in_cell() as usize;
        if per_cell == 1 {
            return Values::from_slice(pattern);
        }
        let bits = 8 * u64::from(self.data.element_bytes());
        let mut elements = pattern.iter().copied().cycle();
        let cell = |_| {
            let zero = at.f.constant(Type::I32, 0);
            (0..per_cell as u64).zip(&mut elements).fold(zero, |cell, (index, element)| {
                let low = at.immediate(Op::And, element, (1 << bits) - 1);
                let placed = at.immediate(Op::Shl, low, index * bits);
                at.binary(Op::Or, cell, placed)
            })
        };
        (0..pattern.len()).map(cell).collect()
    }
}
