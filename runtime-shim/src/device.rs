//! Opening a device, and what is made on one.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Once};
use std::time::Duration;

use wavesmith_isa::Target;

use crate::context::{Context, LastLaunch};
use crate::driver::simulator::{Simulator, SimulatorOptions};
use crate::driver::{Capacity, hip};
use crate::failure::Wait;
use crate::{Buffer, DeviceCopy, Error, ErrorKind, Module, PinnedBuffer, Report, Stream, capture, console};

/// The environment variable that overrides [`Device::open`].
const CHOICE: &str = "WAVESMITH_DEVICE";
/// What is simulated when nobody says.
const DEFAULT_TARGET: &str = "gfx90a";

/// An AMD GPU, or a simulated one. It derefs to its default [`Stream`], and a clone is the same device.
#[derive(Clone)]
pub struct Device {
    stream: Stream,
}

/// What the simulator counted in one launch, and what its model of a [`Gpu`](crate::Gpu) estimates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The wave instructions executed.
    pub instructions: u64,
    /// The cycles that one compute unit, or on RDNA one work-group processor, would take for the whole grid.
    pub cycles: u64,
    /// The time that the whole GPU would take, launch included.
    pub time: Duration,
}

/// A device's memory, in bytes, from [`Device::memory`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// All that the device has.
    pub total: usize,
    /// What no program has allocated.
    pub free: usize,
    /// What the device keeps of dropped buffers. New buffers can have this as well as what is free.
    pub pooled: usize,
}

impl Device {
    /// The best AMD GPU: of those that are supported, a discrete one before an integrated one, and then the one with
    /// the most compute units. Without a GPU it is the simulator, which is said once on standard error. A GPU that is
    /// there but cannot be used is an error.
    ///
    /// `WAVESMITH_DEVICE=gpu:1` or `WAVESMITH_DEVICE=sim:gfx1100` overrides the choice.
    pub fn open() -> Result<Device, Error> {
        Device::open_or_simulate(DEFAULT_TARGET.parse()?)
    }

    /// `N` devices: the best GPUs, in the order of [`open`](Self::open). If there are fewer, some are opened again. Where
    /// `open` would simulate, or `WAVESMITH_DEVICE` names one device, each is opened as `open` does.
    pub fn open_several<const N: usize>() -> Result<[Device; N], Error> {
        let is_free = std::env::var_os(CHOICE).is_none_or(|choice| choice.is_empty() || choice == "gpu");
        let devices: Result<Vec<Device>, Error> = match is_free.then(hip::ranking) {
            Some(Ok(ranking)) => ranking.into_iter().cycle().take(N).map(Device::gpu).collect(),
            // `open` tells a machine without a GPU from one whose GPU cannot be used.
            _ => (0..N).map(|_| Device::open()).collect(),
        };
        Ok(devices?.try_into().expect("there are N"))
    }

    /// As [`open`](Self::open), with the target that is simulated when nobody says.
    #[doc(hidden)]
    pub fn open_or_simulate(target: Target) -> Result<Device, Error> {
        if let Some(choice) = std::env::var_os(CHOICE).filter(|choice| !choice.is_empty()) {
            let choice = choice.to_string_lossy();
            return Device::chosen(&choice, target)
                .map_err(|error| Error::new(error.kind(), format!("{CHOICE}={choice}: {error}")));
        }
        match Device::best_gpu() {
            Err(error) if error.kind() == ErrorKind::NoDevice => {
                static NOTICE: Once = Once::new();
                NOTICE.call_once(|| {
                    console::notice(format!("no AMD GPU found; running on the simulator ({target}): {error}"));
                });
                Ok(Device::simulator(target))
            }
            opened => opened,
        }
    }

    fn best_gpu() -> Result<Device, Error> {
        let device = Device::gpu(hip::ranking()?[0])?;
        let count = hip::count()?;
        if count > 1 {
            static NOTICE: Once = Once::new();
            NOTICE.call_once(|| {
                console::notice(format!("of {count} GPUs, using {device}; {CHOICE}=gpu:INDEX chooses another"));
            });
        }
        Ok(device)
    }

    fn chosen(choice: &str, default: Target) -> Result<Device, Error> {
        let malformed =
            || Error::new(ErrorKind::NoDevice, "expected `gpu:INDEX` or `sim:TARGET`, such as `sim:gfx1100`");
        match (choice, choice.split_once(':')) {
            ("gpu", _) => Device::best_gpu(),
            ("sim", _) => Ok(Device::simulator(default)),
            (_, Some(("gpu", index))) => Device::gpu(index.parse().map_err(|_| malformed())?),
            (_, Some(("sim", target))) => Ok(Device::simulator(target.parse()?)),
            _ => Err(malformed()),
        }
    }

    /// The GPU that HIP numbers `index`.
    pub fn gpu(index: usize) -> Result<Device, Error> {
        let (driver, identity) = hip::open(index)?;
        let name = format!("GPU {index}, {} ({})", identity.product, identity.target);
        let context =
            Context::new(Arc::new(driver), identity, name).map_err(|error| hip::cannot_open(index, &error))?;
        Ok(Device { stream: Stream::default_of(&context) })
    }

    /// How many GPUs there are.
    pub fn gpu_count() -> Result<usize, Error> {
        hip::count().or_else(|error| if error.kind() == ErrorKind::NoDevice { Ok(0) } else { Err(error) })
    }

