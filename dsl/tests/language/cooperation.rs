//! Shared memory, atomics, wave operations, raw pointers and images.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use wavesmith::prelude::*;

use crate::harness::simulators;

/// What `launch` leaves in a buffer of `length` zeros.
fn output<T: DeviceCopy>(
    device: &Device,
    length: usize,
    launch: impl FnOnce(&mut Buffer<T>) -> Result<(), wavesmith::Error>,
) -> Vec<T> {
    let mut buffer = device.zeros(length).unwrap();
    launch(&mut buffer).and_then(|()| buffer.to_vec()).unwrap_or_else(|error| panic!("on {}: {error}", device.target()))
}

#[device]
fn tile() -> Shared<[u32; 128]> {
    shared()
}

#[test]
fn each_inlined_call_has_shared_memory_of_its_own() {
    #[kernel(group_size = 128)]
    fn rotate(turns: usize, y: &mut [u32]) {
        let (mut first, mut second, t) = (tile(), tile(), local_id().x);
        let (mut from, mut to) = (&mut *first, &mut *second);
        from[t] = t as u32;
        for _ in 0..turns {
            barrier();
            to[t] = from[(t + 50) % 128];
            (from, to) = (to, from);
        }
        y[t] = from[t];
    }
    for device in simulators() {
        let y = output(&device, 128, |y| rotate::launch(&device, Grid::new(1, 128), 3, y));
        assert_eq!(y, Vec::from_iter((0..128).map(|t| (t + 150) % 128)));
    }
}

#[test]
fn one_reference_reaches_shared_global_constant_and_local_memory() {
    static TABLE: [u32; 2] = [30, 31];
    #[kernel]
    #[allow(useless_ptr_null_checks, reason = "the first shared array is at address 0")]
    fn choose(x: &[u32], y: &mut [(u32, bool)]) {
        let (mut tile, t) = (tile(), local_id().x);
        tile[t] = 10 + t as u32;
        let local = [40 + t as u32; 2];
        let slice = [&tile[..], x, &TABLE, &local][t];
        y[t] = (slice[t % 2], slice.as_ptr().is_null());
    }
    for device in simulators() {
        let y = output(&device, 4, |y| choose::launch(&device, Grid::new(1, 4), &device.upload(&[20, 21])?, y));
        assert_eq!(y, [10, 21, 30, 43].map(|value| (value, false)));
    }
}

#[test]
#[should_panic(expected = "`shared` needs work-items that run together")]
fn shared_memory_has_no_reference() {
    tile();
}

macro_rules! atomic_integers {
    ($($name:ident $atomic:ident $type:ident)*) => {$(
        #[test]
        fn $name() {
            /// The last cell counts the exchanges that succeeded.
            #[device]
            fn update(cells: &[$atomic], value: $type) {
                cells[0].fetch_add(value, Relaxed);
                cells[1].fetch_sub(value, Release);
                cells[2].fetch_min(value, Acquire);
                cells[3].fetch_max(value, AcqRel);
                cells[4].fetch_or(value & 0x3c, SeqCst);
                cells[5].fetch_and(value | 0x55, Relaxed);
                cells[6].fetch_xor(value, Relaxed);
                cells[7].fetch_nand(!0, Relaxed);
                let _ = cells[8].fetch_update(AcqRel, Acquire, |old| Some(old.wrapping_mul(value | 1)));
                fence(SeqCst);
                let won = cells[9].compare_exchange(99, 1, Release, Acquire).is_ok() as $type + (cells[10].swap(1, SeqCst) == 99) as $type;
                cells[11].fetch_add(won, Relaxed);
            }

            #[kernel]
            fn both(global: &[$atomic], copy: &[$atomic]) {
                let (cells, t) = (shared::<[$atomic; 12]>(), local_id().x);
                if t < 12 {
                    cells[t].store(99, Relaxed);
                }
                barrier();
                update(global, (t as $type).wrapping_sub(20));
                update(&*cells, (t as $type).wrapping_sub(20));
                barrier();
                if t < 12 {
                    copy[t].store(cells[t].load(Acquire), Release);
                }
            }

            let cells = [99; 12].map($atomic::new);
            (0..71).for_each(|t: $type| update(&cells, t.wrapping_sub(20)));
            let expected = cells.map($atomic::into_inner);
            for device in simulators() {
                let mut global = device.upload(&[99; 12]).unwrap();
                assert_eq!(output(&device, 12, |copy| both::launch(&device, Grid::new(1, 71), &mut global, copy)), expected);
                assert_eq!(global.to_vec().unwrap(), expected);
            }
        }
    )*};
}
atomic_integers!(atomic_u32 AtomicU32 u32 atomic_i32 AtomicI32 i32 atomic_u64 AtomicU64 u64 atomic_i64 AtomicI64 i64);

