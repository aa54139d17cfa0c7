//! The judge: builds programs without Wavesmith's attributes, runs them, and reads from their MIR what they call.
//!
//! A marked candidate calls `mark` with a bit of its own. rustc's MIR inliner replaces each call in a kernel by the
//! body that it resolves to, through traits and generic functions too, and leaves only the calls of `mark`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::fuzz::batch::build;

const INPUTS: [u32; 3] = [0, 3, 6];
const INLINE: &str = "#[inline(always)] ";
const SUPPORT: &str = r#"
#[inline(never)]
fn mark(bit: u32, value: u32) -> u32 {
    value | 1 << bit
}

fn show(index: usize, inputs: &[u32], case: fn(u32, &mut u32)) {
    for &input in inputs {
        let mut result = 0;
        case(input, &mut result);
        println!("{index} {input} {result}");
    }
}
"#;
/// The second level turns the MIR inliner on, which leaves out some functions if they may unwind. LLVM's passes would
/// only take time.
const OPTIONS: &[&str] = &["--emit=mir,link", "-Copt-level=2", "-Cpanic=abort", "-Cno-prepopulate-passes"];

/// What rustc made of a program.
#[derive(Clone, Default)]
pub struct Outcome {
    /// Each input with its result.
    pub results: Vec<(u32, u32)>,
    /// The bits with which the kernel's MIR calls `mark`.
    pub chosen: u32,
}

/// The items without our attributes, each of which begins a line, and with every function but the kernel inlined.
fn without_attributes(items: &str) -> String {
    let is_ours =
        |line: &str| ["#[device]", "#[kernel", "#[cfg_attr(all(), device)]"].iter().any(|it| line.starts_with(it));
    let lines = Vec::from_iter(items.lines().map(|line| if is_ours(line) { "" } else { line }));
    let mut text = lines.join("\n").replace(", DeviceCopy", "").replace("fn ", &format!("{INLINE}fn "));
    for visibility in ["pub ", "pub(super) "] {
        text = text.replace(&format!("{visibility}{INLINE}"), &format!("{INLINE}{visibility}"));
    }
    text.replace(&format!("{INLINE}pub fn case("), "#[inline(never)] pub fn case(")
}

/// For each module `case_N` whose kernel is in the MIR, the bits with which that calls `mark`.
fn marks_in_kernels(mir: &str) -> BTreeMap<usize, u32> {
    let mut kernels = BTreeMap::new();
    for function in mir.split("\nfn ") {
        let Some((index, _)) = function.strip_prefix("case_").and_then(|rest| rest.split_once("::case(")) else {
            continue;
        };
        let Ok(index) = index.parse() else { continue };
        let body = function.split("\n}\n").next().unwrap();
        let bit = |call: &str| call.split_once("_u32").and_then(|(bit, _)| bit.parse::<u32>().ok());
        let bits = body.split(" = mark(const ").skip(1).map(|call| bit(call).expect("a mark's bit is a literal"));
        kernels.insert(index, bits.fold(0, |marks, bit| marks | 1 << bit));
    }
    kernels
}

/// The outcome of each program, or rustc's error.
pub fn outcomes(programs: &[String], directory: &Path) -> Vec<Result<Outcome, String>> {
    let modules = BTreeMap::from_iter(programs.iter().map(|items| without_attributes(items)).enumerate());
    // MIR leaves out the module of a function whose name is unique, so the crate has another `case`.
    let support = format!("{SUPPORT}\nfn case() {{}}");
    let first = "std::env::args().nth(1).unwrap().parse().unwrap()";
    let statement =
        |index| format!("if {index}_usize >= {first} {{ show({index}, &{INPUTS:?}, case_{index}::case); }}");
    let mut rejected = build(&support, modules, statement, OPTIONS, directory);
    let chosen = marks_in_kernels(&fs::read_to_string(directory.join("batch.mir")).unwrap());

    let (mut results, mut first) = (vec![Vec::new(); programs.len()], 0);
    loop {
        let output = Command::new(directory.join("batch")).arg(first.to_string()).output().unwrap();
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let numbers = Vec::from_iter(line.split(' ').map(|number| number.parse::<u32>().unwrap()));
            results[numbers[0] as usize].push((numbers[1], numbers[2]));
        }
        let is_unfinished = |index: &usize| !rejected.contains_key(index) && results[*index].len() < INPUTS.len();
        let Some(unfinished) = (first..programs.len()).find(is_unfinished) else { break };
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(error.contains("overflowed its stack"), "a plain program fails: {error}");
        rejected.insert(unfinished, "a candidate calls itself".to_owned());
        first = unfinished + 1;
    }
    let outcome = |(index, results): (usize, Vec<_>)| {
        if let Some(error) = rejected.remove(&index) {
            return Err(error);
        }
        assert_eq!(results.len(), INPUTS.len());
        Ok(Outcome { results, chosen: *chosen.get(&index).expect("the MIR's text has changed: a kernel is missing") })
    };
    results.into_iter().enumerate().map(outcome).collect()
}

/// The answers here follow from the Reference, and two of them from calls that only a generic function makes.
#[test]
fn the_mir_shows_which_candidate_rustc_chose() {
    let items = "struct A;
        impl A { fn size(&self) -> u32 { mark(20, 0) } }
        trait Size: Sized { fn size(self) -> u32 { mark(21, 0) } }
        impl Size for A {}
        impl Size for &&A { fn size(self) -> u32 { mark(22, 0) } }
        fn generic(x: impl Size) -> u32 { x.size() }";
    let calls = ["(&A).size()", "A.size()", "(&&A).size()", "generic(A)", "generic(&&A)", "n", "A.missing()"];
    let programs = calls.map(|call| format!("{items}\npub fn case(n: u32, out: &mut u32) {{ *out = {call}; }}"));
    let found = outcomes(&programs, tempfile::tempdir().unwrap().path());
    let chosen = Vec::from_iter(found.into_iter().map(|outcome| outcome.ok().map(|outcome| outcome.chosen)));
    assert_eq!(chosen, [Some(1 << 20), Some(1 << 21), Some(1 << 22), Some(1 << 21), Some(1 << 22), Some(0), None]);
}
