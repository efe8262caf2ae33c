//! `#[derive(Tree)]`: a struct is a branch with one child for each field, in order.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result, parse_quote};

pub fn derive(item: TokenStream) -> Result<TokenStream> {
    let DeriveInput { ident, mut generics, data, .. } = syn::parse2(item)?;
    let Data::Struct(data) = data else {
        return Err(Error::new(ident.span(), "only a struct can derive Tree"));
    };
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(::tensure::Tree)));
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let fields: Vec<_> = data.fields.members().collect();
    let count = fields.len();
    Ok(quote! {
        impl #parameters ::tensure::Tree for #ident #arguments #conditions {
            fn describe(&self, flat: &mut ::tensure::__private::Flat) {
                flat.branch(#count);
                #(::tensure::Tree::describe(&self.#fields, flat);)*
            }

            fn rebuild(
                &self,
                leaf: &mut dyn ::core::ops::FnMut(&::tensure::Tensor) -> ::tensure::Tensor,
            ) -> Self {
                Self { #(#fields: ::tensure::Tree::rebuild(&self.#fields, leaf),)* }
            }
        }
    })
}
