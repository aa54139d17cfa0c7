//! The host's side of a kernel.

use proc_macro2::TokenStream;

pub fn expand(_options: TokenStream, _function: &syn::ItemFn) -> syn::Result<TokenStream> {
    Ok(TokenStream::new())
}
