//! Random kernels, and the files of those that once failed. `docs/fuzzing.md` says how to run them at length.

mod case;
mod compare;
mod extremes;
mod generate;
mod plan;
mod pressure;
mod skipping;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::str::FromStr;

use fastrand::Rng;
use wavesmith_backend::{Options, compile};
use wavesmith_isa::{Class, Decoded, Target, decode};
use wavesmith_judge::judge_hazards;
use wavesmith_testkit::FAMILIES;
use wavesmith_testkit::Llvm;

use crate::values::pick;
use case::Case;
use compare::{Mismatch, Setup, Verdict, compare};
use generate::generate;
use plan::{Features, Plan};

const KERNELS_IN_CI: u64 = 250;
const KERNELS_JUDGED_IN_CI: u64 = 60;

pub fn setting<T: FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(format!("WAVESMITH_FUZZ_{name}")).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("WAVESMITH_FUZZ_{name} cannot be `{text}`")))
}

fn targets() -> Vec<Target> {
    setting("TARGETS").unwrap_or(FAMILIES.join(",")).split(',').map(|name| name.parse().unwrap()).collect()
}

fn simulates() -> bool {
    setting("SIMULATE").unwrap_or(true)
}

pub fn random_kernel(seed: u64, target: Target) -> wavesmith_backend::ir::Function {
    generate(&Plan::new(seed, Features::of(target))).function
}

fn setup_for(seed: u64, targets: &[Target]) -> Setup {
    let random = &mut Rng::with_seed(!seed);
    let simulate = simulates();
    Setup {
        target: targets[seed as usize % targets.len()],
        optimize: random.u8(..3) != 0 || !simulate,
        skip: &[],
        budgets: [random.u32(24..48), random.u32(24..64), random.u32(..32)]
            .map(|budget| (random.u8(..4) == 0).then_some(budget)),
        skew: pick(random, &[-1, 0, 1]),
        audit_checks: random.u8(..3) == 0,
        spill: random.bool(),
        simulate,
        thorough: seed < KERNELS_IN_CI,
    }
}

/// Shrinks a failing kernel into a file, and says where that is.
fn report(seed: u64, plan: Plan, setup: Setup, mismatch: Mismatch) -> String {
    let thorough = Setup { thorough: true, ..setup };
    let (setup, mismatch) = compare(&generate(&plan), thorough).err().map_or((setup, mismatch), |it| (thorough, it));
    let failure = |case: &Case| compare(case, setup).err().filter(|other| other.kind() == mismatch.kind());
    let small = generate(&plan.shrink(|plan| failure(&generate(plan)).is_some()));
    let failing = [small.without_dead_code(), small].into_iter().find_map(|case| Some((failure(&case)?, case)));
    let (mismatch, case) = failing.expect("a failure repeats");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}.ir"));
    let summary = format!("{mismatch}\n{setup:?}");
    std::fs::write(&path, format!("// {}\n{case}", summary.replace('\n', "\n// "))).unwrap();
    format!("{}\n{summary}", path.display())
}

#[test]
fn random_kernels_keep_their_meaning() {
    let first = setting("SEED").unwrap_or(0);
    let count = setting("COUNT").unwrap_or(KERNELS_IN_CI);
    let without: String = setting("WITHOUT").unwrap_or_default();
    let named = |name: &str| Features::from_name(&name.to_uppercase()).unwrap_or_else(|| panic!("no feature `{name}`"));
    let allowed = !without.split_terminator(',').map(named).collect::<Features>();
    let targets = targets();
    let most_statements = setting("STATEMENTS").unwrap_or(usize::MAX);
    let (mut failures, mut refused) = (BTreeMap::<String, Vec<u64>>::new(), 0);
    for seed in first..first + count {
        let setup = setup_for(seed, &targets);
        let plan = Plan::within(seed, allowed & Features::of(setup.target), most_statements);
        match compare(&generate(&plan), setup) {
            Ok(Verdict::Agrees) => {}
            Ok(Verdict::Refused) => refused += 1,
            Err(mismatch) => {
                let kinds = failures.len();
                let seeds = failures.entry(mismatch.kind()).or_default();
                seeds.push(seed);
                if kinds < 6 && seeds.len() <= setting("SHRINK").unwrap_or(1) {
                    // Not `eprintln!`, which the harness holds back until the end.
                    writeln!(std::io::stderr(), "\n{}", report(seed, plan, setup, mismatch)).unwrap();
                }
            }
        }
    }
    println!("{count} kernels, of which {refused} needed more registers than they were given");
    let describe = |(kind, seeds): (&String, &Vec<u64>)| {
        format!("\n{} like `{kind}`, from seeds {:?}", seeds.len(), &seeds[..seeds.len().min(8)])
    };
    assert!(failures.is_empty(), "{}", failures.iter().map(describe).collect::<String>());
    assert!(refused <= 2 + count / 8, "{refused} of {count} kernels were refused");
}

