//! Devices, buffers and launches for Wavesmith.
