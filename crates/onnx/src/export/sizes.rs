//! Dimensions and claims about them, as arithmetic on the shapes of the model's inputs.

use tensure_ir::op::Binary;
use tensure_ir::{Atom, Code, Condition, DType, Dim, Program, Result, Unknown, error};

use super::graph::Graph;
use super::wire::Wire;
use super::{integer, scalar};

impl Graph {
    /// The value of `dim`, as an `i64[1]`.
    pub fn size(&self, dim: &Dim) -> Wire<'_> {
        let term = |(atoms, scale): (Vec<Atom>, i64)| {
            let scale = (scale != 1 || atoms.is_empty()).then(|| self.integers([scale]));
            atoms.iter().map(|atom| self.atom(atom)).chain(scale).reduce(|a, b| a * b)
        };
        let terms = dim.terms().into_iter().rev().filter_map(term);
        terms.reduce(|a, b| a + b).unwrap_or_else(|| self.integers([0]))
    }

    /// The value of `dim`, as an `i64[]`.
    pub fn scalar(&self, dim: &Dim) -> Wire<'_> {
        self.size(dim).reshape(&[])
    }

    /// The values of `dims`, as an `i64` vector.
    pub fn sizes(&self, dims: &[Dim]) -> Wire<'_> {
        let run = |run: &[Dim]| match run[0].as_constant() {
            Some(_) => self.integers(run.iter().filter_map(Dim::as_constant)),
            None => self.size(&run[0]),
        };
        let runs = dims.chunk_by(|a, b| a.as_constant().and(b.as_constant()).is_some());
        let runs: Vec<_> = runs.map(run).collect();
        if runs.is_empty() { self.integers([]) } else { self.concat(&runs, 0) }
    }

    fn atom(&self, atom: &Atom) -> Wire<'_> {
        match atom {
            Atom::Symbol(name) => {
                let found =
                    self.symbol(name).ok_or_else(|| error!(Internal, "size {name} is unbound"));
                self.attempt(found).unwrap_or_else(|| self.integers([1]))
            }
            Atom::Max(a, b) => self.size(a).max(self.size(b)),
            Atom::FloorDiv(a, b) if a.at_least(0) && b.at_least(1) => self.size(a) / self.size(b),
            Atom::FloorDiv(a, b) if b.at_least(1) => {
                let (a, b) = (self.size(a), self.size(b));
                (a - a.binary("Mod", b)) / b
            }
            Atom::FloorDiv(a, b) => {
                let (a, b) = (self.size(a), self.size(b));
                let divisor = b.eq(0).select(1, b);
                b.eq(0).select(0, (a - a.binary("Mod", divisor)) / divisor)
            }
            Atom::TruncDiv(a, b) => {
                integer::binary(Binary::Div, DType::I64, self.size(a), self.size(b))
            }
        }
    }

    fn holds(&self, claim: &Condition) -> Wire<'_> {
        let (parts, is_all) = match claim {
            Condition::Compare(op, a, b) => {
                return scalar::compare(*op, self.size(a), self.size(b));
            }
            Condition::All(parts) => (parts, true),
            Condition::Any(parts) => (parts, false),
        };
        let open = parts.iter().filter(|part| part.decide() != Some(is_all));
        let joined =
            open.map(|part| self.holds(part)).reduce(|a, b| if is_all { a & b } else { a | b });
        joined.unwrap_or_else(|| self.number(DType::Bool, f64::from(is_all)))
    }

    /// Stops the model unless `ok`. ONNX has no assertion, but an index out of range is an error.
    pub fn demand(&self, ok: Wire, code: Code, message: &str) {
        let (only, index) = (self.integers([0]), (!self.wire(ok.id)).cast(DType::I64));
        let failure = format!("{code}: {}", message.replace("{}", "?"));
        self.place(only.call("Gather", &[index], [], index.ty()), Some(failure));
    }

    /// Stops the model at sizes that `program` does not admit.
    pub fn admit(&self, program: &Program) {
        for claim in program.requires().iter().filter(|claim| claim.decide() != Some(true)) {
            self.demand(self.holds(claim), Code::RequiresViolated, &format!("{claim} is required"));
        }
        for claim in program.obligations().iter().map(|obligation| &obligation.claim) {
            if !program.requires().contains(claim) {
                self.demand(self.holds(claim), Code::ShapeMismatch, &format!("{claim} must hold"));
            }
        }
    }

    /// Finds the program's symbols from its `inputs`, and stops the model where the program would
    /// stop. A runtime lets an axis be empty, and two axes with one name differ.
    pub fn solve(&self, program: &Program, inputs: &[Wire]) -> Result<()> {
        let mut sources = vec![];
        for Unknown { symbol, pattern, axis, line } in program.unknowns()? {
            sources.extend(axis.filter(|_| pattern.as_symbol().is_some()));
            let given = axis
                .map_or_else(|| self.integers([0]), |(input, axis)| inputs[input].measure(axis));
            let size = match line {
                _ if pattern.as_symbol().is_some() => given,
                Some((slope, rest)) => (given - self.size(&rest)) / self.size(&slope),
                None => {
                    let is_short = |trial: &[Wire]| {
                        self.bind(&symbol, Some(trial[0].id));
                        self.size(&pattern).lt(given).reshape(&[])
                    };
                    self.until(&[self.integers([1])], is_short, |trial| vec![trial[0] + 1])[0]
                }
            };
            self.bind(&symbol, Some(size.id));
            let message = format!("{symbol} must be at least 1");
            self.demand(size.ge(1), Code::RequiresViolated, &message);
        }
        for (position, (input, param)) in inputs.iter().zip(program.params()).enumerate() {
            for (axis, dim) in input.shape().iter().enumerate() {
                if dim.as_constant().is_none() && !sources.contains(&(position, axis)) {
                    let message = format!("axis {axis} of {} must have size {dim}", param.name);
                    self.demand(
                        input.measure(axis).eq(self.size(dim)),
                        Code::ShapeMismatch,
                        &message,
                    );
                }
            }
        }
        self.admit(program);
        Ok(())
    }
}
