//! The library's functions by name. Each subject lists its own with [`functions!`].

use rustc_hash::FxHashMap;

use super::arg::Cursor;
use super::array::{Array, Scope};
use super::{Arg, Operand};
use crate::Result;

const SUBJECTS: &[&[Function]] = &[
    super::arrange::FUNCTIONS,
    super::contract::FUNCTIONS,
    super::create::FUNCTIONS,
    super::einsum::FUNCTIONS,
    super::elementwise::FUNCTIONS,
    super::hartley::FUNCTIONS,
    super::index::FUNCTIONS,
    super::linalg::FUNCTIONS,
    super::nn::FUNCTIONS,
    super::numeric::FUNCTIONS,
    super::order::FUNCTIONS,
    super::pad::FUNCTIONS,
    super::random::FUNCTIONS,
    super::reduce::FUNCTIONS,
    super::shape::FUNCTIONS,
    super::special::FUNCTIONS,
    super::statistics::FUNCTIONS,
    super::take::FUNCTIONS,
    super::window::FUNCTIONS,
];

pub(super) struct Function {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub body: fn(Cursor) -> Result<Vec<Operand>>,
}

impl Function {
    pub fn apply(&self, scope: &Scope, args: &[Arg]) -> Result<Vec<Operand>> {
        (self.body)(Cursor::new(scope, args))
    }
}

pub(super) fn find(name: &str) -> Option<&'static Function> {
    static BY_NAME: crate::Lazy<FxHashMap<&str, &Function>> =
        crate::Lazy::new(|| all().map(|function| (function.name, function)).collect());
    BY_NAME.get(name).copied()
}

fn all() -> impl Iterator<Item = &'static Function> {
    SUBJECTS.iter().copied().flatten()
}

/// The name of every function.
pub fn names() -> impl Iterator<Item = &'static str> {
    all().map(|function| function.name)
}

/// The names of a function's parameters, in order.
pub fn parameters(name: &str) -> Option<&'static [&'static str]> {
    let parameters = find(name)?.parameters;
    Some(parameters.strip_prefix(&["scope"]).unwrap_or(parameters))
}

/// What a function may return.
pub(super) trait Results {
    fn operands(self) -> Vec<Operand>;
}

impl Results for Array<'_> {
    fn operands(self) -> Vec<Operand> {
        vec![self.operand()]
    }
}

impl Results for Vec<Array<'_>> {
    fn operands(self) -> Vec<Operand> {
        self.into_iter().map(Array::operand).collect()
    }
}

/// Defines `FUNCTIONS`. An entry `f(x, axis);` calls the Rust function `f`, whose signature says
/// how each argument is read; an entry `f(x: Array) => body;` has its body in place. A
/// function that may be given no array names `scope` first, which reads no argument.
macro_rules! functions {
    ($($name:ident($($parameter:ident $(: $ty:ty)?),*) $(=> $body:expr)?;)*) => {
        pub(super) const FUNCTIONS: &[super::catalogue::Function] = &[$(
            super::catalogue::Function {
                name: stringify!($name),
                parameters: &[$(stringify!($parameter)),*],
                body: |mut cursor| {
                    $(let $parameter $(: $ty)? = cursor.read(stringify!($parameter))?;)*
                    cursor.finish()?;
                    let results = functions!(@body $name($($parameter),*) $($body)?);
                    results.map(super::catalogue::Results::operands)
                },
            },
        )*];
    };
    (@body $name:ident($($parameter:ident),*)) => { $name($($parameter),*) };
    (@body $name:ident($($parameter:ident),*) $body:expr) => { $body };
}
pub(super) use functions;

#[cfg(test)]
mod tests {
    #[test]
    fn no_name_is_taken_twice() {
        let mut seen = std::collections::BTreeSet::new();
        let repeated: Vec<_> = super::names().filter(|name| !seen.insert(*name)).collect();
        assert_eq!(repeated, [""; 0]);
    }
}
