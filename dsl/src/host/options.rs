//! Choices about how kernels are compiled.

/// How to compile a kernel, for [`Kernel::compile_with`](crate::Kernel::compile_with).
///
/// ```
/// let options = wavesmith::Options::default().bounds_checks(false).contract(true);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    pub(crate) bounds_checks: bool,
    pub(crate) contract: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { bounds_checks: true, contract: false }
    }
}

impl Options {
    /// Whether indexing checks its bounds. It does by default.
    #[must_use]
    pub fn bounds_checks(self, bounds_checks: bool) -> Options {
        Options { bounds_checks, ..self }
    }

    /// Whether a multiplication and an addition may be fused even in a kernel that does not ask for it.
    #[must_use]
    pub fn contract(self, contract: bool) -> Options {
        Options { contract, ..self }
    }
}
