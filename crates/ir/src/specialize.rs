//! Gives symbols their values throughout a program. Every op is typed again, so sizes that break
//! a requirement or an obligation are refused here.

use rustc_hash::FxHashMap;

use crate::dim::OVERFLOW;
use crate::op::{Layout, Region, Scan, Source};
use crate::solve::list;
use crate::{Builder, Condition, Dim, Location, Op, Program, Result, Shape, Sizes, ensure};

/// What becomes of a requirement that the new sizes leave undecided.
#[derive(Clone)]
enum Open {
    /// It stays a requirement.
    Require,
    /// The caller, at this place, must prove it.
    Oblige(Option<Location>),
}

impl Program {
    /// Replaces the symbols that `sizes` names.
    pub fn specialize(&self, sizes: &Sizes) -> Result<Program> {
        if sizes.is_empty() {
            return Ok(self.clone());
        }
        Substitution::new(sizes.clone(), Open::Require).program(self, Builder::new())
    }

    /// The program for a call, at `site`, with arguments of these shapes. Its symbols give way to
    /// the caller's, and its requirements become the caller's obligations.
    pub fn instantiate(&self, shapes: &[Shape], site: Option<&Location>) -> Result<Program> {
        let (sizes, claims) = self.solve(shapes).map_err(|error| error.at(site))?;
        if sizes.is_empty() && claims.is_empty() && self.requires().is_empty() {
            return Ok(self.clone());
        }
        let mut builder = Builder::new();
        builder.locate(site.cloned());
        claims.into_iter().try_for_each(|(claim, failure)| builder.oblige(claim, || failure))?;
        let mut substitution = Substitution::new(sizes, Open::Oblige(site.cloned()));
        substitution.program(self, builder).map_err(|error| error.at(site))
    }
}

struct Substitution {
    sizes: Sizes,
    open: Open,
    /// The regions' programs so far, by address, so that a shared one stays shared.
    done: FxHashMap<usize, Program>,
}

impl Substitution {
    fn new(sizes: Sizes, open: Open) -> Self {
        Self { sizes, open, done: FxHashMap::default() }
    }

    /// Names the sizes that `claim` depends on, after `word`.
    fn given(&self, word: &str, claim: &Condition) -> String {
        let mut symbols = claim.symbols();
        symbols.retain(|symbol| self.sizes.get(symbol).and_then(Dim::as_symbol) != Some(symbol));
        match list(&symbols, &self.sizes) {
            sizes if sizes.is_empty() => sizes,
            sizes => format!(", {word} {sizes}"),
        }
    }

    fn program(&mut self, program: &Program, mut builder: Builder) -> Result<Program> {
        let sizes = &self.sizes.clone();
        for required in program.requires() {
            let condition = required.substitute(sizes);
            let failure = |word| format!("{required} is required{}", self.given(word, required));
            ensure!(!condition.overflowed(), Limit, "{}: {OVERFLOW}", failure("with"));
            let verdict = condition.decide();
            ensure!(verdict != Some(false), RequiresViolated, "{}", failure("but"));
            match &self.open {
                Open::Require if verdict.is_none() => builder.require(condition),
                Open::Require => {}
                Open::Oblige(site) => {
                    builder.locate(site.clone());
                    builder.oblige(condition, || format!("in this call, {}", failure("with")))?;
                }
            }
        }
        for obligation in program.obligations() {
            builder.locate(obligation.location.clone());
            let failure = || obligation.failure.clone() + &self.given("with", &obligation.claim);
            builder.oblige(obligation.claim.substitute(sizes), failure)?;
        }
        builder.locate(None);
        let args = builder.params_of(program, |ty| ty.substitute(sizes));
        args.iter().try_for_each(|&arg| builder.ty(arg).within_limits("an argument has"))?;
        let results = builder.rewrite(program, &args, |builder, node, args| match &node.op {
            Op::Source(Source::Size(dim)) => Ok(vec![builder.size(&dim.substitute(sizes))?]),
            op => builder.apply_all(self.op(op)?, args),
        })?;
        Ok(builder.finish(&results))
    }

    fn op(&mut self, op: &Op) -> Result<Op> {
        let mut op = op.clone();
        op.dims_mut().into_iter().for_each(|dim| *dim = dim.substitute(&self.sizes));
        if let Op::Region(region) = &mut op {
            self.region(region)?;
        }
        Ok(op)
    }

    fn region(&mut self, region: &mut Region) -> Result<()> {
        let mut set = |program: &mut Program| {
            let address = program.address();
            *program = match self.done.get(&address) {
                Some(known) => known.clone(),
                None => self.program(program, Builder::new())?,
            };
            self.done.insert(address, program.clone());
            Ok(())
        };
        match region {
            Region::Scan(Scan { body, .. }) | Region::Checkpoint(body) => set(body),
            Region::While { test, body } => set(test).and_then(|()| set(body)),
            Region::Switch(branches) => branches.iter_mut().try_for_each(set),
            Region::Custom { body, rule, .. } => {
                set(body)?;
                let (sizes, open) = (self.sizes.clone(), self.open.clone());
                *rule = rule.map(move |general| {
                    Self::new(sizes.clone(), open.clone()).program(general, Builder::new())
                });
                Ok(())
            }
            Region::Bind { symbol, body } => {
                let mut inner = Self::new(self.sizes.clone(), self.open.clone());
                inner.sizes.remove(symbol);
                // The bound symbol must not capture one that the new sizes mention.
                let mut taken = body.symbols();
                taken.remove(symbol);
                inner.sizes.values().for_each(|size| size.collect_symbols(&mut taken));
                let original = symbol.clone();
                while taken.contains(symbol) {
                    *symbol = format!("{symbol}_").into();
                }
                inner.sizes.insert(original, Dim::symbol(symbol.clone()));
                inner.program(body, Builder::new()).map(|new| *body = new)
            }
        }
    }
}

impl Op {
    /// The dimensions among the op's own attributes.
    pub(crate) fn dims_mut(&mut self) -> Vec<&mut Dim> {
        match self {
            Op::Source(Source::Iota(dim) | Source::Size(dim)) => vec![dim],
            Op::Layout(Layout::Broadcast { shape, .. } | Layout::Reshape(shape)) => {
                shape.iter_mut().collect()
            }
            Op::Layout(Layout::Slice { start, length, .. } | Layout::Pad { start, length, .. }) => {
                vec![start, length]
            }
            Op::Layout(Layout::Windows { count, size, .. }) => vec![count, size],
            Op::Layout(Layout::Overlap { length, .. })
            | Op::Region(Region::Scan(Scan { length, .. })) => vec![length],
            Op::Source(Source::Param(_) | Source::Constant(_))
            | Op::Layout(Layout::Transpose(_) | Layout::Reverse(_) | Layout::Concat(_))
            | Op::Region(
                Region::While { .. }
                | Region::Switch(_)
                | Region::Checkpoint(_)
                | Region::Custom { .. }
                | Region::Bind { .. },
            )
            | Op::Elementwise(_)
            | Op::Reduce { .. }
            | Op::Cumulative { .. }
            | Op::Contract(_)
            | Op::Gather { .. }
            | Op::Scatter { .. }
            | Op::Argsort
            | Op::Factor(_)
            | Op::Hartley { .. }
            | Op::StopGradient
            | Op::Check { .. } => vec![],
        }
    }
}
