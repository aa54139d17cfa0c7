//! A GPU, through AMD's HIP runtime.

mod api;
mod choose;
mod discover;
mod texture;

use std::ffi::{CString, c_int};
use std::ptr;
use std::time::Duration;

use smallvec::SmallVec;
use wavesmith_isa::Target;
use wavesmith_sim::Texture;

use self::api::{Api, Pointer};
pub(crate) use self::choose::{best, open};
pub(crate) use self::discover::count;
use super::{Driver, Handle, Idle, Launch, Progress, Resource, Transfer};
use crate::{Error, ErrorKind};

pub(crate) struct Hip {
    api: &'static Api,
    device: c_int,
    /// Whether ROCm has been told to pass the chip off as another.
    is_disguised: bool,
}

/// Calls a HIP function on this device, which HIP keeps per thread and other libraries change.
macro_rules! call {
    ($hip:expr, $function:ident($($argument:expr),*)) => {
        $hip.api
            .check("hipSetDevice", ($hip.api.hipSetDevice)($hip.device))
            .and_then(|()| $hip.api.check(stringify!($function), ($hip.api.$function)($($argument),*)))
    };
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

impl Driver for Hip {
    fn is_asynchronous(&self) -> bool {
        true
    }

    fn assured_target(&self, target: Target) -> Target {
        if self.is_disguised { target.chip().allowing_for_disguise() } else { target }
    }

    fn library(&self) -> Option<String> {
        Some(self.api.describe())
    }

    fn allocate(&self, size: usize, zeroed: bool) -> Result<Handle, Error> {
        // SAFETY: `out` is writable.
        let memory = created(|out| unsafe { call!(self, hipMalloc(out, size)) })?;
        if zeroed {
            // SAFETY: the range is the new allocation.
            unsafe { call!(self, hipMemsetAsync(memory.pointer(), 0, size, Handle::HOST_QUEUE.pointer())) }
                .and_then(|()| self.wait(Idle::Queue(Handle::HOST_QUEUE)))
                .inspect_err(|_| self.release(Resource::Memory, memory))?;
        }
        Ok(memory)
    }

    fn allocate_pinned(&self, size: usize) -> Result<Handle, Error> {
        // SAFETY: `out` is writable, and then points to `size` bytes of host memory.
        created(|out| unsafe {
            call!(self, hipHostMalloc(out, size, api::HOST_MALLOC_DEFAULT)).map(|()| out.write_bytes(0, size))
        })
    }

    fn create_queue(&self) -> Result<Handle, Error> {
        // SAFETY: `out` is writable.
        created(|out| unsafe { call!(self, hipStreamCreateWithFlags(out, api::STREAM_NON_BLOCKING)) })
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
        // Streams and events may be destroyed while in use. A drop has nobody to report to, and a broken device
        // fails its next call as well.
        if !matches!(resource, Resource::Queue | Resource::Event) {
            let _ = self.wait(Idle::Device);
        }
        // SAFETY: the handle is of this kind, and is not used again.
        let _ = unsafe {
            match resource {
                Resource::Memory => call!(self, hipFree(handle.pointer())),
                Resource::PinnedMemory { .. } => call!(self, hipHostFree(handle.pointer())),
                Resource::Queue => call!(self, hipStreamDestroy(handle.pointer())),
                Resource::Event => call!(self, hipEventDestroy(handle.pointer())),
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

    unsafe fn launch(&self, queue: Handle, launch: &Launch<'_>) -> Result<Progress, Error> {
        let mut arguments: SmallVec<[Pointer; 32]> = crate::module::explicit_arguments(launch.kernel)
            .map(|argument| launch.arguments[argument.offset as usize..].as_ptr() as Pointer)
            .collect();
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

    fn is_idle(&self, queue: Handle) -> Result<bool, Error> {
        // SAFETY: the stream is alive.
        match unsafe { (self.api.hipStreamQuery)(queue.pointer()) } {
            api::NOT_READY => Ok(false),
            status => self.api.check("hipStreamQuery", status).map(|()| true),
        }
    }

    fn wait(&self, until: Idle) -> Result<(), Error> {
        // SAFETY: the handles are alive.
        unsafe {
            match until {
                Idle::Device => call!(self, hipDeviceSynchronize()),
                Idle::Queue(queue) => call!(self, hipStreamSynchronize(queue.pointer())),
                Idle::Event(event) => call!(self, hipEventSynchronize(event.pointer())),
            }
        }
    }
}
