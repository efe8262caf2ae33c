//! The forms of sizes, conditions and types, read and written.

use std::collections::BTreeSet;

use tensure_ir::composite::Arg;
use tensure_ir::op::Compare;
use tensure_ir::{
    Atom, Bound, Condition, DType, Dim, Limit, Result, Shape, Spec, Symbol, Type, error,
};

use crate::number::read_number;
use crate::reader::{Form, Kind, is_name, quote};

/// The most levels that conditions may nest, since every later pass recurses on them.
pub(crate) const MAX_CONDITION_DEPTH: usize = 64;

/// The symbols that a form may mention.
#[derive(Clone, Copy)]
pub(crate) enum Symbols<'a> {
    Any,
    Only(&'a BTreeSet<Symbol>),
}

/// Whether an unquoted word names a size. `2*n` and `n-1` do not, as they would mislead.
fn is_symbol(word: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '\'' | '.');
    is_name(word) && word.chars().all(is_plain) && named_bound(word).is_none()
}

pub(crate) fn relation(word: &str) -> Option<Compare> {
    let word = if word == "=" { "==" } else { word };
    Compare::ALL.iter().copied().find(|relation| relation.operator() == word)
}

pub(crate) fn named_bound(word: &str) -> Option<Bound> {
    match word {
        "finite" => Some(Bound::Finite),
        "nonzero" => Some(Bound::Compare(Compare::Ne, Limit::Size(Dim::ZERO))),
        _ => None,
    }
}

pub(crate) fn dtype(form: &Form) -> Result<DType> {
    form.word()
        .and_then(DType::from_name)
        .ok_or_else(|| form.expected("a dtype").with_help(dtypes()))
}

pub(crate) fn dtypes() -> String {
    let names: Vec<_> = DType::ALL.iter().map(|dtype| dtype.name()).collect();
    format!("the dtypes are {}", names.join(" "))
}

pub(crate) fn symbol(form: &Form) -> Result<Symbol> {
    match &form.kind {
        Kind::Word(word) if is_symbol(word) => Ok((*word).into()),
        Kind::Quoted(name) => Ok(name.as_ref().into()),
        _ => Err(form.expected("a size").with_help("a size is like `3`, `n` or `(* 2 n)`")),
    }
}

impl Symbols<'_> {
    pub fn dim(self, form: &Form) -> Result<Dim> {
        let dim = match &form.kind {
            Kind::Word(word) if matches!(read_number(word), Some(Arg::Int(_))) => {
                form.integer()?.into()
            }
            Kind::List(items) if !items.is_empty() => {
                let operands = items[1..].iter().map(|item| self.dim(item));
                arithmetic(form, &operands.collect::<Result<Vec<_>>>()?)?
            }
            _ => match (symbol(form)?, self) {
                (name, Symbols::Only(known)) if !known.contains(&name) => {
                    let error = error!(Syntax, "size `{name}` is not defined");
                    let help = "a size comes from the type of a parameter of the enclosing `def`";
                    return Err(form.blame(error.with_help(help)));
                }
                (name, _) => Dim::symbol(name),
            },
        };
        if dim.overflowed() {
            return Err(form.blame(error!(Limit, "this size is too large or too intricate")));
        }
        Ok(dim)
    }

    pub fn shape(self, form: &Form) -> Result<Shape> {
        form.list("a shape, such as `(b 3)`")?.iter().map(|item| self.dim(item)).collect()
    }

    pub fn condition(self, form: &Form) -> Result<Condition> {
        self.nested_condition(form, 0)
    }

    fn nested_condition(self, form: &Form, depth: usize) -> Result<Condition> {
        if depth > MAX_CONDITION_DEPTH {
            let error = error!(Limit, "conditions nest past {MAX_CONDITION_DEPTH} levels");
            return Err(form.blame(error));
        }
        let operands = form.as_list().and_then(|items| items.get(1..)).unwrap_or_default();
        let parts = || operands.iter().map(|part| self.nested_condition(part, depth + 1));
        match (form.head(), form.head().and_then(relation), operands) {
            (Some("and"), ..) => parts().collect::<Result<_>>().map(Condition::All),
            (Some("or"), ..) => parts().collect::<Result<_>>().map(Condition::Any),
            (Some("not"), _, [part]) => Ok(self.nested_condition(part, depth + 1)?.negated()),
            (_, Some(relation), [a, b]) => {
                Ok(Condition::Compare(relation, self.dim(a)?, self.dim(b)?))
            }
            (_, Some(relation), [_, _, ..]) if relation != Compare::Ne => {
                let link = |pair: &[Form]| {
                    Ok(Condition::Compare(relation, self.dim(&pair[0])?, self.dim(&pair[1])?))
                };
                operands.windows(2).map(link).collect::<Result<_>>().map(Condition::All)
            }
            _ => Err(form.expected("a condition on sizes, such as `(= m n)`")),
        }
    }

    /// `(f32 b n (> 0))`, or `f32` alone for a scalar.
    pub fn spec(self, form: &Form) -> Result<Spec> {
        let items = form.as_list().unwrap_or(std::slice::from_ref(form));
        let (first, rest) = items.split_first().ok_or_else(|| form.expected("a type"))?;
        let mut spec = Spec::from(Type::scalar(dtype(first)?));
        for item in rest {
            if !self.refinement(item, &mut spec.refinement)? {
                match self.dim(item)? {
                    _ if !spec.refinement.is_empty() => return Err(item.expected("a refinement")),
                    size if (-&size).at_least(1) => {
                        return Err(item.expected("a size of 0 or more"));
                    }
                    size => spec.ty.shape.push(size),
                }
            }
        }
        Ok(spec)
    }

    /// Adds the bounds that `form` states, if it is a refinement.
    fn refinement(self, form: &Form, bounds: &mut Vec<Bound>) -> Result<bool> {
        let items = form.as_list().unwrap_or(std::slice::from_ref(form));
        let Some(word) = items.first().and_then(Form::word) else { return Ok(false) };
        match (named_bound(word), relation(word), &items[1..]) {
            (Some(bound), _, []) => bounds.push(bound),
            (_, Some(relation), [limit]) => {
                let limit = match limit.word().and_then(read_number) {
                    Some(Arg::Float(value)) => Limit::Real(value),
                    _ => Limit::Size(self.dim(limit)?),
                };
                bounds.push(Bound::Compare(relation, limit));
            }
            (_, _, parts @ [_, ..]) if word == "and" => {
                for part in parts {
                    if !self.refinement(part, bounds)? {
                        return Err(part.expected("a refinement, such as `(> 0)`"));
                    }
                }
            }
            (None, None, _) => return Ok(false),
            _ => return Err(form.expected("a refinement, such as `(> 0)`")),
        }
        Ok(true)
    }
}

