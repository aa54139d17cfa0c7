//! Code generation for AMD GPUs.

pub mod finish;
