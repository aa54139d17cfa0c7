//! Kernels whose closures outlive, borrow, copy and consume what they capture, judged by rustc's own build.

mod borrows;
mod generator;
mod literals;
mod types;
mod uses;

use std::collections::BTreeMap;
use std::path::Path;

use super::batch::invalid;
use super::driver::Case;
use crate::harness::TARGETS;

/// A kernel and the functions that return closures to it. Each statement begins a line.
#[derive(Clone)]
pub struct Program {
    target: &'static str,
    lines: Vec<String>,
}

impl Program {
    /// The last line of the statement that begins on this one, if one does.
    fn end_of_statement(&self, first: usize) -> Option<usize> {
        let mut depth = 0;
        for (index, line) in self.lines.iter().enumerate().skip(first) {
            if depth == 0 && line.starts_with('}') {
                return None;
            }
            depth += line.matches('{').count();
            depth -= line.matches('}').count();
            if depth == 0 {
                return line.ends_with(';').then_some(index);
            }
        }
        None
    }
}

impl Case for Program {
    const NAME: &str = "closures";
    const SUPPORT: &str = include_str!("support.rs");
    const BATCH: usize = 200;
    const MAY_BE_INVALID: bool = true;

    fn new(seed: u64) -> Program {
        let lines = generator::items(seed).lines().map(str::to_owned).collect();
        Program { target: TARGETS[seed as usize % TARGETS.len()], lines }
    }

    fn source(&self) -> String {
        let launch = "|device, grid, logs| case::launch(device, grid, logs)";
        let run = format!("compare({:?}, case::reference, {launch})", self.target);
        format!("{}\n\npub fn run() -> Result<(), Problem> {{\n{run}\n}}\n", self.lines.join("\n"))
    }

    /// Without our attributes, the few that rustc rejects cost far less to find.
    fn consult_rustc(cases: &mut [Program], directory: &Path) -> Option<BTreeMap<usize, String>> {
        Some(invalid::<Program>(cases.iter().map(Program::source).enumerate().collect(), directory))
    }

    fn group_of_refusal(&self) -> Option<&'static str> {
        Some("programs")
    }

    /// Some of these are needed after all, and rustc then rejects the program without them.
    fn parts(&self) -> Vec<usize> {
        (0..self.lines.len()).filter(|&line| self.end_of_statement(line).is_some()).collect()
    }

    fn without(&self, parts: &[usize]) -> Program {
        let removed = Vec::from_iter(parts.iter().map(|&first| first..=self.end_of_statement(first).unwrap()));
        let kept = (0..self.lines.len()).filter(|line| !removed.iter().any(|lines| lines.contains(line)));
        Program { target: self.target, lines: kept.map(|line| self.lines[line].clone()).collect() }
    }
}
