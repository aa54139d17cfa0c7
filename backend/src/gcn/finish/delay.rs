//! `s_delay_alu` on GFX11 and GFX12.
//!
//! An instruction that issues before its operands are ready stalls the ALU for every wave. The hint holds back only
//! its own wave. Results are the same without it, so each is given only where a stall is expected.

use smallvec::SmallVec;
use wavesmith_isa::{Class, Dependency, Format, Inst, Kind, Op, Reg};

use super::flow::{self, Analysis, Fact};
use super::program::{Issue, Program, Step};

/// The fields of the immediate: a dependency, how many instructions later the second applies, and the second.
const SKIP_SHIFT: u16 = 4;
const SECOND_SHIFT: u16 = 7;
const MAX_SKIP: usize = 5;

pub fn insert_delays(program: &mut Program) {
    let remedies = flow::solve(program, &Delays);
    // The position of a hint that has room for a second dependency.
    let mut half_full: Option<usize> = None;
    program.rewrite(|index, step, output| {
        let here = output.steps.len();
        match (remedies[index], half_full.filter(|hint| here - hint - 1 <= MAX_SKIP)) {
            ([0, _], _) => {}
            ([only, 0], Some(hint)) => {
                if let Step::Issue(issue) = &mut output.steps[hint] {
                    issue.inst.modifiers.simm16 |= ((here - hint - 1) as u16) << SKIP_SHIFT | only << SECOND_SHIFT;
                }
                half_full = None;
            }
            ([first, second], _) => {
                output.emit(Inst::control(Op::SDelayAlu, first | second << SECOND_SHIFT));
                half_full = (second == 0).then_some(here);
            }
        }
        if step.issue().is_none_or(|issue| issue.inst.op.class() == Class::Branch) {
            half_full = None;
        }
        output.steps.push(step);
    });
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Transcendental,
    Vector,
    Scalar,
}

/// The unit that executes `op`, and the cycles until its result can be used.
fn timing(op: Op) -> Option<(Unit, u8)> {
    Some(match op.class() {
        Class::Salu => (Unit::Scalar, 2),
        Class::SaluFloat => (Unit::Scalar, 4),
        Class::Valu => (Unit::Vector, 5),
        Class::Wide => (Unit::Vector, 6),
        Class::Multiply => (Unit::Vector, 8),
        Class::Double | Class::DoubleTranscendental => (Unit::Vector, 38),
        Class::Transcendental => (Unit::Transcendental, 10),
        _ => return None,
    })
}

/// A result that is still in a pipeline.
#[derive(Clone, Copy)]
struct Unready {
    unit: Unit,
    reg: Reg,
    cycles: u8,
    /// 1 for the unit's latest instruction, 2 for the one before, and so on.
    rank: u8,
}

impl Unready {
    /// How a hint names it, if one can.
    fn code(&self) -> Option<u8> {
        match self.unit {
            Unit::Vector => (self.rank <= 4).then_some(self.rank),
            Unit::Transcendental => (self.rank <= 3).then_some(4 + self.rank),
            Unit::Scalar => Some(8 + self.cycles),
        }
    }

    fn stalls(&self, issue: &Issue, unit: Unit) -> bool {
        if self.unit != Unit::Scalar && !self.reg.is_vector() {
            // The scalar unit waits for these without stalling, and lane masks are forwarded.
            let sources = issue.halves().flat_map(|half| half.srcs.iter().zip(half.op.srcs()));
            let mut data = sources.filter(|&(_, &kind)| kind != Kind::Mask).filter_map(|(src, _)| src.reg());
            return unit != Unit::Scalar && data.any(|reg| reg.overlaps(self.reg));
        }
        issue.access.reads(self.reg) && issue.inst.op != Op::VWritelaneB32
    }
}

impl Fact for Unready {
    fn covers(&self, other: &Unready) -> bool {
        self.unit == other.unit && self.reg == other.reg && self.cycles >= other.cycles && self.rank <= other.rank
    }
}

type Pipelines = SmallVec<[Unready; 12]>;

struct Delays;

impl Analysis for Delays {
    type State = Pipelines;
    /// Up to two dependencies, then zeros.
    type Remedy = [u16; 2];

    fn join(state: &mut Pipelines, other: &Pipelines) -> bool {
        flow::learn_all(state, other)
    }

    fn step(&self, state: &mut Pipelines, step: &Step) -> [u16; 2] {
        let Step::Issue(issue) = step else { return [0; 2] };
        let op = issue.inst.op;
        if issue.settles {
            state.clear();
        } else if op.is_vmem() || op.format() == Format::Ds || Dependency::VectorWritesVgpr.is_awaited_by(&issue.inst) {
            state.retain(|result| result.unit == Unit::Scalar);
        }
        let timing = timing(op);
        let (mut codes, mut hints, mut stall) = ([0; 2], 0, 0);
        if let Some((unit, _)) = timing {
            for source in [Unit::Transcendental, Unit::Vector, Unit::Scalar] {
                let needed = state.iter().filter(|it| it.unit == source && it.cycles > stall && it.stalls(issue, unit));
                let last = needed.min_by_key(|it| if source == Unit::Scalar { u8::MAX - it.cycles } else { it.rank });
                if let Some(&last) = last.filter(|_| hints < codes.len()) {
                    codes[hints] = last.code().map_or(0, u16::from);
                    (hints, stall) = (hints + 1, last.cycles);
                    // A vector pipeline finishes in order.
                    state.retain(|it| it.unit != source || source == Unit::Scalar || it.rank < last.rank);
                }
            }
        }
        let unit = timing.map(|(unit, _)| unit);
        state.retain(|result| {
            result.cycles = result.cycles.saturating_sub(stall + 1);
            result.rank += u8::from(Some(result.unit) == unit);
            result.cycles > 0 && result.code().is_some() && !issue.access.writes.contains(&result.reg)
        });
        if let Some((unit, latency)) = timing {
            state.extend(issue.access.writes.iter().map(|&reg| Unready { unit, reg, cycles: latency - 1, rank: 1 }));
        }
        codes
    }
}
