//! The comparisons for one target, as Markdown.

use std::time::Duration;

use crate::Comparison;

enum Column {
    Figures(fn(&Comparison) -> String),
    /// These have a geometric mean.
    Ratio(fn(&Comparison) -> f64),
}

const COLUMNS: [(&str, Column); 11] = [
    (
        "compile ms",
        Column::Figures(|c| pair(milliseconds(c.unchecked.compile_time), milliseconds(c.clang.compile_time))),
    ),
    ("times sooner", Column::Ratio(|c| c.clang.compile_time.div_duration_f64(c.unchecked.compile_time))),
    ("instructions", Column::Figures(|c| pair(c.unchecked.instructions, c.clang.instructions))),
    ("ratio", Column::Ratio(|c| ratio(c.unchecked.instructions, c.clang.instructions))),
    ("estimated cycles", Column::Figures(|c| pair(c.unchecked.cycles, c.clang.cycles))),
    ("ratio", Column::Ratio(|c| ratio(c.unchecked.cycles, c.clang.cycles))),
    ("VGPRs", Column::Figures(|c| pair(c.unchecked.vgprs, c.clang.vgprs))),
    ("checked: compile", Column::Ratio(|c| c.checked.compile_time.div_duration_f64(c.unchecked.compile_time))),
    ("instructions", Column::Ratio(|c| ratio(c.checked.instructions, c.unchecked.instructions))),
    ("cycles", Column::Ratio(|c| ratio(c.checked.cycles, c.unchecked.cycles))),
    ("VGPRs", Column::Figures(|c| c.checked.vgprs.to_string())),
];

/// Pairs are ours without bounds checks / clang's. The last four columns are ours with checks, the ratios against
/// ours without.
pub fn table(comparisons: &[Comparison]) -> String {
    let names = comparisons.iter().map(|comparison| comparison.name.clone());
    let mut columns = vec![lay_out("kernel", names.chain(["geometric mean".into()]).collect())];
    for (title, column) in &COLUMNS {
        let cells = match column {
            Column::Figures(cell) => comparisons.iter().map(cell).chain([String::new()]).collect(),
            Column::Ratio(ratio) => {
                let ratios = comparisons.iter().map(ratio);
                let mean = (ratios.clone().map(f64::ln).sum::<f64>() / comparisons.len() as f64).exp();
                ratios.chain([mean]).map(|ratio| format!("{ratio:.2}")).collect()
            }
        };
        columns.push(lay_out(title, cells));
    }
    let row = |row: usize| format!("| {} |\n", Vec::from_iter(columns.iter().map(|cells| &*cells[row])).join(" | "));
    (0..columns[0].len()).map(row).collect()
}

/// A column's title, rule and cells, all of one width and aligned to the right.
fn lay_out(title: &str, cells: Vec<String>) -> Vec<String> {
    let width = cells.iter().map(String::len).fold(title.len(), usize::max);
    let head = [title.into(), format!("{:->width$}", ":")];
    head.into_iter().chain(cells).map(|cell| format!("{cell:>width$}")).collect()
}

fn pair(ours: impl ToString, theirs: impl ToString) -> String {
    format!("{} / {}", ours.to_string(), theirs.to_string())
}

fn milliseconds(time: Duration) -> String {
    format!("{:.2}", time.as_secs_f64() * 1e3)
}

fn ratio(numerator: u64, denominator: u64) -> f64 {
    numerator as f64 / denominator as f64
}
