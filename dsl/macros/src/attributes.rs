//! Which attributes device code may carry. The twin is made from the code as we are given it, so one that removes or
//! rewrites code afterwards would change only the host's copy.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Error, Expr, Item, Meta, Result, Signature, Token};

use crate::known::Names;
use crate::unroll;

/// The built-in attributes that leave the meaning of code alone, and the tools whose attributes all do.
const INERT: Names = Names(
    "allow warn deny forbid expect doc deprecated must_use automatically_derived inline cold track_caller no_mangle \
    export_name link_section unsafe target_feature rustfmt clippy diagnostic rust_analyzer",
);

/// An error for each attribute of an item that may rewrite it, under the conditions on which it applies. A `cfg` is
/// copied to the twin.
pub fn errors(attributes: &[Attribute]) -> TokenStream {
    fn error(attribute: &Meta) -> TokenStream {
        if let Some((condition, applied)) = conditional(attribute) {
            let errors = applied.iter().map(error);
            return quote!(#[cfg(#condition)] { #(#errors)* });
        }
        let message = "this attribute may rewrite the code after the device has its copy; put it above `#[device]` or \
            `#[kernel]`, move the method to an `impl` without `#[device]`, or remove it";
        let message = if unroll::is_unroll(attribute) { unroll::MISPLACED } else { message };
        if is_inert(attribute, true) { quote!() } else { Error::new_spanned(attribute, message).to_compile_error() }
    }
    attributes.iter().filter(|attribute| !is_inert(&attribute.meta, true)).map(|it| error(&it.meta)).collect()
}

/// Refuses the first attribute of a function's parameters or its body that may change what it means.
pub fn check(signature: &Signature, body: &Block) -> Result<()> {
    let mut search = Search { outcome: Ok(()), of_loop: &[] };
    search.visit_signature(signature);
    search.visit_block(body);
    search.outcome
}

/// The same for the arguments of a macro, once they are parsed.
pub fn check_expression(expression: &Expr) -> Result<()> {
    let mut search = Search { outcome: Ok(()), of_loop: &[] };
    search.visit_expr(expression);
    search.outcome
}

struct Search<'a> {
    outcome: Result<()>,
    /// The attributes of the latest expression, if that is a loop. They are visited before anything inside it.
    of_loop: &'a [Attribute],
}

impl<'a> Visit<'a> for Search<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        self.of_loop = unroll::loop_attributes(expression);
        visit::visit_expr(self, expression);
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        let is_unroll = unroll::is_unroll(&attribute.meta);
        let is_on_loop = self.of_loop.iter().any(|own| std::ptr::eq(own, attribute));
        if self.outcome.is_err() || is_inert(&attribute.meta, false) || is_unroll && is_on_loop {
            return;
        }
        let message = if is_unroll {
            unroll::MISPLACED
        } else if is_inert(&attribute.meta, true) {
            "`#[cfg]` cannot be used inside a device function; put it on the function, or use `if cfg!(..)`"
        } else if attribute.path().is_ident("constant") {
            "`#[constant]` goes on a parameter of a `#[kernel]`; the functions that the kernel passes it to need none"
        } else {
            "this attribute cannot be used inside a device function; remove it"
        };
        self.outcome = Err(Error::new_spanned(attribute, message));
    }

    /// An inner item is kept as it is, for rustc to read.
    fn visit_item(&mut self, _: &Item) {}
}

pub fn is_inert(attribute: &Meta, allows_cfg: bool) -> bool {
    match attribute.path().segments.first().map(|name| name.ident.to_string()).as_deref() {
        Some("cfg") => allows_cfg,
        Some("cfg_attr") => {
            conditional(attribute).is_some_and(|(_, applied)| applied.iter().all(|it| is_inert(it, allows_cfg)))
        }
        name => name.is_some_and(|name| INERT.contains(name)),
    }
}

/// The condition of a `cfg_attr`, and the attributes that it applies.
fn conditional(attribute: &Meta) -> Option<(TokenStream, Vec<Meta>)> {
    let list = attribute.require_list().ok().filter(|list| list.path.is_ident("cfg_attr"))?;
    let parse = |input: syn::parse::ParseStream| {
        let mut condition = TokenStream::new();
        while !input.peek(Token![,]) {
            condition.extend([input.parse::<proc_macro2::TokenTree>()?]);
        }
        input.parse::<Token![,]>()?;
        Ok((condition, Vec::from_iter(Punctuated::<Meta, Token![,]>::parse_terminated(input)?)))
    };
    list.parse_args_with(parse).ok()
}

/// The attributes that decide whether an item exists, without any others that a `cfg_attr` applies beside them.
pub fn conditions(attributes: &[Attribute]) -> TokenStream {
    fn condition(attribute: &Meta) -> Option<TokenStream> {
        if attribute.path().is_ident("cfg") {
            return Some(quote!(#attribute));
        }
        let (test, applied) = conditional(attribute)?;
        let applied = Vec::from_iter(applied.iter().filter_map(condition));
        (!applied.is_empty()).then(|| quote!(cfg_attr(#test, #(#applied),*)))
    }
    let conditions = attributes.iter().filter_map(|attribute| condition(&attribute.meta));
    quote!(#(#[#conditions])*)
}
