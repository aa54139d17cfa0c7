//! A kernel with its inputs and the outputs that it must produce, in a form that any compiler's build can run.

use wavesmith::__private::to_bytes;
use wavesmith::prelude::*;
use wavesmith::{Arguments, Function};
use wavesmith_testkit::Llvm;

/// Why a workload did not run, or what it got wrong.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

pub struct Workload {
    pub name: String,
    pub kernel: Kernel,
    grid: Grid,
    arguments: Vec<Argument>,
}

enum Argument {
    Value(Vec<u8>),
    Slice { before: Vec<u8>, after: Vec<u8>, len: usize },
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
        Workload { name: kernel.name(), kernel, grid, arguments: Vec::new() }
    }

    pub(crate) fn value<T: DeviceCopy>(mut self, value: T) -> Workload {
        self.arguments.push(Argument::Value(bytes(&[value])));
        self
    }

    pub(crate) fn input<T: DeviceCopy>(self, values: &[T]) -> Workload {
        self.output(values, values)
    }

    pub(crate) fn output<T: DeviceCopy>(mut self, before: &[T], after: &[T]) -> Workload {
        self.arguments.push(Argument::Slice { before: bytes(before), after: bytes(after), len: before.len() });
        self
    }

    /// The number of work-items in one launch.
    pub fn work_items(&self) -> u64 {
        self.grid.groups().into_iter().chain(self.grid.group_size()).map(|extent| extent as u64).product()
    }

    /// clang's build of the kernel's peer.
    pub fn compile_peer(&self, llvm: Llvm, target: Target) -> Result<Vec<u8>, Failure> {
        compile_hip(llvm, target, &format!("#include \"{}.hip\"", self.name))
    }

    /// Loads a build of the kernel and uploads the inputs.
    pub fn prepare<'a>(&'a self, device: &'a Device, code_object: &[u8]) -> Result<Prepared<'a>, Failure> {
        let function = device.load(code_object)?.function(&self.name)?;
        let buffers = self.slices().map(|(before, _)| device.upload(before)).collect::<Result<_, _>>()?;
        Ok(Prepared { workload: self, device, function, buffers })
    }

    /// Runs a build of the kernel once, and fails unless every buffer ends up as it should, bit for bit.
    pub fn check(&self, device: &Device, code_object: &[u8]) -> Result<(), Failure> {
        let mut prepared = self.prepare(device, code_object)?;
        prepared.run()?;
        for (index, (buffer, (_, expected))) in prepared.buffers.iter().zip(self.slices()).enumerate() {
            if let Some(at) = buffer.to_vec()?.iter().zip(expected).position(|(got, expected)| got != expected) {
                return Err(format!("{} on {device}: slice {index} is wrong from byte {at}", self.name).into());
            }
        }
        Ok(())
    }

    /// The bytes of each slice, before and after a launch.
    fn slices(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Slice { before, after, .. } => Some((&before[..], &after[..])),
            Argument::Value(_) => None,
        })
    }
}

impl Prepared<'_> {
    /// Launches the kernel and waits for it.
    pub fn run(&mut self) -> Result<(), Failure> {
        let (mut arguments, mut buffers) = (Arguments::new(), self.buffers.iter_mut());
        for argument in &self.workload.arguments {
            match argument {
                Argument::Value(bytes) => arguments.bytes(bytes),
                Argument::Slice { len, .. } => arguments.pointer_mut(buffers.next().expect("one each")).value(*len),
            };
        }
        // SAFETY: the workload's arguments are those that both builds of its kernel expect.
        unsafe { self.function.launch(self.device, self.workload.grid, &arguments) }?;
        Ok(self.device.synchronize()?)
    }
}

/// Compiles HIP source that may include the files of `peer/`.
pub(crate) fn compile_hip(llvm: Llvm, target: Target, source: &str) -> Result<Vec<u8>, Failure> {
    let mut flags = vec![concat!("-I", env!("CARGO_MANIFEST_DIR"), "/peer")];
    if target.wave_size() == 64 {
        flags.push("-mwavefrontsize64");
    }
    Ok(llvm.compile_hip(target.processor(), &flags, source)?)
}
