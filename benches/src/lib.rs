//! Pairs of kernels that do the same work, one for Wavesmith and one for clang, with inputs and expected outputs.

mod agreement;
pub mod clock;
#[path = "../corpus/mod.rs"]
mod corpus;
mod inputs;
mod peer;
mod suite;
mod workload;

pub use agreement::Rounding;
pub use corpus::Suite;
pub use peer::Peer;
pub use suite::Size;
pub use workload::{Failure, Prepared, Workload};
