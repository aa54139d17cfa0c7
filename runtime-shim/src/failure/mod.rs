//! Keeps each panic or fault with the launch that had it, until everybody whom it concerns has heard.
//!
//! - The launching thread hears at its next wait.
//! - Memory that the launch could write, or that was computed from such memory, gives the error until it has been
//!   reported through that memory, the launch's stream or the device.
//! - What nobody has heard goes to standard error when the device is dropped or the process exits.
//!
//! On a GPU, later work is queued before anybody knows whether a launch failed. So the [`Reach`] of a launch is followed
//! from the start, and dropped once the launch has ended without setting its panic flag.

mod batch;
mod peer;
mod ranges;
mod reach;
mod records;
mod report;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;
use wavesmith_hsaco::ArgumentMetadata;
use wavesmith_sim::Extent;

use self::batch::Batch;
use self::peer::Import;
pub(crate) use self::reach::Operand;
use self::reach::{Exposed, Reach};
pub(crate) use self::records::Records;
pub(crate) use self::report::{Origin, Wait};
use self::report::{Reports, Thread};
use crate::Error;
use crate::ordering::Access;
use crate::program::{Instance, Program, explicit_arguments};
use crate::queue::{Position, Queue};

pub(crate) type Operands = SmallVec<[Operand; 6]>;

/// A launch, as far as its failure is concerned.
pub(crate) struct Launched<'a> {
    pub queue: &'a Arc<Queue>,
    pub program: &'a Arc<Program>,
    /// An index into the program's kernels.
    pub kernel: usize,
    /// The buffers among the arguments.
    pub buffers: &'a [Operand],
    /// Which arguments point to those buffers.
    pub extents: &'a [Extent],
    /// The argument segment.
    pub arguments: &'a [u8],
}

/// Those of one device.
#[derive(Default)]
pub(crate) struct Failures(Mutex<Ledger>);

/// Nothing waits for the device while this is locked.
#[derive(Default)]
struct Ledger {
    batches: Vec<Batch>,
    imports: Vec<Import>,
    reports: Reports,
    exposed: Exposed,
    launches: u64,
}

/// What is needed to read a batch's records while the ledger is unlocked.
struct Probe {
    origin: Origin,
    end: Position,
    records: Arc<Records>,
}

impl Failures {
    /// Makes a launch on a GPU: `enqueue` queues it with the instance that it is given.
    pub fn launch_queued(
        &self,
        launched: &Launched<'_>,
        enqueue: impl FnOnce(&Instance) -> Result<(), Error>,
    ) -> Result<Origin, Error> {
        let Launched { queue, program, .. } = *launched;
        let thread = Thread::current();
        // Locked until the launch is queued, so that nobody takes its batch for finished in between.
        let mut ledger = self.0.lock();
        let operands = ledger.operands(launched);
        if !program.can_panic() {
            enqueue(program.first_instance())?;
            return Ok(ledger.note_launch(thread, queue, &operands));
        }
        let earlier = Batch::find(&ledger.batches, &thread, launched, &operands);
        if let Some(index) = earlier.filter(|&index| !ledger.end_if_sound(index)) {
            enqueue(ledger.batches[index].records.instance_of(program))?;
            let origin = ledger.note_launch(thread, queue, &operands);
            ledger.batches[index].extend(&origin, &operands);
            return Ok(origin);
        }
        let records = MutexGuard::unlocked(&mut ledger, || self.lend_records([program]))?;
        let instance = records.instance_of(program);
        instance.with_flag(queue.handle(), || enqueue(instance))?;
        let origin = ledger.note_launch(thread, queue, &operands);
        ledger.batches.push(Batch::of_launches(origin.clone(), launched, operands, records));
        Ok(origin)
    }

    /// Has `enqueue` queue a graph that is bound to `records`, unless another thread or stream is using those, or they
    /// hold a panic. Says whether it did.
    pub fn replay(
        &self,
        queue: &Arc<Queue>,
        records: &Arc<Records>,
        operands: &[Operand],
        enqueue: impl FnOnce() -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let thread = Thread::current();
        let mut ledger = self.0.lock();
        let earlier = ledger.batches.iter().position(|batch| Arc::ptr_eq(&batch.records, records));
        let earlier = earlier.filter(|&index| !ledger.end_if_sound(index));
        if records.is_dirty() || earlier.is_some_and(|index| !ledger.batches[index].origin.is(&thread, queue)) {
            return Ok(false);
        }
        // A part of the graph may be running even if the call fails.
        let outcome = enqueue();
        let origin = ledger.note_launch(thread, queue, operands);
        match earlier {
            Some(index) => ledger.batches[index].extend(&origin, operands),
            None if records.is_empty() => {}
            None => ledger.batches.push(Batch::of_replays(origin, operands, records.clone())),
        }
        outcome.map(|()| true)
    }

