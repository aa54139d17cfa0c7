//! Holds the optimiser and the code generator to what the interpreter makes of the kernel as generated.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wavesmith_backend::ir::{self, Buffer, Function, interpret};
use wavesmith_backend::{Options, Pass, Verify, compile, prepare};
use wavesmith_hsaco::CodeObject;
use wavesmith_isa::Target;

use super::case::{BUFFERS, Case, Launch};
use crate::simulate::{Attempt, Panic, Run, describe};

/// One way to compile and run a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub target: Target,
    pub optimize: bool,
    /// Whether removed checks leave traps.
    pub audit_checks: bool,
    pub skip: &'static [Pass],
    /// The most scalar, vector and accumulator registers.
    pub budgets: [Option<u32>; 3],
    /// Whether to give the kernel the attribute `spill`.
    pub spill: bool,
    /// Which way the approximate instructions err.
    pub skew: i32,
    /// Whether to go on to machine code.
    pub simulate: bool,
    /// Whether to verify each pass and always to interpret the optimised IR, which tells the stage that is to blame.
    pub thorough: bool,
}

pub enum Verdict {
    Agrees,
    /// The compiler said that the kernel needs more registers than it may have.
    Refused,
}

#[derive(Debug)]
pub struct Mismatch {
    pub stage: &'static str,
    pub problem: String,
}

impl Mismatch {
    /// What stays the same while a kernel shrinks.
    pub fn kind(&self) -> String {
        let words = self.problem.split_whitespace().filter(|word| word.chars().all(char::is_alphabetic));
        format!("{}: {}", self.stage, words.take(3).collect::<Vec<_>>().join(" "))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.stage, self.problem)
    }
}

/// Blames a stage for its errors and its panics.
fn stage<T>(stage: &'static str, run: impl FnOnce() -> Attempt<T>) -> Result<T, Mismatch> {
    let problem = match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(made)) => return Ok(made),
        Ok(Err(error)) => error.to_string(),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("panicked: {}", message.unwrap_or_default())
        }
    };
    Err(Mismatch { stage, problem })
}

pub fn compare(case: &Case, setup: Setup) -> Result<Verdict, Mismatch> {
    let [most_scalar_registers, most_vector_registers, most_accumulator_registers] = setup.budgets;
    let verify = if setup.thorough { Verify::Passes } else { Verify::Stages };
    let options = Options {
        optimize: setup.optimize,
        audit_checks: setup.audit_checks,
        verify,
        most_scalar_registers,
        most_vector_registers,
        most_accumulator_registers,
        skip: setup.skip.to_vec(),
        ..Options::default()
    };
    let mut function = case.function.clone();
    function.signature.spill |= setup.spill;
    let may_spill = function.signature.spill;
    let expected = stage("generator", || {
        ir::verify(&case.function)?;
        run_interpreter(case, &case.function, Setup { skew: 0, ..setup })
    })?;
    // Machine code records only one panic.
    if setup.thorough || !setup.simulate || expected.panics.len() > 1 && setup.optimize {
        stage("optimiser", || {
            let mut function = function.clone();
            prepare(&mut function, setup.target, &options)?;
            let found = run_interpreter(case, &function, setup)?;
            expected.check(&found, found.panics == expected.panics)
        })?;
    }
    if !setup.simulate {
        return Ok(Verdict::Agrees);
    }
    let code = stage("compiler", || match compile(vec![function], setup.target, &options) {
        Err(error) if is_about_registers(&error.to_string()) => Ok(None),
        outcome => Ok(Some(outcome?)),
    })?;
    // Unless its group size is fixed, a kernel declares the largest group that its registers allow.
    let is_too_large =
        |object: CodeObject| object.kernels()[0].metadata.max_flat_workgroup_size < case.launch.group_items();
    let Some(code) = code.filter(|code| !CodeObject::read(code).is_ok_and(is_too_large)) else {
        return Ok(Verdict::Refused);
    };
    stage("simulator", || {
        if !may_spill && CodeObject::read(&code)?.kernels()[0].metadata.private_segment_fixed_size > 0 {
            return Err("the kernel has private memory without `spill`".into());
        }
        let found = run_simulator(case, &code, setup)?;
        let recorded = found.panics.first();
        expected.check(&found, recorded.map_or(expected.panics.is_empty(), |panic| expected.panics.contains(panic)))
    })?;
    Ok(Verdict::Agrees)
}

fn is_about_registers(error: &str) -> bool {
    error.contains("registers") && !error.contains("internal error")
}

struct Outcome {
    buffers: Vec<Vec<u8>>,
    /// Machine code records only one.
    panics: Vec<Panic>,
}

impl Outcome {
    fn check(&self, found: &Outcome, panics_agree: bool) -> Attempt<()> {
        if !panics_agree {
            let [found, expected] = [found, self].map(|outcome| &outcome.panics[..outcome.panics.len().min(4)]);
            return Err(format!("the panics are {found:?}.. instead of {expected:?}..").into());
        }
        for ((name, expected), found) in BUFFERS.iter().zip(&self.buffers).zip(&found.buffers) {
            let [expected, found] = [expected, found].map(|bytes| bytes.as_chunks::<4>().0);
            if let Some(at) = expected.iter().zip(found).position(|(expected, found)| expected != found) {
                let [expected, found] = [expected[at], found[at]].map(u32::from_le_bytes);
                return Err(format!("memory is wrong: word {at} of {name} is {found:#x}, not {expected:#x}").into());
            }
        }
        Ok(())
    }
}

/// `addresses` are those of the buffers and then of the images.
fn arguments(addresses: impl Iterator<Item = u64>, scalars: Vec<u8>) -> Vec<u8> {
    let mut bytes: Vec<u8> = addresses.flat_map(u64::to_le_bytes).collect();
    bytes.splice(8 * BUFFERS.len()..8 * BUFFERS.len(), scalars);
    bytes
}

fn run_interpreter(case: &Case, function: &Function, setup: Setup) -> Attempt<Outcome> {
    let (contents, scalars) = case.launch.data();
    // Each buffer straddles a multiple of 2^32, so that a lost carry shows.
    let place = |(index, bytes): (u64, _)| Buffer { address: (index << 36) - 64, bytes };
    let mut buffers: Vec<Buffer> = (1..).zip(contents).map(place).collect();
    let images = case.images();
    let addresses = buffers.iter().map(|buffer| buffer.address).chain(images.iter().map(|image| image.address));
    let dispatch = ir::Dispatch {
        groups: case.launch.groups,
        group_size: case.launch.group_size,
        wave_size: setup.target.wave_size(),
        arguments: arguments(addresses, scalars),
        images,
        step_limit: STEP_LIMIT,
        skew: setup.skew,
    };
    let panics = interpret(function, &dispatch, &mut buffers)?.iter().map(|panic| describe(function, panic)).collect();
    Ok(Outcome { buffers: buffers.into_iter().map(|buffer| buffer.bytes).collect(), panics })
}

const STEP_LIMIT: u64 = 4_000_000;

fn run_simulator(case: &Case, code: &[u8], setup: Setup) -> Attempt<Outcome> {
    let (mut buffers, scalars) = case.launch.data();
    let Launch { groups, group_size, .. } = case.launch;
    let kernel = &case.function.signature.name;
    let images = &case.images();
    let run = Run { kernel, images, groups, group_size, step_limit: STEP_LIMIT, skew: setup.skew };
    let panic = run.simulate(code, &mut buffers, |addresses| arguments(addresses.iter().copied(), scalars))?;
    Ok(Outcome { buffers: buffers.into(), panics: panic.into_iter().collect() })
}
