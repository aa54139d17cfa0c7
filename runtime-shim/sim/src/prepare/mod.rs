//! Turns a decoded instruction into a [`Step`], and finds the faults that need no more than the instruction to be seen.
//!
//! Only an instruction's name and operands come from the instruction table. What it does follows from the name.

mod matrix;
mod memory;
mod scalar;
mod vector;

use std::sync::LazyLock;

use wavesmith_isa::{self as isa, Class, Decoded, File, Flags, Format, Inst, Kind, Modifiers, Op, Reason, Reg, Target};

use self::vector::Overlap;
use crate::check::forwarding::{Span, Uses};
use crate::check::wait_states::Spacing;
use crate::check::waits::digest;
use crate::chip::{Chip, Generation};
use crate::descriptor::Descriptor;
use crate::execute::direct::Direct;
use crate::fault::{Outcome, Problem};
use crate::registers::{Operand, Register};
use crate::step::{Action, RegisterList, Step, Traits, Unit};
use crate::timing::cost::Cost;

/// `is_listed` says whether it is among the atomic loads and stores that the code object lists, if it has such a list.
pub(crate) fn prepare(
    decoded: &Decoded,
    address: u64,
    chip: &Chip,
    descriptor: &Descriptor,
    is_listed: Option<bool>,
) -> Outcome<Step> {
    let inst = &decoded.inst;
    check_errata(inst, chip, descriptor)?;
    check_legal(decoded, chip.target)?;
    let (unit, mut action) = action(decoded, address, chip)?;
    if let (Action::Access(access), Some(true)) = (&mut action, is_listed) {
        access.is_atomic = true;
        memory::check_device_scope(inst, access, chip)?;
    }
    let (mut reads, mut writes) = (RegisterList::new(), RegisterList::new());
    let halves = || [Some(inst), decoded.second.as_ref()].into_iter().flatten();
    for half in halves() {
        list_registers(half, chip, &mut reads, &mut writes);
        check_counts(half, chip, descriptor)?;
    }
    let name = first_name(inst.op);
    let traits = Traits {
        is_transcendental: TRANSCENDENTALS.iter().any(|stem| name.starts_with("v_") && name.contains(stem))
            && !name.contains("frexp"),
        is_permlane: name.starts_with("v_permlane"),
        is_sample: name.starts_with("image_sample"),
        writes_exec: writes.iter().any(|register| register.is_exec()),
        gives_mask: inst.op.defs().contains(&Kind::Mask),
        reads_scc: inst.op.has(Flags::READS_SCC) || inst.srcs.contains(&isa::Operand::Scc),
        writes_part: vector::writes_part(inst, chip),
        gives_float8: inst.op.has(Flags::TO_FP8),
        dot: (inst.op.class() == Class::Dot).then_some(inst.op),
        is_double_fma: matches!(inst.op, Op::VFmaF64 | Op::VFmacF64),
        mask_source: match inst.op.srcs().last() {
            Some(Kind::Mask) => Some(first_register(inst.srcs[2])),
            _ => inst.op.has(Flags::READS_VCC).then_some(Register::VCC).filter(|_| unit == Unit::Vector),
        },
    };
    let (next, queue) = (address + decoded.size as u64, memory::queue(inst, chip));
    let (drain, (spacing, uses, cost)) = (memory::drain(inst, chip, is_listed), Default::default());
    let direct = if let Action::Vector(ops) = &action { Direct::of(ops) } else { None };
    let digest = digest(&reads) | digest(&writes);
    let mut step = Step {
        address,
        number: 0,
        next,
        action,
        direct,
        unit,
        reads,
        writes,
        digest,
        queue,
        drain,
        argument: None,
        is_in_whole_wave: None,
        traits,
        spacing,
        uses,
        cost,
    };
    step.cost = Cost::of(&step, decoded, first_name, chip);
    match chip.generation {
        Generation::Gfx9 => step.spacing = Spacing::of(&step, chip),
        _ => {
            let (sources, results): (Vec<_>, Vec<_>) = halves().map(vector_operands).unzip();
            step.uses = Uses::new(&step, sources.concat(), results.concat(), is_listed.is_none());
        }
    }
    Ok(step)
}

