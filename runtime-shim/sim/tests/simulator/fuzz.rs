//! Random C kernels, built by clang for the host and for each family, must agree.
//!
//! A kernel has three stages with barriers between them. The first fills the work-item's word of shared memory, the
//! second reads everyone's and uses atomics, and the third writes the results. The host runs each stage for all
//! work-items before the next.
//!
//! `WAVESMITH_FUZZ_BATCHES=first..end` runs other batches than the usual one.

use std::process::Command;

use fastrand::Rng;
use wavesmith_testkit::Llvm;

use crate::arguments;
use crate::harness::Machine;

/// A batch runs on one target of each generation, and the next batch on the next.
const GENERATIONS: [&[&str]; 5] = [
    &["gfx900", "gfx904", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"],
    &["gfx1010", "gfx1012:wave64"],
    &["gfx1030", "gfx1030:wave64"],
    &["gfx1100", "gfx1100:wave64", "gfx1151"],
    &["gfx1201", "gfx1201:wave64"],
];
const KERNELS: usize = 50;
const ITEMS: usize = 128;
const VARIABLES: usize = 5;
/// The words that each work-item leaves: its variables, its own stores, and a cell of each memory's atomics.
const RESULTS: usize = VARIABLES + 3;

const TYPES: [&str; 14] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u32", "i32", "u64", "i64", "f16", "f32", "f32", "f64"];
const ON_ANY: &str = "add add subtract multiply multiply negate divide least most paired indexed";
const ON_INTEGERS: &str = "modulo both either differ without left right rotate high_product product24 saturating_add \
    saturating_subtract ones leading trailing reverse swap_bytes";
const ON_FLOATS: &str = "magnitude root down up inward nearest with_sign least_number most_number fuse if_normal";

struct Generator {
    random: Rng,
    variables: [&'static str; VARIABLES],
    stage: u32,
    /// The kernel's one atomic operation and its type, so that the order of work-items does not matter.
    atomic: [&'static str; 2],
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn expression(&mut self, result: &str, depth: u32) -> String {
        let deeper = depth.saturating_sub(1);
        match self.random.u32(if depth == 0 { 0..4 } else { 1..16 }) {
            0 => format!(
                "({result}){}",
                self.pick(&["0", "1", "2", "7", "8", "16", "24", "31", "-1", "-4", "64", "255", "1000"])
            ),
            1..4 => format!("convert<{result}>(v{})", self.random.usize(..VARIABLES)),
            4 | 5 => {
                let source = self.pick(&TYPES);
                format!("convert<{result}>({})", self.expression(source, deeper))
            }
            6 => format!(
                "({result})({} ? {} : {})",
                self.condition(deeper),
                self.expression(result, deeper),
                self.expression(result, deeper)
            ),
            7 | 8 => {
                let place = if self.stage == 0 { "in" } else { self.pick(&["in", "shared", "shared"]) };
                format!("element<{result}>({place}, {})", self.expression("u32", deeper))
            }
            choice => {
                let special = if result.starts_with('f') { ON_FLOATS } else { ON_INTEGERS };
                let function = self.pick(&if choice < 12 { ON_ANY } else { special }.split(' ').collect::<Vec<_>>());
                format!(
                    "{function}<{result}>({}, {})",
                    self.expression(result, deeper),
                    self.expression(result, deeper)
                )
            }
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        if depth > 0 && self.random.u32(..4) == 0 {
            return format!(
                "({} {} !{})",
                self.condition(depth - 1),
                self.pick(&["&&", "||", "^"]),
                self.condition(depth - 1)
            );
        }
        let (operands, relation) = (self.pick(&TYPES), self.pick(&["<", "<=", "==", "!=", ">", ">="]));
        format!("({} {relation} {})", self.expression(operands, depth), self.expression(operands, 0))
    }

    fn statements(&mut self, count: usize, depth: u32, in_loop: bool) -> String {
        let statement = |_| match self.random.u32(..12) {
            0 if depth > 0 => {
                format!(
                    "if {} {{\n{}}} else {{\n{}}}\n",
                    self.condition(1),
                    self.statements(1, depth - 1, in_loop),
                    self.statements(1, depth - 1, in_loop)
                )
            }
            1 if depth > 0 => format!(
                "for (u32 n = {} % 5; n--;) {{\n{}}}\n",
                self.expression("u32", 1),
                self.statements(2, depth - 1, true)
            ),
            2 | 3 if in_loop => format!("if {} {};\n", self.condition(0), self.pick(&["break", "continue"])),
            4 => {
                let (kind, stage) = (self.pick(&TYPES), self.stage);
                let word = if stage == 0 { "shared + t".into() } else { format!("out + {VARIABLES} * ITEMS + t") };
                let (index, value) = (self.expression("u32", 0), self.expression(kind, 1));
                format!("if (IS_STAGE({stage})) put<{kind}>({word}, {index}, {value});\n")
            }
            5 if self.stage == 1 => {
                let [operation, kind] = self.atomic;
                let cells =
                    if self.random.bool() { "tally".into() } else { format!("out + {} * ITEMS", VARIABLES + 1) };
                let (index, value) = (self.expression("u32", 0), self.expression(kind, 1));
                format!("if (IS_STAGE(1)) ATOMIC({operation}, ({kind} *)({cells}) + {index} % ITEMS, {value});\n")
            }
            _ => {
                let variable = self.random.usize(..VARIABLES);
                format!("v{variable} = {};\n", self.expression(self.variables[variable], 2))
            }
        };
        (0..count).map(statement).collect()
    }

    /// A function of the inputs and a work-item's number. Some of its variables start out uniform.
    fn function(&mut self, index: usize) -> String {
        self.variables = std::array::from_fn(|_| self.pick(&TYPES));
        self.atomic = [self.pick(&["add", "sub", "or", "xor", "min", "max"]), self.pick(&["u32", "i32", "u64", "i64"])];
        let mut text = format!("FN void body{index}(PARAMETERS) {{\n");
        for (variable, kind) in self.variables.into_iter().enumerate() {
            let (stride, offset) = (self.pick(&["0", "1", "3"]), self.random.usize(..ITEMS));
            text += &format!("{kind} v{variable} = from_bits<{kind}>(in[(t * {stride} + {offset}) % ITEMS]);\n");
        }
        text += "if (IS_STAGE(0)) shared[t] = in[t], tally[t] = 0;\n";
        for stage in 0..2 {
            self.stage = stage;
            text += &self.statements(2 + stage as usize, 2, false);
            text += &format!("END_STAGE({stage});\n");
        }
        text.extend((0..VARIABLES).map(|variable| format!("out[{variable} * ITEMS + t] = to_bits(v{variable});\n")));
        text + &format!("out[{} * ITEMS + t] = tally[t];\n}}\n", VARIABLES + 2)
    }

    fn input(&mut self) -> u64 {
        let moderate = (self.random.f64() - 0.5) * 600.0;
        match self.random.u32(..6) {
            0 => self.random.u64(..) >> self.random.u32(..64),
            1 => (self.random.i64(-2..=2) << self.random.u32(..64)).wrapping_add(self.random.i64(-1..=1)) as u64,
            2 | 3 => moderate.to_bits() & !0xffff_ffff | u64::from((moderate as f32).to_bits()),
            _ => self.random.u64(..),
        }
    }
}

fn on_host(llvm: Llvm, flags: &[&str], functions: &str, inputs: &[u64]) -> Vec<u64> {
    let names: String = (0..KERNELS).map(|index| format!("body{index},")).collect();
    let inputs: String = inputs.iter().map(|input| format!("{input}ul,")).collect();
    let source = format!(
        "{functions} extern \"C\" long write(int, const void *, u64);
         void (*kernels[])(PARAMETERS) = {{{names}}};
         u64 in[] = {{{inputs}}}, out[{KERNELS}][{RESULTS} * ITEMS], shared[ITEMS], tally[ITEMS];
         int main() {{
             for (u32 k = 0; k < {KERNELS}; k++) for (u32 stage = 0; stage < 3; stage++) for (u32 t = 0; t < ITEMS; t++)
                 kernels[k](in, out[k], shared, tally, t, stage);
             return write(1, out, sizeof out) != sizeof out;
         }}"
    );
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("kernels");
    let host_flags = [
        "-x",
        "c++",
        "-ffp-contract=off",
        "-fexcess-precision=16",
        "-Wl,--no-as-needed",
        "-lm",
        "-o",
        program.to_str().unwrap(),
    ];
    llvm.run("clang", &[flags, &host_flags].concat(), source.as_bytes()).unwrap_or_else(|error| panic!("{error}"));
    let output = Command::new(program).output().unwrap();
    assert!(output.status.success());
    output.stdout.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
}

/// Describes each kernel of a batch that faults or disagrees with the host.
fn run_batch(llvm: Llvm, batch: u64) -> Vec<String> {
    let mut generator =
        Generator { random: Rng::with_seed(batch), variables: [""; VARIABLES], stage: 0, atomic: [""; 2] };
    let functions: Vec<String> = (0..KERNELS).map(|index| generator.function(index)).collect();
    let inputs: Vec<u64> = (0..ITEMS).map(|_| generator.input()).collect();
    let flags = ["-fwrapv", "-fno-strict-aliasing", "-w"];
    let mut source = format!("#define ITEMS {ITEMS}\n{}{}", include_str!("fuzz.h"), functions.concat());
    let expected = on_host(llvm, &flags, &source, &inputs);
    source.extend((0..KERNELS).map(|index| format!("KERNEL(k{index}, body{index})\n")));
    let mut failures = Vec::new();
    for target in GENERATIONS.map(|targets| targets[batch as usize % targets.len()]) {
        let machine = Machine::compile(llvm, target, &flags, &source);
        for (index, expected) in expected.chunks(ITEMS * RESULTS).enumerate() {
            let results = machine.zeros::<u64>(expected.len());
            let outcome = machine.try_run(
                &format!("k{index}"),
                [1, 1],
                [ITEMS as u32, 1],
                &arguments![machine.upload(&inputs).address, results.address],
            );
            let mismatch = machine
                .download(results)
                .into_iter()
                .zip(expected)
                .enumerate()
                .find(|(_, (found, expected))| found != *expected);
            let mismatch = mismatch.map(|(at, (found, expected))| {
                format!("result {} of work-item {} is {found:#x}, not {expected:#x}", at / ITEMS, at % ITEMS)
            });
            if let Some(problem) = outcome.err().map(|fault| fault.to_string()).or(mismatch) {
                let path = format!("{}/fuzz-{batch}.hip", env!("CARGO_TARGET_TMPDIR"));
                std::fs::write(&path, format!("{source}// Inputs: {inputs:?}\n")).unwrap();
                failures.push(format!("{path}: k{index} on {target}: {problem}"));
            }
        }
    }
    failures
}

#[test]
fn random_kernels_agree_with_the_host() {
    let Some(llvm) = Llvm::find("random C kernels") else { return };
    let batches = std::env::var("WAVESMITH_FUZZ_BATCHES").unwrap_or("0..1".into());
    let (first, end) = batches.split_once("..").expect("a range such as 0..100");
    let batches = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let failures = batches.flat_map(|batch| run_batch(llvm, batch)).inspect(|failure| println!("{failure}"));
    assert_eq!(failures.count(), 0);
}
