//! Builds many cases into one program, runs it, and says what became of each.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use super::driver::Case;
use crate::rustc::rustc;

const LINTS: &str = "#![allow(warnings, arithmetic_overflow, overflowing_literals, unconditional_panic)]";
const RUNNER: &str = include_str!("runner.rs");

#[derive(Debug)]
#[allow(dead_code, reason = "the texts are printed through `Debug`")]
pub enum Verdict {
    Agrees,
    /// Wavesmith refuses it with a source line, under rustc or at the launch. The text leaves the line out.
    Refused(String),
    /// It has the wrong result, or ends in an error that is no refusal.
    Differs(String),
    /// rustc rejects it even without Wavesmith's attributes, which is the generator's fault.
    Invalid(String),
}

/// The case as a program of its own.
pub fn standalone<C: Case>(case: &C) -> String {
    format!("{LINTS}\n\n{}\nfn main() {{\n    report(0, run);\n}}\n\n{RUNNER}\n{}", case.source(), C::SUPPORT)
}

/// Builds `directory/batch` from the modules that rustc accepts. Gives the first error of each of the others.
///
/// `statement` gives what `main` does with a module, and `options` go to rustc.
pub fn build(
    support: &str,
    mut modules: BTreeMap<usize, String>,
    statement: impl Fn(usize) -> String,
    options: &[&str],
    directory: &Path,
) -> BTreeMap<usize, String> {
    for (index, module) in &modules {
        // With a `main`, the macros search it as a crate of its own, and not together with the other cases.
        let source = format!("use super::*;\n\n{module}\nfn main() {{}}\n");
        fs::write(directory.join(format!("case_{index}.rs")), source).unwrap();
    }
    let mut rejected = BTreeMap::new();
    loop {
        let mut source = format!("{LINTS}\n{support}\n");
        let mut statements = String::new();
        for &index in modules.keys() {
            writeln!(source, "mod case_{index};").unwrap();
            writeln!(statements, "    {}", statement(index)).unwrap();
        }
        fs::write(directory.join("batch.rs"), format!("{source}\nfn main() {{\n{statements}}}\n")).unwrap();
        let built = rustc("2024").current_dir(directory).args(options).arg("batch.rs").output().unwrap();
        if built.status.success() {
            return rejected;
        }
        let errors = String::from_utf8_lossy(&built.stderr);
        let known = rejected.len();
        modules.retain(|&index, _| {
            let file = format!("case_{index}.rs:");
            // An error that arises when a generic function is instantiated names the module only in a note.
            let is_note = |line: &&str| {
                line.starts_with("note:") && (line.contains(&file) || line.contains(&format!("case_{index}::")))
            };
            let error = errors.lines().find(|line| line.starts_with(&file)).or_else(|| errors.lines().find(is_note));
            rejected.extend(error.map(|error| (index, error.to_owned())));
            error.is_none()
        });
        assert!(rejected.len() > known, "the program does not build:\n{errors}");
    }
}

/// The module as ordinary Rust: without our attributes, and without `run`, which needs what they define.
fn without_wavesmith(module: &str) -> String {
    let lines = module.lines().take_while(|line| !line.starts_with("pub fn run("));
    let is_ours = |line: &str| line.starts_with("#[device") || line.starts_with("#[kernel");
    lines.map(|line| if is_ours(line) { "" } else { line }).collect::<Vec<_>>().join("\n")
}

/// The first error of each module that rustc rejects even without our attributes.
pub fn invalid<C: Case>(mut modules: BTreeMap<usize, String>, directory: &Path) -> BTreeMap<usize, String> {
    modules.values_mut().for_each(|module| *module = without_wavesmith(module));
    let support = format!("{RUNNER}\n{}", C::SUPPORT);
    if modules.is_empty() {
        modules
    } else {
        build(&support, modules, |_| String::new(), &["--emit=metadata"], directory)
    }
}

/// An error is a refusal if it names a source line, and is no panic of a macro.
fn refusal(error: &str) -> Verdict {
    if !error.contains(".rs:") || error.starts_with("note:") || error.contains(" panicked") {
        return Verdict::Differs(error.to_owned());
    }
    // A closure's type is named by a range, such as `case_1.rs:5:9: 5:14`.
    let is_position = |word: &str| word.contains(".rs:") || word.starts_with(char::is_numeric) && word.contains(':');
    Verdict::Refused(error.split(' ').filter(|word| !is_position(word)).collect::<Vec<_>>().join(" "))
}

/// Builds and runs the cases in `directory`.
pub fn verdicts<C: Case>(cases: &mut [C], directory: &Path) -> Vec<Verdict> {
    let known = C::consult_rustc(cases, directory);
    let mut modules = BTreeMap::from_iter(cases.iter().map(C::source).enumerate());
    modules.retain(|index, _| !known.as_ref().is_some_and(|invalid| invalid.contains_key(index)));
    let support = format!("{RUNNER}\n{}", C::SUPPORT);
    let rejected =
        build(&support, modules.clone(), |index| format!("report({index}, case_{index}::run);"), &[], directory);
    let output = Command::new(directory.join("batch")).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);

    modules.retain(|index, _| rejected.contains_key(index));
    let invalid = known.unwrap_or_else(|| invalid::<C>(modules, directory));

    let verdict = |index: usize| {
        if let Some(error) = invalid.get(&index) {
            return Verdict::Invalid(error.clone());
        }
        if let Some(error) = rejected.get(&index) {
            return refusal(error);
        }
        let prefix = format!("{index} ");
        match report.lines().find_map(|line| line.strip_prefix(&prefix)) {
            Some("agrees") => Verdict::Agrees,
            Some(line) => line.strip_prefix("is refused: ").map_or_else(|| Verdict::Differs(line.to_owned()), refusal),
            None => Verdict::Differs(format!("the program ended first: {}", output.status)),
        }
    };
    (0..cases.len()).map(verdict).collect()
}
