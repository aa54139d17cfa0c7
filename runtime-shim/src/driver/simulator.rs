//! The simulator as a device. Every call finishes its work before it returns, so queues need no state.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use wavesmith_isa::Target;
use wavesmith_sim::{Dispatch, Gpu, Heap, HeapError, Memory, Module, Options, Texture};

use super::unfinished::Unfinished;
use super::{Capacity, Driver, Handle, Identity, Idle, Launch, Memset, Progress, Resource, Transfer};
use crate::{Error, ErrorKind};

/// How much of a memset, or of a copy within the device, passes through the host at a time.
const COPY_CHUNK: usize = 1 << 16;

/// How the simulator runs, for [`Device::simulator_with`](crate::Device::simulator_with).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SimulatorOptions(Options);

impl SimulatorOptions {
    /// Whether to look for races, reads of unwritten shared memory and overruns of a sub-range. It does by default,
    /// which is slower.
    #[must_use]
    pub fn sanitize(mut self, sanitize: bool) -> SimulatorOptions {
        self.0.sanitize = sanitize;
        self
    }

    /// Whether groups run on several threads, as they do by default. If not, atomics keep one order in every run.
    #[must_use]
    pub fn parallel(mut self, parallel: bool) -> SimulatorOptions {
        self.0.parallel = parallel;
        self
    }

    /// The most wave instructions that one group may execute before it counts as stuck. A limit above the default
    /// of 2²⁸ also lets a group work for longer in the same memory.
    #[must_use]
    pub fn step_limit(mut self, instructions: u64) -> SimulatorOptions {
        self.0.step_limit = instructions;
        self
    }

    /// The GPU whose time is estimated, in place of the [default](Gpu::default_for) for the device's target. Launches
    /// fail if it has another processor than the target.
    #[must_use]
    pub fn gpu(mut self, gpu: Gpu) -> SimulatorOptions {
        self.0.gpu = Some(gpu);
        self
    }

    /// Whether a launch runs only a sample of its groups, so that a grid of any size is estimated in seconds. Reading
    /// memory that such a launch could write is an error, until the host has overwritten it. The sanitizer is off.
    #[must_use]
    pub fn estimate_only(mut self, estimate_only: bool) -> SimulatorOptions {
        self.0.estimate_only = estimate_only;
        self
    }
}

pub(crate) struct Simulator {
    heap: Heap,
    options: Options,
    /// By the address of the image.
    modules: RwLock<HashMap<Handle, Arc<Module>>>,
    target: Target,
    gpu: Gpu,
    unfinished: Mutex<Unfinished>,
}

impl Simulator {
    pub fn new(target: Target, options: &SimulatorOptions) -> Simulator {
        Simulator {
            heap: Heap::new(),
            options: options.0,
            modules: RwLock::default(),
            target,
            gpu: options.0.gpu.unwrap_or_else(|| Gpu::default_for(target)),
            unfinished: Mutex::default(),
        }
    }

    pub fn identity(&self) -> Identity {
        let product = format!("simulated {}", self.gpu.product());
        Identity { target: self.target, product, compute_units: self.gpu.compute_units() as usize }
    }

    /// Notes what a launch that ran only some of its groups has left behind: all that it was given to write, and any
    /// other buffer that it `wrote` through a pointer from memory. Modules hold the records of panics and prints.
    fn note_unfinished(&self, launch: &Launch<'_>, wrote: &[Range<u64>]) {
        let outputs = (launch.outputs)();
        let is_other = |buffer: &&Range<u64>| {
            !outputs.iter().any(|output| buffer.contains(&output.start))
                && !self.modules.read().contains_key(&Handle(buffer.start))
        };
        let others: Vec<Range<u64>> = wrote.iter().filter(is_other).cloned().collect();
        let mut unfinished = self.unfinished.lock();
        outputs.into_iter().chain(others).for_each(|range| unfinished.insert(range));
    }

