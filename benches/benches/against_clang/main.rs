//! Wavesmith against clang, as `docs/performance.md` describes. `--help` lists the options.

mod builds;
mod cache;
mod chart;
mod comparison;
mod compile_time;
mod gpu;
mod markdown;
mod results;
mod run;
mod summary;
mod tables;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Parser;
use wavesmith::prelude::*;
use wavesmith_benches::{Failure, Rounding, Size, Suite, Workload};
use wavesmith_testkit::Llvm;

use crate::builds::{Build, Compilers};
use crate::cache::{Cache, Sources};
use crate::comparison::Method;
use crate::results::Results;

const TARGETS: [&str; 4] = ["gfx90a", "gfx942", "gfx1100", "gfx1201"];

#[derive(Parser)]
#[command(name = "against_clang", about = "Compares Wavesmith's code and compile time with clang's")]
struct Arguments {
    /// Targets such as gfx942, suites such as inference, and parts of kernels' names [default: all]
    words: Vec<String>,
    /// Each time is the shortest of this many runs
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Print only a line for each kernel and target, without timing the compilers
    #[arg(long, group = "mode")]
    quick: bool,
    /// Print the assembly of this build, and run nothing
    #[arg(long, group = "mode", value_name = "BUILD")]
    listing: Option<Build>,
    /// Also compare the builds that may fuse; with --listing, list that build
    #[arg(long)]
    fused: bool,
    /// Simulate this many kernels at once; each takes up to a gigabyte
    #[arg(long, default_value = "1")]
    jobs: NonZeroUsize,
    /// Keep clang's builds and all figures here; several checkouts may share it
    #[arg(long, value_name = "DIR", default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers"))]
    cache: PathBuf,
    /// Only time the kernels on the GPU
    #[arg(long, group = "mode")]
    gpu: bool,
    /// Time the small inputs whose results are checked; the simulator then times one compute unit, and much sooner
    #[arg(long, conflicts_with = "write_docs")]
    small: bool,
    /// Replace the tables and the chart of docs/performance.md
    #[arg(long, group = "mode", conflicts_with = "words")]
    write_docs: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Arguments {
    fn targets(&self) -> Result<Vec<Target>, Failure> {
        let named: Vec<&str> = self.words.iter().map(String::as_str).filter(|word| word.starts_with("gfx")).collect();
        let names = if named.is_empty() { &TARGETS[..] } else { &named };
        Ok(names.iter().map(|name| name.parse()).collect::<Result<_, _>>()?)
    }

    /// The chosen kernels, with their smallest inputs.
    fn workloads(&self) -> Result<Vec<Workload>, Failure> {
        let words: Vec<&String> = self.words.iter().filter(|word| !word.starts_with("gfx")).collect();
        let chooses = |word: &str, suite: Suite, name: &str| word == suite.name() || name.contains(word);
        let of_suite = |suite: Suite| {
            suite.workloads(Size::Test, |name| words.is_empty() || words.iter().any(|word| chooses(word, suite, name)))
        };
        let workloads: Vec<Workload> = Suite::ALL.iter().copied().flat_map(of_suite).collect();
        match words.iter().find(|word| !workloads.iter().any(|chosen| chooses(word, chosen.suite, &chosen.name))) {
            Some(word) => Err(format!("`{word}` is no target, suite or part of a kernel's name").into()),
            None => Ok(workloads),
        }
    }
}

fn main() -> Result<(), Failure> {
    let arguments = Arguments::parse();
    let Some(llvm) = Llvm::find("the comparison with clang") else { return Ok(()) };
    let compilers = Compilers::new(llvm, arguments.cache.clone())?;
    if arguments.gpu {
        return time_on_gpu(&arguments, &compilers, &Device::open()?);
    }

    let (targets, workloads) = (arguments.targets()?, arguments.workloads()?);
    if let Some(build) = arguments.listing {
        let rounding = if arguments.fused { Rounding::Fused } else { Rounding::Exact };
        for &target in &targets {
            for workload in &workloads {
                print!("{}", compilers.compile(workload, target, build, rounding)?.assembly());
            }
        }
        return Ok(());
    }

    let cache = Cache::open(&arguments.cache, if arguments.quick { Sources::Nearest } else { Sources::All })?;
    let method = Method { compilers: &compilers, cache: &cache, is_small: arguments.small, fuses: arguments.fused };
    let mut results = Results::measure(&method, &targets, &workloads, arguments.jobs);
    if arguments.quick {
        print!("{}{}", tables::details(&results), tables::gaps(&results));
        return results.verdict();
    }
    results.time_compilers(llvm, &workloads, arguments.runs)?;
    let report = tables::ratios(&results) + &tables::gaps(&results) + &summary::summary(&results);
    println!("{}{report}", tables::details(&results));
    results.verdict()?;
    if arguments.write_docs {
        let profile = if cfg!(debug_assertions) { "an unoptimised build of Wavesmith" } else { "Wavesmith" };
        let heading = format!("From {profile} and {}, with `--runs {}`.", compilers.clang_version, arguments.runs);
        write_docs(&format!("{heading}\n\n{report}"), &chart::chart(&results))?;
    }
    match Device::open()? {
        device if device.is_simulator() => Ok(()),
        device => time_on_gpu(&arguments, &compilers, &device),
    }
}

fn time_on_gpu(arguments: &Arguments, compilers: &Compilers, device: &Device) -> Result<(), Failure> {
    if device.is_simulator() {
        return Err("there is no GPU to time the kernels on".into());
    }
    let size = if arguments.small { Size::Simulator } else { Size::Gpu };
    print!("{}", gpu::table(compilers, device, &arguments.workloads()?, size, arguments.runs)?);
    Ok(())
}

fn write_docs(report: &str, chart: &str) -> Result<(), Failure> {
    const START: &str = "<!-- The benchmark writes from here. -->";
    const END: &str = "<!-- The benchmark writes up to here. -->";
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    let path = docs.join("performance.md");
    let page = fs::read_to_string(&path)?;
    let parts = page.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.ok_or_else(|| format!("{} lacks `{START}` or `{END}`", path.display()))?;
    fs::write(&path, format!("{before}{START}\n\n{report}{END}{after}"))?;
    Ok(fs::write(docs.join("performance.svg"), chart)?)
}
