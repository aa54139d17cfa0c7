//! Whether a call consumes its closure.
//!
//! A closure that is known only as an `FnOnce` is called by value. If it is `Copy` too, the next call starts from the
//! same captures, and a closure around the call holds it by value. That depends on what rustc knows of the callee, not on
//! its type here: one closure can be an `FnMut` in one variable and an `FnOnce` in another. So the callee is followed
//! back to the parameter, the call or the closure expression that it came from.

use wavesmith_backend::mir::{Callee, Expr, ExprKind, Local, Ty};

use super::{Builder, Lowering};
use crate::stage::SignatureType;

/// What rustc knows of a closure where it is mentioned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bound {
    /// It is an `Fn` or an `FnMut`, or else cannot be called twice.
    Many,
    Once,
    Unknown,
}

impl Lowering {
    /// The bound of a parameter or a result of type `ty`.
    fn declared_bound(&self, declared: SignatureType, mut ty: Ty) -> Bound {
        let SignatureType::Closure { is_once: true, references, .. } = declared else { return Bound::Many };
        for _ in 0..references {
            ty = self.table.types.pointee(ty).unwrap_or(ty);
        }
        // Where a reference is the `FnOnce`, a call consumes only that.
        if self.closures.contains_key(&ty) { Bound::Once } else { Bound::Many }
    }

    /// Notes the bound of the result of `callee`, which has been lowered.
    pub(super) fn note_result_bound(&mut self, callee: Callee, declared: SignatureType) {
        let function = &self.program.functions[callee];
        if self.declared_bound(declared, function.result) == Bound::Many {
            return;
        }
        // The result's type may then be a type parameter, of which the caller knows more.
        let result = self.without_pointers(function.result);
        let is_passed = function.params.iter().any(|&it| self.without_pointers(function.locals[it].ty) == result);
        self.result_bounds.insert(callee, if is_passed { Bound::Unknown } else { Bound::Once });
    }

    fn without_pointers(&self, ty: Ty) -> Ty {
        self.table.types.pointee(ty).map_or(ty, |pointee| self.without_pointers(pointee))
    }
}

impl Builder<'_> {
    /// The bound of the closure that `expr` is or refers to, and `Many` for any other value.
    pub(super) fn closure_bound(&self, expr: Expr) -> Bound {
        // The library calls no `FnOnce` twice.
        if self.tree.is_library || !self.shared.closures.contains_key(&self.shared.without_pointers(self.ty(expr))) {
            return Bound::Many;
        }
        match self.function[expr].kind {
            ExprKind::Aggregate { .. } => Bound::Many,
            ExprKind::Call(callee, _) => self.shared.result_bounds.get(&callee).copied().unwrap_or(Bound::Many),
            ExprKind::Local(local) => self.variable_bound(local),
            ExprKind::Deref(inner) | ExprKind::Borrow(inner) => self.closure_bound(inner),
            ExprKind::Sequence(ref all) => all.last().map_or(Bound::Unknown, |&last| self.closure_bound(last)),
            _ => Bound::Unknown,
        }
    }

    fn variable_bound(&self, local: Local) -> Bound {
        if let Some(&bound) = self.captured_bounds.get(&local) {
            return bound;
        }
        if let Some(index) = self.function.params.iter().position(|&parameter| parameter == local) {
            let ty = self.function.locals[local].ty;
            return if self.is_closure {
                Bound::Unknown
            } else {
                self.shared.declared_bound(self.staged.signature[index], ty)
            };
        }
        let value = self.function.exprs.values().find_map(|expr| match expr.kind {
            ExprKind::Let(declared, value) if declared == local => value,
            ExprKind::Assign { place, value } if matches!(self.function[place].kind, ExprKind::Local(it) if it == local) => Some(value),
            _ => None,
        });
        value.map_or(Bound::Unknown, |value| self.closure_bound(value))
    }
}
