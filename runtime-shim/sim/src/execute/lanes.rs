//! Instructions that move values between lanes, or between a lane and a scalar register.

use crate::arithmetic::MAX_LANES;
use crate::fault::Outcome;
use crate::registers::{Bits, Lanes, Operand, Register, Registers, Vector};

#[derive(Clone, Copy)]
pub(crate) enum LaneOp {
    /// Without a lane, the first active one.
    Read {
        destination: Register,
        source: Register,
        lane: Option<Operand>,
    },
    Write {
        destination: Register,
        source: Operand,
        lane: Operand,
    },
    Gather {
        destination: Register,
        source: Register,
        pattern: Pattern,
        inactive: Inactive,
    },
    /// `ds_permute_b32`, within spans of `reach` lanes.
    Scatter {
        destination: Register,
        source: Register,
        address: Register,
        offset: u32,
        reach: usize,
    },
    /// Swaps the odd runs of `run` lanes in one register with the even runs in the other.
    SwapRuns {
        odd: Register,
        even: Register,
        run: usize,
    },
}

/// The lane that each lane reads.
#[derive(Clone, Copy)]
pub(crate) enum Pattern {
    /// `ds_bpermute_b32`, within spans of `reach` lanes.
    Addressed {
        address: Register,
        offset: u32,
        reach: usize,
    },
    /// `ds_swizzle_b32`.
    Swizzled(u16),
    /// Sixteen selectors within a row, or the neighbouring row.
    Selected {
        selectors: [Operand; 2],
        other_row: bool,
    },
    /// The same with a selector in each lane.
    SelectedPerLane {
        selectors: Register,
        other_row: bool,
    },
    OtherHalf,
}

/// What a lane gets from an inactive one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inactive {
    Value,
    Zero,
    Nothing,
}

impl LaneOp {
    pub fn execute(&self, registers: &mut Registers) -> Outcome {
        let exec = registers.exec();
        let chosen =
            |lane: Operand| Outcome::Ok(registers.uniform(lane, 1).deciding("a lane")? as usize % registers.lanes);
        match *self {
            LaneOp::Read { destination, source, lane } => {
                let lane = lane.map_or(Ok(Lanes(exec).next().unwrap_or(0)), chosen)?;
                let source = registers.vector(source);
                let undefined = (source.undefined >> lane & 1).wrapping_neg();
                registers.set_scalar(destination, 1, Bits { value: source.lanes[lane].into(), undefined });
            }
            LaneOp::Write { destination, source, lane } => {
                let (lane, bits) = (chosen(lane)?, registers.uniform(source, 1));
                // A lane mask that is parked here may be partly defined; only a wholly unwritten word stays undefined.
                let undefined = if bits.undefined as u32 == !0 { !0 } else { 0 };
                registers.set_vector(destination, 1 << lane, &[bits.value as u32; MAX_LANES], undefined);
            }
            LaneOp::Gather { destination, source, pattern, inactive } => {
                let (source, mut result, mut writing) = (registers.vector(source), ZERO, exec);
                for lane in Lanes(exec) {
                    let (from, is_undefined) = pattern.source_lane(registers, lane);
                    if exec >> from & 1 != 0 || inactive == Inactive::Value {
                        copy_lane(source, from, &mut result, lane);
                    } else if inactive == Inactive::Nothing {
                        writing &= !(1 << lane);
                    }
                    result.undefined |= u64::from(is_undefined) << lane;
                }
                registers.set_vector(destination, writing, &result.lanes, result.undefined);
            }
            LaneOp::Scatter { destination, source, address, offset, reach } => {
                let mut result = ZERO;
                for lane in Lanes(exec) {
                    let (to, is_undefined) = Pattern::Addressed { address, offset, reach }.source_lane(registers, lane);
                    if is_undefined {
                        return Err(problem!(Undefined in lane, "an unwritten register decides a lane"));
                    }
                    copy_lane(registers.vector(source), lane, &mut result, to);
                }
                registers.set_vector(destination, exec, &result.lanes, result.undefined);
            }
            LaneOp::SwapRuns { odd, even, run } => {
                let (old_odd, old_even) = (*registers.vector(odd), *registers.vector(even));
                for lane in Lanes(exec) {
                    let (from, to) = if lane & run != 0 { (&old_even, odd) } else { (&old_odd, even) };
                    copy_lane(from, lane ^ run, registers.vector_mut(to), lane);
                }
            }
        }
        Ok(())
    }
}

const ZERO: Vector = Vector { lanes: [0; MAX_LANES], undefined: 0 };

fn copy_lane(source: &Vector, from: usize, destination: &mut Vector, to: usize) {
    destination.lanes[to] = source.lanes[from];
    destination.undefined = destination.undefined & !(1 << to) | (source.undefined >> from & 1) << to;
}

impl Pattern {
    /// The lane, and whether an unwritten register chose it.
    fn source_lane(self, registers: &Registers, lane: usize) -> (usize, bool) {
        let own =
            |register| (registers.vector(register).lanes[lane], registers.vector(register).undefined >> lane & 1 != 0);
        let in_row = |column: usize, other_row: bool| (lane & !15 ^ usize::from(other_row) << 4) | column & 15;
        match self {
            Pattern::Addressed { address, offset, reach } => {
                let (address, is_undefined) = own(address);
                (lane & !(reach - 1) | (address.wrapping_add(offset) as usize / 4 % reach), is_undefined)
            }
            Pattern::Swizzled(pattern) => (lane & 32 | swizzled(pattern.into(), lane & 31), false),
            Pattern::Selected { selectors, other_row } => {
                let (bits, shift) = (registers.uniform(selectors[lane >> 3 & 1], 1), 4 * (lane & 7));
                (in_row((bits.value >> shift) as usize, other_row), bits.undefined >> shift & 15 != 0)
            }
            Pattern::SelectedPerLane { selectors, other_row } => {
                let (selector, is_undefined) = own(selectors);
                (in_row(selector as usize, other_row), is_undefined)
            }
            Pattern::OtherHalf => ((lane ^ 32) % registers.lanes, false),
        }
    }
}

fn swizzled(pattern: usize, lane: usize) -> usize {
    let (mask, second, third) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    match pattern {
        0xe000.. => ((lane as u8).reverse_bits() as usize >> 3 >> mask.count_ones()) | lane & mask,
        0xc000.. => lane & mask | (if third & 1 == 0 { lane + second } else { lane + 32 - second }) & !mask & 31,
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & mask | second) ^ third,
    }
}
