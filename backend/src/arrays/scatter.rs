//! Guesses which indices are scattered over their whole range by the lanes of a wave.
//!
//! A stack's depth differs between lanes, but only by how often each has added or subtracted a constant, so a wave has
//! few distinct ones. An index that comes from a work-item's id or from its data, as in a histogram, has many.

use cranelift_entity::EntitySet;

use crate::analysis::uniformity::Uniformity;
use crate::ir::{Exit, Function, Op, Type, Value};

pub(super) fn scattered_values(f: &Function, uniformity: &Uniformity) -> EntitySet<Value> {
    // Each pair says that the second value is scattered if the first is.
    let mut flows: Vec<(Value, Value)> = Vec::new();
    let mut pending = Vec::new();
    f.for_each_region(f.body, &mut |region| {
        for data in f[region].insts.iter().map(|&inst| &f[inst]) {
            match data.op {
                Op::Loop(body) => flows.extend(data.args.iter().copied().zip(f[body].params.iter().copied())),
                op if op.is_construct() => {}
                op if op.is_pure() && !op.reads_lane() => {
                    flows.extend(data.args.iter().map(|&it| (it, data.results[0])))
                }
                _ => pending.extend(&data.results),
            }
        }
        let receivers = match f[region].exit {
            Exit::Break(target, _) => &f[target].results[..],
            Exit::Continue(target, _) => f[target].op.regions().next().map_or(&[][..], |body| &f[body].params),
            Exit::Return | Exit::Unreachable => &[],
        };
        flows.extend(f[region].exit.args().iter().copied().zip(receivers.iter().copied()));
    });
    flows.sort_unstable();

    let mut scattered = EntitySet::new();
    while let Some(value) = pending.pop() {
        // A condition has only two values, whatever it tests.
        if f.type_of(value) != Type::Bool && !uniformity.is_uniform(value) && scattered.insert(value) {
            let from_value = &flows[flows.partition_point(|flow| flow.0 < value)..];
            pending.extend(from_value.iter().take_while(|flow| flow.0 == value).map(|flow| flow.1));
        }
    }
    scattered
}
