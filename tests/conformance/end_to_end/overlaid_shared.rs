//! Shared arrays whose lives do not overlap have the same bytes.

use wavesmith::ErrorKind;
use wavesmith::prelude::*;
use wavesmith_harness::{assert_error, on_each_family, output, target};

const ITEMS: usize = 256;

/// Gives each work-item the value of its mirror image, through a new array of `N` words.
#[device]
fn mirror<const N: usize>(value: u32, offset: usize) -> u32 {
    let mut cells = shared::<[u32; N]>();
    let t = local_id().x;
    cells[(t + offset) % N] = value;
    barrier();
    cells[(ITEMS - 1 - t + offset) % N]
}

#[kernel(group_size = 256)]
fn two_scopes<const N: usize, const WAITS: bool>(out: &mut [u32]) {
    let first = mirror::<N>(local_id().x as u32, 0);
    if WAITS {
        barrier();
    }
    out[local_id().x] = mirror::<N>(first + 1000, 64);
}

#[test]
fn arrays_share_where_a_barrier_separates_them_or_must() {
    let expected: Vec<u32> = (1000..).take(ITEMS).collect();
    let grid = Grid::new(1, ITEMS);
    on_each_family(|device| {
        assert_eq!(output(device, ITEMS, |out| two_scopes::launch::<10_240, false>(device, grid, out))?, expected);
        assert_eq!(output(device, ITEMS, |out| two_scopes::launch::<256, true>(device, grid, out))?, expected);
        Ok(())
    });
    let bytes = |kernel: Kernel| kernel.compile(target("gfx942")).unwrap().resources().shared_bytes;
    assert_eq!(bytes(two_scopes::kernel::<10_240, false>()), 40 << 10);
    assert_eq!(bytes(two_scopes::kernel::<256, true>()), 1024);
    assert_eq!(bytes(two_scopes::kernel::<256, false>()), 2048);
}

#[test]
fn arrays_that_may_be_live_together_do_not_share() {
    #[kernel(group_size = 256)]
    fn in_one_loop<const N: usize>(rounds: u32, out: &mut [u32]) {
        for _ in 0..rounds {
            let first = mirror::<N>(out[local_id().x], 0);
            barrier();
            out[local_id().x] = mirror::<N>(first, 64);
            barrier();
        }
    }
    /// A barrier between the arrays would keep the other waves from ever setting the flag.
    #[kernel(group_size = 256)]
    fn after_spinning<const N: usize>(flag: &AtomicU32, out: &mut [u32]) {
        let first = mirror::<N>(1, 0);
        while local_id().x == 0 && flag.load(Ordering::Acquire) == 0 {}
        let mut cells = shared::<[u32; N]>();
        cells[local_id().x] = first;
        flag.store(1, Ordering::Release);
        out[local_id().x] = cells[local_id().x];
    }
    for kernel in [in_one_loop::kernel::<10_240>(), after_spinning::kernel::<10_240>()] {
        assert_error(kernel.compile(target("gfx942")), ErrorKind::Compile, &["needs 81920 bytes of shared memory"]);
    }
}

#[test]
fn the_sanitizer_tells_the_arrays_apart() {
    #[kernel(group_size = 256)]
    fn second_array(written: usize, read: usize, out: &mut [u32]) {
        let first = mirror::<512>(1, 0);
        barrier();
        let mut cells = shared::<[u32; 256]>();
        if local_id().x < written {
            cells[local_id().x] = first;
        }
        barrier();
        // SAFETY: none where `read` is too large, which the test wants the simulator to report.
        out[local_id().x] = unsafe { *cells.get_unchecked(read) };
    }
    let device = &Device::simulator(target("gfx90a"));
    assert_eq!(second_array::kernel().compile(device.target()).unwrap().resources().shared_bytes, 2048);
    let run = |written: usize, read: usize| {
        let device = &Device::simulator(device.target());
        output(device, ITEMS, |out| second_array::launch(device, Grid::new(1, ITEMS), written, read, out))
    };
    assert_eq!(run(100, 99).unwrap(), [1; ITEMS]);
    assert_error(run(100, 100), ErrorKind::Fault, &["uninitialised"]);
    assert_error(run(256, 256), ErrorKind::Fault, &["an array of 1024 bytes"]);
}

#[test]
fn a_local_array_in_shared_memory_is_no_use_of_memory_after_a_missed_barrier() {
    #[kernel(group_size = 64)]
    fn count_steps(steps: usize, out: &mut [u32]) {
        let t = local_id().x;
        if t < 16 {
            barrier();
        }
        let mut counts = [0; 32];
        for step in 0..steps {
            counts[(t + step) % 32] += 1;
        }
        if t < 16 {
            out[t] = counts[t];
        }
    }
    let device = &Device::simulator(target("gfx90a"));
    assert_eq!(count_steps::kernel().compile(device.target()).unwrap().resources().shared_bytes, 32 * 4 * 64);
    assert_eq!(output(device, 16, |out| count_steps::launch(device, Grid::new(1, 64), 40, out)).unwrap(), [2; 16]);
}
