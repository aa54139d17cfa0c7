//! The function behind each pass's name.

use std::mem;

use wavesmith_hsaco::EntryState;

use super::kernel::{Form, Kernel, OptimiserState};
use super::pass::Pass;
use crate::analysis::pressure::RegisterBudget;
use crate::analysis::ranges::RangeAnalysis;
use crate::codegen::hardware::Hardware;
use crate::codegen::regalloc::Budget;
use crate::codegen::shared_layout::{SharedLayout, overlay_shared};
use crate::codegen::{self, emit, hazards, isel, lower_copies, machine_dce, pair, regalloc, schedule, waits};
use crate::machine::liveness::Liveness;
use crate::opt::simplify::Stage;
use crate::{Error, Pressure, arrays, ir, legalize, opt};

impl Kernel<'_, '_> {
    /// Returns whether the pass left work for the simplifier.
    pub(super) fn dispatch(&mut self, pass: Pass) -> Result<bool, Error> {
        match mem::replace(&mut self.form, Form::Ir) {
            Form::Ir if pass.gives_ir() => self.ir_pass(pass),
            form => {
                self.form = self.codegen_pass(pass, form)?;
                Ok(false)
            }
        }
    }

    fn ir_pass(&mut self, pass: Pass) -> Result<bool, Error> {
        let f = &mut *self.function;
        let wave_size = self.target.wave_size();
        let budget = RegisterBudget::new(f, self.target.chip(), self.session.options.pressure);
        let OptimiserState { ranges, unrolling_allowance, in_bounds, rolled, general, specialised, is_legalized } =
            &mut self.optimiser;
        // Any pass may change an address, so only the very next one may rely on this.
        let were_in_bounds = mem::take(in_bounds);
        let mut left_work = false;
        match pass {
            Pass::Promote => {}
            Pass::InsertTraps => opt::audit_checks::insert_traps(f),
            Pass::AlignShared => opt::merge_accesses::align_shared_objects(f),
            Pass::JumpThreading => left_work = opt::jump_threading::thread_exits(f),
            Pass::Simplify if *is_legalized => left_work = !opt::simplify::simplify(f, Stage::Legalized, ranges),
            Pass::Simplify => left_work = !opt::simplify::simplify(f, Stage::Source, ranges),
            Pass::Dce => opt::dce::remove_dead_code(f),
            Pass::ExitFlags => left_work = opt::exit_flags::remove_exit_flags(f, ranges),
            Pass::NormaliseInduction => left_work = opt::normalise_induction::normalise_induction(f, ranges),
            Pass::IfConvert => left_work = opt::if_convert::convert_ifs(f),
            Pass::OverlayShared => self.shared_lives = overlay_shared(f, &Hardware::new(self.target)),
            Pass::PlaceArrays if f.arrays.is_empty() => {}
            Pass::PlaceArrays => {
                let hardware = Hardware::new(self.target);
                let options = self.session.options;
                let limits = [None, options.most_vector_registers, options.most_accumulator_registers];
                let budget = Budget::new(&f.signature, &hardware).within(limits);
                let shared_bytes = SharedLayout::of(f, &self.shared_lives).bytes.min(hardware.max_lds_bytes());
                let is_frugal = options.pressure == Pressure::Lowest;
                let room = arrays::Room {
                    chip: *hardware,
                    registers: budget.vectors.into(),
                    accumulators: (budget.combined - budget.vectors).into(),
                    shared_bytes,
                    is_frugal,
                };
                arrays::place_arrays(f, room)?;
                left_work = true;
            }
            Pass::Unroll => left_work = opt::unroll::unroll_fully(f, ranges, budget, unrolling_allowance),
            Pass::Specialise => {
                *general = opt::specialise::specialise(f, rolled.take(), ranges);
                left_work = general.is_some();
            }
            Pass::Licm => left_work = opt::licm::hoist_invariants(f, budget),
            Pass::LoopVersion => left_work = opt::loop_version::version_loops(f, in_bounds),
            Pass::UnrollPartial => {
                left_work = opt::unroll_partial::unroll_partially(f, budget, &were_in_bounds, unrolling_allowance);
            }
            Pass::Rotate => left_work = opt::rotate::rotate_loops(f),
            Pass::CombineAtomics => opt::combine_atomics::combine_atomics(f),
            Pass::FullWaves => left_work = opt::full_waves::assume_full_waves(f, wave_size),
            Pass::HoistLoads => left_work = opt::hoist_loads::hoist_loads(f, budget),
            Pass::GatherChecks => opt::gather_checks::gather_checks(f),
            Pass::Legalize => {
                legalize::expand(f, self.target);
                *ranges = RangeAnalysis::new(wave_size);
                *is_legalized = true;
            }
            Pass::ScalarPromote => left_work = opt::scalar_promote::promote_scalars(f),
            Pass::AddressModes => left_work = !opt::simplify::simplify(f, Stage::AddressModes, ranges),
            Pass::StrengthReduce => left_work = opt::strength_reduce::reduce_strength(f, ranges, budget),
            Pass::MergeAccesses => left_work = opt::merge_accesses::merge_accesses(f),
            Pass::DotProducts => left_work = opt::pack::form_dot_products(f, self.target),
            Pass::Pack => left_work = opt::pack::pack(f, self.target),
            Pass::LegalizeNarrow => left_work = legalize::expand_narrow(f, self.target),
            Pass::Sink => opt::sink::sink(f),
            Pass::Recompute => left_work = opt::recompute::recompute(f, budget, self.is_general_copy),
            Pass::AttachGeneral => {
                if let Some(general) = general.take() {
                    ir::verify_same_tables(f, &general).map_err(|problem| Error::internal("the optimiser", problem))?;
                    *specialised = opt::specialise::attach(f, &general);
                }
            }
            Pass::LowerTraps => opt::audit_checks::lower_traps(f),
            Pass::TailReturns => legalize::return_from_tails(f),
            Pass::Waterfall => legalize::add_waterfall_loops(f),
            _ => return Err(cannot_run(pass, &Form::Ir)),
        }
        Ok(left_work)
    }

