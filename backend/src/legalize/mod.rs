//! Legalisation: rewrites of the IR that leave only what instruction selection handles.
//!
//! [`expand`](fn@expand) and [`expand_narrow`] run between rounds of optimisation. The other two run after the last.

mod expand;
mod narrow;
pub(crate) mod native;
mod tails;
mod waterfall;

pub use self::expand::expand;
pub use self::narrow::expand_narrow;
pub use self::tails::return_from_tails;
pub use self::waterfall::add_waterfall_loops;
