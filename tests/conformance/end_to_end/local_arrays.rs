//! Local arrays that are indexed at run time: where they lie, what that costs, and that the results are Rust's.

// The kernels index as numerical code does.
#![allow(clippy::needless_range_loop)]

use wavesmith::prelude::*;
use wavesmith::{ErrorKind, Resources};
use wavesmith_harness::{Outcome, assert_error, on_each_family, on_targets, one_group, output, target};

/// One chip for each way to index a register and to reach scratch memory.
fn on_three_chips(test: impl Fn(&Device) -> Outcome) {
    on_targets(["gfx90a", "gfx942", "gfx1100"].map(target), test);
}

fn resources(kernel: Kernel, device: &Device) -> Resources {
    kernel.compile(device.target()).unwrap().resources().clone()
}

/// Launches a kernel whose last parameter is its output, and compares that with what its reference gives.
macro_rules! assert_matches_reference {
    ($device:expr, $kernel:ident$(::<$($size:literal),*>)?($($argument:expr),*)) => {{
        let found = output($device, 64, |out| $kernel::launch$(::<$($size),*>)?($device, one_group(), $($argument,)* out))?;
        let mut expected = vec![0; 64];
        $kernel::reference$(::<$($size),*>)?(one_group(), $($argument,)* &mut expected);
        assert_eq!(found, expected, stringify!($kernel));
    }};
}

#[device]
#[derive(Clone, Copy)]
struct Stack<const N: usize> {
    items: [u32; N],
    len: usize,
}

#[device]
impl<const N: usize> Stack<N> {
    fn push(&mut self, item: u32) {
        self.items[self.len] = item;
        self.len += 1;
    }

    fn pop(&mut self) -> Option<u32> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }
}

/// Walks a binary tree of `nodes` nodes, of which each work-item skips some of its own.
#[device]
fn traverse<const N: usize>(nodes: u32) -> u32 {
    let mut stack = Stack { items: [0; N], len: 0 };
    let mut hash = local_id().x as u32;
    stack.push(1);
    while let Some(node) = stack.pop() {
        hash = hash.wrapping_mul(31).wrapping_add(node);
        if 2 * node < nodes && !hash.is_multiple_of(8) {
            stack.push(2 * node);
            stack.push(2 * node + 1);
        }
    }
    hash
}

#[kernel(group_size = 64)]
fn in_fixed_group<const N: usize>(nodes: u32, out: &mut [u32]) {
    out[local_id().x] = traverse::<N>(nodes);
}

#[kernel]
fn in_any_group<const N: usize>(nodes: u32, out: &mut [u32]) {
    out[local_id().x] = traverse::<N>(nodes);
}

#[kernel(spill)]
fn with_spill<const N: usize>(nodes: u32, out: &mut [u32]) {
    out[local_id().x] = traverse::<N>(nodes);
}

#[test]
fn a_stack_goes_where_it_fits() {
    on_each_family(|device| {
        assert_matches_reference!(device, in_fixed_group::<128>(40));
        assert_matches_reference!(device, in_any_group::<8>(40));
        assert_matches_reference!(device, in_any_group::<128>(40));
        assert_matches_reference!(device, with_spill::<256>(40));

        let memory = |kernel: Kernel| {
            let Resources { shared_bytes, private_bytes, .. } = resources(kernel, device);
            (shared_bytes, private_bytes)
        };
        assert_eq!(memory(in_fixed_group::kernel::<8>()), (8 * 4 * 64, 0));
        assert_eq!(memory(in_fixed_group::kernel::<128>()), (128 * 4 * 64, 0));
        assert_eq!(memory(in_any_group::kernel::<128>()), (0, 0));
        assert_eq!(memory(with_spill::kernel::<128>()), (0, 0));
        assert_eq!(memory(with_spill::kernel::<256>()), (0, 256 * 4));
        Ok(())
    });
}

