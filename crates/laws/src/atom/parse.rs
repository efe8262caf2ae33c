//! Reads an `(atom …)` form. A body names only its parameters, primitives and earlier atoms.

use std::sync::Arc;

use tensure_ir::composite::Arg;
use tensure_ir::{Builder, DType, Result, Type, error};
use tensure_syntax::reader::Form;

use super::{Atom, AtomKind, Body};
use crate::law::{Family, is_reserved, number, write};

const ATOM: &str = "`(atom NAME (PARAMETER…) \"summary\" MEANING)`";
const MEANING: &str =
    "`:means BODY`, `:handler HANDLER`, `:laws (LAW…) :model BODY` or `:induced BODY`";
const HANDLER: &str = "`(elementwise BODY)`, `(contraction \"SUBSCRIPTS\")` or `(fold FOLD BODY)`";
/// The most ops that one use of an atom builds.
const MOST_OPS: usize = 256;

impl Atom {
    /// `form` must nest no deeper than a law may.
    pub(crate) fn read(form: &Form, earlier: &[Arc<Atom>]) -> Result<Self> {
        let [_, name, params, summary, key, meaning @ ..] = form.list(ATOM)? else {
            return Err(form.expected(ATOM));
        };
        if is_reserved(name.name()?) {
            return Err(name.expected("a name that has no meaning yet"));
        }
        let mut reader = Reader {
            params: vec![],
            used: vec![],
            earlier,
            size: 0,
            is_elementwise: false,
            is_approximate: false,
            spreads: false,
        };
        let params = params.list("a list of parameters")?;
        for param in params {
            if reader.params.contains(&param.name()?) {
                return Err(param.expected("a parameter of another name"));
            }
            reader.params.push(param.name()?);
        }
        let mut laws = vec![];
        let (kind, body) = match (key.word(), meaning) {
            (Some(":means"), [body]) => (AtomKind::Definitional, reader.body(body)?),
            (Some(":handler"), [handler]) => (AtomKind::Handled, reader.handler(handler)?),
            (Some(":induced"), [body]) => (AtomKind::Induced, reader.body(body)?),
            (Some(":laws"), [names, key, body]) if key.word() == Some(":model") => {
                for name in names.list("a list of laws")? {
                    laws.push(name.name()?.to_owned());
                }
                if laws.is_empty() {
                    return Err(names.expected("at least one law"));
                }
                (AtomKind::Algebraic, reader.body(body)?)
            }
            _ => return Err(key.expected(MEANING)),
        };
        if let Some(idle) = (0..params.len()).find(|at| !reader.used.contains(at)) {
            return Err(params[idle].blame(error!(Syntax, "the atom does not use this parameter")));
        }
        Ok(Self {
            name: name.name()?.into(),
            kind,
            summary: summary.text()?.into(),
            arity: params.len(),
            laws,
            record: write(form),
            location: form.location(),
            body,
            size: reader.size.max(1),
            is_approximate: reader.is_approximate || kind == AtomKind::Induced,
            spreads: reader.spreads,
        })
    }
}

struct Reader<'a> {
    params: Vec<&'a str>,
    used: Vec<usize>,
    earlier: &'a [Arc<Atom>],
    size: usize,
    /// Whether only elementwise primitives are allowed, as in a handler.
    is_elementwise: bool,
    is_approximate: bool,
    spreads: bool,
}

impl Reader<'_> {
    fn handler(&mut self, form: &Form) -> Result<Body> {
        self.is_elementwise = true;
        match (form.head(), form.as_list().unwrap_or_default()) {
            (Some("elementwise"), [_, body]) => self.body(body),
            (Some("fold"), [_, fold, body]) => match Family::named(fold.name()?) {
                Some(Family::Reduce(monoid)) => Ok(Body::Fold(monoid, self.body(body)?.into())),
                _ => Err(fold.expected("`sum`, `prod`, `amax` or `amin`")),
            },
            (Some("contraction"), [_, subscripts]) => self.contraction(subscripts),
            _ => Err(form.expected(HANDLER)),
        }
    }

    /// In a law the atom is a `contract`, so the subscripts must describe just that.
    fn contraction(&mut self, form: &Form) -> Result<Body> {
        let subscripts = form.text()?;
        let parts: Vec<_> = subscripts.split([',', '-', '>']).collect();
        let (&[left, right, "", result], 2) = (&parts[..], self.params.len()) else {
            return Err(form.expected("subscripts for two parameters, such as \"ij,jk->ik\""));
        };
        let is_plain = |own: &str, other: &str| {
            own.chars().all(|c| own.matches(c).count() == 1 && [other, result].concat().contains(c))
        };
        if !is_plain(left, right) || !is_plain(right, left) {
            let error = error!(Syntax, "an axis is repeated, or is summed in one operand alone");
            return Err(form.blame(error.with_help("write that as a `fold` handler")));
        }
        let body = Body::Contract(Some(subscripts.into()), vec![Body::Param(0), Body::Param(1)]);
        // `einsum` itself judges the rest.
        let mut builder = Builder::new();
        let types = [left, right].map(|axes| Type::concrete(DType::F32, &vec![2; axes.len()]));
        let operands = builder.params(types).into_iter().map(super::Operand::strong);
        body.build(&mut builder, &operands.collect::<Vec<_>>()).map_err(|e| form.blame(e))?;
        self.used = vec![0, 1];
        Ok(body)
    }

    fn body(&mut self, form: &Form) -> Result<Body> {
        if let Some(value) = number(form) {
            let word = write(form);
            let exact = word.parse().map(Arg::Bool).ok().or(word.parse().map(Arg::Int).ok());
            return Ok(Body::Number(word, exact.unwrap_or(Arg::Float(value))));
        }
        let Some([head, operands @ ..]) = form.as_list() else {
            let at = self.params.iter().position(|&param| Some(param) == form.as_name());
            let at = at.ok_or_else(|| form.expected("a parameter, a number or an op"))?;
            self.used.push(at);
            return Ok(Body::Param(at));
        };
        let (name, count) = (head.name()?, operands.len());
        let mut operands = operands.iter().map(|x| self.body(x)).collect::<Result<Vec<_>>>()?;
        let atom = self.earlier.iter().find(|atom| atom.name == name);
        self.size += atom.map_or(1, |atom| atom.size + 1);
        if self.size > MOST_OPS {
            return Err(form.blame(error!(Limit, "the atom has more than {MOST_OPS} ops")));
        }
        let family = Family::named(name);
        if atom.is_some_and(|atom| atom.arity != count) || family.is_some_and(|f| !f.takes(count)) {
            return Err(form.blame(error!(Syntax, "`{name}` does not take {count} operands")));
        }
        match (family, atom) {
            (Some(Family::Scalar(op)), _) => Ok(Body::Scalar(op, operands)),
            _ if self.is_elementwise => Err(head.expected("an elementwise op")),
            (Some(Family::Reduce(monoid)), _) => Ok(Body::Fold(monoid, operands.remove(0).into())),
            (Some(Family::Contract), _) => Ok(Body::Contract(None, operands)),
            (Some(Family::Broadcast), _) => {
                self.spreads = true;
                Ok(Body::Broadcast(operands.remove(0).into()))
            }
            (_, Some(atom)) => {
                self.is_approximate |= atom.is_approximate;
                self.spreads |= atom.spreads;
                Ok(Body::Atom(atom.clone(), operands))
            }
            _ => Err(head
                .expected("an elementwise op, a fold, `contract`, `broadcast` or an earlier atom")),
        }
    }
}
