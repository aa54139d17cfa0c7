//! One wave: a copy of every value for each lane, and a stack of the constructs that it is in.

use std::iter::successors;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::array::Arrays;
use super::memory::read_argument;
use super::{Dispatch, Fault, Machine, Panic, coordinates};
use crate::ir::{Exit, Function, Inst, InstData, Op, Region, Type, Value, evaluate};

/// One value in every lane.
type Row = [u64; 64];
/// A bit for each lane.
type Mask = u64;

pub(super) struct Wave<'a> {
    function: &'a Function,
    dispatch: &'a Dispatch,
    group: [u32; 3],
    first_item: u32,
    rows: Vec<Row>,
    arrays: Arrays,
    active: Mask,
    frames: Vec<Frame>,
}

struct Frame {
    /// `None` for the kernel's body.
    construct: Option<Inst>,
    region: Region,
    next: usize,
    entered: Mask,
    /// The lanes that wait for the second arm of an `if`, or for the next iteration of a loop.
    waiting: Mask,
    finished: Mask,
    /// What a whole-wave body overwrote in the lanes that were off.
    saved: Vec<(Value, Row)>,
}

impl Frame {
    fn new(construct: Option<Inst>, region: Region, entered: Mask) -> Frame {
        Frame { construct, region, next: 0, entered, waiting: 0, finished: 0, saved: Vec::new() }
    }
}

