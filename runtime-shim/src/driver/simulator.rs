//! The simulator as a device. Every call finishes its work before it returns, so queues need no state.

use std::alloc::{self, Layout};
use std::sync::Arc;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::RwLock;
use wavesmith_isa::Target;
use wavesmith_sim::{Dispatch, Heap, HeapError, Module, Options, Texture};

use super::{Driver, Handle, Idle, Launch, Progress, Resource, Transfer};
use crate::{Error, ErrorKind, Profile};

/// How much of a copy within the device passes through the host at a time.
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
}

pub(crate) struct Simulator {
    heap: Heap,
    options: Options,
    /// By the address of the image.
    modules: RwLock<HashMap<Handle, Arc<Module>>>,
    /// An event is the nanoseconds since this.
    epoch: Instant,
}

impl Simulator {
    pub fn new(options: &SimulatorOptions) -> Simulator {
        Simulator { heap: Heap::new(), options: options.0, modules: RwLock::default(), epoch: Instant::now() }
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
    fn is_asynchronous(&self) -> bool {
        false
    }

    fn allocate(&self, size: usize, _zeroed: bool) -> Result<Handle, Error> {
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

    fn create_texture(&self, texture: &Texture, target: Target) -> Result<Handle, Error> {
        let descriptors = self.allocate(Texture::BYTES, false)?;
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
                // Only an address given to `Buffer::from_raw` can be unknown, and a drop cannot report it.
                let _ = self.heap.free(handle.0);
            }
            Resource::PinnedMemory { size } => {
                let layout = pinned_layout(size).expect("it was allocated with this layout");
                // SAFETY: `allocate_pinned` made it with this layout.
                unsafe { alloc::dealloc(handle.0 as *mut u8, layout) }
            }
            Resource::Queue | Resource::Event => {}
        }
    }

    unsafe fn transfer(&self, _queue: Handle, transfer: Transfer, size: usize) -> Result<(), Error> {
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

    unsafe fn launch(&self, _queue: Handle, launch: &Launch<'_>) -> Result<Progress, Error> {
        let &Launch { groups, group_size, arguments, dynamic_shared_bytes, .. } = launch;
        let dispatch = Dispatch { kernel: &launch.kernel.name, groups, group_size, arguments, dynamic_shared_bytes };
        let outcome = self.module(launch.module).dispatch_within(&self.heap, launch.extents, &dispatch, &self.options);
        let outcome = outcome.map(|profile| Profile { instructions: profile.instructions, cycles: profile.cycles });
        Ok(Progress::Finished(outcome.map_err(|fault| Error::new(ErrorKind::Fault, fault.to_string()))))
    }

    fn record(&self, _queue: Handle) -> Result<Handle, Error> {
        Ok(Handle(self.epoch.elapsed().as_nanos() as u64))
    }

    fn hold(&self, _queue: Handle, _event: Handle) -> Result<(), Error> {
        Ok(())
    }

    fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration, Error> {
        Ok(Duration::from_nanos(end.0.saturating_sub(start.0)))
    }

    fn is_idle(&self, _queue: Handle) -> Result<bool, Error> {
        Ok(true)
    }

    fn wait(&self, _until: Idle) -> Result<(), Error> {
        Ok(())
    }
}
