use fastrand::Rng;

use super::*;
use crate::analysis::summary::FunctionSummary;
use crate::ir::{Definition, Type, evaluate};

/// A kernel with one loop over `i`. `test` defines `done`, and `step` defines `next`.
fn kernel(test: &str, step: &str) -> Function {
    let text = format!(
        "kernel k(n: value 4, s: value 4) {{
            n: i32 = argument.0; s: i32 = argument.4
            'l loop 3 {{ |i: i32|
                {test}
                if done {{ break 'l }}
                {step}
                continue 'l next
            }}
        }}"
    );
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn counted(f: &mut Function) -> Option<CountedLoop> {
    let summary = FunctionSummary::new(f);
    let lp = f[f.body].insts.iter().find_map(|&inst| Loop::of(f, &summary, inst)).unwrap();
    let invariants = Invariants::of(f, lp.body);
    CountedLoop::of(f, lp, &invariants)
}

fn exit_condition(f: &Function) -> Value {
    let mut condition = None;
    f.for_each_inst(f.body, &mut |inst| condition = condition.or(f.as_guard(inst).map(|guard| guard.condition)));
    condition.unwrap()
}

/// The bits of `value`, given those of `i`, `n` and `s`.
fn run(f: &Function, value: Value, inputs: [u64; 3]) -> u64 {
    match f.definition(value) {
        Definition::Constant(bits) => bits,
        Definition::Parameter(_) => inputs[0],
        Definition::Result(inst) => match f[inst].op {
            Op::Argument(offset) => inputs[1 + offset as usize / 4],
            op => {
                let args: Vec<u64> = f[inst].args.iter().map(|&arg| run(f, arg, inputs)).collect();
                evaluate(op, f.type_of(f[inst].args[0]), &args, f.type_of(value)).unwrap()
            }
        },
    }
}

/// Loops that are counted and loops that nearly are. Whatever is recognised must behave as it is described.
#[test]
fn a_counted_loop_steps_and_leaves_as_described() {
    let random = &mut Rng::with_seed(1);
    let mut recognised = [0; 2];
    for _ in 0..2_000 {
        let mut pick = |choices: &[&'static str]| choices[random.usize(..choices.len())];
        let comparison = pick(&["le.u", "le.u", "le.s", "lt.u", "lt.s", "ne"]);
        let sides = pick(&["n, i", "n, i", "i, n", "7, i", "0x7fffffff, i", "0xffffffff, i", "i, i"]);
        let op = pick(&["add", "add", "add_saturating", "add_saturating", "sub", "or"]);
        let operands = pick(&["i, s", "s, i", "i, 4", "i, 0xffffffff", "i, i", "n, s"]);
        let step = format!("next: i32 = {op} {operands}");
        let mut f = kernel(&format!("done: bool = compare.{comparison} {sides}"), &step);
        let Some(CountedLoop { counter, sign, limit }) = counted(&mut f) else { continue };
        let done = exit_condition(&f);
        recognised[counter.overflow as usize] += 1;
        for _ in 0..32 {
            let near_an_end = |()| (random.u32(..2) << 31).wrapping_add_signed(random.i32(-9..9));
            let inputs @ [i, n, s] = [(); 3].map(near_an_end).map(u64::from);
            // The step and the limit are computed with another `i`, since they must not depend on it.
            let [step, limit] = [counter.step, limit].map(|value| run(&f, value, [0x1234, n, s]));
            let expected = match counter.overflow {
                Overflow::Wraps => (i as u32).wrapping_add(step as u32),
                Overflow::Saturates => (i as u32).saturating_add(step as u32),
            };
            assert_eq!(run(&f, counter.next, inputs), u64::from(expected), "{inputs:?}\n{f}");
            let stays = Type::I32.integer(sign, i) < Type::I32.integer(sign, limit);
            assert_eq!(run(&f, done, inputs) == 0, stays, "{inputs:?}\n{f}");
        }
    }
    assert!(recognised.iter().all(|&count| count >= 20), "too few loops are counted: {recognised:?}");
}

#[test]
fn a_loop_is_not_counted_if_an_effect_precedes_its_test_or_its_limit_varies() {
    let is_counted = |test| counted(&mut kernel(test, "next: i32 = add i, 1")).is_some();
    assert!(is_counted("done: bool = compare.le.u n, i"));
    assert!(!is_counted("store.shared 0, i; done: bool = compare.le.u n, i"));
    assert!(!is_counted("limit: i32 = sub n, i; done: bool = compare.le.u limit, i"));
}
