//! What `fast_math` allows beyond the functions that the library chooses: a division by a square root becomes the
//! hardware's reciprocal square root, whose error is no larger.
//!
//! ```text
//! s = approximate.sqrt x
//! a = approximate.reciprocal s     =>    a = approximate.reciprocal_sqrt x
//! b = fdiv y, s                          b = fmul y, approximate.reciprocal_sqrt x
//! ```
//!
//! This changes results, so it is done here, where the kernel's meaning is fixed, and not in the optimiser.

use super::Promoter;
use crate::ir::{Approximation, Op, Type, Value};

impl Promoter<'_> {
    /// A faster value for `op`, if the kernel allows it and there is one.
    pub(super) fn faster(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        match (op, args) {
            _ if !self.program.fast_math => None,
            (Op::Approximate(Approximation::Reciprocal), &[root]) => self.reciprocal_of_root(root),
            (Op::FDiv, &[dividend, root]) => {
                let reciprocal = self.reciprocal_of_root(root)?;
                Some(self.binary(Op::FMul, dividend, reciprocal))
            }
            _ => None,
        }
    }

    fn reciprocal_of_root(&mut self, root: Value) -> Option<Value> {
        let (Op::Approximate(Approximation::Sqrt), &[square]) = self.function.producer(root)? else { return None };
        let is_single = self.function.type_of(root) == Type::F32;
        is_single.then(|| self.emit(Op::Approximate(Approximation::ReciprocalSqrt), &[square], Type::F32))
    }
}
