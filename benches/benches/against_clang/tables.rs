//! The tables with a line for each kernel.

use crate::comparison::{Comparison, Figure, Gap, mean};
use crate::markdown::{row, table};
use crate::results::{Column, Entry, Results};

const FIGURES: [Figure; 3] = [Comparison::time, Comparison::instructions, Comparison::cost_of_checks];

/// The means of [`FIGURES`], which are blank without kernels.
fn figures(kernels: &[&Comparison]) -> [String; 3] {
    FIGURES.map(|figure| mean(kernels, figure).map_or(String::new(), |mean| format!("{mean:.2}")))
}

fn word(gap: &Gap) -> String {
    if matches!(gap, Gap::Refused(_)) { "refused" } else { "FAILED" }.into()
}

/// All targets side by side.
pub fn ratios(results: &Results) -> String {
    let mut text = String::from(
        "Each cell has estimated time / clang's and instructions / clang's, both with bounds checks, and estimated time\n\
         with checks / without. `c` marks a compute-bound kernel, and `!` an occupancy below clang's in one that is not\n\
         faster.\n\n",
    );
    let cell = |entry: &Entry| match &entry.outcome {
        Ok(comparison) => {
            let occupancy = if comparison.wastes_occupancy() { "! " } else { "" };
            let bound = if comparison.is_compute_bound() { "c " } else { "" };
            format!("{occupancy}{bound}{}", figures(&[comparison]).join("  "))
        }
        Err(gap) => word(gap),
    };
    for (suite, columns) in results.suites() {
        let mut rows = vec![row(format!("{} suite", suite.name()), &results.targets)];
        for (index, first) in columns[0].entries.iter().enumerate() {
            rows.push(row(&first.name, columns.iter().map(|column| cell(column.entries[index]))));
        }
        rows.push(row("geometric mean", columns.iter().map(|column| figures(&column.measured()).join("  "))));
        rows.push(row("… compute-bound", columns.iter().map(|column| figures(&column.compute_bound()).join("  "))));
        text += &table(&rows);
    }
    text
}

/// A title, and a cell that is blank where the run left its figure out.
type Detail = (&'static str, fn(&Comparison) -> String);

const DETAILS: [Detail; 8] = [
    ("µs", |c| format!("{:.1} / {:.1}", c.checked.microseconds(), c.clang.microseconds())),
    ("VGPRs", |c| format!("{} ({}) / {}", c.checked.vgprs, c.unchecked.vgprs, c.clang.vgprs)),
    ("occupancy", |c| format!("{} ({}) / {}", c.checked.occupancy, c.unchecked.occupancy, c.clang.occupancy)),
    ("our limit", |c| c.checked.limit.clone()),
    ("clang's limit", |c| c.clang.limit.clone()),
    ("fused", |c| c.fused_time.map_or(String::new(), |ratio| format!("{ratio:.2}"))),
    ("compile ms", |c| {
        c.compile_time.map_or(String::new(), |time| format!("{:.2} / {:.1}", time.our_ms, time.clang_ms))
    }),
    ("heap MB", |c| c.compile_time.map_or(String::new(), |time| format!("{:.2}", time.peak_megabytes))),
];

/// The ratios and what is behind them, for each suite and target.
pub fn details(results: &Results) -> String {
    let mut text = String::from(
        "Time and instructions are Wavesmith's with bounds checks / clang's, and checks is the time with them / without.\n\
         Other cells have Wavesmith with checks (without) / clang.\n\n",
    );
    for (suite, columns) in results.suites() {
        for (target, column) in results.targets.iter().zip(columns) {
            text += &details_of(&format!("{}, {target}", suite.name()), &column);
        }
    }
    text
}

fn details_of(title: &str, column: &Column) -> String {
    let measured = column.measured();
    let is_known = |(_, cell): &Detail| measured.iter().any(|comparison| !cell(comparison).is_empty());
    let details: Vec<Detail> = DETAILS.into_iter().filter(is_known).collect();
    let titles = ["time", "instructions", "checks"].into_iter().chain(details.iter().map(|&(title, _)| title));
    let mut rows = vec![row(title, titles)];
    for entry in &column.entries {
        rows.push(match &entry.outcome {
            Ok(c) => row(&entry.name, figures(&[c]).into_iter().chain(details.iter().map(|(_, cell)| cell(c)))),
            Err(gap) => row(&entry.name, [word(gap)]),
        });
    }
    rows.push(row("geometric mean", figures(&measured)));
    rows.push(row("… compute-bound", figures(&column.compute_bound())));
    let width = rows[0].len();
    rows.iter_mut().for_each(|row| row.resize(width, String::new()));
    table(&rows)
}

/// Why kernels have no figures, as a block of text.
pub fn gaps(results: &Results) -> String {
    let mut text = String::new();
    for entry in &results.entries {
        if let Err(gap @ (Gap::Refused(why) | Gap::Failed(why))) = &entry.outcome {
            let why = why.replace('\n', "\n        ");
            text += &format!("    {} on {}, {}: {why}\n", entry.name, entry.target, word(gap));
        }
    }
    if text.is_empty() { text } else { format!("The means leave these out:\n\n{text}\n") }
}
