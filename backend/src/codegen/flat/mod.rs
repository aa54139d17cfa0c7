//! Flat code: real instructions on physical registers, in layout order, with labels in place of blocks.
//!
//! `lower_copies` produces a list of [`Item`]s, which would be right if every instruction took effect at once. `waits`
//! turns the list into a [`stream::Stream`], and with `hazards` adds what the hardware needs for that to hold.
//! `docs/hazards.md` lists the rules.
//!
//! Those passes assume:
//!
//! - Calls go only to cold routines at the very end, which return with `s_setpc_b64`.
//! - SCC is not live across a branch.
//! - Only an [`Action::Indexed`] has its registers displaced by M0.
//!
//! They leave nothing pending at a call, at a return, or where the calling block branches back. So cold code adds no
//! wait to the code that it rejoins.

pub mod dataflow;
pub mod events;
mod items;
pub mod print;
pub mod registers;
pub mod sequences;
pub mod stream;

pub use self::items::{Action, Item, Label, Objects, Origin, Symbol};
