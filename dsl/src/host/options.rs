//! Choices about how kernels are compiled.

use std::collections::BTreeMap;

use super::constants::{ConstantArgument, ConstantValue};
use crate::DeviceCopy;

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
    /// By the names of their parameters.
    pub(crate) constants: BTreeMap<String, ConstantValue>,
}

impl Default for Options {
    fn default() -> Options {
        Options { bounds_checks: true, contract: false, constants: BTreeMap::new() }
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

    /// Compiles `value` in for each `#[constant]` parameter called `name`, as `launch` does. The code object keeps the
    /// argument, and ignores it.
    ///
    /// Compiling fails if no kernel has such a parameter, or if its type is not `T`.
    #[must_use]
    pub fn constant<T: DeviceCopy>(mut self, name: &str, value: T) -> Options {
        self.constants.insert(name.to_owned(), ConstantArgument::value(&value));
        self
    }
}
