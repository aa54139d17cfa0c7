//! Mistakes on the host get an error that says what is wrong, and change nothing.

use wavesmith::prelude::*;
use wavesmith::{Error, ErrorKind};
use wavesmith_harness::{assert_error, on_one_chip, one_group, target};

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
            (Grid::cover(10, 0), "empty"),
            (Grid::new(0, 1025), "at most 1024"),
            (Grid::new(1 << 31, 1), "the limit is 2147483647"),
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
fn a_launch_over_an_empty_grid_does_nothing() {
    on_one_chip(|device| {
        let (mut out, mut on_host) = (device.zeros(1)?, [0]);
        let loaded = device.load(touch::kernel().compile(device.target())?.bytes())?.function("touch")?;
        let vast_but_empty = Grid::cover_shape([1 << 40, 1 << 40, 0], 64);
        for grid in [Grid::new(0, 64), Grid::new([1, 1, 0], 64), Grid::cover(0, 64), vast_but_empty] {
            touch::launch(device, grid, &mut out)?;
            touch::reference(grid, &mut on_host);
            // SAFETY: the buffer has the element that the kernel would write.
            unsafe {
                touch::launch_unchecked(device, grid, &mut out)?;
                loaded.launch(device, grid, wavesmith::Arguments::new().slice_mut(&mut out))?;
            }
        }
        assert_eq!((out.to_vec()?, on_host), (vec![0], [0]));
        assert!(device.last_profile().is_none_or(|profile| profile.instructions == 0));
        Ok(())
    });
}

#[test]
fn the_longest_side_of_an_image_is_one_that_hip_takes() {
    on_one_chip(|device| {
        if matches!(device.target().processor(), "gfx942" | "gfx950") {
            println!("skipped on this device: it has no images");
            return Ok(());
        }
        let texels = vec![[0.0; 4]; 16_384];
        for (longest, too_long) in [([16_383, 1], [16_384, 1]), ([1, 16_383], [1, 16_384])] {
            device.image(&texels[1..], longest, Filter::Nearest)?;
            assert_error(device.image(&texels, too_long, Filter::Nearest), ErrorKind::InvalidArgument, &["16383"]);
        }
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
    assert_error(sized::kernel::<0, 64>().compile(gfx900), ErrorKind::Compile, &["1 to 1024"]);
    assert_error(sized::kernel::<{ (1 << 32) + 64 }, 64>().compile(gfx900), ErrorKind::Compile, &["1 to 1024"]);
    assert_error(sized::kernel::<64, 48>().compile(gfx900), ErrorKind::Compile, &["32 or 64"]);
    assert_error(sized::kernel::<64, 32>().compile(gfx900), ErrorKind::Compile, &["32", "gfx900"]);
}

#[test]
fn errors_cross_threads() {
    let error: Box<dyn std::error::Error + Send + Sync> = Box::new(Device::gpu(usize::MAX).unwrap_err());
    assert!(error.to_string().contains("GPU"), "{error}");
}
