//! Loaded code objects, and launching their kernels.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use wavesmith_hsaco::{ArgumentMetadata, CodeObject, KernelMetadata, LoadedKernel, PanicRecord, PrintBuffer};

use crate::context::Context;
use crate::driver::{Handle, Launch, Owned, Resource};
use crate::{Arguments, Error, ErrorKind, Grid, Stream};

/// A code object on a device, from [`Device::load`](crate::Device::load).
#[derive(Clone)]
pub struct Module(Arc<Program>);

/// A kernel of a [`Module`], which it keeps loaded.
#[derive(Clone)]
pub struct Function {
    program: Arc<Program>,
    handle: Handle,
    index: usize,
}

pub(crate) struct Program {
    /// Dropped before the file, whose bytes HIP keeps pointing to.
    pub module: Owned,
    pub file: CodeObject,
    pub print_buffer: Option<u64>,
    panic_record: Option<u64>,
    /// Held from a launch that runs at once until its record is read, so that no other is halfway through writing it.
    turn: Mutex<()>,
}

/// The arguments that the caller gives, rather than the runtime.
pub(crate) fn explicit_arguments(kernel: &KernelMetadata) -> impl Iterator<Item = &ArgumentMetadata> {
    kernel.args.iter().filter(|argument| !argument.is_hidden())
}

impl Module {
    pub(crate) fn load(context: &Context, bytes: &[u8]) -> Result<Module, Error> {
        let (file, driver) = (CodeObject::read(bytes)?, &context.driver);
        if !context.target.chip().runs(file.target()) {
            let message = format!("the code object is for {}, so it cannot run on {}", file.target(), context.name);
            return Err(Error::new(ErrorKind::CodeObject, message));
        }
        let module = Owned::new(driver, Resource::Module, driver.load(file.bytes())?);
        let address = |name: &str, size: usize| {
            file.symbol(name).filter(|symbol| symbol.size >= size as u64).map(|_| driver.global(module.handle, name))
        };
        let panic_record = address(PanicRecord::SYMBOL, PanicRecord::SIZE).transpose()?;
        let print_buffer = address(PrintBuffer::SYMBOL, PrintBuffer::SIZE).transpose()?;
        Ok(Module(Arc::new(Program { module, file, print_buffer, panic_record, turn: Mutex::new(()) })))
    }

    /// The kernel called `name`.
    pub fn function(&self, name: &str) -> Result<Function, Error> {
        let Some(index) = self.0.names().position(|candidate| candidate == name) else {
            let message = format!("the code object has no kernel `{name}`; it has {self:?}");
            return Err(Error::new(ErrorKind::CodeObject, message));
        };
        let handle = self.0.module.driver.function(self.0.module.handle, name)?;
        Ok(Function { program: self.0.clone(), handle, index })
    }
}

impl Function {
    /// Queues the kernel.
    ///
    /// # Safety
    /// Only the number and sizes of the arguments can be checked. They must be what the kernel expects, and it must
    /// touch only memory that it was given, writing only what was given as mutable.
    pub unsafe fn launch(&self, stream: &Stream, grid: Grid, arguments: &Arguments<'_>) -> Result<(), Error> {
        let (context, kernel) = (&stream.context, &self.kernel().metadata);
        let fixed = kernel.reqd_workgroup_size.map(|size| size.map(|extent| extent as usize));
        grid.check(&kernel.name, fixed, Some(kernel.max_flat_workgroup_size as usize))?;
        let segment = context
            .require_own(&self.program.module.driver, "its module")
            .and_then(|()| arguments.segment(kernel, context))
            .map_err(|error| Error::new(error.kind(), format!("cannot launch `{}`: {error}", kernel.name)))?;
        let launch = Launch {
            module: self.program.module.handle,
            function: self.handle,
            kernel,
            groups: grid.groups().map(|count| count as u32),
            group_size: grid.group_size().map(|size| size as u32),
            arguments: &segment,
            extents: &arguments.extents,
            dynamic_shared_bytes: arguments.dynamic_shared,
        };
        stream.submit(arguments.uses(), |queue| {
            let _turn =
                (self.program.can_panic() && !context.driver.is_asynchronous()).then(|| self.program.turn.lock());
            // SAFETY: the caller vouches for the kernel and its arguments.
            let launch = || unsafe { context.driver.launch(queue.handle, &launch) };
            let progress = context.printer.around_launch(&self.program, &kernel.name, queue.handle, launch)?;
            context.note_launch(&self.program, queue, progress)
        })
    }

    fn kernel(&self) -> &LoadedKernel {
        &self.program.file.kernels()[self.index]
    }
}

impl Program {
    pub fn can_panic(&self) -> bool {
        self.panic_record.is_some()
    }

    pub fn read_panic(&self) -> Result<Option<Error>, Error> {
        let Some(address) = self.panic_record else { return Ok(None) };
        let mut record = [0; PanicRecord::SIZE];
        self.module.driver.read(address, &mut record)?;
        let panic = self.file.decode_panic(&record).transpose();
        Ok(panic.map(|panic| panic.map_or_else(Error::from, |panic| Error::new(ErrorKind::Panic, panic.to_string()))))
    }

    /// Reads the record and clears it for the next panic.
    pub fn take_panic(&self) -> Result<Option<Error>, Error> {
        let panic = self.read_panic()?;
        if let (Some(_), Some(address)) = (&panic, self.panic_record) {
            self.module.driver.write(address, &[0; PanicRecord::SIZE])?;
        }
        Ok(panic)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.file.kernels().iter().map(|kernel| kernel.metadata.name.as_str())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.names()).finish()
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.kernel().metadata.name).finish()
    }
}
