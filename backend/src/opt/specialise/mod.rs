//! Kernel versioning: specialises a kernel for the usual group, whose bounds checks all pass and whose strides are
//! small.
//!
//! A few scalar tests of the arguments and the group's ids, the *preconditions*, stand in front of the kernel. A group
//! that passes them runs without the checks that they imply. Any other group takes a side exit to a general copy, and
//! so panics at the same point.
//!
//! Requires: a simplified kernel. Ensures: a whole group takes one copy, so barriers and cross-lane operations work as
//! before. Until [`attach()`] joins the two, the general copy is a function of its own that the costlier passes never
//! see, and neither copy may change its objects or sites.
//!
//! ```text
//! i = group_id * 64 + local_id        side_exit_if len < group_id * 64 + 64
//! check i < len                 =>    i = group_id * 64 + local_id
//! load a[i]                           load a[i]
//! ```
//!
//! # Why it is sound
//!
//! The claim is that no removed check would have failed in a group that passes the tests. Suppose that one would, and
//! take the first such check that the work-item reaches. Everything before it ran as in the original kernel, so all
//! that range analysis knows at that point is true, including what it learned from earlier checks that are now gone.
//! From there the proof has three steps, each written down in its own file:
//!
//! 1. [`bounds`] turns the check into inequalities over [`symbols`], which are integers that the whole group shares. If
//!    the inequalities hold over the mathematical integers, the check passes.
//! 2. [`preconditions`] drops the inequalities that follow from others, and limits the symbols so that neither side of
//!    an inequality overflows 64 bits.
//! 3. [`emit`] tests the limits and then the inequalities, in 64-bit arithmetic, which is therefore exact.
//!
//! The pass also adds limits that make addresses and divisions fit 32 bits. Those need no proof here: nothing is
//! removed on their account, and the simplifier's range analysis reads them from the tests like any other condition.
//!
//! [`Options::audit_checks`](crate::Options::audit_checks) tests the claim at run time.

mod attach;
mod bounds;
mod census;
mod emit;
mod preconditions;
mod symbols;

use cranelift_entity::EntitySet;

pub(crate) use self::attach::attach;
use self::bounds::{Bounds, Narrowing};
use self::census::Census;
use self::preconditions::Preconditions;
use self::symbols::Symbols;
use crate::analysis::ranges::RangeAnalysis;
use crate::analysis::summary::FunctionSummary;
use crate::analysis::uniformity::Uniformity;
use crate::ir::{Function, Inst, Op, Sign, Space, Type};

/// Larger kernels are not worth their copy.
const MAX_SIZE: u32 = 4096;
/// The general copy of a larger kernel keeps its loops.
const MAX_UNROLLED_SIZE: u32 = 192;
/// The pass gives up once the tests cost more than this, since each new one is compared with all the others.
const MAX_TEST_COST: u32 = 256;
/// Specialise only if that saves at least this many instructions more than the tests take.
const MIN_GAIN: u32 = 4;
/// The net saving must also be at least 1/48 of the kernel's estimated cost.
const MIN_GAIN_DIVISOR: u32 = 48;
/// What a shuffle saves when no lane can have panicked.
const SHUFFLE_GAIN: u32 = 4;
/// The most that narrowing an address counts for, if other addresses have already needed the same limits.
const REPEATED_NARROWING_GAIN: u32 = 2;

/// `rolled` is the kernel before its loops were unrolled, if it had any. Returns the general copy, if anything changed.
pub(crate) fn specialise(f: &mut Function, rolled: Option<Function>, ranges: &mut RangeAnalysis) -> Option<Function> {
    let summary = FunctionSummary::new(f);
    let size = summary.regions[f.body].size;
    if size > MAX_SIZE || !summary.has_headroom(f) {
        return None;
    }
    // One large slice sends a whole launch to the general copy, which is slower at loops.
    let may_limit_slices = !summary.regions[f.body].has_loop && (rolled.is_none() || size <= MAX_UNROLLED_SIZE);
    let census = Census::of(f);
    let uniformity = Uniformity::compute(f);
    let mut symbols = Symbols::new(f, &summary);
    let findings = Findings::of(f, ranges, &mut symbols, &census, &uniformity, may_limit_slices);

    let (mut preconditions, gain) = findings.total(f, &symbols, &census, &uniformity)?;
    preconditions.drop_implied_limits(&symbols);
    if gain < preconditions.cost(&symbols) + MIN_GAIN.max(census.cost / MIN_GAIN_DIVISOR) {
        return None;
    }

    let general = rolled.filter(|_| size > MAX_UNROLLED_SIZE).unwrap_or_else(|| f.clone());
    let never = f.constant(Type::Bool, 0);
    for (check, _) in findings.refuted {
        f[check].args[0] = never;
    }
    let tests = emit::side_exits(f, &preconditions, &symbols);
    let body = f.body;
    f[body].insts.splice(..0, tests);
    Some(general)
}

