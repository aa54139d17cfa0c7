//! Pairs of kernels that do the same work, one for Wavesmith and one for clang, with inputs and expected outputs.

mod agreement;
pub mod clock;
mod peer;
mod twins;
mod workload;
mod workloads;

pub use agreement::Rounding;
pub use peer::Peer;
pub use workload::{Failure, Prepared, Workload};
pub use workloads::{Size, Suite};
