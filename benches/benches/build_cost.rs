//! What `#[kernel]` adds to a user's debug build, for kernels of 100 and of 1,000 statements.
//!
//! It builds a crate of its own with Cargo's default profile, with and without the attribute.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use wavesmith_benches::clock::children_time;

const RUNS: usize = 3;

/// A program whose function `k` mixes arithmetic, indexing, branches, calls and methods.
fn program(statements: usize, is_kernel: bool) -> String {
    let mut body = String::new();
    for index in 1..=statements {
        let last = format!("v{}", index - 1);
        let value = match index % 4 {
            0 => format!("{last} * 1.5 + x[i + {index}]"),
            1 => format!("if {last} > 0.0 {{ {last}.sqrt() }} else {{ -{last} }}"),
            2 => format!("mix({last}, (n / {index}) as f32)"),
            _ => format!("{last}.mul_add(0.5, y[i]).abs()"),
        };
        writeln!(body, "    let v{index} = {value};").expect("a string takes any text");
    }
    let (attribute, staged) = if is_kernel { ("#[kernel]", "std::hint::black_box(k::kernel());") } else { ("", "") };
    format!(
        "use wavesmith::prelude::*;
        #[device] fn mix(a: f32, b: f32) -> f32 {{ a * b + 1.0 }}
        #[kernel] fn other() {{}}
        {attribute} fn k(x: &[f32], y: &mut [f32], n: usize) {{
            let i = global_id().x;
            let v0 = x[i];
            {body}
            y[i] = v{statements};
        }}
        fn main() {{ {staged} std::hint::black_box((other::kernel(), k as fn(_, _, _))); }}"
    )
}

/// The seconds that the quickest of a few builds takes.
fn build(directory: &Path, program: &str) -> io::Result<f64> {
    let mut quickest = Duration::MAX;
    for _ in 0..RUNS {
        fs::write(directory.join("src/main.rs"), program)?;
        let start = children_time();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--target-dir", "target"]).env("CARGO_INCREMENTAL", "0");
        if !cargo.current_dir(directory).status()?.success() {
            return Err(io::Error::other("the generated crate does not build"));
        }
        quickest = quickest.min(children_time() - start);
    }
    Ok(quickest.as_secs_f64())
}

fn main() -> io::Result<()> {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("build_cost");
    fs::create_dir_all(directory.join("src"))?;
    fs::copy(workspace.join("Cargo.lock"), directory.join("Cargo.lock"))?;
    let manifest = format!(
        "[package]\nname = \"build_cost\"\nedition = \"2024\"\n[workspace]\n[dependencies]\nwavesmith.path = {:?}\n",
        workspace.join("dsl")
    );
    fs::write(directory.join("Cargo.toml"), manifest)?;

    println!("| Statements | Plain function | `#[kernel]` | Added |\n|--:|--:|--:|--:|");
    for statements in [100, 1000] {
        let plain = build(&directory, &program(statements, false))?;
        let kernel = build(&directory, &program(statements, true))?;
        println!("| {statements} | {plain:.2} s | {kernel:.2} s | {:.2} s |", kernel - plain);
    }
    Ok(())
}