macro_rules! atomic_floats {
    ($($name:ident $atomic:ident $type:ident)*) => {$(
        #[test]
        fn $name() {
            #[kernel]
            fn update(cells: &[$atomic]) {
                let t = global_id().x;
                let value = t as $type - 20.5;
                cells[0].fetch_add(value, Relaxed);
                cells[1].fetch_sub(value, Relaxed);
                cells[2].fetch_min(if t == 3 { $type::NAN } else { value }, Relaxed);
                cells[3].fetch_max(if t == 3 { $type::NAN } else { value }, Relaxed);
                if cells[4].compare_exchange(0.0, 1.5, SeqCst, Relaxed).is_ok() {
                    cells[5].store(cells[4].load(SeqCst) + cells[6].swap(4.0, Relaxed), Relaxed);
                }
            }
            let (grid, mut expected) = (Grid::new(2, 35), [0.0; 7]);
            update::reference(grid, &mut expected);
            assert_eq!(expected, [980.0, -980.0, -20.5, 48.5, 1.5, 1.5, 4.0]);
            for device in simulators() {
                assert_eq!(output(&device, 7, |cells| update::launch(&device, grid, cells)), expected);
            }
        }
    )*};
}
atomic_floats!(atomic_f32 AtomicF32 f32 atomic_f64 AtomicF64 f64);

/// A full wave of either size and a partly filled one.
const ITEMS: usize = 83;

#[device]
fn takes_part(item: usize) -> bool {
    !item.is_multiple_of(7)
}

/// Calls `check` with each item that takes part and the lanes of its wave, each `Some(item)` if that takes part.
fn for_each_item(device: &Device, mut check: impl FnMut(usize, &[Option<usize>])) {
    let size = device.target().wave_size() as usize;
    for item in (0..ITEMS).filter(|&item| takes_part(item)) {
        let first = item - item % size;
        check(
            item,
            &Vec::from_iter((first..first + size).map(|item| (item < ITEMS && takes_part(item)).then_some(item))),
        );
    }
}

#[test]
fn a_shuffle_from_an_absent_lane_gives_the_fallback() {
    type Cargo = (i8, bool, [i16; 2], f64);

    #[device]
    fn cargo(item: usize) -> Cargo {
        (-(item as i8), item.is_multiple_of(3), [item as i16, -300], item as f64 / 3.0)
    }

    #[kernel]
    fn shuffles(n: usize, y: &mut [[Cargo; 7]]) {
        let t = local_id().x;
        if takes_part(t) {
            let v = cargo(t);
            y[t] = [
                wave::shuffle(v, t * 5 % 70),
                wave::shuffle_xor(v, n),
                wave::shuffle_up(v, n),
                wave::shuffle_down(v, n),
                wave::swap_halves(v),
                wave::broadcast_first(v),
                wave::shuffle_or(v, n, cargo(100)),
            ];
        }
    }
    for (device, n) in simulators().flat_map(|device| [1, 35, 1 << 32 | 1].map(|n| (device.clone(), n))) {
        let y = output(&device, ITEMS, |y| shuffles::launch(&device, Grid::new(1, ITEMS), n, y));
        for_each_item(&device, |item, lanes| {
            let (lane, at) = (item % lanes.len(), |lane: usize| lanes.get(lane).copied().flatten());
            let [a, b, c, d, e] = [item * 5 % 70, lane ^ n, lane.wrapping_sub(n), lane + n, lane ^ (lanes.len() / 2)]
                .map(|lane| at(lane).unwrap_or(item));
            let first = *lanes.iter().flatten().next().unwrap();
            assert_eq!(
                y[item],
                [a, b, c, d, e, first, at(n).unwrap_or(100)].map(cargo),
                "{item} by {n} on {}",
                device.target()
            );
        });
    }
}

