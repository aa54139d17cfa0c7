//! How a compilation's time and memory grow with a kernel's size. The kernels are scalar IR, so that rustc's time
//! does not count.

use wavesmith_backend::ir::Function;
use wavesmith_backend::{Options, compile};
use wavesmith_benches::clock::own_time;
use wavesmith_testkit::WatchedAllocator;

#[global_allocator]
static ALLOCATOR: WatchedAllocator = WatchedAllocator;

/// Each shape gives a kernel's body from a count of pieces, and is measured at these counts.
type Shape = (&'static str, fn(usize) -> String, &'static [usize]);

const SHAPES: [Shape; 6] = [
    ("arithmetic", arithmetic, &[250, 2_500, 25_000]),
    ("loads and stores", accesses, &[125, 1_250, 12_500]),
    ("checked loads", checked_loads, &[100, 1_000, 10_000]),
    ("branches in a row", branches, &[100, 1_000, 10_000]),
    ("loops in a row", loops, &[100, 1_000]),
    ("nested branches", nest, &[20, 200]),
];

fn repeat(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| piece(index) + "\n").collect()
}

fn arithmetic(count: usize) -> String {
    repeat(count, |i| format!("y: i32 = mul x, y; x: i32 = xor x, y; y: i32 = add y, {i}; x: i32 = rotate_right x, 5"))
}

fn accesses(count: usize) -> String {
    let piece = |i: usize| {
        let offset = 256 * i;
        format!(
            "z: i32 = and x, 1020; z: i64 = extend.u z; at: i64 = add data, z; z: i32 = load.global.object0.+{offset} at
            x: i32 = add x, z; y: i32 = xor y, x; y: i32 = mul y, z; store.global.object1.+{offset} own, y"
        )
    };
    repeat(count, piece)
}

fn checked_loads(count: usize) -> String {
    let piece = "index: i64 = extend.u x; outside: bool = compare.le.u length, index; panic_if.site0 outside, index
        z: i64 = shl index, 2; at: i64 = add data, z; z: i32 = load.global.object0 at; x: i32 = xor y, z";
    repeat(count, |_| piece.into())
}

fn branches(count: usize) -> String {
    let arms = "{ store.global.object1 own, x; z: i32 = mul x, y; yield z } else { z: i32 = add x, y; yield z }";
    repeat(count, |i| format!("z: i32 = xor x, {i}; c: bool = compare.lt.u z, y; x: i32 = if c {arms}"))
}

fn loops(count: usize) -> String {
    let body = "c: bool = compare.lt.u z, y; if c { break 'halve z }; z: i32 = shr.u z, 1; continue 'halve z";
    repeat(count, |i| format!("x: i32 = mul x, {}; x: i32 = 'halve loop x {{ |z: i32| {body} }}", 2 * i + 3))
}

fn nest(depth: usize) -> String {
    let open = repeat(depth, |_| "x: i32 = mul x, y; c: bool = compare.lt.u x, y; x: i32 = if c {".into());
    open + &repeat(depth, |_| "store.global.object1 own, x; yield x } else { yield y }".into())
}

fn kernel(body: &str) -> Function {
    let text = format!(
        r#"kernel scale(data: pointer, out: pointer, length: value 8) {{
            object0 = argument 0; object1 = argument 1; site0 = "{{0}}" unsigned
            data: i64 = argument.0; out: i64 = argument.8; length: i64 = argument.16
            x: i32 = global_id.x; y: i32 = local_id.y; wide: i64 = extend.u x; z: i64 = shl wide, 2; own: i64 = add out, z
            {body}
            store.global.object1 own, x
        }}"#
    );
    text.parse().expect("the shapes are well formed")
}

/// The seconds that one compilation takes, and the most bytes that another holds.
fn measure(function: &Function, target: &str) -> (f64, usize) {
    let target = target.parse().expect("a known target");
    let run = |function| compile(vec![function], target, &Options::default()).expect("no refusal");
    let (copy, start) = (function.clone(), own_time());
    run(copy);
    ((own_time() - start).as_secs_f64(), ALLOCATOR.watch(|| run(function.clone())).1.peak)
}

fn main() {
    println!("| shape | IR instructions | gfx942: ms | µs each | MB | gfx1201: ms | µs each | MB |");
    println!("|---|{}", "---:|".repeat(7));
    for (name, body, counts) in SHAPES {
        for &count in counts {
            let function = kernel(&body(count));
            let size = function.insts.len();
            let columns = ["gfx942", "gfx1201"].map(|target| {
                // On a thread of the default size, as a user's compilation may be.
                let measured = std::thread::scope(|scope| scope.spawn(|| measure(&function, target)).join());
                let (seconds, bytes) = measured.expect("no panic");
                format!("{:.1} | {:.1} | {:.1}", seconds * 1e3, seconds * 1e6 / size as f64, bytes as f64 / 1e6)
            });
            println!("| {name} | {size} | {} |", columns.join(" | "));
        }
    }
}
