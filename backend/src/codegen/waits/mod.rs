//! Wait-count insertion and the memory model.
//!
//! Requires flat code. Ensures that no instruction uses a register that a load may still write, and that atomics,
//! fences and barriers order memory as the IR says.
//!
//! ```text
//! global_load_dword v0, ...               global_load_dword v0, ...
//! global_load_dword v1, ...         =>    global_load_dword v1, ...
//! v_add_f32 v2, v0, v0                    s_waitcnt vmcnt(1)      ; the second load may still be pending
//!                                         v_add_f32 v2, v0, v0
//! ```
//!
//! [`expand_pseudos`] comes first, and marks where accesses must have completed. [`drop_needless_invalidates`] may
//! follow. [`insert_waits`] comes last.

mod counters;
mod memory_model;
mod pseudos;

pub use self::counters::insert_waits;
pub use self::memory_model::{Paths, drop_needless_invalidates, non_temporal_bits};
pub use self::pseudos::expand_pseudos;
