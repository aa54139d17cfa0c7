//! rocBLAS's tuned assembly kernels for D = alpha A B + beta C, which its generator Tensile wrote.
//!
//! Each `.co` file has a `.dat` file beside it that says which kernel was fastest at which sizes. The kernels that won
//! at large sizes run here on small ones. Their matrices are column-major, and so are the transposes of ours.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use serde::Deserialize;
use wavesmith_sim::{Dispatch, Estimate, Fault, Gpu, Heap, Module, Options, Profile};

use crate::Runner;
use crate::matrix::{Matrix, Number, upload};

const CUBES: [[u32; 3]; 3] = [[1024; 3], [2048; 3], [4096; 3]];
/// Tensile's names for the types and the chip, the elements' type, and the sizes whose kernels are run.
const LIBRARIES: [(&str, &str, Number, &[[u32; 3]]); 6] = [
    ("SS", "CU104_gfx90a", Number::F32, &CUBES),
    ("DD", "CU104_gfx90a", Number::F64, &CUBES),
    ("HH_HPA", "CU104_gfx90a", Number::F16, &CUBES),
    ("HH_HPA", "gfx1100", Number::F16, &[[256, 4096, 4096], [768, 4096, 4096], [3072, 4096, 4096]]),
    ("SS", "gfx1100", Number::F32, &[[4096; 3]]),
    ("SS", "gfx1030", Number::F32, &[[4096; 3]]),
];
const ALPHA: f64 = 2.0;
const BETA: f64 = -3.0;

#[derive(Deserialize)]
struct Catalogue {
    solutions: Vec<Solution>,
    library: Library,
}

/// A table of tuned sizes, or a choice among such libraries.
#[derive(Deserialize)]
struct Library {
    #[serde(default)]
    rows: Vec<Choice>,
    #[serde(default)]
    table: Vec<Tuned>,
}

#[derive(Deserialize)]
struct Choice {
    library: Library,
}

