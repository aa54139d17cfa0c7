//! A kernel as a value: the way from its typed tree to a code object, and the two ways to run it.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use wavesmith_backend::{ir, mir, promote};
use wavesmith_runtime::{Arguments, Error, ErrorKind, Grid, KernelKey, Stream};

use super::constants::{ConstantArgument, ConstantParameter, ConstantValue};
use crate::__private::Stage;
use crate::work_item::WorkItem;
use crate::{CodeObject, Options, Target};

/// A `#[kernel]` function, with its type and const parameters chosen. `k::kernel()` gives it.
#[derive(Clone, Copy)]
pub struct Kernel {
    stage: Stage,
    /// A function, so that a repeated launch does not build the symbol.
    declaration: fn() -> Declaration,
}

/// What the attribute and the signature say about a kernel.
#[doc(hidden)]
pub struct Declaration {
    pub symbol: String,
    pub constants: Vec<ConstantParameter>,
    pub group_size: Option<[usize; 3]>,
    pub wave: Option<usize>,
    pub occupancy: Option<usize>,
    pub spill: bool,
    pub contract: bool,
    pub fast_math: bool,
}

/// The function's name, then the words of its type and const arguments without their modules: `axpy_Complex_f64`.
pub fn symbol(name: &str, instance: &[&dyn fmt::Display]) -> String {
    let mut symbol = name.to_owned();
    for argument in instance {
        let text = argument.to_string().replace('-', "minus ");
        let paths = text.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
        for word in paths.filter_map(|path| path.rsplit(':').next()).filter(|word| !word.is_empty()) {
            symbol.extend(["_", word]);
        }
    }
    symbol
}

impl Kernel {
    /// The kernel's symbol in a code object.
    pub fn name(&self) -> String {
        (self.declaration)().symbol
    }

    /// Compiles the kernel for `target`, with bounds checks. Its `#[constant]` parameters are ordinary arguments,
    /// unless [`Options::constant`] gives their values.
    pub fn compile(&self, target: Target) -> Result<CodeObject, Error> {
        self.compile_with(target, &Options::default())
    }

    /// Compiles the kernel for `target`.
    pub fn compile_with(&self, target: Target, options: &Options) -> Result<CodeObject, Error> {
        CodeObject::compile(&[*self], target, options)
    }

    /// The mid-level IR, as text: typed variables and aggregates, before promotion.
    pub fn mir(&self) -> Result<String, Error> {
        Ok(self.lower()?.to_string())
    }

    /// The scalar SSA form, as text: after promotion and before optimisation.
    pub fn ir(&self) -> Result<String, Error> {
        self.ir_with(&Options::default())
    }

    /// As [`ir`](Self::ir), under `options`.
    pub fn ir_with(&self, options: &Options) -> Result<String, Error> {
        check_constant_names(&[*self], options)?;
        Ok(self.promote(options)?.to_string())
    }

    fn lower(&self) -> Result<mir::Program, Error> {
        let Declaration { symbol, constants: _, group_size, wave, occupancy, spill, contract, fast_math } =
            (self.declaration)();
        if let Some(wave) = wave.filter(|wave| ![32, 64].contains(wave)) {
            return Err(self.error(format!("`wave` is {wave}, but a wave has 32 or 64 lanes")));
        }
        if occupancy == Some(0) {
            return Err(self.error("`occupancy` is 0, but it counts the waves on a SIMD, and is at least 1"));
        }
        Ok(mir::Program {
            name: symbol,
            // The back end refuses a group that is too large, so an extent must not wrap to one that fits.
            group_size: group_size.map(|size| size.map(|extent| u32::try_from(extent).unwrap_or(u32::MAX))),
            wave_size: wave.map(|wave| wave as u32),
            occupancy: occupancy.map(|waves| waves.try_into().unwrap_or(u32::MAX)),
            spill,
            contract: contract || fast_math,
            fast_math,
            ..crate::lower::lower(self.stage).map_err(|error| self.error(error))?
        })
    }

    pub(crate) fn promote(&self, options: &Options) -> Result<ir::Function, Error> {
        let parameters = (self.declaration)().constants;
        let values = parameters.iter().map(|parameter| options.constants.get(parameter.name).cloned());
        self.bind_and_promote(self.lower()?, values, options)
    }

    /// `values` has an item for each `#[constant]` parameter, in order.
    fn bind_and_promote(
        &self,
        mut program: mir::Program,
        values: impl Iterator<Item = Option<ConstantValue>>,
        options: &Options,
    ) -> Result<ir::Function, Error> {
        for (parameter, value) in (self.declaration)().constants.iter().zip(values) {
            parameter.bind(&mut program, value).map_err(|error| self.error(error))?;
        }
        let semantics = promote::Semantics { bounds_checks: options.bounds_checks, contract: options.contract };
        promote::promote(&program, &semantics).map_err(|error| self.error(error))
    }

