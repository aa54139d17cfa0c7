//! Results that are used, or overwritten, before their wait.
//!
//! The simulator completes every access at once, but counts it as outstanding until a wait proves otherwise.

use crate::fault::Outcome;
use crate::registers::Register;
use crate::step::Step;

/// Accesses that complete in the order in which they were issued, except for `Scalar`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Queue {
    /// Vector loads; before GFX12 also samples, and on GFX9 also stores.
    Load,
    Store,
    Sample,
    Shared,
    Scalar,
}

pub(crate) const QUEUES: usize = 5;

/// How many accesses of each queue a wait leaves outstanding.
pub(crate) type Limits = [Option<u8>; QUEUES];

#[derive(Clone, Copy)]
struct Pending {
    /// Its position in its queue, from 1.
    ticket: u64,
    queue: Queue,
    is_sample: bool,
    address: u64,
}

pub(crate) struct Waits {
    issued: [u64; QUEUES],
    completed: [u64; QUEUES],
    /// The last load into each register.
    registers: Vec<Pending>,
    /// Whether that load may be outstanding. It spares most instructions a look at the larger table.
    is_suspect: Vec<bool>,
    /// Whether a load may follow another into the same register without a wait.
    loads_write_in_order: bool,
}

impl Waits {
    pub fn new(registers: Register, loads_write_in_order: bool) -> Waits {
        let idle = Pending { ticket: 0, queue: Queue::Load, is_sample: false, address: 0 };
        Waits {
            issued: [0; QUEUES],
            completed: [0; QUEUES],
            registers: vec![idle; registers.index()],
            is_suspect: vec![false; registers.index()],
            loads_write_in_order,
        }
    }

    pub fn reset(&mut self) {
        self.completed = self.issued;
    }

    #[inline]
    pub fn check(&mut self, step: &Step) -> Outcome {
        self.check_reads(&step.reads)?;
        for &register in &step.writes {
            if let Some(pending) = self.pending(register) {
                let is_ordered = match pending.queue {
                    Queue::Scalar => false,
                    Queue::Shared => true,
                    _ => self.loads_write_in_order && pending.is_sample == step.traits.is_sample,
                };
                if !(is_ordered && step.queue == Some(pending.queue)) {
                    let load = pending.address;
                    return Err(problem!(
                        MissingWait,
                        "{register} is overwritten before the wait for its load at {load:#x}"
                    ));
                }
            }
        }
        if let Some(queue) = step.queue {
            self.issued[queue as usize] += 1;
            let ticket = self.issued[queue as usize];
            for register in &step.writes {
                self.is_suspect[register.index()] = true;
                self.registers[register.index()] =
                    Pending { ticket, queue, is_sample: step.traits.is_sample, address: step.address };
            }
        }
        Ok(())
    }

    #[inline]
    pub fn check_reads(&mut self, reads: &[Register]) -> Outcome {
        for &register in reads {
            if let Some(Pending { address, .. }) = self.pending(register) {
                return Err(problem!(MissingWait, "{register} is read before the wait for its load at {address:#x}"));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn pending(&mut self, register: Register) -> Option<Pending> {
        let is_suspect = &mut self.is_suspect[register.index()];
        if !*is_suspect {
            return None;
        }
        let pending = self.registers[register.index()];
        *is_suspect = pending.ticket > self.completed[pending.queue as usize];
        is_suspect.then_some(pending)
    }

    pub fn wait(&mut self, limits: &Limits) {
        for (queue, limit) in limits.iter().enumerate() {
            if let Some(limit) = *limit {
                self.completed[queue] = self.completed[queue].max(self.issued[queue].saturating_sub(limit.into()));
            }
        }
    }
}
