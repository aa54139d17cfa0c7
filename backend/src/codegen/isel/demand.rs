//! Demanded bits: which values have to be just what the IR says.
//!
//! Two things cost an instruction that most users would not miss: the zeros above a 16-bit result, and making a widened
//! `bf16` quiet. So an `I32` is *exact* if some user looks at its upper half, and an `F32` if some user can tell a
//! signalling NaN from a quiet one.

use cranelift_entity::EntitySet;

use crate::ir::fields::Fields;
use crate::ir::{Exit, Function, InstData, Op, Value, Width};

#[derive(Default)]
pub struct Demand {
    exact: EntitySet<Value>,
}

/// What an instruction asks of one argument.
enum Use {
    Loose,
    /// As much as its own users ask of its result.
    AsResult,
    Exact,
}

impl Demand {
    pub fn of(function: &Function) -> Demand {
        let mut pending = Vec::new();
        // Each is `(receiver, value)`: if the first has to be exact, so has the second.
        let mut edges: Vec<(Value, Value)> = Vec::new();
        function.for_each_inst(function.body, &mut |inst| {
            let data = &function[inst];
            for (index, &arg) in data.args.iter().enumerate() {
                match (data.op, use_of(function, data, index)) {
                    (Op::Loop(body), _) => edges.push((function[body].params[index], arg)),
                    (_, Use::AsResult) => edges.push((data.results[0], arg)),
                    (_, Use::Exact) => pending.push(arg),
                    (_, Use::Loose) => {}
                }
            }
        });
        function.for_each_region(function.body, &mut |region| {
            let exit = &function[region].exit;
            let receivers = match *exit {
                Exit::Break(target, _) => &function[target].results,
                Exit::Continue(target, _) if let Op::Loop(body) = function[target].op => &function[body].params,
                _ => return,
            };
            edges.extend(receivers.iter().copied().zip(exit.args().iter().copied()));
        });

        edges.sort_unstable();
        let mut exact = EntitySet::with_capacity(function.value_count());
        while let Some(value) = pending.pop() {
            if exact.insert(value) {
                let first = edges.partition_point(|&(receiver, _)| receiver < value);
                pending.extend(edges[first..].iter().take_while(|edge| edge.0 == value).map(|edge| edge.1));
            }
        }
        Demand { exact }
    }

    pub fn is_exact(&self, value: Value) -> bool {
        self.exact.contains(value)
    }
}

fn use_of(function: &Function, data: &InstData, index: usize) -> Use {
    let constant = || function.word_of(data.args[1]).filter(|_| index == 0);
    let is_loose = match data.op {
        Op::Half(_) | Op::NarrowToFloat(_) => true,
        Op::SignExtendLow(width) => width <= 16,
        Op::Permute(order) => order.bytes_of(index).all(|byte| byte < 2),
        Op::Store(access) => index > 0 && access.width != Width::Whole,
        Op::Shl => constant().is_some_and(|count| (16..32).contains(&count)),
        Op::And if constant().is_some_and(|mask| mask <= 0xffff) => true,
        Op::And | Op::Or | Op::Xor | Op::Select | Op::FNeg | Op::FAbs => return Use::AsResult,

        // `FMin` and `FMax` make their operands quiet themselves.
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FMin | Op::FMax | Op::FCompare(_) => true,
        Op::FloatToInt(_) | Op::FloatToNarrow(_) | Op::PackFloats(_) | Op::Approximate(_) => true,
        Op::FClass(classes) => matches!(classes & 0b11, 0 | 0b11),
        _ => false,
    };
    if is_loose { Use::Loose } else { Use::Exact }
}