    /// A new simulated GPU, which runs machine code on the CPU and checks it strictly.
    pub fn simulator(target: Target) -> Device {
        Device::simulator_with(target, &SimulatorOptions::default())
    }

    /// As [`simulator`](Self::simulator), with other checks or limits.
    pub fn simulator_with(target: Target, options: &SimulatorOptions) -> Device {
        let driver = Simulator::new(target, options);
        let identity = driver.identity();
        let context = Context::new(Arc::new(driver), identity, format!("the simulator ({target})"));
        Device { stream: Stream::default_of(&context.expect("the simulator's queues cost nothing")) }
    }

    /// The product's name. The simulator's is that of the [`Gpu`](crate::Gpu) that it models, after `simulated`.
    #[expect(clippy::misnamed_getters, reason = "the context's `name` is the device as messages call it")]
    pub fn name(&self) -> &str {
        &self.context().product
    }

    /// Its compute units. On RDNA two of them make a work-group processor, which is what HIP counts.
    pub fn compute_units(&self) -> usize {
        self.context().compute_units
    }

    /// How much memory it has, and how much is left. The simulator tells that of the GPU that it models, although only
    /// the host's memory limits it.
    pub fn memory(&self) -> Result<Memory, Error> {
        let Capacity { total, free } = self.context().driver.capacity()?;
        Ok(Memory { total, free, pooled: self.context().pool.bytes() })
    }

    /// Gives the memory of dropped buffers back to HIP, for other libraries and programs. If there is any, it waits
    /// for the device first.
    pub fn release_memory(&self) -> Result<(), Error> {
        self.context().pool.release()
    }

    /// What kernels are compiled for on this device.
    pub fn target(&self) -> Target {
        self.context().target
    }

    /// Whether this is the simulator rather than a GPU.
    pub fn is_simulator(&self) -> bool {
        !self.context().driver.is_asynchronous()
    }

    /// A new buffer with a copy of `values`.
    pub fn upload<T: DeviceCopy>(&self, values: &[T]) -> Result<Buffer<T>, Error> {
        capture::refuse("upload", "make the buffer before the capture")?;
        Buffer::holding(self.context(), values)
    }

    /// A new buffer of `len` elements whose bytes are all zero. The zeroing is queued on the default stream.
    pub fn zeros<T: DeviceCopy>(&self, len: usize) -> Result<Buffer<T>, Error> {
        self.stream.zeros(len)
    }

    /// Zeroed host memory for queued copies. `T` must have no padding and no invalid values.
    pub fn pinned<T: DeviceCopy>(&self, len: usize) -> Result<PinnedBuffer<T>, Error> {
        PinnedBuffer::new(self.context(), len)
    }

    /// A new stream.
    pub fn stream(&self) -> Result<Stream, Error> {
        Ok(Stream::new(self.context(), self.context().queues.create()?))
    }

    /// Waits for the work of every stream. Fails if a launch by any thread has failed and that is still to be
    /// reported, after which the device and all its buffers are as usable as before.
    pub fn synchronize(&self) -> Result<(), Error> {
        capture::refuse("wait for the device", "wait after a replay")?;
        self.context().queues.wait_for_device()?;
        self.context().report(Wait::Device)
    }

    /// Loads a code object from any compiler, or the one for this device in an offload bundle from `hipcc --genco`.
    pub fn load(&self, code_object: &[u8]) -> Result<Module, Error> {
        Module::load(self.context(), code_object)
    }

    /// Runs `launches`, waits as [`synchronize`](Self::synchronize) does, and reports on each launch that any thread
    /// made on this device meanwhile. If `launches` fails, or one of the kernels does, that error is returned.
    ///
    /// On the simulator the report has estimated times, what limits each kernel, and the costs of each source line.
    /// On a GPU it has only times, which are measured with events.
    pub fn profile(&self, launches: impl FnOnce() -> Result<(), Error>) -> Result<Report, Error> {
        let context = self.context();
        let recording = context.recordings.open();
        launches()?;
        self.synchronize()?;
        recording.into_report(&context.name, context.driver.modelled_gpu())
    }

    /// What the simulator counted in its last launch, unless that ended in a fault. A GPU counts nothing.
    ///
    /// The first call after a launch runs the time model, which takes up to a few seconds.
    pub fn last_profile(&self) -> Option<Profile> {
        let last = self.context().last_launch.lock().clone();
        match last {
            LastLaunch::Unknown => None,
            LastLaunch::Empty => Some(Profile { instructions: 0, cycles: 0, time: Duration::ZERO }),
            LastLaunch::Ran(ran) => {
                Some(Profile { instructions: ran.instructions, cycles: ran.cycles, time: ran.time })
            }
        }
    }

    /// Keeps what later launches print off standard output.
    #[doc(hidden)]
    pub fn print_to_stderr(&self) {
        self.context().printer.send_all_to_stderr();
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.stream.context
    }
}

impl Deref for Device {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}

/// Says whether it is a GPU or the simulator, and which. For a GPU, `{:#}` adds a line that names the HIP library.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.context().name)?;
        match self.context().driver.hip() {
            Some(hip) if f.alternate() => write!(f, "\n{}", hip.library()),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.context().name)
    }
}
