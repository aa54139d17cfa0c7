//! Wavesmith measured against clang.