#[test]
fn a_refusal_gives_only_advice_that_applies() {
    let refusal = |kernel: Kernel| kernel.compile(target("gfx942"));
    let phrases = ["local_arrays.rs:", "1024 bytes", "add `spill`", "`group_size` of at most 64"];
    assert_error(refusal(in_any_group::kernel::<256>()), ErrorKind::Compile, &phrases);
    let error = refusal(in_fixed_group::kernel::<1000>()).unwrap_err().to_string();
    assert!(error.contains("add `spill`") && !error.contains("group_size"), "{error}");
}

#[test]
fn a_uniform_index_costs_the_same_whatever_the_length() {
    #[kernel]
    fn mix<const N: usize>(steps: usize, out: &mut [u64]) {
        let mut state = [local_id().x as u64; N];
        for step in 0..steps {
            state[step * 5 % N] = state[step * 3 % N].wrapping_mul(7) ^ step as u64;
        }
        out[local_id().x] = state[steps % N] ^ state[1];
    }
    on_each_family(|device| {
        assert_matches_reference!(device, mix::<8>(50));
        assert_matches_reference!(device, mix::<64>(200));
        // All that grows is the code that first fills the array: a move of 4 bytes for each of its words.
        let [short, long] = [mix::kernel::<8>(), mix::kernel::<64>()].map(|kernel| resources(kernel, device));
        assert!(long.code_bytes <= short.code_bytes + 4 * 2 * 56 + 64, "{short:?} {long:?}");
        assert_eq!((long.shared_bytes, long.private_bytes), (0, 0));
        Ok(())
    });
}

#[test]
fn one_array_does_not_unroll_a_whole_nest() {
    #[kernel(group_size = 64)]
    fn outer_product(vectors: &[[f64; 24]], products: &mut [[[f64; 24]; 24]]) {
        let e = global_id().x;
        let g = vectors[e];
        for a in 0..24 {
            for b in 0..24 {
                products[e][a][b] = g[a] * g[b];
            }
        }
    }
    #[kernel(group_size = 64)]
    fn substitute(lower: &[[f64; 53]; 53], sides: &mut [[f64; 53]]) {
        let mut y = sides[global_id().x];
        for i in 0..53 {
            for j in 0..i {
                y[i] -= lower[i][j] * y[j];
            }
        }
        sides[global_id().x] = y;
    }
    on_three_chips(|device| {
        let vectors: Vec<[f64; 24]> = (0..64).map(|e| std::array::from_fn(|a| (e + a) as f64)).collect();
        let uploaded = device.upload(&vectors)?;
        let products = output(device, 64, |out| outer_product::launch(device, one_group(), &uploaded, out))?;
        assert!(vectors.iter().zip(products).all(|(g, product)| product == g.map(|a| g.map(|b| a * b))));
        let Resources { vgprs, code_bytes, .. } = resources(outer_product::kernel(), device);
        assert!(vgprs <= 128 && code_bytes < 4000, "{vgprs} registers, {code_bytes} bytes");

        let lower: [[f64; 53]; 53] = std::array::from_fn(|i| std::array::from_fn(|j| 1.0 / (1 + i + 2 * j) as f64));
        let mut expected: Vec<[f64; 53]> = (0..64).map(|e| std::array::from_fn(|i| (e * i) as f64)).collect();
        let mut sides = device.upload(&expected)?;
        substitute::launch(device, one_group(), &device.upload(&[lower])?, &mut sides)?;
        substitute::reference(one_group(), &lower, &mut expected);
        assert_eq!(sides.to_vec()?, expected);
        assert!(resources(substitute::kernel(), device).code_bytes < 8000);
        Ok(())
    });
}

#[test]
fn a_small_nest_is_unrolled() {
    #[kernel]
    fn square(matrices: &mut [[[f32; 6]; 6]]) {
        let m = matrices[global_id().x];
        matrices[global_id().x] =
            std::array::from_fn(|i| std::array::from_fn(|j| (0..6).map(|k| m[i][k] * m[k][j]).sum()));
    }
    let ir = square::kernel().ir().unwrap();
    assert!(!ir.contains("loop") && !ir.contains("array_"), "{ir}");
}

