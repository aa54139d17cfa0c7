//! GFX9's hazards: a producer and a consumer of one register, which a number of wait states must separate.

use super::matrix::Pipeline;
use crate::chip::Chip;
use crate::execute::access::{Direction, Route, Space};
use crate::execute::lanes::LaneOp;
use crate::execute::matrix::Numbers;
use crate::fault::Outcome;
use crate::registers::{Operand, Register};
use crate::step::{Action, Condition, Step, Unit};

/// What happened to a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    /// Written by a vector ALU instruction.
    VectorWrite,
    /// Written by anything else, or by an instruction that the [`Pipeline`] follows.
    OtherWrite,
    TranscendentalWrite,
    PartialWrite,
    /// Written by a conversion to 8-bit floats.
    Float8Write,
    AccumulatorRead,
    /// Read as the data of a store of more than 64 bits.
    WideStore,
}

impl Event {
    fn bit(self) -> u64 {
        1 << self as u32
    }
}

/// More wait states than any hazard needs.
const WINDOW: usize = 8;

struct Rule {
    hazard: &'static str,
    event: Event,
    register: Register,
    states: usize,
}

/// The distances that an instruction demands, and the events that it causes.
#[derive(Default)]
pub(crate) struct Spacing {
    rules: Vec<Rule>,
    events: Vec<(Event, Register)>,
    /// The kinds of its events, and the part of [`WaitStates::history`] that its rules look at.
    caused: u64,
    feared: u64,
    /// The wait states that it supplies.
    states: u32,
    /// Whether it writes all of VCC or half of it.
    vcc_words: usize,
    reads_vccz: bool,
    enters_pipeline: bool,
}

impl Spacing {
    pub fn of(step: &Step, chip: &Chip) -> Spacing {
        let reads_vccz =
            matches!(step.action, Action::Branch { condition: Condition::Test { register: Register::VCC, .. }, .. });
        let vcc_words = step.writes.iter().filter(|register| register.is_vcc()).count();
        let enters_pipeline = matches!(step.action, Action::Matrix(_)) || step.traits.dot.is_some() && chip.cdna >= 2;
        let rules = rules(step, chip);
        let events = if enters_pipeline { pipelined_events(step) } else { events(step) };
        let caused = events.iter().fold(0, |kinds, (event, _)| kinds | event.bit());
        let feared = rules
            .iter()
            .flat_map(|rule| (0..rule.states).map(|passed| rule.event.bit() << (8 * passed)))
            .fold(0, |all, bit| all | bit);
        let states = if let Action::Nothing(states) = step.action { states } else { 1 };
        Spacing { rules, events, caused, feared, states, vcc_words, reads_vccz, enters_pipeline }
    }
}

