//! The backend's integration tests, in one binary.

mod expand;
mod fuzz;
mod ir;
mod opt;
mod promote;
mod simulate;
mod values;
