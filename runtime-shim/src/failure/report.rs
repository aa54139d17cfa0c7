//! Failures that are known, and which wait is told of which.

use std::ops::Range;
use std::sync::{Arc, Weak};

use super::reach::{Operand, Reach};
use crate::Error;
use crate::queue::{Position, Queue};

/// How many failures of one thread on one stream are kept apart. Beyond that the oldest are joined.
const MOST_KEPT: usize = 64;
/// How many different failures one error spells out.
const MOST_SHOWN: usize = 4;

/// A thread, which may have ended.
#[derive(Clone)]
pub(super) struct Thread(Weak<()>);

impl Thread {
    pub fn current() -> Thread {
        thread_local!(static ALIVE: Arc<()> = Arc::new(()));
        Thread(ALIVE.try_with(Arc::downgrade).unwrap_or_default())
    }

    fn has_ended(&self) -> bool {
        self.0.strong_count() == 0
    }
}

impl PartialEq for Thread {
    fn eq(&self, other: &Thread) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

/// Who made a launch, and where.
#[derive(Clone)]
pub(crate) struct Origin {
    pub(super) thread: Thread,
    pub(super) queue: Arc<Queue>,
    pub(super) position: Position,
    /// Its place among all the device's launches.
    pub(super) number: u64,
}

impl Origin {
    pub(super) fn is(&self, thread: &Thread, queue: &Arc<Queue>) -> bool {
        self.thread == *thread && Arc::ptr_eq(&self.queue, queue)
    }
}

/// What the host has just waited for.
pub(crate) enum Wait<'a> {
    Device,
    Stream(&'a Arc<Queue>),
    /// The launches of a queue up to a position.
    Event(&'a Arc<Queue>, Position),
    Memory(Range<u64>),
}

impl Wait<'_> {
    /// Whether the wait was for this launch or for its results.
    pub(super) fn is_for(&self, origin: &Origin, reach: &Reach) -> bool {
        match self {
            Wait::Device => true,
            Wait::Stream(queue) => Arc::ptr_eq(queue, &origin.queue),
            Wait::Event(queue, position) => Arc::ptr_eq(queue, &origin.queue) && origin.position <= *position,
            Wait::Memory(addresses) => reach.overlaps(addresses),
        }
    }
}

struct Failure {
    origin: Origin,
    error: Error,
    /// The memory that gives the error.
    reach: Reach,
    /// How many other failures were joined to it.
    joined: usize,
    heard_by_anyone: bool,
    heard_by_launcher: bool,
}

impl Failure {
    fn is_due(&self, wait: &Wait<'_>, thread: &Thread) -> bool {
        // An event clears no memory, so it would report the same failure every time.
        let would_clear = !self.reach.is_empty() && !matches!(wait, Wait::Event(..));
        let is_owed = self.origin.thread == *thread && !self.heard_by_launcher;
        is_owed || wait.is_for(&self.origin, &self.reach) && (would_clear || !self.heard_by_anyone)
    }

    fn note_heard(&mut self, wait: &Wait<'_>, thread: &Thread) {
        self.heard_by_anyone = true;
        self.heard_by_launcher |= self.origin.thread == *thread;
        match wait {
            Wait::Memory(addresses) => self.reach.report(addresses),
            Wait::Device | Wait::Stream(_) if wait.is_for(&self.origin, &self.reach) => self.reach = Reach::default(),
            _ => {}
        }
    }

    fn is_settled(&self) -> bool {
        self.heard_by_anyone && self.reach.is_empty() && (self.heard_by_launcher || self.origin.thread.has_ended())
    }
}

/// The failures that somebody has yet to hear of, in the order of their launches.
#[derive(Default)]
pub(super) struct Reports(Vec<Failure>);

impl Reports {
    pub fn add(&mut self, origin: Origin, error: Error, reach: Reach) {
        self.insert(Failure { origin, error, reach, joined: 0, heard_by_anyone: false, heard_by_launcher: false });
    }

