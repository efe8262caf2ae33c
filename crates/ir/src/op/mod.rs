//! The primitives, in closed enums by family. The comments here define what each one means.
//!
//! Every op is total, except [`Op::Check`]. Operands never broadcast or promote by themselves.

mod elementwise;
mod region;

pub use elementwise::{Binary, Compare, Elementwise, Unary};
pub use region::{Region, Rule, RuleKind, Scan};

use crate::{Code, DType, Dim, Literal, Scalar, Shape};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Source(Source),
    Elementwise(Elementwise),
    Layout(Layout),
    /// Folds the sorted `axes` away. An empty fold gives the monoid's identity.
    Reduce {
        monoid: Monoid,
        axes: Vec<usize>,
    },
    /// The inclusive running fold along `axis`, from the far end if `reverse`.
    Cumulative {
        monoid: Monoid,
        axis: usize,
        reverse: bool,
    },
    Contract(Contract),
    /// `(x, i1, …, ik)`: `x` is `[B…, N1, …, Nk, T…]` with `batch` leading axes, each index is
    /// `i64[B…, J…]`, and the result is `[B…, J…, T…]`. Indices are clamped into range, and an
    /// empty `x` gives zeros.
    Gather {
        batch: usize,
    },
    /// `(x, updates, i1, …, ik)`, shaped as in a gather whose result is `updates`. Updates apply
    /// one by one in row-major order; without a monoid they overwrite, so the last one wins.
    /// Indices are clamped into range, and an empty `x` stays empty.
    Scatter {
        batch: usize,
        combine: Option<Monoid>,
    },
    /// The `i64` positions that sort the last axis: ascending, stable, NaN last, `-0 = +0`.
    Argsort,
    Factor(Factor),
    /// Re F − Im F of the unscaled DFT over the sorted `axes`; `f32` and `f64`.
    Hartley {
        axes: Vec<usize>,
    },
    Region(Region),
    /// The identity, with a zero derivative.
    StopGradient,
    /// `(ok: bool[], witnesses: i64[]…)`: stops the program unless `ok`. Each `{}` in `message`
    /// stands for the next witness. It has no result and is never dropped.
    Check {
        code: Code,
        message: String,
    },
}

/// An op without operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The program's parameter at this position.
    Param(usize),
    Constant(Literal),
    /// `0, 1, …` as an `i64` vector of this length.
    Iota(Dim),
    /// The value of a dimension, as an `i64` scalar.
    Size(Dim),
}

/// An op that only moves elements. All are linear.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Operand axis `i` becomes result axis `axes[i]`, of the same size. `axes` is increasing,
    /// and the operand repeats along the other axes.
    Broadcast { shape: Shape, axes: Vec<usize> },
    /// The same elements in row-major order.
    Reshape(Shape),
    /// Result axis `i` is operand axis `permutation[i]`.
    Transpose(Vec<usize>),
    /// Reverses one axis.
    Reverse(usize),
    /// The `length` elements `start, start + step, …` of `axis`; `step` is at least 1.
    Slice { axis: usize, start: Dim, length: Dim, step: usize },
    /// The transpose of a slice: zeros with `axis` of size `length`, holding the operand's
    /// elements at `start, start + step, …`.
    Pad { axis: usize, start: Dim, length: Dim, step: usize },
    /// Joins one or more operands along an axis.
    Concat(usize),
    /// Sliding windows: `axis` counts them, and a new last axis runs within each, so that
    /// `y[…, i, …, k] = x[…, i * stride + k * dilation, …]`.
    Windows { window: Window, count: Dim, size: Dim },
    /// The transpose of `Windows`: adds the windows up into an axis of size `length`.
    Overlap { window: Window, length: Dim },
}

/// How windows move along an axis. Both steps are at least 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub axis: usize,
    pub stride: usize,
    pub dilation: usize,
}

/// A batched product of two operands of one dtype. Each pair names a left and a right axis. The
/// result has the `batch` axes, then the left operand's free axes, then the right one's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Contract {
    pub batch: Vec<(usize, usize)>,
    pub summed: Vec<(usize, usize)>,
}