fn rules(step: &Step, chip: &Chip) -> Vec<Rule> {
    use Event::{AccumulatorRead, OtherWrite, PartialWrite, TranscendentalWrite, VectorWrite, WideStore};
    let (vectors, scalars): (Vec<Register>, Vec<Register>) =
        step.reads.iter().partition(|register| register.is_vector());
    let written: Vec<Register> = step.writes.iter().copied().filter(|register| register.is_vector()).collect();
    let exec = [Register::EXEC, Register::EXEC.plus(1)];
    let mut rules = Vec::new();
    let mut keep = |states: usize, event: Event, registers: &[Register], hazard: &'static str| {
        rules.extend(registers.iter().map(|&register| Rule { hazard, event, register, states }));
    };
    if step.unit == Unit::VectorMemory {
        keep(5, VectorWrite, &[&scalars[..], &exec].concat(), "SgprToMemory");
    }
    if chip.cdna == 1 && matches!(step.unit, Unit::VectorMemory | Unit::Shared) {
        keep(2, AccumulatorRead, &vectors, "AccumulatorToMemory");
    }
    if matches!(step.action, Action::Relative { .. }) {
        keep(1, OtherWrite, &[Register::M0], "MoveRelativeM0");
    }
    if matches!(&step.action, Action::Access(access) if matches!(access.route, Route::ToShared { .. })) {
        keep(1, OtherWrite, &[Register::M0], "DirectLoadM0");
    }
    if step.unit != Unit::Vector {
        return rules;
    }
    let is_cdna3 = chip.cdna >= 3;
    keep(if is_cdna3 { 2 } else { 1 }, WideStore, &written, "WideStoreData");
    match &step.action {
        Action::Lanes(LaneOp::Read { lane, .. }) if is_cdna3 || lane.is_some() => {
            if let Some(Operand::Register(lane)) = *lane {
                keep(4, VectorWrite, &[lane], "LaneSelect");
            }
            if is_cdna3 {
                keep(1, VectorWrite, &vectors, "VgprToReadLane");
            }
        }
        &Action::Lanes(LaneOp::Write { lane: Operand::Register(lane), .. }) => {
            keep(4, VectorWrite, &[lane], "LaneSelect")
        }
        Action::Lanes(LaneOp::SwapRuns { .. }) => {
            keep(2, VectorWrite, &vectors, "SwapLanesSource");
            keep(4, VectorWrite, &exec, "SwapLanesExec");
        }
        Action::Matrix(product) => {
            let [_, _, addend] = product.source_spans();
            for &register in &vectors {
                let states = match chip.cdna {
                    1 if addend.contains(&register.index()) => 1,
                    1 if register.0 >= Register::A0.0 => 3,
                    _ => 2,
                };
                keep(states, VectorWrite, &[register], "MatrixSource");
            }
            keep(4, VectorWrite, &exec, "MatrixExec");
        }
        Action::Vector(ops) if ops[0].swizzle.is_some() => {
            for event in [VectorWrite, OtherWrite] {
                keep(2, event, &[&vectors[..], &written].concat(), "DppSource");
            }
            keep(5, VectorWrite, &exec, "DppExec");
        }
        // Only `v_div_fmas` has a fourth source.
        Action::Vector(ops) if ops[0].sources.len() == 4 => {
            keep(4, VectorWrite, &[Register::VCC, Register::VCC.plus(1)], "DivFmasVcc")
        }
        _ => {}
    }
    if chip.cdna == 1 && !matches!(step.action, Action::Matrix(_)) {
        let is_accumulator = |register: &Register| register.0 >= Register::A0.0;
        if written.iter().any(is_accumulator) {
            keep(2, VectorWrite, &vectors, "AccumulatorSource");
            keep(4, VectorWrite, &exec, "AccumulatorExec");
        } else if vectors.iter().any(is_accumulator) {
            keep(3, VectorWrite, &vectors, "AccumulatorReuse");
        }
    }
    if is_cdna3 {
        keep(2, VectorWrite, &scalars, "SgprToVector");
        keep(1, PartialWrite, &vectors, "PartialWriteForwarding");
        if step.traits.gives_float8 {
            keep(1, Event::Float8Write, &written, "PartialWriteForwarding");
        }
        if !step.traits.is_transcendental {
            keep(1, TranscendentalWrite, &vectors, "TranscendentalForwarding");
        }
        if matches!(step.action, Action::Lanes(LaneOp::Read { .. } | LaneOp::Write { .. })) {
            keep(4, VectorWrite, &exec, "ExecToLane");
        }
    }
    rules
}

fn pipelined_events(step: &Step) -> Vec<(Event, Register)> {
    step.writes.iter().map(|&register| (Event::OtherWrite, register)).collect()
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
    if step.traits.gives_float8 {
        also(Event::Float8Write);
    }
    if step.reads.iter().any(|register| register.0 >= Register::A0.0) {
        also(Event::AccumulatorRead);
    }
    if let (Action::Access(access), Unit::VectorMemory) = (&step.action, step.unit) {
        let words = match access.direction {
            Direction::Load { .. } => 0,
            // Reading the scalar offset from a register gives the data its time.
            _ if matches!(access.space, Space::Buffer(buffer) if matches!(buffer.scalar_offset, Operand::Register(_))) => {
                0
            }
            Direction::Atomic { expected, .. } if expected != access.parts[0].1 => access.bytes / 2,
            _ => access.bytes / 4,
        };
        events.extend((0..words).filter(|_| words > 2).map(|word| (Event::WideStore, access.parts[0].1.plus(word))));
    }
    events
}

