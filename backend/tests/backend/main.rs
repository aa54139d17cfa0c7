//! The backend's integration tests, in one binary.

mod expand;
mod ir;
mod promote;
mod values;
