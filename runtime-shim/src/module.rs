//! Loaded code objects, and launching their kernels.

use std::fmt;
use std::sync::Arc;

use wavesmith_hsaco::{Bundle, CodeObject, LoadedKernel};
use wavesmith_isa::Usage;

use crate::capture::{self, Step};
use crate::context::{Context, LastLaunch};
use crate::launch::Checked;
use crate::program::Program;
use crate::{Arguments, Error, ErrorKind, Grid, Stream, exit};

/// A code object on a device, from [`Device::load`](crate::Device::load).
#[derive(Clone)]
pub struct Module {
    program: Arc<Program>,
    /// For each kernel, the most work-items in a group.
    largest_groups: Arc<[u32]>,
}

/// A kernel of a [`Module`], which it keeps loaded.
#[derive(Clone)]
pub struct Function {
    program: Arc<Program>,
    index: usize,
    largest_group: u32,
}

/// The code object in an offload bundle that runs on the device. Of several, it is the one that fixes the most settings.
fn unbundle<'a>(bytes: &'a [u8], context: &Context) -> Result<&'a [u8], Error> {
    let bundle = Bundle::read(bytes)?;
    let runs = |id: &str| id.parse().is_ok_and(|target| context.target.chip().runs(target));
    let fitting = bundle.entries().iter().filter(|(id, _)| runs(id));
    fitting.max_by_key(|(id, _)| id.matches(':').count()).map(|&(_, contents)| contents).ok_or_else(|| {
        let ids = Vec::from_iter(bundle.entries().iter().map(|&(id, _)| id));
        let message = format!(
            "the offload bundle has code for {ids:?}, and none for {}; build it with `--offload-arch={}`",
            context.name,
            context.target.processor()
        );
        Error::new(ErrorKind::CodeObject, message)
    })
}

/// What the kernel declares, or less if the device may have fewer registers than the kernel's target.
fn largest_group(kernel: &LoadedKernel, context: &Context) -> u32 {
    let declared = kernel.metadata.max_flat_workgroup_size;
    if context.assured_target == context.target {
        return declared;
    }
    let usage = Usage { vgprs: kernel.metadata.vgpr_count, ..Usage::default() };
    let assured = context.assured_target.chip().with_wave_size(kernel.target.wave_size());
    assured.map_or(declared, |assured| assured.chip().max_group_size(usage).min(declared))
}

impl Module {
    pub(crate) fn load(context: &Context, bytes: &[u8]) -> Result<Module, Error> {
        let file = CodeObject::read(if Bundle::is_bundle(bytes) { unbundle(bytes, context)? } else { bytes })?;
        if !context.target.chip().runs(file.target()) {
            let message = format!("the code object is for {}, so it cannot run on {}", file.target(), context.name);
            return Err(Error::new(ErrorKind::CodeObject, message));
        }
        let largest_groups = file.kernels().iter().map(|kernel| largest_group(kernel, context)).collect();
        let program = Arc::new(Program::load(&context.driver, &context.flags, file)?);
        exit::register_handler(context);
        Ok(Module { program, largest_groups })
    }

    /// The kernel called `name`.
    pub fn function(&self, name: &str) -> Result<Function, Error> {
        let Some(index) = self.names().position(|candidate| candidate == name) else {
            let message = format!("the code object has no kernel `{name}`; it has {self:?}");
            return Err(Error::new(ErrorKind::CodeObject, message));
        };
        self.program.first_instance().function(index)?;
        Ok(Function { program: self.program.clone(), index, largest_group: self.largest_groups[index] })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.program.file().kernels().iter().map(|kernel| kernel.metadata.name.as_str())
    }
}

impl Function {
    /// Queues the kernel. Over an empty grid it only checks the group size and the arguments.
    ///
    /// # Safety
    /// Only the number and sizes of the arguments can be checked. They must be what the kernel expects, and it must
    /// touch only memory that it was given, writing only what was given as mutable. In a
    /// [capture](Stream::capture), that must hold for every replay.
    pub unsafe fn launch(&self, stream: &Stream, grid: Grid, arguments: &Arguments<'_>) -> Result<(), Error> {
        let context = &stream.context;
        let kernel = &self.kernel().metadata;
        let fixed = kernel.reqd_workgroup_size.map(|size| size.map(|extent| extent as usize));
        grid.check(&kernel.name, fixed, Some(self.largest_group as usize))?;
        let segment = context
            .require_own(self.program.driver(), "its module")
            .and_then(|()| arguments.segment(kernel, context))
            .map_err(|error| Error::new(error.kind(), format!("cannot launch `{}`: {error}", kernel.name)))?;
        if grid.groups().contains(&0) {
            if !context.driver.is_asynchronous() {
                *context.last_launch.lock() = LastLaunch::Empty;
            }
            return Ok(());
        }
        let launch =
            Checked { program: &self.program, kernel: self.index, grid, arguments, segment: &segment, pointed_to: &[] };
        if capture::is_active() {
            return capture::add(&stream.queue, &[Step::Launch(Arc::new(launch.captured(stream)))]);
        }
        if self.program.can_print() {
            context.deliver_prints()?;
        }
        let _between_replays = context.keep_replays_out();
        // SAFETY: the caller vouches for the kernel and its arguments.
        unsafe { launch.queue(stream) }
    }

    fn kernel(&self) -> &LoadedKernel {
        self.program.kernel(self.index)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.kernel().metadata.name).finish()
    }
}
