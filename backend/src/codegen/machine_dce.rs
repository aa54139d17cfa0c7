//! Dead-code elimination on machine IR, by mark and sweep.
//!
//! Requires that each instruction which reads SCC directly follows the one that sets it. Ensures that every
//! instruction, and every move of a parallel copy, has an effect or feeds one. Selection relies on this pass, since it
//! leaves an operand's own instruction behind when it folds the operand into a user:
//!
//! ```text
//! v_lshlrev_b32   %b, 2, %x
//! v_lshl_add_u32  %c, %x, 2, %a     =>    v_lshl_add_u32  %c, %x, 2, %a
//! ```

use cranelift_entity::EntitySet;

use crate::machine::{Inst, Kind, MachineFunction, Word};

pub fn remove_dead_code(machine: &mut MachineFunction) {
    let mut needed = EntitySet::with_capacity(machine.words.len());
    // Every definition of a needed word is kept. A backward sweep meets one before the use where a loop's back edge
    // leads from it to the use, and where the word is written again after its last read, as an array's may be.
    while mark(machine, &mut needed) {}

    for &block in &machine.layout {
        let data = &mut machine.blocks[block];
        let mut scc_needed = data.terminator.reads_scc();
        data.insts.reverse();
        data.insts.retain_mut(|inst| {
            let keep = is_needed(inst, &needed, &mut scc_needed);
            if keep && inst.kind == Kind::Copy && !inst.written().all(|word| needed.contains(word)) {
                let moves = inst.moves().filter(|&(word, _)| needed.contains(word));
                *inst = Inst { presence: inst.presence, ..Inst::copy(moves, inst.location) };
            }
            keep
        });
        data.insts.reverse();
    }
}

/// One backward sweep, which adds the operands of needed instructions to `needed`. Returns whether the set grew.
fn mark(machine: &MachineFunction, needed: &mut EntitySet<Word>) -> bool {
    let mut grew = false;
    for &block in machine.layout.iter().rev() {
        let mut scc_needed = machine[block].terminator.reads_scc();
        for inst in machine[block].insts.iter().rev() {
            if !is_needed(inst, needed, &mut scc_needed) {
                continue;
            }
            if inst.kind == Kind::Copy {
                for (word, source) in inst.moves() {
                    if needed.contains(word) {
                        for word in source.words() {
                            grew |= needed.insert(word);
                        }
                    }
                }
            } else {
                for word in inst.read() {
                    grew |= needed.insert(word);
                }
            }
        }
    }
    grew
}

/// Whether to keep `inst`, in a backward sweep. On entry `scc_needed` says whether SCC is read after `inst`, and on
/// return whether it is read after the instruction before.
fn is_needed(inst: &Inst, needed: &EntitySet<Word>, scc_needed: &mut bool) -> bool {
    let has_needed_result = inst.written().any(|word| needed.contains(word));
    if inst.kind == Kind::Copy {
        return has_needed_result;
    }
    let keep = has_needed_result || *scc_needed || inst.has_effect();
    *scc_needed = keep && inst.reads_scc();
    keep
}
