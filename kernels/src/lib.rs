//! Ready-made Wavesmith kernels.

#![warn(missing_docs)]

pub mod twins;
