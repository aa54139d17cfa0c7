//! Machine IR: the target's instructions on virtual registers, in basic blocks. `docs/ir.md` has its text form.
//!
//! A virtual register is one 32-bit [`Word`], so each half of a value lives and dies by itself. An operand that
//! needs adjacent registers is a [`Tuple`] of consecutively numbered words. Machine IR is out of SSA: a word that
//! stands for a phi has a definition on each incoming edge, and lane masks are updated in place.
//!
//! There are two graphs over the blocks, as in ACO. The *wave's* edges (ACO's linear CFG) are the jumps, and scalar
//! registers live along them. The *lanes'* edges (its logical CFG) are the paths that one lane can take, and vector
//! registers live along those. For a divergent `if`:
//!
//! ```text
//! the wave:  test -> then -> else -> end
//! a lane:    test -> then -> end,  or  test -> else -> end
//! ```
//!
//! No lane runs both arms, so the arms can share vector registers.

mod function;
mod inst;
pub mod liveness;
mod operand;
mod physical;
pub mod scratch;
pub mod text;
mod verify;

pub use self::function::{BlockData, Condition, Edges, MachineFunction, Terminator};
pub use self::inst::{Block, Inst, Kind, Presence, Tie};
pub use self::operand::{Constraint, Operand, RegisterClass, TTMP, Tuple, VCC, Word};
pub use self::physical::Physical;
pub use self::verify::{Phase, verify};
