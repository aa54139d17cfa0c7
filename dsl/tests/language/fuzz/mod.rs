//! Random kernels in Rust, built by rustc and run on the host and on the simulator. `docs/fuzzing.md` says how to use it.

mod expressions;
mod generator;
mod iterators;
mod statements;
mod types;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use self::generator::Case;
use crate::harness::TARGETS;
use crate::rustc::rustc;

/// How many cases share one program, and so the cost of the support code and of linking.
const BATCH: usize = 60;

fn setting(name: &str, default: u64) -> u64 {
    env::var(format!("WAVESMITH_FUZZ_{name}")).map_or(default, |value| value.parse().expect("expected a number"))
}

/// Builds and runs the cases as one program in `directory`. Gives what is wrong with each that fails, by its index.
fn failures(cases: &[Case], directory: &Path) -> BTreeMap<usize, String> {
    let mut failures = BTreeMap::new();
    fs::create_dir_all(directory).unwrap();
    let name = |index: usize| format!("seed_{}_case_{index}", cases[index].seed);
    for (index, case) in cases.iter().enumerate() {
        fs::write(directory.join(name(index) + ".rs"), format!("use super::*;\n\n{}", case.source())).unwrap();
    }
    let program = directory.join("main");
    loop {
        let (mut source, mut checks) = (include_str!("support.rs").to_owned(), String::new());
        for index in (0..cases.len()).filter(|index| !failures.contains_key(index)) {
            let (name, seed) = (name(index), cases[index].seed);
            let target = TARGETS[seed as usize % TARGETS.len()];
            writeln!(source, "mod {name};").unwrap();
            let launch = format!("|device, grid, uniform, rows| {name}::case::launch(device, grid, uniform, rows)");
            writeln!(checks, "    check({name:?}, {seed}, {target:?}, {name}::case::reference, {launch});").unwrap();
        }
        fs::write(program.with_extension("rs"), format!("{source}\nfn main() {{\n{checks}}}\n")).unwrap();
        let built = rustc("2024").arg(program.with_extension("rs")).arg("-o").arg(&program).output().unwrap();
        if built.status.success() {
            break;
        }
        let (errors, known) = (String::from_utf8_lossy(&built.stderr), failures.len());
        for index in 0..cases.len() {
            let file = name(index) + ".rs:";
            failures.extend(errors.lines().find(|line| line.contains(&file)).map(|line| (index, line.to_owned())));
        }
        assert!(failures.len() > known, "the program does not build:\n{errors}");
    }
    let output = Command::new(&program).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    for index in 0..cases.len() {
        let prefix = name(index) + " ";
        let verdict = report.lines().find_map(|line| line.strip_prefix(&prefix));
        if verdict != Some("agrees") {
            let verdict = verdict.map_or_else(|| format!("the program ended first: {}", output.status), str::to_owned);
            failures.entry(index).or_insert(verdict);
        }
    }
    failures
}

/// The case with as many of its statements made simple as leaves it failing.
fn shrunk(mut case: Case, directory: &Path) -> Case {
    let simplified = |case: &Case, lines: &[usize]| {
        let mut case = case.clone();
        lines.iter().for_each(|&line| case.lines[line].text = case.lines[line].simplest.clone());
        case
    };
    loop {
        let lines =
            Vec::from_iter((0..case.lines.len()).filter(|&line| case.lines[line].text != case.lines[line].simplest));
        let singly = Vec::from_iter(lines.iter().map(|&line| simplified(&case, &[line])));
        let needless = Vec::from_iter(failures(&singly, directory).into_keys().map(|index| lines[index]));
        if needless.is_empty() {
            return case;
        }
        let mut together = Vec::from_iter((1..=needless.len()).map(|count| simplified(&case, &needless[..count])));
        let most = failures(&together, directory).into_keys().next_back().expect("the failure comes and goes");
        case = together.swap_remove(most);
        if most + 1 == needless.len() {
            return case;
        }
    }
}

#[test]
fn random_kernels_mean_what_rustc_says() {
    let (first, count, mut to_shrink) = (setting("SEED", 0), setting("COUNT", 20), setting("SHRINK", 1));
    let (scratch, kept) = (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_TARGET_TMPDIR")));
    let mut failed = Vec::new();
    for start in (first..first + count).step_by(BATCH) {
        let cases = Vec::from_iter((start..first + count).take(BATCH).map(Case::new));
        for (index, problem) in failures(&cases, scratch.path()) {
            let mut case = cases[index].clone();
            if to_shrink > 0 {
                to_shrink -= 1;
                case = shrunk(case, scratch.path());
            }
            let file = kept.join(format!("seed_{}.rs", case.seed));
            fs::write(&file, format!("// Before shrinking: {problem}\n{}", case.source())).unwrap();
            println!("seed {}, in {}: {problem}", case.seed, file.display());
            failed.push(case.seed);
        }
        let end = start + cases.len() as u64;
        println!("seeds {first}..{end}: {} functions, {} failures", (end - first) * Case::FUNCTIONS, failed.len());
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}
