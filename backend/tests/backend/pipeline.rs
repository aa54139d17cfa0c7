//! Skipping, dumping, timing and verifying passes by name.

use std::collections::BTreeSet;

use wavesmith_backend::ir::Function;
use wavesmith_backend::{Options, Pass, Trace, Verify, compile, compile_traced, prepare, run_passes};

use crate::filetests::{FileTest, files};
use crate::opt::assert_same_meaning;

/// A kernel with a loop that gets a general copy, so that every pass runs on it.
fn kernel() -> Function {
    let is_wanted = |test: &FileTest| test.path.ends_with("loop_version.ir");
    files("opt").into_iter().find(is_wanted).unwrap().function()
}

fn traced(options: &Options, mut trace: Trace) -> Trace {
    compile_traced(vec![kernel()], "gfx1100".parse().unwrap(), options, &mut trace).unwrap();
    trace
}

fn headings(trace: &Trace) -> Vec<Pass> {
    let names = trace.text().lines().filter_map(|line| line.strip_prefix("== ")?.strip_suffix(" =="));
    names.map(|name| name.parse().unwrap()).collect()
}

#[test]
fn every_pass_runs_and_is_dumped_and_timed() {
    let options = Options { audit_checks: true, ..Options::default() };
    let trace = traced(&options, Trace::default().dumping(Pass::ALL).timing());
    let headings = headings(&trace);
    for pass in Pass::ALL {
        let dumps = headings.iter().filter(|&heading| heading == pass).count();
        assert!(dumps > 0, "`{pass}` did not run");
        assert_eq!(trace.times()[pass].runs as usize, dumps, "{pass}");
    }
    assert_eq!([headings[0], headings[headings.len() - 1]], [Pass::Promote, Pass::Encode]);
    assert_eq!(trace.text().matches("== legalize ==\n// the general copy\n").count(), 1);
}

#[test]
fn only_what_is_asked_for_is_recorded() {
    let trace = traced(&Options::default(), Trace::default().dumping(&[Pass::Regalloc, Pass::Isel]));
    assert_eq!(headings(&trace), [Pass::Isel, Pass::Regalloc]);
    assert!(trace.times().is_empty());
}

#[test]
fn tracing_changes_no_byte() {
    let target = "gfx90a".parse().unwrap();
    let mut trace = Trace::default().dumping(Pass::ALL).timing();
    let traced = compile_traced(vec![kernel()], target, &Options::default(), &mut trace);
    assert!(traced.unwrap() == compile(vec![kernel()], target, &Options::default()).unwrap());
}

#[test]
fn a_skipped_pass_does_not_run() {
    let optional: Vec<Pass> = Pass::ALL.iter().copied().filter(|pass| pass.is_optional()).collect();
    let trace = traced(&Options { skip: optional, ..Options::default() }, Trace::default().dumping(Pass::ALL));
    let ran = headings(&trace);
    assert!(ran.contains(&Pass::Encode) && !ran.iter().any(|pass| pass.is_optional()), "{ran:?}");
}

#[test]
fn a_required_pass_cannot_be_skipped() {
    let options = Options { skip: vec![Pass::Licm, Pass::Waits], ..Options::default() };
    let error = compile(vec![kernel()], "gfx900".parse().unwrap(), &options).unwrap_err();
    assert_eq!(error.to_string(), "the pass `waits` is required, and cannot be skipped");
}

#[test]
fn an_unknown_pass_is_an_error_that_lists_the_others() {
    let error = "gvn".parse::<Pass>().unwrap_err().to_string();
    assert!(error.starts_with("there is no pass `gvn`; the passes are ") && error.contains(" licm, "), "{error}");
}

#[test]
fn a_pass_out_of_order_is_an_error() {
    let error = |passes: &[Pass]| {
        run_passes(&mut kernel(), passes, "gfx900".parse().unwrap(), &Options::default()).unwrap_err().to_string()
    };
    assert_eq!(error(&[Pass::Regalloc]), "the pass `regalloc` cannot run on IR");
    assert_eq!(error(&[Pass::Legalize, Pass::Isel, Pass::Licm]), "the pass `licm` cannot run on machine IR");
}

