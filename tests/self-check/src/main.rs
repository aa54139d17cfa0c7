//! `cargo self-check [WORD]..`: runs the conformance tests on the open device and prints a report for a bug.
//!
//! The tests run on the device that `WAVESMITH_DEVICE` names, and say so with a line `on DEVICE`.

use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, MetadataCommand};
use wait_timeout::ChildExt;

const CHOICE: &str = "WAVESMITH_DEVICE";
/// The test targets that launch kernels on the chosen device. Each comes with parts of the names of its tests that are
/// slow and say nothing of the device: they run rustc or LLVM, or use only the host or the simulator.
///
/// This list cannot go stale unnoticed: see [`check_list_is_complete`] and [`Suite::tests`]. `.ci/hip` runs both.
const SUITES: [(&str, &[&str]); 3] = [
    ("end_to_end", &["judges::", "sanitizer::"]),
    ("language", &["chains::", "fuzz::", "expansion::", "maths::accuracy", "maths::complex::", "maths::simulated"]),
    ("library", &[]),
];
/// The test targets that bring a HIP library of their own.
const WITHOUT_DEVICE: [&str; 1] = ["hip_calls"];
/// The crate through which tests choose their device. `language` is below it, and has a harness of its own.
const HARNESS: &str = "wavesmith-harness";
/// The example that names the open device. Linking Wavesmith into this program instead would build it a second time.
const PROBE: &str = "open_device";
/// The example that prints measured times beside estimated ones.
const TIMER: &str = "measured_times";
/// What a test prints before its reason for leaving the device out.
const SKIP_MARK: &str = "skipped on this device: ";
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// How much of the end of a failure's output is reported.
const SHOWN_LINES: usize = 12;
const SHOWN_COLUMNS: usize = 300;

/// What [`build`] makes.
struct Programs {
    probe: PathBuf,
    timer: PathBuf,
    suites: Vec<Suite>,
}

/// A test binary.
struct Suite {
    name: &'static str,
    skipped: &'static [&'static str],
    executable: PathBuf,
    /// Of its package, where cargo would run it.
    directory: PathBuf,
}

/// What the probe says.
struct Opened {
    device: String,
    /// The version and the file of the HIP library that was loaded.
    library: Option<String>,
    /// Why it is the simulator, or this GPU.
    notices: String,
}

enum Verdict {
    Passed,
    /// It passed, but says nothing of the device.
    Elsewhere,
    /// The device lacks what it needs.
    Skipped(String),
    Failed(String),
}

fn main() -> Result<()> {
    let words: Vec<String> = env::args().skip(1).collect();
    ensure!(!words.iter().any(|word| word.starts_with('-')), "usage: cargo self-check [PART OF A CHECK'S NAME]..");
    check_list_is_complete()?;
    let Programs { probe, timer, suites } = build()?;
    let tests = suites.iter().map(|suite| suite.tests(&words)).collect::<Result<Vec<_>>>()?;
    let Opened { device, library, notices } = open_device(&probe)?;
    let is_gpu = device.starts_with("GPU");
    let default = if is_gpu { "gpu" } else { "sim" };
    let choice = env::var(CHOICE).ok().filter(|choice| !choice.is_empty()).unwrap_or(default.into());

    let mut out = std::io::stdout();
    writeln!(out, "Wavesmith {} self-check", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "commit  {}", answer("git", &["describe", "--always", "--dirty"]))?;
    writeln!(out, "rustc   {}", answer("rustc", &["--version"]))?;
    writeln!(out, "system  {}", answer("uname", &["-srm"]))?;
    writeln!(out, "HIP     {}", library.as_deref().unwrap_or("not in use"))?;
    writeln!(out, "device  {device}")?;
    for notice in notices.lines().filter(|line| !line.is_empty()) {
        writeln!(out, "note    {notice}")?;
    }
    writeln!(out)?;
    let (mut passed, mut failed) = (0, 0);
    for (suite, tests) in suites.iter().zip(tests) {
        for test in tests {
            match suite.run(&test, &choice, &device)? {
                Verdict::Elsewhere => {}
                Verdict::Skipped(why) => writeln!(out, "skipped {} {test}: {why}", suite.name)?,
                Verdict::Passed => {
                    passed += 1;
                    writeln!(out, "ok      {} {test}", suite.name)?;
                }
                Verdict::Failed(output) => {
                    failed += 1;
                    writeln!(out, "FAILED  {} {test}", suite.name)?;
                    write_end(&mut out, &output)?;
                }
            }
        }
    }
    writeln!(out, "\n{passed} passed and {failed} failed on {device}")?;
    if is_gpu {
        let table = tempfile::NamedTempFile::new()?;
        let complaints = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(timer);
        command.env(CHOICE, &choice).stdout(table.reopen()?).stderr(complaints.reopen()?);
        let status = run_for_a_time(&mut command)?;
        write!(out, "\n{}", text_of(table.path())?)?;
        if !status.is_some_and(|status| status.success()) {
            writeln!(out, "FAILED  {TIMER}")?;
            write_end(&mut out, &format!("{}\n{}", text_of(complaints.path())?, ending(status)))?;
            failed += 1;
        }
    }
    ensure!(failed == 0, "some checks failed");
    ensure!(passed > 0, "no check ran on the device");
    Ok(())
}

/// Writes the end of a failure's output, indented.
fn write_end(out: &mut impl Write, output: &str) -> Result<()> {
    let lines: Vec<&str> = output.lines().filter(|line| !line.is_empty()).collect();
    for line in &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
        writeln!(out, "        {line:.SHOWN_COLUMNS$}")?;
    }
    Ok(())
}

