//! The forms of an instruction: the things about it that hardware could get wrong one by one.
//!
//! An opcode is a form. So is each kind of operand in each encoding, whatever the opcode, since one decoder serves them
//! all; each modifier; and each way to address memory. `v_add_f32_e64 v0, -s1, 0x1234` has these:
//!
//! ```text
//! v_add_f32
//! VOP3: result in a VGPR        VOP3: source in an SGPR
//! VOP3: F32 literal             VOP3: negated F32
//! ```

use wavesmith_isa::{Decoded, Encoding, File, Format, Inst, Kind, Operand, OutputScale, Part, Swizzle, Target};

pub fn forms(decoded: &Decoded, target: Target) -> Vec<String> {
    let mut forms = Vec::new();
    for inst in std::iter::once(&decoded.inst).chain(&decoded.second) {
        forms.push(opcode(inst, target));
        if inst.op.is_salu() || inst.op.is_valu() {
            let encoding = encoding(inst);
            forms.extend(operands(inst).into_iter().chain(swizzles(inst)).map(|form| format!("{encoding}: {form}")));
            forms.extend(modifiers(inst).map(|modifier| format!("{} {modifier}", inst.op.mnemonic(target))));
        } else {
            forms.extend(access(inst));
        }
    }
    forms
}

fn opcode(inst: &Inst, target: Target) -> String {
    let mnemonic = inst.op.mnemonic(target);
    match encoding(inst) {
        special @ ("DPP" | "DPP8" | "SDWA" | "VOPD") => format!("{mnemonic} as {special}"),
        _ => mnemonic.into(),
    }
}

fn encoding(inst: &Inst) -> &'static str {
    match (inst.modifiers.swizzle, inst.encoding) {
        (Swizzle::Dpp(_), _) => "DPP",
        (Swizzle::Dpp8 { .. }, _) => "DPP8",
        (Swizzle::Sdwa(_), _) => "SDWA",
        _ if inst.op.is_salu() => "SALU",
        _ if inst.op.format() == Format::Packed => "VOP3P",
        (_, Encoding::Dual) => "VOPD",
        (_, Encoding::E32) => "VOP1/2/C",
        _ => "VOP3",
    }
}

/// Where an operand is. VCC is an SGPR like any other.
fn place(operand: Operand) -> &'static str {
    match operand {
        Operand::Reg(reg) => match reg.file {
            File::Sgpr | File::Vcc => "an SGPR",
            File::Vgpr => "a VGPR",
            File::Agpr => "an accumulator",
            File::Exec => "EXEC",
            File::M0 => "M0",
            File::Null => "null",
            File::Ttmp => "a trap temporary",
        },
        Operand::Inline(_) => "inline constant",
        Operand::Literal(_) => "literal",
        Operand::Scc => "SCC",
        Operand::Off => "off",
    }
}

fn operands(inst: &Inst) -> Vec<String> {
    let mut forms = Vec::from_iter(inst.defs.iter().map(|&def| format!("result in {}", place(def))));
    for (index, (&source, &kind)) in inst.srcs.iter().zip(inst.op.srcs()).enumerate() {
        forms.push(match source {
            // How a constant is widened or narrowed depends on the operand's type.
            Operand::Inline(_) | Operand::Literal(_) => format!("{kind:?} {}", place(source)),
            _ if kind == Kind::Mask => format!("lane mask in {}", place(source)),
            _ => format!("source in {}", place(source)),
        });
        let signs = [("negated", inst.modifiers.neg | inst.modifiers.neg_hi), ("absolute", inst.modifiers.abs)];
        let present = signs.into_iter().filter(|(_, sources)| sources >> index & 1 != 0);
        forms.extend(present.map(|(name, _)| format!("{name} {kind:?}")));
    }
    forms
}

/// Those whose effect depends on the opcode.
fn modifiers(inst: &Inst) -> impl Iterator<Item = &'static str> {
    let modifiers = &inst.modifiers;
    let all =
        [(modifiers.clamp, "clamp"), (modifiers.scale != OutputScale::One, "omod"), (modifiers.op_sel != 0, "op_sel")];
    all.into_iter().filter_map(|(is_present, name)| is_present.then_some(name))
}

fn swizzles(inst: &Inst) -> Vec<String> {
    let size = |part: Part| format!("{part:?}").trim_end_matches(char::is_numeric).to_lowercase();
    match inst.modifiers.swizzle {
        Swizzle::Dpp(dpp) => {
            let control = format!("{:?}", dpp.control);
            let flags = [
                (dpp.row_mask != 0xf, "row_mask"),
                (dpp.bank_mask != 0xf, "bank_mask"),
                (dpp.bound_ctrl, "bound_ctrl"),
                (dpp.fetch_inactive, "fi"),
            ];
            let present = flags.into_iter().filter_map(|(is_present, name)| is_present.then_some(name));
            control.split('(').take(1).chain(present).map(String::from).collect()
        }
        Swizzle::Sdwa(sdwa) => {
            let sources = sdwa.srcs.map(|part| format!("{} source", size(part)));
            let result = format!("{} result, {:?}", size(sdwa.dst), sdwa.unused);
            sources.into_iter().chain([result]).chain((sdwa.sext != 0).then(|| "sext".into())).collect()
        }
        Swizzle::None | Swizzle::Dpp8 { .. } => Vec::new(),
    }
}

/// How a memory instruction finds its address, where its data is, and how it uses the caches.
fn access(inst: &Inst) -> Vec<String> {
    let unit = format!("{:?} {:?}", inst.op.format(), inst.op.class());
    let sources = inst.srcs.iter().map(|&source| place(source)).collect::<Vec<_>>().join(", ");
    let offset = match inst.modifiers.offset {
        ..0 => "a negative",
        0 => "no",
        1.. => "a positive",
    };
    let mut forms = vec![format!("{unit}: {sources}, with {offset} offset")];
    forms.extend(inst.defs.iter().map(|&def| format!("{unit}: result in {}", place(def))));
    let cache = Vec::from_iter(inst.modifiers.cache.iter_names().map(|(name, _)| name.to_lowercase()));
    forms.extend((!cache.is_empty()).then(|| format!("{unit}: {}", cache.join(" "))));
    forms
}
