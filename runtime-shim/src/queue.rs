//! The driver's queue behind a stream, and how far it is known to have got.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Error;
use crate::driver::{Driver, Handle, Idle, Owned, Resource};

/// A point in a queue: how many launches come before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position(u64);

pub(crate) struct Queue {
    queue: Owned,
    launched: AtomicU64,
    /// How many launches a wait has seen to their end.
    finished: AtomicU64,
}

impl Queue {
    pub fn new(driver: &Arc<dyn Driver>) -> Result<Queue, Error> {
        let queue = Owned::new(driver, Resource::Queue, driver.create_queue()?);
        Ok(Queue { queue, launched: AtomicU64::new(0), finished: AtomicU64::new(0) })
    }

    pub fn handle(&self) -> Handle {
        self.queue.handle
    }

    /// Counts a launch that has been queued, and gives the position after it.
    pub fn note_launch(&self) -> Position {
        Position(self.launched.fetch_add(1, Ordering::AcqRel) + 1)
    }

    /// The position after the launches so far.
    pub fn end(&self) -> Position {
        Position(self.launched.load(Ordering::Acquire))
    }

    /// A new event that happens when the present work is done.
    pub fn record(&self) -> Result<Owned, Error> {
        let driver = &self.queue.driver;
        Ok(Owned::new(driver, Resource::Event, driver.record(self.handle())?))
    }

    /// Holds later work back until `event`.
    pub fn hold(&self, event: &Owned) -> Result<(), Error> {
        self.queue.driver.hold(self.handle(), event.handle)
    }

    /// Waits for the present work.
    pub fn wait(&self) -> Result<(), Error> {
        let end = self.end();
        self.queue.driver.wait(Idle::Queue(self.handle()))?;
        self.note_passed(end);
        Ok(())
    }

    pub fn note_passed(&self, position: Position) {
        self.finished.fetch_max(position.0, Ordering::AcqRel);
    }

    /// Whether the launches before `position` are known to have finished. It does not wait.
    pub fn has_passed(&self, position: Position) -> Result<bool, Error> {
        if self.finished.load(Ordering::Acquire) >= position.0 {
            return Ok(true);
        }
        let end = self.end();
        let is_idle = self.queue.driver.is_idle(self.handle())?;
        if is_idle {
            self.note_passed(end);
        }
        Ok(is_idle)
    }
}
