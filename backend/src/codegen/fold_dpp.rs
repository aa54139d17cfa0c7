//! DPP combining: folds a move between lanes into the one instruction that uses its result.
//!
//! Requires selected code without dead instructions. Ensures that the lanes are read under the same EXEC as before, and
//! that the source has not been written in between.
//!
//! ```text
//! %t = v_mov_b32 %x dpp:RowMirror bound_ctrl
//! %r = v_add_f32 %y, %t                       =>    %r = v_add_f32 %x, %y dpp:RowMirror bound_ctrl
//! ```
//!
//! A move that skips some lanes leaves its tied operand in them. Folded, it leaves the operation's result for that
//! operand, which is computed first unless it is known, as `y + 0` and `max(y, y)` are:
//!
//! ```text
//! %t = v_mov_b32 %x, %old dpp:RowMirror             %k = v_add_f32 %y, %old
//! %r = v_add_f32 %y, %t                       =>    %r = v_add_f32 %x, %y, %k dpp:RowMirror
//! ```

use cranelift_entity::SecondaryMap;
use hashbrown::HashMap;
use wavesmith_isa::{Flags, Modifiers, Op, Swizzle};

use crate::machine::{Constraint, Inst, Kind, MachineFunction, Operand, Presence, Word};

pub fn fold_dpp(machine: &mut MachineFunction) {
    if !machine.insts().any(is_dpp_move) {
        return;
    }
    let mut uses = SecondaryMap::<Word, u8>::new();
    for word in machine.insts().flat_map(Inst::read) {
        uses[word] = uses[word].saturating_add(1);
    }
    for block in machine.layout.clone() {
        if !machine[block].insts.iter().any(is_dpp_move) {
            continue;
        }
        let insts = std::mem::take(&mut machine[block].insts);
        let mut folder = Folder { machine, uses: &uses, output: Vec::new(), last_writes: HashMap::new() };
        insts.into_iter().for_each(|inst| folder.add(inst));
        machine[block].insts = folder.output.into_iter().flatten().collect();
    }
}

fn is_dpp_move(inst: &Inst) -> bool {
    inst.kind == Kind::Plain(Op::VMovB32) && matches!(inst.modifiers.swizzle, Swizzle::Dpp(_))
}

/// The operations that are folded into. Each has two sources and a 32-bit encoding on every chip.
///
/// None is an integer operation whose name has `rev`, such as `v_subrev_u32` or `v_lshlrev_b32`: on some chips DPP
/// permutes the second source of those.
fn takes_dpp(op: Op) -> bool {
    use Op::*;
    is_idempotent(op) || matches!(op, VAddF32 | VSubF32 | VMulF32 | VAddU32 | VSubU32 | VMulU32U24 | VXorB32)
}

/// Whether `op(y, y)` is `y`. Selection has made the operands of a float minimum or maximum quiet.
fn is_idempotent(op: Op) -> bool {
    use Op::*;
    matches!(op, VMinF32 | VMaxF32 | VMinI32 | VMaxI32 | VMinU32 | VMaxU32 | VAndB32 | VOrB32)
}

/// Whether `op(0, y)` is `y`.
fn has_zero_as_identity(op: Op) -> bool {
    matches!(op, Op::VAddU32 | Op::VMaxU32 | Op::VOrB32 | Op::VXorB32)
}

/// Rewrites one block.
struct Folder<'a> {
    machine: &'a mut MachineFunction,
    /// How often each word is read in the whole function.
    uses: &'a SecondaryMap<Word, u8>,
    /// `None` in place of a move that has been folded.
    output: Vec<Option<Inst>>,
    /// The position in `output` of the last write of each word, since the last instruction that nothing may cross.
    last_writes: HashMap<Word, usize>,
}

impl Folder<'_> {
    fn add(&mut self, inst: Inst) {
        let inst = [0, 1].into_iter().find_map(|index| self.fold(&inst, index)).unwrap_or(inst);
        let writes_phi = inst.written().any(|word| self.machine[word].constraint == Constraint::Phi);
        if writes_phi || inst.writes_exec() {
            self.last_writes.clear();
        } else {
            self.last_writes.extend(inst.written().map(|word| (word, self.output.len())));
        }
        self.output.push(Some(inst));
    }

    /// The position of the move that gives `operand`, if nothing else uses it and it may as well happen here.
    fn foldable_move(&self, operand: Operand) -> Option<usize> {
        let word = operand.words().next().filter(|&word| self.uses[word] == 1)?;
        let position = *self.last_writes.get(&word)?;
        let inst = self.output[position].as_ref().filter(|inst| is_dpp_move(inst))?;
        let is_unchanged = |source: Word| self.last_writes.get(&source).is_none_or(|&write| write < position);
        inst.read().all(is_unchanged).then_some(position)
    }

    /// `user` with the move that gives its source `index` folded in. That move is removed.
    fn fold(&mut self, user: &Inst, index: usize) -> Option<Inst> {
        let Kind::Plain(op) = user.kind else { return None };
        let signs = Modifiers { neg: user.modifiers.neg, abs: user.modifiers.abs, ..Modifiers::default() };
        if !takes_dpp(op) || user.srcs.len() != 2 || user.modifiers != signs || user.presence != Presence::Always {
            return None;
        }
        let other = user.srcs[1 - index];
        other.words().next().filter(|&word| self.machine[word].class.is_per_lane())?;
        let position = self.foldable_move(user.srcs[index])?;
        // DPP permutes only the first source.
        let (folded_op, modifiers) = match op {
            _ if index == 0 => (op, signs),
            _ if op.has(Flags::COMMUTES) => (op, signs.swapped()?),
            // `y - t` is `-t + y`.
            Op::VSubF32 => (Op::VAddF32, Modifiers { neg: signs.neg ^ 0b10, ..signs }.swapped()?),
            _ => return None,
        };

        let moving = self.output[position].take()?;
        let mut folded = Inst::new(Kind::Plain(folded_op), &user.defs, &[moving.srcs[0], other], user.location);
        folded.modifiers = Modifiers { swizzle: moving.modifiers.swizzle, ..modifiers };
        if let Some(&old) = moving.srcs.get(1) {
            let is_zero = old == Operand::Constant(0);
            let gives_other = (is_zero && has_zero_as_identity(op)) || (old == other && is_idempotent(op));
            let is_known = gives_other && signs == Modifiers::default();
            folded.srcs.push(if is_known { other } else { self.repeat_with(user, index, old) });
        }
        Some(folded)
    }

    /// Adds a copy of `user` that has `operand` as its source `index`, and gives its result.
    fn repeat_with(&mut self, user: &Inst, index: usize, operand: Operand) -> Operand {
        let mut repeated = user.clone();
        let class = self.machine[user.written().next().expect("an operation has a result")].class;
        let result = self.machine.new_tuple(class, 1, Constraint::None).into();
        repeated.defs[0] = result;
        repeated.srcs[index] = operand;
        // Only that source may be folded in turn, because the other now has two readers.
        let repeated = self.fold(&repeated, index).unwrap_or(repeated);
        self.output.push(Some(repeated));
        result
    }
}
