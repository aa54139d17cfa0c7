//! The Wavesmith compiler, from mid-level IR to AMD GPU machine code.

mod error;
pub mod expand;
pub mod gcn;
pub mod ir;
pub mod mir;
pub mod opt;
pub mod promote;

pub use error::Error;
