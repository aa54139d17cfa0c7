//! Launches on a GPU that may yet panic.
//!
//! A kernel writes its panic to a record in its module, and the record does not say which launch wrote it. Copying the
//! record away after each launch would cost more than the launch. So a module is loaded several times, and each
//! instance serves one batch of launches until they are known to have ended.
//!
//! A batch never mixes threads or streams. It takes a further launch if that repeats its first, with the same kernel and
//! memory, or if the thread has [`MOST_BATCHES`] of that program on that stream already. A panic then counts as the
//! failure of each launch in the batch. The replays of a graph make a batch of their own, with the graph's records.

use std::ops::Range;
use std::sync::Arc;

use super::peer::Verdict;
use super::reach::{Operand, Reach};
use super::records::Records;
use super::report::{Origin, Thread};
use super::{Launched, Operands};
use crate::Error;
use crate::ordering::Access;
use crate::program::Program;
use crate::queue::Position;

/// Each costs a loaded module.
const MOST_BATCHES: usize = 16;

pub(super) struct Batch {
    /// Of the first launch.
    pub origin: Origin,
    /// Of the last launch.
    pub end: Position,
    pub records: Arc<Records>,
    pub reach: Reach,
    /// Only once another device wants to know how it ends.
    pub verdict: Option<Arc<Verdict>>,
    /// `None` for a graph's replays.
    first: Option<FirstLaunch>,
}

struct FirstLaunch {
    program: Arc<Program>,
    kernel: usize,
    /// For as long as another launch can repeat it.
    operands: Option<Operands>,
}

impl Batch {
    pub fn of_replays(origin: Origin, operands: &[Operand], records: Arc<Records>) -> Batch {
        Batch { end: origin.position, origin, records, reach: Reach::of_outputs(operands), verdict: None, first: None }
    }

    pub fn of_launches(origin: Origin, launched: &Launched<'_>, operands: Operands, records: Records) -> Batch {
        let batch = Batch::of_replays(origin, &operands, Arc::new(records));
        let first =
            FirstLaunch { program: launched.program.clone(), kernel: launched.kernel, operands: Some(operands) };
        Batch { first: Some(first), ..batch }
    }

    /// Takes a further launch or replay.
    pub fn extend(&mut self, origin: &Origin, operands: &[Operand]) {
        self.end = origin.position;
        self.reach.add_outputs(operands);
    }

    /// Whether it is known to have finished without a panic. It calls no driver.
    pub fn is_sound(&self) -> bool {
        // In this order: a launch that ends after its flag was read may still have panicked.
        self.origin.queue.is_past(self.end) && !self.records.may_have_panicked()
    }

    /// Whether its end frees an instance of `program` for other launches, unless a graph that is alive keeps it.
    pub fn has_borrowed_from(&self, program: &Arc<Program>) -> bool {
        self.records.has_loan_from(program)
    }

    /// Tells other devices how it has ended.
    pub fn give_verdict(&self, panics: &[Error]) {
        if let Some(verdict) = &self.verdict {
            verdict.get_or_init(|| panics.into());
        }
    }

    /// A launch that writes a new buffer at the addresses of a freed one is no repeat.
    pub fn note_freed(&mut self, addresses: &Range<u64>) {
        let is_freed_output =
            |operand: &Operand| operand.access == Access::Write && addresses.contains(&operand.addresses.start);
        if let Some(first) = &mut self.first {
            first.operands.take_if(|operands| operands.iter().any(is_freed_output));
        }
    }

    /// The index of the batch that takes a launch, unless it is to begin its own.
    pub fn find(batches: &[Batch], thread: &Thread, launched: &Launched<'_>, operands: &[Operand]) -> Option<usize> {
        let mut count = 0;
        let mut newest = None;
        for (index, batch) in batches.iter().enumerate() {
            let Some(first) = &batch.first else { continue };
            let is_same_program = Arc::ptr_eq(&first.program, launched.program);
            if !is_same_program || !batch.origin.is(thread, launched.queue) || batch.records.is_dirty() {
                continue;
            }
            if first.kernel == launched.kernel && first.operands.as_deref() == Some(operands) {
                return Some(index);
            }
            count += 1;
            newest = Some(index);
        }
        newest.filter(|_| count >= MOST_BATCHES)
    }
}
