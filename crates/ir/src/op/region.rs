//! Ops that hold programs. A region is closed: what it captures is among its operands.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use once_cell::race::OnceBox;

use crate::{Dim, Program, Result, Symbol, error};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Scan(Scan),
    /// Operands are `(captures…, carries…)`, and both programs take them all. While `test` gives
    /// true, `body` gives the next carries. The results are the last carries.
    While {
        test: Program,
        body: Program,
    },
    /// `(index: i64[], operands…)`: runs one branch on the operands. The index is clamped.
    Switch(Vec<Program>),
    /// Runs the program. Its intermediate values are shared with nothing outside, and reverse
    /// mode computes them again instead of keeping them.
    Checkpoint(Program),
    /// Runs `body`, but differentiates by `rule`. The first `captures` operands are closed-over
    /// values, in which it is not differentiable.
    Custom {
        body: Program,
        captures: usize,
        rule: Rule,
    },
    /// `(size: i64[], operands…)`: runs `body` on the operands with `symbol` standing for
    /// `max(size, 1)`. Neither the operands' nor the results' types mention the symbol.
    Bind {
        symbol: Symbol,
        body: Program,
    },
}

/// A counted loop. Operands are `(captures…, carries…, inputs…)` and results are
/// `(carries…, outputs…)`. The body has the same signature, less the leading axis, of size
/// `length`, of each input and output. With `reverse`, that axis is walked from its far end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scan {
    pub body: Program,
    pub length: Dim,
    pub captures: usize,
    pub carries: usize,
    pub reverse: bool,
}

crate::named_enum! {
    /// What the program of a [`Rule`] takes and gives. There is a tangent or cotangent for every
    /// operand and result, of the same type; those of integers are zero going in and ignored
    /// coming out.
    pub enum RuleKind {
        /// `(captures…, operands…, operand tangents…) → (results…, result tangents…)`, linear in
        /// the tangents. It serves both modes.
        Jvp = "jvp",
        /// `(captures…, operands…, result cotangents…) → (results…, operand cotangents…)`: the
        /// user's forward and backward functions, composed. The residuals are the values that
        /// flow from one to the other. Forward mode is an error.
        Vjp = "vjp",
        /// `(captures…, result cotangents…) → operand cotangents…`: a linear map known only by its
        /// transpose. It lives inside reverse mode, and is in no finished program.
        Transpose = "transpose",
    }
}

/// A user's derivative rule. It is traced on first use, because it may call the function that it
/// belongs to, and because a function that is never differentiated needs none. Compared by identity.
#[derive(Clone)]
pub struct Rule(Arc<LazyProgram>);

struct LazyProgram {
    kind: RuleKind,
    trace: Box<dyn Fn() -> Result<Program> + Send + Sync>,
    traced: OnceBox<Program>,
}

impl Rule {
    /// A rule can hold rules without end, so text keeps only this many levels: enough for
    /// derivatives of this order.
    pub const PRINTED_DEPTH: usize = 3;

    pub fn new(
        kind: RuleKind,
        trace: impl Fn() -> Result<Program> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(LazyProgram { kind, trace: Box::new(trace), traced: OnceBox::new() }))
    }

    pub fn traced(kind: RuleKind, program: Program) -> Self {
        Self::new(kind, move || Ok(program.clone()))
    }

    /// A rule that the text of a program left out. Differentiating through it is an error.
    pub fn omitted(kind: RuleKind) -> Self {
        Self::new(kind, move || {
            Err(error!(NotDifferentiable, "this custom_{kind} rule is not in the program's text")
                .with_help("differentiate the function before printing or saving it"))
        })
    }

    /// The rule whose program is `change` of this one's, traced no sooner than needed.
    pub fn map(
        &self,
        change: impl Fn(&Program) -> Result<Program> + Send + Sync + 'static,
    ) -> Self {
        let source = self.clone();
        Self::new(self.kind(), move || change(source.program()?))
    }

    pub fn kind(&self) -> RuleKind {
        self.0.kind
    }

    /// The rule as a program.
    pub fn program(&self) -> Result<&Program> {
        self.0.traced.get_or_try_init(|| (self.0.trace)().map(Box::new))
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Rule {}

impl Hash for Rule {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Rule")
    }
}

impl Region {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Scan(_) => "scan",
            Self::While { .. } => "while",
            Self::Switch(_) => "switch",
            Self::Checkpoint(_) => "checkpoint",
            Self::Custom { .. } => "custom",
            Self::Bind { .. } => "bind",
        }
    }

    /// The programs that may run when the op does.
    pub fn programs(&self) -> Vec<&Program> {
        match self {
            Self::Scan(Scan { body, .. })
            | Self::Checkpoint(body)
            | Self::Custom { body, .. }
            | Self::Bind { body, .. } => vec![body],
            Self::While { test, body } => vec![test, body],
            Self::Switch(branches) => branches.iter().collect(),
        }
    }

    /// The region with `change` of each of its [programs](Self::programs) in that one's place.
    pub fn map_programs(
        &self,
        mut change: impl FnMut(&Program) -> Result<Program>,
    ) -> Result<Self> {
        let mut region = self.clone();
        let programs = match &mut region {
            Self::Scan(Scan { body, .. })
            | Self::Checkpoint(body)
            | Self::Custom { body, .. }
            | Self::Bind { body, .. } => vec![body],
            Self::While { test, body } => vec![test, body],
            Self::Switch(branches) => branches.iter_mut().collect(),
        };
        for program in programs {
            *program = change(program)?;
        }
        Ok(region)
    }
}
