//! The same builds, timed on a GPU.

use wavesmith::prelude::*;
use wavesmith_benches::{Failure, Rounding, Size, Workload};

use crate::builds::{Build, Compilers};
use crate::comparison::geometric_mean;
use crate::markdown::{self, row};

const TITLES: [&str; 5] = ["Wavesmith, µs", "clang, µs", "ratio", "both fusing", "with checks / without"];

/// Each of `workloads` is built again at `size`, one at a time, since all together take gigabytes. Fails if a build
/// gives a wrong result.
pub fn table(
    compilers: &Compilers,
    device: &Device,
    workloads: &[Workload],
    size: Size,
    runs: u32,
) -> Result<String, Failure> {
    let mut text = format!("Measured on {device}. Each time is the shortest of {runs} launches.\n\n");
    for suite in workloads.chunk_by(|a, b| a.suite == b.suite) {
        let (mut rows, mut lines) = (vec![row(format!("{} suite", suite[0].suite.name()), TITLES)], Vec::new());
        for chosen in suite {
            let workload = &chosen.at(size);
            let time = |build, rounding| -> Result<f64, Failure> {
                let code = compilers.compile(workload, device.target(), build, rounding)?;
                workload.check(device, code.bytes(), rounding).map_err(|why| format!("{build:?}: {why}"))?;
                let mut prepared = workload.prepare(device, code.bytes())?;
                (0..runs).try_fold(f64::INFINITY, |least, _| Ok(least.min(prepared.time()?.as_secs_f64() * 1e6)))
            };
            let (ours, clangs) = (time(Build::Checked, Rounding::Exact)?, time(Build::Clang, Rounding::Exact)?);
            let fused = time(Build::Checked, Rounding::Fused)? / time(Build::Clang, Rounding::Fused)?;
            let figures = [ours, clangs, ours / clangs, fused, ours / time(Build::Unchecked, Rounding::Exact)?];
            lines.push((chosen.name.as_str(), figures));
        }
        let means = std::array::from_fn(|column| geometric_mean(lines.iter().map(|(_, figures)| figures[column])));
        lines.push(("geometric mean", means));
        rows.extend(lines.iter().map(|(name, figures)| row(name, figures.map(|figure| format!("{figure:.2}")))));
        text += &markdown::table(&rows);
    }
    Ok(text)
}