/// What preconditions could do for a kernel.
#[derive(Default)]
struct Findings {
    /// The checks that can go, each with the preconditions under which it cannot fail.
    refuted: Vec<(Inst, Preconditions)>,
    /// The checks for which no preconditions were found.
    remaining: Vec<Inst>,
    narrowings: Vec<Narrowing>,
}

impl Findings {
    fn of(
        f: &Function,
        ranges: &mut RangeAnalysis,
        symbols: &mut Symbols,
        census: &Census,
        uniformity: &Uniformity,
        may_limit_slices: bool,
    ) -> Findings {
        let mut findings = Findings::default();
        let mut seen_addresses = EntitySet::new();
        ranges.observe(f, &mut |ranges, inst| {
            if census.checks[inst].is_some() {
                match Bounds::refute(f, ranges, symbols, f[inst].args[0]) {
                    Some(preconditions) => findings.refuted.push((inst, preconditions)),
                    None => findings.remaining.push(inst),
                }
            } else if let (Op::Div(Sign::Unsigned) | Op::Rem(Sign::Unsigned), &[a, b]) = (f[inst].op, &f[inst].args[..])
            {
                findings.narrowings.extend(Bounds::narrow_division(f, ranges, symbols, [a, b]));
            } else if let Some(access) = f[inst].op.access().filter(|access| access.space == Space::Global) {
                let address = f[inst].args[0];
                if !uniformity.is_uniform(address) && seen_addresses.insert(address) {
                    let slice = access.object.and_then(|object| f.slice_of(object)).filter(|_| may_limit_slices);
                    let length = slice.map(|(_, length)| length);
                    findings.narrowings.extend(Bounds::narrow(f, ranges, symbols, uniformity, address, length));
                }
            }
        });

        // If a loop that `loop_version` takes has to keep one check, it keeps all of them. That pass then removes the
        // others, and learns from them which loads may run ahead.
        let loop_of = |check: Inst| census.checks[check].and_then(|check| check.versioned_loop);
        let mut checked_loops = EntitySet::new();
        checked_loops.extend(findings.remaining.iter().filter_map(|&check| loop_of(check)));
        findings.refuted.retain(|&(check, _)| loop_of(check).is_none_or(|lp| !checked_loops.contains(lp)));
        findings
    }

    /// All the preconditions together, and roughly how many instructions they save.
    fn total(
        &self,
        f: &Function,
        symbols: &Symbols,
        census: &Census,
        uniformity: &Uniformity,
    ) -> Option<(Preconditions, u32)> {
        let mut total = Preconditions::default();
        let mut gain = 0;
        for Narrowing { savings, limits } in &self.narrowings {
            gain += if total.implies_limits(limits) { REPEATED_NARROWING_GAIN.min(*savings) } else { *savings };
            total.add(limits.clone());
        }
        for (check, preconditions) in &self.refuted {
            gain += census.checks[*check]?.weight * check_cost(f, *check);
            total.add(preconditions.clone());
            if total.cost(symbols) > MAX_TEST_COST {
                return None;
            }
        }
        // With the last divergent check gone, `full_waves` can fold the tests that shuffles make for inactive lanes.
        let is_divergent = |&check: &Inst| !uniformity.is_uniform(f[check].args[0]);
        if self.refuted.iter().any(|(check, _)| is_divergent(check)) && !self.remaining.iter().any(is_divergent) {
            gain += census.ballots * SHUFFLE_GAIN;
        }
        Some((total, gain))
    }
}

/// A comparison and a branch, and for most indices some arithmetic that nothing else needs.
fn check_cost(f: &Function, check: Inst) -> u32 {
    let sides = f.producer(f[check].args[0]).map_or(&[][..], |(_, sides)| sides);
    let is_computed = |&&side: &&_| {
        matches!(f.producer(side), Some((Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Extend(Sign::Signed), _)))
    };
    2 + 2 * sides.iter().filter(is_computed).count() as u32
}
