//! The hazards of GFX9. For each, one instruction must follow another by some number of *wait states*.
//!
//! Every instruction counts as one wait state, and `s_nop` supplies those that are missing on the shortest path.

use smallvec::SmallVec;
use wavesmith_isa::{Chip, Class, Features, File, Flags, Format, Inst, Modifiers, Op, Part, Reg, Swizzle};

use super::clause::OpenClause;
use crate::codegen::flat::dataflow::{self, Analysis, Fact};
use crate::codegen::flat::registers::{EXEC, VCC};
use crate::codegen::flat::sequences::plain;
use crate::codegen::flat::stream::{Issue, Step, Stream};

pub fn insert_no_ops(stream: &mut Stream) {
    let remedies = dataflow::solve(stream, &WaitStates::new(stream.target.chip()));
    stream.rewrite(|index, step, output| {
        let Remedy { refresh_vccz, wait_states } = remedies[index];
        if refresh_vccz {
            output.emit(plain(Op::SMovB64, VCC, &[VCC.into()]));
        }
        if wait_states > 0 {
            output.emit(Inst::control(Op::SNop, u16::from(wait_states) - 1));
        }
        output.steps.push(step);
    });
}

/// What the first instruction of a hazard does with a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    VectorWrite,
    /// By a vector instruction or a load.
    VgprWrite,
    TranscendentalWrite,
    PartialWrite,
    DotWrite,
    AccumulatorMove,
    WideStoreData,
    ScalarWriteOfM0,
}

const CAUSES: usize = Cause::ScalarWriteOfM0 as usize + 1;

#[derive(Clone, Copy)]
enum Hazard {
    SgprToMemory,
    LaneSelect,
    DivFmasVcc,
    DppSource,
    DppExec,
    WideStoreData,
    MessageM0,
    SgprToVector,
    VgprToReadLane,
    ExecToLane,
    TranscendentalForwarding,
    PartialWriteForwarding,
    DotResult,
    SwapLanesSource,
    SwapLanesExec,
    AccumulatorSource,
    AccumulatorExec,
    AccumulatorReuse,
    AccumulatorToMemory,
}

impl Hazard {
    /// Each hazard of `chip`, with its cause and the wait states that it needs.
    fn all(chip: Chip) -> impl Iterator<Item = (Hazard, Cause, u8)> {
        let only = |applies: bool, wait_states: u8| if applies { wait_states } else { 0 };
        let cdna1 = chip.has(Features::ACCUMULATORS) && !chip.has(Features::CDNA2);
        let cdna3 = chip.has(Features::CDNA3);
        let cdna4 = chip.has(Features::CDNA4);
        let hazards = [
            (Hazard::SgprToMemory, Cause::VectorWrite, 5),
            (Hazard::LaneSelect, Cause::VectorWrite, 4),
            (Hazard::DivFmasVcc, Cause::VectorWrite, 4),
            (Hazard::DppSource, Cause::VgprWrite, 2),
            (Hazard::DppExec, Cause::VectorWrite, 5),
            (Hazard::WideStoreData, Cause::WideStoreData, if cdna3 { 2 } else { 1 }),
            (Hazard::MessageM0, Cause::ScalarWriteOfM0, 1),
            (Hazard::SgprToVector, Cause::VectorWrite, only(cdna3, 2)),
            (Hazard::VgprToReadLane, Cause::VectorWrite, only(cdna3, 1)),
            (Hazard::ExecToLane, Cause::VectorWrite, only(cdna3, 4)),
            (Hazard::TranscendentalForwarding, Cause::TranscendentalWrite, only(cdna3, 1)),
            (Hazard::PartialWriteForwarding, Cause::PartialWrite, only(cdna3, 1)),
            (Hazard::DotResult, Cause::DotWrite, only(chip.has(Features::CDNA2), 3)),
            (Hazard::SwapLanesSource, Cause::VectorWrite, only(cdna4, 2)),
            (Hazard::SwapLanesExec, Cause::VectorWrite, only(cdna4, 4)),
            (Hazard::AccumulatorSource, Cause::VectorWrite, only(cdna1, 2)),
            (Hazard::AccumulatorExec, Cause::VectorWrite, only(cdna1, 4)),
            (Hazard::AccumulatorReuse, Cause::VectorWrite, only(cdna1, 3)),
            (Hazard::AccumulatorToMemory, Cause::AccumulatorMove, only(cdna1, 2)),
        ];
        hazards.into_iter().filter(|&(_, _, wait_states)| wait_states > 0)
    }

