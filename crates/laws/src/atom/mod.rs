//! An atom: a name that a law file adds to the vocabulary of laws and programs.
//!
//! An atom is no op. Each use is expanded into primitives as it is read, so neither the checker nor
//! a back end ever meets one.

mod parse;

use std::sync::Arc;

use tensure_ir::composite::{self, Arg, Operand};
use tensure_ir::op::{Elementwise, Monoid};
use tensure_ir::{Builder, Location, Result, ensure, error};
use tensure_syntax::reader::Form;

use crate::law::{Family, write};

#[derive(Clone, Debug)]
pub struct Atom {
    pub name: String,
    pub kind: AtomKind,
    pub summary: String,
    pub arity: usize,
    /// The laws that specify it, if it is given by its laws.
    pub laws: Vec<String>,
    /// The whole `(atom …)` form, in canonical text.
    pub record: String,
    pub location: Location,
    body: Body,
    /// How many ops one use builds.
    size: usize,
    /// Whether it is induced, or is built from an atom that is.
    is_approximate: bool,
    /// Whether it spreads a fold back over the folded axis, which a right side cannot say.
    spreads: bool,
}

/// Where an atom's meaning comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomKind {
    /// It abbreviates a term.
    Definitional,
    /// An elementwise, a contraction or a fold handler interprets it.
    Handled,
    /// Its laws specify it, and a model that obeys them runs.
    Algebraic,
    /// It was fitted to a function, and only approximates it.
    Induced,
}

impl AtomKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Definitional => "definitional",
            Self::Handled => "handled",
            Self::Algebraic => "algebraic",
            Self::Induced => "induced",
        }
    }
}

/// A term over the parameters. In a law it is a side like any other, and spells no axes.
#[derive(Clone, Debug)]
enum Body {
    Param(usize),
    /// As it was written, and as an argument.
    Number(String, Arg),
    Scalar(Elementwise, Vec<Body>),
    /// In a program, along the last axis.
    Fold(Monoid, Box<Body>),
    /// In a program, along a new last axis.
    Broadcast(Box<Body>),
    /// In a program, an `einsum` with these subscripts, or else a `matmul`.
    Contract(Option<String>, Vec<Body>),
    Atom(Arc<Atom>, Vec<Body>),
}

/// The most characters in a side of a law, once its atoms are expanded.
const MOST_TEXT: usize = 32 << 10;

impl Atom {
    pub(crate) fn given_by(self, laws: Vec<String>) -> Self {
        Self { laws, ..self }
    }

    /// Builds one use in a program. Operands broadcast and promote as in NumPy.
    pub fn apply(&self, builder: &mut Builder, operands: &[Operand]) -> Result<Operand> {
        let (name, arity, given) = (&self.name, self.arity, operands.len());
        ensure!(given == arity, Syntax, "`{name}` takes {arity} operands, but has {given}");
        self.body.build(builder, operands)
    }
}

impl Body {
    fn build(&self, builder: &mut Builder, params: &[Operand]) -> Result<Operand> {
        let mut each = |bodies: &[Body]| -> Result<Vec<Operand>> {
            bodies.iter().map(|body| body.build(builder, params)).collect()
        };
        let args = |operands: Vec<Operand>| operands.into_iter().map(Arg::from);
        let (function, args): (_, Vec<_>) = match self {
            Self::Param(at) => return Ok(params[*at]),
            Self::Number(_, number) => return composite::operand(builder, number),
            Self::Scalar(op, operands) => {
                let args: Vec<_> = args(each(operands)?).collect();
                return composite::elementwise(builder, *op, &args);
            }
            Self::Atom(atom, operands) => {
                let operands = each(operands)?;
                return atom.apply(builder, &operands);
            }
            Self::Fold(monoid, operand) => {
                let x = operand.build(builder, params)?.value;
                let last = builder.rank(x).checked_sub(1).ok_or_else(|| {
                    error!(ShapeMismatch, "this atom folds the last axis, and a scalar has none")
                })?;
                return builder.reduce(*monoid, x, &[last]).map(Operand::strong);
            }
            Self::Broadcast(operand) => {
                ("expand_dims", vec![operand.build(builder, params)?.into(), Arg::Int(-1)])
            }
            Self::Contract(None, operands) => ("matmul", args(each(operands)?).collect()),
            Self::Contract(Some(subscripts), operands) => {
                let subscripts = Arg::from(subscripts.as_str());
                ("einsum", [subscripts].into_iter().chain(args(each(operands)?)).collect())
            }
        };
        Ok(composite::call(builder, function, &args)?[0])
    }

