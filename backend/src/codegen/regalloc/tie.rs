//! Tied operands: a source that has to be in the registers of its instruction's result.
//!
//! Each such source is first copied to words of its own, which die at the instruction. Those can always be coalesced with
//! the result. The copy is coalesced in turn, unless the source is needed again.
//!
//! ```text
//! %d = v_dot2c_f32_f16 %a, %b, %c    =>    %t(tied) = copy %c
//!                                          %d = v_dot2c_f32_f16 %a, %b, %t
//! ```
//!
//! A matrix instruction may also have its addend wholly apart from its result. An addend that is needed again is left
//! so, and costs no copy.

use cranelift_entity::EntitySet;

use crate::machine::liveness::Liveness;
use crate::machine::{Constraint, Inst, MachineFunction, Operand, Tie};

/// The liveness stays valid.
pub fn isolate_tied_sources(machine: &mut MachineFunction, liveness: &Liveness) {
    for index in 0..machine.layout.len() {
        let block = machine.layout[index];
        if machine[block].insts.iter().all(|inst| inst.tie().is_none()) {
            continue;
        }
        let mut live = EntitySet::new();
        live.extend(liveness.live_out(block).iter().copied());
        let mut reversed = Vec::new();
        for mut inst in std::mem::take(&mut machine[block].insts).into_iter().rev() {
            for word in inst.written() {
                live.remove(word);
            }
            let is_needed_again = inst.srcs.last().is_some_and(|src| src.words().all(|word| live.contains(word)));
            live.extend(inst.read());
            let needs_copy = inst.tie().is_some_and(|tie| tie == Tie::Same || !is_needed_again);
            let copy = needs_copy.then(|| isolate(machine, &mut inst));
            reversed.push(inst);
            reversed.extend(copy);
        }
        reversed.reverse();
        machine[block].insts = reversed;
    }
}

/// Replaces the last source of `inst`, and returns the copy that must go in front.
fn isolate(machine: &mut MachineFunction, inst: &mut Inst) -> Inst {
    let result = inst.defs[0].tuple().expect("a tied result is in registers");
    let own = machine.new_tuple(machine[result.first].class, result.len, Constraint::Tied);
    let last = inst.srcs.len() - 1;
    let source = std::mem::replace(&mut inst.srcs[last], own.into());
    let part = |index: u8| match source {
        Operand::Registers(tuple) => tuple.word(index).into(),
        Operand::Constant(bits) => Operand::Constant(bits >> (32 * index) & u64::from(u32::MAX)),
        other => other,
    };
    Inst::copy(own.words().zip((0..own.len).map(part)), inst.location)
}
