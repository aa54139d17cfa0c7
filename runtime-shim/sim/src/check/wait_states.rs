//! GFX9's hazards: a producer and a consumer of one register, which a number of wait states must separate.

use crate::chip::Chip;
use crate::execute::access::Direction;
use crate::execute::lanes::LaneOp;
use crate::fault::Outcome;
use crate::registers::{Operand, Register};
use crate::step::{Action, Condition, Step, Unit};

/// What happened to a register.
#[derive(Clone, Copy)]
enum Event {
    /// Written by a vector ALU instruction.
    VectorWrite,
    /// Written by anything else.
    OtherWrite,
    TranscendentalWrite,
    PartialWrite,
    AccumulatorRead,
    /// Read as the data of a store of more than 64 bits.
    WideStore,
}

const EVENTS: usize = 6;
/// More wait states than any hazard needs.
const FAR: u64 = 8;

struct Rule {
    hazard: &'static str,
    event: Event,
    register: Register,
    states: u64,
}

/// The distances that an instruction demands, and the events that it causes.
#[derive(Default)]
pub(crate) struct Spacing {
    rules: Vec<Rule>,
    events: Vec<(Event, Register)>,
    /// Whether it writes all of VCC or half of it.
    vcc_words: usize,
    reads_vccz: bool,
}

impl Spacing {
    pub fn of(step: &Step, chip: &Chip) -> Spacing {
        let reads_vccz =
            matches!(step.action, Action::Branch { condition: Condition::Test { register: Register::VCC, .. }, .. });
        let vcc_words = step.writes.iter().filter(|register| register.is_vcc()).count();
        Spacing { rules: rules(step, chip), events: events(step), vcc_words, reads_vccz }
    }
}

fn rules(step: &Step, chip: &Chip) -> Vec<Rule> {
    use Event::{AccumulatorRead, OtherWrite, PartialWrite, TranscendentalWrite, VectorWrite, WideStore};
    let (vectors, scalars): (Vec<Register>, Vec<Register>) =
        step.reads.iter().partition(|register| register.is_vector());
    let written: Vec<Register> = step.writes.iter().copied().filter(|register| register.is_vector()).collect();
    let exec = [Register::EXEC, Register::EXEC.plus(1)];
    let mut rules = Vec::new();
    let mut keep = |states: u64, event: Event, registers: &[Register], hazard: &'static str| {
        rules.extend(registers.iter().map(|&register| Rule { hazard, event, register, states }));
    };
    if step.unit == Unit::VectorMemory {
        keep(5, VectorWrite, &scalars, "ValuSgprToVmem");
    }
    if chip.cdna == 1 && matches!(step.unit, Unit::VectorMemory | Unit::Shared) {
        keep(2, AccumulatorRead, &vectors, "AccumulatorReadToMemory");
    }
    if matches!(step.action, Action::Relative { .. }) {
        keep(1, OtherWrite, &[Register::M0], "M0ToMoveRelative");
    }
    if step.unit != Unit::Vector {
        return rules;
    }
    let is_cdna3 = chip.cdna >= 3;
    keep(if is_cdna3 { 2 } else { 1 }, WideStore, &written, "WideStoreData");
    match &step.action {
        Action::Lanes(LaneOp::Read { lane, .. }) if is_cdna3 || lane.is_some() => {
            if let Some(Operand::Register(lane)) = *lane {
                keep(4, VectorWrite, &[lane], "ValuSgprToLaneSelect");
            }
            if is_cdna3 {
                keep(1, VectorWrite, &vectors, "ValuVgprToReadLane");
            }
        }
        &Action::Lanes(LaneOp::Write { lane: Operand::Register(lane), .. }) => {
            keep(4, VectorWrite, &[lane], "ValuSgprToLaneSelect")
        }
        Action::Lanes(LaneOp::SwapRuns { .. }) => keep(2, VectorWrite, &vectors, "ValuVgprToPermlane"),
        Action::Vector(ops) if ops[0].swizzle.is_some() => {
            for event in [VectorWrite, OtherWrite] {
                keep(2, event, &[&vectors[..], &written].concat(), "VgprToDpp");
            }
            keep(5, VectorWrite, &exec, "ValuExecToDpp");
        }
        // Only `v_div_fmas` has a fourth source.
        Action::Vector(ops) if ops[0].sources.len() == 4 => {
            keep(4, VectorWrite, &[Register::VCC, Register::VCC.plus(1)], "ValuVccToDivFmas")
        }
        _ => {}
    }
    if chip.cdna == 1 {
        let is_accumulator = |register: &Register| register.0 >= Register::A0.0;
        if written.iter().any(is_accumulator) {
            keep(2, VectorWrite, &vectors, "ValuToAccumulatorWrite");
            keep(4, VectorWrite, &exec, "ValuToAccumulatorWrite");
        } else if vectors.iter().any(is_accumulator) {
            keep(3, VectorWrite, &vectors, "AccumulatorWriteToRead");
        }
    }
    if is_cdna3 {
        keep(2, VectorWrite, &scalars, "ValuSgprToValu");
        keep(1, PartialWrite, &vectors, "PartialWriteForwarding");
        if !step.traits.is_transcendental {
            keep(1, TranscendentalWrite, &vectors, "TransForwarding");
        }
        if matches!(step.action, Action::Lanes(_)) {
            keep(4, VectorWrite, &exec, "ValuExecToLaneAccess");
        }
    }
    rules
}