fn action(decoded: &Decoded, address: u64, chip: &Chip) -> Outcome<(Unit, Action)> {
    let inst = &decoded.inst;
    Ok(match inst.op.format() {
        _ if inst.op.class() == Class::Matrix => {
            (Unit::Vector, Action::Matrix(Box::new(matrix::product(inst, chip).ok_or_else(unsupported)?)))
        }
        Format::Valu | Format::Packed => (Unit::Vector, vector::action(decoded, chip)?),
        Format::Smem => (Unit::ScalarMemory, memory::scalar_load(inst)?),
        Format::Ds => (Unit::Shared, memory::shared(inst, chip)?),
        _ if inst.op.is_vmem() => (Unit::VectorMemory, memory::vector(inst, chip)?),
        _ => (Unit::Scalar, scalar::action(inst, address, chip)?),
    })
}

const TRANSCENDENTALS: [&str; 7] = ["_exp_", "_log_", "_rcp_", "_rsq_", "_sqrt_", "_sin_", "_cos_"];

/// An operation's mnemonic on the first generation that has it.
fn first_name(op: Op) -> &'static str {
    static OLDEST: LazyLock<Target> = LazyLock::new(|| "gfx900".parse().expect("a known target"));
    op.mnemonic(*OLDEST)
}

fn unsupported() -> Box<Problem> {
    problem!(Unsupported, "the simulator does not implement this instruction")
}

fn check_legal(decoded: &Decoded, target: Target) -> Outcome {
    let verdict = match &decoded.second {
        Some(second) => decoded.inst.validate_pair(second, target),
        None => decoded.inst.validate(target),
    };
    match verdict.map_err(|illegal| illegal.reason) {
        // Hardware takes a `dmask` of 0 for 1.
        Err(_) if decoded.inst.op.format() == Format::Image && decoded.inst.modifiers.dmask == 0 => Ok(()),
        // Hardware reads the half that it needs, and clang may leave a second constant in the other.
        Err(Reason::WideLiteral) => Ok(()),
        // `check_errata` has the finer rule.
        Err(Reason::WideMadOverlap) => Ok(()),
        Err(reason @ Reason::MisalignedTuple) => Err(problem!(BadRegister, "{reason}")),
        Err(reason) => Err(problem!(IllegalInstruction, "illegal on {target}: {reason}")),
        Ok(()) => Ok(()),
    }
}

fn check_errata(inst: &Inst, chip: &Chip, descriptor: &Descriptor) -> Outcome {
    if vector::wide_mad_overlap(inst, chip) == Overlap::Other {
        return Err(problem!(Hazard("WIDE_MAD_OVERLAP"), "the result overlaps a source"));
    }
    let is_last =
        |amount: Reg| amount.is_vector() && amount.end() as usize == descriptor.allocated_vectors(chip).min(256);
    let is_wide_shift = matches!(inst.op, Op::VLshlrevB64 | Op::VLshrrevB64 | Op::VAshrrevI64);
    if chip.cdna == 2 && is_wide_shift && inst.srcs[0].reg().is_some_and(is_last) {
        return Err(problem!(Hazard("ShiftAmountRegister"), "the amount is in the last register that the wave has"));
    }
    let is_branch = inst.op.class() == Class::Branch && inst.op.format() == Format::Sopp;
    if chip.has_rdna1_errata && is_branch && inst.modifiers.simm16 == 63 {
        return Err(problem!(Hazard("BranchOf63"), "a branch of this length goes wrong"));
    }
    Ok(())
}

fn check_counts(inst: &Inst, chip: &Chip, descriptor: &Descriptor) -> Outcome {
    let (vectors, accumulators) = descriptor.vectors(chip);
    for reg in inst.defs.iter().chain(inst.srcs.iter()).filter_map(|operand| operand.reg()) {
        let count = match reg.file {
            File::Sgpr => descriptor.scalars(chip),
            File::Vgpr => vectors,
            File::Agpr => accumulators,
            _ => continue,
        };
        if reg.index as usize + reg.dwords as usize > count {
            return Err(problem!(BadRegister, "{reg} is beyond the {count} registers that the descriptor allows"));
        }
    }
    Ok(())
}

