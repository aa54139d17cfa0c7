//! Prints machine IR, even if it breaks the verifier's rules.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::EntityRef;
use wavesmith_isa::Target;

use super::attributes;
use crate::ir::{Location, Signature, Spelled};
use crate::machine::function::{Condition, MachineFunction, Terminator};
use crate::machine::inst::{Block, Inst, Kind};
use crate::machine::operand::{Constraint, Operand, RegisterClass, Tuple, Word};

#[derive(Clone, Copy)]
pub struct Printer<'a> {
    machine: &'a MachineFunction,
    target: Target,
    register_of: Option<&'a dyn Fn(Tuple) -> String>,
}

impl<'a> Printer<'a> {
    pub fn new(machine: &'a MachineFunction, target: Target) -> Printer<'a> {
        Printer { machine, target, register_of: None }
    }

    /// Prints each tuple with the register that it was given, as in `%v7:v0`.
    pub fn with_registers(self, register_of: &'a dyn Fn(Tuple) -> String) -> Printer<'a> {
        Printer { register_of: Some(register_of), ..self }
    }

    /// The whole function, with its blocks in layout order.
    pub fn function(self, signature: &Signature) -> impl Display {
        fmt::from_fn(move |out| {
            let spill = if signature.spill { " spill" } else { "" };
            writeln!(out, "machine {}{spill} {{", signature.name.escape_debug())?;
            if self.machine.frame_bytes > 0 {
                writeln!(out, "frame {}", self.machine.frame_bytes)?;
            }
            self.machine.layout.iter().try_for_each(|&block| self.block(block, out))?;
            writeln!(out, "}}")
        })
    }

    pub fn word(self, word: Word) -> impl Display {
        fmt::from_fn(move |out| self.operand(word.into(), out))
    }

    pub fn inst(self, inst: &Inst) -> impl Display {
        fmt::from_fn(move |out| {
            for (index, &def) in inst.defs.iter().enumerate() {
                self.operand(def, out)?;
                self.constraint(def, out)?;
                out.write_str(if index + 1 < inst.defs.len() { ", " } else { " = " })?;
            }
            self.kind(inst.kind, out)?;
            for index in 0..inst.srcs.len() {
                out.write_str(if index == 0 { " " } else { ", " })?;
                self.source(inst, index, out)?;
            }
            attributes::write(inst, out)?;
            match inst.location {
                Location::NONE => Ok(()),
                location => write!(out, " @{location}"),
            }
        })
    }

    fn block(self, block: Block, out: &mut Formatter) -> fmt::Result {
        let data = &self.machine[block];
        write!(out, "{block}:")?;
        if data.loop_depth > 0 {
            write!(out, " loop_depth:{}", data.loop_depth)?;
        }
        if data.cold {
            out.write_str(" cold")?;
        }
        if data.in_whole_wave {
            out.write_str(" whole_wave")?;
        }
        if data.in_general_copy {
            out.write_str(" general_copy")?;
        }
        writeln!(out)?;

        for inst in &data.insts {
            writeln!(out, "    {}", self.inst(inst))?;
        }

        match data.terminator {
            Terminator::Jump(target) => write!(out, "    jump {target}")?,
            Terminator::Branch { when, taken, otherwise } => {
                write!(out, "    branch {} {taken} else {otherwise}", condition_name(when))?;
            }
            Terminator::End => out.write_str("    end")?,
        }
        let lanes_follow_wave = data.terminator.successors().all(|next| data.lane_successors.contains(&next))
            && data.lane_successors.iter().all(|&next| data.terminator.successors().any(|it| it == next));
        if !lanes_follow_wave {
            out.write_str(if data.lane_successors.is_empty() { " lanes none" } else { " lanes" })?;
            data.lane_successors.iter().try_for_each(|next| write!(out, " {next}"))?;
        }
        writeln!(out)
    }

    fn kind(self, kind: Kind, out: &mut Formatter) -> fmt::Result {
        match kind {
            Kind::Plain(op) | Kind::Memory(op, ..) => out.write_str(op.mnemonic(self.target)),
            Kind::Copy => out.write_str("copy"),
            Kind::ReadIndexed => out.write_str("read_indexed"),
            Kind::WriteIndexed => out.write_str("write_indexed"),
            Kind::Entry => out.write_str("entry"),
            Kind::DataAddress(wavesmith_hsaco::Symbol::PanicRecord, offset) => {
                write!(out, "address.panic_record.{offset}")
            }
            Kind::DataAddress(wavesmith_hsaco::Symbol::Data(index), offset) => {
                write!(out, "address.data{index}.{offset}")
            }
            Kind::TestMask { exact: false } => out.write_str("test_mask"),
            Kind::TestMask { exact: true } => out.write_str("test_mask.exact"),
            Kind::Fence(ordering, scope) => write!(out, "fence.{}.{}", ordering.spelling(), scope.spelling()),
            Kind::Barrier => out.write_str("barrier"),
            Kind::RecordPanic => out.write_str("record_panic"),
        }
    }

    /// With its sign modifiers, as in `neg(abs(%v1))`.
    fn source(self, inst: &Inst, index: usize, out: &mut Formatter) -> fmt::Result {
        let has = |mask: u8| index < 8 && mask >> index & 1 != 0;
        let wrappers = [("neg(", has(inst.modifiers.neg)), ("abs(", has(inst.modifiers.abs))];
        let wrappers = || wrappers.iter().filter(|(_, is_set)| *is_set);
        wrappers().try_for_each(|(opening, _)| out.write_str(opening))?;
        self.operand(inst.srcs[index], out)?;
        wrappers().try_for_each(|_| out.write_str(")"))
    }

    fn operand(self, operand: Operand, out: &mut Formatter) -> fmt::Result {
        let tuple = match operand {
            Operand::Registers(tuple) => tuple,
            Operand::Constant(bits @ ..0x1_0000) => return write!(out, "{bits}"),
            Operand::Constant(bits) => return write!(out, "{bits:#x}"),
            Operand::Exec => return out.write_str("exec"),
            Operand::Null => return out.write_str("null"),
        };
        let prefix = class_prefix(self.machine[tuple.first].class);
        let first = self.machine.original(tuple.first).index();
        match tuple.len {
            1 => write!(out, "%{prefix}{first}")?,
            len => write!(out, "%{prefix}[{first}:{}]", first as isize + isize::from(len) - 1)?,
        }
        self.register_of.map_or(Ok(()), |register_of| write!(out, ":{}", register_of(tuple)))
    }

    fn constraint(self, def: Operand, out: &mut Formatter) -> fmt::Result {
        match def.tuple().map_or(Constraint::None, |tuple| self.machine[tuple.first].constraint) {
            Constraint::None => Ok(()),
            Constraint::PrefersVcc => out.write_str("(prefers_vcc)"),
            Constraint::Unspillable => out.write_str("(unspillable)"),
            Constraint::Tied => out.write_str("(tied)"),
            Constraint::Rematerialisable => out.write_str("(remat)"),
            Constraint::Indexed => out.write_str("(indexed)"),
            Constraint::Phi => out.write_str("(phi)"),
            Constraint::Fixed(register) => write!(out, "(fixed:{register})"),
        }
    }
}

fn class_prefix(class: RegisterClass) -> String {
    match class {
        RegisterClass::Scalar => "s".into(),
        RegisterClass::Vector => "v".into(),
        RegisterClass::WholeWave(depth) => "w".repeat(usize::from(depth) + 1),
        RegisterClass::Accumulator => "a".into(),
        RegisterClass::SpillSlot => "m".into(),
        RegisterClass::SpillLane => "l".into(),
    }
}

pub(super) fn condition_name(condition: Condition) -> &'static str {
    match condition {
        Condition::Scc(false) => "scc0",
        Condition::Scc(true) => "scc1",
        Condition::NoLanes => "execz",
    }
}
