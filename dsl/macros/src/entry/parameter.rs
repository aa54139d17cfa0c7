//! What each parameter of a kernel becomes in `launch` and in `reference`.
//!
//! References are told apart by their syntax, so that `launch` takes true references, which reborrow, coerce and let
//! rustc infer type parameters. Every other type says what it needs through the `Parameter` trait.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Pat, PatType, Type};

use crate::known::ATOMICS;
use crate::paths;
use crate::syntax::without_parentheses;

pub struct Parameter {
    /// `name: Type` in `launch`.
    pub in_launch: TokenStream,
    /// A statement that adds the argument to `arguments`.
    pub push: TokenStream,
    /// `name: Type` in `reference`.
    pub in_reference: TokenStream,
    /// The argument for one work-item of `reference`.
    pub lend: TokenStream,
}

/// A variable of the generated code, which neither hides a user's name nor is hidden by one.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

impl Parameter {
    pub fn new(index: usize, parameter: &PatType) -> Parameter {
        let wavesmith = paths::wavesmith();
        let arguments = local("arguments");
        let name = name(index, &parameter.pat);
        let ty = &*parameter.ty;
        let Type::Reference(reference) = without_parentheses(ty) else {
            let as_parameter = quote_spanned!(ty.span()=> <#ty as #wavesmith::__private::Parameter>);
            return Parameter {
                in_launch: quote!(#name: #as_parameter::Argument<'_>),
                push: quote!(#as_parameter::push(#name, &mut #arguments);),
                in_reference: quote!(mut #name: #ty),
                lend: quote!(#as_parameter::lend(&mut #name)),
            };
        };
        let (element, is_slice) = match without_parentheses(&reference.elem) {
            Type::Slice(slice) => (without_parentheses(&slice.elem), true),
            single => (single, false),
        };
        let mut stored = quote!(#element);
        let mut in_reference = quote!(#name: #ty);
        let mut lend = quote!(#name);
        if is_atomic(element) {
            let as_atomic = quote_spanned!(element.span()=> <#element as #wavesmith::__private::Atomic>);
            stored = quote!(#as_atomic::Stored);
            (in_reference, lend) = match is_slice {
                true => (quote!(#name: &mut [#stored]), quote!(#as_atomic::over(#name))),
                false => {
                    (quote!(#name: &mut #stored), quote!(&mut #as_atomic::over(::core::slice::from_mut(#name))[0]))
                }
            };
        }
        let (borrow, suffix) =
            if reference.mutability.is_some() || is_atomic(element) { (quote!(&mut), "_mut") } else { (quote!(&), "") };
        let push = if is_slice {
            let method = format_ident!("slice{suffix}");
            quote!(#arguments.#method(#name);)
        } else {
            let method = format_ident!("pointer{suffix}");
            let text = name.unraw().to_string();
            quote!(#arguments.require_single(#text, #name.len()).#method(#name);)
        };
        Parameter { in_launch: quote!(#name: #borrow #wavesmith::BufferSlice<#stored>), push, in_reference, lend }
    }
}

/// The user's name where there is one, since documentation and editors show it.
pub fn name(index: usize, pattern: &Pat) -> Ident {
    let mut name = match pattern {
        Pat::Ident(binding) if !["stream", "grid", "arguments"].iter().any(|ours| binding.ident == ours) => {
            binding.ident.clone()
        }
        _ => format_ident!("parameter_{index}"),
    };
    name.set_span(Span::mixed_site());
    name
}

fn is_atomic(ty: &Type) -> bool {
    let Type::Path(path) = ty else { return false };
    path.path.segments.last().is_some_and(|last| ATOMICS.contains(&last.ident))
}
