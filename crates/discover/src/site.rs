//! A place in the corpus, cut out as a small program. It holds no weights, so it travels as a few
//! lines of text, and yet it costs what the place does.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tensure_ir::op::{Monoid, Source};
use tensure_ir::{Builder, Op, Program, Result, Type, Value, ensure};
use tensure_laws::{Law, Match};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// The first member of the corpus that has it.
    pub member: String,
    /// Its first result is the term of interest. The others are needed outside.
    #[serde(with = "text")]
    pub program: Program,
    /// For each parameter, whether it is a constant in the member.
    pub constants: Vec<bool>,
    /// Whether the first result is needed outside too.
    pub is_result: bool,
    /// How many places in the corpus are just like it.
    pub count: usize,
    /// The share of its member's time that one unit of time here is, summed over those places.
    pub weight: f64,
}

impl Site {
    pub(crate) fn absorb(&mut self, other: &Site) {
        self.count += other.count;
        self.weight += other.weight;
    }

    /// The site as the optimizer meets it. Each constant is a term without parameters that no law
    /// sees into, and that takes no memory here.
    pub(crate) fn priced(&self) -> Result<Program> {
        let (types, mut builder) = (self.program.param_types(), Builder::new());
        let is_whole = types.len() == self.constants.len() && !self.program.results().is_empty();
        ensure!(is_whole, BadFile, "a site in {} is damaged", self.member);
        let mut args = vec![];
        for (position, (ty, &is_constant)) in types.into_iter().zip(&self.constants).enumerate() {
            args.push(if is_constant {
                let filled = builder.full(&ty, 3.0 + position as f64)?;
                let running = Op::Cumulative { monoid: Monoid::Max, axis: 0, reverse: false };
                builder.apply(if ty.rank() == 0 { Op::StopGradient } else { running }, &[filled])?
            } else {
                builder.params([ty])[0]
            });
        }
        let results = builder.inline(&self.program, &args)?;
        Ok(builder.finish(&results[usize::from(!self.is_result)..]))
    }
}

/// A program whose first result may be rewritten. Opening it again gives the same numbering.
pub(crate) struct Opened {
    pub terms: Builder,
    pub results: Vec<Value>,
    source: Program,
    params: Vec<Value>,
}

impl Opened {
    pub fn new(program: &Program) -> Result<Self> {
        let mut terms = Builder::new();
        let params = terms.params_of(program, Type::clone);
        let results = terms.inline(program, &params)?;
        Ok(Self { terms, results, source: program.clone(), params })
    }

    /// Each match of `law` at the first result that has a right side, and that side.
    pub fn rewrites(&mut self, law: &Law) -> Vec<(Match<Value>, Value)> {
        let matches = law.matches(&self.terms, self.results[0]).into_iter();
        matches
            .filter_map(|each| law.right_side(&mut self.terms, &each).map(|right| (each, right)))
            .collect()
    }

    /// The program that computes `roots`, from the parameters that it was opened with.
    pub fn program(&self, roots: &[Value]) -> Result<Program> {
        let mut builder = Builder::new();
        let params = builder.params_of(&self.source, Type::clone);
        self.copy(roots, builder, self.params.iter().copied().zip(params).collect())
    }

    /// The first result, with a parameter of this name for each of these terms.
    pub fn abstracted(&self, terms: &[(&str, Value)]) -> Result<Program> {
        let (mut builder, mut copies) = (Builder::new(), FxHashMap::default());
        for &(name, term) in terms {
            copies.entry(term).or_insert_with(|| builder.param(name, self.terms.ty(term).clone()));
        }
        self.copy(&self.results[..1], builder, copies)
    }

    fn copy(
        &self,
        roots: &[Value],
        mut builder: Builder,
        mut copies: FxHashMap<Value, Value>,
    ) -> Result<Program> {
        let operands = |value| {
            if copies.contains_key(&value) { &[] } else { &self.terms.producer(value).args[..] }
        };
        for value in cone(roots, operands) {
            if !copies.contains_key(&value) {
                let node = self.terms.producer(value);
                let args: Vec<_> = node.args.iter().map(|arg| copies[arg]).collect();
                let results = match node.op {
                    Op::Source(Source::Param(_)) => builder.params([self.terms.ty(value).clone()]),
                    _ => builder.apply_all(node.op.clone(), &args)?,
                };
                copies.extend(node.results().zip(results));
            }
        }
        Ok(builder.finish(&roots.iter().map(|root| copies[root]).collect::<Vec<_>>()))
    }
}

/// `roots` and all that they depend on, in dependency order.
pub(crate) fn cone<'a>(
    roots: &[Value],
    operands: impl Fn(Value) -> &'a [Value],
) -> BTreeSet<Value> {
    let (mut pending, mut found) = (roots.to_vec(), BTreeSet::new());
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(operands(value));
        }
    }
    found
}

/// A [`Program`] in JSON is its `.tsr` text.
mod text {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};
    use tensure_ir::Program;

    pub fn serialize<S: Serializer>(program: &Program, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&tensure_syntax::print(program).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Program, D::Error> {
        tensure_syntax::parse(&String::deserialize(from)?, "site").map_err(de::Error::custom)
    }
}
