//! Finds a program's symbols from the shapes of its arguments.
//!
//! Each axis of a parameter, and each required equality, is an equation. They are solved one
//! unknown at a time, in an order that depends on the program alone, so that a program which
//! passes [`Program::check`] can be solved at every call.

use std::collections::BTreeSet;

use crate::op::{Compare, Region};
use crate::{Atom, Condition, Dim, Error, Op, Program, Result, Shape, Sizes, Symbol, Type};
use crate::{ensure, error};

/// `pattern` equals the size of an argument's axis, or else zero.
struct Equation {
    pattern: Dim,
    /// A parameter's position, and one of its axes.
    axis: Option<(usize, usize)>,
}

impl Equation {
    /// Whether at most one value of `symbol` fits, once the other symbols are known.
    fn determines(&self, symbol: &Symbol) -> bool {
        if let Some((slope, _)) = self.pattern.linear_in(symbol) {
            return slope.at_least(1) || (-&slope).at_least(1);
        }
        // A polynomial without negative coefficients is increasing.
        self.pattern.terms().iter().all(|(product, scale)| {
            let is_plain = product.iter().all(|atom| matches!(atom, Atom::Symbol(_)));
            product.is_empty() || is_plain && *scale > 0
        })
    }

    /// The only candidate for `symbol`, which the caller must still check.
    fn candidate(&self, symbol: &Symbol, size: &Dim, known: &Sizes) -> Option<Dim> {
        if let Some((slope, rest)) = self.pattern.linear_in(symbol) {
            let (slope, gap) = (slope.substitute(known), size - rest.substitute(known));
            let is_falling = (-&slope).at_least(1);
            return Some(if is_falling {
                (-&gap).floor_div(&-&slope)
            } else {
                gap.floor_div(&slope)
            });
        }
        let (mut trial, mut low, mut high) = (known.clone(), 1, size.as_constant().unwrap_or(0));
        high = high.max(i64::from(u32::MAX));
        while low < high {
            let middle = low + (high - low) / 2;
            trial.insert(symbol.clone(), middle.into());
            match self.pattern.substitute(&trial) - size {
                excess if excess.overflowed() || excess.as_constant()? >= 0 => high = middle,
                _ => low = middle + 1,
            }
        }
        Some(low.into())
    }
}

/// Equations, each with the symbol that it gives once the earlier ones are solved.
pub(crate) struct Plan(Vec<(Symbol, Equation)>);

impl Plan {
    /// The symbols, in the order in which the parameters give them.
    pub(crate) fn symbols(&self) -> Vec<Symbol> {
        self.0.iter().map(|(symbol, _)| symbol.clone()).collect()
    }
}

/// How a call finds one symbol, once the earlier ones are known: `pattern`, which rises or falls
/// with the symbol, equals the size of an argument's axis, or else zero.
#[derive(Clone, Debug)]
pub struct Unknown {
    pub symbol: Symbol,
    pub pattern: Dim,
    /// A parameter's position, and one of its axes.
    pub axis: Option<(usize, usize)>,
    /// `(slope, rest)`, if the pattern is `slope * symbol + rest`. Any other pattern rises.
    pub line: Option<(Dim, Dim)>,
}

impl Program {
    /// The steps of [`Program::sizes_for`], for a port whose output finds the sizes by itself.
    pub fn unknowns(&self) -> Result<Vec<Unknown>> {
        let step = |(symbol, Equation { pattern, axis }): (Symbol, Equation)| Unknown {
            line: pattern.linear_in(&symbol),
            symbol,
            pattern,
            axis,
        };
        Ok(self.plan()?.0.into_iter().map(step).collect())
    }

    /// The symbols that a call must give values to.
    pub fn symbols(&self) -> BTreeSet<Symbol> {
        self.known_symbols().get_or_init(|| Box::new(self.find_symbols())).clone()
    }

    fn find_symbols(&self) -> BTreeSet<Symbol> {
        let mut symbols = BTreeSet::new();
        let claims = self.obligations().iter().map(|obligation| &obligation.claim);
        self.requires().iter().chain(claims).for_each(|claim| claim.collect_symbols(&mut symbols));
        for node in self.nodes() {
            let shapes = node.results().flat_map(|value| &self.ty(value).shape);
            shapes.for_each(|dim| dim.collect_symbols(&mut symbols));
            node.op.clone().dims_mut().iter().for_each(|dim| dim.collect_symbols(&mut symbols));
            if let Op::Region(region) = &node.op {
                let mut inner: BTreeSet<_> =
                    region.programs().into_iter().flat_map(Program::symbols).collect();
                if let Region::Bind { symbol, .. } = region {
                    inner.remove(symbol);
                }
                symbols.append(&mut inner);
            }
        }
        symbols
    }

