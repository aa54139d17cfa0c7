//! `cargo wavesmith build`.
//!
//! Kernels exist only in a compiled crate. So cargo builds the library as it always does, rustc links it into a small
//! program (`builder.rs`), and that program compiles the kernels with the crate's own version of Wavesmith.

use std::ffi::OsString;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Artifact, Message, Metadata, MetadataCommand, Package};
use wavesmith::__private::write_whole;
use wavesmith::{Device, Target};

use crate::signals;

/// How `builder.rs` says that it found none.
const NO_KERNELS: i32 = 3;

/// Compile every kernel of a library crate into DIR/CRATE.TARGET.hsaco, one file per target
#[derive(clap::Args)]
pub struct Build {
    /// Such as gfx90a,gfx1100 [default: that of the open device]
    #[arg(long, value_delimiter = ',')]
    target: Vec<Target>,
    /// Where the files go [default: wavesmith/ in cargo's target directory]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Leave out bounds checks
    #[arg(long)]
    no_bounds_checks: bool,
    /// What to write
    #[arg(long, value_delimiter = ',', default_value = "hsaco")]
    #[arg(value_parser = ["hsaco", "asm", "ir", "passes", "header"])]
    emit: Vec<String>,
    /// The workspace member to build
    #[arg(long, short, help_heading = "Cargo options")]
    package: Option<String>,
    /// The path of Cargo.toml
    #[arg(long, value_name = "PATH", help_heading = "Cargo options")]
    manifest_path: Option<PathBuf>,
    /// Features to turn on
    #[arg(long, short = 'F', help_heading = "Cargo options")]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long, help_heading = "Cargo options")]
    all_features: bool,
    /// Do not turn on the default features
    #[arg(long, help_heading = "Cargo options")]
    no_default_features: bool,
}

/// The name and the contents of each file, in the order of the names.
type Files = Vec<(OsString, Vec<u8>)>;

/// What cargo built.
struct Library {
    name: String,
    /// What rustc needs to link it into a program.
    link_flags: Vec<String>,
    /// Every build of Wavesmith. A build script may have one of its own, which sees none of the library's kernels.
    wavesmiths: Vec<PathBuf>,
}

fn tool(variable: &str, default: &str) -> Command {
    Command::new(std::env::var_os(variable).unwrap_or_else(|| OsString::from(default)))
}

impl Build {
    pub fn execute(&self, out: &mut impl Write) -> Result<()> {
        let targets = if self.target.is_empty() { vec![Device::open()?.target()] } else { self.target.clone() };
        let mut metadata = MetadataCommand::new();
        if let Some(path) = &self.manifest_path {
            metadata.manifest_path(path);
        }
        let metadata = metadata.no_deps().exec()?;
        self.require_library(&metadata)?;
        let build_directory = PathBuf::from(metadata.target_directory);
        let library = self.build_library()?;
        let (compiled, verdict) = signals::postponed(|| self.compile(&library, &targets, &build_directory))?;
        if compiled.is_empty() {
            return verdict;
        }

        let directory = self.out.clone().unwrap_or_else(|| build_directory.join("wavesmith"));
        std::fs::create_dir_all(&directory).with_context(|| format!("cannot create {}", directory.display()))?;
        let files = Vec::from_iter(compiled.into_iter().map(|(name, bytes)| (directory.join(name), bytes)));
        signals::postponed(|| write_whole(&files))?;
        files.iter().try_for_each(|(path, _)| Ok(writeln!(out, "{}", path.display())?)).and(verdict)
    }

    /// The files to write, and whether the kernels compiled. If they did not, the only files are the dumps of the passes
    /// that ran.
    fn compile(&self, library: &Library, targets: &[Target], build_directory: &Path) -> Result<(Files, Result<()>)> {
        // Not the system's temporary directory, from which programs may be forbidden to run.
        let scratch = tempfile::tempdir_in(build_directory).context("cannot make a temporary directory")?;
        let staged = scratch.path().join("out");
        std::fs::create_dir(&staged)?;
        let verdict = self.compile_kernels(library, targets, scratch.path(), &staged);
        let mut files = Vec::new();
        for entry in std::fs::read_dir(&staged)? {
            let entry = entry?;
            if verdict.is_ok() || entry.path().extension().is_some_and(|extension| extension == "passes") {
                files.push((entry.file_name(), crate::read(&entry.path())?));
            }
        }
        files.sort();
        Ok((files, verdict))
    }

    /// Says the way out of the two mistakes for which cargo's own message does not.
    fn require_library(&self, metadata: &Metadata) -> Result<()> {
        let chosen = match &self.package {
            Some(name) => metadata.packages.iter().filter(|package| *package.name == *name).collect(),
            None => metadata.workspace_default_packages(),
        };
        let has_library = |package: &Package| {
            package
                .targets
                .iter()
                .any(|t| t.is_lib() || t.is_rlib() || t.is_dylib() || t.is_cdylib() || t.is_staticlib())
        };
        match chosen[..] {
            [package] if !has_library(package) => {
                bail!("`{}` has no library; move its kernels to src/lib.rs, where `build` looks for them", package.name)
            }
            [_, _, ..] => {
                let names: Vec<&str> = chosen.iter().map(|package| package.name.as_str()).collect();
                bail!("this is a workspace; choose one of its members with --package: {}", names.join(", "))
            }
            _ => Ok(()),
        }
    }

