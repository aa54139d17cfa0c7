//! Each figure beside its goal.

use crate::comparison::{Comparison, Gap, geometric_mean};
use crate::markdown::{row, table};
use crate::results::{Column, Entry, Results};

#[derive(Clone, Copy)]
enum Goal {
    None,
    AtMost(f64),
    AtLeast(f64),
}

/// How a line sums up the kernels of a suite.
#[derive(Clone, Copy)]
enum Over {
    Mean,
    Greatest,
    Least,
    /// The mean of those that arithmetic limits in clang's build.
    ComputeBound,
}

/// A figure that a run may have left out.
type Optional = fn(&Comparison) -> Option<f64>;

const LINES: [(&str, Optional, Over, Goal); 16] = [
    ("Estimated time / clang's", |c| Some(c.time()), Over::Mean, Goal::AtMost(0.95)),
    ("… worst", |c| Some(c.time()), Over::Greatest, Goal::AtMost(1.1)),
    ("… compute-bound kernels", |c| Some(c.time()), Over::ComputeBound, Goal::AtMost(0.85)),
    ("The same, both fusing", |c| c.fused_time, Over::Mean, Goal::None),
    ("… worst", |c| c.fused_time, Over::Greatest, Goal::None),
    ("Instructions / clang's", |c| Some(c.instructions()), Over::Mean, Goal::AtMost(0.9)),
    ("… worst", |c| Some(c.instructions()), Over::Greatest, Goal::None),
    ("Estimated time with checks / without", |c| Some(c.cost_of_checks()), Over::Mean, Goal::AtMost(1.03)),
    ("… worst", |c| Some(c.cost_of_checks()), Over::Greatest, Goal::AtMost(1.15)),
    ("Compile time, ms", |c| Some(c.compile_time?.our_ms), Over::Mean, Goal::None),
    ("… worst", |c| Some(c.compile_time?.our_ms), Over::Greatest, Goal::None),
    ("clang's, ms", |c| Some(c.compile_time?.clang_ms), Over::Mean, Goal::None),
    ("… start-up taken off, ms", |c| Some(c.compile_time?.startup_ms), Over::Mean, Goal::None),
    ("Times sooner than clang", Comparison::times_sooner, Over::Mean, Goal::AtLeast(30.0)),
    ("… worst", Comparison::times_sooner, Over::Least, Goal::None),
    ("Peak heap of a compile, MB", |c| Some(c.compile_time?.peak_megabytes), Over::Greatest, Goal::AtMost(20.0)),
];

pub fn summary(results: &Results) -> String {
    let mut text =
        String::from("A figure without a kernel's name is a geometric mean. One in bold misses its goal.\n\n");
    for (suite, columns) in results.suites() {
        let line = |label: &str, goal: String, cells: Vec<String>| row(label, [goal].into_iter().chain(cells));
        let targets = results.targets.iter().map(ToString::to_string).collect();
        let mut rows = vec![line(&format!("{} suite", suite.name()), "goal".into(), targets)];
        for (label, figure, over, goal) in LINES {
            let cells: Vec<_> = columns.iter().map(|column| cell(column, figure, over, goal)).collect();
            if cells.iter().all(Option::is_none) {
                continue;
            }
            let goal = match goal {
                Goal::None => String::new(),
                Goal::AtMost(limit) => format!("≤ {limit}"),
                Goal::AtLeast(limit) => format!("≥ {limit}"),
            };
            rows.push(line(label, goal, cells.into_iter().map(Option::unwrap_or_default).collect()));
        }
        let mut list = |label: &str, has_fault: fn(&Entry) -> bool| {
            rows.push(line(label, "none".into(), columns.iter().map(|column| names(column, has_fault)).collect()));
        };
        list("Occupancy below clang's, and not faster", |entry| {
            entry.comparison().is_some_and(Comparison::wastes_occupancy)
        });
        list("Refused", |entry| matches!(entry.outcome, Err(Gap::Refused(_))));
        text += &table(&rows);
    }
    text
}

/// `None` if no kernel has the figure.
fn cell(column: &Column, figure: Optional, over: Over, goal: Goal) -> Option<String> {
    let counts = |comparison: &&Comparison| !matches!(over, Over::ComputeBound) || comparison.is_compute_bound();
    let named =
        column.entries.iter().filter_map(|entry| Some((&entry.name, figure(entry.comparison().filter(counts)?)?)));
    let values: Vec<(&String, f64)> = named.collect();
    let extreme = match over {
        Over::Mean | Over::ComputeBound => None,
        Over::Greatest => values.iter().max_by(|a, b| a.1.total_cmp(&b.1)),
        Over::Least => values.iter().min_by(|a, b| a.1.total_cmp(&b.1)),
    };
    let (name, value) = match extreme {
        Some((name, value)) => (format!("{name} "), *value),
        None if values.is_empty() => return None,
        None => (String::new(), geometric_mean(values.iter().map(|&(_, value)| value))),
    };
    let decimals = if value < 10.0 { 3 } else { 1 };
    let is_met = match goal {
        Goal::None => true,
        Goal::AtMost(limit) => value <= limit,
        Goal::AtLeast(limit) => value >= limit,
    };
    Some(if is_met { format!("{name}{value:.decimals$}") } else { format!("**{name}{value:.decimals$}**") })
}

/// The kernels that have a fault.
fn names(column: &Column, has_fault: fn(&Entry) -> bool) -> String {
    let names: Vec<&str> = column.entries.iter().filter(|entry| has_fault(entry)).map(|entry| &*entry.name).collect();
    if names.is_empty() { "none".into() } else { format!("**{}**", names.join(", ")) }
}
