//! Pairs of kernels that do the same work, one for Wavesmith and one for clang, with inputs and expected outputs.

mod agreement;
mod comparison;
mod peer;
mod table;
mod twins;
mod workload;
mod workloads;

pub use agreement::Rounding;
pub use comparison::{Comparison, Measurement, Settings};
pub use peer::Peer;
pub use table::table;
pub use workload::{Failure, Prepared, Workload};
pub use workloads::{Size, Suite};
