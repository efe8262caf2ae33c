//! Dimensions and claims about them, as arithmetic on the shapes of the model's inputs.

use tensure_ir::op::{Binary, Source};
use tensure_ir::{
    Atom, Builder, Code, Condition, DType, Dim, Op, Program, Result, Shape, Symbol, Type, error,
};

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

    /// Finds the program's symbols from its `inputs`. That two axes with one name have one size is
    /// left to the caller, as in any ONNX model.
    pub fn solve(&self, program: &Program, inputs: &[Wire]) -> Result<()> {
        // An axis that is not a bare symbol gets a symbol of its own, which no program can spell.
        let mut shapes: Vec<Shape> = vec![];
        for (position, input) in inputs.iter().enumerate() {
            let named = |(axis, size): (usize, Dim)| {
                if size.as_constant().is_some() {
                    return size;
                }
                let name = size.as_symbol().cloned();
                let name =
                    name.unwrap_or_else(|| format!("axis {axis} of input {position}").into());
                if self.symbol(&name).is_none() {
                    self.bind(&name, Some(input.measure(axis).id));
                }
                Dim::symbol(name)
            };
            shapes.push(input.shape().into_iter().enumerate().map(named).collect());
        }

        let symbols: Vec<Symbol> = program.symbols().into_iter().collect();
        let mut builder = Builder::new();
        builder.params_of(program, Type::clone);
        program.requires().iter().for_each(|condition| builder.require(condition.clone()));
        let sizes = symbols.iter().map(|symbol| builder.size(&Dim::symbol(symbol.clone())));
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        let solved = builder.finish(&sizes).instantiate(&shapes, None).map_err(|cause| {
            error!(Unsupported, "an ONNX model cannot find its sizes: {}", cause.message())
                .with_help("give each symbol an input axis that is linear in it")
        })?;
        for (symbol, &result) in symbols.iter().zip(solved.results()) {
            let size = match &solved.producer(result).op {
                Op::Source(Source::Size(dim)) => self.size(dim),
                Op::Source(Source::Constant(size)) => self.constant(size.clone()).insert_axis(0),
                op => return Err(error!(Internal, "size {symbol} became {}", op.name())),
            };
            self.bind(symbol, Some(size.id));
        }
        let unstated = |claim: &&Condition| !program.requires().contains(claim);
        for claim in
            solved.obligations().iter().map(|obligation| &obligation.claim).filter(unstated)
        {
            self.demand(self.holds(claim), Code::ShapeMismatch, &format!("{claim} must hold"));
        }
        self.admit(program);
        Ok(())
    }
}
