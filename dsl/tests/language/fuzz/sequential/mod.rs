//! Kernels over the whole language whose work-items keep to themselves, judged by rustc's own build.

mod expressions;
mod generator;
mod iterators;
mod statements;
mod types;

use self::generator::{Line, lines};
use super::driver::Case;
use crate::harness::TARGETS;

/// A generic function, a plain one, and a kernel that calls both.
#[derive(Clone)]
pub struct Program {
    seed: u64,
    lines: Vec<Line>,
}

impl Case for Program {
    const NAME: &str = "sequential";
    const SUPPORT: &str = include_str!("support.rs");
    const BATCH: usize = 60;

    fn new(seed: u64) -> Program {
        Program { seed, lines: lines(seed) }
    }

    fn source(&self) -> String {
        let texts = self.lines.iter().map(|line| line.text.as_str()).filter(|text| !text.is_empty());
        let items = Vec::from_iter(texts).join("\n");
        let seed = self.seed;
        let target = TARGETS[seed as usize % TARGETS.len()];
        let launch = "|device, grid, uniform, rows| case::launch(device, grid, uniform, rows)";
        format!(
            "{items}\n\npub fn run() -> Result<(), Problem> {{\ncompare({seed}, {target:?}, case::reference, {launch})\n}}\n"
        )
    }

    fn parts(&self) -> Vec<usize> {
        (0..self.lines.len()).filter(|&line| self.lines[line].text != self.lines[line].simplest).collect()
    }

    fn without(&self, parts: &[usize]) -> Program {
        let mut program = self.clone();
        for &line in parts {
            program.lines[line].text = self.lines[line].simplest.clone();
        }
        program
    }
}