fn lanes(mask: Mask) -> impl Iterator<Item = usize> {
    let rests = successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

fn first_lanes(count: u32) -> Mask {
    Mask::MAX >> (64 - count)
}

impl<'a> Wave<'a> {
    pub fn new(function: &'a Function, dispatch: &'a Dispatch, group: [u32; 3], first_item: u32) -> Wave<'a> {
        let active = first_lanes((dispatch.group_size.iter().product::<u32>() - first_item).min(dispatch.wave_size));
        let row = |index| [function.as_constant(Value::new(index)).unwrap_or(0); 64];
        let rows = (0..function.value_count()).map(row).collect();
        let frames = vec![Frame::new(None, function.body, active)];
        Wave { function, dispatch, group, first_item, rows, arrays: Arrays::default(), active, frames }
    }

    pub fn has_ended(&self) -> bool {
        self.frames.is_empty()
    }

    pub fn run_to_barrier(&mut self, machine: &mut Machine) -> Result<(), Fault> {
        let function = self.function;
        while let Some(frame) = self.frames.last_mut() {
            if self.active == 0 {
                self.resume_waiting_lanes();
                continue;
            }
            machine.steps_left = machine.steps_left.checked_sub(1).ok_or(Fault::StepLimit)?;
            let region = &function[frame.region];
            frame.next += 1;
            match region.insts.get(frame.next - 1) {
                None => self.exit(&region.exit),
                Some(&inst) if function[inst].op == Op::Barrier => break,
                Some(&inst) => match function[inst].op.regions().next() {
                    Some(first) => self.enter(inst, first),
                    None => self.execute(&function[inst], machine)?,
                },
            }
        }
        Ok(())
    }

    fn row(&self, value: Value) -> &Row {
        &self.rows[value.index()]
    }

    fn lanes_where(&self, condition: Value) -> Mask {
        lanes(self.active).map(|lane| self.row(condition)[lane] << lane).sum()
    }

    /// Copies all the values at once, in the lanes of `mask`.
    fn pass(&mut self, from: impl IntoIterator<Item = &'a Value>, to: &[Value], mask: Mask) {
        let rows: Vec<Row> = from.into_iter().map(|&value| *self.row(value)).collect();
        for (row, to) in rows.iter().zip(to) {
            lanes(mask).for_each(|lane| self.rows[to.index()][lane] = row[lane]);
        }
    }

    fn enter(&mut self, construct: Inst, region: Region) {
        let function = self.function;
        let args = &function[construct].args;
        let params = &function[region].params;
        let mut frame = Frame::new(Some(construct), region, self.active);
        match function[construct].op {
            Op::If(..) => {
                self.active = self.lanes_where(args[0]);
                frame.waiting = frame.entered & !self.active;
            }
            Op::WholeWave(_) => {
                self.active = first_lanes(self.dispatch.wave_size);
                frame.saved = self.lend_values(construct, region, frame.entered);
                self.pass(args.iter().skip(1).step_by(2), params, self.active);
                self.pass(args.iter().step_by(2), params, frame.entered);
            }
            _ => self.pass(args, params, self.active),
        }
        self.frames.push(frame);
    }

    /// Shows the first entering lane's values to the lanes that were off.
    fn lend_values(&mut self, construct: Inst, body: Region, entered: Mask) -> Vec<(Value, Row)> {
        let function = self.function;
        let mut used = function[construct].args.to_vec();
        function.for_each_inst(body, &mut |inst| used.extend(&function[inst].args));
        function.for_each_region(body, &mut |region| used.extend(function[region].exit.args()));
        let saved = used.iter().map(|&value| (value, *self.row(value))).collect();
        for value in used {
            let row = &mut self.rows[value.index()];
            lanes(!entered).for_each(|lane| row[lane] = row[entered.trailing_zeros() as usize]);
        }
        saved
    }

    fn exit(&mut self, exit: &'a Exit) {
        let function = self.function;
        let leaving = std::mem::take(&mut self.active);
        let (Exit::Break(target, args) | Exit::Continue(target, args)) = exit else { return };
        let frame = self.frames.iter_mut().rfind(|frame| frame.construct == Some(*target));
        let frame = frame.expect("an exit's target encloses it");
        let (arrived, receivers) = match exit {
            Exit::Continue(..) => (&mut frame.waiting, &function[frame.region].params),
            _ => (&mut frame.finished, &function[*target].results),
        };
        *arrived |= leaving;
        self.pass(args, receivers, leaving);
    }

    fn resume_waiting_lanes(&mut self) {
        let mut frame = self.frames.pop().expect("a running wave");
        if let Some(construct) = frame.construct
            && frame.waiting != 0
        {
            self.active = std::mem::take(&mut frame.waiting);
            let region = self.function[construct].op.regions().last().expect("a construct");
            return self.frames.push(Frame { region, next: 0, ..frame });
        }
        self.active = frame.finished & frame.entered;
        for (value, row) in frame.saved {
            self.rows[value.index()] = row;
        }
    }

    fn execute(&mut self, data: &InstData, machine: &mut Machine) -> Result<(), Fault> {
        let function = self.function;
        let types = |values: &[Value]| values.iter().map(|&value| function.type_of(value)).collect();
        let (arg_types, result_types): (SmallVec<[Type; 8]>, SmallVec<[Type; 8]>) =
            (types(&data.args), types(&data.results));
        // The longest access has an address and 16 words.
        let mut args = [0; 17];
        let mut results = [0; 16];
        let args = &mut args[..data.args.len()];
        let results = &mut results[..data.results.len()];
        let arg_values = data.args.as_slice();
        let result_values = data.results.as_slice();
        for lane in lanes(self.active) {
            for index in 0..args.len() {
                args[index] = self.row(arg_values[index])[lane];
            }
            match data.op {
                Op::Store(_) => machine.memory.access(data.op, args, &arg_types[1..], results)?,
                Op::Atomic(..) if results.is_empty() => {
                    machine.memory.access(data.op, args, &arg_types[1..], results)?
                }
                Op::Load(_) | Op::Atomic(..) => machine.memory.access(data.op, args, &result_types, results)?,
                Op::ArrayFill(_) | Op::ArrayGet(_) | Op::ArraySet(_) => {
                    self.arrays.access(function, data.op, lane, args, results)?;
                }
                Op::Image(fetch) => {
                    let image = self.dispatch.images.iter().find(|image| image.address == args[0]);
                    image.ok_or(Fault::NoImage(args[0]))?.fetch(fetch, [args[1], args[2]], results);
                }
                Op::PanicIf(site) if args[0] != 0 => {
                    self.active &= !(1 << lane);
                    machine.panics.push(Panic { global_id: self.global_id(lane), site, values: args[1..].to_vec() });
                }
                Op::SideExitIf if args[0] != 0 => self.active &= !(1 << lane),
                Op::TrapIf(site, comparison)
                    if args[0] != 0
                        && evaluate(Op::Compare(comparison), arg_types[1], &args[1..], Type::Bool) == Some(1) =>
                {
                    self.active &= !(1 << lane);
                    machine.panics.push(Panic { global_id: self.global_id(lane), site, values: Vec::new() });
                }
                Op::PanicIf(_) | Op::SideExitIf | Op::TrapIf(..) | Op::Fence(..) => {}
                Op::CountBelowLane => results[0] = (args[0] & ((1 << lane) - 1)).count_ones().into(),
                Op::Argument(offset) => {
                    let fault = || Fault::OutOfBounds { operation: data.op.to_string(), address: offset.into() };
                    results[0] = read_argument(&self.dispatch.arguments, offset, result_types[0]).ok_or_else(fault)?;
                }
                Op::AddressOf(object) => results[0] = machine.memory.address_of(object),
                Op::Ballot => results[0] = self.lanes_where(arg_values[0]),
                Op::ReadFirstLane => results[0] = self.row(arg_values[0])[self.active.trailing_zeros() as usize],
                Op::IsLaneActive => results[0] = self.active >> (args[0] % u64::from(self.dispatch.wave_size)) & 1,
                Op::Shuffle => {
                    let source = args[1] as usize % self.dispatch.wave_size as usize;
                    results[0] = if self.active >> source & 1 != 0 { self.row(arg_values[0])[source] } else { 0 };
                }
                op if args.is_empty() => results[0] = self.position(op, lane).into(),
                op => {
                    let bits = evaluate(op, arg_types[0], args, result_types[0]).expect("a pure operation");
                    results[0] = if let Op::Approximate(_) = op { self.skew(result_types[0], bits) } else { bits };
                }
            }
            for index in 0..results.len() {
                self.rows[result_values[index].index()][lane] = results[index];
            }
        }
        Ok(())
    }

    /// The hardware is good to one unit in the last place of an `f32`, for either type.
    fn skew(&self, ty: Type, bits: u64) -> u64 {
        let error = i64::from(self.dispatch.skew) << if ty == Type::F64 { 29 } else { 0 };
        let skewed = bits.wrapping_add_signed(error) & ty.mask();
        let is_normal =
            |bits| if ty == Type::F64 { ty.float(bits).is_normal() } else { (ty.float(bits) as f32).is_normal() };
        if is_normal(bits) && is_normal(skewed) { skewed } else { bits }
    }

    fn local_id(&self, mut lane: usize) -> [u32; 3] {
        let is_whole_wave = |inst: Inst| matches!(self.function[inst].op, Op::WholeWave(_));
        for frame in self.frames.iter().rev().filter(|frame| frame.construct.is_some_and(is_whole_wave)) {
            lane = if frame.entered >> lane & 1 != 0 { lane } else { frame.entered.trailing_zeros() as usize };
        }
        coordinates(self.first_item + lane as u32, self.dispatch.group_size)
    }

    fn global_id(&self, lane: usize) -> [u32; 3] {
        std::array::from_fn(|axis| self.group[axis] * self.dispatch.group_size[axis] + self.local_id(lane)[axis])
    }

    fn position(&self, op: Op, lane: usize) -> u32 {
        let Dispatch { groups, group_size, wave_size, .. } = *self.dispatch;
        match op {
            Op::LocalId(axis) => self.local_id(lane)[axis as usize],
            Op::GroupId(axis) => self.group[axis as usize],
            Op::GlobalId(axis) => self.global_id(lane)[axis as usize],
            Op::GroupSize(axis) => group_size[axis as usize],
            Op::GroupCount(axis) => groups[axis as usize],
            Op::GlobalSize(axis) => groups[axis as usize] * group_size[axis as usize],
            Op::LaneId => lane as u32,
            Op::WaveSize => wave_size,
            _ => unreachable!("`{op}` takes arguments"),
        }
    }
}
