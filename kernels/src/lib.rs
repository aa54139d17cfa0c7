//! Ready-made Wavesmith kernels.

pub mod twins;
