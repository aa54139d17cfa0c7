//! The benchmark's kernels. Each does the same work, on the same argument bytes, as the HIP kernel of its name in
//! `benches/peer`.

mod cooperative;
mod independent;

pub use self::cooperative::*;
pub use self::independent::*;
