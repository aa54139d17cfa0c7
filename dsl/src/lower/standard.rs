//! `Clone` and `Default`, which every type has without being asked for `#[device]`.

use std::panic::catch_unwind;

use wavesmith_backend::mir::{Constant, Expr, ExprKind, Exprs, Ty, TyKind};

use super::{Builder, Result};
use crate::stage::types::Declared;

impl Builder<'_> {
    /// The type's own device `clone`, or else a copy, which is what a derived one comes to if those of its parts do.
    pub(super) fn clone_of(&mut self, reference: Expr, ty: Ty) -> Result<Expr> {
        if let Some(stage) = self.shared.table.declared(ty).and_then(|declared| declared.clone) {
            let function = self.function_of(stage);
            return self.apply(&function, [reference].into_iter().collect());
        }
        let Some(written) = self.part_cloned_by_hand(ty) else {
            let place = self.borrowed_place(reference)?;
            return Ok(self.sequence(Vec::new(), place));
        };
        let [name, whole] = [written, ty].map(|ty| self.types().name(ty));
        Err(self.error(if written == ty {
            format!(
                "this clones a `{name}`, whose `Clone` is not known to be derived; copy it with `*` or `copied`, derive \
                 `Clone`, or add `#[device]` to an `impl Clone` that returns `*self` or has no bounds"
            )
        } else {
            format!("this clones a `{whole}`, in which `{name}` has a `Clone` of its own; copy it with `*` or `copied`")
        }))
    }

    fn part_cloned_by_hand(&self, ty: Ty) -> Option<Ty> {
        // The library's own types are the states of std's iterators, which derive it.
        let is_written = |it: &Declared| !it.derives_clone && !it.is_the_librarys();
        if self.shared.table.declared(ty).is_some_and(is_written) {
            return Some(ty);
        }
        let parts: Vec<Ty> = match &self.types()[ty] {
            TyKind::Struct(record) => record.fields.iter().map(|field| field.ty).collect(),
            TyKind::Enum(data) => data.variants.iter().flat_map(|it| &it.fields).map(|field| field.ty).collect(),
            &TyKind::Array(element, _) => vec![element],
            _ => Vec::new(),
        };
        parts.into_iter().find_map(|part| self.part_cloned_by_hand(part))
    }

    /// The type's own device `default`, or else the value that `evaluate` gives on the host.
    pub(super) fn default_of(&mut self, evaluate: fn() -> Option<Constant>, ty: Ty) -> Result<Expr> {
        if let Some(stage) = self.shared.table.declared(ty).and_then(|declared| declared.default) {
            let function = self.function_of(stage);
            return self.apply(&function, Exprs::new());
        }
        // One that asks for the work-item panics here.
        match [(); 2].map(|()| catch_unwind(evaluate)) {
            [Ok(None), _] => Err(self.not_constant(ty)),
            [Ok(Some(first)), Ok(Some(second))] if first == second => Ok(self.add(ExprKind::Constant(first), ty)),
            _ => Err(self.error(format!(
                "the default of `{}` is not a constant; add `#[device]` to an `impl Default` of it that has no bounds, \
                 or call a `#[device]` function instead",
                self.types().name(ty)
            ))),
        }
    }
}
