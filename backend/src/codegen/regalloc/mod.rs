//! Register allocation: coalescing, greedy assignment of whole live intervals, and splitting where that fails.
//!
//! Requires machine IR and its liveness. Ensures that each word has one register of its class, that the words of a
//! tuple are adjacent and aligned, that tied operands agree, and that two words share a register only where they are not
//! both live or hold the same value. If that is impossible within the [`Budget`], the error names the source line with
//! the highest pressure.
//!
//! ```text
//! %a = v_add_f32 %x, %y                   v0 = v_add_f32 v0, v1
//! %phi = copy %a                    =>    v0 = copy v0            ; `lower_copies` drops this
//! ```
//!
//! 1. [`tie`] gives each tied source words of its own.
//! 2. [`intervals`](mod@intervals) finds where each word is live.
//! 3. [`coalesce`] groups the words of tuples, and the two sides of moves, into bundles.
//! 4. [`assign`](mod@assign) gives each bundle its registers, one class at a time. Most kernels end here.
//! 5. If a class does not fit, [`spill`](mod@spill) or [`accumulators`] lowers its pressure, and step 2 follows.
//! 6. If vector or accumulator words still do not fit, [`split`](mod@split) places them piece by piece.

mod accumulators;
mod assign;
mod budget;
mod check;
mod coalesce;
mod intervals;
mod spill;
mod split;
mod tie;

use cranelift_entity::SecondaryMap;

use self::assign::{Goal, assign};
use self::budget::Shortage;
pub use self::budget::{Budget, check_occupancy};
pub use self::check::check;
use self::coalesce::Bundles;
use self::intervals::{Intervals, intervals};
use self::spill::{Peak, peak, spill};
use self::split::Failure;
use super::abi::panic_call;
use super::hardware::Hardware;
use super::machine_dce::remove_dead_code;
use crate::Error;
use crate::ir::Function;
use crate::machine::liveness::Liveness;
use crate::machine::{MachineFunction, RegisterClass, Word};

/// Scalar registers kept free above the scalar class, for parallel copies, long branches and the panic routine.
pub const SCALAR_TEMPORARIES: u16 = 4;
/// Vector registers kept free if accumulators or spill slots are in use, for the moves that cannot reach one directly.
pub const VECTOR_TEMPORARIES: u16 = 2;
/// How far below the limit rematerialisation aims, since tuples do not pack perfectly.
const REMATERIALISATION_MARGIN: u16 = 8;

#[derive(Default)]
pub struct Allocation {
    /// Each word's register, counted from the start of its class.
    pub registers: SecondaryMap<Word, u16>,
    /// How many registers each class in use takes, in order of class.
    counts: Vec<(RegisterClass, u16)>,
}

impl Allocation {
    /// The scratch memory that each lane needs.
    pub fn private_bytes(&self, machine: &MachineFunction) -> u32 {
        match self.count(RegisterClass::SpillSlot) {
            0 => machine.frame_bytes,
            slots => machine.end_of_frame().saturating_add(4 * u32::from(slots)),
        }
    }

    pub fn counts(&self) -> &[(RegisterClass, u16)] {
        &self.counts
    }

    pub fn count(&self, class: RegisterClass) -> u16 {
        self.counts.iter().find(|entry| entry.0 == class).map_or(0, |entry| entry.1)
    }

    fn set_count(&mut self, class: RegisterClass, count: u16) {
        match self.counts.binary_search_by_key(&class, |entry| entry.0) {
            Ok(index) => self.counts[index].1 = count,
            Err(index) => self.counts.insert(index, (class, count)),
        }
    }
}

pub fn allocate(
    machine: &mut MachineFunction,
    mut liveness: Liveness,
    function: &Function,
    hardware: &Hardware,
    budget: Budget,
) -> Result<Allocation, Error> {
    tie::isolate_tied_sources(machine, &liveness);
    let refusal = |shortage: Shortage, peak: Peak| budget::out_of_registers(function, hardware, budget, shortage, peak);
    // The highest pressures before anything was done about them, for the error message.
    let mut scalar_peak = None;
    let mut vector_peak = None;
    // How far below the limit to aim when spilling scalars. Fragmentation cannot be predicted, so each failure raises it.
    let mut scalar_margin = 0;
    let mut remedies = [Remedy::MoveSums, Remedy::Rematerialise, Remedy::PrepareToSplit].into_iter();
    loop {
        let intervals = intervals(machine, &liveness, hardware);
        let bundles = Bundles::build(machine, &intervals, hardware);
        let mut attempt =
            Attempt { bundles: &bundles, hardware, budget, allocation: Allocation::default(), reserved: 0 };
        let Err((class, limit)) = attempt.assign_classes(machine) else { return Ok(attempt.allocation) };

        if matches!(class, RegisterClass::Scalar | RegisterClass::SpillLane) {
            let peak = *scalar_peak.get_or_insert_with(|| peak(machine, &intervals, |it| it == RegisterClass::Scalar));
            if class == RegisterClass::SpillLane {
                return Err(refusal(Shortage::Scalar, peak));
            }
            loop {
                let target = limit.checked_sub(scalar_margin).ok_or_else(|| refusal(Shortage::Scalar, peak))?;
                scalar_margin += scalar_margin / 2 + 2;
                if spill(machine, &intervals, class, Some(RegisterClass::SpillLane), target.into()) {
                    break;
                }
            }
        } else {
            let peak = *vector_peak.get_or_insert_with(|| peak(machine, &intervals, RegisterClass::is_per_lane));
            if !matches!(class, RegisterClass::Vector | RegisterClass::Accumulator) {
                let own_peak = spill::peak(machine, &intervals, |it| it == class);
                return Err(refusal(Shortage::WholeWave(own_peak, limit), peak));
            }
            if !remedies.any(|remedy| attempt.apply(remedy, machine, &intervals, limit)) {
                let Attempt { mut allocation, reserved, .. } = attempt;
                return match split::split(machine, &liveness, &bundles, hardware, budget, reserved, &mut allocation) {
                    Ok(()) => Ok(allocation),
                    Err(Failure::NoRoom) => Err(refusal(Shortage::Vector, peak)),
                    Err(Failure::CriticalEdge(block)) => {
                        Err(Error::internal("regalloc", format_args!("an edge from {block} has no room for moves")))
                    }
                };
            }
        }
        remove_dead_code(machine);
        liveness = Liveness::compute(machine)?;
    }
}

