//! Two copies of a user's body that can never run, and that call the real functions in place of twins.
//!
//! One has the errors of the original, so that the twin can keep quiet about them. The other says which types rustc
//! gives the literals.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{FnArg, Ident, Signature, parse_quote};

use crate::body::literals::{self, Literals};
use crate::bounds::turbofish;
use crate::paths::wavesmith;
use crate::twin::{Function, InferImplTraits, argument_names, parameter_slot};

/// Where the copies are.
pub struct Checkers {
    /// `Self` or `<Self as Trait>`.
    pub owner: TokenStream,
    /// Of the method, or of the function.
    pub name: Ident,
    pub is_in_trait: bool,
    /// A trait's default has no copy for errors.
    pub silences_errors: bool,
}

impl Checkers {
    pub fn inherent(name: &Ident) -> Checkers {
        Checkers { owner: quote!(Self), name: name.clone(), is_in_trait: false, silences_errors: true }
    }

    pub fn in_trait(holder: &dyn quote::ToTokens, name: &Ident) -> Checkers {
        Checkers { owner: quote!(<Self as #holder>), is_in_trait: true, ..Checkers::inherent(name) }
    }

    fn of_errors(&self) -> Ident {
        format_ident!("{}__check", self.name, span = self.name.span())
    }

    fn of_literals(&self) -> Ident {
        format_ident!("{}__check_literals", self.name, span = self.name.span())
    }
}

impl Function<'_> {
    /// The copies, and a statement by which the twin has the literals recorded in `record`. A body that the twin refuses
    /// needs only the first.
    pub fn checkers(&self, checkers: &Checkers, record: &Ident, is_accepted: bool) -> (TokenStream, TokenStream) {
        let of_errors = self.silences_errors(checkers).then(|| self.checker_of_errors(&checkers.of_errors()));
        // A trait cannot declare a copy whose result is opaque without a body to define it.
        let body = self.body.filter(|_| is_accepted && !(checkers.is_in_trait && self.returns_opaque()));
        let probed = body.and_then(|body| literals::probed(body, self.signature.ident.span(), self.returns_opaque()));
        let Some(probed) = probed else { return (quote!(#of_errors), quote!()) };
        let (of_literals, owner, name) =
            (self.checker_of_literals(checkers, probed), &checkers.owner, checkers.of_literals());
        let (generics, parameters) = (turbofish(&self.signature.generics), self.parameter_slots());
        (
            quote!(#of_errors #of_literals),
            quote!(#record.include(|| #owner::#name #generics(#(__twin::get(#parameters)),*));),
        )
    }

    /// Makes room in a trait for the copies of an `impl`. A default's own copy for literals does that too.
    pub fn declared_checkers(&self, checkers: &Checkers) -> TokenStream {
        let (attributes, wavesmith) = (self.twin_attributes(), wavesmith());
        let sized = |mut signature: Signature| {
            signature.generics.make_where_clause().predicates.push(parse_quote!(Self: ::core::marker::Sized));
            signature
        };
        let of_errors = sized(self.signature_for_errors(&checkers.of_errors()));
        let has_own = self.origin == crate::body::Origin::User && self.has_literals();
        let of_literals = (!has_own && !self.returns_opaque()).then(|| {
            let signature = sized(self.signature_for_literals(checkers));
            let twin = quote!(#wavesmith::__private::twin);
            quote!(#attributes #[inline] #signature { #twin::Call::new(#twin::Empty, |_| {}) })
        });
        quote!(#attributes #[inline] #of_errors {} #of_literals)
    }

    fn has_literals(&self) -> bool {
        self.body.is_some_and(|body| literals::probed(body, self.signature.ident.span(), false).is_some())
    }

    /// What the probes are methods of. It has rustc's error type if the body has a type error.
    pub fn gate(&self, checkers: Option<&Checkers>) -> TokenStream {
        let Some(checkers) = checkers.filter(|checkers| self.silences_errors(checkers)) else {
            return quote!(__twin::Gate);
        };
        let (owner, name) = (&checkers.owner, checkers.of_errors());
        let (generics, parameters) = (turbofish(&self.signature.generics), self.parameter_slots());
        quote!(__twin::leak(#owner::#name #generics(#(__twin::get(#parameters),)* __twin::any())).gate())
    }

    fn silences_errors(&self, checkers: &Checkers) -> bool {
        checkers.silences_errors && !self.returns_opaque()
    }

    fn parameter_slots(&self) -> Vec<Ident> {
        (0..self.signature.inputs.len()).map(parameter_slot).collect()
    }

    /// The body behind an opaque return type. rustc merges its errors with those of the original, and makes the opaque
    /// type an error type, which the gate can see.
    fn checker_of_errors(&self, name: &Ident) -> TokenStream {
        let (attributes, signature) = (self.twin_attributes(), self.signature_for_errors(name));
        let (return_type, body) = (self.return_type(), self.body);
        quote! {
            #attributes
            #[inline]
            #signature {
                if false {
                    loop {}
                    let _ = || -> #return_type { loop {} unsafe #body };
                }
                ::core::ptr::null::<()>()
            }
        }
    }

    fn signature_for_errors(&self, name: &Ident) -> Signature {
        let mut signature = self.signature.clone();
        signature.ident = name.clone();
        (signature.constness, signature.unsafety, signature.abi) = (None, None, None);
        signature.output = parse_quote!(-> impl ::core::marker::Sized);
        // Without a lifetime in the signature, a broken body brings a second error about the opaque type.
        signature.inputs.push(parse_quote!(_: &()));
        signature
    }

    /// Shaped like a twin.
    fn checker_of_literals(&self, checkers: &Checkers, Literals { body, slots, answers }: Literals) -> TokenStream {
        let (attributes, signature, wavesmith) =
            (self.twin_attributes(), self.signature_for_literals(checkers), wavesmith());
        let (parameters, arguments, gate) =
            (self.parameter_slots(), argument_names(&signature), self.gate(Some(checkers)));
        let declarations = self.signature.inputs.iter().zip(&parameters).filter_map(|(input, slot)| {
            let FnArg::Typed(syn::PatType { pat, .. }) = input else { return None };
            Some(quote_spanned!(Span::mixed_site()=> let #pat = __gate.get(#slot);))
        });
        let mut return_type = self.return_type();
        InferImplTraits.visit_type_mut(&mut return_type);
        let (result, opaque) = match self.returns_opaque() {
            true => (
                quote_spanned!(Span::mixed_site()=> __returned),
                Some(quote_spanned!(Span::mixed_site()=> if false { return __twin::Call::returning(__returned); })),
            ),
            false => (quote!(__twin::Empty), None),
        };
        let empty = slots.iter().map(|_| quote!(__twin::Empty));
        quote_spanned! {Span::mixed_site()=>
            #attributes
            #[inline]
            #signature {
                use #wavesmith::__private::twin as __twin;
                #(let #parameters = __twin::slot_of(&#arguments);)*
                let __returned: __twin::Slot<#return_type> = __twin::Empty;
                #opaque
                let (#(#slots,)*) = (#(#empty,)*);
                if false {
                    loop {}
                    let __gate = #gate;
                    __gate.body(__returned, || { loop {} #(#declarations)* unsafe #body });
                }
                __twin::Call::new(#result, move |__record| __record.literals(&#answers))
            }
        }
    }

    fn signature_for_literals(&self, checkers: &Checkers) -> Signature {
        let mut signature = self.twin_signature(checkers.of_literals());
        // The body may assign to it.
        if let (Some(FnArg::Receiver(receiver)), Some(original)) =
            (signature.inputs.first_mut(), self.signature.receiver())
        {
            *receiver = original.clone();
        }
        let result = if self.returns_opaque() { self.return_type() } else { parse_quote!(()) };
        let wavesmith = wavesmith();
        let twin = quote!(#wavesmith::__private::twin);
        signature.output = parse_quote!(-> #twin::Call<impl #twin::Twin, #result>);
        signature
    }
}
