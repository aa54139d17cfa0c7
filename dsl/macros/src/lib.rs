//! The attribute and derive macros of Wavesmith.
