//! Switches for testing the compiler. None changes what a kernel means.

use super::pass::Pass;
use crate::{Error, Pressure};

#[derive(Clone, Debug)]
pub struct Options {
    /// If false, every optional pass over the IR is skipped. Those over machine code still run.
    pub optimize: bool,
    /// Optional passes to leave out, wherever they occur.
    pub skip: Vec<Pass>,
    /// Less than the default makes slower code that needs fewer registers.
    pub pressure: Pressure,
    pub verify: Verify,
    /// Leaves a trap behind each check, which panics with an internal error if the check was wrongly removed.
    pub audit_checks: bool,
    /// Tighter limits than the hardware's, to make the allocator spill.
    pub most_scalar_registers: Option<u32>,
    pub most_vector_registers: Option<u32>,
    pub most_accumulator_registers: Option<u32>,
}

/// Whose output is verified. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verify {
    Nothing,
    /// Only the allocation checker runs. This is the default in release builds.
    Allocation,
    /// The output of each required pass. These include `waterfall`, which ends the IR passes, `isel` and `regalloc`.
    Stages,
    /// The output of every pass. This is the default in debug builds.
    Passes,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            optimize: true,
            skip: Vec::new(),
            pressure: Pressure::Normal,
            verify: if cfg!(debug_assertions) { Verify::Passes } else { Verify::Allocation },
            audit_checks: false,
            most_scalar_registers: None,
            most_vector_registers: None,
            most_accumulator_registers: None,
        }
    }
}

impl Options {
    pub(super) fn check(&self) -> Result<(), Error> {
        match self.skip.iter().find(|pass| !pass.is_optional()) {
            Some(pass) => Err(Error::new(format!("the pass `{pass}` is required, and cannot be skipped"))),
            None => Ok(()),
        }
    }

    pub(super) fn skips(&self, pass: Pass) -> bool {
        self.skip.contains(&pass) || (!self.optimize && pass.gives_ir() && pass.is_optional())
    }

    pub(super) fn verifies(&self, pass: Pass) -> bool {
        match self.verify {
            Verify::Nothing => false,
            Verify::Allocation => pass == Pass::Regalloc,
            Verify::Stages => !pass.is_optional(),
            Verify::Passes => true,
        }
    }
}
