//! Kernels that push one resource further than random ones do.

use wavesmith_backend::{Options, Pass, Trace, compile, compile_traced};
use wavesmith_hsaco::CodeObject;

use super::case::{BUFFERS, Case};
use super::compare::{Setup, Verdict, compare};

/// `body` sees the work-item's `t`, a loaded `x` and the uniform `u`, and leaves its result in `x`.
fn kernel(group_size: u32, body: &str) -> Case {
    kernel_declaring("", group_size, body)
}

fn kernel_declaring(declarations: &str, group_size: u32, body: &str) -> Case {
    let buffers = BUFFERS.map(|name| format!("{name}: pointer")).join(", ");
    let text = format!(
        r#"// Launch: [1, 1, 1] groups of [{group_size}, 1, 1], input 1
        kernel extreme({buffers}, scalars: value 64 align 8) group_size {group_size} 1 1 {{
            file0 = "extreme.rs"
            {declarations}
            t: i32 = local_id.x; u: i32 = argument.40
            input: i64 = argument.0; output: i64 = argument.8
            lane: i32 = and t, 63; lane: i32 = shl lane, 2; lane: i64 = extend.u lane; source: i64 = add input, lane
            x: i32 = load.global.read_only source
            {body}
            slot: i32 = shl t, 7; slot: i64 = extend.u slot; slot: i64 = add output, slot
            store.global slot, x
        }}"#
    );
    text.parse().unwrap()
}

/// Checks the kernel against the interpreter, and returns its listing.
fn check(case: &Case, target: &str, optimize: bool) -> String {
    let setup = Setup {
        audit_checks: false,
        target: target.parse().unwrap(),
        optimize,
        skip: &[],
        budgets: [None; 3],
        spill: false,
        skew: 0,
        simulate: true,
        thorough: true,
    };
    match compare(case, setup) {
        Ok(Verdict::Agrees) => {}
        Ok(Verdict::Refused) => panic!("refused on {target}"),
        Err(mismatch) => panic!("{target}: {mismatch}"),
    }
    let options = Options { optimize, verify: wavesmith_backend::Verify::Nothing, ..Options::default() };
    CodeObject::read(&compile(vec![case.function.clone()], setup.target, &options).unwrap()).unwrap().listing()
}

