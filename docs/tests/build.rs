//! Finds the pages, so that a new one cannot be forgotten.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let readme = env!("CARGO_PKG_README");
    println!("cargo::rerun-if-changed=..\ncargo::rerun-if-changed={readme}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let mut pages = fs::read_dir("..")?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.push(readme.into());
    pages.sort();
    let mut modules = String::new();
    for page in pages {
        let name = page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace('-', "_");
        fs::write(out.join(format!("{name}.md")), only_rust(&fs::read_to_string(&page)?))?;
        modules += &format!("#[doc = include_str!(\"{name}.md\")]\nmod r#{name} {{}}\n");
    }
    fs::write(out.join("pages.rs"), modules)
}

/// Blanks every line outside the blocks marked `rust`, since rustdoc takes unmarked blocks for Rust too.
fn only_rust(page: &str) -> String {
    let mut inside = false;
    let lines = page.split_inclusive('\n').map(|line| {
        let is_kept = inside || line.trim_start().starts_with("```rust");
        inside = is_kept && line.trim() != "```";
        if is_kept { line } else { "\n" }
    });
    lines.collect()
}
