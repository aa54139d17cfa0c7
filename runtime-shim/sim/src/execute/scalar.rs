//! Scalar integer instructions.

use crate::arithmetic::{EQUAL, GREATER, LESS, relations};
use crate::registers::{Bits, Operand, Register, Registers};

/// What a scalar operation sees. Narrow sources are zero-extended.
#[derive(Clone, Copy)]
pub(crate) struct Scalars {
    a: u64,
    b: u64,
    scc: bool,
    /// The width of `a`.
    bits: u32,
}

impl Scalars {
    fn signed(self, value: u64) -> i64 {
        (value << (64 - self.bits)) as i64 >> (64 - self.bits)
    }

    /// `b` as a bit's position in `a`.
    fn position(self) -> u32 {
        self.b as u32 & (self.bits - 1)
    }

    /// The field of `source` that `b` describes, extended as `source` is.
    fn field(self, source: i128, signed: bool) -> u64 {
        let unused = 128 - (self.b as u32 >> 16 & 0x7f);
        let field = (source >> self.position()).unbounded_shl(unused);
        if signed { field.wrapping_shr(unused) as u64 } else { (field as u128).wrapping_shr(unused) as u64 }
    }

    fn count_from_top(self, value: u64) -> u64 {
        let value = value << (64 - self.bits);
        if value == 0 { !0 } else { value.leading_zeros().into() }
    }

    fn count_from_bottom(self, value: u64) -> u64 {
        if value.trailing_zeros() >= self.bits { !0 } else { value.trailing_zeros().into() }
    }
}

/// A scalar operation, by what it does to SCC.
#[derive(Clone, Copy)]
pub(crate) enum Function {
    KeepsScc(fn(Scalars) -> u64),
    SetsSccIfNonZero(fn(Scalars) -> u64),
    ComputesScc(fn(Scalars) -> (u64, bool)),
    Compares { relations: u8, signed: bool },
}

