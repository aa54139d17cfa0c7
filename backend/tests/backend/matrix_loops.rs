//! A loop that carries the sums of matrix instructions keeps them in place.

use std::fmt::Write;

use wavesmith_backend::{Options, Pass, run_machine_passes};
use wavesmith_isa::{Op, Target};

/// Machine IR as selection would write it: each sum is a phi of its own, which a copy gathers for each product.
struct Writer {
    text: String,
    next_word: usize,
}

impl Writer {
    fn words(&mut self, class: char, count: usize) -> Vec<String> {
        self.next_word += count;
        (self.next_word - count..self.next_word).map(|number| format!("%{class}{number}")).collect()
    }

    /// New words, and their name as one tuple.
    fn tuple(&mut self, class: char, count: usize) -> (Vec<String>, String) {
        let words = self.words(class, count);
        (words, format!("%{class}[{}:{}]", self.next_word - count, self.next_word - 1))
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn gather(&mut self, class: char, sources: &[String]) -> String {
        let (words, tuple) = self.tuple(class, sources.len());
        self.line(format!("{} = copy {}", words.join(", "), sources.join(", ")));
        tuple
    }

    fn load(&mut self, count: usize, target: Target) -> String {
        let mut words = Vec::new();
        while words.len() < count {
            let (loaded, tuple) = self.tuple('v', 4);
            let load = Op::GlobalLoadDwordx4.mnemonic(target);
            self.line(format!("{tuple} = {load} %v2, %s[0:1] offset:{} access:global.read_only", 4 * words.len()));
            words.extend(loaded);
        }
        self.gather('v', &words[..count])
    }
}

/// The flat code of a loop with two chained products for each tuple of its `count` sums, which are of `class`.
fn compiled(target: Target, op: Op, class: char, count: usize) -> String {
    let width = usize::from(op.defs()[0].dwords(target));
    let mut writer = Writer { text: String::new(), next_word: 5 };
    let phis = writer.words(class, count);
    let zeros = vec!["0"; count].join(", ");
    writer.line("machine k spill {\nblock0:\n%s[0:1](fixed:0), %v2(fixed:0) = entry".into());
    writer.line(format!("%s3(phi), {}(phi) = copy 0, {zeros}", phis.join("(phi), ")));
    writer.line("jump block1\nblock1: loop_depth:1".into());
    let mut sums = phis.clone();
    for _ in 0..2 {
        let [left, right] = [0, 1].map(|index| writer.load(op.srcs()[index].dwords(target).into(), target));
        for addend in sums.chunks_mut(width) {
            let gathered = writer.gather(class, addend);
            let (words, result) = writer.tuple(class, width);
            writer.line(format!("{result} = {} {left}, {right}, {gathered}", op.mnemonic(target)));
            addend.clone_from_slice(&words);
        }
    }
    writer.line(format!("%s4 = {} %s3, 1\ns_cmp_lt_u32 %s4, 9", Op::SAddI32.mnemonic(target)));
    writer.line("branch scc0 block3 else block2\nblock2: loop_depth:1".into());
    writer.line(format!("%s3, {} = copy %s4, {}\njump block1\nblock3:", phis.join(", "), sums.join(", ")));
    for sum in sums {
        let read = if class == 'v' { sum } else { writer.gather('v', &[sum]) };
        let scaled = writer.words('v', 1).concat();
        writer.line(format!("{scaled} = v_mul_f32 %v2, {read}"));
        writer.line(format!("{} %v2, {scaled}, %s[0:1] access:global", Op::GlobalStoreDword.mnemonic(target)));
    }
    writer.line("end\n}".into());
    let passes = [Pass::Schedule, Pass::Regalloc, Pass::LowerCopies];
    run_machine_passes(&writer.text, &passes, target, &Options::default()).unwrap()
}

/// `file` is where the sums must end up.
fn check(target: &str, ops: &[Op], class: char, count: usize, file: char) {
    let target: Target = target.parse().unwrap();
    for &op in ops {
        let code = compiled(target, op, class, count);
        let body = code.split_once("label1:").unwrap().1.split_once("s_cbranch").unwrap().0;
        let vector_operations: Vec<&str> = body.lines().map(str::trim).filter(|line| line.starts_with("v_")).collect();
        let product = format!("{} {file}[", op.mnemonic(target));
        let is_in_place = |line: &str| {
            let result = line.split([' ', ',']).nth(1).unwrap();
            line.starts_with(&product) && line.ends_with(result)
        };
        assert_eq!(vector_operations.len(), 2 * count / usize::from(op.defs()[0].dwords(target)), "{target}: {body}");
        assert!(vector_operations.into_iter().all(is_in_place), "{target}: {body}");
        assert!(!code.contains("scratch_") && !code.contains("buffer_"), "{target}: {code}");
        assert!(code.contains("s_cbranch_scc1 label1"), "{target}: the back edge is not empty\n{code}");
    }
}

const MFMAS: [Op; 2] = [Op::VMfmaF32_16x16x16F16, Op::VMfmaF32_32x32x8F16];

#[test]
fn in_accumulator_registers() {
    for count in [128, 256] {
        for target in ["gfx908", "gfx90a", "gfx942"] {
            check(target, &MFMAS, 'a', count, 'a');
        }
        check("gfx90a", &[Op::VMfmaF64_16x16x4F64], 'a', count, 'a');
    }
}

#[test]
fn in_vector_registers_until_those_run_out() {
    for target in ["gfx90a", "gfx942"] {
        check(target, &MFMAS, 'v', 128, 'v');
        check(target, &MFMAS, 'v', 256, 'a');
    }
}

#[test]
fn in_vector_registers_on_rdna() {
    for target in ["gfx1100", "gfx1201", "gfx1201:wave64"] {
        for count in [128, 224] {
            check(target, &[Op::VWmmaF32_16x16x16F16], 'v', count, 'v');
        }
    }
}

/// The allocation checker and the encoder's rules are the judges here.
#[test]
fn more_sums_than_fit_are_split_with_their_ties_kept() {
    for (target, op, class, count, eviction) in [
        ("gfx908", Op::VMfmaF32_32x32x8F16, 'a', 320, "v_accvgpr_read"),
        ("gfx942", Op::VMfmaF32_16x16x16F16, 'v', 320, "v_accvgpr_read"),
        ("gfx90a", Op::VMfmaF32_32x32x8F16, 'a', 576, "buffer_store"),
        ("gfx1201", Op::VWmmaF32_16x16x16F16, 'v', 288, "scratch_store"),
    ] {
        let code = compiled(target.parse().unwrap(), op, class, count);
        let body = code.split_once("label1:").unwrap().1.split_once("s_cbranch").unwrap().0;
        assert!(body.contains(eviction), "{target}: {body}");
    }
}
