//! The other names in the `#[derive(..)]` that is being expanded.

use proc_macro2::Span;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Path, Token};

/// rustc hands a derive the item without that attribute, and no bound tells a derived `impl` from a written one, so
/// the list is read where rustc read it. `None` leaves a derived comparison to `#[device]`.
pub fn siblings() -> Option<Vec<String>> {
    let own = Span::call_site().unwrap();
    let source = std::fs::read_to_string(own.local_file()?).ok()?;
    let line: usize = source.split_inclusive('\n').take(own.line() - 1).map(str::len).sum();
    let (before, after) = source.split_at(line + source[line..].char_indices().nth(own.column() - 1)?.0);
    let (_, earlier) = before.rsplit_once("derive(")?;
    let (later, _) = after.split_once(')')?;
    if !later.starts_with(&own.source_text()?) {
        return None;
    }
    let list = Punctuated::<Path, Token![,]>::parse_terminated.parse_str(&format!("{earlier}{later}")).ok()?;
    Some(list.iter().filter_map(|path| Some(path.segments.last()?.ident.to_string())).collect())
}