/// The program's status, or `None` if it had to be stopped at [`TIME_LIMIT`].
fn run_for_a_time(command: &mut Command) -> Result<Option<ExitStatus>> {
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let status = child.wait_timeout(TIME_LIMIT)?;
    if status.is_none() {
        child.kill()?;
        child.wait()?;
    }
    Ok(status)
}

fn ending(status: Option<ExitStatus>) -> String {
    status.map_or(format!("stopped after {TIME_LIMIT:?}"), |status| status.to_string())
}

fn text_of(log: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(log)?).into_owned())
}

/// What a program prints, for the head of the report.
fn answer(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success());
    output.map_or("unknown".to_owned(), |output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn open_device(probe: &Path) -> Result<Opened> {
    let output = Command::new(probe).output()?;
    let notices = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "the device cannot be opened ({})\n{notices}", output.status);
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut lines = printed.lines();
    let device = lines.next().context("the probe named no device")?.to_owned();
    let library = lines.find_map(|line| line.strip_prefix("HIP ")).map(str::to_owned);
    Ok(Opened { device, library, notices })
}

/// Fails if a crate that uses the harness has a test target that is not in [`SUITES`].
fn check_list_is_complete() -> Result<()> {
    let workspace = MetadataCommand::new().current_dir(env!("CARGO_MANIFEST_DIR")).no_deps().exec()?;
    ensure!(workspace.packages.iter().any(|package| package.name.as_str() == HARNESS), "there is no crate {HARNESS}");
    for package in &workspace.packages {
        if package.dependencies.iter().any(|dependency| dependency.name == HARNESS) {
            for target in package.targets.iter().filter(|target| target.is_test()) {
                let is_listed = SUITES.iter().any(|&(name, _)| name == target.name);
                let is_exempt = WITHOUT_DEVICE.contains(&target.name.as_str());
                ensure!(
                    is_listed || is_exempt,
                    "the test target `{}` is missing from SUITES in {}",
                    target.name,
                    file!()
                );
            }
        }
    }
    Ok(())
}

/// Naming the whole workspace and its profile shares the build with `cargo test --workspace`.
fn build() -> Result<Programs> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--workspace", "--profile=test", "--message-format=json-render-diagnostics"]);
    cargo.args(["--example", PROBE, "--example", TIMER]);
    cargo.args(SUITES.iter().flat_map(|(name, _)| ["--test", name]));
    let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the tests do not build");
    let mut probe = None;
    let mut timer = None;
    let mut suites = Vec::new();
    for message in Message::parse_stream(BufReader::new(&output.stdout[..])) {
        if let Message::CompilerArtifact(artifact) = message?
            && let Some(executable) = artifact.executable
        {
            if artifact.target.name == PROBE {
                probe = Some(executable.into());
            } else if artifact.target.name == TIMER {
                timer = Some(executable.into());
            } else if let Some(&(name, skipped)) = SUITES.iter().find(|(name, _)| *name == artifact.target.name) {
                let directory = artifact.manifest_path.with_file_name("").into();
                suites.push(Suite { name, skipped, executable: executable.into(), directory });
            }
        }
    }
    suites.sort_by_key(|suite| suite.name);
    let (probe, timer) = probe.zip(timer).context("cargo did not build the examples")?;
    Ok(Programs { probe, timer, suites })
}

impl Suite {
    /// The tests whose names contain one of `words`, or all if there are none. Fails if a name to skip matches no test.
    fn tests(&self, words: &[String]) -> Result<Vec<String>> {
        let output = Command::new(&self.executable).args(["--list", "--format=terse"]).output()?;
        ensure!(output.status.success(), "cannot list the tests of {}", self.name);
        let listing = String::from_utf8(output.stdout)?;
        let mut tests: Vec<&str> = listing.lines().filter_map(|line| line.strip_suffix(": test")).collect();
        for part in self.skipped {
            let before = tests.len();
            tests.retain(|test| !test.contains(part));
            ensure!(tests.len() < before, "SUITES in {} skips `{part}`, but {} has no such test", file!(), self.name);
        }
        tests.retain(|test| words.is_empty() || words.iter().any(|word| test.contains(word)));
        Ok(tests.into_iter().map(str::to_owned).collect())
    }

    /// In a process of its own, because HIP aborts on a fault.
    fn run(&self, test: &str, choice: &str, device: &str) -> Result<Verdict> {
        let log = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(&self.executable);
        command.args([test, "--exact", "--nocapture", "--quiet"]).current_dir(&self.directory);
        command.env(CHOICE, choice).env("RUST_BACKTRACE", "0");
        command.stdout(log.as_file().try_clone()?).stderr(log.as_file().try_clone()?);
        let status = run_for_a_time(&mut command)?;
        let output = text_of(log.path())?;
        Ok(match status {
            None => Verdict::Failed(format!("{output}\n{}", ending(status))),
            Some(status) if !status.success() => {
                let before_summary = output.split("\nfailures:\n").next().unwrap_or_default();
                Verdict::Failed(format!("{before_summary}\n{status}"))
            }
            Some(_) if let Some((_, why)) = output.split_once(SKIP_MARK) => {
                Verdict::Skipped(why.lines().next().unwrap_or_default().to_owned())
            }
            Some(_) if output.contains(&format!("on {device}\n")) => Verdict::Passed,
            Some(_) => Verdict::Elsewhere,
        })
    }
}