#[derive(Deserialize)]
struct Tuned {
    /// M, N and K. Some tables have the batch's size before K.
    key: Vec<u64>,
    index: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Solution {
    index: u64,
    name: String,
    problem_type: ProblemType,
    size_mapping: SizeMapping,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProblemType {
    /// If not, each address is that of an array of pointers, with one for each matrix of the batch.
    strided_batched: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SizeMapping {
    work_group: [u32; 3],
    macro_tile: [u32; 3],
    /// The depth of one iteration.
    depth_u: u32,
    /// Groups start at up to this many different depths, which are `1 << stagger_stride_shift` iterations apart.
    stagger_u: u32,
    stagger_stride_shift: u32,
    global_split_u: u32,
    /// Groups are renumbered in blocks of this many along N.
    work_group_mapping: i32,
}

impl Library {
    /// How far the nearest tuned sizes are from `sizes`, and their solution.
    fn nearest(&self, sizes: [u32; 3]) -> Option<(u64, u64)> {
        let distance = |tuned: &Tuned| match tuned.key[..] {
            [m, n, k] | [m, n, 1, k] => {
                let gaps = [m, n, k].into_iter().zip(sizes).map(|(theirs, ours)| theirs.abs_diff(ours.into()));
                Some((gaps.sum(), tuned.index))
            }
            _ => None,
        };
        let nested = self.rows.iter().filter_map(|choice| choice.library.nearest(sizes));
        self.table.iter().filter_map(distance).chain(nested).min()
    }
}

pub fn run_all(directory: &Path, runner: &mut Runner) {
    for (types, chip, number, tuned_sizes) in LIBRARIES {
        let stem = stem(directory, types, chip);
        for &tuned_for in tuned_sizes {
            for form in ["whole", "ragged"] {
                let name = format!("rocblas {types} {} {} {form}", chip.trim_start_matches("CU104_"), tuned_for[0]);
                runner.case(&name, |options| run(&stem, number, tuned_for, form == "ragged", options));
            }
        }
    }
}

fn read(stem: &Path, extension: &str) -> Result<Vec<u8>> {
    let path = stem.with_extension(extension);
    std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

fn stem(directory: &Path, types: &str, chip: &str) -> PathBuf {
    directory.join(format!("TensileLibrary_Type_{types}_Contraction_l_Ailk_Bljk_Cijk_Dijk_{chip}"))
}

/// The solution that was fastest at the sizes nearest to `sizes`.
fn solution(stem: &Path, sizes: [u32; 3]) -> Result<Solution> {
    let catalogue: Catalogue = rmp_serde::from_slice(&read(stem, "dat")?).context("the .dat file is not Tensile's")?;
    let (_, index) = catalogue.library.nearest(sizes).context("the .dat file has no tuned sizes")?;
    let solution = catalogue.solutions.into_iter().find(|solution| solution.index == index);
    let solution = solution.context("the .dat file lacks the solution that it names")?;
    let splits = solution.size_mapping.global_split_u > 1;
    ensure!(!splits, "{} splits K among groups, which needs a second kernel", solution.name);
    Ok(solution)
}

/// A product that `is_ragged` ends inside a tile along all three sides, so the descriptors must cut its accesses off.
fn run(stem: &Path, number: Number, tuned_for: [u32; 3], is_ragged: bool, options: &Options) -> Result<String> {
    let solution = solution(stem, tuned_for)?;
    let mapping = &solution.size_mapping;
    let [tile_m, tile_n, _] = mapping.macro_tile;
    let shortfall = if is_ragged { 8 } else { 0 };
    let [m, n, k] = [2 * tile_m, 2 * tile_n, 8 * mapping.depth_u].map(|size| size - shortfall);
    let mut random = Rng::with_seed(1);
    let a = Matrix::random(k, m, &mut random);
    let b = Matrix::random(n, k, &mut random);
    let c = Matrix::random(n, m, &mut random);
    let heap = Heap::new();
    let d = Matrix::random(n, m, &mut random).upload(number, &heap)?;
    let addresses = [a.upload(number, &heap)?, b.upload(number, &heap)?, c.upload(number, &heap)?, d];
    let problem = Problem { sizes: [m, n, k], addresses, number, alpha: ALPHA, beta: BETA, mapping };
    let profile = launch(stem, &solution, problem, &heap, options)?;
    b.times(&a).scale_and_add(ALPHA, &c, BETA).check(number, d, &heap)?;
    Ok(format!("{m} x {n} x {k} in tiles of {tile_m} x {tile_n}, {} wave instructions", profile.instructions))
}

/// Estimates the plain product of `sizes` on `gpu`, with the kernel that was tuned for it. `types` and `chip` are
/// Tensile's names, such as `SS` and `gfx1030`.
pub fn estimate(directory: &Path, types: &str, chip: &str, sizes: [u32; 3], gpu: Gpu) -> Result<Estimate> {
    let library = LIBRARIES.iter().find(|library| library.0 == types);
    let &(_, _, number, _) = library.with_context(|| format!("the types `{types}` are not known"))?;
    let stem = stem(directory, types, chip);
    let solution = solution(&stem, sizes)?;
    let heap = Heap::new();
    let [m, n, k] = sizes.map(u64::from);
    let zeros = |elements: u64| heap.allocate(elements * number.encode(0.0).len() as u64);
    let addresses = [zeros(m * k)?, zeros(k * n)?, zeros(m * n)?, zeros(m * n)?];
    let problem = Problem { sizes, addresses, number, alpha: 1.0, beta: 0.0, mapping: &solution.size_mapping };
    let mut options = Options::default();
    options.gpu = Some(gpu);
    options.estimate_only = true;
    Ok(launch(&stem, &solution, problem, &heap, &options)?.estimate().clone())
}

fn launch(stem: &Path, solution: &Solution, mut problem: Problem, heap: &Heap, options: &Options) -> Result<Profile> {
    if !solution.problem_type.strided_batched {
        for address in &mut problem.addresses {
            *address = upload(&address.to_le_bytes(), heap)?;
        }
    }
    let module = Module::load(&read(stem, "co")?, heap)?;
    let kernel = module.object().kernels().iter().find(|kernel| kernel.metadata.name == solution.name);
    let kernel = &kernel.context("the .co file lacks the kernel that the .dat file names")?.metadata;
    let mut arguments = vec![0; kernel.kernarg_segment_size as usize];
    for argument in &kernel.args {
        let value = problem.argument(argument.name.as_deref().unwrap_or_default())?;
        ensure!(value.len() == argument.size as usize, "the argument {:?} has another size", argument.name);
        arguments[argument.offset as usize..][..value.len()].copy_from_slice(&value);
    }
    let dispatch = Dispatch {
        kernel: &kernel.name,
        groups: problem.groups(),
        group_size: [problem.mapping.work_group.iter().product(), 1, 1],
        arguments: &arguments,
        dynamic_shared_bytes: 0,
    };
    // A kernel's name has some 600 letters.
    let shorten = |mut fault: Fault| {
        fault.kernel = format!("solution {}", solution.index);
        fault
    };
    Ok(module.dispatch(heap, &dispatch, options).map_err(shorten)?)
}

struct Problem<'a> {
    sizes: [u32; 3],
    /// Of A, B, C and D.
    addresses: [u64; 4],
    number: Number,
    alpha: f64,
    beta: f64,
    mapping: &'a SizeMapping,
}

impl Problem<'_> {
    fn groups(&self) -> [u32; 3] {
        let [along_m, along_n] = [0, 1].map(|axis| self.sizes[axis].div_ceil(self.mapping.macro_tile[axis]));
        [along_m, along_n, 1]
    }

    /// The bytes of the argument `name`, as Tensile's host code computes it.
    fn argument(&self, name: &str) -> Result<Vec<u8>> {
        let [m, n, k] = self.sizes;
        let [a, b, c, d] = self.addresses;
        let [along_m, along_n, _] = self.groups();
        let block = self.mapping.work_group_mapping.unsigned_abs().max(1);
        let last_block = (along_n - 1) % block + 1;
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let long = |value: u64| value.to_le_bytes().into();
        let scalar = |value: f64| if self.number == Number::F64 { Number::F64 } else { Number::F32 }.encode(value);
        Ok(match name {
            "Tensor2dSizeA" => long((m * k).into()),
            "Tensor2dSizeB" => long((k * n).into()),
            "AddressA" => long(a),
            "AddressB" => long(b),
            "AddressC" => long(c),
            "AddressD" => long(d),
            "OffsetA" | "OffsetB" | "OffsetC" | "OffsetD" => long(0),
            "Alpha" => scalar(self.alpha),
            "Beta" => scalar(self.beta),
            "StridesA" => words(&[m, m * k]),
            "StridesB" => words(&[k, k * n]),
            "StridesC" | "StridesD" => words(&[m, m * n]),
            "SizesFree" => words(&[m, n, 1]),
            "SizesSum" => words(&[k]),
            "OrigStaggerUIter" => words(&[self.stagger_mask()]),
            "NumWorkGroups0" => words(&[along_m]),
            "NumWorkGroups1" => words(&[along_n]),
            "NumFullBlocks" => words(&[along_n / block]),
            "WgmRemainder1" => words(&[last_block]),
            "MagicNumberWgmRemainder1" => words(&[(1 << 31) / last_block + 1]),
            _ => bail!("the kernel has an argument `{name}`, whose meaning is not known"),
        })
    }

    /// One less than the number of starting depths: the largest power of two that the loop has room for.
    fn stagger_mask(&self) -> u32 {
        let room = (self.sizes[2] / self.mapping.depth_u) >> self.mapping.stagger_stride_shift;
        (1 << self.mapping.stagger_u.min(room).checked_ilog2().unwrap_or(0)) - 1
    }
}
