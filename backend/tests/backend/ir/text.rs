use wavesmith_backend::ir::{Function, MAX_NESTING};
use wavesmith_testkit::{Allocations, WatchedAllocator};

#[global_allocator]
static ALLOCATOR: WatchedAllocator = WatchedAllocator;

const EVERY_FORM: &str = r#"kernel "a b"(out: pointer, x: pointer.read_only, s: value 12 align 4 at 20) group_size 8 4 1 wave_size 32 occupancy 2 spill contract @file0:1:2 {
    file0 = "é\u{22}\u{5c}\u{a}.rs"
    object0 = argument 0
    object1 = shared 64 align 16
    object2 = table "00ff" align 2
    site0 = "{0} of {1}" unsigned f32 @file0:3:4
    v0: i64 = argument.0 @file0:5:6
    v1: i32, v2: f64 = load.global.object0.-8.align8.read_only.volatile.non_temporal v0
    store.shared.u16.+2 0, v1
    v3: f32 = atomic.fadd.acq_rel.global v0, 0x7fc00001_f32
    v4: f32, v5: f32 = image.sampled.5 v0, -0.0_f32, 1e-45_f32
    v6: bool = fcompare.lt v2, 0.1_f64
    panic_if.site0 v6, -1_i64, 0x100000000_i64
    v7: i32 = 'l0 loop 0 { |v8: i32|
        if v6 {
            break 'l0 v8
        }
        v9: i32 = if true {
            yield 1
        } else {
            return
        }
        continue 'l0 v9
    }
    v10: i32 = whole_wave v7, 0 { |v11: i32|
        yield v11
    }
    block {
        return
    }
    unreachable
}
"#;

#[test]
fn every_form_round_trips() {
    assert_eq!(EVERY_FORM.parse::<Function>().unwrap().to_string(), EVERY_FORM);
}

#[test]
fn errors_name_the_line() {
    for (body, message) in [
        ("a: i32 = frob 1", "line 2: `frob` is not an operation"),
        ("a: i32 = not b", "line 2: `b` is not a value"),
        ("a: i32 = not 4294967296", "line 2: `4294967296` is not a value"),
        ("\nbreak 'x", "line 3: no enclosing construct is labelled 'x"),
        ("panic_if.site0 true", "line 2: `panic_if.site0` is not an operation"),
        ("block\n{}", "line 2: expected `{`, found the end of the statement"),
    ] {
        assert_eq!(format!("kernel k() {{\n{body}\n}}").parse::<Function>().unwrap_err().to_string(), message);
    }
}

#[test]
fn nesting_is_limited_before_the_stack_is() {
    let nested = |depth| format!("kernel k() {{{}{}", "block {".repeat(depth), "}".repeat(depth + 1));
    let deepest: Function = nested(MAX_NESTING).parse().unwrap();
    assert_eq!(deepest.to_string().lines().count(), 2 * MAX_NESTING + 2);
    assert!(nested(100_000).parse::<Function>().unwrap_err().to_string().contains("nest more than"));
}

#[test]
fn damaged_text_is_refused_or_round_trips() {
    let mut random = fastrand::Rng::with_seed(1);
    let pieces: Vec<&str> = EVERY_FORM.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let mut accepted = 0;
    for _ in 0..3000 {
        let mut damaged = pieces.clone();
        for _ in 0..random.usize(1..3) {
            let odd = ["", "4294967295 ", "0 ", "\"", "\\", "é", pieces[random.usize(..pieces.len())]];
            damaged[random.usize(..pieces.len())] = odd[random.usize(..odd.len() * 2).min(odd.len() - 1)];
        }
        let damaged = damaged.concat();
        let (parsed, Allocations { largest, .. }) = ALLOCATOR.watch(|| damaged.parse::<Function>());
        assert!(largest <= 16 * damaged.len(), "{largest} bytes for {damaged}");
        if let Ok(function) = parsed {
            let text = function.to_string();
            assert_eq!(text.parse::<Function>().unwrap().to_string(), text);
            accepted += 1;
        }
    }
    assert!(accepted > 100);
}