    /// Adds another device's failure, which came here with the copy at `origin`. It is owed only to its memory.
    pub fn add_imported(&mut self, origin: Origin, error: Error, reach: Reach) {
        let is_alike = |failure: &&mut Failure| {
            failure.heard_by_launcher && failure.error == error && Arc::ptr_eq(&failure.origin.queue, &origin.queue)
        };
        match self.0.iter_mut().find(is_alike) {
            Some(failure) => failure.reach.absorb(&reach),
            None => {
                self.insert(Failure { origin, error, reach, joined: 0, heard_by_anyone: true, heard_by_launcher: true })
            }
        }
    }

    fn insert(&mut self, failure: Failure) {
        self.make_room(&failure.origin);
        let position = self.0.partition_point(|earlier| earlier.origin.number <= failure.origin.number);
        self.0.insert(position, failure);
    }

    /// The errors that `addresses` would give.
    pub fn reaching(&self, addresses: &Range<u64>) -> Vec<Error> {
        self.0.iter().filter(|failure| failure.reach.overlaps(addresses)).map(|failure| failure.error.clone()).collect()
    }

    /// Keeps a program that fails over and over, and never waits, from growing slower.
    fn make_room(&mut self, origin: &Origin) {
        let is_alike = |&index: &usize| self.0[index].origin.is(&origin.thread, &origin.queue);
        let alike: Vec<usize> = (0..self.0.len()).filter(is_alike).collect();
        if alike.len() < MOST_KEPT {
            return;
        }
        let second = self.0.remove(alike[1]);
        let first = &mut self.0[alike[0]];
        first.reach.absorb(&second.reach);
        first.joined += 1 + second.joined;
        first.heard_by_anyone &= second.heard_by_anyone;
        first.heard_by_launcher &= second.heard_by_launcher;
    }

    pub fn follow(&mut self, operands: &[Operand]) {
        for failure in &mut self.0 {
            failure.reach.follow(operands);
        }
    }

    pub fn forget(&mut self, addresses: &Range<u64>) {
        for failure in &mut self.0 {
            failure.reach.forget(addresses);
        }
    }

    /// Fails with all that `thread` is to hear after `wait`.
    pub fn tell(&mut self, wait: &Wait<'_>, thread: &Thread) -> Result<(), Error> {
        let mut due: Vec<&mut Failure> = self.0.iter_mut().filter(|failure| failure.is_due(wait, thread)).collect();
        // What was waited for comes first, and news before what has been heard.
        due.sort_by_key(|failure| (!wait.is_for(&failure.origin, &failure.reach), failure.heard_by_anyone));
        let error = summary(&due);
        for failure in due {
            failure.note_heard(wait, thread);
        }
        self.0.retain(|failure| !failure.is_settled());
        error.map_or(Ok(()), Err)
    }

    /// What nobody has heard of, which from now on counts as heard.
    pub fn take_unheard(&mut self) -> Option<Error> {
        let unheard: Vec<&mut Failure> = self.0.iter_mut().filter(|failure| !failure.heard_by_anyone).collect();
        let error = summary(&unheard);
        for failure in unheard {
            failure.heard_by_anyone = true;
        }
        error
    }
}

/// The first failure's error, followed by the others that differ from it.
fn summary(failures: &[&mut Failure]) -> Option<Error> {
    let mut errors = vec![&failures.first()?.error];
    let mut unshown = 0;
    for failure in failures {
        unshown += failure.joined;
        match (errors.contains(&&failure.error), errors.len() < MOST_SHOWN) {
            (true, _) => {}
            (false, true) => errors.push(&failure.error),
            (false, false) => unshown += 1,
        }
    }
    let mut message = errors[0].to_string();
    for error in &errors[1..] {
        message += &format!("\nanother launch failed too: {error}");
    }
    if unshown > 0 {
        message += &format!("\nand {unshown} more failed");
    }
    Some(Error::new(errors[0].kind(), message))
}
