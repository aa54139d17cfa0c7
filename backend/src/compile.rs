//! The ways into the [`pipeline`].

use wavesmith_hsaco::Module;
use wavesmith_isa::Target;

use crate::Error;
use crate::ir::Function;
use crate::machine::{self, Phase};
use crate::pipeline::{self, Form, Kernel, Options, Pass, Session, Trace};

/// Compiles kernels into one code object.
pub fn compile(functions: Vec<Function>, target: Target, options: &Options) -> Result<Vec<u8>, Error> {
    compile_traced(functions, target, options, &mut Trace::default())
}

/// Like [`compile`], and records in `trace` the dumps and timings that it asks for.
pub fn compile_traced(
    functions: Vec<Function>,
    target: Target,
    options: &Options,
    trace: &mut Trace,
) -> Result<Vec<u8>, Error> {
    let mut session = Session::new(options, trace)?;
    let mut kernels = Vec::with_capacity(functions.len());
    for function in functions {
        kernels.push(pipeline::compile_kernel(&mut session, &function, target)?);
    }
    let (data, panic_sites) = session.statics.into_data_and_sites();
    Module { target, kernels, data, panic_sites }.write().map_err(|error| Error::new(error.to_string()))
}

/// Runs every pass over the IR, which leaves the function as instruction selection would get it. Returns the target
/// with the function's wave size.
pub fn prepare(function: &mut Function, target: Target, options: &Options) -> Result<Target, Error> {
    let mut trace = Trace::default();
    let mut session = Session::new(options, &mut trace)?;
    let mut kernel = Kernel::new(&mut session, function, target);
    pipeline::ir_passes(&mut kernel)?;
    Ok(kernel.target)
}

/// For tests: runs just these passes, in this order, and returns the text of the result. `function` is left as the last
/// pass over the IR left it. The list must meet each pass's requirements, such as `legalize` before `isel`.
pub fn run_passes(
    function: &mut Function,
    passes: &[Pass],
    target: Target,
    options: &Options,
) -> Result<String, Error> {
    let mut trace = Trace::default();
    let mut session = Session::new(options, &mut trace)?;
    let mut kernel = Kernel::new(&mut session, function, target);
    kernel.run(Pass::Promote)?;
    kernel.check_limits()?;
    run_and_print(kernel, passes)
}

/// Like [`run_passes`], from the text of machine IR that is not yet allocated. That is verified first.
pub fn run_machine_passes(text: &str, passes: &[Pass], target: Target, options: &Options) -> Result<String, Error> {
    let (signature, machine) = machine::text::parse(text, target).map_err(Error::new)?;
    machine::verify(&machine, target, Phase::BeforeAllocation).map_err(Error::new)?;
    let mut function = Function::new(signature);
    let mut trace = Trace::default();
    let mut session = Session::new(options, &mut trace)?;
    let mut kernel = Kernel::new(&mut session, &mut function, target);
    kernel.form = Form::Machine(machine, None);
    run_and_print(kernel, passes)
}

fn run_and_print(mut kernel: Kernel, passes: &[Pass]) -> Result<String, Error> {
    for &pass in passes {
        kernel.run(pass)?;
    }
    Ok(kernel.text())
}
