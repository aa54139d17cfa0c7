//! Expands pseudo-instructions, and checks that the code is of the kind that the later passes can analyse.

use wavesmith_hsaco::Half;
use wavesmith_isa::{Class, Flags, Inst, Op, Target};

use super::memory_model;
use crate::Error;
use crate::codegen::flat::sequences::{add_literals, plain, read_pc};
use crate::codegen::flat::stream::{Issue, Output, Role, Step, Stream};
use crate::codegen::flat::{Action, Item, Label};

pub fn expand_pseudos(items: &[Item], target: Target) -> Result<Stream, Error> {
    let targeted = targeted_labels(items)?;
    let mut output = Output::new(Vec::with_capacity(2 * items.len()), target);
    for item in items {
        output.origin = item.origin;
        if let Action::Inst(inst) | Action::Atomic(inst, _) | Action::Volatile(inst) | Action::EarlyScalarLoad(inst) =
            &item.action
        {
            check(inst, target)?;
        }
        match item.action {
            Action::Label(label) if targeted[label.0 as usize] => output.steps.push(Step::Label(label)),
            Action::Label(_) => {}
            Action::Inst(inst) => output.emit(inst),
            Action::Indexed { inst, array, is_write } => {
                output.emit(inst);
                if let Some(Step::Issue(Issue { access, .. })) = output.steps.last_mut() {
                    // The instruction names one register of the array, but may touch any.
                    match is_write {
                        true => access.writes[0] = array,
                        false => access.reads[0] = array,
                    }
                }
            }
            Action::Branch(op, label) => output.emit_as(Inst::control(op, 0), Role::Branch(label)),
            Action::Call(link, label) => output.emit_as(plain(Op::SCallB64, link, &[]), Role::Call(label)),
            Action::Address(pair, symbol, offset) => {
                for inst in read_pc(pair, target) {
                    output.emit(inst);
                }
                let [low, high] = add_literals(pair);
                output.emit_as(low, Role::Address(Half::Low, symbol, offset));
                output.emit_as(high, Role::Address(Half::High, symbol, offset));
            }
            Action::Atomic(inst, ordering) => memory_model::atomic(inst, ordering, &mut output),
            Action::Volatile(inst) => memory_model::volatile(inst, &mut output),
            Action::EarlyScalarLoad(inst) => output.emit_as(inst, Role::EarlyScalarLoad),
            Action::Fence(ordering, scope) => memory_model::fence(ordering, scope, &mut output),
            Action::Barrier => memory_model::barrier(&mut output),
        }
    }
    mark_cold_exits(&mut output.steps);
    Ok(Stream { target, steps: output.steps, labels: targeted.len(), recycled: Vec::new() })
}

fn check(inst: &Inst, target: Target) -> Result<(), Error> {
    let indexes = inst.op.has(Flags::READS_M0) && !inst.defs.is_empty();
    let jumps = inst.op.class() == Class::Branch && inst.op != Op::SSetpcB64;
    if indexes || jumps {
        return Err(internal(format_args!("cannot follow `{}`", inst.display(target))));
    }
    Ok(())
}

/// For each label, whether a branch or a call goes there. Fails unless each such label is placed exactly once.
fn targeted_labels(items: &[Item]) -> Result<Vec<bool>, Error> {
    let mut labels: Vec<(u32, bool)> = Vec::new();
    for item in items {
        let (Action::Label(Label(label)) | Action::Branch(_, Label(label)) | Action::Call(_, Label(label))) =
            item.action
        else {
            continue;
        };
        labels.resize(labels.len().max(label as usize + 1), (0, false));
        let (definitions, targeted) = &mut labels[label as usize];
        match item.action {
            Action::Label(_) => *definitions += 1,
            _ => *targeted = true,
        }
    }
    match labels.iter().position(|&(definitions, targeted)| targeted && definitions != 1) {
        Some(label) => Err(internal(format_args!("label {label} is placed {} times", labels[label].0))),
        None => Ok(labels.iter().map(|&(_, targeted)| targeted).collect()),
    }
}

/// Sets `settles` on calls, returns, and the branches that follow a call in its block.
fn mark_cold_exits(steps: &mut [Step]) {
    let mut after_call = false;
    for step in steps {
        if let Step::Issue(issue) = step {
            issue.settles = issue.is_call_or_return() || after_call && matches!(issue.role, Role::Branch(_));
            after_call = (after_call || issue.is_call_or_return()) && issue.falls_through();
        }
    }
}

fn internal(problem: impl std::fmt::Display) -> Error {
    Error::internal("waits", problem)
}
