//! LLVM's verdict on the instantiations that the other modules export in a test build.

use std::error::Error;

use wavesmith::Options;
use wavesmith::prelude::*;
use wavesmith_judge::judge_code_object;
use wavesmith_testkit::Llvm;

#[test]
fn the_generic_kernels() -> Result<(), Box<dyn Error>> {
    let Some(llvm) = Llvm::find("judged::the_generic_kernels") else { return Ok(()) };
    let modules =
        ["vector", "matrix", "transpose", "fft"].map(|module| Kernel::all_in(&format!("wavesmith_kernels::{module}")));
    assert!(modules.iter().all(|kernels| !kernels.is_empty()));
    for target in ["gfx900", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1201"] {
        let code = CodeObject::compile(&modules.concat(), target.parse()?, &Options::default())?;
        judge_code_object(llvm, code.bytes()).map_err(|verdict| format!("{target}: {verdict}"))?;
    }
    Ok(())
}
