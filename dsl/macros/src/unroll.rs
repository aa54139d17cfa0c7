//! `#[unroll]` on a loop. The tree records it, and rustc never sees it.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::{AttrStyle, Attribute, Error, Expr, Ident, LitInt, Meta, Result};

use crate::syntax::is_mark;

/// The back end's `Unroll::MAX_FACTOR`.
const MAX_FACTOR: u32 = 64;

pub const MISPLACED: &str = "`#[unroll]` goes in front of a `for`, a `while` or a `loop`";

pub fn is_unroll(attribute: &Meta) -> bool {
    attribute.path().is_ident("unroll")
}

/// The attributes of a loop, or none of another expression.
pub fn loop_attributes(expression: &Expr) -> &[Attribute] {
    match expression {
        Expr::ForLoop(looped) => &looped.attrs,
        Expr::While(looped) => &looped.attrs,
        Expr::Loop(looped) => &looped.attrs,
        _ => &[],
    }
}

/// The tree's `Unroll` for a loop with these attributes.
pub fn tree(attributes: &[Attribute]) -> Result<TokenStream> {
    let mut requests = attributes.iter().filter(|attribute| is_unroll(&attribute.meta));
    let variant = requests.next().map_or(Ok(quote!(Automatic)), variant)?;
    match requests.next() {
        Some(second) => Err(Error::new_spanned(second, "this loop already has an `#[unroll]`; remove one")),
        None => Ok(quote!(__twin::tree::Unroll::#variant)),
    }
}

fn variant(attribute: &Attribute) -> Result<TokenStream> {
    if let AttrStyle::Inner(_) = attribute.style {
        return Err(Error::new_spanned(attribute, MISPLACED));
    }
    if let Meta::Path(_) = attribute.meta {
        return Ok(quote!(Fully));
    }
    let is_never = attribute.parse_args::<Ident>().is_ok_and(|word| word == "never");
    match attribute.parse_args::<LitInt>().and_then(|factor| factor.base10_parse::<u32>()) {
        _ if is_never => Ok(quote!(Never)),
        Ok(1) => Ok(quote!(Never)),
        Ok(factor @ 2..=MAX_FACTOR) => Ok(quote!(By(#factor))),
        _ => {
            let message = format!(
                "expected `#[unroll]`, `#[unroll(never)]`, or a literal from 1 to {MAX_FACTOR} as in `#[unroll(4)]`"
            );
            Err(Error::new_spanned(attribute, message))
        }
    }
}

/// Runs `expand` on `item`, and takes every `#[unroll]` out of the copies of the code that it makes.
pub fn expand_without(
    item: proc_macro::TokenStream,
    expand: impl FnOnce(proc_macro::TokenStream) -> proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    // An expansion is many times longer than its item, so it is searched only if there is something to find.
    if stripped(item.clone().into()).is_none() {
        return expand(item);
    }
    let expansion = expand(item);
    stripped(expansion.clone().into()).map_or(expansion, Into::into)
}

/// `None` if nothing changes, since a rebuilt group forgets where each of its delimiters was.
fn stripped(tokens: TokenStream) -> Option<TokenStream> {
    let mut result: Vec<TokenTree> = Vec::new();
    let mut has_changed = false;
    // An inner item with one of our attributes keeps its own `#[unroll]`s for its own expansion.
    let mut is_in_device_item = false;
    for token in tokens {
        let TokenTree::Group(group) = &token else {
            is_in_device_item &= !is_mark(&token, ';');
            result.push(token);
            continue;
        };
        match attribute_at(&result, group) {
            Some((marks, attribute)) if is_unroll(&attribute) => {
                result.truncate(result.len() - marks);
                has_changed = true;
                continue;
            }
            Some((_, attribute)) => {
                let name = attribute.path().segments.last().map(|segment| &segment.ident);
                is_in_device_item |= name.is_some_and(|name| name == "device" || name == "kernel");
            }
            None if is_in_device_item => is_in_device_item = group.delimiter() != Delimiter::Brace,
            None => {
                if let Some(inner) = stripped(group.stream()) {
                    let mut rebuilt = Group::new(group.delimiter(), inner);
                    rebuilt.set_span(group.span());
                    result.push(rebuilt.into());
                    has_changed = true;
                    continue;
                }
            }
        }
        result.push(token);
    }
    has_changed.then(|| TokenStream::from_iter(result))
}

/// If `group` is the brackets of an attribute: how many of the tokens `before` it belong to it, and what it says.
fn attribute_at(before: &[TokenTree], group: &Group) -> Option<(usize, Meta)> {
    let marks = match before {
        _ if group.delimiter() != Delimiter::Bracket => return None,
        [.., hash] if is_mark(hash, '#') => 1,
        [.., hash, bang] if is_mark(hash, '#') && is_mark(bang, '!') => 2,
        _ => return None,
    };
    Some((marks, syn::parse2(group.stream()).ok()?))
}
