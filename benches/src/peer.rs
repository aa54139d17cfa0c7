//! clang's builds of the HIP kernels in `corpus/`.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use wavesmith::prelude::*;
use wavesmith_testkit::Llvm;

use crate::{Failure, Rounding};

/// One run of clang.
pub struct Peer {
    /// `None` stands for an empty file.
    file: Option<PathBuf>,
    target: Target,
    rounding: Rounding,
}

impl Peer {
    pub(crate) fn new(file: PathBuf, target: Target, rounding: Rounding) -> Peer {
        Peer { file: Some(file), target, rounding }
    }

    /// The run that shows what clang takes to start.
    pub fn empty(target: Target) -> Peer {
        Peer { file: None, target, rounding: Rounding::Exact }
    }

    /// The code object.
    pub fn compile(&self, llvm: Llvm) -> Result<Vec<u8>, Failure> {
        let source = self.file.as_ref().map_or(String::new(), |file| format!("#include \"{}\"", file.display()));
        Ok(llvm.compile_hip(self.target.processor(), &self.flags()?, &source)?)
    }

    /// As [`compile`](Self::compile), but kept in `directory` for as long as the sources, the flags and clang's
    /// `version` stay the same.
    pub fn compile_cached(&self, llvm: Llvm, version: &str, directory: &Path) -> Result<Vec<u8>, Failure> {
        let mut key = DefaultHasher::new();
        (version, Llvm::HIP_FLAGS, self.flags()?, self.target.processor()).hash(&mut key);
        for file in self.sources()? {
            fs::read(file)?.hash(&mut key);
        }
        let path = directory.join(format!("{:016x}.hsaco", key.finish()));
        if !path.exists() {
            fs::create_dir_all(directory)?;
            CodeObject::from_bytes(self.compile(llvm)?)?.write(&path)?;
        }
        Ok(fs::read(path)?)
    }

    /// The file and the headers that it may include: the prelude, and those of its suite and of the corpus.
    fn sources(&self) -> Result<BTreeSet<PathBuf>, Failure> {
        let mut sources = BTreeSet::from([PathBuf::from(Llvm::HIP_PRELUDE)]);
        sources.extend(self.file.clone());
        for folder in self.file.iter().flat_map(|file| file.ancestors().skip(1).take(2)) {
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                if path.extension().is_some_and(|extension| extension == "h") {
                    sources.insert(path);
                }
            }
        }
        Ok(sources)
    }

    fn flags(&self) -> Result<Vec<&'static str>, Failure> {
        let source = self.file.as_ref().map(fs::read_to_string).transpose()?;
        // This version is clang's default. It passes the launch's sizes as hidden arguments, but ROCm 5 cannot load it.
        let needs_sizes = source.is_some_and(|source| !source.contains("#define GROUP_X"));
        let version = needs_sizes.then_some("-mcode-object-version=6");
        let wide = (self.target.wave_size() == 64).then_some("-mwavefrontsize64");
        let fused = (self.rounding == Rounding::Fused).then_some("-ffp-contract=fast");
        // Without an id for the compilation unit, the same code is the same bytes.
        Ok([Some("-fuse-cuid=none"), version, wide, fused].into_iter().flatten().collect())
    }
}
