//! Figures that are kept between runs, so that only code which has changed is simulated again.
//!
//! Making the inputs is itself slow, so the sources that make them stand for them in a key, as the simulator's sources
//! stand for the simulator.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use wavesmith::__private::write_whole;
use wavesmith_benches::{Failure, Workload};

use crate::run::Run;

/// Which sources must be unchanged for a figure to be used again, beside those of its own kernel.
#[derive(Clone, Copy)]
pub enum Sources {
    /// The time model and the benchmark's own code.
    Nearest,
    /// Also the rest of the simulator, the instruction table and the whole corpus.
    All,
}

pub struct Cache {
    directory: PathBuf,
    /// Has been given the sources that all keys share.
    common: DefaultHasher,
}

impl Cache {
    pub fn open(directory: &Path, sources: Sources) -> Result<Cache, Failure> {
        let paths = match sources {
            Sources::Nearest => ["../runtime-shim/sim/src/timing", "corpus/sums.rs"].as_slice(),
            Sources::All => &["../runtime-shim/sim/src", "../backend/isa/src", "corpus"],
        };
        let mut common = DefaultHasher::new();
        for path in paths.iter().chain(&["src", "benches/against_clang/run.rs"]) {
            hash_contents(&Path::new(env!("CARGO_MANIFEST_DIR")).join(path), &mut common)?;
        }
        fs::create_dir_all(directory)?;
        Ok(Cache { directory: directory.into(), common })
    }

    /// The figures that were kept for `build` of the workload's kernel, or else those from `measure`.
    pub fn run(
        &self,
        workload: &Workload,
        build: impl Hash,
        measure: impl FnOnce() -> Result<Run, Failure>,
    ) -> Result<Run, Failure> {
        let mut key = self.common.clone();
        build.hash(&mut key);
        hash_contents(&workload.peer_file().with_extension("rs"), &mut key)?;
        hash_contents(&workload.suite.directory().join("mod.rs"), &mut key)?;
        let path = self.directory.join(format!("{:016x}.json", key.finish()));
        if let Some(run) = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(run);
        }
        let run = measure()?;
        write_whole(&[(path, serde_json::to_vec(&run)?)])?;
        Ok(run)
    }
}

/// Hashes a file, or all files under a folder.
fn hash_contents(path: &Path, hasher: &mut DefaultHasher) -> Result<(), Failure> {
    if !path.is_dir() {
        fs::read(path).map_err(|why| format!("{}: {why}", path.display()))?.hash(hasher);
        return Ok(());
    }
    let mut paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, Failure>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash_contents(path, hasher))
}
