//! The builds of a kernel that are compared.

use std::path::PathBuf;

use wavesmith::Options;
use wavesmith::prelude::*;
use wavesmith_benches::{Failure, Rounding, Workload};
use wavesmith_testkit::Llvm;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Build {
    /// Wavesmith's, with bounds checks
    Checked,
    /// Wavesmith's, without
    Unchecked,
    /// clang's
    Clang,
}

pub struct Compilers {
    pub llvm: Llvm,
    /// Where clang's builds are kept.
    cache: PathBuf,
    pub clang_version: String,
}

impl Compilers {
    pub fn new(llvm: Llvm, cache: PathBuf) -> Result<Compilers, Failure> {
        let banner = String::from_utf8(llvm.run("clang", &["--version"], &[])?)?;
        Ok(Compilers { llvm, cache, clang_version: banner.lines().next().unwrap_or_default().into() })
    }

    /// Ours is compiled every time, and clang's is kept.
    pub fn compile(
        &self,
        workload: &Workload,
        target: Target,
        build: Build,
        rounding: Rounding,
    ) -> Result<CodeObject, Failure> {
        if build == Build::Clang {
            let bytes = workload.peer(target, rounding).compile_cached(self.llvm, &self.clang_version, &self.cache)?;
            return Ok(CodeObject::from_bytes(bytes)?);
        }
        let options = Options::default().bounds_checks(build == Build::Checked).contract(rounding == Rounding::Fused);
        Ok(workload.kernel.compile_with(target, &options)?)
    }
}
