//! Keeps the memory of a GPU's dropped buffers for later ones, since `hipMalloc` is slow and `hipFree` waits for the GPU.
//!
//! A block keeps the [`Usage`] of its last buffer, so the next buffer's first write is ordered after that buffer's work
//! like any other write. A raw pointer can be used on streams that we do not know, so a block that had one is
//! *quarantined* until the next wait for the whole device.
//!
//! HIP's own pools, behind `hipMallocAsync`, know only the stream on which a block is freed.
//!
//! The simulator keeps nothing: it finds stray accesses because no address is used twice.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::driver::{Driver, Owned, Resource};
use crate::ordering::Usage;
use crate::queue::Queue;
use crate::queues::{DeviceWait, Queues};
use crate::{Error, ErrorKind};

/// The least and the most that a block's size is rounded up to a multiple of.
const FINEST_STEP: usize = 4 << 10;
const COARSEST_STEP: usize = 2 << 20;
/// How many blocks a request looks at.
const MOST_CANDIDATES: usize = 32;
/// A request that finds this many blocks, each of which it would have to wait for, waits instead of allocating another.
const MOST_BUSY: usize = 8;

/// The pools of all devices, since two devices may be the same GPU.
static POOLS: Mutex<Vec<Weak<Pool>>> = Mutex::new(Vec::new());

pub(crate) struct Pool {
    driver: Arc<dyn Driver>,
    queues: Arc<Queues>,
    /// The most bytes that it keeps. Other libraries cannot ask for them back.
    limit: usize,
    spares: Mutex<Spares>,
    /// Held while blocks are freed, so that a thread which needs their memory does not give up before it is back.
    releasing: Mutex<()>,
}

/// One of the driver's allocations.
pub(crate) struct Block {
    memory: Owned,
    size: usize,
}

/// Who will first write a new buffer.
#[derive(Clone, Copy)]
pub(crate) enum Writer<'a> {
    /// It can wait for other queues without blocking the host.
    Queue(&'a Arc<Queue>),
    Host,
}

#[derive(Default)]
struct Spares {
    /// The oldest of each size first. No list is empty.
    by_size: BTreeMap<usize, VecDeque<Spare>>,
    bytes: usize,
}

struct Spare {
    block: Block,
    usage: Usage,
    quarantined_until: Option<DeviceWait>,
}

impl Block {
    pub fn address(&self) -> u64 {
        self.memory.handle.0
    }
}

/// `size` rounded up by at most an eighth, so that buffers of similar sizes take each other's blocks.
fn block_size(size: usize) -> usize {
    size.next_multiple_of((size.next_power_of_two() / 16).clamp(FINEST_STEP, COARSEST_STEP))
}

impl Pool {
    pub fn new(driver: &Arc<dyn Driver>, queues: &Arc<Queues>) -> Arc<Pool> {
        let total = driver.capacity().ok().map(|capacity| capacity.total).filter(|&total| total > 0);
        let limit = total.map_or(usize::MAX, |total| total / 2);
        let pool = Arc::new(Pool {
            driver: driver.clone(),
            queues: queues.clone(),
            limit,
            spares: Mutex::default(),
            releasing: Mutex::default(),
        });
        if driver.is_asynchronous() {
            let mut pools = POOLS.lock();
            pools.retain(|pool| pool.strong_count() > 0);
            pools.push(Arc::downgrade(&pool));
        }
        pool
    }

    /// A block of at least `size` bytes, which is not 0, and the work on it that a queue has yet to be ordered after.
    pub fn take(&self, size: usize, writer: Writer<'_>) -> Result<(Block, Usage), Error> {
        if !self.driver.is_asynchronous() {
            return Ok((self.allocate(size)?, Usage::default()));
        }
        let size = block_size(size);
        let Some(mut spare) = self.choose(size, writer)? else {
            return Ok((self.grow(size)?, Usage::default()));
        };
        if self.is_quarantined(&spare) {
            self.queues.wait_for_device()?;
        }
        if matches!(writer, Writer::Host) {
            spare.usage.finish()?;
        }
        Ok((spare.block, spare.usage))
    }