fn events(step: &Step) -> Vec<(Event, Register)> {
    let write = if step.unit == Unit::Vector { Event::VectorWrite } else { Event::OtherWrite };
    let matters =
        |register: &&Register| step.unit == Unit::Vector || register.is_vector() || **register == Register::M0;
    let mut events: Vec<_> = step.writes.iter().filter(matters).map(|&register| (write, register)).collect();
    let mut also = |event: Event| events.extend(step.writes.iter().map(|&register| (event, register)));
    if step.traits.is_transcendental {
        also(Event::TranscendentalWrite);
    }
    if step.traits.writes_part {
        also(Event::PartialWrite);
    }
    if step.reads.iter().any(|register| register.0 >= Register::A0.0) {
        also(Event::AccumulatorRead);
    }
    if let (Action::Access(access), Unit::VectorMemory) = (&step.action, step.unit) {
        let words = match access.direction {
            Direction::Load { .. } => 0,
            Direction::Atomic { expected, .. } if expected != access.parts[0].1 => access.bytes / 2,
            _ => access.bytes / 4,
        };
        events.extend((0..words).filter(|_| words > 2).map(|word| (Event::WideStore, access.parts[0].1.plus(word))));
    }
    events
}

pub(crate) struct WaitStates {
    /// The wait states that have passed.
    clock: u64,
    /// For each register, the clock just after each event.
    last: Vec<[u64; EVENTS]>,
    vccz_is_stale: bool,
}

impl WaitStates {
    pub fn new(registers: Register) -> WaitStates {
        WaitStates { clock: FAR, last: vec![[0; EVENTS]; registers.index()], vccz_is_stale: false }
    }

    pub fn reset(&mut self) {
        self.clock += FAR;
        self.vccz_is_stale = false;
    }

    #[inline]
    pub fn check(&mut self, step: &Step) -> Outcome {
        let spacing = &step.spacing;
        for &Rule { hazard, event, register, states } in &spacing.rules {
            let passed = self.clock - self.last[register.index()][event as usize];
            if passed < states {
                return Err(problem!(Hazard(hazard), "{register} needs {states} wait states and has had {passed}"));
            }
        }
        if spacing.reads_vccz && self.vccz_is_stale {
            return Err(problem!(Hazard("StaleVccz"), "only half of vcc was written, which leaves vccz stale"));
        }
        if spacing.vcc_words != 0 {
            self.vccz_is_stale = spacing.vcc_words == 1;
        }
        self.clock += if let Action::Nothing(states) = step.action { states.into() } else { 1 };
        for &(event, register) in &spacing.events {
            self.last[register.index()][event as usize] = self.clock;
        }
        Ok(())
    }
}