fn arithmetic(form: &Form, operands: &[Dim]) -> Result<Dim> {
    Ok(match (form.head().unwrap_or_default(), operands) {
        ("+", _) => operands.iter().fold(Dim::ZERO, |sum, term| sum + term),
        ("*", _) => Dim::product(operands),
        ("-", [only]) => -only,
        ("-", [first, rest @ ..]) => rest.iter().fold(first.clone(), |left, term| left - term),
        ("div" | "floor_div" | "rem" | "mod", [_, Dim::ZERO]) => {
            return Err(form.blame(error!(InvalidArgument, "this divides a size by zero")));
        }
        ("div", [a, b]) => a.trunc_div(b),
        ("rem", [a, b]) => a - a.trunc_div(b) * b,
        ("floor_div", [a, b]) => a.floor_div(b),
        ("mod", [a, b]) => a.modulo(b),
        ("max", [a, b]) => a.greater(b),
        ("min", [a, b]) => a.lesser(b),
        _ => {
            let help = "sizes have `+ - *`, and with two operands `div rem floor_div mod max min`";
            return Err(form.expected("a size").with_help(help));
        }
    })
}

/// Writes `items` as a list.
pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    format!("({})", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" "))
}

pub(crate) fn write_symbol(name: &str) -> String {
    if is_symbol(name) { name.into() } else { quote(name, '|') }
}

pub(crate) fn write_dim(dim: &Dim) -> String {
    let binary =
        |name: &str, a: &Dim, b: &Dim| format!("({name} {} {})", write_dim(a), write_dim(b));
    if let Some((a, b)) = dim.as_modulo() {
        return binary("mod", &a, &b);
    }
    let fold = |operator: &str, identity: &str, mut operands: Vec<String>| match operands.len() {
        0 => identity.into(),
        1 => operands.remove(0),
        _ => format!("({operator} {})", operands.join(" ")),
    };
    let terms = dim.terms().into_iter().rev().map(|(product, scale)| {
        let factors = product.iter().map(|atom| match atom {
            Atom::Symbol(name) => write_symbol(name),
            Atom::FloorDiv(a, b) => binary("floor_div", a, b),
            Atom::TruncDiv(a, b) => binary("div", a, b),
            Atom::Max(a, b) => binary("max", a, b),
        });
        fold("*", "1", (scale != 1).then(|| scale.to_string()).into_iter().chain(factors).collect())
    });
    fold("+", "0", terms.collect())
}

pub(crate) fn write_condition(condition: &Condition) -> String {
    let (word, operands): (_, Vec<_>) = match condition {
        Condition::Compare(Compare::Eq, a, b) => ("=", [a, b].map(write_dim).into()),
        Condition::Compare(relation, a, b) => (relation.operator(), [a, b].map(write_dim).into()),
        Condition::All(parts) => ("and", parts.iter().map(write_condition).collect()),
        Condition::Any(parts) => ("or", parts.iter().map(write_condition).collect()),
    };
    list([word.into()].into_iter().chain(operands))
}

pub(crate) fn write_type(ty: &Type) -> String {
    list([ty.dtype.to_string()].into_iter().chain(ty.shape.iter().map(write_dim)))
}
