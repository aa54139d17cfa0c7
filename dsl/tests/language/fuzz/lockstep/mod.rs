//! Kernels whose work-items cooperate through shared memory, atomics and wave operations.
//!
//! The host cannot run these, so the judge is [`model`], which interprets the generator's own tree.

mod expressions;
mod generator;
mod memory;
mod model;
mod print;
mod tree;
mod value;
mod waves;

use wavesmith::Target;

use self::tree::Kernel;
use super::driver::Case;

/// Each family, in each wave size that it supports.
const TARGETS: [&str; 9] =
    ["gfx900", "gfx1030", "gfx90a", "gfx1100", "gfx942", "gfx1201", "gfx1100:wave64", "gfx1201:wave64", "gfx1010"];

/// A kernel and what it is launched with.
#[derive(Clone)]
pub struct Program {
    kernel: Kernel,
    target: &'static str,
    launch: Launch,
}

#[derive(Clone)]
struct Launch {
    /// The kernel's argument of that name.
    uniform: u32,
    /// For each work-item, a number for each of the kernel's variables.
    rows: Vec<u64>,
    /// What the global array starts with, before a cast to its type.
    global: Vec<u64>,
}

/// Numbers of every magnitude, some of them negative when cast.
fn numbers(random: &mut fastrand::Rng, count: usize) -> Vec<u64> {
    let number = |_| {
        let magnitude = random.u64(..) >> random.choice([0, 0, 30, 40, 58]).unwrap();
        if random.u8(..4) == 0 { !magnitude } else { magnitude }
    };
    (0..count).map(number).collect()
}

/// The numbers in a string literal, which costs rustc far less than an array.
fn literal(numbers: &[u64]) -> String {
    format!("{:?}", Vec::from_iter(numbers.iter().map(u64::to_string)).join(" "))
}

impl Case for Program {
    const NAME: &str = "lockstep";
    const SUPPORT: &str = include_str!("support.rs");
    const BATCH: usize = 200;

    fn new(seed: u64) -> Program {
        let mut random = fastrand::Rng::with_seed(seed);
        let kernel = generator::kernel(random.fork());
        let items = kernel.groups * kernel.group_size;
        let launch = Launch {
            uniform: random.u32(..),
            rows: numbers(&mut random, items * kernel.variables.len()),
            global: numbers(&mut random, items),
        };
        Program { kernel, target: TARGETS[seed as usize % TARGETS.len()], launch }
    }

    fn source(&self) -> String {
        let Program { kernel, target, launch } = self;
        let wave_size = target.parse::<Target>().unwrap().wave_size() as usize;
        let expected = model::run(kernel, launch, wave_size);
        format!(
            "{items}\npub fn run() -> Result<(), Problem> {{\n\
             let test = Test {{\ntarget: {target:?},\ngrid: Grid::new({groups}, {group_size}),\nuniform: {uniform},\n\
             panics: {panics},\nrows: [{rows},\n{rows_after}],\nglobal: [{global},\n{global_after}],\n}};\n\
             test.run::<{element}>(|device, grid, uniform, rows, m0| case::launch(device, grid, uniform, rows, m0))\n}}\n",
            items = print::items(kernel),
            groups = kernel.groups,
            group_size = kernel.group_size,
            uniform = launch.uniform,
            panics = expected.panics,
            rows = literal(&launch.rows),
            rows_after = literal(&expected.rows),
            global = literal(&launch.global),
            global_after = literal(&expected.global),
            element = kernel.arrays[0].ty,
        )
    }

    fn parts(&self) -> Vec<usize> {
        let mut parts = Vec::new();
        self.kernel.clone().retain(|part| {
            parts.push(part);
            true
        });
        parts
    }

    fn without(&self, parts: &[usize]) -> Program {
        let mut program = self.clone();
        program.kernel.retain(|part| !parts.contains(&part));
        program
    }
}
