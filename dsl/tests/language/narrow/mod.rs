//! Numbers of 16 bits and fewer: that packed code gives the host's bits, and that it is packed.

mod floats;
mod integers;
mod listings;

use std::fmt::Debug;

use wavesmith::Error;
use wavesmith::prelude::*;

use crate::harness::simulators;

/// Bits that look random.
fn scrambled(index: u32) -> u32 {
    let bits = (index ^ 0x5bd1).wrapping_mul(0x9e37_79b1);
    (bits ^ bits >> 15).wrapping_mul(0x85eb_ca6b).rotate_left(13)
}

/// Asserts that a kernel and its reference give the same row for each input. `view` is what counts of a row.
fn compare<T: DeviceCopy + Debug, R: DeviceCopy + Default, V: Debug + PartialEq>(
    inputs: &[T],
    reference: fn(Grid, &[T], &mut [R]),
    launch: impl Fn(&Device, Grid, &Buffer<T>, &mut Buffer<R>) -> Result<(), Error>,
    view: impl Fn(R) -> V,
) {
    let grid = Grid::cover(inputs.len(), 64);
    let mut expected = vec![R::default(); inputs.len()];
    reference(grid, inputs, &mut expected);
    let expected = Vec::from_iter(expected.into_iter().map(&view));
    for device in simulators() {
        let mut rows = device.zeros(inputs.len()).unwrap();
        launch(&device, grid, &device.upload(inputs).unwrap(), &mut rows).unwrap();
        for ((input, found), expected) in inputs.iter().zip(rows.to_vec().unwrap()).zip(&expected) {
            let found = view(found);
            assert!(found == *expected, "{input:x?} gives {found:x?}, not {expected:x?}");
        }
    }
}

/// Runs [`compare`] on a kernel that applies a function to each input. Their number is a multiple of 64.
macro_rules! agree {
    ($inputs:expr, $view:expr, |$input:ident: $type:ty| -> $row:ty $body:block) => {{
        #[kernel]
        fn each(inputs: &[$type], rows: &mut [$row]) {
            let $input = inputs[global_id().x];
            rows[global_id().x] = $body;
        }
        let launch = |device: &Device, grid, inputs: &Buffer<$type>, rows: &mut Buffer<$row>| {
            each::launch(device, grid, inputs, rows)
        };
        crate::narrow::compare($inputs, each::reference, launch, $view);
    }};
}
use agree;
