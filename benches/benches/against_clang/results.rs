//! Every chosen kernel on every chosen target.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::thread;

use wavesmith::prelude::*;
use wavesmith_benches::{Failure, Suite, Workload};
use wavesmith_testkit::Llvm;

use crate::comparison::{Comparison, Gap, Method};
use crate::compile_time::compile_times;

pub struct Results {
    pub targets: Vec<Target>,
    /// By kernel, and then by target.
    pub entries: Vec<Entry>,
}

/// One kernel on one target.
pub struct Entry {
    pub name: String,
    suite: Suite,
    pub target: Target,
    pub outcome: Result<Comparison, Gap>,
}

/// One suite on one target.
pub struct Column<'a> {
    pub entries: Vec<&'a Entry>,
}

impl Entry {
    pub fn comparison(&self) -> Option<&Comparison> {
        self.outcome.as_ref().ok()
    }
}

impl Column<'_> {
    pub fn measured(&self) -> Vec<&Comparison> {
        self.entries.iter().filter_map(|entry| entry.comparison()).collect()
    }

    pub fn compute_bound(&self) -> Vec<&Comparison> {
        self.measured().into_iter().filter(|comparison| comparison.is_compute_bound()).collect()
    }
}

impl Results {
    /// Each of `jobs` threads takes one kernel at a time, since the inputs of all together take gigabytes.
    pub fn measure(method: &Method, targets: &[Target], workloads: &[Workload], jobs: NonZeroUsize) -> Results {
        let outcomes = Vec::from_iter(workloads.iter().map(|_| OnceLock::new()));
        let next = AtomicUsize::new(0);
        let work = || loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(workload) = workloads.get(index) else { break };
            outcomes[index].get_or_init(|| method.compare(workload, targets));
        };
        thread::scope(|scope| {
            for _ in 1..jobs.get() {
                scope.spawn(work);
            }
            work();
        });
        let mut entries = Vec::new();
        for (workload, outcomes) in workloads.iter().zip(outcomes) {
            for (&target, outcome) in targets.iter().zip(outcomes.into_inner().expect("some thread took it")) {
                entries.push(Entry { name: workload.name.clone(), suite: workload.suite, target, outcome });
            }
        }
        Results { targets: targets.to_vec(), entries }
    }

    /// Adds the compile times of the kernels that have figures. `workloads` are those that were measured.
    pub fn time_compilers(&mut self, llvm: Llvm, workloads: &[Workload], runs: u32) -> Result<(), Failure> {
        for (index, &target) in self.targets.iter().enumerate() {
            let on_target = self.entries.iter_mut().skip(index).step_by(self.targets.len());
            let measured =
                on_target.zip(workloads).filter_map(|(entry, workload)| Some((entry.outcome.as_mut().ok()?, workload)));
            let (comparisons, workloads): (Vec<_>, Vec<_>) = measured.unzip();
            for (comparison, time) in comparisons.into_iter().zip(compile_times(llvm, target, &workloads, runs)?) {
                comparison.compile_time = Some(time);
            }
        }
        Ok(())
    }

    /// An error if any build failed. A refusal is a result like any other.
    pub fn verdict(&self) -> Result<(), Failure> {
        match self.entries.iter().filter(|entry| matches!(entry.outcome, Err(Gap::Failed(_)))).count() {
            0 => Ok(()),
            failures => Err(format!("{failures} of {} comparisons failed", self.entries.len()).into()),
        }
    }

    /// Each suite that was run, with a column for each target.
    pub fn suites(&self) -> impl Iterator<Item = (Suite, Vec<Column<'_>>)> {
        self.entries.chunk_by(|a, b| a.suite == b.suite).map(|entries| {
            let column = |index| Column { entries: entries.iter().skip(index).step_by(self.targets.len()).collect() };
            (entries[0].suite, (0..self.targets.len()).map(column).collect())
        })
    }
}
