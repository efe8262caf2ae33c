//! Factorizations and the Hartley transform. ONNX has no factorization, so each is a loop that
//! eliminates one column, of every matrix in the batch, in each trip.

use tensure_ir::op::Factor;
use tensure_ir::{DType, Dim, Type};

use super::graph::Attribute;
use super::wire::Wire;

pub(super) fn hartley<'g>(x: Wire<'g>, axes: &[usize]) -> Wire<'g> {
    if axes.is_empty() {
        return x;
    }
    // ONNX Runtime's `f32` transform loses digits at lengths that are not powers of two.
    x.via(DType::F64, |x| {
        // A signal has a batch axis, and a last one for its real and imaginary parts.
        let last = x.rank() + 1;
        let spectrum = axes.iter().fold(x.insert_axis(0).insert_axis(last), |signal, axis| {
            let ty = Type::new(DType::F64, signal.shape_with(last, 2));
            let mut call = signal.call("DFT", &[x.graph.scalar(&(axis + 1).into())], [], ty);
            call.inputs.insert(1, None);
            x.graph.apply(call)[0]
        });
        let part = |at: usize| spectrum.take(last, x.graph.scalar(&at.into()));
        (part(0) - part(1)).reshape(&x.shape())
    })
}

pub(super) fn factor<'g>(op: Factor, args: &[Wire<'g>]) -> Vec<Wire<'g>> {
    let leading: Vec<_> = (0..args[0].rank() - 2).collect();
    let stack = |x: Wire<'g>| x.group(&[&leading, &[leading.len()], &[leading.len() + 1]]);
    let (a, b, whole) = (stack(args[0]), stack(args[args.len() - 1]), args[args.len() - 1].shape());
    let (graph, n) = (a.graph, a.size(1));
    let each = |x: Wire<'g>| x.cast(a.dtype()).reshape(&whole[..leading.len()]);
    let matrices = match op {
        Factor::Cholesky => cholesky(a),
        Factor::SolveLower => substitute(a, b, true),
        Factor::SolveUpper => substitute(a, b, false),
        Factor::Solve => {
            let both = Elimination::of(graph.concat(&[a, b], 2)).upper;
            substitute(both.slice(2, &Dim::ZERO, &n, 1), both.slice(2, &n, &b.size(2), 1), false)
        }
        Factor::Det => {
            let Elimination { sign, product, log, .. } = Elimination::of(a);
            let is_in_range = product.ge(f64::MIN_POSITIVE) & product.le(f64::MAX);
            return vec![each(sign * is_in_range.select(product, log.exp()))];
        }
        Factor::SlogDet => {
            let Elimination { sign, log, .. } = Elimination::of(a);
            return vec![each(sign), each(log)];
        }
    };
    vec![matrices.reshape(&whole)]
}

/// Row or column `k` of each matrix, still as a matrix.
fn line<'g>(x: Wire<'g>, axis: usize, k: Wire<'g>) -> Wire<'g> {
    x.take(axis, k.insert_axis(0))
}

/// The number of each row of `x`, as a column.
fn row_numbers(x: Wire) -> Wire {
    x.graph.range(&x.size(1), 1).insert_axis(1)
}

/// `value`, once for each matrix of `x`.
fn per_matrix(x: Wire, dtype: DType, value: f64) -> Wire {
    x.graph.number(dtype, value).expand(&[x.size(0), Dim::ONE, Dim::ONE])
}

fn cholesky(a: Wire) -> Wire {
    let (rows, columns) = (row_numbers(a), a.graph.range(&a.size(1), 1));
    let start = [a, per_matrix(a, DType::Bool, 0.0)];
    let [lower, failed] = a.graph.iterate(&a.size(1), start, |k, [a, failed]| {
        let pivot = line(line(a, 2, k), 1, k);
        let column =
            rows.eq(k).select(pivot.sqrt(), rows.lt(k).select(0.0, line(a, 2, k) / pivot.sqrt()));
        let rest = columns.gt(k).select(a - column * column.transpose(&[0, 2, 1]), a);
        [columns.eq(k).select(column, rest), failed | !pivot.gt(0.0)]
    });
    failed.select(f64::NAN, lower)
}

/// Solves `a x = b`, reading one triangle of `a`.
fn substitute<'g>(a: Wire<'g>, b: Wire<'g>, is_lower: bool) -> Wire<'g> {
    let (graph, rows, n) = (a.graph, row_numbers(a), a.size(1));
    let start = [b, per_matrix(a, DType::Bool, 0.0)];
    let [x, failed] = graph.iterate(&n, start, |trip, [x, failed]| {
        let k = if is_lower { trip } else { graph.scalar(&(&n - 1)) - trip };
        let (column, pending) = (line(a, 2, k), if is_lower { rows.gt(k) } else { rows.lt(k) });
        let solved = line(x, 1, k) / line(column, 1, k);
        let x = rows.eq(k).select(solved, pending.select(x - column * solved, x));
        [x, failed | line(column, 1, k).eq(0.0)]
    });
    failed.select(f64::NAN, x)
}

/// Gaussian elimination with partial pivoting, of matrices that may have right sides joined on.
struct Elimination<'g> {
    /// What is below the diagonal is left over, and means nothing.
    upper: Wire<'g>,
    /// Of the determinant, in `f64`: the sign, the magnitude and its logarithm.
    sign: Wire<'g>,
    product: Wire<'g>,
    log: Wire<'g>,
}

impl<'g> Elimination<'g> {
    fn of(a: Wire<'g>) -> Self {
        let (graph, rows) = (a.graph, row_numbers(a));
        let [one, zero] = [1.0, 0.0].map(|value| per_matrix(a, DType::F64, value));
        let [upper, sign, product, log] =
            graph.iterate(&a.size(1), [a, one, one, zero], |k, [a, sign, product, log]| {
                let size = line(a, 2, k).abs();
                let score = rows.lt(k).select(-1.0, size.is_nan().select(f64::INFINITY, size));
                let ty = Type::new(DType::I64, score.shape_with(1, 1));
                let best =
                    graph.apply(score.call("ArgMax", &[], [("axis", Attribute::Int(1))], ty))[0];
                let top = a.take_along(1, best.expand(&a.shape_with(1, 1)));
                let (a, pivot) = (rows.eq(best).select(line(a, 1, k), a), line(top, 2, k));
                // A column of zeros needs no elimination, and makes the determinant 0.
                let reduced = a - line(a, 2, k) / pivot.eq(0.0).select(1.0, pivot) * top;
                let pivot = pivot.cast(DType::F64);
                [
                    rows.gt(k).select(reduced, rows.eq(k).select(top, a)),
                    sign * best.eq(k).select(pivot.sign(), -pivot.sign()) + 0.0,
                    product * pivot.abs(),
                    log + pivot.abs().log(),
                ]
            });
        Self { upper, sign, product, log }
    }
}
