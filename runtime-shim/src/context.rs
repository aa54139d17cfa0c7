//! What a device's streams and buffers share: its driver, its compiled kernels, and failures not yet reported.

use std::any::TypeId;
use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use wavesmith_isa::Target;

use crate::driver::{Driver, Idle, Owned, Progress};
use crate::module::Program;
use crate::print::Printer;
use crate::{Error, ErrorKind, Function, Module, Profile, Stream};

/// A kernel's instantiation, and whether it checks bounds.
pub type KernelKey = (TypeId, bool);

pub(crate) struct Context {
    pub driver: Arc<dyn Driver>,
    pub target: Target,
    pub name: String,
    /// Held while work is ordered and queued on an asynchronous device.
    pub submission: Mutex<()>,
    pub printer: Printer,
    kernels: RwLock<HashMap<KernelKey, Function>>,
    outcomes: Mutex<Outcomes>,
}

#[derive(Default)]
struct Outcomes {
    /// Programs that may yet panic, with the queues that they were launched on.
    running: Vec<(Arc<Program>, Arc<Owned>)>,
    first_failure: Option<Error>,
    last_profile: Option<Profile>,
}

impl Context {
    pub fn new(driver: Arc<dyn Driver>, target: Target, name: String) -> Arc<Context> {
        let (submission, printer, kernels, outcomes) = Default::default();
        Arc::new(Context { driver, target, name, submission, printer, kernels, outcomes })
    }

    /// Fails unless `what`, which `owner` made, belongs to this device.
    pub fn require_own(&self, owner: &Arc<dyn Driver>, what: &str) -> Result<(), Error> {
        if Arc::ptr_eq(&self.driver, owner) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::InvalidArgument, format!("{what} belongs to another device than {}", self.name)))
    }

    /// Remembers a launch until its outcome has been reported.
    pub fn note_launch(&self, program: &Arc<Program>, queue: &Arc<Owned>, progress: Progress) -> Result<(), Error> {
        let mut outcomes = self.outcomes.lock();
        match progress {
            Progress::Queued => {
                let is_this = |(p, q): &(_, _)| Arc::ptr_eq(p, program) && Arc::ptr_eq(q, queue);
                if program.can_panic() && !outcomes.running.iter().any(is_this) {
                    outcomes.running.push((program.clone(), queue.clone()));
                }
            }
            Progress::Finished(outcome) => {
                outcomes.last_profile = outcome.as_ref().ok().copied();
                // A panic outranks the faults that follow from it, such as a missed barrier.
                let failure = program.take_panic()?.or(outcome.err());
                outcomes.first_failure = outcomes.first_failure.take().or(failure);
            }
        }
        Ok(())
    }

    /// Delivers what kernels printed. Fails with the first panic or fault since the last report, and forgets the others.
    pub fn report(&self) -> Result<(), Error> {
        let _no_new_launches = self.submission.lock();
        self.printer.deliver()?;
        let mut outcomes = self.outcomes.lock();
        // Asked first: a queue that goes idle after its record was read may still have panicked.
        let idle = outcomes.running.iter().map(|(_, queue)| self.driver.is_idle(queue.handle));
        let mut idle = idle.collect::<Result<Vec<_>, _>>()?.into_iter();
        let panicked = outcomes.running.iter().map(|(program, _)| program.read_panic());
        if panicked.collect::<Result<Vec<_>, _>>()?.iter().any(Option::is_some) {
            // Its record may be half written.
            self.driver.wait(Idle::Device)?;
            for (program, _) in std::mem::take(&mut outcomes.running) {
                outcomes.first_failure = outcomes.first_failure.take().or(program.take_panic()?);
            }
        }
        outcomes.running.retain(|_| idle.next() == Some(false));
        outcomes.first_failure.take().map_or(Ok(()), Err)
    }

    pub fn last_profile(&self) -> Option<Profile> {
        self.outcomes.lock().last_profile
    }
}

impl Stream {
    /// The function that this device keeps under `key`. The first time, `compile` gives its code object and name.
    #[doc(hidden)]
    pub fn cached_function(
        &self,
        key: KernelKey,
        compile: impl FnOnce(Target) -> Result<(Vec<u8>, String), Error>,
    ) -> Result<Function, Error> {
        let context = &self.context;
        if let Some(function) = context.kernels.read().get(&key) {
            return Ok(function.clone());
        }
        // Threads that race to be first each compile the same bytes, and none holds up the launches of other kernels.
        let (code_object, name) = compile(context.target)?;
        let function = Module::load(context, &code_object)?.function(&name)?;
        Ok(context.kernels.write().entry(key).or_insert_with(|| function.clone()).clone())
    }
}
