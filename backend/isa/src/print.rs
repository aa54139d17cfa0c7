//! Instructions in LLVM's assembly syntax.

use std::fmt::{self, Display, Formatter, Write};

use crate::encode::writes_only_exec;
use crate::table::LDS_BIT;
use crate::{
    Addressing, Cache, Chip, Class, Counter, Decoded, Dpp, DppControl, Encoding, Features, Flags, Format, Generation,
    Inst, Kind, Modifiers, Op, Operand, OutputScale, Reg, Sdwa, Swizzle, Target, Waits,
};

impl Inst {
    /// The text that `llvm-mc` assembles to this instruction, if it is legal.
    pub fn display(&self, target: Target) -> impl Display {
        fmt::from_fn(move |out| Printer { inst: self, chip: target.chip(), out, operands: 0 }.print())
    }

    /// Whether `llvm-mc` reads the text only with `-mattr=+real-true16`, under which it misreads other 16-bit text.
    pub fn needs_true16(&self, target: Target) -> bool {
        let picks_halves =
            self.op.format() == Format::Valu && !self.op.has(Flags::PERMUTES) && self.modifiers.op_sel != 0;
        let only_has_halves = matches!(self.op, Op::VMovB16 | Op::VSwapB16);
        (picks_halves && self.byte_select(target).is_none() || only_has_halves)
            && target.chip().generation() >= Generation::Gfx12
    }
}

impl Decoded {
    /// Like [`Inst::display`], with both halves of a pair.
    pub fn display(&self, target: Target) -> impl Display {
        fmt::from_fn(move |out| {
            self.inst.display(target).fmt(out)?;
            self.second.iter().try_for_each(|second| write!(out, " :: {}", second.display(target)))
        })
    }
}

struct Printer<'a, 'b> {
    inst: &'a Inst,
    chip: Chip,
    out: &'a mut Formatter<'b>,
    /// How many have been written.
    operands: usize,
}

impl Printer<'_, '_> {
    fn print(&mut self) -> fmt::Result {
        let Inst { op, defs, srcs, .. } = self.inst;
        self.mnemonic()?;
        if !self.inst.is_complete() {
            return defs.iter().chain(srcs.iter()).try_for_each(|operand| self.item(operand));
        }
        let repeats_data = op.format() == Format::Buffer && op.class() == Class::VectorAtomic;
        if !writes_only_exec(*op, self.chip) && !repeats_data {
            for (&def, &kind) in defs.iter().zip(op.defs()) {
                self.item(self.operand(def, kind, Modifiers::RESULT_HIGH))?;
            }
        }
        match op.format() {
            Format::Smem => return self.scalar_load(),
            Format::Image => return self.image(),
            _ => (0..srcs.len()).try_for_each(|index| self.source(index))?,
        }
        match op.format() {
            Format::Valu | Format::Packed => self.vector_modifiers(),
            Format::Ds if op.has(Flags::TWO_OFFSETS) => {
                self.number("offset0", self.inst.modifiers.offset)?;
                self.number("offset1", self.inst.modifiers.offset1.into())
            }
            Format::Mfma => {
                self.number("cbsz", self.inst.modifiers.cbsz.into())?;
                self.number("blgp", self.inst.modifiers.blgp.into())?;
                self.mask("neg", self.inst.modifiers.neg, 0)
            }
            Format::Ds | Format::Global | Format::Scratch | Format::Buffer | Format::Cache => {
                self.flag("idxen", self.inst.modifiers.addressing.contains(Addressing::INDEX))?;
                self.flag("offen", self.inst.modifiers.addressing.contains(Addressing::OFFSET))?;
                self.number("offset", self.inst.modifiers.offset)?;
                self.cache()?;
                self.flag("lds", op.opcode(self.chip).is_some_and(|opcode| opcode & LDS_BIT != 0))
            }
            _ => self.immediate(),
        }
    }

    fn mnemonic(&mut self) -> fmt::Result {
        let op = self.inst.op;
        let target = self.chip.target();
        let name = op.mnemonic(target);
        let has_both = op.has_e32(target) && !op.has(Flags::SHORT_ONLY);
        let suffix = match (self.inst.encoding, self.inst.modifiers.swizzle) {
            (Encoding::Dual, _) => return write!(self.out, "v_dual{}", &name[1..]),
            (_, Swizzle::Sdwa(_)) => "_sdwa",
            (Encoding::E32, Swizzle::None) if has_both => "_e32",
            (Encoding::E64, Swizzle::None) if has_both => "_e64",
            (_, Swizzle::None) => "",
            (Encoding::E64, _) => "_e64_dpp",
            _ => "_dpp",
        };
        write!(self.out, "{name}{suffix}")
    }