    /// Takes a block back, with the work that may still use it.
    pub fn give_back(&self, block: Block, usage: Usage) {
        if !self.driver.is_asynchronous() {
            return;
        }
        let quarantined_until = usage.is_exposed().then(|| self.queues.next_wait());
        let mut spares = self.spares.lock();
        spares.bytes += block.size;
        let list = spares.by_size.entry(block.size).or_default();
        list.push_back(Spare { block, usage: usage.into_next_owners(), quarantined_until });
        let is_too_full = spares.bytes > self.limit;
        drop(spares);
        if is_too_full {
            // A drop has nobody to report to, and a broken device fails its next call as well.
            let _ = self.release();
        }
    }

    /// The bytes that it keeps.
    pub fn bytes(&self) -> usize {
        self.spares.lock().bytes
    }

    /// Frees all that it keeps, after waiting for the device.
    pub fn release(&self) -> Result<(), Error> {
        let _releasing = self.releasing.lock();
        let spares = std::mem::take(&mut *self.spares.lock());
        if spares.bytes == 0 {
            return Ok(());
        }
        self.queues.wait_for_device()?;
        // Another GPU may be copying from a block.
        spares.by_size.into_values().flatten().try_for_each(|mut spare| spare.usage.finish())
    }

    /// Removes the best spare for a request, unless a new block is better.
    fn choose(&self, size: usize, writer: Writer<'_>) -> Result<Option<Spare>, Error> {
        let mut spares = self.spares.lock();
        let lists = spares.by_size.range_mut(size..=size + size / 4).map(|(_, list)| list);
        let mut ready = None;
        let mut behind_other_queues = None;
        let mut oldest = None;
        let mut candidates = 0;
        for (index, spare) in lists.flat_map(|list| list.iter_mut().enumerate()).take(MOST_CANDIDATES) {
            let place = (spare.block.size, index);
            oldest.get_or_insert(place);
            candidates += 1;
            if self.is_quarantined(spare) {
                continue;
            }
            let is_ready = match writer {
                Writer::Queue(queue) => {
                    behind_other_queues.get_or_insert(place);
                    spare.usage.is_only_on(queue)
                }
                Writer::Host => spare.usage.poll()?,
            };
            if is_ready {
                ready = Some(place);
                break;
            }
        }
        let chosen = ready.or(behind_other_queues).or(oldest.filter(|_| candidates >= MOST_BUSY));
        Ok(chosen.and_then(|(size, index)| spares.remove(size, index)))
    }

    fn is_quarantined(&self, spare: &Spare) -> bool {
        spare.quarantined_until.is_some_and(|wait| !self.queues.has_ended(wait))
    }

    /// A new block. Under pressure, what is kept goes back first.
    fn grow(&self, size: usize) -> Result<Block, Error> {
        let kept = self.bytes();
        if kept > 0 && self.driver.capacity().is_ok_and(|memory| memory.total > 0 && memory.free < size + kept) {
            self.release()?;
        }
        match self.allocate(size) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                self.pools_of_this_gpu().iter().try_for_each(|pool| pool.release())?;
                self.allocate(size)
            }
            outcome => outcome,
        }
    }

    fn allocate(&self, size: usize) -> Result<Block, Error> {
        Ok(Block { memory: Owned::new(&self.driver, Resource::Memory, self.driver.allocate(size)?), size })
    }

    fn pools_of_this_gpu(&self) -> Vec<Arc<Pool>> {
        let mut pools: Vec<Arc<Pool>> = POOLS.lock().iter().filter_map(Weak::upgrade).collect();
        pools.retain(|pool| pool.driver.hip().zip(self.driver.hip()).is_some_and(|(a, b)| a.is_same_gpu(b)));
        pools
    }
}

impl Spares {
    fn remove(&mut self, size: usize, index: usize) -> Option<Spare> {
        let list = self.by_size.get_mut(&size)?;
        let spare = list.remove(index)?;
        if list.is_empty() {
            self.by_size.remove(&size);
        }
        self.bytes -= size;
        Some(spare)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // A drop has nobody to report to.
        let _ = self.release();
    }
}
