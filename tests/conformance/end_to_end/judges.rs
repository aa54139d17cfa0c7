//! LLVM's verdict on every kernel that these tests and the benchmark's core suite define.

use wavesmith::Options;
use wavesmith::prelude::*;
use wavesmith_benches::Suite;
use wavesmith_harness::{Outcome, on_each_family, on_every_chip};
use wavesmith_judge::judge_code_object;
use wavesmith_testkit::Llvm;

fn judge(llvm: Llvm, kernels: &[Kernel], target: Target, options: &Options) -> Outcome {
    let code = CodeObject::compile(kernels, target, options)?;
    Ok(judge_code_object(llvm, code.bytes())?)
}

#[test]
fn the_tests_kernels() {
    let Some(llvm) = Llvm::find("judges::the_tests_kernels") else { return };
    on_each_family(|device| {
        let (target, mut kernels) = (device.target(), Kernel::all_in(env!("CARGO_CRATE_NAME")));
        if matches!(target.processor(), "gfx942" | "gfx950") {
            let with_images = ["end_to_end::showcases::image_channels", "end_to_end::graphs"].map(Kernel::all_in);
            kernels.retain(|kernel| !with_images.iter().any(|module| module.contains(kernel)));
        }
        judge(llvm, &kernels, target, &Options::default())
    });
}

#[test]
fn the_benchmarks_kernels() {
    let Some(llvm) = Llvm::find("judges::the_benchmarks_kernels") else { return };
    on_each_family(|device| {
        [true, false].into_iter().try_for_each(|bounds_checks| {
            let options = Options::default().bounds_checks(bounds_checks);
            judge(llvm, &Suite::Core.kernels(|_| true), device.target(), &options)
        })
    });
}

#[test]
fn two_kernels_on_every_chip() {
    let Some(llvm) = Llvm::find("judges::two_kernels_on_every_chip") else { return };
    let kernels = Suite::Core.kernels(|name| ["spmv", "zaxpy"].contains(&name));
    on_every_chip(|device| judge(llvm, &kernels, device.target(), &Options::default()));
}
