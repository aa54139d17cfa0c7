//! The Wavesmith compiler, from mid-level IR to AMD GPU machine code.
