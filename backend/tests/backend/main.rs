//! The backend's integration tests, in one binary.

mod expand;
mod filetests;
mod fuzz;
mod ir;
mod machine;
mod matrix_loops;
mod opt;
mod pipeline;
mod promote;
mod simulate;
mod values;