    /// The body as a side of a law, with `params` for the text of its parameters.
    fn text(&self, params: &[String]) -> Result<String> {
        let each = |bodies: &[Body]| -> Result<Vec<String>> {
            bodies.iter().map(|body| body.text(params)).collect()
        };
        let (family, operands) = match self {
            Self::Param(at) => return Ok(params[*at].clone()),
            Self::Number(word, _) => return Ok(word.clone()),
            Self::Atom(atom, operands) => return atom.body.text(&each(operands)?),
            Self::Scalar(op, operands) => (Family::Scalar(*op), each(operands)?),
            Self::Fold(monoid, operand) => (Family::Reduce(*monoid), vec![operand.text(params)?]),
            Self::Broadcast(operand) => (Family::Broadcast, vec![operand.text(params)?]),
            Self::Contract(_, operands) => (Family::Contract, each(operands)?),
        };
        list([family.name().to_owned()].into_iter().chain(operands))
    }
}

fn list(items: impl IntoIterator<Item = String>) -> Result<String> {
    let text = format!("({})", items.into_iter().collect::<Vec<_>>().join(" "));
    ensure!(text.len() <= MOST_TEXT, Limit, "the atoms expand past {MOST_TEXT} characters");
    Ok(text)
}

/// A side of a law, without its atoms.
pub(crate) struct Expansion<'a> {
    pub text: String,
    pub used: Vec<&'a Atom>,
}

impl<'a> Expansion<'a> {
    pub fn of(side: &Form, find: &dyn Fn(&str) -> Option<&'a Atom>) -> Result<Self> {
        let mut expansion = Self { text: String::new(), used: vec![] };
        expansion.text = expansion.expand(side, find).map_err(|error| side.blame(error))?;
        Ok(expansion)
    }

    fn expand(&mut self, form: &Form, find: &dyn Fn(&str) -> Option<&'a Atom>) -> Result<String> {
        let Some(items) = form.as_list() else { return Ok(write(form)) };
        let texts = items.iter().map(|item| self.expand(item, find)).collect::<Result<Vec<_>>>()?;
        let Some(atom) = items.first().and_then(Form::as_name).and_then(find) else {
            return list(texts);
        };
        if items.len() != atom.arity + 1 {
            let (name, given) = (&atom.name, items.len() - 1);
            return Err(form.blame(error!(Syntax, "`{name}` does not take {given} operands")));
        }
        self.used.push(atom);
        atom.body.text(&texts[1..])
    }

    /// The fence: refuses a right side that would pass an approximation off as an equality.
    pub fn may_be_right(&self, is_bounded: bool) -> Result<()> {
        if let Some(atom) = self.used.iter().find(|atom| atom.is_approximate && !is_bounded) {
            let name = &atom.name;
            let error = error!(
                Syntax,
                "`{name}` is approximate, and may stand only on the right of a `bounded` law"
            );
            return Err(error.with_help("mark the law `bounded`, and state its `:error`"));
        }
        if let Some(Atom { name, .. }) = self.used.iter().find(|atom| atom.spreads) {
            let error =
                error!(Syntax, "`{name}` has a `broadcast`, so it may stand only on the left");
            return Err(error.with_help("a right side folds only the axes that the result lacks"));
        }
        Ok(())
    }
}