impl Contract {
    /// The free axes of the left and of the right operand, given their ranks.
    pub fn free_axes(&self, left: usize, right: usize) -> (Vec<usize>, Vec<usize>) {
        let pairs = || self.batch.iter().chain(&self.summed);
        (
            (0..left).filter(|&axis| pairs().all(|pair| pair.0 != axis)).collect(),
            (0..right).filter(|&axis| pairs().all(|pair| pair.1 != axis)).collect(),
        )
    }
}

crate::named_enum! {
    /// An associative op with an identity. On `bool`, `Max` is *any* and `Min` is *all*.
    pub enum Monoid {
        Sum = "sum",
        Prod = "prod",
        Max = "max",
        Min = "min",
    }
}

impl Monoid {
    pub fn binary(self) -> Binary {
        match self {
            Self::Sum => Binary::Add,
            Self::Prod => Binary::Mul,
            Self::Max => Binary::Max,
            Self::Min => Binary::Min,
        }
    }

    pub fn identity(self, dtype: DType) -> Scalar {
        match self {
            Self::Sum => Scalar::from_int(dtype, 0),
            Self::Prod => Scalar::from_int(dtype, 1),
            Self::Max => Scalar::least(dtype),
            Self::Min => Scalar::greatest(dtype),
        }
    }
}

crate::named_enum! {
    /// Linear algebra on `f32` or `f64` matrices `a: [B…, n, n]`, with right sides
    /// `b: [B…, n, k]`. A matrix that cannot be factored gives NaN.
    pub enum Factor {
        /// The lower factor of `a`, read from its lower triangle.
        Cholesky = "cholesky",
        /// `x` with `a x = b`, by LU with partial pivoting.
        Solve = "solve",
        /// As `Solve`, reading only the lower triangle.
        SolveLower = "solve_lower",
        /// As `Solve`, reading only the upper triangle.
        SolveUpper = "solve_upper",
        /// The determinant; 0 if singular.
        Det = "det",
        /// Two results: the determinant's sign and the log of its magnitude; `(0, -inf)` if singular.
        SlogDet = "slogdet",
    }
}

impl Op {
    /// The op's name in messages.
    pub fn name(&self) -> &'static str {
        match self {
            Op::Source(Source::Param(_)) => "param",
            Op::Source(Source::Constant(_)) => "tensor",
            Op::Source(Source::Iota(_)) => "iota",
            Op::Source(Source::Size(_)) => "size",
            Op::Elementwise(op) => op.name(),
            Op::Layout(Layout::Broadcast { .. }) => "broadcast",
            Op::Layout(Layout::Reshape(_)) => "reshape",
            Op::Layout(Layout::Transpose(_)) => "transpose",
            Op::Layout(Layout::Reverse(_)) => "reverse",
            Op::Layout(Layout::Slice { .. }) => "slice",
            Op::Layout(Layout::Pad { .. }) => "pad",
            Op::Layout(Layout::Concat(_)) => "concat",
            Op::Layout(Layout::Windows { .. }) => "windows",
            Op::Layout(Layout::Overlap { .. }) => "overlap",
            Op::Reduce { .. } => "reduce",
            Op::Cumulative { .. } => "cumulative",
            Op::Contract(_) => "contract",
            Op::Gather { .. } => "gather",
            Op::Scatter { .. } => "scatter",
            Op::Argsort => "argsort",
            Op::Factor(op) => op.name(),
            Op::Hartley { .. } => "hartley",
            Op::Region(region) => region.name(),
            Op::StopGradient => "stop_gradient",
            Op::Check { .. } => "check",
        }
    }

    /// Whether running the op can stop the program, so that it must run even if unused.
    pub fn can_fail(&self) -> bool {
        if let Op::Region(region) = self {
            return region.programs().iter().any(|program| program.can_fail());
        }
        matches!(self, Op::Check { .. })
    }
}

/// The permutation that undoes `permutation`.
pub fn inverse(permutation: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; permutation.len()];
    permutation.iter().enumerate().for_each(|(to, &from)| inverse[from] = to);
    inverse
}
