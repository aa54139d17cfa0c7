//! The table against clang. Words on the command line choose targets and kernels:
//! `cargo bench --bench against_clang -- gfx942 saxpy spmv`. With `--once`, compile times come from one run each.

use std::process::ExitCode;

use wavesmith::prelude::*;
use wavesmith_benches::{Failure, Settings, Size, Suite, table};
use wavesmith_testkit::Llvm;

const TARGETS: [&str; 4] = ["gfx900", "gfx942", "gfx1100", "gfx1201"];
const REPEATS: usize = 5;

fn main() -> Result<ExitCode, Failure> {
    let Some(llvm) = Llvm::find("the table against clang") else { return Ok(ExitCode::SUCCESS) };
    let words: Vec<String> = std::env::args().skip(1).collect();
    let repeats = if words.iter().any(|word| word == "--once") { 1 } else { REPEATS };
    let (targets, kernels): (Vec<&str>, Vec<&str>) = words
        .iter()
        .map(String::as_str)
        .filter(|word| !word.starts_with('-'))
        .partition(|word| word.starts_with("gfx"));
    let wanted = |name: &str| kernels.is_empty() || kernels.iter().any(|word| name.contains(word));
    let mut suites = Vec::from(Suite::ALL.map(|suite| suite.workloads(Size::Simulator, wanted)));
    suites.retain(|workloads| !workloads.is_empty());
    if suites.is_empty() {
        return Err(format!("no kernel's name contains one of {kernels:?}").into());
    }

    println!("Pairs are Wavesmith without bounds checks / clang -O3. The last four columns are Wavesmith with bounds");
    println!("checks, the ratios against Wavesmith without. Cycles are the simulator's estimates.");
    let mut status = ExitCode::SUCCESS;
    for target in if targets.is_empty() { &TARGETS[..] } else { &targets } {
        let settings = Settings::new(llvm, target.parse::<Target>()?, repeats)?;
        println!("\n{target} (clang's {:.0?} of start-up taken off)\n", settings.clang_startup);
        for workloads in &suites {
            let mut comparisons = Vec::new();
            for workload in workloads {
                match settings.compare(workload) {
                    Ok(comparison) => comparisons.push(comparison),
                    Err(failure) => {
                        eprintln!("{} FAILED: {failure}", workload.name);
                        status = ExitCode::FAILURE;
                    }
                }
            }
            println!("{}", table(&comparisons));
        }
    }
    Ok(status)
}
