//! Ready-made Wavesmith kernels.
