//! Register allocation.
//!
//! Every word keeps one register for its whole life. Splitting a range would need a copy, and a copy under a narrowed
//! EXEC misses the lanes that wait elsewhere; with no splitting there is nothing to get wrong. Moves are removed by
//! coalescing instead, and a pool that does not fit is relieved and allocated again.

mod assign;
mod bundles;
mod check;
mod intervals;
mod relieve;

use cranelift_entity::SecondaryMap;

use self::assign::{Goal, PoolAssignment, assign};
use self::bundles::Bundles;
pub use self::check::check;
use self::intervals::intervals;
use self::relieve::{Peak, peak, relieve};
use super::dead::remove_dead_code;
use super::hardware::Hardware;
use super::liveness::Liveness;
use super::lower::{SCALAR_TEMPORARIES, VECTOR_TEMPORARIES};
use super::machine::{Pool, Program, Word};
use crate::Error;
use crate::ir::Function;

/// The most registers that the kernel may use.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub scalars: u16,
    pub vectors: u16,
    pub accumulators: u16,
}

pub struct Allocation {
    /// Each word's register, counted from the start of its pool.
    pub registers: SecondaryMap<Word, u16>,
    /// How many registers each pool in use takes.
    counts: Vec<(Pool, u16)>,
}

impl Allocation {
    pub fn counts(&self) -> &[(Pool, u16)] {
        &self.counts
    }

    pub fn count(&self, pool: Pool) -> u16 {
        self.counts.iter().find(|entry| entry.0 == pool).map_or(0, |entry| entry.1)
    }
}

pub fn allocate(
    program: &mut Program,
    mut liveness: Liveness,
    function: &Function,
    hardware: &Hardware,
    budget: Budget,
) -> Result<Allocation, Error> {
    // Fragmentation is not known beforehand, so each failure aims further below the limit.
    let mut margins = [0, 0];
    let mut first_peaks: [Option<Peak>; 2] = [None, None];
    loop {
        let intervals = intervals(program, &liveness, hardware);
        let bundles = Bundles::build(program, &intervals, hardware);
        let mut attempt = Attempt { bundles: &bundles, hardware, assignments: Vec::new() };
        let Err((pool, limit)) = attempt.assign_pools(program, budget) else {
            return Ok(attempt.into_allocation(program));
        };

        let kind = usize::from(pool != Pool::Scalar);
        let peak = *first_peaks[kind]
            .get_or_insert_with(|| peak(program, &intervals, if kind == 0 { pool } else { Pool::Vector }));
        let overflow = match pool {
            Pool::Scalar => Some(Pool::Lanes),
            _ => (budget.accumulators > 0).then_some(Pool::Accumulator),
        };
        loop {
            let target =
                usize::from(limit).checked_sub(margins[kind]).filter(|_| matches!(pool, Pool::Scalar | Pool::Vector));
            let Some(target) = target else { return Err(too_many(function, peak, pool, budget)) };
            margins[kind] += margins[kind] / 2 + 2;
            if relieve(program, &intervals, pool, overflow, target) {
                break;
            }
        }
        remove_dead_code(program);
        liveness = Liveness::compute(program)?;
    }
}

fn too_many(function: &Function, peak: Peak, pool: Pool, budget: Budget) -> Error {
    let (kind, room) = if pool == Pool::Scalar {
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
    assignments: Vec<(Pool, PoolAssignment)>,
}

impl Attempt<'_> {
    /// Fails with the pool that does not fit, and its limit.
    fn assign_pools(&mut self, program: &Program, budget: Budget) -> Result<(), (Pool, u16)> {
        self.assign(Pool::Scalar, budget.scalars.saturating_sub(SCALAR_TEMPORARIES) & !1)?;
        let mut pools: Vec<Pool> =
            program.words.values().map(|word| word.pool).filter(|&pool| pool > Pool::Vector).collect();
        pools.sort_unstable();
        pools.dedup();
        // The other pools are stacked on top of the vector pool, each from an even register.
        let mut left = budget.vectors;
        for pool in pools {
            let taken = match pool {
                Pool::Accumulator => self.assign(pool, budget.accumulators).map(|_| VECTOR_TEMPORARIES)?,
                Pool::Lanes => self.assign(pool, left * self.hardware.wave_size())?.div_ceil(self.hardware.wave_size()),
                _ => self.assign(pool, left)?,
            };
            left = (left & !1).saturating_sub(taken.next_multiple_of(2));
        }
        self.assign(Pool::Vector, left).map(drop)
    }

    fn assign(&mut self, pool: Pool, limit: u16) -> Result<u16, (Pool, u16)> {
        let good_enough = if pool == Pool::Vector { self.hardware.vectors_at_same_occupancy(0) } else { limit };
        let goal = Goal { pool, limit, good_enough, mask_words: self.hardware.mask_dwords() };
        let assignment = assign(self.bundles, &goal).ok_or((pool, limit))?;
        let count = assignment.count;
        self.assignments.push((pool, assignment));
        Ok(count)
    }

    fn into_allocation(self, program: &Program) -> Allocation {
        let mut registers = SecondaryMap::with_capacity(program.words.len());
        for (pool, assignment) in &self.assignments {
            for (bundle, data) in self.bundles.bundles.iter().filter(|(_, data)| data.pool == *pool) {
                for &word in &data.words {
                    registers[word] = assignment.bases[bundle].unwrap_or(0) + u16::from(self.bundles.places[word].1);
                }
            }
        }
        Allocation {
            registers,
            counts: self.assignments.iter().map(|(pool, assignment)| (*pool, assignment.count)).collect(),
        }
    }
}

/// How many definitions each word has, saturating.
fn definition_counts(program: &Program) -> SecondaryMap<Word, u8> {
    let mut counts: SecondaryMap<Word, u8> = SecondaryMap::with_capacity(program.words.len());
    program.insts().flat_map(|inst| inst.written()).for_each(|word| counts[word] = counts[word].saturating_add(1));
    counts
}