impl Function {
    /// The operation called `name`, which is a mnemonic of GFX9's style without its `s_`. An operation that reads its
    /// destination takes it as its last source.
    pub fn named(name: &str) -> Option<Function> {
        use Function::{Compares, ComputesScc, KeepsScc, SetsSccIfNonZero};
        let (stem, type_name) = name.rsplit_once('_')?;
        let signed = type_name.starts_with('i');
        if let Some(condition) = stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpk_")) {
            return Some(Compares { relations: relations(condition)?, signed });
        }
        Some(match (stem, signed) {
            ("mov" | "movk" | "movrels" | "movreld", _) => KeepsScc(|s| s.a),
            ("cselect" | "cmov" | "cmovk", _) => KeepsScc(|s| if s.scc { s.a } else { s.b }),
            ("add", false) => ComputesScc(|s| carry(s.a + s.b)),
            ("addc", _) => ComputesScc(|s| carry(s.a + s.b + u64::from(s.scc))),
            ("sub", false) => ComputesScc(|s| carry(s.a.wrapping_sub(s.b))),
            ("subb", _) => ComputesScc(|s| carry(s.a.wrapping_sub(s.b + u64::from(s.scc)))),
            ("add" | "addk", true) => ComputesScc(|s| overflow(s.signed(s.a) + s.signed(s.b))),
            ("sub", true) => ComputesScc(|s| overflow(s.signed(s.a) - s.signed(s.b))),
            ("lshl1_add", _) => ComputesScc(|s| carry((s.a << 1) + s.b)),
            ("lshl2_add", _) => ComputesScc(|s| carry((s.a << 2) + s.b)),
            ("lshl3_add", _) => ComputesScc(|s| carry((s.a << 3) + s.b)),
            ("lshl4_add", _) => ComputesScc(|s| carry((s.a << 4) + s.b)),
            ("add_nc", _) => KeepsScc(|s| s.a.wrapping_add(s.b)),
            ("sub_nc", _) => KeepsScc(|s| s.a.wrapping_sub(s.b)),
            ("mul" | "mulk", _) => KeepsScc(|s| s.a.wrapping_mul(s.b)),
            ("mul_hi", false) => KeepsScc(|s| (s.a * s.b) >> 32),
            ("mul_hi", true) => KeepsScc(|s| ((s.signed(s.a) * s.signed(s.b)) >> 32) as u64),
            ("min", false) => ComputesScc(|s| choose(s, s.a < s.b)),
            ("max", false) => ComputesScc(|s| choose(s, s.a >= s.b)),
            ("min", true) => ComputesScc(|s| choose(s, s.signed(s.a) < s.signed(s.b))),
            ("max", true) => ComputesScc(|s| choose(s, s.signed(s.a) >= s.signed(s.b))),
            ("abs", _) => SetsSccIfNonZero(|s| s.signed(s.a).unsigned_abs()),
            ("absdiff", _) => SetsSccIfNonZero(|s| s.signed(s.a.wrapping_sub(s.b)).unsigned_abs()),
            ("not", _) => SetsSccIfNonZero(|s| !s.a),
            ("and", _) => SetsSccIfNonZero(|s| s.a & s.b),
            ("or", _) => SetsSccIfNonZero(|s| s.a | s.b),
            ("xor", _) => SetsSccIfNonZero(|s| s.a ^ s.b),
            ("nand", _) => SetsSccIfNonZero(|s| !(s.a & s.b)),
            ("nor", _) => SetsSccIfNonZero(|s| !(s.a | s.b)),
            ("xnor", _) => SetsSccIfNonZero(|s| !(s.a ^ s.b)),
            ("andn1", _) => SetsSccIfNonZero(|s| !s.a & s.b),
            ("andn2", _) => SetsSccIfNonZero(|s| s.a & !s.b),
            ("orn1", _) => SetsSccIfNonZero(|s| !s.a | s.b),
            ("orn2", _) => SetsSccIfNonZero(|s| s.a | !s.b),
            ("lshl", _) => SetsSccIfNonZero(|s| s.a << s.position()),
            ("lshr", _) => SetsSccIfNonZero(|s| s.a >> s.position()),
            ("ashr", _) => SetsSccIfNonZero(|s| (s.signed(s.a) >> s.position()) as u64),
            ("bfe", false) => SetsSccIfNonZero(|s| s.field(s.a.into(), false)),
            ("bfe", true) => SetsSccIfNonZero(|s| s.field(s.signed(s.a).into(), true)),
            ("bfm", _) if type_name == "b32" => KeepsScc(|s| ((1 << (s.a & 31)) - 1) << (s.b & 31)),
            ("bfm", _) => KeepsScc(|s| ((1 << (s.a & 63)) - 1) << (s.b & 63)),
            ("bitset0", _) if type_name == "b32" => KeepsScc(|s| s.b & !(1 << (s.a & 31))),
            ("bitset0", _) => KeepsScc(|s| s.b & !(1 << (s.a & 63))),
            ("bitset1", _) if type_name == "b32" => KeepsScc(|s| s.b | 1 << (s.a & 31)),
            ("bitset1", _) => KeepsScc(|s| s.b | 1 << (s.a & 63)),
            ("bitcmp0", _) => ComputesScc(|s| (0, s.a >> s.position() & 1 == 0)),
            ("bitcmp1", _) => ComputesScc(|s| (0, s.a >> s.position() & 1 == 1)),
            ("brev", _) => KeepsScc(|s| s.a.reverse_bits() >> (64 - s.bits)),
            ("bcnt0_i32", _) => SetsSccIfNonZero(|s| (s.bits - s.a.count_ones()).into()),
            ("bcnt1_i32", _) => SetsSccIfNonZero(|s| s.a.count_ones().into()),
            ("ff0_i32", _) => KeepsScc(|s| s.count_from_bottom(!s.a)),
            ("ff1_i32", _) => KeepsScc(|s| s.count_from_bottom(s.a)),
            ("flbit_i32", false) => KeepsScc(|s| s.count_from_top(s.a)),
            ("flbit" | "flbit_i32", true) => KeepsScc(|s| s.count_from_top(s.a ^ (s.signed(s.a) >> 63) as u64)),
            ("sext_i32", _) if type_name == "i8" => KeepsScc(|s| s.a as i8 as u64),
            ("sext_i32", _) => KeepsScc(|s| s.a as i16 as u64),
            ("pack_ll_b32", _) => KeepsScc(|s| s.a & 0xffff | s.b << 16),
            ("pack_lh_b32", _) => KeepsScc(|s| s.a & 0xffff | s.b & 0xffff_0000),
            ("pack_hl_b32", _) => KeepsScc(|s| s.a >> 16 | s.b << 16),
            ("pack_hh_b32", _) => KeepsScc(|s| s.a >> 16 | s.b & 0xffff_0000),
            _ => return None,
        })
    }
}

