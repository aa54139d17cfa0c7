//! Closures.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ExprClosure, Pat, Result};

use super::pattern::Refutable;
use super::{Body, Piece, Use};
use crate::paths::generated;

impl Body<'_> {
    pub(super) fn closure(&mut self, closure: &ExprClosure) -> Result<Piece> {
        if let Some(keyword) = closure.asyncness {
            return Err(Error::new_spanned(keyword, "device code cannot be `async`"));
        }
        let (mark, targets) = (self.scope.mark(), std::mem::take(&mut self.targets));
        self.scope.enter_closure();
        let (mut inputs, mut declarations, mut parameters) = (Vec::new(), TokenStream::new(), Vec::new());
        for (index, input) in closure.inputs.iter().enumerate() {
            let (pattern, annotation) = match input {
                Pat::Type(syn::PatType { pat, ty, .. }) => (&**pat, Some(quote!(: #ty))),
                pattern => (pattern, None),
            };
            let span = generated(pattern.span());
            let (name, (slot, number)) = (format_ident!("__input{index}", span = span), self.probe(span, "ty"));
            let Piece { probed, tree } = self.pattern(pattern, Refutable::No)?;
            inputs.push(quote!(#name #annotation));
            declarations.extend(quote_spanned!(span=> __gate.place(#slot, &#name); let #probed = #name;));
            parameters.push(quote!((#tree, #number)));
        }
        let Piece { probed, tree } = self.expression(&closure.body, Use::Expected)?;
        let span = generated(closure.or2_token.span);
        let (slot, result) = self.probe(span, "ty");
        let captures = self.scope.leave_closure();
        self.scope.restore(mark);
        self.targets = targets;
        let (is_move, output) = (closure.capture.is_some(), &closure.output);
        // A returned closure that borrowed in unreachable code could capture only `'static` types.
        let capture = self.may_return_closure.then(|| quote!(move));
        Ok(Piece {
            // The borrow checker sees each closure on its own, so each must be unreachable on its own.
            probed: quote_spanned! {span=>
                (#capture |#(#inputs),*| #output { loop {} #declarations __gate.value(#slot, #probed) })
            },
            tree: quote!(Closure(&__twin::tree::Closure {
                is_move: #is_move,
                captures: &[#(#captures),*],
                parameters: &[#(#parameters),*],
                result: #result,
                body: #tree,
            })),
        })
    }
}