    /// Keeps track of unfinished memory through a copy, and refuses to give any to the host.
    fn follow_unfinished(&self, transfer: Transfer, size: u64) -> Result<(), Error> {
        let mut unfinished = self.unfinished.lock();
        match transfer {
            Transfer::Upload { to, .. } => unfinished.remove(&(to..to + size)),
            Transfer::Within { from, to } => unfinished.copy(&(from..from + size), to),
            Transfer::Download { from, .. } if unfinished.overlaps(&(from..from + size)) => {
                let message = "cannot read a buffer that a launch with `estimate_only` wrote, since only a sample of \
                               its groups ran; use a simulator without that option for results";
                return Err(Error::new(ErrorKind::InvalidArgument, message));
            }
            Transfer::Download { .. } => {}
        }
        Ok(())
    }

    fn module(&self, handle: Handle) -> Arc<Module> {
        self.modules.read()[&handle].clone()
    }
}

fn heap_error(error: HeapError) -> Error {
    let kind = if matches!(error, HeapError::OutOfMemory(_)) { ErrorKind::OutOfMemory } else { ErrorKind::Fault };
    Error::new(kind, error.to_string())
}

fn pinned_layout(size: usize) -> Option<Layout> {
    Layout::from_size_align(size, 256).ok()
}

impl Driver for Simulator {
    fn modelled_gpu(&self) -> Option<Gpu> {
        Some(self.gpu)
    }

    fn capacity(&self) -> Result<Capacity, Error> {
        let total = self.gpu.memory_bytes();
        Ok(Capacity { total: total as usize, free: total.saturating_sub(self.heap.live_bytes()) as usize })
    }

    fn allocate(&self, size: usize) -> Result<Handle, Error> {
        self.heap.allocate(size as u64).map(Handle).map_err(heap_error)
    }

    fn allocate_pinned(&self, size: usize) -> Result<Handle, Error> {
        // SAFETY: the size is not 0.
        let pointer = pinned_layout(size).map(|layout| unsafe { alloc::alloc_zeroed(layout) });
        let pointer = pointer.filter(|pointer| !pointer.is_null());
        pointer.map(|pointer| Handle(pointer as u64)).ok_or_else(|| heap_error(HeapError::OutOfMemory(size as u64)))
    }

    fn create_queue(&self) -> Result<Handle, Error> {
        Ok(Handle::HOST_QUEUE)
    }

    fn borrow_queue(&self, queue: Handle) -> Result<(), Error> {
        if queue == Handle::HOST_QUEUE {
            return Ok(());
        }
        let message = "the simulator cannot use a HIP stream; open the stream's GPU with `Device::gpu`";
        Err(Error::new(ErrorKind::InvalidArgument, message))
    }

    fn create_texture(&self, texture: &Texture, target: Target) -> Result<Handle, Error> {
        let descriptors = self.allocate(Texture::BYTES)?;
        self.heap.write(descriptors.0, &texture.descriptors(target)).map_err(heap_error)?;
        Ok(descriptors)
    }

    fn load(&self, image: &[u8]) -> Result<Handle, Error> {
        let module =
            Module::load(image, &self.heap).map_err(|error| Error::new(ErrorKind::CodeObject, error.to_string()))?;
        let handle = Handle(module.base());
        self.modules.write().insert(handle, Arc::new(module));
        Ok(handle)
    }

    fn function(&self, module: Handle, _name: &str) -> Result<Handle, Error> {
        Ok(module)
    }

    fn global(&self, module: Handle, name: &str) -> Result<u64, Error> {
        let missing = || Error::new(ErrorKind::CodeObject, format!("the code object has no variable `{name}`"));
        self.module(module).global(name).map(|addresses| addresses.start).ok_or_else(missing)
    }