    /// Makes a launch on the simulator: `run` runs it with the instance that it is given, and gives its fault if any.
    pub fn launch_at_once(
        &self,
        launched: &Launched<'_>,
        run: impl FnOnce(&Instance) -> Result<Option<Error>, Error>,
    ) -> Result<Origin, Error> {
        let program = launched.program;
        let failure = if program.can_panic() {
            let instance = self.unused_instance(program)?;
            let fault = run(&instance)?;
            let panic = instance.read_panic()?;
            if panic.is_some() {
                instance.clear_panic()?;
            }
            program.give_back(instance);
            // A panic outranks the faults that follow from it, such as a missed barrier.
            panic.or(fault)
        } else {
            run(program.first_instance())?
        };
        let mut ledger = self.0.lock();
        let operands = ledger.operands(launched);
        let origin = ledger.note_launch(Thread::current(), launched.queue, &operands);
        if let Some(error) = failure {
            ledger.reports.add(origin.clone(), error, Reach::of_outputs(&operands));
        }
        Ok(origin)
    }

    /// An empty record for each of `programs` that can panic.
    pub fn lend_records<'a>(&self, programs: impl IntoIterator<Item = &'a Arc<Program>>) -> Result<Records, Error> {
        let mut records = Records::default();
        for program in programs {
            if program.can_panic() && !records.has_loan_from(program) {
                records.add(program, self.unused_instance(program)?);
            }
        }
        Ok(records)
    }

    fn unused_instance(&self, program: &Arc<Program>) -> Result<Arc<Instance>, Error> {
        if let Some(instance) = program.take_instance() {
            return Ok(instance);
        }
        // Threads and streams that went without a wait would otherwise keep their instances for ever.
        self.examine_finished(|batch| batch.has_borrowed_from(program))?;
        program.take_instance().map_or_else(|| program.load_instance(), Ok)
    }

    /// Ends the batch that uses a graph's `records`, if it has finished.
    pub fn reclaim(&self, records: &Arc<Records>) -> Result<(), Error> {
        self.examine_finished(|batch| Arc::ptr_eq(&batch.records, records))
    }

    /// Adds a failure that harms no memory to a launch.
    pub fn add(&self, origin: Origin, error: Error) {
        self.0.lock().reports.add(origin, error, Reach::default());
    }

    /// A launch's buffers, and then the memory behind the raw pointers in its arguments.
    pub fn operands(&self, launched: &Launched<'_>) -> Operands {
        self.0.lock().operands(launched)
    }

    /// The memory that a launch may write: through its arguments, or through a raw pointer that it finds in memory.
    pub fn outputs(&self, launched: &Launched<'_>) -> Vec<Range<u64>> {
        let ledger = self.0.lock();
        let written = ledger.operands(launched).into_iter().filter(|operand| operand.access == Access::Write);
        written.map(|operand| operand.addresses).chain(ledger.exposed.writable().cloned()).collect()
    }

    pub fn note_copy(&self, operands: &[Operand]) {
        self.0.lock().follow(operands);
    }

    /// Notes that the program has a raw pointer to some memory.
    pub fn expose(&self, operand: &Operand) {
        self.0.lock().exposed.add(operand);
    }

    /// Notes that nothing will read what is at `addresses` now.
    pub fn discard(&self, addresses: &Range<u64>) {
        self.0.lock().discard(addresses);
    }

    /// Notes that `addresses` may be given to another buffer.
    pub fn note_freed(&self, addresses: &Range<u64>) {
        let mut ledger = self.0.lock();
        ledger.discard(addresses);
        ledger.exposed.forget(addresses);
        for batch in &mut ledger.batches {
            batch.note_freed(addresses);
        }
    }

    /// Fails with what this thread is to hear after `wait`. It calls no driver unless a kernel has panicked, or has no flag.
    pub fn report(&self, wait: &Wait<'_>) -> Result<(), Error> {
        let thread = Thread::current();
        self.end_sound_batches();
        self.examine_all(|batch| {
            let is_wanted = batch.origin.thread == thread || wait.is_for(&batch.origin, &batch.reach);
            is_wanted && batch.records.may_have_panicked()
        })?;
        self.examine_imports(wait)?;
        let mut ledger = self.0.lock();
        ledger.end_imports();
        ledger.reports.tell(wait, &thread)
    }

    /// Waits for every launch that may yet panic, and finds out whether it did.
    pub fn settle(&self) -> Result<(), Error> {
        for probe in self.probes(|_| true) {
            probe.origin.queue.wait()?;
            self.examine(&probe)?;
        }
        Ok(())
    }

    /// The known failures that nobody has heard of. It gives up if another thread is stuck in the driver.
    pub fn take_unheard(&self) -> Option<Error> {
        self.0.try_lock_for(Duration::from_secs(1))?.reports.take_unheard()
    }

    fn probes(&self, is_wanted: impl Fn(&Batch) -> bool) -> Vec<Probe> {
        let probe =
            |batch: &Batch| Probe { origin: batch.origin.clone(), end: batch.end, records: batch.records.clone() };
        self.0.lock().batches.iter().filter(|batch| is_wanted(batch)).map(probe).collect()
    }

    /// Ends the batches that are known to have finished, and whose flags are clear.
    fn end_sound_batches(&self) {
        let sound: Vec<Batch> = self.0.lock().batches.extract_if(.., |batch| batch.is_sound()).collect();
        // A batch may be the last to hold its program, so it is dropped with the ledger unlocked.
        sound.into_iter().for_each(|batch| batch.give_verdict(&[]));
    }

    fn examine_all(&self, is_wanted: impl Fn(&Batch) -> bool) -> Result<(), Error> {
        self.probes(is_wanted).into_iter().try_for_each(|probe| self.examine(&probe))
    }

    fn examine_finished(&self, is_wanted: impl Fn(&Batch) -> bool) -> Result<(), Error> {
        for probe in self.probes(is_wanted) {
            if probe.origin.queue.poll(probe.end)? {
                self.examine(&probe)?;
            }
        }
        Ok(())
    }

    /// Ends a batch that has panicked or has finished. Another thread may do the same at the same time.
    fn examine(&self, probe: &Probe) -> Result<(), Error> {
        // Asked first: a launch that ends after the record was read may still have panicked.
        let has_finished = probe.origin.queue.poll(probe.end)?;
        let has_panicked = !probe.records.read_panics()?.is_empty();
        let mut ledger = self.0.lock();
        let Some(index) = ledger.index_of(probe) else { return Ok(()) };
        let end = ledger.batches[index].end;
        if has_panicked {
            probe.records.note_panic();
            drop(ledger);
            return self.collect_panics(probe, end);
        }
        if has_finished && end == probe.end {
            ledger.batches.remove(index).give_verdict(&[]);
        }
        Ok(())
    }

    /// Ends a batch that has panicked, and takes no launch past `end`.
    fn collect_panics(&self, probe: &Probe, end: Position) -> Result<(), Error> {
        // Until then a record may be half written.
        if !probe.origin.queue.is_past(end) {
            probe.origin.queue.wait()?;
        }
        let panics = probe.records.read_panics()?;
        let mut ledger = self.0.lock();
        // Only the thread that removes a batch clears its records, so if the batch is still here, they were whole.
        let Some(index) = ledger.index_of(probe) else { return Ok(()) };
        let batch = ledger.batches.remove(index);
        batch.give_verdict(&panics);
        for error in panics {
            ledger.reports.add(batch.origin.clone(), error, batch.reach.clone());
        }
        drop(ledger);
        probe.records.clear()
    }
}

