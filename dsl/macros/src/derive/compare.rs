//! The device side of a derived `PartialEq`, `PartialOrd` or `Ord`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Generics, parse_quote};

use super::Shape;
use crate::bounds::device_generics;
use crate::mirror;

impl Shape<'_> {
    /// A derive cannot see its neighbours. For a fieldless enum it need not: staging tries the host's comparison on
    /// every pair of variants.
    pub(super) fn checked_comparisons(&self) -> TokenStream {
        let paths = self.variants.iter().map(|variant| &variant.path);
        let discriminants = self.variants.iter().map(|variant| &variant.discriminant);
        let variants = quote!(&[#((#paths {}, (#discriminants) as i64)),*]);
        let operator = |name: TokenStream, method: TokenStream, op: TokenStream| {
            quote!(fn #method(&self, other: &Self) -> bool {
                intrinsic!(Builtin::compare_variants::<Self>(#variants, BinaryOp::#op, ::core::cmp::#name::#method))
            })
        };
        let ordering = quote!(::core::cmp::Ordering);
        let order = quote!(if *self < *other { #ordering::Less } else if *self > *other { #ordering::Greater } else { #ordering::Equal });
        let inequalities =
            [(quote!(lt), quote!(Lt)), (quote!(le), quote!(Le)), (quote!(gt), quote!(Gt)), (quote!(ge), quote!(Ge))]
                .map(|(method, op)| operator(quote!(PartialOrd), method, op));
        let implementations = [
            (quote!(PartialEq), operator(quote!(PartialEq), quote!(eq), quote!(Eq))),
            (
                quote!(PartialOrd),
                quote! {
                    fn partial_cmp(&self, other: &Self) -> ::core::option::Option<#ordering> { ::core::option::Option::Some(#order) }
                    #(#inequalities)*
                },
            ),
            (quote!(Ord), quote!(fn cmp(&self, other: &Self) -> #ordering { #order })),
        ];
        let implement = |(name, methods): (TokenStream, TokenStream)| {
            let mut generics = self.input.generics.clone();
            // The unused lifetime makes a bound that does not hold a condition rather than an error.
            generics.make_where_clause().predicates.push(parse_quote!(for<'unused> Self: ::core::cmp::#name));
            self.implementation(&generics, name, methods)
        };
        implementations.into_iter().map(implement).collect()
    }

    /// What std's derives write, for each of the three traits that the type `derives`.
    pub(super) fn derived_comparisons(&self, derives: impl Fn(&str) -> bool) -> TokenStream {
        let (ordering, some) = (quote!(::core::cmp::Ordering), quote!(::core::option::Option::Some));
        let partial = self.lexicographic(quote!(PartialOrd::partial_cmp), quote!(#some(#ordering::Equal)));
        let total = self.lexicographic(quote!(Ord::cmp), quote!(#ordering::Equal));
        let equal = self.by_variant(|left, right| quote!(true #(&& *#left == *#right)*), quote!(false));
        let implementations = [
            (quote!(PartialEq), quote!(fn eq(&self, other: &Self) -> bool { #equal })),
            (
                quote!(PartialOrd),
                quote!(fn partial_cmp(&self, other: &Self) -> ::core::option::Option<#ordering> { #partial }),
            ),
            (quote!(Ord), quote!(fn cmp(&self, other: &Self) -> #ordering { #total })),
        ];
        let derived = implementations.into_iter().filter(|(name, _)| derives(&name.to_string()));
        let implement = |(name, methods): (TokenStream, TokenStream)| {
            self.implementation(&device_generics(&self.generics_with(quote!(::core::cmp::#name))), name, methods)
        };
        derived.map(implement).collect()
    }

    /// Compares the discriminants, and then each field while the result is `equal`.
    fn lexicographic(&self, compare: TokenStream, equal: TokenStream) -> TokenStream {
        let paths = self.variants.iter().map(|variant| &variant.path);
        let discriminants = self.variants.iter().map(|variant| &variant.discriminant);
        let discriminant = quote!({ #(#paths { .. } => const { (#discriminants) as i64 }),* });
        self.by_variant(
            |left, right| quote!({ #(match #compare(#left, #right) { #equal => {} unequal => return unequal })* #equal }),
            quote!(#compare(&match self #discriminant, &match other #discriminant)),
        )
    }

    /// `same`, of the fields of `self` and `other`, if they hold the same variant.
    fn by_variant(
        &self,
        same: impl Fn(&[syn::Ident], &[syn::Ident]) -> TokenStream,
        different: TokenStream,
    ) -> TokenStream {
        let arms = self.variants.iter().map(|variant| {
            let ((left, left_names), (right, right_names)) = (variant.pattern("left"), variant.pattern("right"));
            let result = same(&left_names, &right_names);
            quote!((#left, #right) => #result,)
        });
        let rest = (self.variants.len() != 1).then(|| quote!(_ => #different));
        quote!(match (self, other) { #(#arms)* #rest })
    }

    fn implementation(&self, generics: &Generics, name: TokenStream, methods: TokenStream) -> TokenStream {
        let (ty, (parameters, arguments, where_clause)) = (&self.input.ident, generics.split_for_impl());
        mirror::trait_implementation(parse_quote!(impl #parameters #name for #ty #arguments #where_clause { #methods }))
    }
}
