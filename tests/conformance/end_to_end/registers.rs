//! Kernels at and beyond the size of the register file, and the options `spill` and `occupancy`.

#![allow(clippy::needless_range_loop)]

use wavesmith::ErrorKind;
use wavesmith::prelude::*;
use wavesmith_harness::{assert_error, on_each_family, on_targets, output, target};

fn numbers(len: usize) -> Vec<f32> {
    (0..len).map(|index| (index * 7 % 23) as f32 / 8.0 - 1.0).collect()
}

/// Each work-item keeps `SIDE` by `SIDE` sums.
#[kernel(group_size = 64)]
fn tile<const SIDE: usize>(a: &[f32], b: &[f32], depth: usize, c: &mut [f32]) {
    let id = global_id().x;
    let mut sums = [[0.0f32; SIDE]; SIDE];
    for k in 0..depth {
        let left: [f32; SIDE] = core::array::from_fn(|i| a[(k * 64 + id) * SIDE + i]);
        let right: [f32; SIDE] = core::array::from_fn(|j| b[(k * 64 + id) * SIDE + j]);
        for i in 0..SIDE {
            for j in 0..SIDE {
                sums[i][j] = left[i].mul_add(right[j], sums[i][j]);
            }
        }
    }
    for i in 0..SIDE {
        for j in 0..SIDE {
            c[id * 256 + i * SIDE + j] += sums[i][j];
        }
    }
}

#[test]
fn a_tile_of_256_sums_fits_cdna() {
    on_targets(["gfx908", "gfx90a", "gfx942"].map(target), |device| {
        if !["gfx908", "gfx90a", "gfx942", "gfx950"].contains(&device.target().processor()) {
            return Ok(());
        }
        let (input, grid) = (numbers(3 * 64 * 16), Grid::new(1, 64));
        let mut expected = vec![0.0; 64 * 256];
        tile::reference::<16>(grid, &input, &input, 3, &mut expected);
        let a = device.upload(&input)?;
        assert_eq!(output(device, expected.len(), |c| tile::launch::<16>(device, grid, &a, &a, 3, c))?, expected);
        assert_eq!(tile::kernel::<16>().compile(device.target())?.resources().private_bytes, 0);
        Ok(())
    });
}

/// Each work-item keeps a query and its sums, of 96 words each. The weights are not exponentials, so results are exact.
#[kernel(group_size = 64)]
fn attention(queries: &[[f32; 96]], keys: &[[f32; 96]], values: &[[f32; 96]], out: &mut [[f32; 96]]) {
    let id = global_id().x;
    let query = queries[id];
    let mut sums = [0.0f32; 96];
    let mut total = 1.0f32;
    // The keys up to the query's own, so that lanes leave the loop at different times.
    for position in id / 2..keys.len().min(id + 1) {
        let mut score = 0.0f32;
        for d in 0..96 {
            score += query[d] * keys[position][d];
        }
        let weight = score.max(0.0);
        total += weight;
        for d in 0..96 {
            sums[d] = sums[d] * 0.5 + weight * values[position][d];
        }
    }
    out[id] = sums.map(|sum| sum * total);
}

#[test]
fn attention_with_heads_of_96_fits_every_chip() {
    on_each_family(|device| {
        let (input, grid) = (numbers(64 * 96), Grid::new(1, 64));
        let rows = input.as_chunks::<96>().0;
        let mut expected = vec![[0.0; 96]; 64];
        attention::reference(grid, rows, &rows[..5], rows, &mut expected);
        let (all, keys) = (device.upload(rows)?, device.upload(&rows[..5])?);
        assert_eq!(output(device, 64, |out| attention::launch(device, grid, &all, &keys, &all, out))?, expected);
        Ok(())
    });
}

/// Keeps `ROWS` rows of 25 words through a loop that lanes leave at different times.
#[device]
fn stir<const ROWS: usize>(seed: u32) -> u32 {
    let mut state = [[0u32; 25]; ROWS];
    for i in 0..ROWS {
        for j in 0..25 {
            state[i][j] = seed.wrapping_mul((50 * i + 2 * j) as u32 + 12345);
        }
    }
    for _ in 0..seed % 3 {
        for i in 0..ROWS {
            for j in 0..25 {
                state[i][j] = state[i][j].rotate_left(5) ^ state[(i + 1) % ROWS][(j + 1) % 25];
            }
        }
    }
    let mut hash = 0u32;
    for i in 0..ROWS {
        for j in 0..25 {
            hash = hash.rotate_left(1) ^ state[i][j];
        }
    }
    hash
}

#[kernel(group_size = 256, spill)]
fn spilling<const ROWS: usize>(out: &mut [u32]) {
    out[global_id().x] = stir::<ROWS>(global_id().x as u32);
}

#[kernel(group_size = 256)]
fn not_spilling<const ROWS: usize>(out: &mut [u32]) {
    out[global_id().x] = stir::<ROWS>(global_id().x as u32);
}

#[kernel(group_size = 256, occupancy = WAVES, spill)]
fn crowded<const WAVES: usize>(out: &mut [u32]) {
    out[global_id().x] = stir::<8>(global_id().x as u32);
}

/// Under HIP, the second launch needs more scratch memory than ROCr set up for the first.
#[test]
fn what_fits_nowhere_else_goes_to_scratch_memory() {
    on_each_family(|device| {
        let grid = Grid::new(2, 256);
        let expected = |stir: fn(u32) -> u32| Vec::from_iter((0..512).map(stir));
        assert_eq!(output(device, 512, |out| crowded::launch::<4>(device, grid, out))?, expected(stir::<8>));
        assert_eq!(output(device, 512, |out| spilling::launch::<24>(device, grid, out))?, expected(stir::<24>));
        assert!(spilling::kernel::<24>().compile(device.target())?.resources().private_bytes > 0);
        assert_eq!(spilling::kernel::<4>().compile(device.target())?.resources().private_bytes, 0);
        Ok(())
    });
}

#[test]
fn without_the_attribute_it_is_refused() {
    let phrases = ["registers.rs:", "runs out of vector registers", "`#[kernel(spill)]`"];
    assert_error(not_spilling::kernel::<24>().compile(target("gfx942")), ErrorKind::Compile, &phrases);
}

#[kernel(group_size = 64, occupancy = 4)]
fn much_shared<const WORDS: usize>(out: &mut [u32]) {
    let mut words = shared::<[u32; WORDS]>();
    words[local_id().x] = 1;
    barrier();
    out[local_id().x] = words[out.len() % 8192];
}

#[test]
fn occupancy_is_kept_or_refused_with_the_reason() {
    for chip in ["gfx906", "gfx942", "gfx1100"].map(target) {
        assert!(crowded::kernel::<8>().compile(chip).unwrap().resources().occupancy >= 8, "{chip}");
        assert_error(
            much_shared::kernel::<8192>().compile(chip),
            ErrorKind::Compile,
            &["32768 bytes of shared memory"],
        );
    }
    assert_error(crowded::kernel::<9>().compile(target("gfx942")), ErrorKind::Compile, &["at most 8 waves"]);
    assert_error(crowded::kernel::<0>().compile(target("gfx942")), ErrorKind::Compile, &["at least 1"]);
}