/// What is tried, once each and in this order, before live ranges are split.
#[derive(Clone, Copy)]
enum Remedy {
    MoveSums,
    Rematerialise,
    PrepareToSplit,
}

/// What is left for the vector class of `file` registers, if `reserved` lie above it. Those start at an even register.
fn left_of(file: u16, reserved: u16) -> u16 {
    if reserved == 0 { file } else { (file & !1).saturating_sub(reserved) }
}

/// One try at assigning whole intervals.
struct Attempt<'a> {
    bundles: &'a Bundles,
    hardware: &'a Hardware,
    budget: Budget,
    allocation: Allocation,
    /// The vector registers that the whole-wave classes and the spill lanes take.
    reserved: u16,
}

impl Attempt<'_> {
    /// Assigns every class that is in use. Fails with the class that does not fit, and its limit.
    fn assign_classes(&mut self, machine: &MachineFunction) -> Result<(), (RegisterClass, u16)> {
        let budget = self.budget;
        self.allocation.registers.resize(machine.words.len());
        let for_scratch = self.hardware.scratch_scalars(machine.frame_bytes > 0 || budget.scratch);
        self.assign(RegisterClass::Scalar, budget.scalars.saturating_sub(SCALAR_TEMPORARIES + for_scratch) & !1)?;

        let mut classes: Vec<RegisterClass> =
            machine.words.values().map(|word| word.class).filter(|&class| class > RegisterClass::Vector).collect();
        classes.sort_unstable();
        classes.dedup();
        // These classes take vector registers too. They go first, and the vector class gets what is left.
        for &class in classes.iter().filter(|&&class| class != RegisterClass::Accumulator) {
            let for_panics = if machine.may_panic() { panic_call::VECTORS.next_multiple_of(2) } else { 0 };
            let registers = left_of(budget.vectors, self.reserved + for_panics + VECTOR_TEMPORARIES);
            let words_per_register = if class == RegisterClass::SpillLane { self.hardware.wave_size() } else { 1 };
            let words = self.assign(class, registers * words_per_register)?;
            self.reserved += words.div_ceil(words_per_register).next_multiple_of(2);
        }
        let limit = if classes.contains(&RegisterClass::Accumulator) {
            let accumulators = self.assign(RegisterClass::Accumulator, budget.accumulators)?;
            left_of(budget.vectors_beside(accumulators), self.reserved + VECTOR_TEMPORARIES)
        } else {
            left_of(budget.vectors, self.reserved)
        };
        self.assign(RegisterClass::Vector, limit).map(drop)
    }

    /// Returns how many registers the class takes.
    fn assign(&mut self, class: RegisterClass, limit: u16) -> Result<u16, (RegisterClass, u16)> {
        let good_enough =
            if class == RegisterClass::Vector { self.hardware.vectors_at_same_occupancy(0) } else { limit };
        let goal = Goal { class, limit, good_enough, mask_words: self.hardware.mask_dwords() };
        let assignment = assign(self.bundles, &goal).ok_or((class, limit))?;
        for (bundle, data) in self.bundles.bundles.iter().filter(|(_, data)| data.class == class) {
            for &word in &data.words {
                let column = u16::from(self.bundles.positions[word].1);
                self.allocation.registers[word] = assignment.bases[bundle].unwrap_or(0) + column;
            }
        }
        self.allocation.set_count(class, assignment.count);
        Ok(assignment.count)
    }

    /// Returns whether the code changed.
    fn apply(&self, remedy: Remedy, machine: &mut MachineFunction, intervals: &Intervals, limit: u16) -> bool {
        match remedy {
            Remedy::MoveSums => {
                self.budget.combined > self.budget.vectors
                    && accumulators::move_sums(machine, self.bundles, self.hardware)
            }
            Remedy::Rematerialise => spill(
                machine,
                intervals,
                RegisterClass::Vector,
                None,
                limit.saturating_sub(REMATERIALISATION_MARGIN).into(),
            ),
            Remedy::PrepareToSplit => split::isolate_whole_wave_reads(machine),
        }
    }
}
