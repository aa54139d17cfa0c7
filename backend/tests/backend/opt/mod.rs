//! The optimiser, judged by the interpreter.
//!
//! Every kernel here takes `(out: pointer, data: pointer.read_only, n: value 8, m: value 8)`.

mod random;

use std::path::Path;

use wavesmith_backend::ir::{Buffer, Dispatch, Fault, Function, Panic, interpret};
use wavesmith_backend::{expand, opt};

const SETTINGS: opt::Settings = opt::Settings { wave_size: 64, verify: true };
const GROUPS: u32 = 2;
const GROUP_SIZE: u32 = 4;
/// The size of both buffers.
const BYTES: usize = 8192;

/// What is left in `out`, and who panicked where.
fn outcome(function: &Function, [n, m]: [u64; 2], step_limit: u64) -> Result<(Vec<u8>, Vec<Panic>), Fault> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut buffers = [0x1_ffff_f000, 0x7_0000_0000].map(|address| {
        let words = (0..BYTES / 4).map(|_| random.u32(..) >> random.u32(..32));
        Buffer { address, bytes: words.flat_map(u32::to_le_bytes).collect() }
    });
    let arguments = [buffers[0].address, buffers[1].address, n, m].into_iter().flat_map(u64::to_le_bytes).collect();
    let mut panics =
        interpret(function, &Dispatch { step_limit, ..Dispatch::new(GROUPS, GROUP_SIZE, arguments) }, &mut buffers)?;
    panics.sort_by_key(|panic| panic.global_id);
    let [out, _] = buffers;
    Ok((out.bytes, panics))
}

/// The function after `optimize`, and after expansion and `finish` too.
fn optimised(original: &Function) -> Result<[Function; 2], wavesmith_backend::Error> {
    let mut function = original.clone();
    opt::optimize(&mut function, &SETTINGS)?;
    let halfway = function.clone();
    expand::expand(&mut function, "gfx900".parse().unwrap());
    opt::finish(&mut function, &SETTINGS)?;
    Ok([halfway, function])
}

/// Each file holds a kernel, a line that names a stage, and the kernel after that stage. `WAVESMITH_BLESS=1` writes
/// the last part afresh.
#[test]
fn files_become_what_they_expect_and_keep_their_meaning() {
    const MARKS: [&str; 2] = ["// after optimize\n", "// after finish\n"];
    let mut stale = Vec::new();
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/optimiser")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let stage = MARKS.iter().position(|mark| text.contains(mark)).expect("a line names the stage");
        let (source, expected) = text.split_once(MARKS[stage]).unwrap();
        let original: Function = source.parse().unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let stages = optimised(&original).unwrap();
        for arguments in [[0, 0], [1, 5], [5, 1], [7, 7], [13, 100], [100, 13]] {
            let before =
                outcome(&original, arguments, 1 << 20).unwrap_or_else(|fault| panic!("{}: {fault}", path.display()));
            let keeps_meaning = |function| outcome(function, arguments, 1 << 20).as_ref() == Ok(&before);
            assert!(stages.iter().all(keeps_meaning), "{} with {arguments:?}", path.display());
        }
        let actual = stages[stage].to_string();
        if std::env::var_os("WAVESMITH_BLESS").is_some() {
            std::fs::write(&path, [source, MARKS[stage], &actual].concat()).unwrap();
        } else if actual != expected {
            stale.push(format!("{} became\n{actual}", path.display()));
        }
    }
    assert!(stale.is_empty(), "{}", stale.join("\n"));
}
