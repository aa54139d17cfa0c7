//! Estimated time against clang's as an SVG: a line for each kernel, with a dot for each target.

use crate::comparison::{Comparison, mean};
use crate::results::Results;

/// These and the grey of the text can be read on light and on dark pages.
const COLOURS: [&str; 4] = ["#2f81f7", "#d97706", "#1a9e77", "#c857b0"];
const GREY: &str = "#7d8590";
const LEFT: f64 = 170.0;
const RIGHT: f64 = 620.0;
const TOP: f64 = 64.0;
const LINE: f64 = 17.0;

pub fn chart(results: &Results) -> String {
    let mut lines: Vec<(String, &str, Vec<Option<f64>>)> = Vec::new();
    for (suite, columns) in results.suites() {
        for (index, first) in columns[0].entries.iter().enumerate() {
            lines.push((
                first.name.clone(),
                "normal",
                columns.iter().map(|column| column.entries[index].comparison().map(Comparison::time)).collect(),
            ));
        }
        let means = columns.iter().map(|column| mean(&column.measured(), Comparison::time)).collect();
        lines.push((format!("{}: geomean", suite.name()), "bold", means));
    }
    // The axis is logarithmic, in half doublings.
    let steps = || lines.iter().flat_map(|(_, _, ratios)| ratios).flatten().map(|ratio| 2.0 * ratio.log2());
    let (low, high) = (steps().fold(-1.0, f64::min).floor(), steps().fold(1.0, f64::max).ceil());
    let x = |step: f64| (LEFT + (step - low) / (high - low) * (RIGHT - LEFT)).round();
    let bottom = TOP + LINE * lines.len() as f64;

    let mut parts = vec![
        format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}""#, RIGHT + 24.0, bottom + 26.0),
        format!(r#" font-family="sans-serif" font-size="12" fill="{GREY}">"#),
        text(8.0, 18.0, r#"font-weight="bold""#, "Estimated time, Wavesmith with bounds checks / clang -O3"),
        text(8.0, 34.0, "", "The simulator's estimates, not measurements on a GPU. Left of 1 is faster than clang."),
    ];
    for (index, (target, colour)) in results.targets.iter().zip(COLOURS).enumerate() {
        let left = LEFT + 90.0 * index as f64;
        parts.extend([dot(left, 50.0, colour), text(left + 8.0, 54.0, "", &target.to_string())]);
    }
    for step in low as i32..=high as i32 {
        let (x, ratio, opacity) = (x(step.into()), (f64::from(step) / 2.0).exp2(), if step == 0 { 1.0 } else { 0.25 });
        parts.push(format!(r#"<path d="M{x} {TOP}V{bottom}" stroke="{GREY}" opacity="{opacity}"/>"#));
        parts.push(text(x, bottom + 16.0, r#"text-anchor="middle""#, &format!("{ratio:.2}")));
    }
    for (index, (name, weight, ratios)) in lines.iter().enumerate() {
        let top = TOP + LINE * index as f64;
        if index % 2 == 0 {
            parts.push(format!(r#"<path d="M0 {top}H{RIGHT}v{LINE}H0" opacity="0.1"/>"#));
        }
        parts.push(text(LEFT - 10.0, top + 13.0, &format!(r#"text-anchor="end" font-weight="{weight}""#), name));
        for (place, (ratio, colour)) in ratios.iter().zip(COLOURS).enumerate() {
            parts.extend(ratio.map(|ratio| dot(x(2.0 * ratio.log2()), top + 4.0 + 3.0 * place as f64, colour)));
        }
    }
    parts.join("\n") + "\n</svg>\n"
}

fn text(x: f64, y: f64, attributes: &str, words: &str) -> String {
    format!(r#"<text x="{x}" y="{y}" {attributes}>{words}</text>"#)
}

fn dot(x: f64, y: f64, colour: &str) -> String {
    format!(r#"<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>"#)
}
