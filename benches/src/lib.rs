//! Wavesmith measured against clang, on kernels that do the same work.

mod comparison;
mod table;
mod workload;
mod workloads;

pub use comparison::{Comparison, Measurement, Settings};
pub use table::table;
pub use workload::{Failure, Prepared, Workload};
pub use workloads::{Size, workloads};