    fn codegen_pass(&mut self, pass: Pass, mut form: Form) -> Result<Form, Error> {
        let function = &*self.function;
        let hardware = Hardware::new(self.target);
        let options = self.session.options;
        let limits = [options.most_scalar_registers, options.most_vector_registers, options.most_accumulator_registers];
        let budget =
            || Budget { scratch: self.may_spill, ..Budget::new(&function.signature, &hardware).within(limits) };
        match (pass, &mut form) {
            (Pass::Isel, Form::Ir) => {
                let selected = isel::select(
                    function,
                    self.optimiser.specialised,
                    &self.shared_lives,
                    &hardware,
                    &mut self.session.statics,
                )?;
                regalloc::check_occupancy(function, &hardware, selected.shared.bytes)?;
                self.resources.inputs = selected.inputs;
                self.resources.shared = selected.shared;
                return Ok(Form::Machine(selected.machine, None));
            }
            (Pass::MachineDce, Form::Machine(machine, liveness)) => {
                machine_dce::remove_dead_code(machine);
                *liveness = None;
            }
            (Pass::FoldDpp, Form::Machine(machine, liveness)) => {
                codegen::fold_dpp::fold_dpp(machine);
                *liveness = None;
            }
            (Pass::Pair, Form::Machine(machine, liveness)) => {
                pair::pair_instructions(machine, &hardware);
                *liveness = None;
            }
            (Pass::Schedule, Form::Machine(machine, liveness)) => {
                // Reordering within blocks does not change what is live between them.
                let liveness = liveness.insert(Liveness::compute(machine)?);
                schedule::schedule(machine, liveness, &hardware, budget());
            }
            (Pass::Regalloc, Form::Machine(machine, liveness)) => {
                let liveness = liveness.take().map_or_else(|| Liveness::compute(machine), Ok)?;
                let allocation = regalloc::allocate(machine, liveness, function, &hardware, budget())?;
                return Ok(Form::Allocated(mem::take(machine), allocation));
            }
            (Pass::LowerCopies, Form::Allocated(machine, allocation)) => {
                self.resources.private_bytes = allocation.private_bytes(machine);
                codegen::check_scratch(function, self.resources.private_bytes)?;
                self.resources.inputs.scratch = self.resources.private_bytes > 0;
                let entry = EntryState::new(self.target, self.resources.inputs);
                let group_size = function.signature.group_size;
                let lowered = lower_copies::lower_copies(machine, allocation, &hardware, &entry, group_size)?;
                codegen::check_waves(function, self.target, lowered.usage)?;
                self.resources.usage = lowered.usage;
                self.resources.spare = lowered.spare;
                return Ok(Form::Flat(lowered.items));
            }
            (Pass::MemoryModel, Form::Flat(items)) => {
                return waits::expand_pseudos(items, self.target).map(Form::Stream);
            }
            (Pass::DropInvalidates, Form::Stream(stream)) => {
                waits::drop_needless_invalidates(stream, codegen::paths(function));
            }
            (Pass::ShiftErratum, Form::Stream(stream)) => hazards::repair_shift_amounts(stream),
            (Pass::Waits, Form::Stream(stream)) => waits::insert_waits(stream),
            (Pass::DualIssue, Form::Stream(stream)) => hazards::form_pairs(stream),
            (Pass::Hazards, Form::Stream(stream)) => hazards::resolve_hazards(stream),
            (Pass::DelayAlu, Form::Stream(stream)) => hazards::insert_delays(stream),
            (Pass::Encode, Form::Stream(stream)) => return emit::emit(stream, self.resources.spare).map(Form::Encoded),
            (_, form) => return Err(cannot_run(pass, form)),
        }
        Ok(form)
    }
}

fn cannot_run(pass: Pass, form: &Form) -> Error {
    Error::new(format!("the pass `{pass}` cannot run on {}", form.name()))
}
