//! clang's builds of the benchmark's twins must pass every check and agree with plain Rust, bit for bit.

use std::array::from_fn;
use std::f32::consts::TAU;
use std::iter::repeat_with;

use wavesmith_testkit::Llvm;

use crate::arguments;
use crate::harness::Machine;

type Twin = (&'static str, fn(&Machine));

const TWINS: [Twin; 15] = [
    ("saxpy", saxpy),
    ("zaxpy", zaxpy),
    ("mandelbrot", mandelbrot),
    ("jacobi", jacobi),
    ("spmv", spmv),
    ("modpow", modpow),
    ("nbody", nbody),
    ("philox", philox),
    ("reduce", reduce),
    ("scan", scan),
    ("histogram", histogram),
    ("transpose", transpose),
    ("fft", fft),
    ("sgemm", sgemm),
    ("zgemm", zgemm),
];

fn check(targets: &[&str], twins: &[Twin]) {
    let Some(llvm) = Llvm::find("clang's twins") else { return };
    let include = |(name, _): &Twin| {
        format!("namespace of_{name} {{\n#include \"{name}.hip\"\n}}\n#undef GROUP_X\n#undef GROUP_Y\n")
    };
    for target in targets {
        let machine = Machine::compile(llvm, target, &[], &twins.iter().map(include).collect::<String>());
        fastrand::seed(1);
        twins.iter().for_each(|(_, check)| check(&machine));
    }
}

#[test]
fn all_twins_on_gfx9() {
    check(&["gfx900", "gfx90a", "gfx942"], &TWINS);
}

#[test]
fn six_twins_on_the_other_gfx9_chips() {
    check(&["gfx902", "gfx906", "gfx908", "gfx909", "gfx90c", "gfx950"], &TWINS[..6]);
}

#[test]
fn all_twins_on_rdna_in_wave32() {
    check(&["gfx1030", "gfx1100", "gfx1151", "gfx1201"], &TWINS);
}

#[test]
fn all_twins_on_rdna_in_wave64() {
    check(&["gfx1030:wave64", "gfx1100:wave64", "gfx1151:wave64", "gfx1201:wave64"], &TWINS);
}

fn random<T>(len: usize, element: impl FnMut() -> T) -> Vec<T> {
    repeat_with(element).take(len).collect()
}

type Complex = [f64; 2];

fn complex() -> Complex {
    [fastrand::f64() - 0.5, fastrand::f64() - 0.5]
}

/// `a * b + c`, unfused.
fn multiply_add(a: Complex, b: Complex, c: Complex) -> Complex {
    [a[0] * b[0] - a[1] * b[1] + c[0], a[0] * b[1] + a[1] * b[0] + c[1]]
}

fn saxpy(machine: &Machine) {
    let (x, y) = (random(700, fastrand::f32), random(700, fastrand::f32));
    let result = machine.upload(&y);
    machine.run("saxpy", [3, 1], [256, 1], &arguments![[1.7f32, 0.0], machine.upload(&x).slice(), result.slice()]);
    assert_eq!(machine.download(result), x.iter().zip(y).map(|(x, y)| x.mul_add(1.7, y)).collect::<Vec<_>>());
}

fn zaxpy(machine: &Machine) {
    let (a, x, y) = (complex(), random(300, complex), random(300, complex));
    // Not 2 for the negation: where `op` is above 1, clang 22's machine code leaves the real part as it was.
    for (op, signs) in [(0i64, [1.0, 1.0]), (1, [1.0, -1.0]), (-1, [-1.0, -1.0])] {
        let result = machine.upload(&y);
        machine.run("zaxpy", [2, 1], [256, 1], &arguments![a, machine.upload(&x).slice(), result.slice(), op]);
        let expected = x.iter().zip(&y).map(|(x, &y)| multiply_add(a, [x[0] * signs[0], x[1] * signs[1]], y));
        assert_eq!(machine.download(result), expected.collect::<Vec<_>>());
    }
}

fn mandelbrot(machine: &Machine) {
    let (width, height, limit) = (27u32, 19u32, 30u32);
    let result = machine.zeros::<u32>((width * height) as usize);
    machine.run("mandelbrot", [2, 2], [16, 16], &arguments![result.slice(), width, height, limit]);
    let escape = |index: u32| {
        let c = [
            3.0 * f64::from(index % width) / f64::from(width) - 2.0,
            2.0 * f64::from(index / width) / f64::from(height) - 1.0,
        ];
        let orbit = std::iter::successors(Some([0.0; 2]), |&z| Some(multiply_add(z, z, c)));
        orbit.take(limit as usize).take_while(|z| z[0] * z[0] + z[1] * z[1] <= 4.0).count() as u32
    };
    assert_eq!(machine.download(result), (0..width * height).map(escape).collect::<Vec<_>>());
}

fn jacobi(machine: &Machine) {
    let (width, height) = (70, 7);
    let (u, result) = (random(width * height, fastrand::f64), machine.zeros::<f64>(width * height));
    machine.run("jacobi", [2, 2], [64, 4], &arguments![machine.upload(&u).slice(), result.slice(), width, height]);
    let is_inside = |i: usize| (1..width - 1).contains(&(i % width)) && (1..height - 1).contains(&(i / width));
    let next = |i: usize| if is_inside(i) { 0.25 * (u[i - 1] + u[i + 1] + u[i - width] + u[i + width]) } else { 0.0 };
    assert_eq!(machine.download(result), (0..width * height).map(next).collect::<Vec<_>>());
}

fn spmv(machine: &Machine) {
    let mut starts = vec![0u32];
    (0..300).for_each(|row| starts.push(starts[row] + fastrand::u32(0..7)));
    let (columns, values) =
        (random(starts[300] as usize, || fastrand::u32(0..50)), random(starts[300] as usize, fastrand::f64));
    let (x, result) = (random(50, fastrand::f64), machine.zeros::<f64>(300));
    let matrix = [machine.upload(&starts).slice(), machine.upload(&columns).slice(), machine.upload(&values).slice()];
    machine.run("spmv", [2, 1], [256, 1], &arguments![matrix, machine.upload(&x).slice(), result.slice()]);
    let row = |ends: &[u32]| {
        (ends[0] as usize..ends[1] as usize).fold(0.0, |sum, k| values[k].mul_add(x[columns[k] as usize], sum))
    };
    assert_eq!(machine.download(result), starts.windows(2).map(row).collect::<Vec<_>>());
}

fn modpow(machine: &Machine) {
    let (base, modulus) = (0x1234_5678_9abc_def1u64, 4_294_967_291u64);
    let (exponents, result) = (random(100, || fastrand::u64(0..1 << 12)), machine.zeros::<u64>(100));
    machine.run(
        "modpow",
        [1, 1],
        [256, 1],
        &arguments![machine.upload(&exponents).slice(), result.slice(), base, modulus],
    );
    let power = |&exponent: &u64| (0..exponent).fold(1, |power, _| power * (base % modulus) % modulus);
    assert_eq!(machine.download(result), exponents.iter().map(power).collect::<Vec<_>>());
}

fn nbody(machine: &Machine) {
    let (bodies, result) = (random(70, || from_fn::<f32, 4, _>(|_| fastrand::f32())), machine.zeros::<[f32; 3]>(70));
    machine.run("nbody", [1, 1], [256, 1], &arguments![machine.upload(&bodies).slice(), result.slice(), 0.01f32]);
    let force = |me: &[f32; 4]| {
        bodies.iter().fold([0.0; 3], |force, other| {
            let d: [f32; 3] = from_fn(|axis| other[axis] - me[axis]);
            let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
            from_fn(|axis| force[axis] + d[axis] * (other[3] / (r2 * r2.sqrt())))
        })
    };
    assert_eq!(machine.download(result), bodies.iter().map(force).collect::<Vec<_>>());
}

fn philox(machine: &Machine) {
    let (result, key) = (machine.zeros::<[u32; 4]>(300), [0xdead_beefu32, 0x1357_9bdf]);
    machine.run("philox", [2, 1], [256, 1], &arguments![result.slice(), key]);
    let round = |[a, b, c, d]: [u32; 4], round: u32| {
        let (p, q) = (u64::from(a) * 0xd251_1f53, u64::from(c) * 0xcd9e_8d57);
        let key: [u32; 2] = from_fn(|i| key[i].wrapping_add(round.wrapping_mul([0x9e37_79b9, 0xbb67_ae85][i])));
        [(q >> 32) as u32 ^ b ^ key[0], q as u32, (p >> 32) as u32 ^ d ^ key[1], p as u32]
    };
    assert_eq!(machine.download(result), (0..300).map(|i| (0..10).fold([i, 0, 0, 0], round)).collect::<Vec<_>>());
}

fn reduce(machine: &Machine) {
    let (x, result) = (random(700, || f32::from(fastrand::u8(..))), machine.zeros::<f32>(3));
    machine.run("reduce", [3, 1], [256, 1], &arguments![machine.upload(&x).slice(), result.slice()]);
    assert_eq!(machine.download(result), x.chunks(256).map(|group| group.iter().sum()).collect::<Vec<f32>>());
}

fn scan(machine: &Machine) {
    let x = random(512, || fastrand::u32(..1000));
    let result = machine.upload(&x);
    machine.run("scan", [2, 1], [256, 1], &arguments![result.slice()]);
    assert_eq!(machine.download(result), (0..512).map(|i| x[i / 32 * 32..=i].iter().sum()).collect::<Vec<u32>>());
}

fn histogram(machine: &Machine) {
    let (data, result) = (random(9001, || fastrand::u8(..)), machine.zeros::<u32>(256));
    machine.run("histogram", [3, 1], [256, 1], &arguments![machine.upload(&data).slice(), result.slice()]);
    let mut expected = [0; 256];
    data.iter().for_each(|&byte| expected[byte as usize] += 1);
    assert_eq!(machine.download(result), expected);
}

fn transpose(machine: &Machine) {
    let (a, result) = (random(64 * 64, fastrand::f32), machine.zeros::<f32>(64 * 64));
    machine.run("transpose", [2, 2], [32, 8], &arguments![machine.upload(&a).slice(), result.slice(), 64u64]);
    assert_eq!(machine.download(result), (0..64 * 64).map(|i| a[i % 64 * 64 + i / 64]).collect::<Vec<_>>());
}

fn fft(machine: &Machine) {
    fn transform(x: &[[f32; 2]], twiddles: &[[f32; 2]]) -> Vec<[f32; 2]> {
        if x.len() == 1 {
            return x.to_vec();
        }
        let [even, odd] =
            [0, 1].map(|first| transform(&x[first..].iter().step_by(2).copied().collect::<Vec<_>>(), twiddles));
        let butterfly = |k: usize| {
            let (j, sign) = (k % even.len(), if k < even.len() { 1.0 } else { -1.0 });
            let (a, b, w) = (even[j], odd[j], twiddles[j * 512 / x.len()]);
            [a[0] + sign * (b[0] * w[0] - b[1] * w[1]), a[1] + sign * (b[0] * w[1] + b[1] * w[0])]
        };
        (0..x.len()).map(butterfly).collect()
    }
    let x = random(1024, || [fastrand::f32(), fastrand::f32()]);
    let twiddles: Vec<[f32; 2]> =
        (0..256).map(|k| -TAU * k as f32 / 512.0).map(|angle| [angle.cos(), angle.sin()]).collect();
    let result = machine.upload(&x);
    machine.run("fft", [2, 1], [256, 1], &arguments![result.slice(), machine.upload(&twiddles).slice()]);
    assert_eq!(machine.download(result), x.chunks(512).flat_map(|x| transform(x, &twiddles)).collect::<Vec<_>>());
}

fn sgemm(machine: &Machine) {
    const N: usize = 64;
    let (a, b, result) = (random(N * N, fastrand::f32), random(N * N, fastrand::f32), machine.zeros::<f32>(N * N));
    machine.run(
        "sgemm",
        [1, 1],
        [16, 16],
        &arguments![machine.upload(&a).slice(), machine.upload(&b).slice(), result.slice(), N],
    );
    let element = |i: usize| (0..N).fold(0.0, |sum, k| a[i / N * N + k].mul_add(b[k * N + i % N], sum));
    assert_eq!(machine.download(result), (0..N * N).map(element).collect::<Vec<_>>());
}

fn zgemm(machine: &Machine) {
    const N: usize = 32;
    let (a, b, result) = (random(N * N, complex), random(N * N, complex), machine.zeros::<Complex>(N * N));
    machine.run(
        "zgemm",
        [2, 2],
        [16, 16],
        &arguments![machine.upload(&a).slice(), machine.upload(&b).slice(), result.slice(), N],
    );
    let element = |i: usize| (0..N).fold([0.0; 2], |sum, k| multiply_add(a[i / N * N + k], b[k * N + i % N], sum));
    assert_eq!(machine.download(result), (0..N * N).map(element).collect::<Vec<_>>());
}
