//! Write AMD GPU kernels in ordinary, stable Rust.
