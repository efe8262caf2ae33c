//! The attribute stack. Rust expands attributes from the top, but a transform's result type depends
//! on those below it. So each attribute first moves itself, as `#[transformed(…)]`, behind the ones
//! that have yet to expand; the stack is then reversed, and each wraps the function in turn.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Expr, FnArg, GenericArgument, Ident, ItemFn, MetaNameValue, Pat,
    PathArguments, Result, ReturnType, Signature, Token, Type, parse_quote,
};

pub fn defer(name: &str, settings: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut function: ItemFn = syn::parse2(item)?;
    let deferred = |attribute: &Attribute| {
        attribute.path().segments.last().is_some_and(|last| last.ident == "transformed")
    };
    let position = function.attrs.iter().position(deferred).unwrap_or(function.attrs.len());
    let name = Ident::new(name, Span::call_site());
    function
        .attrs
        .insert(position, parse_quote!(#[::tensure::__private::transformed(#name #settings)]));
    Ok(function.into_token_stream())
}

/// An attribute's name and its `key = value` pairs, which are taken as they are understood.
struct Settings {
    transform: Ident,
    pairs: Vec<MetaNameValue>,
}

impl Settings {
    fn parse(input: ParseStream) -> Result<Self> {
        let transform = input.parse()?;
        let pairs = Punctuated::<_, Token![,]>::parse_terminated(input)?;
        Ok(Self { transform, pairs: pairs.into_iter().collect() })
    }

    fn take(&mut self, key: &str) -> Option<Expr> {
        let position = self.pairs.iter().position(|pair| pair.path.is_ident(key))?;
        Some(self.pairs.remove(position).value)
    }

    fn finish(self) -> Result<()> {
        let message = format!("#[{}] has no such setting, or has it already", self.transform);
        self.pairs.first().map_or(Ok(()), |pair| Err(Error::new_spanned(&pair.path, message)))
    }
}

/// A parameter of the wrapper. A borrowed tree is copied, which shares its tensors.
struct Parameter {
    name: Ident,
    declared: Type,
    tree: Type,
    borrowed: bool,
}

impl Parameter {
    fn new((position, input): (usize, &FnArg)) -> Result<Self> {
        let FnArg::Typed(typed) = input else {
            return Err(Error::new_spanned(input, "a transformed function cannot take `self`"));
        };
        let name = match &*typed.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("argument{position}", span = Span::mixed_site()),
        };
        let (tree, borrowed) = match &*typed.ty {
            Type::Reference(reference) if reference.mutability.is_some() => {
                return Err(Error::new_spanned(
                    input,
                    "arguments are read-only: return the new value",
                ));
            }
            Type::Reference(reference) => (&*reference.elem, true),
            owned => (owned, false),
        };
        Ok(Self { name, declared: (*typed.ty).clone(), tree: tree.clone(), borrowed })
    }

    /// The tree, from the wrapper's parameter.
    fn packed(&self) -> TokenStream {
        let name = &self.name;
        if self.borrowed { copy(quote!(#name)) } else { quote!(#name) }
    }

    /// The argument of the body, from a tree that it may consume.
    fn unpacked(&self) -> TokenStream {
        let name = &self.name;
        if self.borrowed { quote!(&#name) } else { quote!(#name) }
    }

    /// The argument of the body, from the wrapper's parameter, which stays.
    fn lent(&self) -> TokenStream {
        let name = &self.name;
        if self.borrowed { quote!(#name) } else { copy(quote!(&#name)) }
    }
}

fn copy(reference: TokenStream) -> TokenStream {
    quote!(::tensure::tree::map(#reference, ::core::clone::Clone::clone))
}

/// One item as itself, and any other number as a tuple.
fn group(items: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
    match &items.into_iter().collect::<Vec<_>>()[..] {
        [only] => quote!(#only),
        items => quote!((#(#items),*)),
    }
}

/// The tree that a function returns, perhaps within a `Result`.
fn returned_tree(signature: &Signature) -> Type {
    let ReturnType::Type(_, returned) = &signature.output else { return parse_quote!(()) };
    if let Type::Path(path) = &**returned
        && let Some(last) = path.path.segments.last().filter(|last| last.ident == "Result")
        && let PathArguments::AngleBracketed(generics) = &last.arguments
        && let Some(GenericArgument::Type(tree)) = generics.args.first()
    {
        return tree.clone();
    }
    (**returned).clone()
}

/// The parameters that `argnums` names.
fn chosen(argnums: Option<Expr>, count: usize) -> Result<Vec<usize>> {
    let items = match argnums.unwrap_or_else(|| parse_quote!(0)) {
        Expr::Tuple(tuple) => tuple.elems.into_iter().collect(),
        one => vec![one],
    };
    let mut positions = vec![];
    for item in items {
        let position = syn::parse2::<syn::LitInt>(item.to_token_stream())?.base10_parse()?;
        if position >= count || positions.contains(&position) {
            let message =
                format!("argnums must name distinct parameters, of which there are {count}");
            return Err(Error::new_spanned(item, message));
        }
        positions.push(position);
    }
    Ok(positions)
}

pub fn wrap(settings: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut settings = Settings::parse.parse2(settings)?;
    let ItemFn { attrs, vis, sig, block } = syn::parse2(item)?;
    let plain = sig.constness.is_none() && sig.asyncness.is_none() && sig.unsafety.is_none();
    if !plain || !sig.generics.params.is_empty() {
        let message = "a transformed function cannot be generic, const, async or unsafe";
        return Err(Error::new_spanned(&sig, message));
    }
    let parameters =
        sig.inputs.iter().enumerate().map(Parameter::new).collect::<Result<Vec<_>>>()?;
    let transform = settings.transform.clone();
    let differentiates = transform == "grad" || transform == "value_and_grad";
    let active = match differentiates {
        true => chosen(settings.take("argnums"), parameters.len())?,
        false => (0..parameters.len()).collect(),
    };

    let body = Ident::new("__tensure_body", Span::call_site());
    let taken = || active.iter().map(|&position| &parameters[position]);
    let (names, trees) = (group(taken().map(|p| &p.name)), group(taken().map(|p| &p.tree)));
    let pass =
        |(i, p): (usize, &Parameter)| if active.contains(&i) { p.unpacked() } else { p.lent() };
    let passed = parameters.iter().enumerate().map(pass);
    let closure = quote!(|#names: #trees| #body(#(#passed),*));
    let args = group(taken().map(Parameter::packed));
    let (returned, call) = apply(&mut settings, closure, (trees, returned_tree(&sig)), args);
    settings.finish()?;

    let declared =
        parameters.iter().map(|Parameter { name, declared, .. }| quote!(#name: #declared));
    let (name, inner) = (&sig.ident, Signature { ident: body, ..sig.clone() });
    let attrs = attrs.iter().filter(|attribute| !attribute.path().is_ident("track_caller"));
    Ok(quote! {
        #(#attrs)*
        #[track_caller]
        #vis fn #name(#(#declared),*) -> ::tensure::Result<#returned> {
            #inner #block
            #call
        }
    })
}

/// The tree that the transformed closure returns, and the call of it on `args`.
fn apply(
    settings: &mut Settings,
    closure: TokenStream,
    (input, output): (TokenStream, Type),
    args: TokenStream,
) -> (TokenStream, TokenStream) {
    let transform = settings.transform.clone();
    let lazy = quote!(::std::sync::LazyLock);
    let kept = |function| {
        quote! {
            static __TENSURE_KEPT: #lazy<::tensure::Function<'static, #input, #output>> =
                #lazy::new(|| #function);
            __TENSURE_KEPT.call(#args)
        }
    };
    let plain = quote!(::tensure::#transform(#closure).call(#args));
    match transform.to_string().as_str() {
        "jit" => {
            let math = settings.take("math").map(|math| quote!(.math(::tensure::Math::#math)));
            let backend =
                settings.take("backend").map(|b| quote!(.backend(::tensure::Backend::#b)));
            let device = settings.take("device").map(|d| quote!(.device(::tensure::Device::#d)));
            let others = ["tolerance", "laws", "measure", "debug_nans"].map(|key| {
                let method = Ident::new(key, Span::call_site());
                settings.take(key).map(|value| quote!(.#method(#value)))
            });
            let options = quote!(::tensure::Options::new() #math #backend #device #(#others)*);
            (quote!(#output), kept(quote!(::tensure::jit_with(#closure, #options))))
        }
        "fuse" => (quote!(#output), kept(quote!(::tensure::fuse(#closure)))),
        "vmap" => {
            let [from, to] =
                ["in_axes", "out_axes"].map(|key| settings.take(key).unwrap_or(parse_quote!(0)));
            (quote!(#output), quote!(::tensure::vmap_with(#closure, #from, #to).call(#args)))
        }
        "grad" => (input, plain),
        "value_and_grad" => (quote!(::tensure::GradResult<#output, #input>), plain),
        _ => (quote!(#output), plain),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misuse_is_explained() {
        let refusal = |settings, item| wrap(settings, item).unwrap_err().to_string();
        let unary = || {
            quote!(
                fn f(x: Tensor) -> Tensor {
                    x
                }
            )
        };
        assert!(refusal(quote!(grad argnums = 1), unary()).contains("there are 1"));
        assert!(refusal(quote!(jit speed = 11), unary()).contains("no such setting"));
        assert!(
            refusal(
                quote!(jit),
                quote!(
                    fn f<T>(x: T) {}
                )
            )
            .contains("generic")
        );
        assert!(
            refusal(
                quote!(jit),
                quote!(
                    fn f(&self) {}
                )
            )
            .contains("`self`")
        );
        assert!(
            refusal(
                quote!(jit),
                quote!(
                    fn f(x: &mut Tensor) {}
                )
            )
            .contains("read-only")
        );
    }
}
