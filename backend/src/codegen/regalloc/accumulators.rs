//! Moves the sums of matrix instructions from vector registers to accumulator registers.
//!
//! From gfx90a on, an MFMA allows its addend and result in either file, as long as both are in the same. Vector registers
//! serve until they run out. Then every bundle that holds sums changes class, so a loop that carries them still has no
//! copy. An instruction that cannot name accumulator registers gets a temporary, as it would for a spilled word.

use cranelift_entity::{EntitySet, SecondaryMap};
use wavesmith_isa::Format;

use super::coalesce::Bundles;
use super::spill::{Homes, rewrite};
use crate::codegen::hardware::Hardware;
use crate::machine::{Inst, MachineFunction, Operand, RegisterClass};

/// Returns whether there were any.
pub fn move_sums(machine: &mut MachineFunction, bundles: &Bundles, hardware: &Hardware) -> bool {
    let is_mfma = |inst: &Inst| inst.op().is_some_and(|op| op.format() == Format::Mfma);
    let sums = machine.insts().filter(|inst| is_mfma(inst)).flat_map(|inst| [inst.defs[0], inst.srcs[2]]);
    let mut moved = EntitySet::new();
    let firsts = sums.filter_map(Operand::tuple).map(|tuple| tuple.first);
    moved.extend(
        firsts.filter(|&word| machine[word].class == RegisterClass::Vector).map(|word| bundles.positions[word].0),
    );
    if moved.is_empty() {
        return false;
    }

    let mut homes: Homes = SecondaryMap::new();
    for &word in moved.iter().flat_map(|bundle| &bundles.bundles[bundle].words) {
        machine.words[word].class = RegisterClass::Accumulator;
        homes[word] = Some(word.into());
    }
    let reads_in_place = |inst: &Inst, index: usize| is_mfma(inst) || hardware.may_read_accumulators(inst, index);
    let writes_in_place = |inst: &Inst| is_mfma(inst) || hardware.may_load_accumulators(inst);
    rewrite(machine, &homes, RegisterClass::Vector, reads_in_place, writes_in_place);
    true
}