    fn compile_kernels(&self, library: &Library, targets: &[Target], scratch: &Path, out: &Path) -> Result<()> {
        let emits_passes = self.emit.iter().any(|kind| kind == "passes");
        for wavesmith in &library.wavesmiths {
            let compiled = Command::new(link_builder(library, wavesmith, scratch, emits_passes)?)
                .arg(out)
                .args([&library.name, &(!self.no_bounds_checks).to_string(), &self.emit.join(",")])
                .args(targets.iter().map(Target::to_string))
                .output()?;
            if compiled.status.code() != Some(NO_KERNELS) {
                ensure!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr).trim_end());
                return Ok(());
            }
        }
        bail!("`{}` has no kernels; generic ones count only where `wavesmith::export!` names them", library.name)
    }

    /// A subcommand of cargo, for the chosen package.
    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = tool("CARGO", "cargo");
        cargo.arg(subcommand);
        cargo.args(self.package.iter().flat_map(|package| ["--package", package]));
        cargo.args(self.manifest_path.iter().flat_map(|path| [Path::new("--manifest-path"), path]));
        cargo
    }

    fn build_library(&self) -> Result<Library> {
        let mut cargo = self.cargo("rustc");
        cargo.args(["--lib", "--crate-type=lib", "--message-format=json-render-diagnostics"]);
        cargo.args(self.features.iter().flat_map(|features| ["--features", features]));
        cargo.args(self.all_features.then_some("--all-features"));
        cargo.args(self.no_default_features.then_some("--no-default-features"));
        let mut cargo = cargo.stdout(Stdio::piped()).spawn().context("cannot start cargo")?;

        let mut artifacts = Vec::new();
        let mut link_flags = Vec::new();
        for message in Message::parse_stream(BufReader::new(cargo.stdout.take().context("cargo has no output")?)) {
            match message? {
                Message::CompilerArtifact(artifact) => artifacts.push(artifact),
                Message::BuildScriptExecuted(script) => {
                    link_flags.extend(script.linked_paths.iter().map(|path| format!("-L{path}")));
                }
                _ => {}
            }
        }
        ensure!(cargo.wait()?.success(), "cargo could not build the library");

        // The order says nothing: a dependency's code may be finished after the library's.
        let package = self.cargo("pkgid").output().context("cannot start cargo")?;
        ensure!(package.status.success(), "{}", String::from_utf8_lossy(&package.stderr).trim_end());
        let package = String::from_utf8_lossy(&package.stdout);
        let is_library = |artifact: &&Artifact| artifact.package_id.repr == package.trim() && rlib(artifact).is_ok();
        let library = artifacts.iter().rfind(is_library).context("cargo built no library")?;
        let name = library.target.name.replace('-', "_");
        let wavesmiths = artifacts.iter().filter(|artifact| artifact.target.name == "wavesmith");
        let wavesmiths = wavesmiths.filter_map(|artifact| Some(rlib(artifact).ok()?.to_owned())).collect();
        link_flags.push(format!("--extern=kernels={}", rlib(library)?.display()));
        let directories = artifacts.iter().flat_map(|artifact| &artifact.filenames).filter_map(|file| file.parent());
        link_flags.extend(directories.map(|directory| format!("-Ldependency={directory}")));
        link_flags.sort();
        link_flags.dedup();
        Ok(Library { name, link_flags, wavesmiths })
    }
}

fn rlib(artifact: &Artifact) -> Result<&Path> {
    let file = artifact.filenames.iter().find(|file| file.extension() == Some("rlib"));
    Ok(file.with_context(|| format!("`{}` is not a Rust library", artifact.target.name))?.as_std_path())
}

fn link_builder(library: &Library, wavesmith: &Path, directory: &Path, emits_passes: bool) -> Result<PathBuf> {
    let source = directory.join("builder.rs");
    let program = directory.join("builder").with_extension(std::env::consts::EXE_EXTENSION);
    std::fs::write(&source, include_str!("builder.rs"))?;
    let mut rustc = tool("RUSTC", "rustc");
    // Aborting links with libraries of either panic strategy.
    rustc.args(["--edition=2021", "-Cpanic=abort", "-Cstrip=debuginfo", "-o"]).args([&program, &source]);
    rustc.arg(format!("--extern=wavesmith={}", wavesmith.display()));
    rustc.args(emits_passes.then_some("--cfg=emit_passes"));
    let status = rustc.args(&library.link_flags).status().context("cannot start rustc")?;
    let hint = if emits_passes { "; `--emit passes` needs a `wavesmith` as recent as this command" } else { "" };
    ensure!(status.success(), "rustc could not link `{}` into a program{hint}", library.name);
    Ok(program)
}
