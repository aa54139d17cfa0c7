//! Converts the small integers of a word to `f32` without taking each out of it.
//!
//! The hardware converts any byte of a word. So fields that lie alike in their bytes are masked together, and an offset
//! is taken off after the conversion, which is exact:
//!
//! ```text
//! for k in 0..4:                            n = and q, 0x0f0f0f0f
//!     y[k] = float((q >> 8k & 15) - 8)  =>  for k in 0..4:
//!                                               y[k] = float(byte k of n) - 8.0
//! ```

use hashbrown::HashMap;

use super::editor::Editor;
use super::gather::{Piece, Pieces};
use crate::ir::builder::Emit;
use crate::ir::{Inst, Op, Sign, Type, Value};

const EVERY_BYTE: u32 = 0x0101_0101;

/// The conversion of one byte of a word, less another integer.
struct Conversion {
    inst: Inst,
    word: Pieces,
    byte: u32,
    subtrahend: Option<Value>,
}

pub(super) fn convert_from_words(editor: &mut Editor) {
    let insts = std::mem::take(&mut editor.insts);
    let conversions: Vec<Conversion> = insts.into_iter().filter_map(|inst| as_conversion(editor, inst)).collect();
    let mut counts: HashMap<&Pieces, u32> = HashMap::new();
    conversions.iter().for_each(|conversion| *counts.entry(&conversion.word).or_default() += 1);

    for &Conversion { inst, ref word, byte, subtrahend } in &conversions {
        let plan = editor.plan(word, u32::MAX);
        // By itself, a conversion takes an instruction for each piece.
        let pays = plan.cost() < counts[word] * word.pieces.len() as u32;
        if !pays || plan.cost() == 0 && subtrahend.is_none() {
            continue;
        }
        editor.move_to(inst);
        let word = editor.build(&plan);
        let lowered = editor.immediate(Op::Shr(Sign::Unsigned), word, (8 * byte).into());
        let integer = editor.immediate(Op::And, lowered, 0xff);
        let mut number = editor.emit(Op::IntToFloat(Sign::Unsigned), &[integer], Type::F32);
        if let Some(subtrahend) = subtrahend {
            let subtrahend = editor.emit(Op::IntToFloat(Sign::Signed), &[subtrahend], Type::F32);
            number = editor.binary(Op::FSub, number, subtrahend);
        }
        editor.f.replace_with_copy(inst, number);
    }
}

fn as_conversion(editor: &mut Editor, inst: Inst) -> Option<Conversion> {
    let Op::IntToFloat(sign) = editor.f[inst].op else { return None };
    let integer = editor.f[inst].args[0];
    if editor.f.type_of(integer) != Type::I32 || editor.f.type_of(editor.f[inst].results[0]) != Type::F32 {
        return None;
    }
    // The subtrahend's conversion has to be shared or folded, or it would cost what the byte's saves.
    let subtraction = editor.as_subtraction(integer).filter(|&(_, subtrahend)| {
        let is_shared = editor.f.as_constant(subtrahend).is_some() || !editor.has_one_use(subtrahend);
        sign == Sign::Signed && is_shared && editor.range(subtrahend).fits(Sign::Signed, 16)
    });
    let field = subtraction.map_or(integer, |(minuend, _)| minuend);
    let lane = editor.lane(field, 8).filter(|lane| lane.fit(Sign::Unsigned, 8))?;

    let byte = lane.pieces.pieces.first()?.source_mask().trailing_zeros() / 8;
    let mut word = Pieces { ones: lane.pieces.ones * EVERY_BYTE, ..Pieces::default() };
    for piece in lane.pieces.pieces {
        if piece.source_mask() & !(0xff << (8 * byte)) != 0 {
            return None;
        }
        word.add(Piece { shift: piece.shift + 8 * byte as i32, mask: piece.mask * EVERY_BYTE, ..piece });
    }
    Some(Conversion { inst, word, byte, subtrahend: subtraction.map(|(_, subtrahend)| subtrahend) })
}
