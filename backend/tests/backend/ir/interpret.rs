use wavesmith_backend::ir::{Buffer, Dispatch, Fault, Function, Panic, interpret};

/// Runs one group of `body`, which sees its index as `t` and leaves its answer in `r`.
fn run(declarations: &str, body: &str, items: u32, wave_size: u32) -> Result<(Vec<u32>, Vec<Panic>), Fault> {
    let function: Function = format!(
        "kernel k(out: pointer) {{ object0 = argument 0; {declarations}
            t: i32 = local_id.x; {body}
            out: i64 = argument.0; at: i32 = mul t, 4; at: i64 = extend.u at; at: i64 = add out, at
            store.global.object0 at, r
        }}"
    )
    .parse()
    .unwrap();
    let mut buffers = [Buffer { address: 1 << 40, bytes: vec![0; 4 * items as usize] }];
    let arguments = buffers[0].address.to_le_bytes().into();
    let dispatch = Dispatch { wave_size, step_limit: 10_000, ..Dispatch::new(1, items, arguments) };
    let panics = interpret(&function, &dispatch, &mut buffers)?;
    Ok((buffers[0].bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect(), panics))
}

fn answers(body: &str, items: u32, wave_size: u32) -> Vec<u32> {
    run("object1 = shared 8; object2 = table \"01ff\"", body, items, wave_size).unwrap().0
}

#[test]
fn the_documented_kernel_sums_and_panics() {
    let function: Function =
        include_str!("../../../../docs/ir.md").split("```").nth(1).unwrap()["text".len()..].parse().unwrap();
    let mut buffers = [Buffer { address: 0, bytes: vec![0; 256] }];
    let panics =
        interpret(&function, &Dispatch::new(1, 64, [[0; 8].as_slice(), &[61]].concat()), &mut buffers).unwrap();
    assert_eq!(buffers[0].bytes[40], 45);
    assert_eq!(buffers[0].bytes[248..], [0; 8]);
    assert_eq!(
        panics.iter().map(|panic| (panic.global_id[0], panic.values[0])).collect::<Vec<_>>(),
        [(62, 62), (63, 63)]
    );
}

#[test]
fn loop_parameters_change_at_once() {
    let body = "r: i32 = 'l loop 0, 1, 2 { |i: i32, a: i32, b: i32|
        done: bool = compare.eq i, t; if done { break 'l a }
        i: i32 = add i, 1; continue 'l i, b, a
    }";
    assert_eq!(answers(body, 4, 64), [1, 2, 1, 2]);
}

#[test]
fn lanes_meet_at_the_latch_and_the_end() {
    let body = "r: i32 = 'l loop true { |first: bool|
        all: i64 = ballot true; all: i32 = low all
        low: bool = compare.lt.u t, 2
        if first { if low { continue 'l false }; last: bool = compare.eq t, 3; if last { break 'l 0 }; continue 'l false }
        break 'l all
    }
    all: i64 = ballot true; all: i32 = count_ones all; all: i32 = mul all, 100; r: i32 = add r, all";
    assert_eq!(answers(body, 4, 32), [407, 407, 407, 400]);
}

#[test]
fn shuffles_stay_within_the_wave() {
    assert_eq!(answers("r: i32 = shuffle t, 33", 64, 32)[31..33], [1, 33]);
    assert_eq!(answers("r: i32 = shuffle t, 33", 64, 64)[31..33], [33, 33]);
}

#[test]
fn whole_wave_turns_lanes_on_without_harming_them() {
    let body = "odd: i32 = and t, 1; odd: bool = compare.ne odd, 0
    r: i32 = if odd {
        seven: i32 = add 3, 4
        r: i32 = whole_wave t, seven { |v: i32| a: i32 = shuffle v, 40; b: i32 = shuffle v, 3; s: i32 = add a, b; yield s }
        yield r
    } else { yield t }";
    assert_eq!(answers(body, 4, 64), [0, 10, 2, 10]);
}

#[test]
fn barriers_wait_for_living_waves() {
    let body = "gone: bool = compare.le.u 96, t; if gone { return }
    atomic.store.relaxed.shared 0, 0; barrier
    old: i32 = atomic.add.relaxed.shared.object1 0, t; barrier
    r: i32 = load.shared 0";
    assert_eq!(answers(body, 128, 32), [[4560; 96].as_slice(), &[0; 32]].concat());
}

#[test]
fn narrow_loads_extend() {
    assert_eq!(answers("a: i64 = address_of.object2; r: i32 = load.constant.i8.+1 a", 1, 64), [u32::MAX]);
}

#[test]
fn faults_are_reported() {
    let fault = |body| run("object1 = shared 8; object2 = shared 8", body, 1, 64).unwrap_err();
    assert_eq!(fault("r: i32 = 'l loop { continue 'l }"), Fault::StepLimit);
    assert!(matches!(fault("r: i32 = load.shared.+8 0"), Fault::OutOfBounds { address: 8, .. }));
    assert!(matches!(fault("r: i32 = load.shared.object2 0"), Fault::OutOfBounds { .. }));
    assert!(matches!(fault("r: i32 = load.shared 2"), Fault::Misaligned { .. }));
    assert!(matches!(fault("r: i32 = argument.8"), Fault::OutOfBounds { .. }));
}