    /// Whether `issue` can be the second instruction, whatever its registers.
    fn threatens(self, issue: &Issue) -> bool {
        let op = issue.inst.op;
        let reads_lane = matches!(op, Op::VReadlaneB32 | Op::VReadfirstlaneB32);
        match self {
            Hazard::SgprToMemory => op.is_vmem(),
            Hazard::LaneSelect => matches!(op, Op::VReadlaneB32 | Op::VWritelaneB32),
            Hazard::DivFmasVcc => matches!(op, Op::VDivFmasF32 | Op::VDivFmasF64),
            Hazard::DppSource | Hazard::DppExec => matches!(issue.inst.modifiers.swizzle, Swizzle::Dpp(_)),
            Hazard::WideStoreData | Hazard::SgprToVector | Hazard::PartialWriteForwarding => op.is_valu(),
            Hazard::MessageM0 => op == Op::SSendmsg,
            Hazard::VgprToReadLane => reads_lane,
            Hazard::ExecToLane => reads_lane || op == Op::VWritelaneB32,
            Hazard::TranscendentalForwarding => op.is_valu() && !op.is_transcendental(),
            Hazard::DotResult => op.is_valu() || op.is_vmem() || op.format() == Format::Ds,
            Hazard::SwapLanesSource | Hazard::SwapLanesExec => op.has(Flags::PERMUTES),
            Hazard::AccumulatorSource | Hazard::AccumulatorExec => op == Op::VAccvgprWriteB32,
            Hazard::AccumulatorReuse => matches!(op, Op::VAccvgprReadB32 | Op::VAccvgprWriteB32),
            Hazard::AccumulatorToMemory => op.is_vmem() || op.format() == Format::Ds,
        }
    }

    /// Whether `issue` completes the hazard, given what the first instruction did.
    fn involves(self, issue: &Issue, &Recent { reg, op, .. }: &Recent) -> bool {
        let Issue { inst, access, .. } = issue;
        match self {
            Hazard::SgprToMemory => reg.file == File::Exec || !reg.is_vector() && access.reads(reg),
            Hazard::LaneSelect => inst.srcs[1].reg().is_some_and(|lane| lane.overlaps(reg)),
            Hazard::DivFmasVcc => reg.file == File::Vcc,
            Hazard::DppExec | Hazard::ExecToLane | Hazard::SwapLanesExec | Hazard::AccumulatorExec => {
                reg.overlaps(EXEC)
            }
            Hazard::WideStoreData => access.writes(reg),
            Hazard::SgprToVector => !reg.is_vector() && access.reads(reg),
            // A dot product forwards its result, but only to the addend of the same operation.
            Hazard::DotResult if inst.op == op => inst.srcs[..2].contains(&reg.into()),
            Hazard::PartialWriteForwarding | Hazard::DotResult => access.reads(reg) || access.writes(reg),
            Hazard::AccumulatorReuse => reg.file == File::Agpr && (access.reads(reg) || access.writes(reg)),
            Hazard::MessageM0 | Hazard::TranscendentalForwarding => access.reads(reg),
            Hazard::DppSource
            | Hazard::VgprToReadLane
            | Hazard::SwapLanesSource
            | Hazard::AccumulatorSource
            | Hazard::AccumulatorToMemory => reg.is_vector() && access.reads(reg),
        }
    }
}

fn writes_part(inst: &Inst) -> bool {
    match inst.modifiers.swizzle {
        Swizzle::Sdwa(sdwa) => sdwa.dst != Part::Dword,
        // By the CDNA manuals, even the low half is not forwarded to the conversion that writes the high half.
        _ if inst.op.has(Flags::TO_FP8) => true,
        // LLVM stores the first `op_sel_hi` bit where it stores the `op_sel` bit of a result, and so takes a packed
        // operation for a partial write. We follow it.
        _ if inst.op.format() == Format::Packed => inst.modifiers.op_sel_hi & 1 != 0,
        _ => inst.modifiers.op_sel & Modifiers::RESULT_HIGH != 0,
    }
}

#[derive(Clone, Copy)]
struct Recent {
    cause: Cause,
    /// The first instruction's operation.
    op: Op,
    reg: Reg,
    /// How many wait states have passed since.
    age: u8,
}

impl Fact for Recent {
    fn covers(&self, other: &Recent) -> bool {
        let is_alike = self.cause == other.cause && (self.cause != Cause::DotWrite || self.op == other.op);
        is_alike && self.reg == other.reg && self.age <= other.age
    }
}

#[derive(Clone, Default)]
struct State {
    recent: SmallVec<[Recent; 16]>,
    clause: OpenClause,
    /// The hazard `StaleVccz`: half of VCC was written since all of it was.
    stale_vccz: bool,
}

#[derive(Clone, Copy, Default)]
struct Remedy {
    refresh_vccz: bool,
    wait_states: u8,
}

struct WaitStates {
    hazards: Vec<(Hazard, Cause, u8)>,
    /// For each cause, the most wait states that any hazard needs.
    lifetimes: [u8; CAUSES],
    may_replay: bool,
}

