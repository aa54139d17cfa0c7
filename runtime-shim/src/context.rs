//! What a device's streams and buffers share: its driver, its compiled kernels, and failures not yet reported.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use wavesmith_isa::Target;

use crate::driver::{Driver, Identity};
use crate::failure::{Failures, Wait};
use crate::flags::Flags;
use crate::kernel_cache::KernelCache;
use crate::ordering::Leftovers;
use crate::pool::Pool;
use crate::print::Printer;
use crate::queues::Queues;
use crate::report::recording::Recordings;
use crate::staging::Staging;
use crate::timeline::Timeline;
use crate::{Error, ErrorKind, console, exit};

/// What the simulator knows of its last launch.
#[derive(Clone, Default)]
pub(crate) enum LastLaunch {
    /// There was none, or it ended in a fault.
    #[default]
    Unknown,
    /// Its grid had no groups.
    Empty,
    Ran(wavesmith_sim::Profile),
}

pub(crate) struct Context {
    pub driver: Arc<dyn Driver>,
    pub target: Target,
    /// The target with no more registers than the device is sure to have. Kernels are compiled for it.
    pub assured_target: Target,
    /// For messages, such as `GPU 0, AMD Instinct MI210 (gfx90a)`.
    pub name: String,
    pub product: String,
    pub compute_units: usize,
    pub queues: Arc<Queues>,
    pub pool: Arc<Pool>,
    pub staging: Staging,
    pub leftovers: Leftovers,
    pub flags: Arc<Flags>,
    /// Held while work is ordered and queued on an asynchronous device.
    pub submission: Mutex<()>,
    /// On the simulator, where threads' launches run side by side: write-locked while a graph is replayed.
    replaying: RwLock<()>,
    pub printer: Printer,
    pub failures: Arc<Failures>,
    pub last_launch: Mutex<LastLaunch>,
    /// Only the simulator has one.
    pub timeline: Option<Timeline>,
    pub recordings: Recordings,
    pub kernels: KernelCache,
}

impl Context {
    pub fn new(driver: Arc<dyn Driver>, identity: Identity, name: String) -> Result<Arc<Context>, Error> {
        let Identity { target, product, compute_units } = identity;
        let queues = Queues::new(&driver)?;
        let context = Arc::new(Context {
            assured_target: driver.assured_target(target),
            timeline: driver.modelled_gpu().map(Timeline::new),
            pool: Pool::new(&driver, &queues),
            driver,
            target,
            name,
            product,
            compute_units,
            queues,
            staging: Staging::default(),
            leftovers: Leftovers::default(),
            flags: Arc::default(),
            submission: Mutex::default(),
            replaying: RwLock::default(),
            printer: Printer::default(),
            failures: Arc::default(),
            last_launch: Mutex::default(),
            recordings: Recordings::default(),
            kernels: KernelCache::default(),
        });
        exit::watch(&context);
        Ok(context)
    }

    /// For work on the simulator that is no part of a replay. A graph does not borrow its buffers, so nothing else
    /// stops another thread from launching on them meanwhile. On a GPU the buffers order such launches.
    pub fn keep_replays_out(&self) -> Option<RwLockReadGuard<'_, ()>> {
        (!self.driver.is_asynchronous()).then(|| self.replaying.read_recursive())
    }

    /// The other side of [`keep_replays_out`](Self::keep_replays_out).
    pub fn keep_all_but_replay_out(&self) -> Option<RwLockWriteGuard<'_, ()>> {
        (!self.driver.is_asynchronous()).then(|| self.replaying.write())
    }

    /// Fails unless `what`, which `owner` made, belongs to this device.
    pub fn require_own(&self, owner: &Arc<dyn Driver>, what: &str) -> Result<(), Error> {
        if Arc::ptr_eq(&self.driver, owner) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::InvalidArgument, format!("{what} belongs to another device than {}", self.name)))
    }

    /// Waits for the last launch that can print, and writes what it printed.
    pub fn deliver_prints(&self) -> Result<(), Error> {
        self.printer.collect()?;
        self.printer.write(&self.failures);
        Ok(())
    }

    /// Delivers what kernels printed, and fails with what this thread is to hear after `wait`.
    pub fn report(&self, wait: Wait<'_>) -> Result<(), Error> {
        self.deliver_prints()?;
        self.report_failures(wait)
    }

    /// As [`report`](Self::report), for a caller that has delivered the prints.
    pub fn report_failures(&self, wait: Wait<'_>) -> Result<(), Error> {
        self.queues.destroy_finished();
        self.failures.report(&wait)
    }

    /// Waits for the launches that nobody else will wait for, and fetches their lines and panics.
    pub fn collect_remains(&self) {
        let printed = self.printer.collect();
        let settled = self.failures.settle();
        if let Err(error) = printed.and(settled) {
            console::notice(format!("cannot tell how the last launches on {} ended: {error}", self.name));
        }
    }

    /// Writes the lines that have been fetched, and the failures that nobody has heard of. It calls no driver.
    pub fn deliver_remains(&self) {
        self.printer.write(&self.failures);
        if let Some(error) = self.failures.take_unheard() {
            console::notice(format!("a launch failed, and no wait reported it: {error}"));
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.collect_remains();
        self.deliver_remains();
    }
}
