//! A kernel as a value: the way from its typed tree to a code object, and the two ways to run it.

use std::fmt;

use wavesmith_backend::{ir, mir, promote};
use wavesmith_isa::Chip;
use wavesmith_runtime::{Arguments, Error, ErrorKind, Grid, Stream};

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

    /// Compiles the kernel for `target`, with bounds checks.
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
        Ok(self.promote(options)?.to_string())
    }

    fn lower(&self) -> Result<mir::Program, Error> {
        let Declaration { symbol, group_size, wave, occupancy, spill, contract, fast_math } = (self.declaration)();
        let limit = Chip::MAX_GROUP_SIZE as usize;
        if let Some(size) = group_size
            .filter(|size| !(1..=limit).contains(&size.iter().fold(1, |n: usize, &extent| n.saturating_mul(extent))))
        {
            return Err(
                self.error(format!("`group_size` is {size:?}, but a group has between 1 and {limit} work-items"))
            );
        }
        if let Some(wave) = wave.filter(|wave| ![32, 64].contains(wave)) {
            return Err(self.error(format!("`wave` is {wave}, but a wave has 32 or 64 lanes")));
        }
        if occupancy == Some(0) {
            return Err(self.error("`occupancy` is 0, but it counts the waves on a SIMD, and is at least 1"));
        }
        Ok(mir::Program {
            name: symbol,
            group_size: group_size.map(|size| size.map(|extent| extent as u32)),
            wave_size: wave.map(|wave| wave as u32),
            occupancy: occupancy.map(|waves| waves.try_into().unwrap_or(u32::MAX)),
            spill,
            contract: contract || fast_math,
            fast_math,
            ..crate::lower::lower(self.stage).map_err(|error| self.error(error))?
        })
    }

    pub(crate) fn promote(&self, options: &Options) -> Result<ir::Function, Error> {
        let options = promote::Semantics { bounds_checks: options.bounds_checks, contract: options.contract };
        promote::promote(&self.lower()?, &options).map_err(|error| self.error(error))
    }

    pub(crate) fn error(&self, why: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Compile, format!("cannot compile `{}`: {why}", self.name()))
    }

    #[doc(hidden)]
    pub fn __new(stage: Stage, declaration: fn() -> Declaration) -> Kernel {
        Kernel { stage, declaration }
    }

    /// # Safety
    /// The arguments have the types of the kernel's parameters, and the kernel is sound for them.
    #[doc(hidden)]
    pub unsafe fn __launch(
        &self,
        stream: &Stream,
        grid: Grid,
        arguments: &Arguments<'_>,
        bounds_checks: bool,
    ) -> Result<(), Error> {
        let function = stream.cached_function((self.stage.id(), bounds_checks), |target| {
            let code = self.compile_with(target, &Options::default().bounds_checks(bounds_checks))?;
            Ok((code.bytes().to_vec(), self.name()))
        })?;
        // SAFETY: the caller vouches for the arguments.
        unsafe { function.launch(stream, grid, arguments) }
    }

    /// Calls `work_item` once for each work-item: group by group, x fastest.
    #[doc(hidden)]
    #[track_caller]
    pub fn __reference(&self, grid: Grid, work_item: &mut dyn FnMut()) {
        let declaration = (self.declaration)();
        if let Err(error) = grid.check(&declaration.symbol, declaration.group_size, None) {
            panic!("{error}");
        }
        if let Some(reason) = self.stage.host_may_differ() {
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