    /// Writes the next of the comma-separated operands.
    fn item(&mut self, item: impl Display) -> fmt::Result {
        self.operands += 1;
        write!(self.out, "{} {item}", if self.operands > 1 { "," } else { "" })
    }

    fn flag(&mut self, name: &str, is_set: bool) -> fmt::Result {
        if is_set { write!(self.out, " {name}") } else { Ok(()) }
    }

    fn number(&mut self, name: &str, value: i32) -> fmt::Result {
        if value != 0 { write!(self.out, " {name}:{value}") } else { Ok(()) }
    }

    fn list(&mut self, name: &str, values: impl Iterator<Item = u32>) -> fmt::Result {
        write!(self.out, " {name}:")?;
        for (index, value) in values.enumerate() {
            write!(self.out, "{}{value}", if index == 0 { '[' } else { ',' })?;
        }
        self.out.write_char(']')
    }

    /// Writes a per-source mask unless it has its default value.
    fn mask(&mut self, name: &str, mask: u8, default: u8) -> fmt::Result {
        if mask == default {
            return Ok(());
        }
        self.list(name, (0..self.inst.srcs.len()).map(|index| u32::from(mask >> index & 1)))
    }

    /// Whether LLVM names the halves of vector registers, as `v0.l` and `v0.h`.
    fn names_halves(&self) -> bool {
        let is_default = self.chip.generation() == Generation::Gfx11 && self.inst.op.format() == Format::Valu;
        is_default || self.inst.needs_true16(self.chip.target())
    }

    /// An operand whose bit of `op_sel` is `select`.
    fn operand(&self, operand: Operand, kind: Kind, select: u8) -> impl Display + use<> {
        let is_high = self.inst.modifiers.op_sel & select != 0;
        let names_half = kind.is_16_bit() && self.names_halves();
        fmt::from_fn(move |out| match operand {
            Operand::Reg(reg) if reg.is_vector() && names_half => {
                write!(out, "{reg}.{}", if is_high { 'h' } else { 'l' })
            }
            // The assembler sign-extends a negative number into the literal.
            Operand::Literal(bits) if kind == Kind::B16 && bits > 0xffff => write!(out, "{}", bits as i32),
            _ if operand.is_needless_literal(kind) => {
                write!(out, "lit({operand})")
            }
            Operand::Inline(248) if !matches!(kind, Kind::B64 | Kind::I64 | Kind::F64 | Kind::F64x4) => {
                out.write_str("0.15915494")
            }
            _ => operand.fmt(out),
        })
    }

