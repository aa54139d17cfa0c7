//! Vectorisation within a word: finds the operations that can work on several narrow numbers at once.
//!
//! Requires: merged accesses, so that neighbouring numbers are parts of one word.
//! Ensures: no result changes. What falls out of use is left for `dce`, and repeated work for the simplifier.
//!
//! | File | Job |
//! |---|---|
//! | [`carried`] | Gives two `f16`s that pass through a construct one word |
//! | [`halves`] | Makes one packed operation of two on `f16`s |
//! | [`words`] | Builds a word from its parts in fewer instructions |
//! | [`conversions`] | Converts small integers to floats straight from their word |
//! | [`dots`] | Finds integer dot products. It is a pass of its own. |
//! | [`gather`], [`lanes`] | Follow bits back to the words that they come from, and put them in other places |

mod carried;
mod conversions;
mod dots;
mod editor;
mod gather;
mod halves;
mod lanes;
mod words;

use wavesmith_isa::Target;

pub(crate) use self::dots::form_dot_products;
use self::editor::Editor;
use crate::ir::fields::Fields;
use crate::ir::{Function, Op, Type};

/// Returns whether anything changed.
pub(crate) fn pack(f: &mut Function, target: Target) -> bool {
    let mut has_halves = false;
    let mut joins_parts = false;
    let mut converts_integers = false;
    let mut takes_parts = false;
    f.for_each_inst(f.body, &mut |inst| match f[inst].op {
        Op::Half(_) => has_halves = true,
        Op::Or => joins_parts |= words::joins_bytes(f, inst),
        Op::IntToFloat(_) => converts_integers |= f.type_of(f[inst].args[0]) == Type::I32,
        Op::Shr(_) => takes_parts |= f.word_of(f[inst].args[1]).is_some(),
        _ => {}
    });

    let mut changed = false;
    if has_halves {
        changed |= carried::pair_carried_halves(f);
        changed |= halves::pair_operations(f);
    }
    if changed || joins_parts {
        let mut editor = Editor::new(f);
        words::rebuild_words(&mut editor, target);
        changed |= editor.finish();
    }
    if converts_integers && takes_parts {
        let mut editor = Editor::new(f);
        conversions::convert_from_words(&mut editor);
        changed |= editor.finish();
    }
    changed
}
