//! A GPU, through AMD's HIP runtime.

/// Calls a HIP function on this device, which HIP keeps per thread and other libraries change.
macro_rules! call {
    ($hip:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $hip.api
            .check("hipSetDevice", ($hip.api.hipSetDevice)($hip.device))
            .and_then(|()| call_anywhere!($hip, $function($($argument),*)))
    };
}

/// Calls a HIP function that takes its device from an argument.
macro_rules! call_anywhere {
    ($hip:expr, $function:ident($($argument:expr),*)) => {
        $hip.api.check(stringify!($function), ($hip.api.$function)($($argument),*))
    };
}

mod api;
mod choose;
mod discover;
mod graph;
mod search;
mod texture;
mod waits;

use std::ffi::{CString, c_int};
use std::ptr;
use std::time::Duration;

use smallvec::SmallVec;
use wavesmith_isa::Target;
use wavesmith_sim::Texture;

use self::api::{Api, Pointer, Version};
pub(crate) use self::choose::{cannot_open, open, ranking};
pub(crate) use self::discover::count;
pub(crate) use self::graph::{GraphBuilder, HipGraph};
use super::{Capacity, Driver, Handle, Idle, Launch, Memset, Progress, Resource, Transfer};
use crate::{Error, ErrorKind};

/// `hipStreamPerThread`. It and the handles below it are names for a stream of the thread's current device.
const PER_THREAD_STREAM: u64 = 2;

#[derive(Clone, Copy)]
pub(crate) struct Hip {
    api: &'static Api,
    version: Version,
    device: c_int,
    /// Whether ROCm has been told to pass the chip off as another.
    is_disguised: bool,
}

impl Handle {
    fn pointer(self) -> Pointer {
        self.0 as Pointer
    }
}

/// What `create` stores through its argument.
fn created(create: impl FnOnce(&mut Pointer) -> Result<(), Error>) -> Result<Handle, Error> {
    let mut pointer = ptr::null_mut();
    create(&mut pointer)?;
    Ok(Handle(pointer as u64))
}

fn c_name(name: &str) -> Result<CString, Error> {
    CString::new(name).map_err(|error| Error::new(ErrorKind::CodeObject, format!("the symbol {name:?}: {error}")))
}

/// One pointer into `segment` for each explicit argument of a launch, which is how HIP takes them.
fn argument_pointers(launch: &Launch<'_>, segment: &[u8]) -> SmallVec<[Pointer; 32]> {
    let arguments = crate::program::explicit_arguments(launch.kernel);
    arguments.map(|argument| segment[argument.offset as usize..].as_ptr() as Pointer).collect()
}

impl Hip {
    /// The library, with its version.
    pub fn library(&self) -> String {
        self.api.describe()
    }

    pub fn is_same_gpu(&self, other: &Hip) -> bool {
        self.device == other.device
    }

    /// Queues a copy from the memory of `peer`. HIP takes it through the host if the GPUs cannot reach each other.
    ///
    /// # Safety
    /// As for [`Driver::transfer`].
    pub unsafe fn copy_from_peer(
        &self,
        queue: Handle,
        peer: &Hip,
        from: u64,
        to: u64,
        size: usize,
    ) -> Result<(), Error> {
        let [from, to] = [from, to].map(|address| address as Pointer);
        // SAFETY: the caller vouches for both ranges.
        unsafe { call!(self, hipMemcpyPeerAsync(to, self.device, from, peer.device, size, queue.pointer())) }
    }
}

impl Driver for Hip {
    fn hip(&self) -> Option<&Hip> {
        Some(self)
    }

    fn assured_target(&self, target: Target) -> Target {
        if self.is_disguised { target.chip().allowing_for_disguise() } else { target }
    }

    fn capacity(&self) -> Result<Capacity, Error> {
        let mut capacity = Capacity { total: 0, free: 0 };
        // SAFETY: both are writable.
        unsafe { call!(self, hipMemGetInfo(&mut capacity.free, &mut capacity.total)) }?;
        Ok(capacity)
    }

    fn allocate(&self, size: usize) -> Result<Handle, Error> {
        // SAFETY: `out` is writable.
        created(|out| unsafe { call!(self, hipMalloc(out, size)) })
    }

    fn allocate_pinned(&self, size: usize) -> Result<Handle, Error> {
        // Only of coherent memory does HIP promise that the host sees a kernel's stores after a wait for an event.
        // SAFETY: `out` is writable, and then points to `size` bytes of host memory.
        created(|out| unsafe {
            call!(self, hipHostMalloc(out, size, api::HOST_MALLOC_COHERENT)).map(|()| out.write_bytes(0, size))
        })
    }

    fn create_queue(&self) -> Result<Handle, Error> {
        // SAFETY: `out` is writable.
        let queue = created(|out| unsafe { call!(self, hipStreamCreateWithFlags(out, api::STREAM_NON_BLOCKING)) })?;
        self.watch(queue);
        Ok(queue)
    }

