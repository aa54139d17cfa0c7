//! Mistakes on the host get an error that says what is wrong, and change nothing.

use wavesmith::prelude::*;
use wavesmith::{Error, ErrorKind};

use crate::harness::{assert_error, on_one_chip, one_group, target};

#[kernel]
fn touch(out: &mut [u32]) {
    out[0] = 1;
}

#[kernel(group_size = [16, 4])]
fn touch_in_tiles(out: &mut [u32]) {
    out[0] = 1;
}

#[test]
fn grids_that_cannot_run() {
    on_one_chip(|device| {
        let mut out = device.zeros(1)?;
        for (grid, phrase) in [
            (Grid::new(0, 64), "empty"),
            (Grid::new([1, 1, 0], 64), "empty"),
            (Grid::cover(0, 64), "empty"),
            (Grid::cover(10, 0), "empty"),
            (Grid::new(1 << 26, 64), "too large"),
            (Grid::cover(usize::MAX, 64), "too large"),
            (Grid::new([1, 65537], 1), "too large"),
            (Grid::new(1, 1025), "at most 1024"),
            (Grid::new(1, [usize::MAX; 3]), "at most 1024"),
        ] {
            assert_error(touch::launch(device, grid, &mut out), ErrorKind::Grid, &["`touch`", phrase]);
        }
        let wrong_shape = touch_in_tiles::launch(device, one_group(), &mut out);
        assert_error(wrong_shape, ErrorKind::Grid, &["fixed at [16, 4, 1]", "[64, 1, 1]"]);
        assert_eq!(out.to_vec()?, [0]);
        Ok(())
    });
}

#[test]
#[should_panic = "fixed at [16, 4, 1]"]
fn the_reference_refuses_the_same_grids() {
    touch_in_tiles::reference(one_group(), &mut [0]);
}

#[test]
fn views_larger_than_their_buffer() {
    on_one_chip(|device| {
        let mut buffer = device.zeros::<f32>(5)?;
        assert_error(buffer.view([2, 3]), ErrorKind::InvalidArgument, &["[2, 3]", "5 elements"]);
        assert_error(buffer.view_mut([1 << 32, 1 << 32]), ErrorKind::InvalidArgument, &["larger"]);
        assert_error([0.0f32; 5].view([2, 3]).map(drop), ErrorKind::InvalidArgument, &["larger"]);
        Ok(())
    });
}

#[test]
fn a_buffer_of_another_device() {
    on_one_chip(|device| {
        let mut foreign = Device::simulator(device.target()).zeros(1)?;
        assert_error(touch::launch(device, one_group(), &mut foreign), ErrorKind::InvalidArgument, &["another device"]);
        assert_error(device.copy(&device.zeros(1)?, &mut foreign), ErrorKind::InvalidArgument, &["another device"]);
        Ok(())
    });
}

#[test]
fn an_unknown_target() {
    let compile = |name: &str| -> Result<CodeObject, Error> { touch::kernel().compile(name.parse()?) };
    assert_error(compile("gfx803"), ErrorKind::Target, &["gfx803", "gfx900"]);
    assert_error(compile(""), ErrorKind::Target, &[]);
}

#[test]
fn options_that_only_compilation_can_check() {
    #[kernel(group_size = SIZE, wave = WAVE)]
    fn sized<const SIZE: usize, const WAVE: usize>() {}

    let gfx900 = target("gfx900");
    assert_error(sized::kernel::<2048, 64>().compile(gfx900), ErrorKind::Compile, &["`sized_2048_64`", "1024"]);
    assert_error(sized::kernel::<64, 48>().compile(gfx900), ErrorKind::Compile, &["32 or 64"]);
    assert_error(sized::kernel::<64, 32>().compile(gfx900), ErrorKind::Compile, &["32", "gfx900"]);
}

#[test]
fn errors_cross_threads() {
    let error: Box<dyn std::error::Error + Send + Sync> = Box::new(Device::gpu(usize::MAX).unwrap_err());
    assert!(error.to_string().contains("GPU"), "{error}");
}
