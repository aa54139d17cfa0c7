//! Launches on a GPU that may yet panic.
//!
//! A kernel writes its panic to a record in its module, and the record does not say which launch wrote it. Copying the
//! record away after each launch would cost more than the launch. So a module is loaded several times, and each
//! [`Instance`] serves one batch of launches until its record has been read.
//!
//! A batch never mixes threads or streams. It takes a further launch if that repeats its first, with the same kernel and
//! memory, or if the thread has [`MOST_BATCHES`] of that program on that stream already. A panic then counts as the
//! failure of each launch in the batch.

use std::ops::Range;
use std::sync::Arc;

use super::reach::{Operand, Reach};
use super::report::{Origin, Thread};
use super::{Launched, Operands};
use crate::ordering::Access;
use crate::program::{Instance, Program};
use crate::queue::Position;

/// Each costs a loaded module, and a copy at the next wait.
const MOST_BATCHES: usize = 16;

pub(super) struct Batch {
    /// Of the first launch.
    pub origin: Origin,
    /// Of the last launch.
    pub end: Position,
    pub program: Arc<Program>,
    pub instance: Arc<Instance>,
    pub reach: Reach,
    /// Its record holds a panic, so it takes no more launches.
    pub has_panicked: bool,
    kernel: usize,
    /// Of the first launch, for as long as another can repeat it.
    operands: Option<Operands>,
}

impl Batch {
    pub fn new(origin: Origin, launched: &Launched<'_>, operands: Operands, instance: Arc<Instance>) -> Batch {
        let mut reach = Reach::default();
        reach.add_outputs(&operands);
        let end = origin.position;
        let program = launched.program.clone();
        let operands = Some(operands);
        Batch { origin, end, program, instance, reach, has_panicked: false, kernel: launched.kernel, operands }
    }

    /// A launch that writes a new buffer at the addresses of a freed one is no repeat.
    pub fn note_freed(&mut self, addresses: &Range<u64>) {
        let is_freed_output =
            |operand: &Operand| operand.access == Access::Write && addresses.contains(&operand.addresses.start);
        self.operands.take_if(|operands| operands.iter().any(is_freed_output));
    }

    /// The index of the batch that takes a launch, unless it is to begin its own.
    pub fn find(batches: &[Batch], thread: &Thread, launched: &Launched<'_>, operands: &[Operand]) -> Option<usize> {
        let mut count = 0;
        let mut newest = None;
        for (index, batch) in batches.iter().enumerate() {
            let is_same_program = Arc::ptr_eq(&batch.program, launched.program);
            if !is_same_program || !batch.origin.is(thread, launched.queue) || batch.has_panicked {
                continue;
            }
            if batch.kernel == launched.kernel && batch.operands.as_deref() == Some(operands) {
                return Some(index);
            }
            count += 1;
            newest = Some(index);
        }
        newest.filter(|_| count >= MOST_BATCHES)
    }
}
