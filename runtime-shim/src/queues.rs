//! All the queues of a device: opening them, destroying them once their work is done, and waiting for all.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::Error;
use crate::driver::{Driver, Handle, Idle, Owned, Resource};
use crate::queue::{Position, Queue};

pub(crate) struct Queues {
    driver: Arc<dyn Driver>,
    /// It stays open for as long as the device or any of its buffers lives.
    default: Arc<Queue>,
    entries: Mutex<Vec<Entry>>,
    waits_begun: AtomicU64,
    /// The highest number of a wait for the device that has ended.
    waits_ended: AtomicU64,
}

struct Entry {
    queue: Arc<Queue>,
    /// The driver's queue, unless it is borrowed. Destroying it waits for its work, so it stays until that is done.
    _owned: Option<Owned>,
    is_closed: bool,
}

/// Keeps a queue open. The clones of a stream share it.
pub(crate) struct OpenQueue {
    queues: Arc<Queues>,
    pub queue: Arc<Queue>,
    /// Given back after the queue has been closed.
    _borrowed: Option<Owned>,
}

/// The number of a wait for the whole device.
#[derive(Clone, Copy)]
pub(crate) struct DeviceWait(u64);

impl Entry {
    fn create(driver: &Arc<dyn Driver>) -> Result<Entry, Error> {
        let owned = Owned::new(driver, Resource::Queue, driver.create_queue()?);
        Ok(Entry { queue: Arc::new(Queue::new(driver, owned.handle)), _owned: Some(owned), is_closed: false })
    }
}

impl Queues {
    pub fn new(driver: &Arc<dyn Driver>) -> Result<Arc<Queues>, Error> {
        let entry = Entry::create(driver)?;
        Ok(Arc::new(Queues {
            driver: driver.clone(),
            default: entry.queue.clone(),
            entries: Mutex::new(vec![entry]),
            waits_begun: AtomicU64::new(0),
            waits_ended: AtomicU64::new(0),
        }))
    }

    pub fn default_queue(&self) -> &Arc<Queue> {
        &self.default
    }

    pub fn create(self: &Arc<Queues>) -> Result<OpenQueue, Error> {
        self.poll_closed();
        Ok(self.open(Entry::create(&self.driver)?, None))
    }

    /// Opens another library's queue.
    pub fn borrow(self: &Arc<Queues>, handle: Handle) -> Result<OpenQueue, Error> {
        self.driver.borrow_queue(handle)?;
        let entry = Entry { queue: Arc::new(Queue::new(&self.driver, handle)), _owned: None, is_closed: false };
        Ok(self.open(entry, Some(Owned::new(&self.driver, Resource::BorrowedQueue, handle))))
    }

    fn open(self: &Arc<Queues>, entry: Entry, borrowed: Option<Owned>) -> OpenQueue {
        let queue = entry.queue.clone();
        self.entries.lock().push(entry);
        OpenQueue { queues: self.clone(), queue, _borrowed: borrowed }
    }

    /// Waits for all work on the device, other libraries' included.
    pub fn wait_for_device(&self) -> Result<(), Error> {
        let number = self.waits_begun.fetch_add(1, Ordering::AcqRel) + 1;
        let ends: SmallVec<[(Arc<Queue>, Position); 8]> =
            self.entries.lock().iter().map(|entry| (entry.queue.clone(), entry.queue.end())).collect();
        self.driver.wait(Idle::Device)?;
        for (queue, end) in ends {
            queue.note_passed(end);
        }
        self.waits_ended.fetch_max(number, Ordering::AcqRel);
        Ok(())
    }

    /// The first wait for the device that includes all the present work.
    pub fn next_wait(&self) -> DeviceWait {
        DeviceWait(self.waits_begun.load(Ordering::Acquire) + 1)
    }

    /// Whether `wait` or a later one has ended.
    pub fn has_ended(&self, wait: DeviceWait) -> bool {
        self.waits_ended.load(Ordering::Acquire) >= wait.0
    }

    /// Destroys the queues of dropped streams whose work is known to be done.
    pub fn destroy_finished(&self) {
        let is_finished = |entry: &mut Entry| entry.is_closed && entry.queue.is_idle();
        let finished: Vec<Entry> = self.entries.lock().extract_if(.., is_finished).collect();
        // The list is unlocked by now.
        drop(finished);
    }

    /// As [`destroy_finished`](Self::destroy_finished), after asking the driver.
    fn poll_closed(&self) {
        let closed: Vec<Arc<Queue>> =
            self.entries.lock().iter().filter(|entry| entry.is_closed).map(|entry| entry.queue.clone()).collect();
        for queue in closed {
            // A broken device fails its next call as well.
            let _ = queue.poll(queue.end());
        }
        self.destroy_finished();
    }
}

impl Drop for OpenQueue {
    fn drop(&mut self) {
        self.queue.close();
        for entry in self.queues.entries.lock().iter_mut() {
            entry.is_closed |= Arc::ptr_eq(&entry.queue, &self.queue);
        }
        self.queues.poll_closed();
    }
}

impl Drop for Queues {
    /// Another device's buffer may still refer to one of the queues, after a copy between the two.
    fn drop(&mut self) {
        for entry in self.entries.get_mut().iter().filter(|entry| !entry.queue.is_idle()) {
            // A drop has nobody to report to.
            let _ = entry.queue.wait();
            entry.queue.note_passed(entry.queue.end());
        }
        self.default.close();
    }
}