#[test]
fn reductions_and_scans_cover_the_active_lanes() {
    #[device]
    fn value(item: usize) -> i64 {
        (item as i64 * 37 % 101 - 50) << 30
    }

    #[kernel]
    #[allow(clippy::type_complexity, reason = "one tuple holds every result")]
    fn combine(y: &mut [([i64; 5], f32, Complex32, u64, [bool; 2])]) {
        let t = local_id().x;
        if takes_part(t) {
            let v = value(t);
            y[t] = (
                [wave::sum(v), wave::min(v), wave::max(v), wave::inclusive_sum(v), wave::exclusive_sum(v)],
                wave::max(if t % 2 == 1 { f32::NAN } else { -(t as f32) }),
                wave::sum(Complex32::new(t as f32, 1.0)),
                wave::ballot(v > 0),
                [wave::any(t == 40), wave::all(t < 80)],
            );
        }
    }
    for device in simulators() {
        let y = output(&device, ITEMS, |y| combine::launch(&device, Grid::new(1, ITEMS), y));
        for_each_item(&device, |item, lanes| {
            let items = || lanes.iter().flatten().copied();
            let (values, before) =
                (|| items().map(value), items().filter(|&other| other < item).map(value).sum::<i64>());
            let expected = (
                [values().sum(), values().min().unwrap(), values().max().unwrap(), before + value(item), before],
                -(items().find(|item| item % 2 == 0).unwrap() as f32),
                items().map(|item| Complex32::new(item as f32, 1.0)).sum(),
                items().map(|item| u64::from(value(item) > 0) << (item % lanes.len())).sum(),
                [items().any(|item| item == 40), items().all(|item| item < 80)],
            );
            assert_eq!(y[item], expected, "{item} on {}", device.target());
        });
    }
}

#[test]
fn raw_pointers_reach_buffers_through_buffers() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct Node {
        next: *const Node,
        values: ReadOnly<u16>,
    }

    #[kernel]
    unsafe fn walk(mut node: *const Node, y: *mut u16) {
        let t = local_id().x;
        // SAFETY: the test's list ends, and each node and `y` have an element for each work-item.
        unsafe {
            while let Some(Node { next, values }) = node.as_ref() {
                y.add(t).write_volatile(y.add(t).read_volatile() * 10 + values.add(1).offset(-(t as isize)).read());
                node = *next;
            }
        }
    }
    for device in simulators() {
        let values = device.upload(&[1, 2, 3]).unwrap();
        let node = |next, first| {
            device.upload(&[Node { next, values: ReadOnly::new(values.slice(first..).unwrap().as_ptr()) }]).unwrap()
        };
        let last = node(std::ptr::null(), 1);
        let head = node(last.as_ptr(), 0);
        // SAFETY: as the kernel asks.
        let y =
            output(&device, 2, |y| unsafe { walk::launch(&device, Grid::new(1, 2), head.as_ptr(), y.as_mut_ptr()) });
        assert_eq!(y, [23, 12]);
    }
}

fn has_images(device: &Device) -> bool {
    let has_images = device.target().chip().has(wavesmith_isa::Features::IMAGES);
    if !has_images {
        println!("skipped on this device: it has no images");
    }
    has_images
}

#[test]
fn images_agree_with_their_reference() {
    #[kernel]
    fn fetch(image: Image2d, y: &mut [[[f32; 4]; 3]]) {
        let t = local_id().x;
        let at = [t as f32 / 16.0 - 0.25, (t % 5) as f32 / 4.0];
        y[t] = [image.load([t as i32 % 6 - 1, t as i32 / 8]), image.load([(t % 2) << 32, 1]), image.sample(at)];
    }
    let texels = Vec::from_iter((0..8).map(|index| [0.0, 0.25, 0.5, 8.0].map(|channel| index as f32 + channel)));
    for filter in [Filter::Nearest, Filter::Linear] {
        let (grid, mut expected) = (Grid::new(1, 24), [[[0.0; 4]; 3]; 24]);
        fetch::reference(grid, Image2d::new(&texels, [4, 2], filter).unwrap(), &mut expected);
        for device in simulators().filter(has_images) {
            let image = device.image(&texels, [4, 2], filter).unwrap();
            assert_eq!(output(&device, 24, |y| fetch::launch(&device, grid, &image, y)), expected);
        }
    }
    assert!(Image2d::new(&texels, [3, 2], Filter::Linear).is_err());
}