impl Ledger {
    /// Ends a batch that is about to take another launch, if it is sound, so that a panic in that launch is not blamed on
    /// the earlier ones. Says whether it did. The caller holds the batch's programs.
    fn end_if_sound(&mut self, index: usize) -> bool {
        let is_sound = self.batches[index].is_sound();
        if is_sound {
            self.batches.remove(index).give_verdict(&[]);
        }
        is_sound
    }

    fn index_of(&self, probe: &Probe) -> Option<usize> {
        self.batches.iter().position(|batch| batch.origin.number == probe.origin.number)
    }

    /// A launch's buffers, and the memory behind the raw pointers in its arguments.
    fn operands(&self, launched: &Launched<'_>) -> Operands {
        let mut operands: Operands = launched.buffers.iter().cloned().collect();
        if self.exposed.is_empty() {
            return operands;
        }
        for (index, argument) in explicit_arguments(&launched.program.kernel(launched.kernel).metadata).enumerate() {
            // A sub-range is only itself, even if the program has a raw pointer to the whole buffer.
            if launched.extents.iter().any(|extent| extent.argument() == index) {
                continue;
            }
            let bytes = &launched.arguments[argument.offset as usize..][..argument.size as usize];
            let words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
            operands.extend(words.filter_map(|word| self.exposed.behind(word, access_through(argument))));
        }
        operands
    }

    fn note_launch(&mut self, thread: Thread, queue: &Arc<Queue>, operands: &[Operand]) -> Origin {
        self.follow(operands);
        self.launches += 1;
        Origin { thread, queue: queue.clone(), position: queue.next(), number: self.launches }
    }

    fn follow(&mut self, operands: &[Operand]) {
        self.reports.follow(operands);
        self.reaches_in_doubt().for_each(|reach| reach.follow(operands));
    }

    fn discard(&mut self, addresses: &Range<u64>) {
        self.reports.forget(addresses);
        self.reaches_in_doubt().for_each(|reach| reach.forget(addresses));
    }

    /// Those of the launches that may yet fail.
    fn reaches_in_doubt(&mut self) -> impl Iterator<Item = &mut Reach> {
        let own = self.batches.iter_mut().map(|batch| &mut batch.reach);
        own.chain(self.imports.iter_mut().map(|import| &mut import.reach))
    }
}

fn access_through(argument: &ArgumentMetadata) -> Access {
    if argument.actual_access.as_deref() == Some("read_only") { Access::Read } else { Access::Write }
}
