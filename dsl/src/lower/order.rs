//! Places that are found at one time and read at another.
//!
//! rustc evaluates the indices and calls in a place where it stands, but follows its references only when it is read
//! or written. A guard or a later index can assign to them in between.

use wavesmith_backend::mir::{Expr, ExprKind, PointerKind, Ty, TyKind};

use super::Builder;

impl Builder<'_> {
    /// `place` with its indices and calls evaluated by `statements`, so that each mention reads what is there then.
    pub(super) fn pinned(&mut self, place: Expr, statements: &mut Vec<Expr>) -> Expr {
        let ty = self.ty(place);
        match self.function[place].kind.clone() {
            ExprKind::Local(_) | ExprKind::Item(_) => place,
            ExprKind::Field { base, variant, field } => {
                let base = self.pinned(base, statements);
                self.add(ExprKind::Field { base, variant, field }, ty)
            }
            ExprKind::Deref(pointer) => {
                if let Some((earlier, place)) = self.postponed.get(&pointer) {
                    statements.extend(earlier);
                    return *place;
                }
                let pointer = self.pinned(pointer, statements);
                self.add(ExprKind::Deref(pointer), ty)
            }
            ExprKind::Index(base, index) => {
                let base = self.pinned(base, statements);
                let index = self.temporary(index, statements);
                let element = self.add(ExprKind::Index(base, index), ty);
                // The bounds are checked now, even if nothing reads the element.
                let check = self.raw_pointer(element);
                statements.push(self.discard(check));
                element
            }
            _ => self.temporary(place, statements),
        }
    }

    /// The element of an array, found through its references as they are after the index.
    pub(super) fn element_after_index(&mut self, array: Expr, index: Expr, ty: Ty) -> Expr {
        let element = self.add(ExprKind::Index(array, index), ty);
        if !self.is_behind_variable(array) || !self.may_assign(index) {
            return element;
        }
        let mut statements = Vec::new();
        let place = self.pinned(element, &mut statements);
        let pointer = self.raw_pointer(place);
        let pointer = self.sequence(statements.clone(), pointer);
        self.postponed.insert(pointer, (statements, place));
        self.add(ExprKind::Deref(pointer), ty)
    }

    fn raw_pointer(&mut self, place: Expr) -> Expr {
        let pointee = self.ty(place);
        let ty = self.types_mut().pointer(PointerKind::Raw, pointee);
        self.add(ExprKind::Borrow(place), ty)
    }

    /// Whether `place` is reached through a pointer that is itself in a variable, with no call on the way.
    fn is_behind_variable(&self, place: Expr) -> bool {
        let ExprKind::Deref(pointer) = self.function[self.root(place)].kind else { return false };
        self.postponed.contains_key(&pointer)
            || matches!(self.function[self.root(pointer)].kind, ExprKind::Local(_))
            || self.is_behind_variable(pointer)
    }

    /// Whether `expr` may assign to a variable around it. A call can only if it is handed a way to one.
    pub(super) fn may_assign(&self, expr: Expr) -> bool {
        let is_pointer = |kind: &TyKind| matches!(kind, TyKind::Pointer(PointerKind::Mut | PointerKind::Raw, _));
        let is_closure = |kind: &TyKind| matches!(kind, TyKind::Struct(record) if record.name.starts_with('{'));
        let leads_to_variable =
            |&argument: &Expr| self.types().holds(self.ty(argument), &|kind| is_pointer(kind) || is_closure(kind));
        self.contains(expr, &|kind| match kind {
            ExprKind::Assign { .. } | ExprKind::Update { .. } => true,
            ExprKind::Call(_, arguments) | ExprKind::Intrinsic(_, arguments) => arguments.iter().any(leads_to_variable),
            _ => false,
        })
    }

    /// Whether `expr`, or an expression within it, passes the test.
    pub(super) fn contains(&self, expr: Expr, test: &dyn Fn(&ExprKind) -> bool) -> bool {
        let kind = &self.function[expr].kind;
        let mut is_found = test(kind);
        kind.for_each_operand(|operand| is_found = is_found || self.contains(operand, test));
        is_found
    }
}
