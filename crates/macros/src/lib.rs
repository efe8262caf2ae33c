//! The attribute stack and `#[derive(Tree)]`. Both expand to calls of the `tensure` crate.

mod stack;
mod tree;

use proc_macro::TokenStream;

macro_rules! attributes {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// The function then returns a `tensure::Result`. Of several such attributes, the one
        /// nearest the function applies first.
        #[proc_macro_attribute]
        pub fn $name(settings: TokenStream, item: TokenStream) -> TokenStream {
            finish(stack::defer(stringify!($name), settings.into(), item.into()))
        }
    )*};
}

attributes! {
    /// Compiles the function once for each signature: `#[jit]`, or with options, as in
    /// `#[jit(math = Exact, backend = Reference)]` and
    /// `#[jit(tolerance = 1e-3, laws = ["my.laws"], measure = true, debug_nans = true)]`.
    jit;
    /// Compiles the function to staged reductions and one loop, or fails with `NOT_FUSIBLE`.
    fuse;
    /// Maps the function over an axis: `#[vmap]`, or `#[vmap(in_axes = (None, 0), out_axes = 1)]`.
    vmap;
    /// Makes the function return its gradient in its first parameter, or in those that
    /// `#[grad(argnums = 1)]` or `#[grad(argnums = (0, 1))]` names.
    grad;
    /// As `#[grad]`, but the function returns a `GradResult` that also holds its value.
    value_and_grad;
    /// Lets the function's value flow, with a zero gradient.
    no_grad;
}

#[doc(hidden)]
#[proc_macro_attribute]
pub fn transformed(transform: TokenStream, item: TokenStream) -> TokenStream {
    finish(stack::wrap(transform.into(), item.into()))
}

/// Makes a struct whose fields are all trees a tree itself.
#[proc_macro_derive(Tree)]
pub fn derive_tree(item: TokenStream) -> TokenStream {
    finish(tree::derive(item.into()))
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
