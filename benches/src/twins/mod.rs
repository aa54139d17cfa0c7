//! The applied suite's kernels. Each does the same work, on the same argument bytes, as the HIP kernel of its name in
//! `peer/applied`. The core suite's are in `wavesmith_kernels::twins`.

mod cooperative;
mod independent;

pub use self::cooperative::*;
pub use self::independent::*;
