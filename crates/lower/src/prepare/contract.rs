//! Contractions: a thin one becomes a reduction, and one over windows or a value that is laid out
//! takes that operand on its left, where a matrix kernel can read any pattern of rows in place.

use tensure_ir::op::{Contract, Layout, Monoid, Source, inverse};
use tensure_ir::{DType, Node, Op, Result, Value};

use super::Preparer;
use super::order::{ranks, sorted};

/// Below this size along any of its three axes, a product is cheaper as a fused reduction.
const LEAST_MATRIX_SIDE: usize = 5;
/// The columns and the elements of a matrix that is too large for that, given two rows or more.
const LEAST_STREAMED: (usize, usize) = (64, 1 << 15);

impl Preparer<'_> {
    pub(super) fn contract(&mut self, axes: &Contract, x: Value, y: Value) -> Result<Value> {
        let (left, right) = axes.free_axes(self.b.rank(x), self.b.rank(y));
        let summed: Vec<_> = axes.summed.iter().map(|pair| pair.0).collect();
        let size = |x, axes: &[usize]| axes.iter().map(|&axis| self.size(x, axis)).product();
        let [m, n, k]: [usize; 3] = [size(x, &left), size(y, &right), size(x, &summed)];
        let has_kernel = matches!(self.b.dtype(x), DType::F32 | DType::F64)
            || self.fits_half(x) && self.fits_half(y);
        // A few rows still repay a kernel that streams a wide matrix past them.
        let is_streamed = m > 1
            && n >= LEAST_STREAMED.0
            && n * k >= LEAST_STREAMED.1
            && self.lies_along(y, &right);
        if !has_kernel || n.min(k) < LEAST_MATRIX_SIDE || m < LEAST_MATRIX_SIDE && !is_streamed {
            return self.as_reduction(axes, [x, y], n > m);
        }
        let claim = |x| (!self.sliding_axes(x).is_empty(), self.in_memory(x).is_some());
        if claim(x) >= claim(y) && claim(x) != (false, false) {
            return self.led_by_left(axes, x, y);
        }
        // The right operand is packed, so it had better be the smaller one or be packed ahead.
        if claim(y) == (false, false) || m > n && self.varying.contains(&x) {
            return self.product(axes.clone(), x, y);
        }
        let flip = |pairs: &[(usize, usize)]| pairs.iter().map(|&(i, j)| (j, i)).collect();
        let flipped = Contract { batch: flip(&axes.batch), summed: flip(&axes.summed) };
        let result = self.led_by_left(&flipped, y, x)?;
        let (batch, rank) = (axes.batch.len(), self.b.rank(result));
        let middle = batch + right.len();
        let order: Vec<_> = (0..batch).chain(middle..rank).chain(batch..middle).collect();
        self.lay_out(result, &order)
    }

    /// Whether `y` is in memory already, with one of its `free` axes last.
    fn lies_along(&self, y: Value, free: &[usize]) -> bool {
        matches!(self.b.producer(y).op, Op::Source(Source::Param(_) | Source::Constant(_)))
            && free.last() == Some(&(self.b.rank(y) - 1))
    }

    fn product(&mut self, axes: Contract, x: Value, y: Value) -> Result<Value> {
        if self.b.dtype(x).is_float() {
            self.b.apply(Op::Contract(axes), &[x, y])
        } else {
            self.contract_integers(axes, x, y)
        }
    }

    /// Takes the axes of `x` in the order in which they lie, and the longest axis of `y` last.
    fn led_by_left(&mut self, axes: &Contract, x: Value, y: Value) -> Result<Value> {
        let (left, right) = axes.free_axes(self.b.rank(x), self.b.rank(y));
        let x_order = self.memory_order(x);
        let y_order = sorted(0..self.b.rank(y), |&axis| self.size(y, axis));
        let (x_places, y_places) = (inverse(&x_order), inverse(&y_order));
        let (x, y) = (self.transpose(x, &x_order)?, self.transpose(y, &y_order)?);
        let placed = |&(i, j): &(usize, usize)| (x_places[i], y_places[j]);
        let batch = axes.batch.iter().map(placed).collect();
        let summed = sorted(axes.summed.iter().map(placed), |pair| pair.0);
        let result = self.product(Contract { batch, summed }, x, y)?;

        let mut places: Vec<_> = (0..axes.batch.len()).collect();
        for (free, at) in [(left, x_places), (right, y_places)] {
            let (before, at) = (places.len(), free.iter().map(|&axis| at[axis]));
            places.extend(ranks(&at.collect::<Vec<_>>()).into_iter().map(|rank| before + rank));
        }
        self.lay_out(result, &places)
    }

    /// The axes in memory that windows slide along, if `x` is a view of windows.
    fn sliding_axes(&self, x: Value) -> Vec<usize> {
        let (mut source, mut axes) = (self.in_memory(x).map_or(x, |laid| laid.0), vec![]);
        while let Node { op: Op::Layout(Layout::Windows { window, .. }), args, .. } =
            self.b.producer(source)
        {
            axes.push(window.axis);
            source = args[0];
        }
        axes
    }

    /// The axes of `x` from the slowest to the fastest. Those within a window come right after
    /// the axes that it slides along.
    fn memory_order(&self, x: Value) -> Vec<usize> {
        let (rank, sliding) = (self.b.rank(x), self.sliding_axes(x));
        let places = self.in_memory(x).map_or((0..rank).collect(), |laid| laid.1);
        let trailing = sliding.iter().max().map_or(0, |last| last + 1)..rank - sliding.len();
        sorted(0..rank, |&axis| (trailing.contains(&places[axis]), places[axis]))
    }

    /// The larger operand keeps its own order of axes, so that it fuses with what makes it.
    fn as_reduction(&mut self, axes: &Contract, [x, y]: [Value; 2], swap: bool) -> Result<Value> {
        let (left, right) = axes.free_axes(self.b.rank(x), self.b.rank(y));
        let (large, small, small_free) = if swap { (y, x, &left) } else { (x, y, &right) };
        let orient = |&(i, j): &(usize, usize)| if swap { (j, i) } else { (i, j) };
        let (mut shape, rank) = (self.b.shape(large), self.b.rank(large));
        let mut placed: Vec<_> = axes.batch.iter().chain(&axes.summed).map(orient).collect();
        for &axis in small_free {
            placed.push((shape.len(), axis));
            shape.push(self.b.ty(small).shape[axis].clone());
        }
        placed.sort_unstable();
        let (targets, order): (Vec<_>, Vec<_>) = placed.into_iter().unzip();
        let small = self.transpose(small, &order)?;
        let small = self.broadcast(small, &shape, &targets)?;
        let (inner, mut places) = self.in_memory(large).unwrap_or((large, (0..rank).collect()));
        places.extend(rank..shape.len());
        let inner_shape: Vec<_> =
            inverse(&places).iter().map(|&axis| shape[axis].clone()).collect();
        let large = self.broadcast(inner, &inner_shape, &(0..rank).collect::<Vec<_>>())?;
        let small = self.transpose(small, &inverse(&places))?;
        let products = self.b.mul(large, small)?;
        let products = if places.is_sorted() { products } else { self.lay_out(products, &places)? };
        let summed = sorted(axes.summed.iter().map(|pair| orient(pair).0), |&axis| axis);
        let sums = self.reduce(Monoid::Sum, products, &summed)?;

        let appended: Vec<_> = (rank..shape.len()).collect();
        let free = if swap { [appended, right] } else { [left, appended] };
        let wanted = axes.batch.iter().map(|pair| orient(pair).0).chain(free.concat());
        let after_summing = |axis: usize| axis - summed.iter().filter(|&&gone| gone < axis).count();
        self.view(Layout::Transpose(wanted.map(after_summing).collect()), sums)
    }
}
