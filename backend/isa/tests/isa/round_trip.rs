//! The encoder, decoder and printer against one another and against LLVM.

use fastrand::Rng;
use wavesmith_isa::{DecodeError, Decoded, Encoding, Generation, Inst, Op, Target, decode};
use wavesmith_testkit::{Allocations, Llvm, WatchedAllocator};

use crate::families;
use crate::random::Generator;

#[global_allocator]
static ALLOCATOR: WatchedAllocator = WatchedAllocator;

/// Instances of each operation in each of its encodings. `WAVESMITH_ISA_ROUNDS` asks for a longer run.
fn rounds() -> u64 {
    std::env::var("WAVESMITH_ISA_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

fn encode(inst: Inst, second: Option<Inst>, target: Target) -> Option<(Decoded, Vec<u8>)> {
    let mut bytes = Vec::new();
    match &second {
        Some(second) => inst.encode_pair(second, target, &mut bytes).ok()?,
        None => inst.encode(target, &mut bytes).ok()?,
    }
    Some((Decoded { inst, second, size: bytes.len() }, bytes))
}

fn samples(target: Target, seed: u64) -> Vec<(Decoded, Vec<u8>)> {
    let mut generator = Generator { rng: Rng::with_seed(seed), target };
    let (mut samples, mut halves) = (Vec::new(), Vec::new());
    for &op in Op::ALL.iter().filter(|op| op.exists_on(target)) {
        let before = samples.len();
        let forms: &[_] = match op.is_valu() {
            true if op.has_e32(target) => &[Encoding::E32, Encoding::E64],
            true => &[Encoding::E64],
            false => &[Encoding::Plain],
        };
        for (&encoding, swizzled) in forms.iter().flat_map(|form| [(form, false), (form, op.is_valu())]) {
            samples.extend(generator.inst(op, encoding, swizzled).map(|inst| encode(inst, None, target).unwrap()));
        }
        assert!(samples.len() > before, "no legal {op:?} was found for {target}");
        halves.extend((0..6).map_while(|_| op.pairs_on(target).then(|| generator.inst(op, Encoding::Dual, false))?));
    }
    let pairs = halves.iter().flat_map(|first| halves.iter().map(move |second| (*first, *second)));
    let before = samples.len();
    samples.extend(pairs.filter_map(|(first, second)| encode(first, Some(second), target)).step_by(5));
    let has_pairs = target.chip().generation() >= Generation::Gfx11 && target.wave_size() == 32;
    assert_eq!(samples.len() > before, has_pairs, "{target}");
    samples
}

/// Where `llvm-mc` rejects a sample's text or gives other bytes.
fn disagreements(llvm: Llvm, target: Target, true16: bool, samples: &[(Decoded, Vec<u8>)]) -> Vec<String> {
    let samples: Vec<_> = samples.iter().filter(|sample| sample.0.inst.needs_true16(target) == true16).collect();
    if samples.is_empty() {
        return Vec::new();
    }
    let lines: Vec<String> = samples.iter().map(|(decoded, _)| decoded.display(target).to_string()).collect();
    let processor = format!("-mcpu={}", target.processor());
    let wave = format!("-mattr=+wavefrontsize{}{}", target.wave_size(), if true16 { ",+real-true16" } else { "" });
    let output = match llvm.run(
        "llvm-mc",
        &["-triple=amdgcn", &processor, &wave, "-show-encoding"],
        lines.join("\n").as_bytes(),
    ) {
        Ok(output) => String::from_utf8(output).unwrap(),
        Err(complaints) => return vec![format!("{target}:\n{complaints}")],
    };
    let encodings: Vec<&str> = output.lines().filter_map(|line| Some(line.split_once("; encoding: ")?.1)).collect();
    assert_eq!(encodings.len(), samples.len());
    let compare = |((line, (_, bytes)), theirs): ((String, &(Decoded, Vec<u8>)), &str)| {
        let ours = format!("{bytes:#04x?}").replace([' ', '\n'], "").replace(",]", "]");
        (ours != theirs).then(|| format!("{target}: {line}: ours {ours}, LLVM's {theirs}"))
    };
    lines.into_iter().zip(samples).zip(encodings).filter_map(compare).collect()
}

#[test]
fn every_row_round_trips() {
    let llvm = Llvm::find("every_row_round_trips, against llvm-mc");
    let mut problems = Vec::new();
    for (index, target) in (0..).zip(families()) {
        let samples: Vec<_> = (0..rounds()).flat_map(|round| samples(target, 100 * round + index)).collect();
        for (decoded, bytes) in &samples {
            assert_eq!(decode(bytes, target), Ok(*decoded), "{} on {target}", decoded.display(target));
            assert_eq!(decode(&bytes[..bytes.len() - 1], target), Err(DecodeError::Truncated));
        }
        for true16 in [false, true] {
            problems.extend(llvm.into_iter().flat_map(|llvm| disagreements(llvm, target, true16, &samples)));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn every_row_exists_on_a_tested_target() {
    for op in Op::ALL {
        assert!(families().into_iter().any(|target| op.exists_on(target)), "{op:?}");
    }
}

#[test]
fn any_bytes_decode_or_fail_cleanly() {
    let mut rng = Rng::with_seed(7);
    for target in families() {
        // The first calls build the tables of the decoder and of mnemonics.
        Op::ALL.iter().for_each(|op| _ = op.mnemonic(target));
        let (_, mut legal) = (decode(&[0; 4], target), 0);
        for _ in 0..10_000 * rounds() {
            // Sparse bits pass more of the decoder's checks.
            let noise = if rng.bool() { rng.u128(..) } else { rng.u128(..) & rng.u128(..) & rng.u128(..) };
            let bytes = &(noise | u128::from(rng.u32(..) & 0xfc00_0000)).to_le_bytes()[..rng.usize(3..=20).min(16)];
            let (decoded, Allocations { largest, .. }) = ALLOCATOR.watch(|| decode(bytes, target));
            assert!(largest <= 1024, "{bytes:x?} took {largest} bytes on {target}");
            let Ok(decoded) = decoded else { continue };
            assert!(decoded.size <= bytes.len() && !decoded.display(target).to_string().is_empty());
            if let Some((again, encoded)) = encode(decoded.inst, decoded.second, target) {
                assert_eq!(decode(&encoded, target), Ok(again));
                legal += 1;
            }
        }
        assert!(legal > 1000, "only {legal} were legal on {target}");
    }
}
