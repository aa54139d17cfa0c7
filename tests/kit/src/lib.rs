//! Outside tools for tests and benchmarks. It depends on no crate of Wavesmith's, so the tests of any may use it.
//!
//! A test starts with `let Some(llvm) = Llvm::find("name") else { return };`. Without the tools it says that it was
//! skipped; with `WAVESMITH_REQUIRE_LLVM` set, as in CI, a missing tool is a failure.

mod allocations;
mod idle_hip;
mod kept_code;

use std::io::Write;
use std::process::{Command, Output};
use std::sync::LazyLock;

pub use allocations::{Allocations, WatchedAllocator};
pub use idle_hip::build_idle_hip;
pub use kept_code::keep_code;

const INCLUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include");
const VERSION: u32 = 22;
const TOOLS: [&str; 9] = [
    "clang",
    "ld.lld",
    "llc",
    "llvm-dwarfdump",
    "llvm-mc",
    "llvm-mca",
    "llvm-objdump",
    "llvm-readelf",
    "llvm-symbolizer",
];

/// One processor for each set of encodings and hazards, in each wave size that Wavesmith compiles for.
pub const FAMILIES: [&str; 14] = [
    "gfx900",
    "gfx904",
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1010",
    "gfx1030",
    "gfx1100",
    "gfx1100:wave64",
    "gfx1151",
    "gfx1201",
    "gfx1201:wave64",
];

/// Proof that LLVM's tools are installed.
#[derive(Clone, Copy, Debug)]
pub struct Llvm(());

impl Llvm {
    /// What [`compile_hip`](Self::compile_hip) always passes to clang.
    pub const HIP_FLAGS: &str = "-x hip --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib -O3 \
        -ffp-contract=off -mcode-object-version=4";

    /// The path of `prelude.h`, which any source for [`compile_hip`](Self::compile_hip) may include by that name.
    pub const HIP_PRELUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/include/prelude.h");

    /// The tools, or `None` after reporting that `test` is skipped.
    pub fn find(test: &str) -> Option<Llvm> {
        static MISSING: LazyLock<Option<&str>> =
            LazyLock::new(|| TOOLS.into_iter().find(|tool| command(tool).arg("--version").output().is_err()));
        let Some(tool) = *MISSING else { return Some(Llvm(())) };
        skip(test, &format!("{tool}-{VERSION} is not installed"));
        None
    }

    /// Runs `tool` on a file that holds `input` and returns its standard output, or its complaints.
    pub fn run(self, tool: &str, args: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
        let output = output_on(tool, args, input);
        if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    }

    /// As [`run`](Self::run), but returns the standard output even if the tool complains of a part of its input.
    pub fn run_past_errors(self, tool: &str, args: &[&str], input: &[u8]) -> Vec<u8> {
        output_on(tool, args, input).stdout
    }

    /// Assembles and links a listing into a code object. `args` go to `llvm-mc`, such as `-mcpu=gfx942`.
    pub fn assemble(self, args: &[&str], listing: &str) -> Result<Vec<u8>, String> {
        let args = [&["-triple=amdgcn-amd-amdhsa", "-filetype=obj"], args].concat();
        let object = self.run("llvm-mc", &args, listing.as_bytes())?;
        self.run("ld.lld", &["-shared", "-o", "-"], &object)
    }

    /// Compiles HIP source into a version 4 code object at `-O3`, without fusing. `args` may override either.
    pub fn compile_hip(self, processor: &str, args: &[&str], source: &str) -> Result<Vec<u8>, String> {
        let output = tempfile::NamedTempFile::new().expect("a temporary file");
        let (arch, path) = (format!("--offload-arch={processor}"), output.path().to_string_lossy());
        let mut flags: Vec<&str> = Llvm::HIP_FLAGS.split_whitespace().collect();
        flags.extend([&arch, "-I", INCLUDE, "-o", &path].iter().chain(args));
        self.run("clang", &flags, source.as_bytes())?;
        let code_object = std::fs::read(output.path()).map_err(|error| error.to_string())?;
        keep_code("clang", &code_object);
        Ok(code_object)
    }
}

/// Reports that `test` cannot run here, or fails it where `WAVESMITH_REQUIRE_LLVM` is set.
pub fn skip(test: &str, reason: &str) {
    assert!(std::env::var_os("WAVESMITH_REQUIRE_LLVM").is_none(), "{test}: {reason}");
    // Not `eprintln!`, whose output the test harness hides.
    let _ = writeln!(std::io::stderr(), "skipped {test}: {reason}");
}

fn output_on(tool: &str, args: &[&str], input: &[u8]) -> Output {
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    file.write_all(input).expect("room for a temporary file");
    command(tool).args(args).arg(file.path()).output().expect("an installed tool starts")
}

fn command(tool: &str) -> Command {
    Command::new(format!("{tool}-{VERSION}"))
}
