//! Which variant of an enum a pattern or an expression names.

use wavesmith_backend::mir::{Constant, Expr, ExprKind, Exprs, Ty, TyKind};

use super::{Builder, Result};
use crate::stage::Probe;
use crate::stage::names::constructed;
use crate::stage::tree::{Braced, Kind, Variant};

impl Builder<'_> {
    /// The index of the variant with this name, and 0 for any type but an enum.
    pub(super) fn variant_index(&self, ty: Ty, name: &str) -> Result<u32> {
        let TyKind::Enum(data) = &self.types()[ty] else { return Ok(0) };
        match data.variants.iter().position(|variant| variant.name == name) {
            Some(index) => Ok(index as u32),
            None => Err(self.error(format!("`{}` has no variant `{name}`; write the variant's own name", data.name))),
        }
    }

    /// The same for a variant of the tree, of which these fields are mentioned.
    pub(super) fn variant_of(&self, ty: Ty, variant: Variant, mentioned: &[&str]) -> Result<u32> {
        match (variant, &self.types()[ty]) {
            (Variant::Called(name), _) => self.variant_index(ty, name),
            (Variant::Constructor(probe), _) => {
                let Probe::Constructor(function) = self.probe(probe)? else {
                    return Err(self.internal("a probe is not a constructor"));
                };
                let Some(name) = constructed(function) else {
                    return Err(self.error(format!("`{function}` is taken for a type; name a function in lower case")));
                };
                self.variant_index(ty, name)
            }
            (Variant::Braced(path), _) if self.is_own_name(ty, path) => self.variant_index(ty, path.name),
            (Variant::Braced(path), TyKind::Enum(data)) => {
                let mut fitting = (0..).zip(&data.variants).filter(|(_, variant)| {
                    let has = |name: &&str| variant.fields.iter().any(|field| field.name == *name);
                    mentioned.iter().all(has) && (!path.has_all_fields || variant.fields.len() == mentioned.len())
                });
                match (fitting.next(), fitting.next()) {
                    (Some((index, _)), None) => Ok(index),
                    _ => Err(self.error(format!(
                        "an import may have renamed this variant, and its fields fit several; write `{}::` before it",
                        data.name.split('<').next().unwrap_or_default()
                    ))),
                }
            }
            _ => Ok(0),
        }
    }

    /// Whether no import can have renamed the variant: it is written as a member of its type, or only this crate could have.
    fn is_own_name(&self, ty: Ty, path: &Braced) -> bool {
        let crate_of = |module: &'static str| module.split("::").next();
        let is_local =
            self.shared.table.declared(ty).is_some_and(|it| crate_of(it.module) == crate_of(self.tree.module));
        let is_member = self.types().name(ty).split('<').next() == Some(path.owner);
        is_member || path.is_original && (is_local || !path.owner.is_empty())
    }

    /// A constant that is expected to be a variant without fields, and then is no table even if its type holds arrays.
    pub(super) fn unit_variant(&mut self, constant: &Kind, ty: Ty) -> Result<Expr> {
        let &Kind::Constant(probe) = constant else { return Err(self.internal("expected a constant")) };
        match self.value_of(constant, ty)? {
            Constant::Aggregate { variant, fields }
                if fields.is_empty() && matches!(self.types()[ty], TyKind::Enum(_)) =>
            {
                Ok(self.add(ExprKind::Aggregate { variant, fields: Exprs::new() }, ty))
            }
            _ => self.constant_expression(probe),
        }
    }
}