    fn borrow_queue(&self, queue: Handle) -> Result<(), Error> {
        if queue.0 == PER_THREAD_STREAM {
            let message =
                "`hipStreamPerThread` is another stream in each thread; borrow one that has a handle of its own";
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        self.watch(queue);
        Ok(())
    }

    fn create_texture(&self, texture: &Texture, _target: Target) -> Result<Handle, Error> {
        let (resource, sampler) = texture::describe(texture);
        // SAFETY: both descriptions have HIP's layout, and the view is optional.
        created(|out| unsafe { call!(self, hipCreateTextureObject(out, &resource, &sampler, ptr::null())) })
    }

    fn load(&self, image: &[u8]) -> Result<Handle, Error> {
        // SAFETY: the image is whole, so HIP stays within it, and it outlives the module.
        created(|out| unsafe { call!(self, hipModuleLoadData(out, image.as_ptr().cast())) })
    }

    fn function(&self, module: Handle, name: &str) -> Result<Handle, Error> {
        let name = c_name(name)?;
        // SAFETY: the module is loaded and the name terminated.
        created(|out| unsafe { call!(self, hipModuleGetFunction(out, module.pointer(), name.as_ptr())) })
    }

    fn global(&self, module: Handle, name: &str) -> Result<u64, Error> {
        let name = c_name(name)?;
        // SAFETY: the module is loaded and the name terminated.
        created(|out| unsafe { call!(self, hipModuleGetGlobal(out, &mut 0, module.pointer(), name.as_ptr())) })
            .map(|address| address.0)
    }

    fn release(&self, resource: Resource, handle: Handle) {
        // A drop has nobody to report to, and a broken device fails its next call as well.
        match resource {
            Resource::PinnedMemory { .. } | Resource::Texture | Resource::Module => _ = self.wait(Idle::Device),
            Resource::Queue | Resource::BorrowedQueue => self.stop_watching(handle),
            Resource::Memory | Resource::Event => {}
        }
        // SAFETY: the handle is of this kind, and is not used again. An event may be destroyed before it has happened.
        let _ = unsafe {
            match resource {
                Resource::Memory => call!(self, hipFree(handle.pointer())),
                Resource::PinnedMemory { .. } => call!(self, hipHostFree(handle.pointer())),
                Resource::Queue => call!(self, hipStreamDestroy(handle.pointer())),
                Resource::BorrowedQueue => Ok(()),
                Resource::Event => call_anywhere!(self, hipEventDestroy(handle.pointer())),
                Resource::Texture => call!(self, hipDestroyTextureObject(handle.pointer())),
                Resource::Module => call!(self, hipModuleUnload(handle.pointer())),
            }
        };
    }

    unsafe fn transfer(&self, queue: Handle, transfer: Transfer, size: usize) -> Result<(), Error> {
        let (from, to, direction) = match transfer {
            Transfer::Upload { from, to } => (from as Pointer, to as Pointer, api::HOST_TO_DEVICE),
            Transfer::Download { from, to } => (from as Pointer, to as Pointer, api::DEVICE_TO_HOST),
            Transfer::Within { from, to } => (from as Pointer, to as Pointer, api::DEVICE_TO_DEVICE),
        };
        // SAFETY: the caller vouches for both ranges.
        unsafe { call!(self, hipMemcpyAsync(to, from, size, direction, queue.pointer())) }
    }

    fn can_set(&self, memset: Memset) -> bool {
        // HIP 5.2 first sets the bytes up to the next multiple of 8, even if the range ends before that.
        memset.to.is_multiple_of(8)
    }

    unsafe fn set(&self, queue: Handle, memset: Memset) -> Result<(), Error> {
        let to = memset.to as Pointer;
        // SAFETY: the caller vouches for the range.
        unsafe {
            match memset.byte() {
                Some(byte) => call!(self, hipMemsetAsync(to, byte.into(), memset.size, queue.pointer())),
                None => call!(self, hipMemsetD32Async(to, memset.word as c_int, memset.size / 4, queue.pointer())),
            }
        }
    }

    unsafe fn launch(&self, queue: Handle, launch: &Launch<'_>) -> Result<Progress, Error> {
        let mut arguments = argument_pointers(launch, launch.arguments);
        let ([x, y, z], [size_x, size_y, size_z]) = (launch.groups, launch.group_size);
        let (function, shared) = (launch.function.pointer(), launch.dynamic_shared_bytes);
        let (arguments, extra) = (arguments.as_mut_ptr(), ptr::null_mut());
        // SAFETY: there is one pointer for each explicit argument, and HIP copies them before it returns.
        unsafe {
            call!(
                self,
                hipModuleLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    size_x,
                    size_y,
                    size_z,
                    shared,
                    queue.pointer(),
                    arguments,
                    extra
                )
            )
        }?;
        Ok(Progress::Queued)
    }

    fn record(&self, queue: Handle) -> Result<Handle, Error> {
        // SAFETY: `out` is writable.
        let event = created(|out| unsafe { call!(self, hipEventCreate(out)) })?;
        // SAFETY: both are alive.
        unsafe { call!(self, hipEventRecord(event.pointer(), queue.pointer())) }
            .inspect_err(|_| self.release(Resource::Event, event))?;
        Ok(event)
    }

    fn hold(&self, queue: Handle, event: Handle) -> Result<(), Error> {
        // SAFETY: both are alive.
        unsafe { call!(self, hipStreamWaitEvent(queue.pointer(), event.pointer(), 0)) }
    }

    fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        // SAFETY: both are alive.
        unsafe { call!(self, hipEventElapsedTime(&mut milliseconds, start.pointer(), end.pointer())) }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    fn has_happened(&self, event: Handle) -> Result<bool, Error> {
        // SAFETY: the event is alive.
        let status = unsafe { (self.api.hipEventQuery)(event.pointer()) };
        if status != api::NOT_READY {
            return self.api.check("hipEventQuery", status).map(|()| true);
        }
        // HIP 7 does not keep this status, so what it has kept is another library's.
        if self.version.is_before(7, 0) {
            self.api.clear_error();
        }
        Ok(false)
    }

    fn wait(&self, until: Idle) -> Result<(), Error> {
        match until {
            Idle::Device => self.wait_for_device(),
            Idle::Queue(queue) => self.wait_for_queue(queue),
            Idle::Event(event) => self.wait_for_event(event),
        }
    }
}