fn repeat(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// `count` values grown from `seed`, all live across a divergent loop and a branch that no lane takes.
fn pressure(count: usize, seed: &str) -> String {
    let define = repeat(count, |i| format!("a{}: i32 = mul a{i}, {}", i + 1, 2 * i + 12345));
    let sum = repeat(count, |i| format!("x: i32 = mul x, 3; x: i32 = xor x, a{} @file0:7:9", count - i));
    format!(
        "a0: i32 = or {seed}, 1\n{define}
        x: i32 = 'repeat loop 0, x {{ |i: i32, y: i32|
            done: bool = compare.le.u t, i @file0:7:9
            if done {{ break 'repeat y }}
            y: i32 = add y, a{count}; i: i32 = add i, 9
            continue 'repeat i, y
        }}
        never: bool = compare.eq x, 123456789
        if never {{ store.global output, a1 }}
        {sum}"
    )
}

/// The optimiser would compute the values of [`pressure`] where they are used.
fn unoptimised() -> Options {
    Options { optimize: false, ..Options::default() }
}

#[test]
fn scalars_are_spilled_to_lanes() {
    for target in ["gfx900", "gfx942", "gfx1100", "gfx1201:wave64"] {
        assert!(check(&kernel(64, &pressure(180, "u")), target, false).contains("v_writelane_b32"), "{target}");
    }
}

#[test]
fn vectors_are_spilled_to_accumulators() {
    for target in ["gfx908", "gfx90a", "gfx950"] {
        assert!(check(&kernel(64, &pressure(300, "x")), target, false).contains("v_accvgpr_write_b32"), "{target}");
    }
}

#[test]
fn too_many_live_values_are_refused_with_a_line() {
    let options = Options { optimize: false, ..Options::default() };
    for (target, group_size, count) in [("gfx900", 64, 300), ("gfx900", 1024, 70), ("gfx942", 1024, 140)] {
        let function = kernel(group_size, &pressure(count, "x")).function;
        let error = compile(vec![function], target.parse().unwrap(), &options).unwrap_err().to_string();
        assert!(error.starts_with("extreme.rs:7:9: `extreme` runs out of vector registers"), "{error}");
    }
}

#[test]
fn a_refusal_gives_only_advice_that_applies() {
    let advice = |group_size: u32, occupancy: Option<u32>, count: usize| {
        let mut function = kernel(group_size, &pressure(count, "x")).function;
        function.signature.occupancy = occupancy;
        let error = compile(vec![function], "gfx900".parse().unwrap(), &unoptimised()).unwrap_err().to_string();
        ["`#[kernel(spill)]`", "`group_size`", "`occupancy`"].map(|phrase| error.contains(phrase))
    };
    assert_eq!(advice(64, None, 300), [true, false, false]);
    assert_eq!(advice(1024, None, 70), [true, true, false]);
    assert_eq!(advice(1024, None, 300), [true, false, false]);
    assert_eq!(advice(64, Some(4), 70), [true, false, true]);
}

/// More than 4 KiB of slots, which an immediate offset does not reach before GFX12.
#[test]
fn with_spill_the_rest_goes_to_scratch_memory() {
    for target in ["gfx900", "gfx908", "gfx942", "gfx1030", "gfx1100"] {
        let mut case = kernel(70, &pressure(1600, "x"));
        case.function.signature.spill = true;
        let listing = check(&case, target, false);
        let bytes = listing.split_once(".amdhsa_private_segment_fixed_size ").unwrap().1.lines().next().unwrap();
        assert!((4100..5500).contains(&bytes.parse::<u32>().unwrap()), "{target}: {bytes}");
    }
}

#[test]
fn spill_slots_are_reused() {
    let private_bytes = |phases: usize| {
        let mut function = kernel(64, &pressure(300, "x").repeat(phases)).function;
        function.signature.spill = true;
        let bytes = compile(vec![function], "gfx1030".parse().unwrap(), &unoptimised()).unwrap();
        CodeObject::read(&bytes).unwrap().kernels()[0].metadata.private_segment_fixed_size
    };
    let once = private_bytes(1);
    assert!(once > 0 && private_bytes(3) < once + once / 4, "{once}");
}

#[test]
fn occupancy_is_kept() {
    for (target, waves) in [("gfx900", 10), ("gfx942", 8), ("gfx1100", 16)] {
        let mut case = kernel(64, &(pressure(150, "x") + &pressure(120, "u")));
        case.function.signature.occupancy = Some(waves);
        case.function.signature.spill = true;
        check(&case, target, false);
        let bytes = compile(vec![case.function], target.parse().unwrap(), &Options::default()).unwrap();
        let object = CodeObject::read(&bytes).unwrap();
        let kernel = &object.kernels()[0];
        assert_eq!(kernel.target.chip().occupancy(kernel.usage()), waves, "{target}");
    }
}

/// A loop on `x`. Hoisting keeps 20 invariant products in registers, which the loop as written makes one at a time.
fn loop_with_invariants() -> String {
    let terms = repeat(20, |i| format!("p: i32 = mul x, {}; y: i32 = mul y, y; y: i32 = xor y, p", 2 * i + 12345));
    format!(
        "x: i32 = 'repeat loop 0, x {{ |i: i32, y: i32|
            done: bool = compare.le.u u, i
            if done {{ break 'repeat y }}
            {terms}
            i: i32 = add i, 1
            continue 'repeat i, y
        }}"
    )
}

#[test]
fn a_kernel_that_fits_unoptimised_is_not_refused() {
    let mut function = kernel(64, &loop_with_invariants()).function;
    function.signature.spill = true;
    let options = Options { most_vector_registers: Some(12), ..Options::default() };
    let mut trace = Trace::default().dumping(&[Pass::Isel]);
    let bytes = compile_traced(vec![function], "gfx900".parse().unwrap(), &options, &mut trace).unwrap();
    assert!(trace.text().contains("// out of registers; again"));
    assert_eq!(CodeObject::read(&bytes).unwrap().kernels()[0].metadata.private_segment_fixed_size, 0);
}

/// 40 values that are live at once, however the kernel is optimised.
fn unavoidable_pressure() -> String {
    let loads = repeat(40, |i| format!("a{i}: i32 = load.global.volatile source"));
    let sum = repeat(40, |i| format!("x: i32 = mul x, x; x: i32 = xor x, a{}", 39 - i));
    loads + &sum
}

/// Runs `body`, which changes `x`, in a whole-wave region while other lanes wait.
fn with_waiting_lanes_on(body: &str) -> String {
    format!(
        "is_low: bool = compare.lt.u t, 9
        x: i32 = if is_low {{
            x: i32 = whole_wave x, 0 {{ |x: i32|
                {body}
                x: i32 = read_first_lane x
                yield x
            }}
            yield x
        }} else {{ yield t }}
        "
    )
}

fn compile_in_24_registers(mut case: Case, spill: bool) -> Result<CodeObject, String> {
    case.function.signature.spill = spill;
    let options = Options { most_vector_registers: Some(24), ..Options::default() };
    let bytes = compile(vec![case.function], "gfx900".parse().unwrap(), &options).map_err(|error| error.to_string())?;
    Ok(CodeObject::read(&bytes).unwrap())
}

/// The inner loop has a known length only once the outer one is unrolled, which some attempts do not do.
#[test]
fn a_refusal_that_only_a_retry_meets_is_not_reported() {
    let nest = "x: i32 = 'outer loop 1, x { |step: i32, y: i32|
        done: bool = compare.eq step, 0
        if done { break 'outer y }
        end: i32 = shl step, 1
        y: i32 = 'inner loop 0, y { unroll.fully |j: i32, z: i32|
            done: bool = compare.eq j, end
            if done { break 'inner z }
            z: i32 = mul z, z; j: i32 = add j, step
            continue 'inner j, z
        }
        step: i32 = shl step, 16
        continue 'outer step, y
    }\n";
    let build = |spill: bool| compile_in_24_registers(kernel(64, &(nest.to_owned() + &unavoidable_pressure())), spill);
    assert_eq!(build(true).err(), None);
    let error = build(false).err().unwrap();
    assert!(error.contains("runs out of vector registers"), "{error}");
}

/// Hoisting overfills the whole-wave class, which cannot be spilled, and the rest needs scratch memory in any case.
#[test]
fn a_kernel_that_fits_unoptimised_with_scratch_memory_is_not_refused() {
    let body = with_waiting_lanes_on(&loop_with_invariants()) + &unavoidable_pressure();
    assert_eq!(compile_in_24_registers(kernel(64, &body), true).err(), None);
}

/// Only the unoptimised attempts keep the branch, and an optimised one is chosen in the end.
#[test]
fn a_failed_attempt_leaves_no_table_behind() {
    let dead = "zero: i32 = and t, 0; never: bool = compare.ne zero, 0
        if never { table: i64 = address_of.object0; entry: i32 = load.constant table; store.global output, entry }\n";
    let case =
        kernel_declaring(r#"object0 = table "01020304" align 4"#, 64, &(dead.to_owned() + &unavoidable_pressure()));
    let object = compile_in_24_registers(case, true).unwrap();
    assert!(object.symbol("__wavesmith_tables").is_none());
}

#[test]
fn spill_is_not_advised_for_what_cannot_be_spilled() {
    let advises_spill = |body: String| {
        let options = Options { most_vector_registers: Some(12), ..unoptimised() };
        let error = compile(vec![kernel(64, &body).function], "gfx900".parse().unwrap(), &options).unwrap_err();
        assert!(error.to_string().contains("runs out of"), "{error}");
        error.to_string().contains("`#[kernel(spill)]`")
    };
    let chain = |seed: &str, count: usize| {
        let define = repeat(count, |i| format!("a{}: i32 = mul a{i}, a{i}", i + 1));
        let sum = repeat(count, |i| format!("x: i32 = xor x, a{}", count - i));
        format!("a0: i32 = or {seed}, 1\n{define}{sum}")
    };
    assert!(advises_spill(chain("x", 20)));
    assert!(!advises_spill(with_waiting_lanes_on(&chain("x", 20))));
    // More scalars than the lanes of all the vector registers hold.
    assert!(!advises_spill(chain("u", 900)));
}

/// The loop's back edge is one parallel copy, which is a single cycle through registers and hundreds of slots.
#[test]
fn spilled_values_rotate_in_a_loop() {
    const COUNT: usize = 600;
    let list = |name: &dyn Fn(usize) -> String| (0..COUNT).map(name).collect::<Vec<_>>().join(", ");
    let define = repeat(COUNT, |i| format!("a{i}: i32 = add x, {i}"));
    let initial = list(&|i| format!("a{i}"));
    let parameters = list(&|i| format!("b{i}: i32"));
    let rotated = list(&|i| format!("b{}", (i + 1) % COUNT));
    let body = format!(
        "{define}
        x: i32 = 'repeat loop 0, x, {initial} {{ |i: i32, y: i32, {parameters}|
            done: bool = compare.le.u t, i
            if done {{ break 'repeat y }}
            y: i32 = mul y, b0; y: i32 = xor y, b{}; i: i32 = add i, 1
            continue 'repeat i, y, {rotated}
        }}",
        COUNT / 2
    );
    let mut case = kernel(4, &body);
    case.function.signature.spill = true;
    assert!(check(&case, "gfx1100", false).contains("scratch_store"));
}

#[test]
fn a_kernel_past_the_size_limit_is_refused() {
    let divisions = repeat(5500, |_| "lane: i64 = div.u source, lane".into());
    let error = compile(vec![kernel(64, &divisions).function], "gfx900".parse().unwrap(), &Options::default());
    assert!(error.unwrap_err().to_string().contains("instructions, and the limit is 500000"));
}

#[test]
fn branches_reach_past_128_kilobytes() {
    // Each division is ten long instructions.
    let filler = repeat(1800, |_| "f: f32 = fdiv g, f".into());
    let body = format!(
        "g: f32 = int_to_float.u t; g: f32 = fadd g, 1.5_f32
        x: i32 = 'repeat loop 0, 3.0_f32 {{ |i: i32, f: f32|
            bits: i32 = bitcast f; limit: i32 = and t, 1; done: bool = compare.lt.u limit, i
            if done {{ break 'repeat bits }}
            {filler}
            i: i32 = add i, 1
            continue 'repeat i, f
        }}"
    );
    for target in ["gfx900", "gfx1201"] {
        assert!(check(&kernel(2, &body), target, false).contains("s_setpc_b64"), "{target}");
    }
}

#[test]
fn deep_divergent_nesting_fits_a_default_stack() {
    let open = repeat(200, |depth| {
        format!("x: i32 = add x, {depth}; c: bool = compare.lt.u {}, t; x: i32 = if c {{", depth / 4)
    });
    let close = repeat(200, |_| "x: i32 = mul x, 3; yield x } else { yield t }".into());
    for target in ["gfx942", "gfx1100"] {
        check(&kernel(64, &(open.clone() + &close)), target, true);
    }
}

#[test]
fn what_a_guard_teaches_is_not_followed_down_a_whole_chain() {
    let chain = repeat(5000, |_| "x: i32 = or x, odd; x: i32 = add x, -1".into());
    let body = format!("odd: i32 = or t, 1\n{chain} large: bool = compare.lt.u 1000, x; if large {{ return }}");
    let options = Options { verify: wavesmith_backend::Verify::Nothing, ..Options::default() };
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let built =
        small_stack.spawn(move || compile(vec![kernel(64, &body).function], "gfx900".parse().unwrap(), &options));
    assert!(built.unwrap().join().unwrap().is_ok());
}

#[test]
fn the_same_input_gives_the_same_bytes_on_any_thread() {
    let function = kernel(64, &pressure(120, "u")).function;
    let build = || compile(vec![function.clone()], "gfx90a".parse().unwrap(), &Options::default()).unwrap();
    let builds: Vec<Vec<u8>> =
        std::thread::scope(|scope| [0; 3].map(|_| scope.spawn(build)).map(|it| it.join().unwrap()).into());
    assert!(builds.iter().all(|bytes| *bytes == builds[0]));
}
