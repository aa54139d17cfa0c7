//! Finds out whether an inherent method hides a trait's.
//!
//! If one without `#[device]` does, rustc calls it while the probed copy, which looks only for twins, finds the
//! trait's. Stable Rust cannot name the method that a call chose, so the `impl` answers for all of its callers.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Ident, ItemImpl, Path, Signature, Type};

use crate::bounds::{identifiers, turbofish};

/// A statement for the twin of `method`, which tells the recorder if the method is hidden.
pub fn note(block: &ItemImpl, implemented: &Path, method: &Signature) -> TokenStream {
    // The library's traits mean what the inherent methods of the same name do.
    if std::env::var("CARGO_CRATE_NAME").is_ok_and(|name| name == "wavesmith") {
        return quote!();
    }
    let (record, name, self_type) = (Ident::new("__record", Span::mixed_site()), &method.ident, &block.self_ty);
    let Some(trait_name) = implemented.segments.last() else { return quote!() };
    let is_hidden =
        if block.generics.params.is_empty() && matches!(ungrouped(self_type), Type::Path(_)) && !has_elision(self_type)
        {
            // In a module where no trait is in scope but its own, the name is that constant unless it is inherent.
            quote!({
                #[no_implicit_prelude]
                mod isolated {
                    pub(super) trait Names { type Type; }
                    trait Fallback { const #name: () = (); }
                    impl<T> Fallback for T {}
                    pub(super) struct Lookup;
                    // Outside an `impl` of its own, the trait of the enclosing one would still be in scope.
                    impl Lookup {
                        pub(super) fn is_inherent() -> bool {
                            ::core::any::type_name_of_val(&<<() as Names>::Type>::#name) != "()"
                        }
                    }
                }
                impl isolated::Names for () { type Type = #self_type; }
                isolated::Lookup::is_inherent()
            })
        } else if trait_name.arguments.is_none() && !identifiers(&method.inputs).iter().any(|word| word == "impl") {
            let generics = turbofish(&method.generics);
            quote!(__twin::differ(&<Self>::#name #generics, &<Self as #implemented>::#name #generics))
        } else {
            return quote!();
        };
    let (trait_name, name) = (trait_name.ident.to_string(), name.to_string());
    quote!(if #is_hidden { #record.is_hidden(#trait_name, #name); })
}

fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        _ => ty,
    }
}

/// Whether the type has a lifetime that only an `impl` header may leave out.
fn has_elision(ty: &Type) -> bool {
    ty.to_token_stream().to_string().contains(['&', '\''])
}
