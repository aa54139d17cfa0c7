//! A code object on a device, loaded once for each panic record that is needed at a time.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use wavesmith_hsaco::{
    ArgumentMetadata, CodeObject, KernelMetadata, LoadedKernel, PanicFlag, PanicRecord, PrintBuffer,
};

use crate::driver::{Driver, Handle, Idle, Owned, Resource};
use crate::flags::{Flag, Flags};
use crate::{Error, ErrorKind};

pub(crate) struct Program {
    first: Arc<Instance>,
    /// Those whose panic record is empty, and is not in the hands of any launch.
    unused: Mutex<Vec<Arc<Instance>>>,
    flags: Arc<Flags>,
}

/// One load of a code object. Only a file with a panic record is loaded again, and such a file has no other state.
pub(crate) struct Instance {
    /// Dropped before the file, whose bytes HIP keeps pointing to.
    pub module: Owned,
    file: Arc<CodeObject>,
    /// One for each kernel.
    functions: Vec<OnceLock<Handle>>,
    pub print_buffer: Option<u64>,
    panic_record: Option<u64>,
    /// Only on a GPU, and not for a file from before there were flags.
    flag: Option<Flag>,
}

/// The arguments that the caller gives, rather than the runtime.
pub(crate) fn explicit_arguments(kernel: &KernelMetadata) -> impl Iterator<Item = &ArgumentMetadata> {
    kernel.args.iter().filter(|argument| !argument.is_hidden())
}

impl Program {
    pub fn load(driver: &Arc<dyn Driver>, flags: &Arc<Flags>, file: CodeObject) -> Result<Program, Error> {
        let first = Instance::load(driver, flags, Arc::new(file))?;
        Ok(Program { unused: Mutex::new(vec![first.clone()]), first, flags: flags.clone() })
    }

    pub fn driver(&self) -> &Arc<dyn Driver> {
        &self.first.module.driver
    }

    pub fn file(&self) -> &Arc<CodeObject> {
        &self.first.file
    }

    pub fn kernel(&self, index: usize) -> &LoadedKernel {
        &self.file().kernels()[index]
    }

    pub fn can_panic(&self) -> bool {
        self.first.panic_record.is_some()
    }

    pub fn can_print(&self) -> bool {
        self.first.print_buffer.is_some()
    }

    /// The instance that all launches share, if the program cannot panic.
    pub fn first_instance(&self) -> &Instance {
        &self.first
    }

    pub fn take_instance(&self) -> Option<Arc<Instance>> {
        self.unused.lock().pop()
    }

    pub fn load_instance(&self) -> Result<Arc<Instance>, Error> {
        Instance::load(self.driver(), &self.flags, self.first.file.clone())
    }

    /// Takes back an instance whose launches have finished and whose record is empty.
    pub fn give_back(&self, instance: Arc<Instance>) {
        self.unused.lock().push(instance);
    }
}

impl Instance {
    fn load(driver: &Arc<dyn Driver>, flags: &Arc<Flags>, file: Arc<CodeObject>) -> Result<Arc<Instance>, Error> {
        let module = Owned::new(driver, Resource::Module, driver.load(file.bytes())?);
        let address = |name: &str, size: usize| {
            file.symbol(name).filter(|symbol| symbol.size >= size as u64).map(|_| driver.global(module.handle, name))
        };
        let panic_record = address(PanicRecord::SYMBOL, PanicRecord::SIZE).transpose()?;
        let print_buffer = address(PrintBuffer::SYMBOL, PrintBuffer::SIZE).transpose()?;
        let variable = driver.hip().and_then(|_| address(PanicFlag::SYMBOL, PanicFlag::SIZE)).transpose()?;
        let flag = variable.map(|variable| Flag::new(flags, driver, variable)).transpose()?;
        let functions = vec![OnceLock::new(); file.kernels().len()];
        Ok(Arc::new(Instance { module, file, functions, print_buffer, panic_record, flag }))
    }

    /// The driver's name for the kernel at `index`.
    pub fn function(&self, index: usize) -> Result<Handle, Error> {
        if let Some(&handle) = self.functions[index].get() {
            return Ok(handle);
        }
        let name = &self.file.kernels()[index].metadata.name;
        let handle = self.module.driver.function(self.module.handle, name)?;
        Ok(*self.functions[index].get_or_init(|| handle))
    }

    /// Runs `launch`, which launches the instance on `queue`, after [connecting](Flag::connect) its flag there.
    pub fn with_flag(&self, queue: Handle, launch: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        match self.unconnected_flag() {
            Some(flag) => flag.connect(&*self.module.driver, queue, launch),
            None => launch(),
        }
    }

    /// Connects its flag, for launches on any queue.
    pub fn connect_flag(&self) -> Result<(), Error> {
        let driver = &*self.module.driver;
        let wait = || driver.wait(Idle::Queue(Handle::HOST_QUEUE));
        self.unconnected_flag().map_or(Ok(()), |flag| flag.connect(driver, Handle::HOST_QUEUE, wait))
    }

    fn unconnected_flag(&self) -> Option<&Flag> {
        self.flag.as_ref().filter(|flag| !flag.is_connected())
    }

    /// Whether only a copy of the record can tell that it is empty.
    pub fn may_have_panicked(&self) -> bool {
        self.flag.as_ref().is_none_or(Flag::is_set)
    }

    /// The panic in the record, if any.
    pub fn read_panic(&self) -> Result<Option<Error>, Error> {
        let Some(address) = self.panic_record.filter(|_| self.may_have_panicked()) else { return Ok(None) };
        let mut record = [0; PanicRecord::SIZE];
        self.module.driver.read(address, &mut record)?;
        Ok(match self.file.decode_panic(&record) {
            Ok(panic) => panic.map(|panic| Error::new(ErrorKind::Panic, panic.to_string())),
            Err(damage) => Some(damage.into()),
        })
    }

    pub fn clear_panic(&self) -> Result<(), Error> {
        if let Some(address) = self.panic_record {
            self.module.driver.write(address, &[0; PanicRecord::SIZE])?;
        }
        self.flag.iter().for_each(Flag::clear);
        Ok(())
    }
}
