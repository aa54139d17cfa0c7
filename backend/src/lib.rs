//! The Wavesmith compiler, from mid-level IR to AMD GPU machine code.

mod analysis;
mod arrays;
mod codegen;
mod compile;
mod error;
pub mod ir;
pub mod legalize;
mod machine;
pub mod mir;
mod opt;
mod pipeline;
pub mod promote;

pub use analysis::pressure::Pressure;
pub use compile::{compile, compile_traced, prepare, run_machine_passes, run_passes};
pub use error::Error;
pub use pipeline::{Options, Pass, PassTime, Trace, Verify};