    fn release(&self, resource: Resource, handle: Handle) {
        match resource {
            Resource::Memory | Resource::Module | Resource::Texture => {
                self.modules.write().remove(&handle);
                if let Some(region) = self.heap.region(handle.0) {
                    self.unfinished.lock().remove(&region.addresses());
                }
                // Only an address given to `Buffer::from_raw` can be unknown, and a drop cannot report it.
                let _ = self.heap.free(handle.0);
            }
            Resource::PinnedMemory { size } => {
                let layout = pinned_layout(size).expect("it was allocated with this layout");
                // SAFETY: `allocate_pinned` made it with this layout.
                unsafe { alloc::dealloc(handle.0 as *mut u8, layout) }
            }
            Resource::Queue | Resource::BorrowedQueue | Resource::Event => {}
        }
    }

    unsafe fn transfer(&self, _queue: Handle, transfer: Transfer, size: usize) -> Result<(), Error> {
        if self.options.estimate_only {
            self.follow_unfinished(transfer, size as u64)?;
        }
        match transfer {
            // SAFETY: the caller vouches for the host's range.
            Transfer::Upload { from, to } => self.heap.write(to, unsafe { std::slice::from_raw_parts(from, size) }),
            Transfer::Download { from, to } => {
                // SAFETY: as above.
                self.heap.read(from, unsafe { std::slice::from_raw_parts_mut(to, size) })
            }
            Transfer::Within { from, to } => {
                let mut chunk = vec![0; size.min(COPY_CHUNK)];
                (0..size).step_by(COPY_CHUNK).try_for_each(|done| {
                    let chunk = &mut chunk[..(size - done).min(COPY_CHUNK)];
                    self.heap.read(from + done as u64, chunk)?;
                    self.heap.write(to + done as u64, chunk)
                })
            }
        }
        .map_err(heap_error)
    }

    unsafe fn set(&self, _queue: Handle, Memset { to, size, word }: Memset) -> Result<(), Error> {
        self.unfinished.lock().remove(&(to..to + size as u64));
        let chunk = word.to_le_bytes().repeat(size.min(COPY_CHUNK).div_ceil(4));
        (0..size)
            .step_by(COPY_CHUNK)
            .try_for_each(|done| self.heap.write(to + done as u64, &chunk[..(size - done).min(COPY_CHUNK)]))
            .map_err(heap_error)
    }

    unsafe fn launch(&self, _queue: Handle, launch: &Launch<'_>) -> Result<Progress, Error> {
        if !self.gpu.models(self.target) {
            let (gpu, name) = (self.gpu, &launch.kernel.name);
            let message = format!(
                "cannot launch `{name}`: the GPU {gpu} is a {}, and this simulator is a {}; give both the same target",
                gpu.target(),
                self.target
            );
            return Err(Error::new(ErrorKind::Target, message));
        }
        let &Launch { groups, group_size, arguments, dynamic_shared_bytes, .. } = launch;
        let dispatch = Dispatch { kernel: &launch.kernel.name, groups, group_size, arguments, dynamic_shared_bytes };
        let outcome = self.module(launch.module).dispatch_within(&self.heap, launch.extents, &dispatch, &self.options);
        if self.options.estimate_only {
            self.note_unfinished(launch, outcome.as_ref().map_or(&[], |profile| profile.written_buffers()));
        }
        Ok(Progress::Finished(outcome.map_err(|fault| Error::new(ErrorKind::Fault, fault.to_string()))))
    }

    fn record(&self, _queue: Handle) -> Result<Handle, Error> {
        Ok(Handle(0))
    }

    fn hold(&self, _queue: Handle, _event: Handle) -> Result<(), Error> {
        Ok(())
    }

    fn elapsed(&self, _start: Handle, _end: Handle) -> Result<Duration, Error> {
        unreachable!("the device's timeline times the simulator's events")
    }

    fn has_happened(&self, _event: Handle) -> Result<bool, Error> {
        Ok(true)
    }

    fn wait(&self, _until: Idle) -> Result<(), Error> {
        Ok(())
    }
}
