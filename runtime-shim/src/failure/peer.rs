//! Follows failures through a copy from one device to another.
//!
//! The launch stays its own device's, which tells the launching thread and stream. The other device only learns that
//! some of its memory was computed from the launch's results, and that memory then gives the error too.

use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use super::reach::{Operand, Reach};
use super::report::{Origin, Thread, Wait};
use super::{Failures, Ledger};
use crate::Error;
use crate::ordering::Access;
use crate::queue::Queue;

/// The panics of a batch, set when it has ended.
pub(super) type Verdict = OnceLock<Vec<Error>>;

/// A batch that may yet panic.
#[derive(Clone)]
struct Suspect {
    /// Those of its device.
    home: Weak<Failures>,
    number: u64,
    verdict: Arc<Verdict>,
}

/// What the contents of some memory come from.
pub(crate) struct Ancestry {
    failures: Vec<Error>,
    suspects: Vec<Suspect>,
}

/// The memory of this device that a suspect's results have reached.
pub(super) struct Import {
    suspect: Suspect,
    /// Of the first copy.
    origin: Origin,
    pub reach: Reach,
}

impl Failures {
    /// The launches that have failed, or may yet, whose results have reached `addresses`.
    pub fn ancestry(self: &Arc<Failures>, addresses: &Range<u64>) -> Ancestry {
        let ledger = &mut *self.0.lock();
        let own = ledger.batches.iter_mut().filter(|batch| batch.reach.overlaps(addresses)).map(|batch| Suspect {
            home: Arc::downgrade(self),
            number: batch.origin.number,
            verdict: batch.verdict.get_or_insert_default().clone(),
        });
        let imported = ledger.imports.iter().filter(|import| import.reach.overlaps(addresses));
        let suspects = own.chain(imported.map(|import| import.suspect.clone())).collect();
        Ancestry { failures: ledger.reports.reaching(addresses), suspects }
    }

    /// Notes a copy on `queue` to `addresses`, from another device's memory with that `ancestry`.
    pub fn note_peer_copy(&self, ancestry: Ancestry, queue: &Arc<Queue>, addresses: Range<u64>) {
        let written = [Operand { addresses, access: Access::Write }];
        let mut ledger = self.0.lock();
        let origin = ledger.note_launch(Thread::current(), queue, &written);
        for error in ancestry.failures {
            ledger.reports.add_imported(origin.clone(), error, Reach::of_outputs(&written));
        }
        for suspect in ancestry.suspects {
            match ledger.imports.iter_mut().find(|import| Arc::ptr_eq(&import.suspect.verdict, &suspect.verdict)) {
                Some(import) => import.reach.add_outputs(&written),
                None => {
                    ledger.imports.push(Import { suspect, origin: origin.clone(), reach: Reach::of_outputs(&written) });
                }
            }
        }
        ledger.end_imports();
    }

    /// Has other devices find out about their panics that `wait` is concerned with.
    pub(super) fn examine_imports(&self, wait: &Wait<'_>) -> Result<(), Error> {
        let is_wanted = |import: &&Import| wait.is_for(&import.origin, &import.reach);
        let suspects = Vec::from_iter(self.0.lock().imports.iter().filter(is_wanted).map(|it| it.suspect.clone()));
        for Suspect { home, number, .. } in suspects {
            // A device that is gone has given all its verdicts.
            if let Some(home) = home.upgrade() {
                home.examine_all(|batch| batch.origin.number == number && batch.records.may_have_panicked())?;
            }
        }
        Ok(())
    }
}

impl Ledger {
    /// Drops the imports that have a verdict, and keeps their panics.
    pub(super) fn end_imports(&mut self) {
        for import in self.imports.extract_if(.., |import| import.suspect.verdict.get().is_some()) {
            for error in import.suspect.verdict.get().into_iter().flatten() {
                self.reports.add_imported(import.origin.clone(), error.clone(), import.reach.clone());
            }
        }
    }
}
