//! Register allocation, by coalescing and greedy assignment of whole live intervals.
//!
//! Requires machine IR and its liveness. Ensures that each word has one register of its class, that the words of a
//! tuple are adjacent and aligned, and that two words share a register only where they are not both live or hold the
//! same value. If that is impossible within the [`Budget`], the error names the source line with the highest pressure.
//!
//! ```text
//! %a = v_add_f32 %x, %y                   v0 = v_add_f32 v0, v1
//! %phi = copy %a                    =>    v0 = copy v0            ; `lower_copies` drops this
//! ```
//!
//! 1. [`intervals`](mod@intervals) finds where each word is live.
//! 2. [`coalesce`] groups the words of tuples, and the two sides of moves, into bundles.
//! 3. [`assign`](mod@assign) gives each bundle its registers, one class at a time.
//! 4. If a class does not fit, [`spill`](mod@spill) lowers its pressure, and allocation starts again.
//!
//! A live range is never split. Splitting needs a copy, and a vector copy moves only the active lanes, so it would lose
//! the value in lanes that are waiting elsewhere.

mod assign;
mod check;
mod coalesce;
mod intervals;
mod spill;

use cranelift_entity::SecondaryMap;

use self::assign::{ClassAssignment, Goal, assign};
pub use self::check::check;
use self::coalesce::Bundles;
use self::intervals::intervals;
use self::spill::{Peak, peak, spill};
use super::hardware::Hardware;
use super::machine_dce::remove_dead_code;
use crate::Error;
use crate::ir::Function;
use crate::machine::liveness::Liveness;
use crate::machine::{MachineFunction, RegisterClass, Word};

/// Scalar registers kept free above the scalar class, for parallel copies, long branches and the panic routine.
const SCALAR_TEMPORARIES: u16 = 4;
/// Vector registers kept free if anything is spilled to accumulators, for the moves that cannot reach one directly.
pub const VECTOR_TEMPORARIES: u16 = 2;

/// The most registers that the kernel may use.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub scalars: u16,
    pub vectors: u16,
    pub accumulators: u16,
}

pub struct Allocation {
    /// Each word's register, counted from the start of its class.
    pub registers: SecondaryMap<Word, u16>,
    /// How many registers each class in use takes.
    counts: Vec<(RegisterClass, u16)>,
}

impl Allocation {
    /// The scratch memory that each lane needs.
    pub fn private_bytes(&self, machine: &MachineFunction) -> u32 {
        machine.frame_bytes
    }

    pub fn counts(&self) -> &[(RegisterClass, u16)] {
        &self.counts
    }

    pub fn count(&self, class: RegisterClass) -> u16 {
        self.counts.iter().find(|entry| entry.0 == class).map_or(0, |entry| entry.1)
    }
}

pub fn allocate(
    machine: &mut MachineFunction,
    mut liveness: Liveness,
    function: &Function,
    hardware: &Hardware,
    budget: Budget,
) -> Result<Allocation, Error> {
    let mut scalars = Shortage::default();
    let mut vectors = Shortage::default();
    loop {
        let intervals = intervals(machine, &liveness, hardware);
        let bundles = Bundles::build(machine, &intervals, hardware);
        let mut attempt = Attempt { bundles: &bundles, hardware, assignments: Vec::new() };
        let Err((class, limit)) = attempt.assign_classes(machine, budget) else {
            return Ok(attempt.into_allocation(machine));
        };

        let (shortage, main_class, spill_class) = match class {
            RegisterClass::Scalar => (&mut scalars, class, Some(RegisterClass::SpillLane)),
            _ => (&mut vectors, RegisterClass::Vector, (budget.accumulators > 0).then_some(RegisterClass::Accumulator)),
        };
        let peak = *shortage.peak.get_or_insert_with(|| peak(machine, &intervals, main_class));
        loop {
            // Only the scalar and the vector class can be spilled.
            if class != main_class || shortage.margin > usize::from(limit) {
                return Err(too_many(function, peak, class, budget));
            }
            let target = usize::from(limit) - shortage.margin;
            shortage.margin += shortage.margin / 2 + 2;
            if spill(machine, &intervals, class, spill_class, target) {
                break;
            }
        }
        remove_dead_code(machine);
        liveness = Liveness::compute(machine)?;
    }
}

