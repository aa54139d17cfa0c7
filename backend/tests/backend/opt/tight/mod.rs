//! Random kernels of checked indices in guards and loops, on slices that are just too short and then just long enough.
//! A check that is wrongly removed shows only there. `WAVESMITH_FUZZ_SEED` and `WAVESMITH_FUZZ_COUNT` choose them.

mod writer;

use fastrand::Rng;
use wavesmith_backend::ir::{Buffer, Dispatch, Fault, Function, Panic, interpret};
use wavesmith_backend::{Options, Verify, prepare};

use super::{CONTENTS, audits_checks, seeds};
use crate::values::pick;

const KERNELS_IN_CI: u64 = 300;
const STEP_LIMIT: u64 = 4_000;
const LONGEST: u64 = 1024;

#[derive(Clone, Copy, Debug)]
struct Launch {
    /// The number of groups, and their size.
    width: u32,
    numbers: [u64; 4],
    /// Of the table and of the cells.
    lengths: [u64; 2],
}

fn outcome(function: &Function, launch: Launch, step_limit: u64) -> Result<(Vec<Buffer>, Vec<Panic>), Fault> {
    let Launch { width, numbers, lengths } = launch;
    let addresses = [0x1_ffff_f000, 0x7_0000_0000, 0x8_ffff_ff00];
    let buffer =
        |index: usize, words| Buffer { address: addresses[index], bytes: CONTENTS[index][..4 * words as usize].into() };
    let mut buffers = vec![buffer(0, 16), buffer(1, lengths[0]), buffer(2, lengths[1])];
    let words = [addresses[0], addresses[1], lengths[0], addresses[2], lengths[1]].into_iter().chain(numbers);
    let arguments = words.flat_map(u64::to_le_bytes).collect();
    let panics = interpret(function, &Dispatch { step_limit, ..Dispatch::new(width, width, arguments) }, &mut buffers)?;
    Ok((buffers, panics))
}

fn number(random: &mut Rng) -> u64 {
    match random.u8(..10) {
        0 => pick(random, &[0, 1 << 30, 1 << 31, 1 << 32, 1 << 62, 1u64 << 63]).wrapping_sub(random.u64(..4)),
        _ => pick(random, &[0, 0, 1, 1, 2, 3, 4, 5, 8, 9, 13, 17, 41]),
    }
}

#[test]
fn checks_fail_exactly_where_they_did() {
    let seeds = seeds(KERNELS_IN_CI);
    let mut runs = 0;
    for seed in seeds.clone() {
        // Only a work-item that is alone may write the cells.
        let random = &mut Rng::with_seed(seed);
        let width = 1 + seed as u32 % 2;
        let text = writer::kernel(random.fork(), width);
        let original: Function = text.parse().unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}"));
        let mut optimised = original.clone();
        let options = Options { verify: Verify::Stages, audit_checks: audits_checks(seed), ..Options::default() };
        prepare(&mut optimised, "gfx900".parse().unwrap(), &options)
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        for _ in 0..8 {
            let lengths = [pick(random, &[0, 1, 2, 4, LONGEST]), pick(random, &[0, 1, 5, 20, 20, 100, LONGEST])];
            let mut launch = Launch { width, numbers: [(); 4].map(|()| number(random)), lengths };
            for _ in 0..4 {
                let Ok(before) = outcome(&original, launch, STEP_LIMIT) else { break };
                let after = outcome(&optimised, launch, 250 * STEP_LIMIT);
                let problem = after.as_ref().err();
                assert!(after.as_ref() == Ok(&before), "seed {seed}, {launch:?}: {problem:?}\n{original}\n{optimised}");
                runs += 1;
                // The first two sites are the checks of the two slices, and record the index.
                let mendable = |panic: &&Panic| panic.site.as_u32() < 2 && panic.values[0] < LONGEST - 3;
                let Some(panic) = before.1.iter().filter(mendable).max_by_key(|panic| panic.values[0]) else { break };
                launch.lengths[panic.site.as_u32() as usize] = panic.values[0] + pick(random, &[1, 1, 1, 2, 4]);
            }
        }
    }
    assert!(runs >= 8 * seeds.count(), "only {runs} runs ended");
}
