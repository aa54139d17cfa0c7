//! The optimiser. `docs/optimiser.md` describes its passes, and `pipeline.rs` gives their order.

pub(crate) mod audit_checks;
pub(crate) mod combine_atomics;
pub(crate) mod dce;
pub(crate) mod exit_flags;
pub(crate) mod full_waves;
pub(crate) mod gather_checks;
pub(crate) mod hoist_loads;
mod horner;
pub(crate) mod if_convert;
pub(crate) mod jump_threading;
pub(crate) mod licm;
pub(crate) mod loop_version;
mod loops;
pub(crate) mod merge_accesses;
pub(crate) mod normalise_induction;
pub(crate) mod pack;
pub(crate) mod recompute;
pub(crate) mod rotate;
pub(crate) mod scalar_promote;
pub(crate) mod simplify;
pub(crate) mod sink;
pub(crate) mod specialise;
pub(crate) mod strength_reduce;
pub(crate) mod unroll;
pub(crate) mod unroll_partial;
