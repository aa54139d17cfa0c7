//! The backend's integration tests, in one binary.

mod ir;
