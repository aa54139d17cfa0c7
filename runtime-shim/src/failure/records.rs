//! Panic records that are on loan from their programs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;

use crate::Error;
use crate::program::{Instance, Program};

/// An instance of each of some programs: one for a launch, or those that a graph launches. They go back on drop.
#[derive(Default)]
pub(crate) struct Records {
    loans: SmallVec<[(Arc<Program>, Arc<Instance>); 1]>,
    /// One of them holds a panic, so they take no more launches until they have been cleared.
    is_dirty: AtomicBool,
}

impl Records {
    /// Adds an instance that has been taken from `program`.
    pub(super) fn add(&mut self, program: &Arc<Program>, instance: Arc<Instance>) {
        self.loans.push((program.clone(), instance));
    }

    pub fn is_empty(&self) -> bool {
        self.loans.is_empty()
    }

    pub(super) fn has_loan_from(&self, program: &Arc<Program>) -> bool {
        self.loans.iter().any(|(lender, _)| Arc::ptr_eq(lender, program))
    }

    /// The instance to launch for `program`, which is among these unless it cannot panic.
    pub fn instance_of<'a>(&'a self, program: &'a Arc<Program>) -> &'a Instance {
        let loan = self.loans.iter().find(|(lender, _)| Arc::ptr_eq(lender, program));
        loan.map_or(program.first_instance(), |(_, instance)| instance)
    }

    pub fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.loans.iter().map(|(_, instance)| &**instance)
    }

    pub(super) fn may_have_panicked(&self) -> bool {
        self.instances().any(Instance::may_have_panicked)
    }

    pub(super) fn read_panics(&self) -> Result<Vec<Error>, Error> {
        self.instances().filter_map(|instance| instance.read_panic().transpose()).collect()
    }

    pub(super) fn is_dirty(&self) -> bool {
        self.is_dirty.load(Ordering::Acquire)
    }

    pub(super) fn note_panic(&self) {
        self.is_dirty.store(true, Ordering::Release);
    }

    /// Empties the records, whose launches have finished.
    pub(super) fn clear(&self) -> Result<(), Error> {
        self.instances().filter(|instance| instance.may_have_panicked()).try_for_each(Instance::clear_panic)?;
        self.is_dirty.store(false, Ordering::Release);
        Ok(())
    }
}

impl Drop for Records {
    fn drop(&mut self) {
        if !self.is_dirty() {
            self.loans.drain(..).for_each(|(program, instance)| program.give_back(instance));
        }
    }
}