#[test]
fn verification_names_the_pass_and_comes_after_the_dump() {
    let mut function = kernel();
    // The first instruction defines a value that others use.
    let body = function.body;
    function[body].insts.remove(0);
    let options = Options { verify: Verify::Stages, ..Options::default() };
    let mut trace = Trace::default().dumping(Pass::ALL);
    let error = compile_traced(vec![function], "gfx900".parse().unwrap(), &options, &mut trace).unwrap_err();
    assert!(error.to_string().starts_with("internal error in the pass `promote`: "), "{error}");
    assert_eq!(headings(&trace), [Pass::Promote]);
}

/// The optimiser's file tests have a kernel for each pass, which random kernels seldom give work to.
#[test]
fn the_optimisers_files_keep_their_meaning_with_any_one_pass_skipped() {
    let optional = || Pass::ALL.iter().copied().filter(|pass| pass.gives_ir() && pass.is_optional());
    let mut mattered = BTreeSet::new();
    for test in files("opt") {
        let original = test.function();
        let prepared = |skip: Vec<Pass>| {
            let mut function = original.clone();
            let options = Options { skip, verify: Verify::Stages, ..Options::default() };
            prepare(&mut function, test.target(), &options).unwrap();
            function
        };
        let whole = prepared(Vec::new());
        assert_same_meaning(&original, &whole, test.path.display());
        let whole = whole.to_string();
        for pass in optional() {
            let function = prepared(vec![pass]);
            if function.to_string() != whole {
                assert_same_meaning(&original, &function, format_args!("{} without `{pass}`", test.path.display()));
                mattered.insert(pass);
            }
        }
    }
    assert_eq!(mattered, optional().collect());
}

/// A kernel with `spill` that keeps 48 loaded values across a nest of loops. The inner loop has `#[unroll]`, and its
/// length doubles in each iteration of the outer one, so the length is known only once the outer loop is unrolled.
fn crowded_nest(outer_iterations: &str) -> Function {
    let each = |line: fn(u32) -> String| (1..=48).map(line).collect::<Vec<String>>().join("\n");
    let loads = each(|k| format!("p{k}: i64 = add own, {}_i64; x{k}: i32 = load.global.object0 p{k}", 4 * k));
    let stores = each(|k| format!("store.global.object0 p{}, x{k}", 49 - k));
    let text = format!(
        "kernel k(out: pointer, n: value 4) group_size 64 1 1 {{
            object0 = argument 0
            out: i64 = argument.0; n: i32 = argument.8
            id: i32 = global_id.x; t: i64 = extend.u id; start: i64 = mul t, 256_i64; own: i64 = add out, start
            {loads}
            'outer loop 0, 1 {{ |i: i32, length: i32|
                done: bool = compare.le.u {outer_iterations}, i
                if done {{ break 'outer }}
                'inner loop 0 {{ unroll.fully |j: i32|
                    done: bool = compare.le.u length, j
                    if done {{ break 'inner }}
                    store.global.object0 own, j
                    j: i32 = add j, 1
                    continue 'inner j
                }}
                i: i32 = add i, 1; length: i32 = mul length, 2
                continue 'outer i, length
            }}
            {stores}
        }}"
    );
    let mut function: Function = text.parse().unwrap();
    function.signature.spill = true;
    function
}

#[test]
fn only_the_first_attempt_refuses_a_loop_that_cannot_be_unrolled() {
    let target = "gfx900".parse().unwrap();
    let options = Options { most_vector_registers: Some(32), ..Options::default() };
    let mut trace = Trace::default().dumping(&[Pass::Unroll]);
    compile_traced(vec![crowded_nest("3")], target, &options, &mut trace).unwrap();
    assert!(trace.text().contains("out of registers; again without unrolling or hoisting"));

    let error = compile(vec![crowded_nest("n")], target, &options).unwrap_err();
    assert!(error.to_string().contains("`#[unroll]` needs a loop that is known to end"), "{error}");
}
