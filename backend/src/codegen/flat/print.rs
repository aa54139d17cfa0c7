//! Prints flat code, streams and encoded bytes in LLVM's assembly syntax, one instruction to a line.

use std::fmt::{self, Display, Formatter};

use wavesmith_isa::{Target, decode};

use super::items::{Action, Item, Label};
use super::stream::{Issue, Role, Step, Stream};
use crate::ir::{Location, Spelled};

impl Display for Label {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "label{}", self.0)
    }
}

pub fn items(items: &[Item], target: Target) -> impl Display {
    let line = move |item: &Item, out: &mut Formatter| {
        match item.action {
            Action::Label(label) => return writeln!(out, "{label}:"),
            Action::Inst(inst) => write!(out, "    {}", inst.display(target)),
            Action::Indexed { inst, array, .. } => write!(out, "    indexed {array}: {}", inst.display(target)),
            Action::Branch(op, label) => write!(out, "    {} {label}", op.mnemonic(target)),
            Action::Call(link, label) => write!(out, "    call {link}, {label}"),
            Action::Address(pair, symbol, offset) => write!(out, "    address {pair}, {symbol:?}+{offset}"),
            Action::Atomic(inst, ordering) => {
                write!(out, "    atomic.{} {}", ordering.spelling(), inst.display(target))
            }
            Action::Volatile(inst) => write!(out, "    volatile {}", inst.display(target)),
            Action::EarlyScalarLoad(inst) => write!(out, "    early {}", inst.display(target)),
            Action::Fence(ordering, scope) => write!(out, "    fence.{}.{}", ordering.spelling(), scope.spelling()),
            Action::Barrier => out.write_str("    barrier"),
        }?;
        end_line(item.origin.location, out)
    };
    fmt::from_fn(move |out| items.iter().try_for_each(|item| line(item, out)))
}

impl Display for Stream {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.steps.iter().try_for_each(|step| match step {
            Step::Label(label) => writeln!(out, "{label}:"),
            Step::Drain(events) => {
                let names: Vec<&str> = events.iter_names().map(|(name, _)| name).collect();
                writeln!(out, "    drain {}", names.join(" ").to_lowercase())
            }
            Step::Issue(issue) => write_issue(issue, self.target, out),
        })
    }
}

fn write_issue(issue: &Issue, target: Target, out: &mut Formatter) -> fmt::Result {
    let inst = issue.inst.display(target);
    // Distances are 0 until encoding, so their targets are printed.
    match issue.role {
        Role::Branch(label) => write!(out, "    {} {label}", issue.inst.op.mnemonic(target))?,
        Role::Call(label) => write!(out, "    {inst} -> {label}")?,
        Role::Address(_, symbol, offset) => write!(out, "    {inst} -> {symbol:?}+{offset}")?,
        _ => write!(out, "    {inst}")?,
    }
    issue.second.iter().try_for_each(|second| write!(out, " :: {}", second.display(target)))?;
    end_line(issue.origin.location, out)
}

fn end_line(location: Location, out: &mut Formatter) -> fmt::Result {
    match location {
        Location::NONE => writeln!(out),
        _ => writeln!(out, " @{location}"),
    }
}

/// Decodes `code`, and prints each instruction after its byte offset.
pub fn bytes(code: &[u8], target: Target) -> impl Display {
    fmt::from_fn(move |out| {
        let mut offset = 0;
        while offset < code.len() {
            match decode(&code[offset..], target) {
                Ok(decoded) => {
                    writeln!(out, "    {offset:#06x}  {}", decoded.display(target))?;
                    offset += decoded.size;
                }
                Err(error) => return writeln!(out, "    {offset:#06x}  // {error}"),
            }
        }
        Ok(())
    })
}
