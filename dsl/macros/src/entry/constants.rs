//! `#[constant]` on a kernel's parameters.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Error, FnArg, ItemFn, Meta, Pat, PatIdent, PatType, Result, Type};

use super::parameter::name;
use crate::paths;
use crate::syntax::without_parentheses;

/// A parameter that had the attribute.
pub struct Constant {
    /// Its position among all the parameters.
    index: usize,
    parameter: PatType,
    attributes: Vec<Attribute>,
}

/// Removes the attribute, which rustc does not know, from each parameter that has it.
pub fn take_constants(function: &mut ItemFn) -> Vec<Constant> {
    let mut constants = Vec::new();
    for (index, input) in function.sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(parameter) = input else { continue };
        let attributes = Vec::from_iter(parameter.attrs.extract_if(.., |it| it.path().is_ident("constant")));
        if !attributes.is_empty() {
            constants.push(Constant { index, parameter: parameter.clone(), attributes });
        }
    }
    constants
}

impl Constant {
    /// Refuses what the syntax shows to be wrong. A trait and the compiler see to the rest.
    pub fn check(&self) -> Result<()> {
        if let Some(attribute) = self.attributes.iter().find(|attribute| !matches!(attribute.meta, Meta::Path(_))) {
            return Err(Error::new_spanned(attribute, "`#[constant]` takes no options"));
        }
        match without_parentheses(&self.parameter.ty) {
            ty @ (Type::Reference(_) | Type::Ptr(_)) => Err(Error::new_spanned(
                ty,
                "what is in device memory cannot be a `#[constant]`; pass a number, a struct or an array by value",
            )),
            _ => Ok(()),
        }
    }

    /// A `&dyn ConstantArgument` for the value that `launch` was given.
    pub fn in_launch(&self) -> TokenStream {
        let wavesmith = paths::wavesmith();
        let at_type = self.parameter.ty.span();
        let mut name = name(self.index, &self.parameter.pat);
        name.set_span(name.span().located_at(at_type));
        quote_spanned!(at_type=> #wavesmith::__private::ConstantParameter::argument(&#name))
    }

    /// An expression for its `ConstantParameter`.
    pub fn declaration(&self) -> TokenStream {
        let wavesmith = paths::wavesmith();
        let index = self.index;
        let ty = &self.parameter.ty;
        let (name, may_be_written) = match &*self.parameter.pat {
            Pat::Ident(PatIdent { ident, by_ref: None, mutability, subpat: None, .. }) => {
                (ident.unraw().to_string(), mutability.is_some())
            }
            // A pattern may bind a part with `ref mut`.
            _ => (format!("argument{index}"), true),
        };
        quote_spanned!(ty.span()=> #wavesmith::__private::ConstantParameter::new::<#ty>(#index, #name, #may_be_written))
    }
}
