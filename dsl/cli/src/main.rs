//! `cargo wavesmith`: builds a crate's kernels, and inspects and runs code objects.

mod argument;
mod build;
mod inspect;
mod run;
mod signals;
mod words;

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use clap::{Parser, Subcommand};
use wavesmith::CodeObject;

const ERROR: Style = AnsiColor::Red.on_default().bold();

/// Build, inspect and run AMD GPU code objects
#[derive(Parser)]
#[command(bin_name = "cargo wavesmith", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Build(build::Build),
    Inspect(inspect::Inspect),
    Run(run::Run),
}

fn main() -> ExitCode {
    // Cargo passes the subcommand's name first.
    let words = std::env::args_os().enumerate().filter(|(index, word)| !(*index == 1 && word == "wavesmith"));
    let words = words::close_up_lists(words.map(|(_, word)| word));
    let mut out = anstream::stdout().lock();
    let outcome = match Cli::parse_from(words).command {
        Command::Build(build) => build.execute(&mut out),
        Command::Inspect(inspect) => inspect.execute(&mut out),
        Command::Run(run) => run.execute(&mut out),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            anstream::eprintln!("{ERROR}error{ERROR:#}: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn read_code_object(path: &Path) -> Result<CodeObject> {
    CodeObject::from_bytes(read(path)?).with_context(|| path.display().to_string())
}