fn list_registers(inst: &Inst, chip: &Chip, reads: &mut RegisterList, writes: &mut RegisterList) {
    let words = |operand: &isa::Operand| {
        let reg = operand.reg().filter(|reg| reg.file != File::Null);
        reg.into_iter().flat_map(|reg| (0..reg.dwords).map(move |word| register(reg).plus(word.into())))
    };
    let unused = vector::unused_words(inst);
    reads.extend(inst.srcs.iter().enumerate().flat_map(|(index, source)| {
        words(source).enumerate().filter(move |&(word, _)| unused[index] != Some(word)).map(|(_, register)| register)
    }));
    writes.extend(inst.defs.iter().flat_map(words));
    // A load into half a register does not read the other half.
    if inst.op.has(Flags::READS_DESTINATION) && (inst.op.is_salu() || inst.op.is_valu()) {
        reads.extend(words(&inst.defs[0]));
    }
    if inst.op.has(Flags::WRITES_SOURCE) {
        writes.extend(words(&inst.srcs[0]));
    }
    if inst.op.has(Flags::READS_VCC) {
        reads.extend(words(&Reg::vcc(chip.target).into()));
    }
    if inst.op.has(Flags::TO_LDS) {
        reads.push(Register::M0);
    }
    if inst.op.has(Flags::WRITES_EXEC) {
        writes.extend(words(&Reg::exec(chip.target).into()));
    }
    if inst.op.has(Flags::WRITES_M0) {
        writes.push(Register::M0);
    }
}

/// The vector sources and results of an instruction.
fn vector_operands(inst: &Inst) -> (Vec<Span>, Vec<Span>) {
    let (name, modifiers) = (first_name(inst.op), &inst.modifiers);
    let span = |operand: &isa::Operand, high_half: Option<bool>| {
        let reg = operand.reg().filter(|reg| reg.is_vector())?;
        let first = 2 * register(reg).index() + usize::from(high_half == Some(true));
        Some(first..first + if high_half.is_some() { 1 } else { 2 * usize::from(reg.dwords) })
    };
    let is_mix = name.contains("_mixlo") || name.contains("_mixhi");
    let results = inst.defs.iter().zip(inst.op.defs()).filter_map(|(result, kind)| {
        let is_high = name.contains("_mixhi") || modifiers.op_sel & Modifiers::RESULT_HIGH != 0;
        span(result, (is_mix || kind.is_16_bit()).then_some(is_high))
    });
    let sources = inst.srcs.iter().zip(inst.op.srcs()).enumerate().filter_map(|(index, (source, &kind))| {
        let is_half = kind.is_16_bit() || kind == Kind::Mixed && modifiers.op_sel_hi >> index & 1 != 0;
        span(source, is_half.then_some(modifiers.op_sel >> index & 1 != 0))
    });
    let accumulator = results.clone().filter(|_| inst.op.has(Flags::READS_DESTINATION) && !is_mix);
    (sources.chain(accumulator).collect(), results.collect())
}

fn register(reg: Reg) -> Register {
    let first = match reg.file {
        File::Sgpr => Register(0),
        File::Vgpr => Register::V0,
        File::Agpr => Register::A0,
        File::Vcc => Register::VCC,
        File::Exec => Register::EXEC,
        File::M0 => Register::M0,
        File::Null => Register::NULL,
        File::Ttmp => Register::TTMP0,
    };
    first.plus(reg.index.into())
}

/// The first register of an operand that validation has shown to be a register.
fn first_register(operand: isa::Operand) -> Register {
    operand.reg().map_or(Register::NULL, register)
}

fn operand(operand: isa::Operand, kind: Kind) -> Operand {
    match operand {
        isa::Operand::Reg(reg) => Operand::Register(register(reg)),
        isa::Operand::Scc => Operand::Register(Register::SCC),
        constant => Operand::Constant(constant.value(kind).unwrap_or(0)),
    }
}

/// Wraps a move whose name says that M0 displaces its source or its destination.
fn relative_if_named(name: &str, action: Action) -> Action {
    if name.contains("_movrel") {
        Action::Relative { action: Box::new(action), displaces_source: name.contains("rels") }
    } else {
        action
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn every_operation_in_the_table_has_a_meaning() {
        let mut missing = std::collections::BTreeSet::new();
        for chip in Target::all().map(Chip::new) {
            for &op in Op::ALL.iter().filter(|op| op.exists_on(chip.target)) {
                let operands = |kinds: &[Kind]| vec![Reg::vgpr(0, 1).into(); kinds.len()];
                let inst = Inst::new(op, &operands(op.defs()), &operands(op.srcs()), Modifiers::default());
                if action(&Decoded { inst, second: None, size: 4 }, 0, &chip)
                    .is_err_and(|problem| problem.kind == crate::FaultKind::Unsupported)
                {
                    missing.insert(first_name(op));
                }
            }
        }
        // docs/simulator.md lists these.
        assert_eq!(Vec::from_iter(missing), ["s_getreg_b32", "s_sendmsg", "v_trig_preop_f64"]);
    }
}
