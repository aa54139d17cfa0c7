//! Keeps the uses of one piece of memory in the order in which the program made them, across streams.
//!
//! Rust's borrows order the calls but end before the work does. So memory remembers which queues may still be using
//! it, and a conflicting use first waits for them. Memory that stays on one stream never waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::Error;
use crate::driver::{Driver, Idle};
use crate::queue::Queue;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Access {
    fn conflicts_with(self, other: Access) -> bool {
        self.max(other) == Access::Write
    }
}

#[derive(Default)]
pub(crate) struct Usage {
    /// The last queue to write, if any, and those that have read since.
    users: Mutex<Vec<User>>,
    /// A raw pointer is out, so any queue may be a user.
    exposed: AtomicBool,
}

#[derive(Clone)]
struct User {
    queue: Arc<Queue>,
    access: Access,
}

impl Usage {
    pub fn expose(&self) {
        self.exposed.store(true, Ordering::Relaxed);
    }

    pub fn is_exposed(&self) -> bool {
        self.exposed.load(Ordering::Relaxed)
    }

    /// Makes `queue` wait for conflicting uses, and records this one. The device's submission lock is held from here
    /// until the use is queued.
    pub fn claim(&self, queue: &Arc<Queue>, access: Access) -> Result<(), Error> {
        let mut users = self.users.lock();
        let is_ours = |user: &User| Arc::ptr_eq(&user.queue, queue);
        if access == Access::Read && users.iter().any(is_ours) {
            return Ok(());
        }
        for user in users.iter().filter(|user| !is_ours(user) && user.access.conflicts_with(access)) {
            queue.hold(&user.queue.record()?)?;
        }
        if access == Access::Write {
            users.clear();
        }
        users.push(User { queue: queue.clone(), access });
        Ok(())
    }

    /// Blocks until the host may access the memory.
    pub fn wait(&self, driver: &dyn Driver, access: Access) -> Result<(), Error> {
        if self.is_exposed() {
            return driver.wait(Idle::Device);
        }
        let users = self.users.lock().clone();
        let mut conflicting = users.iter().filter(|user| user.access.conflicts_with(access));
        conflicting.try_for_each(|user| user.queue.wait())
    }
}