#[test]
fn kept_cases_keep_their_meaning() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let every_file = || std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    let mut failures = String::new();
    for path in setting("FILE").map_or_else(every_file, |path: std::path::PathBuf| vec![path]) {
        let case: Case = std::fs::read_to_string(&path).unwrap().parse().unwrap();
        let suits = |&target: &Target| !case.has_images() || Features::of(target).contains(Features::IMAGES);
        for (target, variant) in
            targets().into_iter().filter(suits).flat_map(|target| (0..6).map(move |variant| (target, variant)))
        {
            let vectors = if variant == 5 { Some(16) } else { matches!(variant, 2 | 3).then_some(24) };
            let budgets = [(variant == 2).then_some(24), vectors, (variant == 5).then_some(4)];
            let setup = Setup {
                target,
                optimize: variant != 0,
                audit_checks: variant == 4,
                skip: &[],
                budgets,
                spill: variant == 5,
                skew: variant % 3 - 1,
                simulate: simulates(),
                thorough: true,
            };
            match compare(&case, setup) {
                Ok(Verdict::Refused) if budgets == [None; 3] => {
                    failures += &format!("\n{} was refused\n{setup:?}", path.display())
                }
                Ok(_) => {}
                Err(mismatch) => failures += &format!("\n{}: {mismatch}\n{setup:?}", path.display()),
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn llvm_adds_no_wait_to_random_kernels() {
    let Some(llvm) = Llvm::find("llvm_adds_no_wait_to_random_kernels") else { return };
    let first = setting("SEED").unwrap_or(0);
    let count = setting("COUNT").unwrap_or(KERNELS_JUDGED_IN_CI);
    let targets = targets();
    let mut failures = String::new();
    for (index, &target) in targets.iter().enumerate() {
        let kernel = |seed: u64| {
            let mut function = generate(&Plan::new(seed, Features::of(target))).function;
            function.signature.name = format!("seed_{seed}");
            function
        };
        let seeds = (first..first + count).filter(|seed| *seed as usize % targets.len() == index);
        let code_object = compile(seeds.map(kernel).collect(), target, &Options::default()).unwrap();
        if let Err(complaints) = judge_hazards(llvm, &code_object) {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("judged-{index}.hsaco"));
            std::fs::write(&path, code_object).unwrap();
            failures += &format!("\n{}: {complaints}", path.display());
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

/// The erratum `ScalarLoadReplay`. LLVM avoids it when it selects instructions, so its hazard passes do not judge it.
#[test]
fn no_wide_scalar_load_overwrites_its_address() {
    let target: Target = "gfx942".parse().unwrap();
    let mut wide_loads = 0;
    for seed in 0..30 {
        let bytes = compile(vec![random_kernel(seed, target)], target, &Options::default()).unwrap();
        let object = wavesmith_hsaco::CodeObject::read(&bytes).unwrap();
        let mut code = object.contents(object.kernels()[0].entry, u64::MAX);
        while let Ok(Decoded { inst, size, .. }) = decode(code, target) {
            if inst.op.class() == Class::ScalarLoad
                && let Some(result) = inst.defs[0].reg().filter(|result| result.dwords > 1)
            {
                let overlaps = inst.srcs.iter().filter_map(|source| source.reg()).any(|reg| reg.overlaps(result));
                assert!(!overlaps, "seed {seed}: {}", inst.display(target));
                wide_loads += 1;
            }
            code = &code[size..];
        }
    }
    assert!(wide_loads >= 30);
}

#[test]
fn random_kernels_round_trip_as_text() {
    for seed in 0..100 {
        let text = generate(&Plan::new(seed, Features::all())).to_string();
        assert_eq!(text.parse::<Case>().unwrap().to_string(), text);
    }
}

#[test]
fn shrinking_leaves_little_but_the_cause() {
    let swaps = |plan: &Plan| generate(plan).to_string().contains("compare_swap");
    let plan = (0..).map(|seed| Plan::new(seed, Features::all())).find(|plan| plan.body.len() > 8 && swaps(plan));
    let small = plan.unwrap().shrink(swaps);
    assert!(swaps(&small) && small.body.len() == 1, "{small:?}");
}
