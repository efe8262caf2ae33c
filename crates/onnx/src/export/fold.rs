//! Reductions and running folds. ONNX Runtime's integer reductions round and saturate, and its
//! float maximum skips NaN, so neither is used bare.

use tensure_ir::op::Monoid;
use tensure_ir::{DType, Dim};

use super::graph::Attribute;
use super::views::pick;
use super::wire::{Wire, common};

impl Wire<'_> {
    /// One of ONNX's `Reduce` ops, with the axes kept.
    fn along(self, op: &'static str, axes: &[usize]) -> Self {
        let mut kept = self.shape();
        axes.iter().for_each(|&axis| kept[axis] = Dim::ONE);
        if axes.is_empty() {
            self
        } else {
            self.apply(op, &[self.graph.axes(axes.iter().copied())], [], kept)
        }
    }

    /// Dropping the axes is a view of its own, which a broadcast usually undoes.
    pub fn reduce(self, op: &'static str, axes: &[usize]) -> Self {
        self.along(op, axes).reshape(&pick(&self.shape(), &other_axes(self, axes)))
    }

    /// `ReduceMax` or `ReduceMin` with the axes kept, and NaN where an element is.
    pub fn extreme_along(self, op: &'static str, axes: &[usize]) -> Self {
        let folded = self.ordered().along(op, axes).unordered(self.dtype());
        if !self.dtype().is_float() {
            return folded;
        }
        self.along("ReduceL1", axes).is_nan().select(f64::NAN, folded)
    }
}

fn other_axes(x: Wire, axes: &[usize]) -> Vec<usize> {
    (0..x.rank()).filter(|axis| !axes.contains(axis)).collect()
}

/// Folds the `axes` of a carrier of `dtype`, before the result is narrowed.
pub(super) fn reduce<'g>(monoid: Monoid, dtype: DType, x: Wire<'g>, axes: &[usize]) -> Wire<'g> {
    let (graph, others) = (x.graph, other_axes(x, axes));
    let (shape, length) = (pick(&x.shape(), &others), Dim::product(&pick(&x.shape(), axes)));
    let identity = graph.constant(monoid.identity(dtype).cast(x.dtype()));
    if length == Dim::ZERO {
        return identity;
    }
    if length == Dim::ONE {
        return x.reshape(&shape);
    }
    let lines = || x.group(&[&others, axes]);
    let extreme = |op| {
        let folded = x.extreme_along(op, axes).reshape(&shape);
        if length.at_least(1) {
            folded
        } else {
            graph.scalar(&length).eq(0).select(identity, folded)
        }
    };
    match monoid {
        Monoid::Sum if dtype.is_float() => x.reduce("ReduceSum", axes),
        Monoid::Prod if dtype.is_float() => x.reduce("ReduceProd", axes),
        // A sum of bytes is too small to be rounded.
        Monoid::Sum if x.widened_bytes().is_some() => {
            x.cast(DType::I64).reduce("ReduceSum", axes).cast(dtype)
        }
        Monoid::Sum => lines().via(common(dtype), |lines| {
            let ones = graph.number(lines.dtype(), 1.0).expand(&[length.clone(), Dim::ONE]);
            lines.matmul(ones).reshape(&shape)
        }),
        Monoid::Prod => {
            let ones = identity.expand(&lines().shape_with(1, 1));
            let running = doubling(monoid, graph.concat(&[ones, lines()], 1), 1, false);
            running.take(1, graph.scalar(&length)).reshape(&shape)
        }
        Monoid::Max => extreme("ReduceMax"),
        Monoid::Min => extreme("ReduceMin"),
    }
}

pub(super) fn cumulative(monoid: Monoid, x: Wire, axis: usize, reverse: bool) -> Wire {
    match monoid {
        Monoid::Sum => x.via(common(x.dtype()), |x| {
            let direction = [("reverse", Attribute::Int(reverse.into()))];
            x.apply("CumSum", &[x.graph.scalar(&axis.into())], direction, x.shape())
        }),
        // A product of later elements can overflow where no running one does.
        Monoid::Prod if x.dtype().is_float() => {
            let rows = x.move_axis(axis, 0);
            let one = x.graph.number(x.dtype(), 1.0).expand(&rows.shape()[1..]);
            let step = |product: &[_], row: &[_]| vec![Wire::binary(product[0], "Mul", row[0]); 2];
            x.graph.scan(&rows.size(0), reverse, &[one], &[rows], step)[1].move_axis(0, axis)
        }
        Monoid::Prod | Monoid::Max | Monoid::Min => doubling(monoid, x, axis, reverse),
    }
}

/// A running fold whose reach doubles in each trip, for a monoid that does not round.
fn doubling(monoid: Monoid, x: Wire, axis: usize, reverse: bool) -> Wire {
    let (graph, length) = (x.graph, x.graph.scalar(&x.size(axis)));
    let positions = graph.range(&x.size(axis), 1);
    let start = [graph.scalar(&Dim::ONE), x];
    graph.until(
        &start,
        |state| state[0].lt(length),
        |state| {
            let [reach, x] = [state[0], state[1]];
            let source = if reverse { positions + reach } else { positions - reach };
            let inside = source.ge(0) & source.lt(length);
            let earlier = x.take(axis, inside.select(source, positions));
            let folded = match monoid {
                Monoid::Sum => earlier + x,
                Monoid::Prod => earlier * x,
                Monoid::Max => earlier.max(x),
                Monoid::Min => earlier.min(x),
            };
            vec![reach + reach, inside.align(&[axis], x.rank()).select(folded, x)]
        },
    )[1]
}
