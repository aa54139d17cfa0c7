//! Compiling to files, and launching from them.

use wavesmith::prelude::*;
use wavesmith::{Arguments, ErrorKind, Options};
use wavesmith_harness::{assert_error, on_each_family, on_one_chip, output, target};

#[kernel]
fn store_sum(out: &mut [f32], a: f32, b: f32) {
    out[0] = a + b;
}

#[kernel]
fn store_multiply_add(out: &mut [f32], a: f32, b: f32) {
    out[0] = a * a + b;
}

fn run(
    device: &Device,
    code: &CodeObject,
    name: &str,
    len: usize,
    [a, b]: [f32; 2],
) -> Result<Vec<f32>, wavesmith::Error> {
    let function = device.load(code.bytes())?.function(name)?;
    // SAFETY: these are the parameters of both kernels.
    output(device, len, |out| unsafe {
        function.launch(device, Grid::new(1, 1), Arguments::new().slice_mut(out).value(a).value(b))
    })
}

#[test]
fn several_kernels_share_a_file() {
    on_each_family(|device| {
        let kernels = [store_sum::kernel(), store_multiply_add::kernel()];
        let code = CodeObject::compile(&kernels, device.target(), &Options::default())?;
        assert_eq!(run(device, &code, "store_sum", 1, [3.0, 4.0])?, [7.0]);
        assert_eq!(run(device, &code, "store_multiply_add", 1, [3.0, 4.0])?, [13.0]);
        assert_error(
            run(device, &code, "store_multiply_add", 0, [0.0; 2]),
            ErrorKind::Panic,
            &["`store_multiply_add`"],
        );
        assert_eq!(code.bytes(), CodeObject::compile(&kernels, device.target(), &Options::default())?.bytes());
        Ok(())
    });
}

#[test]
fn only_contract_fuses() {
    on_each_family(|device| {
        let a = 1.0 + f32::EPSILON;
        for (contract, expected) in [(false, 0.0), (true, f32::EPSILON * f32::EPSILON)] {
            let code =
                store_multiply_add::kernel().compile_with(device.target(), &Options::default().contract(contract))?;
            assert_eq!(run(device, &code, "store_multiply_add", 1, [a, -(a * a)])?, [expected]);
        }
        Ok(())
    });
}

#[test]
fn two_kernels_of_one_name_clash() {
    #[kernel]
    fn tile<const ROWS: usize, const COLUMNS: usize>() {}
    #[kernel]
    fn tile_2<const COLUMNS: usize>() {}

    let code =
        CodeObject::compile(&[tile::kernel::<2, 4>(), tile_2::kernel::<4>()], target("gfx900"), &Options::default());
    assert_error(code, ErrorKind::Compile, &["two kernels", "`tile_2_4`"]);
    assert_error(CodeObject::compile(&[], target("gfx900"), &Options::default()), ErrorKind::Compile, &["no kernels"]);
}

#[test]
fn a_file_is_written_whole_or_not_at_all() {
    let (directory, code) = (tempfile::tempdir().unwrap(), store_sum::kernel().compile(target("gfx942")).unwrap());
    let path = directory.path().join("größe 1.hsaco");
    code.write(&path).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), code.bytes());
    assert_error(code.write(directory.path().join("missing/a.hsaco")), ErrorKind::Io, &["missing/a.hsaco"]);
    assert_eq!(std::fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn each_stage_can_be_read() {
    let kernel = store_sum::kernel();
    assert!(kernel.mir().unwrap().contains("store_sum") && kernel.ir().unwrap().contains("store_sum"));
    assert!(kernel.compile(target("gfx900")).unwrap().assembly().contains("v_add_f32"));
}

#[test]
fn loading_and_launching_check_what_they_can() {
    on_one_chip(|device| {
        let code = store_sum::kernel().compile(device.target())?;
        for bad in [&[], &b"not a code object"[..], &code.bytes()[..code.bytes().len() - 1]] {
            assert_error(device.load(bad), ErrorKind::CodeObject, &[]);
        }
        let another_chip = if device.target().processor() == "gfx950" { "gfx942" } else { "gfx950" };
        let other = store_sum::kernel().compile(target(another_chip))?;
        assert_error(device.load(other.bytes()), ErrorKind::CodeObject, &[another_chip]);

        let module = device.load(code.bytes())?;
        assert_error(module.function("absent"), ErrorKind::CodeObject, &["`absent`", "store_sum"]);
        let (function, mut out) = (module.function("store_sum")?, device.zeros::<f32>(1)?);
        // SAFETY: both launches are refused.
        let launch = |arguments: &Arguments| unsafe { function.launch(device, Grid::new(1, 1), arguments) };
        assert_error(launch(Arguments::new().slice_mut(&mut out)), ErrorKind::InvalidArgument, &["4 arguments, not 2"]);
        let too_wide = launch(Arguments::new().slice_mut(&mut out).value(1.0f64).value(1.0f32));
        assert_error(too_wide, ErrorKind::InvalidArgument, &["argument 3 takes 4 bytes, not 8"]);
        Ok(())
    });
}

#[test]
fn an_offload_bundle_gives_the_code_for_the_device() {
    const SOURCE: &str = r#"extern "C" __attribute__((global)) void answer(int *out) { *out = 42; }"#;
    let Some(llvm) = wavesmith_testkit::Llvm::find("an_offload_bundle_gives_the_code_for_the_device") else { return };
    on_one_chip(|device| {
        let ours = device.target().processor();
        let [other, third] = if ours == "gfx900" { ["gfx906", "gfx908"] } else { ["gfx900", "gfx902"] };
        let bundle = |second: &str, flag: &str| {
            llvm.compile_hip(other, &["--gpu-bundle-output", &format!("--offload-arch={second}"), flag], SOURCE)
        };
        let (bytes, mut out) = (bundle(ours, "-O1")?, device.zeros::<i32>(1)?);
        let function = device.load(&bytes)?.function("answer")?;
        // SAFETY: that is the kernel's parameter.
        unsafe { function.launch(device, Grid::new(1, 1), Arguments::new().pointer_mut(&mut out)) }?;
        assert_eq!(out.to_vec()?, [42]);

        for length in (24..200).chain([bytes.len() - 1]) {
            assert_error(device.load(&bytes[..length]), ErrorKind::CodeObject, &["truncated or damaged"]);
        }
        let way_out = format!("`--offload-arch={ours}`");
        if ours != third {
            assert_error(device.load(&bundle(third, "-O1")?), ErrorKind::CodeObject, &[other, third, &way_out]);
        }
        assert_error(
            device.load(&bundle(ours, "--offload-compress")?),
            ErrorKind::CodeObject,
            &["--no-offload-compress"],
        );
        Ok(())
    });
}
