//! The benchmark's kernels. Each does the same work, on the same argument bytes, as the HIP kernel of its name in
//! `benches/peer`.

mod independent;

pub use self::independent::*;
