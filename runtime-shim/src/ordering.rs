//! Keeps the uses of one piece of memory in the order in which the program made them, across streams.
//!
//! Rust's borrows order the calls but end before the work does. So memory remembers which queues may still be using
//! it, and a conflicting use first waits for them. Memory that stays on one stream never waits.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::Error;
use crate::queue::{Mark, Position, Queue};
use crate::queues::Queues;

/// How many dropped borrowed buffers [`Leftovers`] keeps apart. Beyond that the oldest are joined.
const MOST_LEFTOVERS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Default)]
pub(crate) struct Usage {
    state: Mutex<State>,
    /// A raw pointer is out, so any queue may be a user.
    exposed: AtomicBool,
}

#[derive(Clone, Default)]
struct State {
    /// The last queue to write, if any, and those that have read since. No queue is there twice.
    users: SmallVec<[User; 2]>,
    /// The end of the last fill. The program did not choose that queue, so nothing is to wait for its later work.
    fill: Option<Mark>,
}

#[derive(Clone)]
struct User {
    queue: Arc<Queue>,
    last_use: Position,
    last_write: Option<Position>,
    /// Whether the queue has been held behind the other users' writes.
    is_ordered: bool,
}

impl User {
    /// The end of its last use that conflicts with `access`.
    fn conflict_with(&self, access: Access) -> Option<Position> {
        if access == Access::Write { Some(self.last_use) } else { self.last_write }
    }

    fn holds_up(&self, access: Access) -> bool {
        self.conflict_with(access).is_some_and(|end| !self.queue.is_past(end))
    }

    fn is_done(&self) -> bool {
        self.queue.is_past(self.last_use)
    }
}

impl State {
    /// The mark of the last fill, if that is all that `access` has to wait for from `user`.
    fn only_fill(&self, user: &User, access: Access) -> Option<&Mark> {
        let end = user.conflict_with(access)?;
        self.fill.as_ref().filter(|fill| fill.is_at(&user.queue, end))
    }
}

impl Usage {
    /// Notes that the program has a raw pointer, and waits for the last fill, which the program has no way to order.
    pub fn expose(&self) {
        self.exposed.store(true, Ordering::Relaxed);
        let fill = self.state.lock().fill.clone();
        // A broken device fails its next call as well.
        let _ = fill.map(|fill| fill.wait());
    }

    pub fn is_exposed(&self) -> bool {
        self.exposed.load(Ordering::Relaxed)
    }

    /// Makes `queue` wait for conflicting uses, and records this one. The submission lock of the queue's device is held
    /// from here until the use is queued.
    pub fn claim(&self, queue: &Arc<Queue>, access: Access) -> Result<(), Error> {
        let state = &mut *self.state.lock();
        let position = queue.next();
        let is_ours = |user: &User| Arc::ptr_eq(&user.queue, queue);
        let is_ordered = state.users.iter().any(|user| is_ours(user) && user.is_ordered);
        if access == Access::Write || !is_ordered {
            for user in state.users.iter().filter(|user| !is_ours(user) && user.holds_up(access)) {
                match state.only_fill(user, access) {
                    Some(fill) => fill.hold(queue)?,
                    None => queue.hold_behind(&user.queue)?,
                }
            }
            state.users.retain(|user| is_ours(user) || access == Access::Read && !user.is_done());
        }
        let last_write = (access == Access::Write).then_some(position);
        match state.users.iter_mut().find(|user| is_ours(user)) {
            Some(ours) => {
                ours.last_use = position;
                ours.last_write = last_write.or(ours.last_write);
                ours.is_ordered = true;
            }
            None => state.users.push(User { queue: queue.clone(), last_use: position, last_write, is_ordered: true }),
        }
        Ok(())
    }

    /// Notes that the use which has just been claimed is a fill.
    pub fn note_fill(&self, end: Mark) {
        self.state.lock().fill = Some(end);
    }