#[derive(Default)]
pub(crate) struct WaitStates<'a> {
    /// The wait states that have passed.
    clock: usize,
    /// The instruction that ended at each of the last few values of `clock`.
    recent: [Option<&'a Spacing>; WINDOW],
    /// Byte n: the kinds of event that lie n wait states back.
    history: u64,
    vccz_is_stale: bool,
    pipeline: Pipeline<'a>,
    /// See [`Options::lenient`](crate::Options::lenient).
    is_lenient: bool,
}

impl<'a> WaitStates<'a> {
    pub fn new(is_lenient: bool) -> WaitStates<'a> {
        WaitStates { is_lenient, ..WaitStates::default() }
    }

    #[inline]
    pub fn check(&mut self, step: &'a Step, chip: &Chip) -> Outcome {
        let spacing = &step.spacing;
        if self.history & spacing.feared != 0 {
            spacing.rules.iter().try_for_each(|rule| self.check_rule(rule))?;
        }
        if !self.pipeline.is_empty() {
            self.check_pipeline(step, chip)?;
        }
        if spacing.reads_vccz && self.vccz_is_stale {
            return Err(problem!(Hazard("StaleVccz"), "only half of vcc was written, which leaves vccz stale"));
        }
        if spacing.vcc_words != 0 {
            self.vccz_is_stale = spacing.vcc_words == 1;
        }
        self.clock += spacing.states as usize;
        self.history = self.history.unbounded_shl(8 * spacing.states) | spacing.caused;
        self.recent[self.clock % WINDOW] = Some(spacing);
        if spacing.enters_pipeline {
            self.pipeline.push(self.clock, step);
        }
        Ok(())
    }

    fn check_pipeline(&mut self, step: &Step, chip: &Chip) -> Outcome {
        self.pipeline.check(step, self.clock, chip)?;
        // An MFMA of `f64` hides the instruction before it from gfx90a's interlock.
        let is_access = matches!(step.unit, Unit::VectorMemory | Unit::Shared);
        let follows_double = self.pipeline.last_product(self.clock).is_some_and(|last| last.numbers == Numbers::Double);
        if chip.cdna == 2 && is_access && follows_double {
            for &register in step.reads.iter().filter(|register| register.is_vector()) {
                self.check_rule(&Rule {
                    hazard: "AcrossDoubleMatrix",
                    event: Event::VectorWrite,
                    register,
                    states: 2,
                })?;
            }
        }
        Ok(())
    }

    fn check_rule(&self, &Rule { hazard, event, register, states }: &Rule) -> Outcome {
        let is_producer = |passed: &usize| {
            self.history >> (8 * passed) & event.bit() != 0
                && self.recent[(self.clock - passed) % WINDOW]
                    .is_some_and(|earlier| earlier.events.contains(&(event, register)))
        };
        match (0..states).find(is_producer) {
            // The MFMA in between counts as one wait state, though it holds the next one up for all of its passes.
            Some(_)
                if self.is_lenient && hazard == "MatrixSource" && self.pipeline.last_product(self.clock).is_some() =>
            {
                Ok(())
            }
            // AMD's manuals ask for this wait state, and LLVM leaves it out.
            Some(_) if self.is_lenient && event == Event::Float8Write => Ok(()),
            Some(passed) => Err(problem!(Hazard(hazard), "{register} needs {states} wait states and has had {passed}")),
            None => Ok(()),
        }
    }
}
