use wavesmith_backend::ir::{Exit, Function, Values, verify};

#[test]
fn each_broken_rule_is_named() {
    for (body, problem) in [
        ("a: i32 = add 1, 1_i64", "types do not suit the operation at line 4, `v0: i32 = add 1, 1_i64`"),
        ("a: f64 = approximate.sin 1_f64", "types do not suit"),
        ("a: i32 = argument.2", "types do not suit"),
        ("block { a: i32 = lane_id }; b: i32 = not a", "outside its scope"),
        ("a: i32 = if true { yield 1 }", "values do not suit its target"),
        ("'a block { continue 'a }", "not a loop"),
        ("'a loop 1 { |x: i64| continue 'a x }", "types do not suit"),
        ("'a block { whole_wave { break 'a } }", "leaves a whole-wave body"),
        ("whole_wave { return }", "leaves a whole-wave body"),
        ("whole_wave 1 { |x: i32| }", "types do not suit"),
        ("block {}; unreachable", "may be reached"),
        ("store.shared 0_i64, 1", "types do not suit"),
        ("store.shared", "types do not suit"),
        ("store.constant 0_i64, 1", "read-only memory is written"),
        ("store.global.object0 0_i64, 1", "not in the access's space"),
        ("store.global.u8 0_i64, 1, 2", "not of one i32"),
        ("store.global.align3 0_i64, 1", "not a power of two"),
        ("a: i64 = atomic.add.relaxed.shared 0, 1_i64", "not aligned"),
        ("a: f32 = atomic.add.relaxed.shared 0, 1_f32", "types do not suit"),
        ("panic_if.site0 true", "types do not suit"),
        ("image.0 0_i64, 0, 0", "channels"),
        ("block { side_exit_if true }", "a side exit is nested"),
        ("barrier; side_exit_if true", "a side exit is nested, or follows"),
        ("a: i32 = lane_id; b: bool = compare.eq a, 0; side_exit_if b", "a side exit is nested, or follows"),
    ] {
        let text = format!("kernel k() {{ object0 = shared 4; site0 = oops signed; {body} }}");
        let error = text.parse::<Function>().unwrap_err().to_string();
        assert!(error.contains(problem), "{body}: {error}");
    }
}

#[test]
fn an_array_is_written_before_it_is_read() {
    let verdict = |body: &str| format!("kernel k() {{ array0 = 2 i32; i: i32 = lane_id; {body} }}").parse::<Function>();
    for body in [
        "array_fill.array0 7; a: i32 = array_get.array0.count2 i",
        "array_set.array0.+1 0, 7; a: i32 = array_get.array0.count2 1",
        "if true { array_fill.array0 7 } else { array_set.array0 0, 1, 2 }; array_set.array0.count2 i, 3",
        "if true { array_fill.array0 7 } else { return }; a: i32 = array_get.array0 0",
    ] {
        assert!(verdict(body).is_ok(), "{body}");
    }
    for (body, problem) in [
        ("a: i32 = array_get.array0 0", "may not be written yet"),
        ("array_set.array0.count2 i, 7", "may not be written yet"),
        ("array_set.array0 0, 7; a: i32 = array_get.array0.count2 i", "may not be written yet"),
        ("array_set.array0 0, 7; a: i32, b: i32 = array_get.array0 0", "may not be written yet"),
        ("if true { array_fill.array0 7 }; a: i32 = array_get.array0 0", "may not be written yet"),
        ("'l loop { a: i32 = array_get.array0 0; array_fill.array0 7; continue 'l }", "may not be written yet"),
        ("array_fill.array0 7; whole_wave { a: i32 = array_get.array0 0 }", "whole-wave body"),
        ("array_fill.array0 7; a: i32 = array_get.array0.+1.count2 i", "beyond its array"),
        ("array_fill.array0 1, 2, 3", "do not fit evenly"),
        ("array_fill.array0 7_i64", "types do not suit"),
    ] {
        let error = verdict(body).unwrap_err().to_string();
        assert!(error.contains(problem), "{body}: {error}");
    }
}

#[test]
fn damaged_tables_are_caught() {
    let intact: Function = "kernel k() { a: i32 = lane_id; block {} }".parse().unwrap();
    let (body, insts) = (intact.body, intact[intact.body].insts.clone());
    let problem = |damage: &dyn Fn(&mut Function)| {
        let mut function = intact.clone();
        damage(&mut function);
        verify(&function).unwrap_err()
    };
    assert!(problem(&|f| f[body].insts.push(insts[0])).contains("two places"));
    assert!(problem(&|f| f[body].exit = Exit::Break(insts[1], Values::new())).contains("does not enclose"));
    assert!(problem(&|f| f.adopt_result(insts[1], intact[insts[0]].results[0])).contains("defined elsewhere"));
}
