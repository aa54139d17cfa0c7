//! The program that `build` links with a user's library. It is not a module of this crate, and it keeps to the public
//! interface because it meets every release of Wavesmith. `--emit passes` needs the hidden interface, so that part is
//! compiled only when it is asked for.
//!
//! Usage: `builder DIRECTORY CRATE BOUNDS_CHECKS KIND,KIND.. TARGET..`

extern crate kernels as _;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use wavesmith::{CodeObject, Kernel, Options};

/// `build.rs` knows this status too.
const NO_KERNELS: u8 = 3;

fn main() -> ExitCode {
    build().unwrap_or_else(|error| {
        eprintln!("{error}");
        ExitCode::FAILURE
    })
}

fn build() -> Result<ExitCode, Box<dyn Error>> {
    let directory = PathBuf::from(std::env::args_os().nth(1).ok_or("no directory")?);
    let words: Vec<String> = std::env::args_os().skip(2).map(|word| word.to_string_lossy().into()).collect();
    let [name, bounds_checks, kinds, targets @ ..] = &words[..] else { return Err("too few arguments".into()) };
    let kernels = Kernel::all_in(name);
    let options = Options::default().bounds_checks(bounds_checks.parse()?);
    if kernels.is_empty() {
        return Ok(NO_KERNELS.into());
    }
    for target in targets {
        // First, so that the passes of a kernel that is refused can be seen.
        #[cfg(emit_passes)]
        std::fs::write(
            directory.join(format!("{name}.{target}.passes")),
            wavesmith::__private::dump_passes(&kernels, target.parse()?, &options),
        )?;
        let code =
            CodeObject::compile(&kernels, target.parse()?, &options).map_err(|error| format!("{target}: {error}"))?;
        for kind in kinds.split(',') {
            let (extension, bytes) = match kind {
                "hsaco" => ("hsaco", code.bytes().to_vec()),
                "asm" => ("s", code.assembly().into()),
                "header" => ("h", code.c_header(name).into()),
                "passes" => continue,
                _ => {
                    let functions = kernels.iter().map(|kernel| kernel.ir_with(&options));
                    ("ir", functions.collect::<Result<Vec<_>, _>>()?.join("\n").into())
                }
            };
            std::fs::write(directory.join(format!("{name}.{target}.{extension}")), bytes)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
