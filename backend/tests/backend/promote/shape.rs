//! What promotion's output looks like, how it scales, and what it refuses.

use wavesmith_backend::ir::{Function, Op};
use wavesmith_backend::mir::{BinaryOp, Expr, ExprKind, Intrinsic, Program, Ty};
use wavesmith_backend::promote::{Semantics, promote};

use super::builder::{Builder, promoted, run};

pub fn count(function: &Function, test: impl Fn(Op) -> bool) -> usize {
    let mut count = 0;
    function.for_each_inst(function.body, &mut |inst| count += usize::from(test(function[inst].op)));
    count
}

fn refusal(program: &Program) -> String {
    promote(program, &Semantics::default()).unwrap_err().to_string()
}

/// `let mut a = [0; length]; for i in 0..turns { a[i] = i }; data[0] = a[index]`
fn fill_and_read(length: u64, turns: fn(&Builder) -> Expr, index: fn(&Builder) -> Expr) -> Program {
    let b = Builder::new();
    let (declaration, array) = b.declare(b.zeros(length));
    let fill = b.count_to(turns(&b), |_, i| b.assign(b.index(array, i), i));
    let read = b.assign(b.data(b.word(0)), b.index(array, index(&b)));
    b.finish([declaration, fill, read])
}

#[test]
fn a_constant_loop_over_a_local_array_leaves_no_trace() {
    let function = promoted(&fill_and_read(200, |b| b.word(200), |b| b.word(150)));
    assert_eq!(count(&function, |op| op.is_construct() || op == Op::Select), 0);
    assert_eq!(run(&function, &[0]), (vec![150], false));
}

#[test]
fn an_array_that_is_indexed_at_run_time_reaches_the_ir() {
    let function = promoted(&fill_and_read(128, |b| b.data(b.word(1)), |b| b.data(b.word(0))));
    assert_eq!(run(&function, &[127, 128]), (vec![127, 128], false));
    assert_eq!(run(&function, &[90, 90]), (vec![0, 90], false));
    assert!(run(&function, &[128, 1]).1);
    assert_eq!(count(&function, |op| op.array().is_some()), 3, "a fill, a write and a read");
    assert!(refusal(&fill_and_read(1 << 40, |b| b.word(1), |b| b.word(0))).contains("too large for a variable"));
}

#[test]
fn a_loop_carries_only_what_changes() {
    let b = Builder::new();
    let ((set_sum, sum), (set_step, step)) = (b.declare(b.word(0)), b.declare(b.word(3)));
    let add = b.count_to(b.data(b.word(0)), |_, _| b.sequence([b.assign(step, b.word(3)), b.increase(sum, step)]));
    let store = b.assign(b.data(b.word(0)), sum);
    let function = promoted(&b.finish([set_sum, set_step, add, store]));
    assert_eq!(count(&function, |op| matches!(op, Op::Loop(body) if function[body].params.len() == 2)), 1);
    assert_eq!(run(&function, &[5]).0, [15]);
}

fn nest(b: &Builder, depth: u32, innermost: Expr) -> Expr {
    (0..depth).fold(innermost, |inner, level| match level % 2 {
        0 => b.count_to(b.data(b.word(0)), |_, _| inner),
        _ => b.choose(
            b.binary(BinaryOp::Lt, b.word(0), b.data(b.word(0))),
            inner,
            b.increase(b.data(b.word(1)), b.word(2)),
        ),
    })
}

#[test]
fn deep_nesting_fits_a_default_stack_or_is_refused() {
    let nested = |depth| {
        let b = Builder::new();
        let body = nest(&b, depth, b.increase(b.data(b.word(1)), b.word(1)));
        b.finish([body])
    };
    // The deepest that stays on the caller's stack, and well beyond.
    for depth in [40, 200] {
        assert_eq!(run(&promoted(&nested(depth)), &[1, 0]).0, [1, 1]);
    }
    assert!(nested(2000).to_string().contains("loop"));
    assert!(refusal(&nested(10_000)).contains("`k` nests expressions more than"));
}

#[test]
fn branches_past_the_nesting_limit_are_refused() {
    let b = Builder::new();
    let condition = b.binary(BinaryOp::Lt, b.word(0), b.data(b.word(0)));
    let body = (0..600).fold(b.sequence([]), |inner, _| b.when(condition, inner));
    assert!(refusal(&b.finish([body])).contains("nest more than 512 deep in `k`"));
}

#[test]
fn a_branch_costs_what_it_changes() {
    let b = Builder::new();
    let (mut body, variables): (Vec<_>, Vec<_>) = (0..2000).map(|_| b.declare(b.data(b.word(0)))).unzip();
    body.extend(variables.iter().map(|&v| b.when(b.binary(BinaryOp::Lt, v, b.word(9)), b.increase(v, v))));
    let function = promoted(&b.finish(body));
    assert!(function.value_count() < 8 * variables.len());
}

#[test]
fn recursion_and_runaway_inlining_name_the_function() {
    let call = |b: &Builder, callee| b.add(ExprKind::Call(callee, Default::default()), Ty::UNIT);
    let b = Builder::new();
    let body = call(&b, b.function("again", &[], Ty::UNIT, |itself, _| call(&b, itself)));
    assert!(refusal(&b.finish([body])).contains("`again` is recursive"));

    for (calls, levels, expected) in [(2, 40, "`level` has more than"), (1, 300, "more than 256 deep in `level`")] {
        let b = Builder::new();
        let leaf = b.function("leaf", &[], Ty::UNIT, |_, _| b.sequence([]));
        let level = |inner, _| b.function("level", &[], Ty::UNIT, |_, _| b.sequence(vec![call(&b, inner); calls]));
        let body = call(&b, (0..levels).fold(leaf, level));
        assert!(refusal(&b.finish([body])).contains(expected));
    }
}

#[test]
fn only_a_global_pointer_can_be_stored() {
    let store = |pointer: fn(&Builder) -> Expr| {
        let b = Builder::new();
        let slot = b.cast(b.borrow(b.data(b.word(0))), b.pointer(b.pointer(Ty::U32)));
        let body = b.assign(b.deref(slot), pointer(&b));
        b.finish([body])
    };
    assert_eq!(run(&promoted(&store(|b| b.borrow(b.data(b.word(1))))), &[0, 0]).0, [4, 1]);
    assert!(
        refusal(&store(|b| b.borrow(b.index(b.zeros(1), b.word(0))))).contains("a local variable cannot be stored")
    );
    let shared = |b: &Builder| b.add(ExprKind::Intrinsic(Intrinsic::Shared, Default::default()), b.pointer(Ty::U32));
    assert!(refusal(&store(shared)).contains("shared memory cannot be stored"));
}
