//! Random kernels in Rust, built by rustc and run on the simulator. `docs/fuzzing.md` says how to use them.

mod batch;
mod closures;
mod driver;
mod lockstep;
mod rivals;
mod sequential;

use self::driver::fuzz;

#[test]
fn sequential_kernels_mean_what_rustc_says() {
    fuzz::<sequential::Program>(20);
}

#[test]
fn closures_mean_what_rustc_says_or_are_refused() {
    fuzz::<closures::Program>(60);
}

#[test]
fn rivals_resolve_as_in_rustc_or_are_refused() {
    fuzz::<rivals::Program>(80);
}

#[test]
fn cooperative_kernels_run_in_lock_step() {
    fuzz::<lockstep::Program>(64);
}