#[test]
fn a_solve_with_pivoting_runs_in_scratch_memory() {
    #[kernel(group_size = 64, spill)]
    fn solve<const N: usize>(matrices: &[[[f64; N]; N]], sides: &mut [[f64; N]]) {
        let mut a = matrices[global_id().x];
        let mut b = sides[global_id().x];
        for k in 0..N {
            let mut pivot = k;
            for i in k + 1..N {
                if a[i][k].abs() > a[pivot][k].abs() {
                    pivot = i;
                }
            }
            a.swap(k, pivot);
            b.swap(k, pivot);
            for i in k + 1..N {
                let factor = a[i][k] / a[k][k];
                for j in k + 1..N {
                    a[i][j] -= factor * a[k][j];
                }
                b[i] -= factor * b[k];
            }
        }
        for i in (0..N).rev() {
            for j in i + 1..N {
                b[i] -= a[i][j] * b[j];
            }
            b[i] /= a[i][i];
        }
        sides[global_id().x] = b;
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut row = || -> [f64; 20] { std::array::from_fn(|_| random.f64()) };
    let matrices: Vec<[[f64; 20]; 20]> = (0..64).map(|_| std::array::from_fn(|_| row())).collect();
    let sides: Vec<[f64; 20]> = (0..64).map(|_| row()).collect();
    let mut expected = sides.clone();
    solve::reference::<20>(one_group(), &matrices, &mut expected);
    on_three_chips(|device| {
        let mut sides = device.upload(&sides)?;
        solve::launch::<20>(device, one_group(), &device.upload(&matrices)?, &mut sides)?;
        assert_eq!(sides.to_vec()?, expected);
        assert_eq!(resources(solve::kernel::<20>(), device).private_bytes, 20 * 20 * 8);
        Ok(())
    });
}

#[device]
#[derive(Clone, Copy)]
struct Entry {
    key: i8,
    weight: f64,
    tags: [u16; 2],
    next: Option<u32>,
}

#[device]
fn rotated<const N: usize>(mut bytes: [u8; N], by: usize) -> [u8; N] {
    bytes.swap(0, by % N);
    bytes
}

#[device]
fn bump(entries: &mut [Entry], at: usize) -> &mut u16 {
    entries[at].weight += 0.5;
    entries[at].next = entries[at].next.xor(Some(at as u32));
    &mut entries[at].tags[at % 2]
}

/// Mixed and narrow elements, slices and references, and arrays that are passed, returned and copied.
#[device]
fn shuffle_about<const N: usize, const BYTES: usize>(steps: usize) -> u32 {
    let t = local_id().x;
    let mut entries = [Entry { key: -3, weight: 1.0, tags: [t as u16, 9], next: None }; N];
    let mut bytes = [t as u8; BYTES];
    let mut other = [7u8; BYTES];
    let mut flags = [false; 9];
    for step in 0..steps {
        let at = (t * 7 + step * 3) % (N - 1);
        *bump(&mut entries[1..], at) ^= step as u16;
        entries[at].key = entries[at + 1].key.wrapping_mul(37);
        flags[at % 9] ^= true;
        let chosen = if flags[step % 9] { &mut bytes } else { &mut other };
        chosen[(at * 11) % BYTES] = entries[at].key as u8;
        if step % 4 == 3 {
            bytes = rotated(bytes, at);
        }
    }
    let temporary = if t.is_multiple_of(2) { &mut [t as u32; 6] } else { &mut [3; 6] };
    temporary[steps % 6] += 1;
    let mut hash = temporary[t % 6];
    for entry in entries.iter().take(steps) {
        let fields = [entry.key as u32, entry.weight as u32, entry.tags[t % 2].into(), entry.next.unwrap_or(5)];
        hash = fields.into_iter().fold(hash, |hash, field| hash.wrapping_mul(31) ^ field);
    }
    (0..3 * steps).fold(hash, |hash, i| hash.wrapping_mul(31) ^ u32::from(bytes[i % BYTES] ^ other[(i + t) % BYTES]))
}

#[test]
fn every_kind_of_element_works_in_every_place() {
    #[kernel]
    fn in_registers(steps: usize, out: &mut [u32]) {
        out[local_id().x] = shuffle_about::<6, 13>(steps);
    }
    #[kernel(group_size = 64)]
    fn in_shared(steps: usize, out: &mut [u32]) {
        out[local_id().x] = shuffle_about::<7, 45>(steps);
    }
    #[kernel(spill)]
    fn in_scratch(steps: usize, out: &mut [u32]) {
        out[local_id().x] = shuffle_about::<40, 230>(steps);
    }
    on_three_chips(|device| {
        assert_matches_reference!(device, in_registers(14));
        assert_matches_reference!(device, in_shared(14));
        assert_matches_reference!(device, in_scratch(14));
        assert!(resources(in_shared::kernel(), device).shared_bytes > 0);
        assert!(resources(in_scratch::kernel(), device).private_bytes > 0);
        Ok(())
    });
}

#[test]
fn an_array_may_hold_references() {
    #[kernel(group_size = 64)]
    fn follow_words(words: &[u32], out: &mut [u32]) {
        let t = local_id().x;
        let own = t as u32;
        let mut to_buffer = [&words[0]; 12];
        let mut to_either = [&words[1]; 6];
        for i in 0..t % 12 {
            to_buffer[i] = &words[i + t];
            to_either[i / 2] = if i % 3 == 0 { &own } else { &words[i] };
        }
        out[t] = *to_buffer[t % 7] + 1000 * *to_either[t % 5];
    }
    let words: Vec<u32> = (100..200).collect();
    let mut expected = [0; 64];
    follow_words::reference(one_group(), &words, &mut expected);
    on_three_chips(|device| {
        let words = device.upload(&words)?;
        assert_eq!(output(device, 64, |out| follow_words::launch(device, one_group(), &words, out))?, expected);
        Ok(())
    });
}

#[test]
fn whole_wave_code_may_index_an_array() {
    #[kernel(group_size = 64)]
    fn weigh(at: usize, out: &mut [u32]) {
        let t = local_id().x;
        let mut weights = [0; 8];
        weights[at] = 1;
        if t.is_multiple_of(4) {
            out[t] = wave::whole(t, 1, |own| wave::shuffle_xor(weights[own % 8], 1));
        }
    }
    // The neighbour of an active lane is idle, and sees the first active lane's array.
    let expected: Vec<u32> = (0..64).map(|t| u32::from(t % 4 == 0)).collect();
    on_three_chips(|device| {
        assert_eq!(output(device, 64, |out| weigh::launch(device, one_group(), 1, out))?, expected);
        Ok(())
    });
}

#[test]
fn an_argument_is_indexed_where_it_lies() {
    #[device]
    fn look_up<T: Copy, const N: usize>(table: [T; N], at: usize) -> T {
        table[at % N]
    }
    #[kernel]
    fn read(flag: u8, wide: [i64; 256], narrow: [[i8; 3]; 200], at: usize, out: &mut [i64]) {
        let t = local_id().x;
        let sum = wide[3 * t] + look_up(wide, at) + i64::from(look_up(narrow, 5 * t)[2]) + i64::from(narrow[t][t % 3]);
        out[t] = sum + i64::from(flag);
    }
    #[kernel]
    fn write(mut table: [i64; 16], at: usize, out: &mut [i64]) {
        let t = local_id().x;
        let before = table[t % 16];
        table[at] = -1;
        out[t] = 1000 * before + table[t % 16];
    }
    let wide: [i64; 256] = std::array::from_fn(|i| (i as i64) << 33 | i as i64);
    let narrow: [[i8; 3]; 200] = std::array::from_fn(|i| [i as i8, 1, (3 * i) as i8]);
    on_each_family(|device| {
        assert_matches_reference!(device, read(1, wide, narrow, 255));
        assert_matches_reference!(device, write([7; 16], 3));
        let Resources { vgprs, shared_bytes, private_bytes, .. } = resources(read::kernel(), device);
        assert!(vgprs <= 32 && shared_bytes + private_bytes == 0, "{vgprs} registers");
        Ok(())
    });
}
