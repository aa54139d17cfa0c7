//! Kernels from source to results, through the public interface.
//!
//! They run on simulators of every family. With `WAVESMITH_DEVICE` set they run on that device alone, so
//! `WAVESMITH_DEVICE=gpu:0 cargo test -p wavesmith-conformance` tests a GPU.

mod arguments;
mod buffers;
mod code_objects;
mod constants;
mod corpus;
mod devices;
mod disguise;
mod endings;
mod errors;
mod failures;
mod format_1;
mod graphs;
mod hard_cases;
mod interface;
mod judges;
mod kept_checks;
mod lane_patterns;
mod local_arrays;
mod loops;
mod memory_paths;
mod non_temporal;
mod overlaid_shared;
mod panics;
mod pool;
mod printing;
mod profiles;
mod rare_forms;
mod registers;
mod sanitizer;
mod select;
mod showcases;
mod streams;
