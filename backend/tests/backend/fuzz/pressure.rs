//! Random kernels with so few registers that live ranges are split and spilled, under every kind of control flow.

use fastrand::Rng;
use wavesmith_backend::{Options, compile};
use wavesmith_hsaco::CodeObject;
use wavesmith_judge::judge_code_object;
use wavesmith_testkit::Llvm;

use super::compare::{Setup, Verdict, compare};
use super::generate::generate;
use super::plan::{Features, Plan};
use super::{report, setting, setup_for, targets};

const KERNELS_IN_CI: u64 = 96;
const KERNELS_JUDGED_IN_CI: u64 = 36;

fn plan(seed: u64, allowed: Features) -> Plan {
    let plan = Plan::new(seed, allowed);
    Plan { features: plan.features | Features::PRESSURE | Features::MEMORY, ..plan }
}

#[test]
fn random_kernels_keep_their_meaning_in_few_registers() {
    let first = setting("SEED").unwrap_or(0);
    let count = setting("COUNT").unwrap_or(KERNELS_IN_CI);
    let targets = targets();
    let mut refused_with_spill = Vec::new();
    for seed in first..first + count {
        let mut random = Rng::with_seed(seed);
        let usual = setup_for(seed, &targets);
        let spill = random.u8(..3) != 0;
        let vectors = if spill { random.u32(16..32) } else { random.u32(20..56) };
        // The widest scalar load takes 16 registers, and scratch memory cannot help with that.
        let scalars = random.bool().then(|| random.u32(40..56));
        let budgets = [scalars, Some(vectors), Some(random.u32(..if spill { 12 } else { 48 }))];
        let setup = Setup { budgets, spill, ..usual };
        let plan = plan(seed, Features::of(setup.target));
        match compare(&generate(&plan), setup) {
            // The values of whole-wave regions are never spilled.
            Ok(Verdict::Refused) if spill && !plan.features.contains(Features::WHOLE_WAVES) => {
                refused_with_spill.push(seed)
            }
            Ok(_) => {}
            Err(mismatch) => panic!("seed {seed}: {}", report(seed, plan, setup, mismatch)),
        }
    }
    assert!(refused_with_spill.is_empty(), "scratch memory did not help seeds {refused_with_spill:?}");
}

#[test]
fn llvm_accepts_random_kernels_that_spill() {
    let Some(llvm) = Llvm::find("llvm_accepts_random_kernels_that_spill") else { return };
    let first = setting("SEED").unwrap_or(0);
    let count = setting("COUNT").unwrap_or(KERNELS_JUDGED_IN_CI);
    let targets = targets();
    let options =
        Options { most_vector_registers: Some(16), most_accumulator_registers: Some(4), ..Options::default() };
    let mut with_scratch = 0;
    for (index, &target) in targets.iter().enumerate() {
        let kernel = |seed: u64| {
            let mut function = generate(&plan(seed, Features::of(target) - Features::WHOLE_WAVES)).function;
            function.signature.name = format!("seed_{seed}");
            function.signature.spill = true;
            function
        };
        let seeds = (first..first + count).filter(|seed| *seed as usize % targets.len() == index);
        let bytes = compile(seeds.map(kernel).collect(), target, &options).unwrap();
        judge_code_object(llvm, &bytes).unwrap_or_else(|complaint| panic!("{target}: {complaint}"));
        let object = CodeObject::read(&bytes).unwrap();
        with_scratch += object.kernels().iter().filter(|kernel| kernel.metadata.private_segment_fixed_size > 0).count();
    }
    println!("{with_scratch} of {count} kernels use scratch memory");
    assert!(with_scratch as u64 >= count / 5, "only {with_scratch} of {count} kernels use scratch memory");
}
