//! A kernel with its inputs and the outputs that it must produce, in a form that any compiler's build can run.

use std::path::PathBuf;
use std::time::Duration;

use wavesmith::__private::to_bytes;
use wavesmith::prelude::*;
use wavesmith::report::LaunchReport;
use wavesmith::{Arguments, Error, Function};

use crate::agreement::Leeway;
use crate::{Peer, Rounding, Size, Suite};

/// Why a workload did not run, or what it got wrong.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Workload {
    pub name: String,
    pub kernel: Kernel,
    pub suite: Suite,
    grid: Grid,
    arguments: Vec<Argument>,
    is_inexact: bool,
}

enum Argument {
    Value(Vec<u8>),
    Slice(Slice),
}

/// A slice or a view, with its bytes before and after a launch.
struct Slice {
    before: Vec<u8>,
    /// `None` for an input.
    after: Option<Vec<u8>>,
    shape: Vec<usize>,
    leeway: Leeway,
}

/// A workload's buffers on a device, with one build of its kernel.
pub struct Prepared<'a> {
    workload: &'a Workload,
    device: &'a Device,
    function: Function,
    buffers: Vec<Buffer<u8>>,
}

fn bytes<T: DeviceCopy>(values: &[T]) -> Vec<u8> {
    to_bytes(values).expect("the workloads' types have layouts").into_owned()
}

impl Workload {
    pub(crate) fn new(kernel: Kernel, grid: Grid) -> Workload {
        Workload { name: kernel.name(), kernel, suite: Suite::Core, grid, arguments: Vec::new(), is_inexact: false }
    }

    /// The same kernel with inputs of another size.
    pub fn at(&self, size: Size) -> Workload {
        self.suite.workloads(size, |name| name == self.name).pop().expect("a suite lists a kernel by its name")
    }

    /// Gives every build the leeway of a fused one. This is for a kernel that asks to fuse, or calls a function such as
    /// `exp` whose last bits differ between libraries.
    pub(crate) fn inexact(mut self) -> Workload {
        self.is_inexact = true;
        self
    }

    pub(crate) fn value<T: DeviceCopy>(mut self, value: T) -> Workload {
        self.arguments.push(Argument::Value(bytes(&[value])));
        self
    }

    pub(crate) fn input<T: DeviceCopy>(self, values: &[T]) -> Workload {
        self.slice(values, None)
    }

    pub(crate) fn output<T: DeviceCopy>(self, before: &[T], after: &[T]) -> Workload {
        self.slice(before, Some(after))
    }

    fn slice<T: DeviceCopy>(mut self, before: &[T], after: Option<&[T]>) -> Workload {
        let slice =
            Slice { before: bytes(before), after: after.map(bytes), shape: vec![before.len()], leeway: Leeway::None };
        self.arguments.push(Argument::Slice(slice));
        self
    }

    /// Makes the last argument a view.
    pub(crate) fn shape(mut self, shape: &[usize]) -> Workload {
        self.last_slice().shape = shape.to_vec();
        self
    }

    /// Says how the last argument may differ from what is expected.
    pub(crate) fn leeway(mut self, leeway: Leeway) -> Workload {
        self.last_slice().leeway = leeway;
        self
    }

    fn last_slice(&mut self) -> &mut Slice {
        let Some(Argument::Slice(slice)) = self.arguments.last_mut() else { panic!("the last argument is no slice") };
        slice
    }

    /// The number of work-items in one launch.
    pub fn work_items(&self) -> u64 {
        self.grid.groups().into_iter().chain(self.grid.group_size()).map(|extent| extent as u64).product()
    }

    /// The HIP source of the kernel's peer.
    pub fn peer_file(&self) -> PathBuf {
        self.suite.directory().join(&self.name).with_extension("hip")
    }

    /// clang's build of the kernel's peer.
    pub fn peer(&self, target: Target, rounding: Rounding) -> Peer {
        Peer::new(self.peer_file(), target, rounding)
    }

    /// Loads a build of the kernel and uploads the inputs.
    pub fn prepare<'a>(&'a self, device: &'a Device, code_object: &[u8]) -> Result<Prepared<'a>, Failure> {
        let function = device.load(code_object)?.function(&self.name)?;
        let buffers = self.slices().map(|slice| device.upload(&slice.before)).collect::<Result<_, _>>()?;
        Ok(Prepared { workload: self, device, function, buffers })
    }

    /// Runs a build of the kernel once, and fails unless every buffer ends up as it should.
    pub fn check(&self, device: &Device, code_object: &[u8], rounding: Rounding) -> Result<(), Failure> {
        let mut prepared = self.prepare(device, code_object)?;
        prepared.launch()?;
        let rounding = if self.is_inexact { Rounding::Fused } else { rounding };
        for (index, (buffer, slice)) in prepared.buffers.iter().zip(self.slices()).enumerate() {
            let expected = slice.after.as_ref().unwrap_or(&slice.before);
            assert_eq!(expected.len(), buffer.len(), "{} lacks the expected bytes of slice {index}", self.name);
            if let Some(at) = slice.leeway.first_wrong(rounding, &buffer.to_vec()?, expected) {
                return Err(format!("{} on {device}: slice {index} is wrong at byte {at}", self.name).into());
            }
        }
        Ok(())
    }

    /// Runs a build of the kernel once on a simulator, and gives what that estimates.
    pub fn estimate(&self, device: &Device, code_object: &[u8]) -> Result<LaunchReport, Failure> {
        let mut prepared = self.prepare(device, code_object)?;
        let report = device.profile(|| prepared.launch())?;
        Ok(report.launches().first().ok_or("the report has no launch")?.clone())
    }

    fn slices(&self) -> impl Iterator<Item = &Slice> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Slice(slice) => Some(slice),
            Argument::Value(_) => None,
        })
    }
}

impl Prepared<'_> {
    /// Queues a launch of the kernel.
    fn launch(&mut self) -> Result<(), Error> {
        let (mut arguments, mut buffers) = (Arguments::new(), self.buffers.iter_mut());
        for argument in &self.workload.arguments {
            match argument {
                Argument::Value(bytes) => arguments.bytes(bytes),
                Argument::Slice(slice) => {
                    let pointer = arguments.pointer_mut(buffers.next().expect("one each"));
                    slice.shape.iter().fold(pointer, |arguments, &extent| arguments.value(extent))
                }
            };
        }
        // SAFETY: the workload's arguments are those that both builds of its kernel expect.
        unsafe { self.function.launch(self.device, self.workload.grid, &arguments) }
    }

    /// The time of one launch by the device's clock. The outputs are put back first, so each launch does the same work.
    pub fn time(&mut self) -> Result<Duration, Failure> {
        for (buffer, slice) in self.buffers.iter_mut().zip(self.workload.slices()) {
            if slice.after.is_some() {
                buffer.copy_from(&slice.before)?;
            }
        }
        let start = self.device.record()?;
        self.launch()?;
        let end = self.device.record()?;
        self.device.synchronize()?;
        Ok(end.elapsed_since(&start)?)
    }
}