impl WaitStates {
    fn new(chip: Chip) -> WaitStates {
        let hazards: Vec<_> = Hazard::all(chip).collect();
        let mut lifetimes = [0; CAUSES];
        for &(_, cause, wait_states) in &hazards {
            lifetimes[cause as usize] = wait_states.max(lifetimes[cause as usize]);
        }
        WaitStates { hazards, lifetimes, may_replay: chip.may_replay() }
    }

    /// How many wait states must be inserted before `issue`.
    fn missing(&self, recent: &[Recent], issue: &Issue) -> u8 {
        let mut missing = 0;
        for &(hazard, cause, wait_states) in self.hazards.iter().filter(|entry| entry.0.threatens(issue)) {
            for open in recent.iter().filter(|open| open.cause == cause && hazard.involves(issue, open)) {
                missing = wait_states.saturating_sub(open.age).max(missing);
            }
        }
        missing
    }

    /// Ages what is recent by `wait_states`, and forgets what can no longer cause a hazard.
    fn pass(&self, state: &mut State, wait_states: u8) {
        state.recent.retain(|open| {
            open.age += wait_states;
            open.age < self.lifetimes[open.cause as usize]
        });
    }

    /// Notes each hazard that `issue` may be the first instruction of.
    fn record(&self, state: &mut State, issue: &Issue) {
        let inst = &issue.inst;
        let op = issue.inst.op;
        if matches!(op, Op::VAccvgprReadB32 | Op::VAccvgprWriteB32)
            && self.lifetimes[Cause::AccumulatorMove as usize] > 0
        {
            // The move also holds up the result of the vector instruction just before it.
            let previous = state.recent.iter().filter(|open| open.cause == Cause::VectorWrite && open.age == 1);
            let held: SmallVec<[_; 4]> =
                previous.map(|open| Recent { cause: Cause::AccumulatorMove, ..*open }).collect();
            state.recent.extend(held);
        }
        let mut note = |applies: bool, cause: Cause, reg: Reg| {
            if applies && self.lifetimes[cause as usize] > 0 {
                state.recent.push(Recent { cause, op, reg, age: 0 });
            }
        };
        for &reg in &issue.access.writes {
            note(op.is_valu(), Cause::VectorWrite, reg);
            note(reg.file == File::Vgpr, Cause::VgprWrite, reg);
            note(op.is_transcendental(), Cause::TranscendentalWrite, reg);
            note(reg.file == File::Vgpr && writes_part(inst), Cause::PartialWrite, reg);
            note(op.class() == Class::Dot, Cause::DotWrite, reg);
            note(op == Op::VAccvgprReadB32, Cause::AccumulatorMove, reg);
            note(reg == Reg::M0 && op.is_salu(), Cause::ScalarWriteOfM0, reg);
            if reg.file == File::Vcc {
                state.stale_vccz = reg != VCC;
            }
        }
        if matches!(op.class(), Class::VectorStore | Class::VectorAtomic)
            && let Some(data) = inst.srcs.get(1).and_then(|data| data.reg())
        {
            note(data.dwords > 2, Cause::WideStoreData, data);
        }
    }
}

impl Analysis for WaitStates {
    type State = State;
    type Remedy = Remedy;

    fn join(state: &mut State, other: &State) -> bool {
        state.clause.join(&other.clause)
            | dataflow::learn_all(&mut state.recent, &other.recent)
            | dataflow::raise(&mut state.stale_vccz, other.stale_vccz)
    }

    fn step(&self, state: &mut State, step: &Step) -> Remedy {
        let Step::Issue(issue) = step else { return Remedy::default() };
        let op = issue.inst.op;
        let tests_vccz = matches!(op, Op::SCbranchVccz | Op::SCbranchVccnz);
        let refresh_vccz = (tests_vccz || issue.settles) && std::mem::take(&mut state.stale_vccz);
        let mut wait_states = if issue.settles {
            let left = state.recent.iter().map(|open| self.lifetimes[open.cause as usize] - open.age - 1);
            left.max().unwrap_or(0)
        } else {
            self.missing(&state.recent, issue)
        };
        let is_replayed = self.may_replay && (op.format() == Format::Smem || op.is_vmem());
        if !is_replayed || wait_states > 0 {
            state.clause.close();
        }
        if is_replayed && state.clause.needs_break_before(issue) {
            wait_states = 1;
        }
        let own = if op == Op::SNop { (issue.inst.modifiers.simm16 & 7) as u8 + 1 } else { 1 };
        self.pass(state, u8::from(refresh_vccz) + wait_states + own);
        self.record(state, issue);
        Remedy { refresh_vccz, wait_states }
    }
}
