//! Proving that a group will never end.
//!
//! A wave goes round for ever if it comes back to an instruction with the same values in the registers that decide its
//! path, and the memory that decides its path stays as it is. Other registers, such as a count of the turns, may change.
//! Nothing here guesses: a kernel that would end is never stopped.

use std::ops::Range;

use super::slice::{self, Executed, LaneSets};
use crate::registers::{Lanes, Register, Registers};
use crate::step::Action;

/// What a wave's next instructions depend on, besides its registers and memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Position {
    pub address: u64,
    pub subnormals: u8,
    pub indexed_operands: u8,
}

/// The memory that some cycles use. Offsets in shared memory and global addresses are mixed, which can only add overlaps.
#[derive(Clone, Default)]
pub(crate) struct Footprint {
    /// What has to stay as it is for the cycles to repeat.
    pub steady: Vec<Range<u64>>,
    /// What they change.
    pub changed: Vec<Range<u64>>,
    /// Whether some of the former is global memory, which another group may change.
    pub is_open_to_others: bool,
}

impl Footprint {
    pub fn add(&mut self, other: &Footprint) {
        self.steady.extend_from_slice(&other.steady);
        self.changed.extend_from_slice(&other.changed);
        self.is_open_to_others |= other.is_open_to_others;
    }

    /// Whether the cycles change nothing that has to stay as it is.
    pub fn is_stable(&self) -> bool {
        let steady = self.steady.iter().map(|span| (span.start, span.end, 0));
        let changed = self.changed.iter().map(|span| (span.start, span.end, 1));
        let mut spans: Vec<(u64, u64, usize)> = steady.chain(changed).collect();
        spans.sort_unstable();
        // How far the spans of each list have reached.
        let mut reaches = [0; 2];
        spans.into_iter().all(|(start, end, list)| {
            reaches[list] = reaches[list].max(end);
            reaches[1 - list] <= start
        })
    }
}

/// The instructions that one wave has executed since some moment, until they turn out to be a cycle.
pub(crate) struct Trace<'a> {
    start: Position,
    /// The registers at the start.
    registers: Registers,
    executed: Vec<Executed<'a>>,
    /// The lanes of each register that are known to decide the path from the start.
    deciding: LaneSets,
    cycle: Option<Footprint>,
}

impl<'a> Trace<'a> {
    /// The wave has the registers up to but excluding `end`.
    pub fn new(start: Position, registers: &Registers, end: Register) -> Trace<'a> {
        // M0 may displace any vector operand to any register.
        let lanes = if start.indexed_operands == 0 { 0 } else { u64::MAX };
        Trace {
            start,
            registers: registers.clone(),
            executed: Vec::new(),
            deciding: vec![lanes; end.index()],
            cycle: None,
        }
    }

    pub fn repeats(&self) -> bool {
        self.cycle.is_some()
    }

    /// Adds an instruction, which left the wave at `position` with `registers`.
    pub fn push(&mut self, executed: Executed<'a>, position: Position, registers: &Registers) {
        self.executed.push(executed);
        // Slicing is the slow part. Each slice that proves nothing adds a register that spares later ones.
        if position == self.start && self.agrees_with(registers) {
            let footprint = slice::of_cycle(&self.executed, registers.mask_words(), &mut self.deciding);
            self.cycle = self.agrees_with(registers).then_some(footprint);
        }
    }

    /// Whether the deciding registers hold what they held at the start.
    fn agrees_with(&self, now: &Registers) -> bool {
        let mut deciding = (0..).map(Register).zip(&self.deciding).filter(|&(_, &lanes)| lanes != 0);
        deciding.all(|(register, &lanes)| match register.is_vector() {
            true => Lanes(lanes).all(|lane| self.registers.lane(register, lane, 1) == now.lane(register, lane, 1)),
            false => self.registers.scalar(register, 1).value == now.scalar(register, 1).value,
        })
    }

    fn has_barrier(&self) -> bool {
        self.executed.iter().any(|executed| matches!(executed.step.action, Action::Barrier { .. }))
    }
}

/// The memory that a group's waves use, if each repeats itself or waits at a barrier for one that will never come.
///
/// `waves` are all that have not ended, each with whether it waits at a barrier. Their traces began at one moment.
pub(crate) fn cycles_of(waves: &[(&Trace, bool)]) -> Option<Footprint> {
    let is_parked = |&(trace, is_at_barrier): &(&Trace, bool)| is_at_barrier && trace.executed.is_empty();
    if !waves.iter().all(|wave| wave.0.repeats() || is_parked(wave)) {
        return None;
    }
    let blocks_barriers = waves.iter().any(|(trace, _)| trace.repeats() && !trace.has_barrier());
    if waves.iter().any(is_parked) && !blocks_barriers {
        return None;
    }
    let mut footprint = Footprint::default();
    waves.iter().filter_map(|(trace, _)| trace.cycle.as_ref()).for_each(|cycle| footprint.add(cycle));
    Some(footprint)
}
