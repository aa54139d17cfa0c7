//! The driver's queue behind a stream, and how far it is known to have got.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;

use crate::Error;
use crate::driver::{Driver, Handle, Idle, Owned, Resource};

/// How many events a queue keeps for its marks. Older marks then use the oldest that is left.
const MOST_MARKS: usize = 64;
/// How many of its dependencies a queue remembers. Forgetting one only makes it known later that some work is done.
const MOST_DEPENDENCIES: usize = 256;

/// A point in a queue: how many submissions come before it. A submission is a launch, a copy, a fill or a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position(u64);

/// It outlives its stream for as long as a buffer or a failure refers to it, but does not keep the driver's queue alive.
pub(crate) struct Queue {
    driver: Arc<dyn Driver>,
    handle: Handle,
    /// Read-locked while the handle is used by somebody who does not hold the stream.
    state: RwLock<State>,
    submitted: AtomicU64,
    /// How many submissions are known to have finished.
    finished: AtomicU64,
    /// An event that was recorded to find out how far the queue has got, and has not been seen to happen.
    probe: Mutex<Option<(Position, Arc<Owned>)>>,
    /// The events of the newest [`Mark`]s, in order.
    marks: Mutex<VecDeque<(Position, Arc<Owned>)>>,
    /// Those of the submissions that are not known to have finished, in order.
    dependencies: Mutex<VecDeque<Dependency>>,
}

/// The submission that ends at `held` starts only after `other` has passed `awaited`. So a wait for the one queue also
/// tells how far the other has got, without a call of the driver.
struct Dependency {
    held: Position,
    other: Weak<Queue>,
    awaited: Position,
}

enum State {
    Open,
    /// The stream is gone, and its handle may be too. The event follows its last work, unless that had finished.
    Closed(Option<Arc<Owned>>),
}

impl Queue {
    pub fn new(driver: &Arc<dyn Driver>, handle: Handle) -> Queue {
        Queue {
            driver: driver.clone(),
            handle,
            state: RwLock::new(State::Open),
            submitted: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            probe: Mutex::default(),
            marks: Mutex::default(),
            dependencies: Mutex::default(),
        }
    }

    /// For those who hold the stream.
    pub fn handle(&self) -> Handle {
        self.handle
    }

    /// A new event that happens when the present work is done. It is for those who hold the stream.
    pub fn record(&self) -> Result<Owned, Error> {
        Ok(Owned::new(&self.driver, Resource::Event, self.driver.record(self.handle)?))
    }

    /// Holds the submission that is being made, and later ones, back until `event`, which follows `awaited` in `other`.
    pub fn hold(&self, event: &Owned, other: &Arc<Queue>, awaited: Position) -> Result<(), Error> {
        self.driver.hold(self.handle, event.handle)?;
        let mut dependencies = self.dependencies.lock();
        if dependencies.len() == MOST_DEPENDENCIES {
            dependencies.pop_front();
        }
        dependencies.push_back(Dependency { held: self.next(), other: Arc::downgrade(other), awaited });
        Ok(())
    }

    /// Holds later work back until the present work of `other`, which may be another GPU's, is done.
    pub fn hold_behind(&self, other: &Arc<Queue>) -> Result<(), Error> {
        // Before the event, since another thread may be submitting.
        let end = other.end();
        other.event_at_end()?.map_or(Ok(()), |event| self.hold(&event, other, end))
    }

    /// The position after the submissions so far.
    pub fn end(&self) -> Position {
        Position(self.submitted.load(Ordering::Acquire))
    }

    /// The position after the submission that is being made.
    pub fn next(&self) -> Position {
        Position(self.end().0 + 1)
    }

    /// Counts a submission, all of whose work has been queued, and gives the position after it.
    pub fn advance(&self) -> Position {
        Position(self.submitted.fetch_add(1, Ordering::AcqRel) + 1)
    }

    /// Waits for the present work.
    pub fn wait(&self) -> Result<(), Error> {
        let end = self.end();
        // Recursive, so that a thread which waits to close the queue holds up nobody else.
        match &*self.state.read_recursive() {
            State::Open => self.driver.wait(Idle::Queue(self.handle))?,
            State::Closed(Some(last)) if !self.is_past(end) => self.driver.wait(Idle::Event(last.handle))?,
            State::Closed(_) => {}
        }
        self.note_passed(end);
        Ok(())
    }

