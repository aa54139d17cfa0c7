//! A kernel on its way through the pipeline, and what its passes hand to each other.

use cranelift_entity::EntitySet;
use wavesmith_hsaco as hsaco;
use wavesmith_isa::Target;

use super::limits;
use super::options::Options;
use super::pass::Pass;
use super::trace::Trace;
use crate::Error;
use crate::analysis::pressure::Pressure;
use crate::analysis::ranges::RangeAnalysis;
use crate::analysis::shared_lives::SharedLives;
use crate::codegen::emit::Emitted;
use crate::codegen::flat::Item;
use crate::codegen::flat::stream::Stream;
use crate::codegen::regalloc::Allocation;
use crate::codegen::{self, Resources, Statics};
use crate::ir::{Function, Inst};
use crate::machine::MachineFunction;
use crate::machine::liveness::Liveness;

/// How many instructions unrolling may add to a kernel, beyond as many as it has.
const UNROLLING_ALLOWANCE: u32 = 8192;

/// What the kernels of one code object share.
pub(crate) struct Session<'a> {
    pub options: &'a Options,
    pub trace: &'a mut Trace,
    pub statics: Statics,
}

impl<'a> Session<'a> {
    pub fn new(options: &'a Options, trace: &'a mut Trace) -> Result<Session<'a>, Error> {
        options.check()?;
        Ok(Session { options, trace, statics: Statics::default() })
    }
}

pub(crate) struct Kernel<'a, 's> {
    pub(super) session: &'a mut Session<'s>,
    pub target: Target,
    /// From selection on, this no longer changes. It still gives the signature, the objects and the source files.
    pub(super) function: &'a mut Function,
    pub(super) is_general_copy: bool,
    /// Whether the allocator may use scratch memory in this attempt.
    pub(super) may_spill: bool,
    pub(super) optimiser: OptimiserState,
    /// What `overlay_shared` has found.
    pub(super) shared_lives: SharedLives,
    pub form: Form,
    pub resources: Resources,
}

/// The form that the code has reached.
pub(crate) enum Form {
    /// The code is [`Kernel::function`].
    Ir,
    /// On virtual registers. The liveness is kept for as long as it holds.
    Machine(MachineFunction, Option<Liveness>),
    Allocated(MachineFunction, Allocation),
    /// Real instructions and pseudo-instructions, on physical registers and in layout order.
    Flat(Vec<Item>),
    /// Real instructions only.
    Stream(Stream),
    Encoded(Emitted),
}

/// What the passes over the IR hand to each other, besides the IR.
pub(super) struct OptimiserState {
    /// The ranges that the simplifier found when it last ran, and all that it has proved about loops.
    pub ranges: RangeAnalysis,
    /// How many instructions unrolling may still add.
    pub unrolling_allowance: u32,
    /// The accesses that the pass just before, if it was `loop_version`, found to be inside their slices.
    pub in_bounds: EntitySet<Inst>,
    /// The kernel before its loops were unrolled, until `specialise` takes it.
    pub rolled: Option<Function>,
    /// The general copy, from `specialise` until `attach_general`.
    pub general: Option<Function>,
    /// The block that holds the specialised copy, once the general copy has been attached after it.
    pub specialised: Option<Inst>,
    pub is_legalized: bool,
}

impl OptimiserState {
    fn new(function: &Function, target: Target) -> OptimiserState {
        OptimiserState {
            ranges: RangeAnalysis::new(target.wave_size()),
            unrolling_allowance: UNROLLING_ALLOWANCE.saturating_add(function.insts.len() as u32),
            in_bounds: EntitySet::new(),
            rolled: None,
            general: None,
            specialised: None,
            is_legalized: false,
        }
    }
}

impl<'a, 's> Kernel<'a, 's> {
    pub fn new(session: &'a mut Session<'s>, function: &'a mut Function, target: Target) -> Kernel<'a, 's> {
        Kernel {
            session,
            target,
            optimiser: OptimiserState::new(function, target),
            may_spill: function.signature.spill,
            function,
            is_general_copy: false,
            shared_lives: SharedLives::default(),
            form: Form::Ir,
            resources: Resources::default(),
        }
    }

    /// Refuses a kernel that cannot be compiled for the target, and adopts the kernel's wave size.
    pub fn check_limits(&mut self) -> Result<(), Error> {
        limits::check_size(self.function)?;
        self.target = limits::suitable_target(self.function, self.target)?;
        self.optimiser = OptimiserState::new(self.function, self.target);
        Ok(())
    }

    pub(super) fn has_loop_to_unroll(&self) -> bool {
        limits::loop_to_unroll(self.function).is_some()
    }

    pub(super) fn check_unrolling(&self) -> Result<(), Error> {
        let options = self.session.options;
        if options.skips(Pass::Unroll) {
            return Ok(());
        }
        // A retry keeps loops whose unrolling may be what makes an inner length known. That is no fault of the source.
        if options.pressure == Pressure::Normal {
            limits::check_full_unrolling(self.function)?;
        }
        limits::check_partial_unrolling(self.function)
    }

    pub(super) fn has_loop(&self) -> bool {
        self.function.has_loop(self.function.body)
    }

    pub(super) fn save_rolled_form(&mut self) {
        self.optimiser.rolled = self.has_loop().then(|| self.function.clone());
    }

    /// The general copy, if `specialise` made one, as a kernel that passes can run on.
    pub(super) fn general_copy(&mut self) -> Option<Kernel<'_, 's>> {
        let function = self.optimiser.general.as_mut()?;
        Some(Kernel { is_general_copy: true, ..Kernel::new(self.session, function, self.target) })
    }

    /// The kernel's entry in the code object.
    pub fn into_output(self) -> Result<hsaco::Kernel, Error> {
        match self.form {
            Form::Encoded(emitted) => Ok(codegen::describe(self.function, self.target, &self.resources, emitted)),
            form => Err(Error::internal("the pipeline", format_args!("it ends with {}", form.name()))),
        }
    }
}

impl Form {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Form::Ir => "IR",
            Form::Machine(..) => "machine IR",
            Form::Allocated(..) => "allocated machine IR",
            Form::Flat(_) => "flat code",
            Form::Stream(_) => "an instruction stream",
            Form::Encoded(_) => "bytes",
        }
    }
}
