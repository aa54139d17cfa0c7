//! The kernels that are measured.
//!
//! `NAME.rs` has a kernel and its workload. `NAME.hip`, beside it, has the kernel's peer, which does the same work on the
//! same argument bytes. A workload's expected outputs come from the kernel's `reference`. Where work-items cooperate, so
//! that `reference` cannot run them, they come from plain loops that round in the same order.
//!
//! A suite is a folder whose `mod.rs` lists its `WORKLOADS`, and holds whatever its kernels share.

mod applied;
mod core;
mod inference;
mod sums;
mod unseen;

crate::suite::suites!(Core in core, Applied in applied, Inference in inference, Unseen in unseen);
