//! Each kind of parameter gets what the host passed.

use wavesmith::ErrorKind;
use wavesmith::prelude::*;
use wavesmith_harness::{assert_error, on_each_family, on_one_chip, one_group, output, per_lane};

#[kernel]
fn add_one(values: &mut [u32]) {
    let i = global_id().x;
    if i < values.len() {
        values[i] += 1;
    }
}

#[test]
fn values_of_mixed_sizes() {
    type All = (u8, f64, i16, bool, Complex32, (u8, u64), i8);
    #[kernel]
    #[allow(clippy::too_many_arguments)]
    fn gather_values(a: u8, b: f64, c: i16, d: bool, e: Complex32, f: (u8, u64), _nothing: (), g: i8, out: &mut All) {
        *out = (a, b, c, d, e, f, g);
    }
    on_each_family(|device| {
        let all @ (a, b, c, d, e, f, g) = (200, -1.5, -300, true, Complex32::new(1.0, -2.0), (9, u64::MAX - 1), -7);
        let out =
            output(device, 1, |out| gather_values::launch(device, Grid::new(1, 1), a, b, c, d, e, f, (), g, out))?;
        assert_eq!(out, [all]);
        Ok(())
    });
}

#[test]
fn a_value_may_be_aligned_to_more_than_hip_allows_a_segment() {
    #[derive(Clone, Copy, DeviceCopy)]
    #[repr(align(256))]
    struct Aligned(u32);
    #[kernel]
    fn add_aligned(a: u8, b: Aligned, out: &mut u32) {
        *out = u32::from(a) + b.0;
    }
    on_one_chip(|device| {
        assert!(add_aligned::kernel().compile(device.target())?.assembly().contains("kernarg_segment_align: 128"));
        assert_eq!(output(device, 1, |out| add_aligned::launch(device, Grid::new(1, 1), 2, Aligned(40), out))?, [42]);
        Ok(())
    });
}

#[test]
fn a_reference_takes_a_buffer_of_one() {
    #[kernel]
    fn double(from: &f64, to: &mut f64) {
        *to = 2.0 * *from;
    }
    on_one_chip(|device| {
        let (mut values, grid) = (device.upload(&[1.0, 4.0, 0.0])?, Grid::new(1, 1));
        let (from, to) = values.split_at_mut(2)?;
        assert_error(double::launch(device, grid, from, to), ErrorKind::InvalidArgument, &["`from`", "not 2"]);
        double::launch(device, grid, from.slice(1..)?, to)?;
        assert_eq!(values.to_vec()?, [1.0, 4.0, 8.0]);
        Ok(())
    });
}

#[test]
fn empty_slices_and_sub_ranges() {
    on_each_family(|device| {
        assert_eq!(output(device, 0, |out| add_one::launch(device, one_group(), out))?, []);
        let out = output(device, 64, |out| {
            add_one::launch(device, one_group(), out.slice_mut(64..)?)?;
            add_one::launch(device, one_group(), out.slice_mut(3..10)?.slice_mut(2..)?)?;
            add_one::launch(device, one_group(), out)
        })?;
        assert_eq!(out, per_lane(|t| 1 + u32::from((5..10).contains(&t))));
        Ok(())
    });
}

#[test]
fn views_are_row_major() {
    #[kernel]
    fn flip(from: View<u16, 2>, mut to: ViewMut<u16, 2>) {
        let (row, column) = (global_id().y, global_id().x);
        if row < from.shape()[0] && column < from.shape()[1] {
            to[[column, row]] = from[[row, column]];
        }
    }
    let (values, grid) = (Vec::from_iter(0..3 * 20), Grid::cover_shape([3, 20], [8, 2]));
    assert_eq!(grid.groups(), [3, 2, 1]);
    on_each_family(|device| {
        let from = device.upload(&values)?;
        let out = output(device, 60, |to| flip::launch(device, grid, from.view([3, 20])?, to.view_mut([20, 3])?))?;
        assert_eq!(out, Vec::from_iter((0..60).map(|i| i % 3 * 20 + i / 3)));
        Ok(())
    });
}

