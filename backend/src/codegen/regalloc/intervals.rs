//! Live intervals: where each word is live, as spans of the blocks in layout order.
//!
//! Instruction `n` reads at point `2n` and writes at point `2n + 1`, so a result may take the register of an operand
//! that dies. An interval has holes in the blocks where its word is not live, such as the other arm of a branch.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;
use wavesmith_isa::Op;

use crate::codegen::hardware::Hardware;
use crate::machine::liveness::Liveness;
use crate::machine::{Inst, MachineFunction, Word};

pub type Point = u32;

/// From `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: Point,
    pub end: Point,
}

/// Each word's spans, in order and not touching.
pub type Intervals = SecondaryMap<Word, SmallVec<[Span; 2]>>;

pub fn intervals(machine: &MachineFunction, liveness: &Liveness, hardware: &Hardware) -> Intervals {
    let mut intervals = Intervals::with_capacity(machine.words.len());
    let mut add = |word: Word, start: Point, end: Point| match intervals[word].last_mut() {
        Some(later) if later.start <= end => later.start = start.min(later.start),
        _ => intervals[word].push(Span { start, end }),
    };
    // The walk goes backwards. For each word that is live at `point`, these say where its span ends and where it is
    // next read. `live_until` is 0 for any other word.
    let mut live_until: SecondaryMap<Word, Point> = SecondaryMap::with_capacity(machine.words.len());
    let mut next_read = live_until.clone();
    let mut live = Vec::new();
    let mut point: Point = machine.layout.iter().map(|&block| 2 * machine[block].insts.len() as Point).sum();

    for &block in machine.layout.iter().rev() {
        for &word in liveness.live_out(block) {
            live_until[word] = point;
            next_read[word] = point;
            live.push(word);
        }
        let together = |a: &Inst, b: &Inst| hardware.may_replay() && replay_together(a, b);
        for run in machine[block].insts.chunk_by(together).rev() {
            // After a page fault, the hardware may replay a whole run of adjacent loads. So no load of the run may
            // overwrite an address that the run reads.
            let run_end = point;
            for inst in run.iter().rev() {
                point -= 2;
                // A load writes even its unused results, at some time before the wait for the first result that is
                // used. Until then, those registers cannot be reused without a wait of their own.
                let is_live = |word: &Word| inst.is_plain_load() && live_until[*word] > 0;
                let arrival = inst.written().filter(is_live).map(|word| next_read[word]).min().unwrap_or(0);
                for word in inst.written() {
                    add(word, point + 1, std::mem::take(&mut live_until[word]).max(arrival).max(point + 2));
                }
                let outlasts_results = run.len() > 1 || inst.op().is_some_and(|op| hardware.writes_early(op));
                let tied = inst.srcs.last().filter(|_| outlasts_results && inst.is_tied(machine));
                for word in inst.read() {
                    let is_tied = tied.is_some_and(|source| source.words().any(|it| it == word));
                    let read_until = if outlasts_results && !is_tied { run_end } else { point + 1 };
                    if live_until[word] == 0 {
                        live.push(word);
                    }
                    live_until[word] = live_until[word].max(read_until);
                    next_read[word] = point + 1;
                }
            }
        }
        for word in live.drain(..) {
            let end = std::mem::take(&mut live_until[word]);
            if end > point {
                add(word, point, end);
            }
        }
    }
    for spans in intervals.values_mut() {
        spans.reverse();
    }
    intervals
}

fn replay_together(a: &Inst, b: &Inst) -> bool {
    a.is_plain_load() && b.is_plain_load() && a.op().map(Op::class) == b.op().map(Op::class)
}
