//! Kernels print what rustc's own `println!` prints.

// Each way to name an argument is tested.
#![allow(clippy::uninlined_format_args, clippy::print_literal)]

use std::process::Command;

use wavesmith::prelude::*;
use wavesmith::{Error, ErrorKind};
use wavesmith_harness::{Outcome, assert_error, on_each_family, on_one_chip, target};

const IN_CHILD: &str = "WAVESMITH_PRINTING_CHILD";
const MARK: &str = "<mark>";

/// Runs the current test again in a process of its own, whose output can be read. There `test` runs, and calls
/// [`compare`]. Gives the child's standard error, or `None` in the child.
pub fn in_child(test: impl FnOnce()) -> Option<String> {
    if std::env::var_os(IN_CHILD).is_some() {
        test();
        return None;
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args([&name, "--exact", "--nocapture"]).env(IN_CHILD, "1").output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{stderr}");
    let parts: Vec<&str> = stdout.split(MARK).collect();
    assert!(parts.len() > 3, "nothing was compared");
    for [before, expected, printed] in parts.as_chunks().0 {
        print!("{before}");
        let difference = expected.lines().zip(printed.lines()).find(|(expected, printed)| expected != printed);
        assert_eq!(difference, None);
        assert!(expected == printed, "{} bytes were printed rather than {}", printed.len(), expected.len());
    }
    Some(stderr)
}

/// Has the parent process check that the two print the same.
pub fn compare(host: impl FnOnce(), device: impl FnOnce() -> Result<(), Error>) -> Outcome {
    print!("{MARK}");
    host();
    print!("{MARK}");
    device()?;
    print!("{MARK}");
    Ok(())
}

const FLOATS: [f64; 10] = [0.0, -0.0, 1.0, -2.5, 0.1, 1e21, 1e-7, 5e-324, f64::NEG_INFINITY, f64::NAN];

#[kernel]
fn integers(values: &[i64]) {
    let v = values[global_id().x];
    let (byte, short, word, wide) = (v as i8, v as i16, v as i32, v as i128 * 1_000_000_007);
    println!("{v} {byte} {short} {word} {wide} {} {} {} {} {}", v as u8, v as u16, v as u32, v as u64, wide as u128);
    println!(
        "{byte:x} {short:#X} {word:#010x} {v:o} {byte:#b} {wide:x} {word:e} {v:.2E} {word:x?} {word:#X?} {}",
        v > 0
    );
    println!("[{word:6}] [{word:<6}] [{word:*^+7}] [{word:é>6}] [{word:+06}] [{word:}>4}] [{:6}] [{word:<06}]", v > 0);
}

#[kernel]
fn floats(values: &[f64]) {
    let i = global_id().x;
    let (x, y) = (values[i], values[i] as f32);
    println!("{x:?} {y} {y:?} {x:.3} {y:+.0} {x:e} {y:10.2E} [{y:08.2}] [{y:-<9.1?}] [{y:#?}]");
    println!("[{y:i$}] [{y:.*}] [{y:1$.precision$}] [{y:00$}]", i, 2 * i, precision = i / 2);
    let (half, brain) = (f16::from_f32(y), bf16::from_f32(y));
    println!("{half} {half:?} {half:8.2} {brain} {brain:?} {brain:e}");
    let (z, w) = (Complex64::new(x, -1.5), Complex32::new(0.25, y));
    println!("{z:?} {w} {w:.2} [{w:16.1}] [{w:*<+16.1}] {z:e} {w:#.1?}");
}

#[kernel]
fn others(values: &[i64]) {
    let i = global_id().x;
    let (v, parity) = (&values[i], if i & 1 == 0 { "even" } else { "\"odd\"\n" });
    println!();
    print!("{{{}}} {0} {name} {} ", i, "text {}", name = &v);
    println!("{parity} {parity:?} [{parity:>8.3}]");
    let some = if *v > 0 { Some((*v as u8, [1.5f32, i as f32])) } else { None };
    println!("{:?} {:?} {:?} {some:?} {some:#x?} {:4?} {:?}", (), (i,), global_id(), [[*v as i8; 2]; 2], [0u8; 0]);
    let mut word = "first";
    for turn in 0..i {
        let say = |count: usize| println!("{word} {count}");
        say(turn);
        word = "later";
    }
}

#[test]
fn every_type_and_option() {
    let whole = [0, 1, -1, 200, -129, 1 << 40, i64::MIN, i64::MAX];
    let (few, more) = (Grid::new(1, whole.len()), Grid::new(1, FLOATS.len()));
    let host = || {
        integers::reference(few, &whole);
        floats::reference(more, &FLOATS);
        others::reference(few, &whole);
        integers::reference(few, &whole);
    };
    let run = |device: &Device| {
        let (whole, fractions) = (device.upload(&whole)?, device.upload(&FLOATS)?);
        integers::launch(device, few, &whole)?;
        floats::launch(device, more, &fractions)?;
        others::launch(device, few, &whole)?;
        integers::launch(device, few, &whole)?;
        device.synchronize()
    };
    in_child(|| on_each_family(|device| compare(host, || run(device))));
}

#[device]
fn report<T: Scalar>(turn: usize, value: T) {
    println!("{:?} in {:?}, turn {turn}: {value}", local_id(), group_id());
}

#[test]
fn divergent_work_items_print_in_the_order_of_the_grid() {
    #[kernel]
    fn wander(out: &mut [u32]) {
        let (id, size) = (global_id(), global_size());
        let i = (id.z * size.y + id.y) * size.x + id.x;
        for turn in 0..i % 4 {
            if (i + turn) % 3 != 0 {
                report(turn, i as f32);
            }
            out[i] += 1;
        }
    }
    let (grid, mut counts) = (Grid::new([2, 2, 2], [9, 3, 3]), [0; 648]);
    wander::reference(grid, &mut counts);
    let run = |device: &Device| {
        let mut out = device.zeros(counts.len())?;
        wander::launch(device, grid, &mut out)?;
        assert_eq!(out.to_vec()?, counts);
        Ok(())
    };
    in_child(|| on_each_family(|device| compare(|| wander::reference(grid, &mut [0; 648]), || run(device))));
}

#[kernel]
fn count(limit: usize) {
    let i = global_id().x;
    println!("{i}");
    assert!(i < limit);
    println!("passed");
}

#[test]
fn what_came_before_a_panic_is_delivered_once() {
    let run = |device: &Device| {
        count::launch(device, Grid::new(1, 3), 1)?;
        assert_error(device.synchronize(), ErrorKind::Panic, &["i < limit"]);
        device.synchronize()
    };
    in_child(|| on_one_chip(|device| compare(|| println!("0\npassed\n1\n2"), || run(device))));
}

#[test]
fn dropping_the_device_delivers() {
    let run = || count::launch(&Device::simulator(target("gfx1100")), Grid::new(1, 1), 1);
    in_child(|| compare(|| println!("0\npassed"), run).unwrap());
}

#[test]
fn a_full_buffer_says_how_much_was_dropped() {
    #[kernel]
    fn flood(value: u32) {
        eprintln!("{value}");
    }
    let run = |device: &Device| {
        // Some builds of ROCm write to standard error when they start and end.
        eprint!("{MARK}");
        flood::launch(device, Grid::cover(1 << 16, 256), 7)?;
        flood::launch(device, Grid::new(1, 2), 8)?;
        device.synchronize()?;
        eprint!("{MARK}");
        Ok(())
    };
    if let Some(stderr) = in_child(|| on_one_chip(|device| compare(|| (), || run(device)))) {
        let printed = stderr.split(MARK).nth(1).unwrap();
        let (before, after) = printed.split_once("wavesmith: dropped 32769 of the 65536 lines that `flood`").unwrap();
        assert!(before == "7\n".repeat(32767) && after.ends_with("work-items\n8\n8\n"));
    }
}

#[test]
fn kernels_in_one_file_share_a_buffer() {
    #[kernel]
    fn greet() {
        println!("hello");
    }
    let run = |device: &Device| {
        let code = CodeObject::compile(&[count::kernel(), greet::kernel()], device.target(), &Default::default())?;
        let module = device.load(code.bytes())?;
        // SAFETY: these are the kernels' arguments.
        unsafe {
            module.function("greet")?.launch(device, Grid::new(1, 1), &wavesmith::Arguments::new())?;
            module.function("count")?.launch(device, Grid::new(1, 1), wavesmith::Arguments::new().value(1usize))?;
        }
        device.synchronize()
    };
    in_child(|| on_one_chip(|device| compare(|| println!("hello\n0\npassed"), || run(device))));
}

#[test]
fn printing_adds_no_argument_and_costs_nothing_where_unused() -> Outcome {
    #[kernel]
    fn maybe<const TRACE: bool>(x: &mut f32) {
        if TRACE {
            println!("{x}");
        }
        *x += 1.0;
    }
    let (quiet, loud) = (maybe::kernel::<false>(), maybe::kernel::<true>());
    let (quiet, loud) = (quiet.compile(target("gfx942"))?, loud.compile(target("gfx942"))?);
    assert_eq!(loud.resources().arguments, quiet.resources().arguments);
    assert!(loud.assembly().contains("__wavesmith_print") && !quiet.assembly().contains("__wavesmith"));
    if let Some(llvm) = wavesmith_testkit::Llvm::find("printing") {
        wavesmith_judge::judge_code_object(llvm, loud.bytes())?;
    }
    Ok(())
}

#[test]
fn a_type_with_its_own_formatting_is_refused() {
    #[derive(Clone, Copy, Debug, DeviceCopy)]
    struct Complex<T> {
        re: T,
        im: T,
    }
    // Generic, which keeps them from the judges.
    #[kernel]
    fn own<T: Real>(z: Complex<T>) {
        println!("{:?}", (1, z));
    }
    #[kernel]
    fn long<const N: usize>(values: &[u8; N]) {
        println!("{values:?}");
    }
    let line = format!("printing.rs:{}", line!() - 6);
    assert_error(
        own::kernel::<f32>().compile(target("gfx90a")),
        ErrorKind::Compile,
        &["cannot print `Complex<f32>`", &line],
    );
    assert_error(long::kernel::<65>().compile(target("gfx90a")), ErrorKind::Compile, &["more than 64 numbers"]);
}