    fn source(&mut self, index: usize) -> fmt::Result {
        let Inst { op, encoding, srcs, modifiers, .. } = *self.inst;
        let kind = op.srcs()[index];
        if encoding == Encoding::Dual && kind == Kind::Mask {
            return Ok(());
        }
        let has = |mask: u8| mask >> index & 1 != 0;
        let text = self.operand(srcs[index], kind, 1 << index);
        let negated = has(modifiers.neg) && (op.format() == Format::Valu || kind == Kind::Mixed);
        let (before, after) = match (negated, has(modifiers.abs)) {
            _ if matches!(modifiers.swizzle, Swizzle::Sdwa(sdwa) if has(sdwa.sext)) => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            // A minus sign would become part of the constant.
            (true, false) if srcs[index].value(kind).is_some() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) => ("", ""),
        };
        self.item(format_args!("{before}{text}{after}"))
    }

    fn vector_modifiers(&mut self) -> fmt::Result {
        let Inst { op, srcs, modifiers, .. } = *self.inst;
        if op.has(Flags::TRUTH_TABLE) {
            write!(self.out, " bitop3:{:#x}", modifiers.simm16)?;
        }
        if op.format() == Format::Packed {
            self.mask("op_sel", modifiers.op_sel, 0)?;
            let is_mixed = op.srcs()[0] == Kind::Mixed;
            let is_paired = !is_mixed && !op.has(Flags::NO_SELECTS);
            let default = if is_paired { Modifiers::packed(srcs.len()).op_sel_hi } else { 0 };
            self.mask("op_sel_hi", modifiers.op_sel_hi, default)?;
            self.mask("neg_lo", if is_mixed { 0 } else { modifiers.neg }, 0)?;
            self.mask("neg_hi", modifiers.neg_hi, 0)?;
        } else if let Some(byte) = self.inst.byte_select(self.chip.target()) {
            match self.chip.generation() {
                Generation::Gfx9 if byte != 0 => {
                    self.list("op_sel", [0, 0, byte & 1, byte >> 1].into_iter().map(u32::from))?
                }
                _ => self.number("byte_sel", byte.into())?,
            }
        } else if modifiers.op_sel != 0 && (op.has(Flags::PERMUTES) || !self.names_halves()) {
            let (sources, result) = if op.has(Flags::PERMUTES) { (2, None) } else { (srcs.len(), Some(3)) };
            let bits = (0..sources).chain(result);
            self.list("op_sel", bits.map(|bit| u32::from(modifiers.op_sel >> bit & 1)))?;
        }
        self.flag("clamp", modifiers.clamp)?;
        self.flag(["", "mul:2", "mul:4", "div:2"][modifiers.scale as usize], modifiers.scale != OutputScale::One)?;
        match modifiers.swizzle {
            Swizzle::None => Ok(()),
            Swizzle::Sdwa(sdwa) => self.sdwa(sdwa),
            Swizzle::Dpp(dpp) => self.dpp(dpp),
            Swizzle::Dpp8 { lanes, fetch_inactive } => {
                self.list("dpp8", (0..8).map(|lane| lanes >> (3 * lane) & 7))?;
                self.flag("fi:1", fetch_inactive)
            }
        }
    }

    fn sdwa(&mut self, sdwa: Sdwa) -> fmt::Result {
        const PARTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
        if !self.inst.op.is_compare() && !self.inst.op.has(Flags::FROM_FP8) {
            let unused = ["PAD", "SEXT", "PRESERVE"][sdwa.unused as usize];
            write!(self.out, " dst_sel:{} dst_unused:UNUSED_{unused}", PARTS[sdwa.dst as usize])?;
        }
        let mut parts = sdwa.srcs.iter().take(self.inst.srcs.len()).enumerate();
        parts.try_for_each(|(index, &part)| write!(self.out, " src{index}_sel:{}", PARTS[part as usize]))
    }

    fn dpp(&mut self, dpp: Dpp) -> fmt::Result {
        let share = if self.chip.generation() == Generation::Gfx9 { "row_newbcast" } else { "row_share" };
        match dpp.control {
            DppControl::QuadPerm(lanes) => {
                self.list("quad_perm", (0..4).map(|lane| u32::from(lanes >> (2 * lane) & 3)))
            }
            DppControl::RowShl(amount) => write!(self.out, " row_shl:{amount}"),
            DppControl::RowShr(amount) => write!(self.out, " row_shr:{amount}"),
            DppControl::RowRor(amount) => write!(self.out, " row_ror:{amount}"),
            DppControl::WaveShl => self.out.write_str(" wave_shl:1"),
            DppControl::WaveRol => self.out.write_str(" wave_rol:1"),
            DppControl::WaveShr => self.out.write_str(" wave_shr:1"),
            DppControl::WaveRor => self.out.write_str(" wave_ror:1"),
            DppControl::RowMirror => self.out.write_str(" row_mirror"),
            DppControl::RowHalfMirror => self.out.write_str(" row_half_mirror"),
            DppControl::RowBcast15 => self.out.write_str(" row_bcast:15"),
            DppControl::RowBcast31 => self.out.write_str(" row_bcast:31"),
            DppControl::RowShare(lane) => write!(self.out, " {share}:{lane}"),
            DppControl::RowXmask(mask) => write!(self.out, " row_xmask:{mask}"),
        }?;
        write!(self.out, " row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask)?;
        self.flag("bound_ctrl:1", dpp.bound_ctrl)?;
        self.flag("fi:1", dpp.fetch_inactive)
    }

    fn immediate(&mut self) -> fmt::Result {
        let op = self.inst.op;
        let simm16 = self.inst.modifiers.simm16;
        let waits = Waits::of(self.inst, self.chip.target());
        match (op, op.format()) {
            (Op::SWaitcnt, _) if waits != Waits::default() && waits.pack(self.chip) == simm16 => {
                for (name, counter) in [("vmcnt", Counter::Load), ("lgkmcnt", Counter::Lds)] {
                    waits.get(counter).into_iter().try_for_each(|count| write!(self.out, " {name}({count})"))?;
                }
                Ok(())
            }
            (Op::SDelayAlu, _) => self.delay(simm16),
            (Op::SSetGprIdxOn, _) | (Op::SNop, _) => self.item(simm16),
            _ if op.has(Flags::NO_IMMEDIATE) => Ok(()),
            (_, Format::Sopk | Format::Sopp) if op.class() == Class::Branch || op == Op::SBarrierWait => {
                self.item(simm16 as i16)
            }
            (_, Format::Sopk | Format::Sopp) => self.item(format_args!("{simm16:#x}")),
            _ => Ok(()),
        }
    }

    fn delay(&mut self, simm16: u16) -> fmt::Result {
        const CAUSES: &str = "NO_DEP VALU_DEP_1 VALU_DEP_2 VALU_DEP_3 VALU_DEP_4 TRANS32_DEP_1 TRANS32_DEP_2 \
            TRANS32_DEP_3 FMA_ACCUM_CYCLE_1 SALU_CYCLE_1 SALU_CYCLE_2 SALU_CYCLE_3";
        const SKIPS: &str = "SAME NEXT SKIP_1 SKIP_2 SKIP_3 SKIP_4";
        let name = |names: &'static str, index: u16| names.split(' ').nth(index.into());
        match (name(CAUSES, simm16 & 0xf), name(SKIPS, simm16 >> 4 & 7), name(CAUSES, simm16 >> 7)) {
            (Some(first), ..) if simm16 >> 4 == 0 => write!(self.out, " instid0({first})"),
            (Some(first), Some(skip), Some(second)) => {
                write!(self.out, " instid0({first}) | instskip({skip}) | instid1({second})")
            }
            _ => write!(self.out, " {simm16:#x}"),
        }
    }

    fn scalar_load(&mut self) -> fmt::Result {
        let offset = self.inst.modifiers.offset;
        let hex = format_args!("{}{:#x}", if offset < 0 { "-" } else { "" }, offset.unsigned_abs());
        self.item(self.inst.srcs[0])?;
        match self.inst.srcs[1] {
            Operand::Off => self.item(hex)?,
            register if offset == 0 && self.chip.generation() > Generation::Gfx9 => self.item(register)?,
            register => self.item(format_args!("{register} offset:{hex}"))?,
        }
        self.cache()
    }

    fn image(&mut self) -> fmt::Result {
        let Inst { srcs, modifiers, .. } = *self.inst;
        match srcs[0].reg().zip(srcs[1].reg()) {
            Some((x, y)) if x.end() == y.index.into() && self.chip.generation() < Generation::Gfx12 => {
                self.item(Reg { dwords: 2, ..x })?
            }
            _ => self.item(format_args!("[{}, {}]", srcs[0], srcs[1]))?,
        }
        srcs[2..].iter().try_for_each(|descriptor| self.item(descriptor))?;
        write!(self.out, " dmask:{:#x}", modifiers.dmask)?;
        self.flag("dim:SQ_RSRC_IMG_2D", self.chip.generation() > Generation::Gfx9)?;
        self.flag("unorm", modifiers.unnormalized)?;
        self.cache()
    }

    fn cache(&mut self) -> fmt::Result {
        let class = self.inst.op.class();
        let cache = self.inst.modifiers.cache;
        let returns = class == Class::VectorAtomic && !self.inst.defs.is_empty();
        if self.chip.generation() < Generation::Gfx12 {
            let renamed = self.chip.has(Features::CDNA3) && class != Class::ScalarLoad;
            self.flag(if renamed { "sc0" } else { "glc" }, cache.contains(Cache::GLC) || returns)?;
            self.flag(if renamed { "nt" } else { "slc" }, cache.contains(Cache::SLC))?;
            self.flag("dlc", cache.contains(Cache::DLC))?;
            return self.flag("sc1", cache.contains(Cache::SC1));
        }
        let hint = match (class, cache.contains(Cache::SLC)) {
            (Class::VectorAtomic, true) if returns => "th:TH_ATOMIC_NT_RETURN",
            (Class::VectorAtomic, true) => "th:TH_ATOMIC_NT",
            (Class::VectorAtomic, false) => "th:TH_ATOMIC_RETURN",
            (Class::VectorStore, _) => "th:TH_STORE_NT",
            _ => "th:TH_LOAD_NT",
        };
        self.flag(hint, returns || cache.contains(Cache::SLC))?;
        let scope = cache & Cache::SCOPE_SYS;
        self.flag("scope:SCOPE_SE", scope == Cache::SCOPE_SE)?;
        self.flag("scope:SCOPE_DEV", scope == Cache::SCOPE_DEV)?;
        self.flag("scope:SCOPE_SYS", scope == Cache::SCOPE_SYS)
    }
}
