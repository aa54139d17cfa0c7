//! Waterfall loops: gives every image fetch a uniform image, and every access to an array in registers a uniform index.
//! The hardware takes both in scalar registers.
//!
//! Requires that the optimiser does not run afterwards: it would see that `first == image` in the loop, and might use
//! either. Ensures that the first operand of each of those is uniform.
//!
//! Where lanes may name different ones, the access goes in a loop. Each iteration serves the lanes that name the same
//! one as the first lane that is left:
//!
//! ```text
//! texel = fetch image, x, y         =>    texel = loop {
//!                                             first = read_first_lane image
//!                                             if first == image { break fetch first, x, y }
//!                                         }
//! ```

use smallvec::smallvec;

use crate::analysis::uniformity::Uniformity;
use crate::ir::{Exit, Function, Home, Inst, IntCondition, Op, Subscript, Type};

pub fn add_waterfall_loops(function: &mut Function) {
    let mut accesses = Vec::new();
    function.for_each_inst(function.body, &mut |inst| {
        accesses.extend(needs_uniform_operand(function, function[inst].op).then_some(inst));
    });
    if accesses.is_empty() {
        return;
    }
    let uniformity = Uniformity::compute(function);
    accesses.retain(|&access| !uniformity.is_uniform(function[access].args[0]));
    for access in accesses {
        wrap_in_loop(function, access);
    }
}

fn needs_uniform_operand(function: &Function, op: Op) -> bool {
    match op {
        Op::ArrayGet(Subscript { array, .. }) | Op::ArraySet(Subscript { array, .. }) => {
            function.arrays[array].home == Some(Home::Registers)
        }
        _ => matches!(op, Op::Image(_)),
    }
}

/// The access's own instruction becomes the loop, so its users need no change.
fn wrap_in_loop(function: &mut Function, access: Inst) {
    let mut data = function[access].clone();
    let [body, served, waiting] = [(); 3].map(|()| function.new_region());
    function[access].op = Op::Loop(body);
    function[access].args = smallvec![];

    let own = data.args[0];
    let is_wide = function.type_of(own) == Type::I64;
    let mut emit = |op, args: &[_], ty| function.append_value(body, op, args, ty, data.location);
    let first = if is_wide {
        let halves = [Op::Low, Op::High].map(|half| {
            let own_half = emit(half, &[own], Type::I32);
            emit(Op::ReadFirstLane, &[own_half], Type::I32)
        });
        emit(Op::Pair, &halves, Type::I64)
    } else {
        emit(Op::ReadFirstLane, &[own], Type::I32)
    };
    let is_served = emit(Op::Compare(IntCondition::Equal), &[first, own], Type::Bool);
    let test = function.append(body, Op::If(served, waiting), &[is_served], data.location);

    data.args[0] = first;
    let uniform = function.append(served, data.op, &data.args, data.location);
    let results = data.results.iter().map(|&result| function.add_result(uniform, function.type_of(result))).collect();
    function[served].exit = Exit::Break(access, results);
    function[waiting].exit = Exit::Break(test, smallvec![]);
    function[body].exit = Exit::Continue(access, smallvec![]);
}