#[test]
fn ids_and_sizes_in_three_dimensions() {
    type Triple = (usize, usize, usize);
    #[device]
    fn triple(d: Dim3) -> Triple {
        (d.x, d.y, d.z)
    }
    #[kernel]
    fn ids(mut out: ViewMut<(Triple, Triple, Triple, Triple, Triple), 3>) {
        let (local, group, id) = (triple(local_id()), triple(group_id()), global_id());
        out[[id.z, id.y, id.x]] = (local, group, triple(group_size()), triple(group_count()), triple(global_size()));
    }
    let (grid, shape) = (Grid::new([2, 3, 2], [5, 2, 7]), [14, 6, 10]);
    let mut expected = vec![Default::default(); 840];
    ids::reference(grid, expected.view_mut(shape).unwrap());
    assert_eq!(expected[839], ((4, 1, 6), (1, 2, 1), (5, 2, 7), (2, 3, 2), (10, 6, 14)));
    on_each_family(|device| {
        assert_eq!(output(device, 840, |out| ids::launch(device, grid, out.view_mut(shape)?))?, expected);
        Ok(())
    });
}

#[test]
fn each_instantiation_is_its_own_kernel() {
    #[kernel]
    fn put<T: DeviceCopy, const AT: usize>(value: T, out: &mut [T]) {
        out[AT] = value;
    }
    assert_eq!(put::kernel::<Complex64, 2>().name(), "put_Complex_f64_2");
    on_one_chip(|device| {
        let grid = Grid::new(1, 1);
        assert_eq!(output(device, 2, |out| put::launch::<u8, 0>(device, grid, 7, out))?, [7, 0]);
        assert_eq!(output(device, 2, |out| put::launch::<u8, 1>(device, grid, 7, out))?, [0, 7]);
        assert_eq!(output(device, 2, |out| put::launch::<f64, 1>(device, grid, 0.5, out))?, [0.0f64, 0.5]);
        Ok(())
    });
}

#[test]
fn parameters_may_have_any_name_or_pattern() {
    #[kernel]
    fn stream(grid: &mut [u32], stream: u32, (arguments, r#type): (u32, u32), _: u32) {
        grid[0] = stream + arguments + r#type;
    }
    let mut expected = [0];
    stream::reference(Grid::new(1, 1), &mut expected, 1, (20, 300), 4000);
    assert_eq!(expected, [321]);
    on_one_chip(|device| {
        assert_eq!(
            output(device, 1, |out| stream::launch(device, Grid::new(1, 1), out, 1, (20, 300), 4000))?,
            expected
        );
        Ok(())
    });
}

/// Under HIP this shows that HIP fills in hidden arguments wherever they lie.
#[test]
fn sizes_are_hidden_arguments_after_the_explicit_ones() {
    #[kernel]
    fn free(out: &mut [usize; 3], last: u8) {
        if global_id().y == 0 && global_id().x == 0 {
            *out = [group_size().y + usize::from(last), group_count().y, global_size().x];
        }
    }
    #[kernel(group_size = 6)]
    fn fixed(out: &mut [usize; 3]) {
        if global_id().x == 0 {
            *out = [group_size().x, group_count().y, global_size().x];
        }
    }
    on_each_family(|device| {
        let grid = Grid::new([300, 2], [3, 5]);
        assert_eq!(output(device, 1, |out| free::launch(device, grid, out, 200))?, [[205, 2, 900]]);
        assert_eq!(output(device, 1, |out| fixed::launch(device, Grid::new(7, 6), out))?, [[6, 1, 42]]);
        for (kernel, explicit, hidden) in [(free::kernel(), 2, 6), (fixed::kernel(), 1, 3)] {
            let code = kernel.compile(device.target())?;
            assert_eq!(code.resources().arguments.len(), explicit);
            assert_eq!(code.assembly().matches("hidden_").count(), hidden);
            assert!(code.assembly().contains("user_sgpr_dispatch_ptr 0"));
        }
        Ok(())
    });
}