fn carry(sum: u64) -> (u64, bool) {
    (sum, sum >> 32 != 0)
}

fn overflow(sum: i64) -> (u64, bool) {
    (sum as u64, i32::try_from(sum).is_err())
}

fn choose(scalars: Scalars, first: bool) -> (u64, bool) {
    (if first { scalars.a } else { scalars.b }, first)
}

/// What an instruction that computes a new exec mask leaves in its destination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Saved {
    OldExec,
    NewExec,
}

#[derive(Clone, Copy)]
pub(crate) struct ScalarOp {
    pub function: Function,
    /// Each with its number of words.
    pub sources: [(Operand, usize); 2],
    pub destination: Register,
    pub words: usize,
    pub saved: Option<Saved>,
}

impl ScalarOp {
    pub fn execute(&self, registers: &mut Registers) {
        let (a, b) = (self.sources[0], self.sources[1]);
        let (a, b) = (registers.uniform(a.0, a.1), registers.uniform(b.0, b.1));
        let old_scc = registers.scalar(Register::SCC, 1);
        let (value, scc) = self.evaluate(a.value, b.value, old_scc.value != 0);
        let (mut result, mut scc) = (Bits::known(value), Bits::known(scc as u64));
        if a.undefined | b.undefined | old_scc.undefined != 0 {
            (result.undefined, scc.undefined) = self.undefined_bits(a, b, old_scc);
        }
        registers.set_scalar(Register::SCC, 1, scc);
        if let Some(saved) = self.saved {
            registers.set_scalar(Register::EXEC, self.words, result);
            result = if saved == Saved::OldExec { b } else { result };
        }
        registers.set_scalar(self.destination, self.words, result);
    }

    fn evaluate(&self, a: u64, b: u64, scc: bool) -> (u64, bool) {
        let scalars = Scalars { a, b, scc, bits: 32 * self.sources[0].1 as u32 };
        let width = if self.words == 2 { u64::MAX } else { u32::MAX as u64 };
        let (value, scc) = match self.function {
            Function::KeepsScc(function) => (function(scalars), scc),
            Function::SetsSccIfNonZero(function) => {
                let value = function(scalars);
                (value, value & width != 0)
            }
            Function::ComputesScc(function) => function(scalars),
            Function::Compares { relations, signed } => {
                let less = if signed { scalars.signed(a) < scalars.signed(b) } else { a < b };
                (0, relations & if a == b { EQUAL } else { [GREATER, LESS][less as usize] } != 0)
            }
        };
        (value & width, scc)
    }

    /// The bits of the result and of SCC that change with the undefined bits of the sources. Trying them all clear and
    /// all set in each source is exact for lane masks.
    #[cold]
    fn undefined_bits(&self, a: Bits, b: Bits, scc: Bits) -> (u64, u64) {
        let extremes = |bits: Bits| [bits.value & !bits.undefined, bits.value | bits.undefined];
        let actual = self.evaluate(a.value, b.value, scc.value != 0);
        // Equality hangs on one value that no trial is likely to hit.
        let undefined = a.undefined | b.undefined;
        let may_be_equal = undefined != 0 && (a.value ^ b.value) & !undefined == 0;
        let mut changes = (0, u64::from(may_be_equal && matches!(self.function, Function::Compares { .. })));
        for trial in 0..8 {
            let (value, scc) =
                self.evaluate(extremes(a)[trial & 1], extremes(b)[trial >> 1 & 1], extremes(scc)[trial >> 2] != 0);
            changes = (changes.0 | value ^ actual.0, changes.1 | u64::from(scc != actual.1));
        }
        changes
    }
}