/// What the failed attempts so far have shown about the scalar registers, or about the vector registers.
#[derive(Default)]
struct Shortage {
    /// How far below the limit to aim when spilling. Fragmentation cannot be predicted, so each failure raises it.
    margin: usize,
    /// The highest pressure before any spilling, for the error message.
    peak: Option<Peak>,
}

fn too_many(function: &Function, peak: Peak, class: RegisterClass, budget: Budget) -> Error {
    let (kind, room) = if class == RegisterClass::Scalar {
        ("scalar", budget.scalars)
    } else {
        ("vector", budget.vectors + budget.accumulators)
    };
    let message = format!(
        "`{}` runs out of {kind} registers here: {} 32-bit words are live at once, and they cannot be arranged in {room} \
         registers. Keep fewer values alive, move an array to `shared`, or choose a smaller `group_size`",
        function.signature.name, peak.words
    );
    let location = if function.files.is_valid(peak.location.file) { peak.location } else { function.location };
    Error::at(&function.files, location, message)
}

struct Attempt<'a> {
    bundles: &'a Bundles,
    hardware: &'a Hardware,
    assignments: Vec<(RegisterClass, ClassAssignment)>,
}

impl Attempt<'_> {
    /// Assigns every class that is in use. Fails with the class that does not fit, and its limit.
    fn assign_classes(&mut self, machine: &MachineFunction, budget: Budget) -> Result<(), (RegisterClass, u16)> {
        let reserved = SCALAR_TEMPORARIES + self.hardware.scratch_scalars(machine.frame_bytes > 0);
        self.assign(RegisterClass::Scalar, budget.scalars.saturating_sub(reserved) & !1)?;
        let mut classes: Vec<RegisterClass> =
            machine.words.values().map(|word| word.class).filter(|&class| class > RegisterClass::Vector).collect();
        classes.sort_unstable();
        classes.dedup();
        // The other classes take vector registers too, above the vector class and each from an even register. They go
        // first, and the vector class gets what is left.
        let mut left = budget.vectors;
        for class in classes {
            let taken = match class {
                RegisterClass::Accumulator => self.assign(class, budget.accumulators).map(|_| VECTOR_TEMPORARIES)?,
                RegisterClass::SpillLane => {
                    self.assign(class, left * self.hardware.wave_size())?.div_ceil(self.hardware.wave_size())
                }
                _ => self.assign(class, left)?,
            };
            left = (left & !1).saturating_sub(taken.next_multiple_of(2));
        }
        self.assign(RegisterClass::Vector, left).map(drop)
    }

    fn assign(&mut self, class: RegisterClass, limit: u16) -> Result<u16, (RegisterClass, u16)> {
        let good_enough =
            if class == RegisterClass::Vector { self.hardware.vectors_at_same_occupancy(0) } else { limit };
        let goal = Goal { class, limit, good_enough, mask_words: self.hardware.mask_dwords() };
        let assignment = assign(self.bundles, &goal).ok_or((class, limit))?;
        let count = assignment.count;
        self.assignments.push((class, assignment));
        Ok(count)
    }

    fn into_allocation(self, machine: &MachineFunction) -> Allocation {
        let mut registers = SecondaryMap::with_capacity(machine.words.len());
        for (class, assignment) in &self.assignments {
            for (bundle, data) in self.bundles.bundles.iter().filter(|(_, data)| data.class == *class) {
                for &word in &data.words {
                    registers[word] = assignment.bases[bundle].unwrap_or(0) + u16::from(self.bundles.positions[word].1);
                }
            }
        }
        Allocation {
            registers,
            counts: self.assignments.iter().map(|(class, assignment)| (*class, assignment.count)).collect(),
        }
    }
}
