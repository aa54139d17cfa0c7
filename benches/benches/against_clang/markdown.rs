//! Markdown tables that are also readable as text.

use std::iter::once;

/// A label and its cells.
pub fn row(label: impl ToString, cells: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    once(label.to_string()).chain(cells.into_iter().map(|cell| cell.to_string())).collect()
}

/// The first row holds the titles. Labels are aligned to the left and cells to the right. An empty line follows.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let rule = row("-".repeat(widths[0]), widths[1..].iter().map(|&width| format!("{:->width$}", ":")));
    let line = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).skip(1).map(|(cell, &width)| format!(" {cell:>width$} |")).collect();
        format!("| {:1$} |{cells}\n", row[0], widths[0])
    };
    [&rows[0], &rule].into_iter().chain(&rows[1..]).map(line).chain(once("\n".into())).collect()
}