    /// Notes that the work before `position` has finished, and so has all that it was held behind.
    pub fn note_passed(&self, position: Position) {
        let mut met = self.pass(position);
        while let Some(Dependency { other, awaited, .. }) = met.pop() {
            met.extend(other.upgrade().into_iter().flat_map(|other| other.pass(awaited)));
        }
    }

    /// Notes that this queue has passed `position`, and gives the dependencies that were met for that.
    fn pass(&self, position: Position) -> SmallVec<[Dependency; 4]> {
        self.finished.fetch_max(position.0, Ordering::AcqRel);
        let mut dependencies = self.dependencies.lock();
        std::iter::from_fn(|| dependencies.pop_front_if(|dependency| dependency.held <= position)).collect()
    }

    /// Whether the work before `position` is known to have finished. It calls no driver.
    pub fn is_past(&self, position: Position) -> bool {
        self.finished.load(Ordering::Acquire) >= position.0
    }

    pub fn is_idle(&self) -> bool {
        self.is_past(self.end())
    }

    /// As [`is_past`](Self::is_past), after asking the driver. It does not wait.
    ///
    /// It asks about an event and not the queue, since a queue that is kept busy is never idle.
    pub fn poll(&self, position: Position) -> Result<bool, Error> {
        let mut probe = self.probe.lock();
        while !self.is_past(position) {
            let (probed, event) = match probe.take() {
                Some(earlier) => earlier,
                None if position > self.end() => return Ok(false),
                None => {
                    let end = self.end();
                    let Some(event) = self.event_at_end()? else { return Ok(true) };
                    (end, event)
                }
            };
            if !self.is_past(probed) && !self.driver.has_happened(event.handle)? {
                *probe = Some((probed, event));
                return Ok(false);
            }
            self.note_passed(probed);
        }
        Ok(true)
    }

    /// Stops using the handle. Nothing more is submitted.
    pub fn close(&self) {
        let last = if self.is_idle() { Ok(None) } else { self.record().map(|event| Some(Arc::new(event))) };
        let last = last.unwrap_or_else(|_| {
            // A broken device fails its next call as well.
            let _ = self.wait();
            self.note_passed(self.end());
            None
        });
        *self.state.write() = State::Closed(last);
    }

    /// An event that happens when the present work is done, unless the queue is closed and idle.
    fn event_at_end(&self) -> Result<Option<Arc<Owned>>, Error> {
        match &*self.state.read_recursive() {
            State::Open => Ok(Some(Arc::new(self.record()?))),
            State::Closed(last) => Ok(last.clone().filter(|_| !self.is_idle())),
        }
    }
}

/// The end of one submission, which can be waited for without the queue's later work.
#[derive(Clone)]
pub(crate) struct Mark {
    queue: Arc<Queue>,
    position: Position,
}

impl Mark {
    /// Marks the submission that is being made, all of whose work has been queued.
    pub fn new(queue: &Arc<Queue>) -> Result<Mark, Error> {
        let position = queue.next();
        let event = Arc::new(queue.record()?);
        let mut marks = queue.marks.lock();
        marks.retain(|&(marked, _)| !queue.is_past(marked));
        if marks.len() == MOST_MARKS {
            marks.pop_front();
        }
        marks.push_back((position, event));
        Ok(Mark { queue: queue.clone(), position })
    }

    pub fn is_at(&self, queue: &Arc<Queue>, position: Position) -> bool {
        Arc::ptr_eq(&self.queue, queue) && self.position == position
    }

    /// Holds the later work of `queue` back until the submission has finished.
    pub fn hold(&self, queue: &Queue) -> Result<(), Error> {
        self.event().map_or(Ok(()), |event| queue.hold(&event, &self.queue, self.position))
    }

    /// Whether the submission has finished. It does not wait.
    pub fn poll(&self) -> Result<bool, Error> {
        let has_finished = self.event().map_or(Ok(true), |event| event.driver.has_happened(event.handle))?;
        if has_finished {
            self.queue.note_passed(self.position);
        }
        Ok(has_finished)
    }

    pub fn wait(&self) -> Result<(), Error> {
        if let Some(event) = self.event() {
            event.driver.wait(Idle::Event(event.handle))?;
            self.queue.note_passed(self.position);
        }
        Ok(())
    }

    /// The first event at or after the mark, unless the submission is known to have finished.
    fn event(&self) -> Option<Arc<Owned>> {
        let marks = self.queue.marks.lock();
        let (_, event) = marks.iter().find(|&&(marked, _)| marked >= self.position)?;
        (!self.queue.is_past(self.position)).then(|| event.clone())
    }
}
