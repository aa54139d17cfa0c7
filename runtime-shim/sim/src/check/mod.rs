//! The rules that hardware relies on and does not enforce. Each follows the path that a wave really takes.

pub(crate) mod clause;
pub(crate) mod extents;
pub(crate) mod forwarding;
pub(crate) mod livelock;
pub(crate) mod matrix;
pub(crate) mod order;
pub(crate) mod rdna1;
pub(crate) mod sanitizer;
pub(crate) mod shadow;
pub(crate) mod slice;
pub(crate) mod wait_states;
pub(crate) mod waits;
pub(crate) mod watchdog;