    /// The bytes of the code object that `launch` runs.
    fn compile_for_launch(
        &self,
        target: Target,
        constants: &[&dyn ConstantArgument],
        bounds_checks: bool,
    ) -> Result<Vec<u8>, Error> {
        /// A kernel with constants is compiled again and again, and lowering does not depend on their values.
        static LOWERED: Memo<Result<mir::Program, Error>> = Memo::new();
        let program = match constants {
            [] => self.lower()?,
            _ => Result::clone(&LOWERED.get(self.stage, || self.lower()))?,
        };
        let values = constants.iter().map(|constant| Some(constant.value()));
        let function = self.bind_and_promote(program, values, &Options::default().bounds_checks(bounds_checks))?;
        wavesmith_backend::compile(vec![function], target, &wavesmith_backend::Options::default())
            .map_err(|error| self.error(error))
    }

    pub(crate) fn error(&self, why: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Compile, format!("cannot compile `{}`: {why}", self.name()))
    }

    #[doc(hidden)]
    pub fn __new(stage: Stage, declaration: fn() -> Declaration) -> Kernel {
        Kernel { stage, declaration }
    }

    /// # Safety
    /// The arguments have the types of the kernel's parameters, and the kernel is sound for them. `constants` repeats
    /// those of the `#[constant]` parameters, in order.
    #[doc(hidden)]
    pub unsafe fn __launch(
        &self,
        stream: &Stream,
        grid: Grid,
        arguments: &Arguments<'_>,
        constants: &[&dyn ConstantArgument],
        bounds_checks: bool,
    ) -> Result<(), Error> {
        let mut key = KernelKey::new(self.stage.id(), bounds_checks);
        for constant in constants {
            constant.add_to(&mut key).map_err(|error| self.error(error))?;
        }
        let compile = |target| Ok((self.compile_for_launch(target, constants, bounds_checks)?, self.name()));
        let function = stream.cached_function(key, compile)?;
        // SAFETY: the caller vouches for the arguments.
        unsafe { function.launch(stream, grid, arguments) }
    }

    /// Calls `work_item` once for each work-item: group by group, x fastest.
    #[doc(hidden)]
    #[track_caller]
    pub fn __reference(&self, grid: Grid, work_item: &mut dyn FnMut()) {
        /// Finding this out runs the twin of every function that the kernel calls.
        static DIFFERENCES: Memo<Option<String>> = Memo::new();
        let declaration = (self.declaration)();
        if let Err(error) = grid.check(&declaration.symbol, declaration.group_size, None) {
            panic!("{error}");
        }
        if let Some(reason) = &*DIFFERENCES.get(self.stage, || self.stage.host_may_differ()) {
            panic!("cannot run `{}`: {reason}", declaration.symbol);
        }
        let group_count = grid.groups();
        let group_size = grid.group_size();
        if group_count.contains(&0) {
            return;
        }
        for group_id in points(group_count) {
            for local_id in points(group_size) {
                WorkItem { local_id, group_id, group_size, group_count }.run(&mut *work_item);
            }
        }
    }
}

/// Fails if `options` gives a value for a constant that none of `kernels` has.
pub(crate) fn check_constant_names(kernels: &[Kernel], options: &Options) -> Result<(), Error> {
    let parameters = kernels.iter().flat_map(|kernel| (kernel.declaration)().constants);
    let known = Vec::from_iter(parameters.map(|parameter| parameter.name));
    let Some(name) = options.constants.keys().find(|name| !known.contains(&name.as_str())) else { return Ok(()) };
    let message = format!("a value is given for `{name}`, but the `#[constant]` parameters are {known:?}");
    Err(match kernels {
        [only] => only.error(message),
        _ => Error::new(ErrorKind::Compile, message),
    })
}

/// Something that is worked out once in a process for each instantiation of a kernel.
struct Memo<T>(Mutex<BTreeMap<TypeId, Arc<T>>>);

impl<T> Memo<T> {
    const fn new() -> Memo<T> {
        Memo(Mutex::new(BTreeMap::new()))
    }

    /// `compute` runs without the lock, since it may run a user's code. Threads that race to be first each run it.
    fn get(&self, stage: Stage, compute: impl FnOnce() -> T) -> Arc<T> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries().get(&stage.id()) {
            return known.clone();
        }
        let computed = Arc::new(compute());
        entries().entry(stage.id()).or_insert(computed).clone()
    }
}

fn points([width, height, depth]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Kernel) -> bool {
        self.stage.id() == other.stage.id()
    }
}

impl Eq for Kernel {}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.name()).finish()
    }
}