#[test]
fn the_nearest_texel_changes_only_at_its_edge() {
    #[kernel]
    fn fetch(image: Image2d, points: &[[f32; 2]], y: &mut [[f32; 4]]) {
        let t = local_id().x;
        y[t] = image.sample(points[t]);
    }
    for size @ [width, height] in [[7, 3], [16383, 2], [1, 5000]] {
        let texels = Vec::from_iter((0..width * height).map(|index| [index as f32; 4]));
        let near_edges = |extent: usize| {
            let edges = [0, 1, extent / 2, extent - 1, extent].map(|edge| edge as f32);
            let positions = edges.into_iter().flat_map(|edge| [edge - 0.001, edge, edge + 0.001]);
            positions.map(move |position| position / extent as f32).chain([f32::NAN, f32::INFINITY, -1e30])
        };
        let points = Vec::from_iter(near_edges(width).flat_map(|u| near_edges(height).map(move |v| [u, v])));
        let (grid, mut expected) = (Grid::new(1, points.len()), vec![[0.0; 4]; points.len()]);
        fetch::reference(grid, Image2d::new(&texels, size, Filter::Nearest).unwrap(), &points, &mut expected);
        for device in simulators().filter(has_images) {
            let (image, points) =
                (device.image(&texels, size, Filter::Nearest).unwrap(), device.upload(&points).unwrap());
            assert_eq!(output(&device, points.len(), |y| fetch::launch(&device, grid, &image, &points, y)), expected);
        }
    }
}

#[test]
fn each_work_item_may_choose_its_own_image() {
    #[kernel]
    fn choose(a: Image2d, b: Image2d, c: Image2d, y: &mut [[f32; 3]]) {
        let t = local_id().x;
        let by_arm = if t % 5 == 1 { a.load([0, 0]) } else { b.load([0, 0]) };
        let by_choice = if t % 2 == 1 { a } else { c }.load([0, 0]);
        y[t] = [by_arm[0], by_choice[1], [a, b, c][t % 3].sample([0.5; 2])[2]];
    }
    let (grid, texels, mut expected) = (Grid::new(1, 70), [1.0, 2.0, 3.0].map(|value| [[value; 4]]), [[0.0; 3]; 70]);
    let [a, b, c] = texels.each_ref().map(|texel| Image2d::new(texel, [1, 1], Filter::Nearest).unwrap());
    choose::reference(grid, a, b, c, &mut expected);
    for device in simulators().filter(has_images) {
        let [a, b, c] = texels.each_ref().map(|texel| device.image(texel, [1, 1], Filter::Nearest).unwrap());
        assert_eq!(output(&device, 70, |y| choose::launch(&device, grid, &a, &b, &c, y)), expected);
    }
}

#[test]
fn a_scan_adds_only_what_its_order_says() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct Checked(i8);
    #[device]
    impl std::ops::Add for Checked {
        type Output = Checked;

        fn add(self, other: Checked) -> Checked {
            Checked(self.0.checked_add(other.0).unwrap())
        }
    }
    // The first lane and the last, which are no neighbours, would overflow together.
    #[kernel]
    fn scan(y: &mut [i8]) {
        let value = match wave::lane() {
            1 => -100,
            lane if lane == 0 || lane + 1 == wave::size() => 100,
            _ => 0,
        };
        y[local_id().x] = wave::inclusive_sum(Checked(value)).0;
    }
    for device in simulators() {
        let sums = output(&device, 64, |y| scan::launch(&device, Grid::new(1, 64), y));
        assert_eq!([sums[0], sums[1], sums[63]], [100, 0, 100]);
    }
}

#[test]
fn shared_memory_holds_no_iterator() {
    #[device]
    struct Reader<'a>(std::slice::Iter<'a, u32>, u64);
    const LINE: u32 = line!() + 3;
    #[kernel]
    fn keep(x: &[u32]) {
        *shared::<Reader>() = Reader(x.iter(), 1);
    }
    crate::harness::assert_refused(keep::kernel(), LINE, "holds an iterator");
}
