//! Compiles the value of a kernel's parameter in. The parameter stays an argument, which the kernel no longer reads.
//!
//! ```text
//! fn k(n: u32) { body }             =>    fn k(n: u32) { n = 7; body }
//! fn k(w: [f32; 3]) { .. w[i] .. }  =>    fn k(w: [f32; 3]) { .. W[i] .. }    const W = [1.0, 2.0, 1.0]
//! ```

use super::{Callee, Constant, ExprKind, ItemData, Program, Ty, TyKind};

/// Whether a kernel may write one of its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutability {
    Immutable,
    Mutable,
}

impl Program {
    /// Gives the kernel's parameter at `index` the value `value`, which has its type.
    pub fn bind_parameter(&mut self, index: usize, value: Constant, mutability: Mutability) {
        let kernel = &mut self.functions[Callee::KERNEL];
        let param = kernel.params[index];
        let ty = kernel.locals[param].ty;
        let holds_array = self.types.holds(ty, &|kind| matches!(kind, TyKind::Array(..)));
        if holds_array && mutability == Mutability::Immutable {
            // As an item, an array that is indexed at run time is a table. As a variable it would fill registers.
            let item = self.items.push(ItemData { name: kernel.locals[param].name.clone(), ty, value });
            for data in kernel.exprs.values_mut() {
                if matches!(data.kind, ExprKind::Local(local) if local == param) {
                    data.kind = ExprKind::Item(item);
                }
            }
            return;
        }
        let location = kernel.location;
        let place = kernel.add(ExprKind::Local(param), ty, location);
        let value = kernel.add(ExprKind::Constant(value), ty, location);
        let assignment = kernel.add(ExprKind::Assign { place, value }, Ty::UNIT, location);
        let body = kernel.body;
        kernel.body = kernel.add(ExprKind::Sequence(vec![assignment, body]), kernel[body].ty, location);
    }
}
