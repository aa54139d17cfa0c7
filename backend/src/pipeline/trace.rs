//! Dumps and timings of passes.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::time::{Duration, Instant};

use super::pass::Pass;

/// What to record of a compilation, and the record. The default records nothing.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    dumped: Vec<Pass>,
    text: String,
    is_timed: bool,
    times: BTreeMap<Pass, PassTime>,
}

/// The totals over all runs of one pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PassTime {
    pub runs: u32,
    pub running: Duration,
    /// Spent on verifying its output.
    pub verifying: Duration,
}

impl Trace {
    /// Records the kernel after each run of these passes.
    pub fn dumping(self, passes: &[Pass]) -> Trace {
        Trace { dumped: passes.to_vec(), ..self }
    }

    /// Records how long each pass takes.
    pub fn timing(self) -> Trace {
        Trace { is_timed: true, ..self }
    }

    /// The dumps, each under a line `== NAME ==`. After an error they go as far as compilation did.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn times(&self) -> &BTreeMap<Pass, PassTime> {
        &self.times
    }

    pub(super) fn dump(&mut self, pass: Pass, kernel: impl Display) {
        writeln!(self.text, "== {pass} ==\n{kernel}").expect("a `String` takes any text");
    }

    /// Adds a comment between two dumps.
    pub(super) fn note(&mut self, comment: impl Display) {
        if !self.dumped.is_empty() {
            writeln!(self.text, "// {comment}\n").expect("a `String` takes any text");
        }
    }

    pub(super) fn dumps(&self, pass: Pass) -> bool {
        self.dumped.contains(&pass)
    }

    /// The clock is read only if times are wanted.
    pub(super) fn now(&self) -> Option<Instant> {
        self.is_timed.then(Instant::now)
    }

    pub(super) fn add_run(&mut self, pass: Pass, start: Option<Instant>) {
        if let Some(elapsed) = start.map(|start| start.elapsed()) {
            let time = self.times.entry(pass).or_default();
            time.runs += 1;
            time.running += elapsed;
        }
    }

    pub(super) fn add_verification(&mut self, pass: Pass, start: Option<Instant>) {
        if let Some(elapsed) = start.map(|start| start.elapsed()) {
            self.times.entry(pass).or_default().verifying += elapsed;
        }
    }
}
