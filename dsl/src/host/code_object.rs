//! Compiled kernels.

use std::fmt;
use std::path::Path;

use wavesmith_backend::{Pass, Trace};
use wavesmith_hsaco::{self as hsaco, KernelMetadata, LoadedKernel};
use wavesmith_runtime::{Error, ErrorKind, write_whole};

use super::kernel::check_constant_names;
use crate::{Kernel, Options, Target};

/// The contents of a `.hsaco` file: one or more kernels for one target.
#[derive(Clone)]
pub struct CodeObject {
    pub(super) file: hsaco::CodeObject,
    kernels: Vec<Resources>,
}

/// What one kernel of a [`CodeObject`] takes and uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The kernel's symbol.
    pub name: String,
    /// Its explicit arguments, in order.
    pub arguments: Vec<ArgumentLayout>,
    /// Vector registers per work-item, with the accumulator registers where they share a file.
    pub vgprs: u32,
    /// Scalar registers per wave, with the reserved ones.
    pub sgprs: u32,
    /// Shared memory per group.
    pub shared_bytes: u32,
    /// Private memory per work-item. Wavesmith uses none unless the kernel has `#[kernel(spill)]`.
    pub private_bytes: u32,
    /// The size of the machine code.
    pub code_bytes: u64,
    /// The work-items in a wave.
    pub wave_size: u32,
    /// The only group size that it takes, if it fixes one.
    pub group_size: Option<[u32; 3]>,
    /// The most work-items that a group may have.
    pub max_group_size: u32,
    /// How many waves fit on one SIMD, in groups of the largest size.
    pub occupancy: u32,
}

/// One explicit argument in a kernel's argument segment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArgumentLayout {
    /// Empty if the file gives none.
    pub name: String,
    /// In bytes from the start of the segment.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// Whether it is a pointer to device memory rather than a value.
    pub is_pointer: bool,
}

impl CodeObject {
    /// Compiles several kernels into one file.
    pub fn compile(kernels: &[Kernel], target: Target, options: &Options) -> Result<CodeObject, Error> {
        CodeObject::compile_traced(kernels, target, options, &mut Trace::default())
    }

    fn compile_traced(
        kernels: &[Kernel],
        target: Target,
        options: &Options,
        trace: &mut Trace,
    ) -> Result<CodeObject, Error> {
        let refuse = |message: String| Error::new(ErrorKind::Compile, message);
        if kernels.is_empty() {
            return Err(refuse("there are no kernels to compile".into()));
        }
        let mut names: Vec<String> = kernels.iter().map(Kernel::name).collect();
        names.sort();
        if let Some([name, _]) = names.array_windows().find(|[first, second]| first == second) {
            return Err(refuse(format!(
                "two kernels are called `{name}`, and a file has one of each name; rename one"
            )));
        }
        check_constant_names(kernels, options)?;
        let functions = kernels.iter().map(|kernel| kernel.promote(options)).collect::<Result<Vec<_>, _>>()?;
        let compiled =
            wavesmith_backend::compile_traced(functions, target, &wavesmith_backend::Options::default(), trace);
        CodeObject::from_bytes(compiled.map_err(|error| match kernels {
            [only] => only.error(error),
            _ => refuse(error.to_string()),
        })?)
    }

    /// Reads and checks any compiler's code object.
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Result<CodeObject, Error> {
        let file = hsaco::CodeObject::read(bytes.as_ref())?;
        if file.kernels().is_empty() {
            return Err(Error::new(ErrorKind::CodeObject, "the code object has no kernel"));
        }
        Ok(CodeObject { kernels: file.kernels().iter().map(|kernel| resources(&file, kernel)).collect(), file })
    }

    /// The bytes of the file.
    pub fn bytes(&self) -> &[u8] {
        self.file.bytes()
    }

    /// Writes the file, whole or not at all.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        write_whole(&[(path, self.bytes())])
    }

    /// What it was compiled for, with the wave size of its first kernel.
    pub fn target(&self) -> Target {
        self.file.target()
    }

    /// The code, descriptors and metadata, in LLVM's syntax.
    pub fn assembly(&self) -> String {
        self.file.listing()
    }

    /// What the first kernel uses, which after [`Kernel::compile`] is the only one.
    pub fn resources(&self) -> &Resources {
        &self.kernels[0]
    }

    /// What each kernel uses.
    pub fn kernels(&self) -> &[Resources] {
        &self.kernels
    }

    /// Each explicit argument of the kernel called `name`, with the name of its type if the file has that.
    #[doc(hidden)]
    pub fn typed_arguments(&self, name: &str) -> Option<Vec<(&ArgumentLayout, Option<&str>)>> {
        let index = self.kernels.iter().position(|kernel| kernel.name == name)?;
        let explicit = self.file.kernels()[index].metadata.args.iter().filter(|argument| !argument.is_hidden());
        let types = explicit.map(|argument| argument.type_name.as_deref());
        Some(self.kernels[index].arguments.iter().zip(types).collect())
    }
}

/// Each kernel after every pass, for `cargo wavesmith build --emit passes`. If one is refused, the text goes as far
/// as compilation did.
pub fn dump_passes(kernels: &[Kernel], target: Target, options: &Options) -> String {
    let mut trace = Trace::default().dumping(Pass::ALL);
    // The command reports the error when it compiles the kernels in earnest.
    _ = CodeObject::compile_traced(kernels, target, options, &mut trace);
    trace.text().to_owned()
}

fn resources(file: &hsaco::CodeObject, kernel: &LoadedKernel) -> Resources {
    let KernelMetadata { name, args, vgpr_count: vgprs, sgpr_count: sgprs, .. } = kernel.metadata.clone();
    let metadata = &kernel.metadata;
    let arguments = args.into_iter().filter(|argument| !argument.is_hidden()).map(|argument| ArgumentLayout {
        name: argument.name.unwrap_or_default(),
        offset: argument.offset,
        size: argument.size,
        is_pointer: argument.value_kind == "global_buffer",
    });
    let usage = kernel.usage();
    Resources {
        arguments: arguments.collect(),
        vgprs,
        sgprs,
        shared_bytes: usage.lds_bytes,
        private_bytes: metadata.private_segment_fixed_size,
        code_bytes: file.symbol(&name).map_or(0, |symbol| symbol.size),
        wave_size: kernel.target.wave_size(),
        group_size: metadata.reqd_workgroup_size,
        max_group_size: usage.group_size,
        occupancy: kernel.target.chip().occupancy(usage),
        name,
    }
}

impl fmt::Debug for CodeObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeObject").field("target", &self.target()).field("kernels", &self.kernels).finish()
    }
}