    /// Blocks until the host may access the memory. Of a queue that used it, this waits for all the present work, so
    /// that a thread hears of the failures on its stream.
    pub fn wait(&self, queues: &Queues, access: Access) -> Result<(), Error> {
        if self.is_exposed() {
            queues.wait_for_device()?;
        }
        let state = self.state.lock().clone();
        for user in state.users.iter().filter(|user| user.conflict_with(access).is_some()) {
            match state.only_fill(user, access) {
                Some(fill) => fill.wait()?,
                None if user.queue.is_idle() => {}
                None => user.queue.wait()?,
            }
        }
        Ok(())
    }

    /// Blocks until no queue is known to use the memory, and forgets the users.
    pub fn finish(&mut self) -> Result<(), Error> {
        let state = self.state.get_mut();
        state.users.iter().filter(|user| !user.is_done()).try_for_each(|user| user.queue.wait())?;
        state.users.clear();
        Ok(())
    }

    /// Whether [`finish`](Self::finish) would return at once. It asks the driver, and does not wait.
    pub fn poll(&mut self) -> Result<bool, Error> {
        for user in &self.state.get_mut().users {
            if !user.queue.poll(user.last_use)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether no other queue than `queue` is known to have work on the memory.
    pub fn is_only_on(&mut self, queue: &Arc<Queue>) -> bool {
        self.state.get_mut().users.iter().all(|user| user.is_done() || Arc::ptr_eq(&user.queue, queue))
    }

    /// The same users, for the next owner of the memory, who has no raw pointer.
    pub fn into_next_owners(self) -> Usage {
        Usage { state: self.state, exposed: AtomicBool::new(false) }
    }

    /// Orders later uses after those of `other`, which stands for some of the same memory.
    pub fn adopt(&self, other: &Usage) {
        let theirs = other.state.lock().users.clone();
        let users = &mut self.state.lock().users;
        for user in theirs.into_iter().filter(|user| !user.is_done()) {
            match users.iter_mut().find(|ours| Arc::ptr_eq(&ours.queue, &user.queue)) {
                Some(ours) => {
                    ours.last_use = ours.last_use.max(user.last_use);
                    ours.last_write = ours.last_write.max(user.last_write);
                }
                None => users.push(user),
            }
        }
        users.retain(|user| !user.is_done());
        users.iter_mut().for_each(|user| user.is_ordered = false);
    }

    fn is_unused(&self) -> bool {
        self.state.lock().users.iter().all(User::is_done)
    }
}

/// The unfinished work on borrowed buffers that have been dropped. A program may borrow the same memory again, and
/// expects its work to stay in order.
#[derive(Default)]
pub(crate) struct Leftovers(Mutex<Vec<(Range<u64>, Usage)>>);

impl Leftovers {
    pub fn add(&self, addresses: Range<u64>, usage: &Usage) {
        let mut leftovers = self.0.lock();
        let kept = Usage::default();
        kept.adopt(usage);
        for (_, earlier) in leftovers.extract_if(.., |(earlier, _)| *earlier == addresses) {
            kept.adopt(&earlier);
        }
        leftovers.push((addresses, kept));
        leftovers.retain(|(_, usage)| !usage.is_unused());
        if leftovers.len() > MOST_LEFTOVERS {
            let (oldest, oldest_usage) = leftovers.remove(0);
            let (joined, joined_usage) = &mut leftovers[0];
            *joined = joined.start.min(oldest.start)..joined.end.max(oldest.end);
            joined_usage.adopt(&oldest_usage);
        }
    }

    /// Orders the uses of a new buffer at `addresses` after what is left there.
    pub fn pass_on(&self, addresses: &Range<u64>, heir: &Usage) {
        for (_, usage) in self.0.lock().iter().filter(|(left, _)| overlap(left, addresses)) {
            heir.adopt(usage);
        }
    }
}

pub(crate) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}