    pub(crate) fn plan(&self) -> Result<Plan> {
        let axes = self.params().iter().enumerate().flat_map(|(position, param)| {
            let dims = self.ty(param.value).shape.iter().enumerate();
            dims.map(move |(axis, dim)| (dim.clone(), Some((position, axis))))
        });
        let equalities = self.requires().iter().flat_map(Condition::equalities);
        let mut open: Vec<_> = axes
            .chain(equalities.map(|zero| (zero, None)))
            .filter(|(pattern, _)| pattern.as_constant().is_none())
            .map(|(pattern, axis)| Equation { pattern, axis })
            .collect();
        // A symbol that stands alone is read off first, even where the caller's sizes are symbolic.
        open.sort_by_key(|equation| equation.pattern.as_symbol().is_none());

        let (mut unknown, mut steps) = (self.symbols(), vec![]);
        while let Some(stuck) = unknown.first().cloned() {
            let (solved, mut waiting) = (steps.len(), vec![]);
            for equation in open {
                let mut symbols = equation.pattern.symbols();
                symbols.retain(|symbol| unknown.contains(symbol));
                match symbols.pop_first() {
                    Some(symbol) if symbols.is_empty() && equation.determines(&symbol) => {
                        unknown.remove(&symbol);
                        steps.push((symbol, equation));
                    }
                    Some(_) => waiting.push(equation),
                    None => {}
                }
            }
            if steps.len() == solved {
                return Err(self.unsolvable(&stuck));
            }
            open = waiting;
        }
        Ok(Plan(steps))
    }

    fn unsolvable(&self, symbol: &Symbol) -> Error {
        let mentions = |dim: &Dim| dim.symbols().contains(symbol);
        let mut values = self.nodes().iter().flat_map(|node| node.results());
        let first_use = values.find(|&value| self.ty(value).shape.iter().any(mentions));
        error!(ShapeMismatch, "size {symbol} cannot be found from the shapes of the inputs")
            .with_help(format!("give an input an axis of size {symbol}, or require its value"))
            .at(first_use.and_then(|value| self.producer(value).location.as_ref()))
    }

    /// The value of each symbol in a call whose arguments have these shapes.
    pub fn sizes_for(&self, shapes: &[&[usize]]) -> Result<Sizes> {
        let shape = |sizes: &&[usize]| sizes.iter().map(|&size| Dim::from(size)).collect();
        Ok(self.solve(&shapes.iter().map(shape).collect::<Vec<_>>())?.0)
    }

    /// As [`Program::sizes_for`], for shapes that may have symbols of their own. Also gives the
    /// claims on those symbols that are left open, each with what goes wrong if it is false.
    pub(crate) fn solve(&self, shapes: &[Shape]) -> Result<(Sizes, Vec<(Condition, String)>)> {
        let (needed, given) = (self.params().len(), shapes.len());
        ensure!(needed == given, InvalidArgument, "expected {needed} arguments, but got {given}");
        let describe = |position: usize| {
            let param = &self.params()[position];
            let ty = self.ty(param.value);
            let found = Type::new(ty.dtype, &shapes[position][..]).to_string();
            let found = found.trim_start_matches(ty.dtype.name());
            format!("argument {} must be {ty}, but has shape {found}", param.name)
        };
        for (position, param) in self.params().iter().enumerate() {
            let has_rank = self.ty(param.value).rank() == shapes[position].len();
            ensure!(has_rank, ShapeMismatch, "{}", describe(position));
        }

        let (plan, mut sizes, mut open) = (self.plan()?, Sizes::new(), vec![]);
        for (symbol, equation) in &plan.0 {
            let size = equation.axis.map_or(&Dim::ZERO, |(position, axis)| &shapes[position][axis]);
            let Some(value) = equation.candidate(symbol, size, &sizes) else {
                let pattern = &equation.pattern;
                return Err(error!(ShapeMismatch, "cannot solve {pattern} = {size} for {symbol}"));
            };
            sizes.insert(symbol.clone(), value);
        }
        for (position, param) in self.params().iter().enumerate() {
            for (pattern, size) in self.ty(param.value).shape.iter().zip(&shapes[position]) {
                let failure = || match pattern.symbols() {
                    symbols if symbols.is_empty() => describe(position),
                    symbols
                        if plan.0.iter().any(|(_, step)| step.pattern == *pattern)
                            && pattern.as_symbol().is_none() =>
                    {
                        let names = symbols.into_iter().collect::<Vec<_>>().join(", ");
                        format!(
                            "{}: {pattern} = {size} has no solution in {names}",
                            describe(position)
                        )
                    }
                    symbols => format!("{}, with {}", describe(position), list(&symbols, &sizes)),
                };
                let claim = Condition::equal(pattern.substitute(&sizes), size);
                let verdict = claim.decide();
                ensure!(verdict != Some(false), ShapeMismatch, "{}", failure());
                open.extend(verdict.is_none().then(|| (claim, failure())));
            }
        }
        for (symbol, size) in plan.0.iter().map(|(symbol, _)| (symbol, &sizes[symbol])) {
            let failure = || format!("a symbol is at least 1, but {symbol} = {size}");
            let claim = Condition::at_most(1, size);
            let verdict = claim.decide();
            ensure!(verdict != Some(false), RequiresViolated, "{}", failure());
            open.extend(verdict.is_none().then(|| (claim, failure())));
        }
        Ok((sizes, open))
    }
}

impl Condition {
    /// Dimensions that the condition plainly says are zero.
    pub(crate) fn equalities(&self) -> Vec<Dim> {
        match self {
            Self::Compare(Compare::Eq, a, b) => vec![a - b],
            Self::All(parts) => parts.iter().flat_map(Self::equalities).collect(),
            Self::Compare(..) | Self::Any(_) => vec![],
        }
    }
}

/// Writes `n = 3, m = 4`.
pub(crate) fn list<'a>(symbols: impl IntoIterator<Item = &'a Symbol>, sizes: &Sizes) -> String {
    let pair = |symbol| Some(format!("{symbol} = {}", sizes.get(symbol)?));
    symbols.into_iter().filter_map(pair).collect::<Vec<_>>().join(", ")
}
