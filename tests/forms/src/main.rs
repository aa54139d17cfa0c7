//! `forms DIRECTORY`: lists the instruction forms that Wavesmith emits and clang does not. Hardware has run clang's.
//!
//! `.ci/forms` fills the directory with code objects, in folders that say where each came from:
//!
//! | Folder | Holds |
//! |---|---|
//! | `clang` | what the tests had clang compile |
//! | `judged` | our code that the tests gave to LLVM's judges, the fuzzer's included |
//! | `launched` | what the tests of self-check launched on the stand-in |
//!
//! This program adds clang's builds of the benchmark's peers and of `idioms.hip`, in the folder `peers`.

mod form;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Error, Result, ensure};
use wavesmith_hsaco::CodeObject;
use wavesmith_isa::{Decoded, Features, Generation, Target, decode};
use wavesmith_testkit::Llvm;

/// Our code for each is compared with clang's for any processor of the same [`family`].
const PROCESSORS: [&str; 5] = ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];
const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../benches/corpus");
const IDIOMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/idioms.hip");

/// The forms that were seen for each target.
#[derive(Default)]
struct Seen(BTreeMap<Target, BTreeSet<String>>);

fn main() -> Result<()> {
    let directory = PathBuf::from(env::args_os().nth(1).context("usage: forms DIRECTORY")?);
    compile_peers(&directory.join("peers"))?;
    let clang = Seen::read(&directory, &["clang", "peers"], |_| true)?;
    let ours = Seen::read(&directory, &["judged", "launched"], is_ours)?;
    let launched = Seen::read(&directory, &["launched"], is_ours)?;

    // For each form, the processors on which a kernel of self-check has it, and those on which none does.
    let mut rows: BTreeMap<&str, [Vec<&str>; 2]> = BTreeMap::new();
    for processor in PROCESSORS {
        let own_family = family(processor.parse()?);
        let theirs = clang.union(|target| family(target) == own_family);
        let checked = launched.union(|target| target.processor() == processor);
        ensure!(!checked.is_empty(), "nothing was launched on {processor}");
        for form in ours.union(|target| target.processor() == processor).difference(&theirs) {
            rows.entry(form).or_default()[usize::from(!checked.contains(form))].push(processor);
        }
    }
    println!("| Form | In self-check on | Not in self-check on |\n|---|---|---|");
    for (form, [checked, unchecked]) in rows {
        println!("| {form} | {} | {} |", checked.join(" "), unchecked.join(" "));
    }
    Ok(())
}

/// Processors of one family have the same encodings, hazards and cache bits, near enough.
fn family(target: Target) -> (Generation, bool) {
    (target.chip().generation(), target.chip().has(Features::CDNA3))
}

/// Only Wavesmith's files list their atomic instructions.
fn is_ours(object: &CodeObject) -> bool {
    object.kernels().iter().any(|kernel| object.lists_as_atomic(kernel.entry).is_some())
}

/// Compiles those that `folder` lacks, or that have changed.
fn compile_peers(folder: &Path) -> Result<()> {
    let llvm = Llvm::find("forms").context("LLVM's tools are needed")?;
    let mut sources = vec![PathBuf::from(IDIOMS)];
    for suite in files_in(Path::new(CORPUS))?.into_iter().filter(|path| path.is_dir()) {
        sources.extend(files_in(&suite)?.into_iter().filter(|path| path.extension() == Some("hip".as_ref())));
    }
    fs::create_dir_all(folder)?;
    for source in sources {
        let name = source.file_stem().unwrap_or_default().display();
        for processor in PROCESSORS {
            let path = folder.join(format!("{name}-{processor}.hsaco"));
            if !path.exists() || path.metadata()?.modified()? < source.metadata()?.modified()? {
                let flags = ["-ffp-contract=fast", "-mcode-object-version=6"];
                let include = format!("#include \"{}\"", source.display());
                fs::write(path, llvm.compile_hip(processor, &flags, &include).map_err(Error::msg)?)?;
            }
        }
    }
    Ok(())
}

fn encode(Decoded { inst, second, .. }: &Decoded, target: Target) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    match second {
        Some(second) => inst.encode_pair(second, target, &mut bytes).ok()?,
        None => inst.encode(target, &mut bytes).ok()?,
    }
    Some(bytes)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    entries.map(|entry| Ok(entry?.path())).collect()
}

impl Seen {
    /// Files that are no code objects for a supported processor are left out: some tests make those on purpose.
    fn read(directory: &Path, folders: &[&str], is_wanted: fn(&CodeObject) -> bool) -> Result<Seen> {
        let mut seen = Seen::default();
        for folder in folders {
            for path in files_in(&directory.join(folder))? {
                if let Some(object) = CodeObject::read(&fs::read(path)?).ok().filter(is_wanted) {
                    seen.add(&object);
                }
            }
        }
        Ok(seen)
    }

    /// A kernel is read up to the first instruction that the decoder does not know. One that we would encode with other
    /// bits does not count.
    fn add(&mut self, object: &CodeObject) {
        for kernel in object.kernels() {
            let forms = self.0.entry(kernel.target).or_default();
            let size = object.symbol(&kernel.metadata.name).map_or(0, |symbol| symbol.size);
            let mut code = object.contents(kernel.entry, size);
            while let Ok(decoded) = decode(code, kernel.target) {
                let (bytes, rest) = code.split_at(decoded.size);
                if encode(&decoded, kernel.target).is_some_and(|ours| ours == bytes) {
                    forms.extend(form::forms(&decoded, kernel.target));
                }
                code = rest;
            }
        }
    }

    fn union(&self, is_wanted: impl Fn(Target) -> bool) -> BTreeSet<&str> {
        let sets = self.0.iter().filter(|&(&target, _)| is_wanted(target));
        sets.flat_map(|(_, forms)| forms).map(String::as_str).collect()
    }
}
