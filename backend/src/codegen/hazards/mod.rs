//! Hazard recognition: separates instructions that the hardware would run wrongly if they stood too close.
//!
//! Requires flat code with its memory waits in place. Ensures that no rule of `docs/hazards.md` is broken on any path.
//! On GFX9, for example:
//!
//! ```text
//! v_readfirstlane_b32 s0, v0              v_readfirstlane_b32 s0, v0
//! global_load_dword v1, v2, s[0:1]  =>    s_nop 4
//!                                         global_load_dword v1, v2, s[0:1]
//! ```
//!
//! Two optimisations of GFX11 and GFX12 are here too, because they also depend on the final distances between
//! instructions: [`dual_issue`] and the scheduling hints of [`delay`].

mod alu_waits;
mod clause;
mod delay;
mod dual_issue;
mod rdna1;
mod shift_amount;
mod wait_states;

use wavesmith_isa::{Features, Generation};

pub use self::delay::insert_delays;
pub use self::dual_issue::form_pairs;
pub use self::shift_amount::repair_shift_amounts;
use super::flat::stream::Stream;

/// Runs after dual issue, which shortens the distances between instructions.
pub fn resolve_hazards(stream: &mut Stream) {
    let chip = stream.target.chip();
    match chip.generation() {
        Generation::Gfx9 => wait_states::insert_no_ops(stream),
        Generation::Gfx10 if chip.has(Features::RDNA1_ERRATA) => rdna1::insert_remedies(stream),
        Generation::Gfx10 => {}
        Generation::Gfx11 | Generation::Gfx12 => alu_waits::insert_waits(stream),
    }
}
