//! The array functions that have one tensor as their subject, with NumPy's names and meanings.
//! Negative axes count from the end.

use crate::argument::{Argument, call_all, call_for, library};
use crate::{DType, Dim, Over, Result, Tensor};

/// Defines methods that pass `self` and then their `[arguments]` to the library function of the
/// same name, or of the name after `as`.
macro_rules! methods {
    ($(
        $(#[$doc:meta])*
        $name:ident $(as $function:ident)? ($($parameter:ident: $ty:ty),*) $([$($arg:expr),*])?;
    )*) => {
        impl Tensor {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self $(, $parameter: $ty)*) -> Tensor {
                library!([$(stringify!($function),)? stringify!($name)][0], self $($(, $arg)*)?)
            }
        )*}
    };
}

methods! {
    /// The magnitude; its slope at 0 is 0.
    abs();
    /// -1, 0 or 1.
    sign();
    /// `x * x`.
    square();
    /// `1 / x`.
    reciprocal();
    /// The square root.
    sqrt();
    /// `1 / sqrt(x)`.
    rsqrt();
    /// The cube root.
    cbrt();
    /// `e^x`.
    exp();
    /// `2^x`.
    exp2();
    /// `e^x - 1`, accurate near 0.
    expm1();
    /// The natural logarithm.
    log();
    /// The logarithm to base 2.
    log2();
    /// The logarithm to base 10.
    log10();
    /// `log(1 + x)`, accurate near 0.
    log1p();
    /// The sine.
    sin();
    /// The cosine.
    cos();
    /// The tangent.
    tan();
    /// The inverse sine.
    asin();
    /// The inverse cosine.
    acos();
    /// The inverse tangent.
    atan();
    /// The hyperbolic sine.
    sinh();
    /// The hyperbolic cosine.
    cosh();
    /// The hyperbolic tangent.
    tanh();
    /// The inverse hyperbolic sine.
    asinh();
    /// The inverse hyperbolic cosine.
    acosh();
    /// The inverse hyperbolic tangent.
    atanh();
    /// Rounds down. Like every step function, it has a gradient only under `stop_gradient`.
    floor();
    /// Rounds up.
    ceil();
    /// Rounds toward zero.
    trunc();
    /// Rounds to nearest, ties to even.
    round();
    /// Whether each element is NaN.
    isnan();
    /// Whether each element is infinite.
    isinf();
    /// Whether each element is neither NaN nor infinite.
    isfinite();
    /// Whether each element's sign bit is set.
    signbit();
    /// The elements along one axis.
    ravel();
    /// Swaps the last two axes.
    matrix_transpose();
}

methods! {
    /// `x^other`.
    pow as power (other: impl Into<Tensor>) [other.into()];
    /// The quotient, rounded down; 0 for an integer divided by 0.
    floor_divide(other: impl Into<Tensor>) [other.into()];
    /// The remainder with the sign of `self`; `%` has the sign of the divisor.
    fmod(other: impl Into<Tensor>) [other.into()];
    /// The greater, or NaN if either is; a tie shares the gradient evenly.
    maximum(other: impl Into<Tensor>) [other.into()];
    /// The lesser, or NaN if either is; a tie shares the gradient evenly.
    minimum(other: impl Into<Tensor>) [other.into()];
    /// The angle of the point `(other, self)`.
    atan2(other: impl Into<Tensor>) [other.into()];
    /// `sqrt(x² + other²)`, without overflow.
    hypot(other: impl Into<Tensor>) [other.into()];
    /// The magnitude of `self` with the sign of `other`.
    copysign(other: impl Into<Tensor>) [other.into()];
    /// `log(e^x + e^other)`, without overflow.
    logaddexp(other: impl Into<Tensor>) [other.into()];
    /// `x == other`, for each element.
    equal(other: impl Into<Tensor>) [other.into()];
    /// `x != other`, for each element.
    not_equal(other: impl Into<Tensor>) [other.into()];
    /// `x < other`, for each element.
    less(other: impl Into<Tensor>) [other.into()];
    /// `x <= other`, for each element.
    less_equal(other: impl Into<Tensor>) [other.into()];
    /// `x > other`, for each element.
    greater(other: impl Into<Tensor>) [other.into()];
    /// `x >= other`, for each element.
    greater_equal(other: impl Into<Tensor>) [other.into()];
    /// The matrix product, over any leading axes; a vector is a row on the left and a column on the
    /// right.
    matmul(other: impl Into<Tensor>) [other.into()];
    /// NumPy's `dot`.
    dot(other: impl Into<Tensor>) [other.into()];
    /// The product of every element with every element of `other`.
    outer(other: impl Into<Tensor>) [other.into()];
    /// The Kronecker product.
    kron(other: impl Into<Tensor>) [other.into()];
    /// The cross product along the last axis.
    cross(other: impl Into<Tensor>) [other.into()];
}

methods! {
    /// Converts the elements. A float saturates on its way to an integer, and NaN gives 0.
    astype(dtype: DType) [dtype];
    /// Reads the same bits as another dtype of the same width.
    bitcast(dtype: DType) [dtype];
    /// Brings each element within the bounds.
    clip(min: impl Into<Tensor>, max: impl Into<Tensor>) [min.into(), max.into()];
    /// The same elements in another shape, in which one size may be -1.
    reshape(shape: impl IntoIterator<Item: Into<Dim>>) [Argument::shape(shape)];
    /// Repeats the elements along new axes and axes of size 1.
    broadcast_to(shape: impl IntoIterator<Item: Into<Dim>>) [Argument::shape(shape)];
    /// Axis `i` of the result is axis `axes[i]`.
    transpose(axes: impl AsRef<[isize]>) [axes.as_ref()];
    /// Swaps two axes.
    swapaxes(first: isize, second: isize) [first, second];
    /// Moves one axis.
    moveaxis(from: isize, to: isize) [from, to];
    /// Inserts an axis of size 1.
    expand_dims(axis: isize) [axis];
    /// Removes an axis of size 1.
    squeeze(axis: isize) [axis];
    /// Reverses an axis.
    flip(axis: isize) [axis];
    /// Rotates the elements along an axis.
    roll(shift: isize, axis: isize) [shift, axis];
    /// Repeats the whole tensor along each axis.
    tile(repetitions: impl IntoIterator<Item: Into<Dim>>) [Argument::shape(repetitions)];
    /// Repeats each element along an axis.
    repeat(count: impl Into<Dim>, axis: isize) [count.into(), axis];
    /// Adds `value` before and after each axis, as many times as its pair of `widths` says.
    pad(widths: &[[usize; 2]], value: impl Into<Tensor>)
        [pairs(widths), "constant", value.into()];
    /// The elements at `indices` along an axis.
    take(indices: impl Into<Tensor>, axis: isize) [indices.into(), axis];
    /// The elements at `indices`, which have this tensor's rank, along an axis.
    take_along_axis(indices: impl Into<Tensor>, axis: isize) [indices.into(), axis];
    /// A matrix with this vector on diagonal `k`, or that diagonal of this matrix.
    diag(k: isize) [k];
    /// Zeros the elements above diagonal `k`.
    tril(k: isize) [k];
    /// Zeros the elements below diagonal `k`.
    triu(k: isize) [k];
    /// The sum of the diagonal of the first two axes.
    trace();
    /// The running sum along an axis.
    cumsum(axis: isize) [axis];
    /// The running product along an axis.
    cumprod(axis: isize) [axis];
    /// The differences of neighbours along an axis.
    diff(axis: isize) [1usize, axis];
    /// Sorts along an axis: ascending, stable, NaN last.
    sort(axis: isize) [axis];
    /// The positions that [`Tensor::sort`] takes.
    argsort(axis: isize) [axis];
    /// Where `values` would go in this sorted vector, before any equal ones.
    searchsorted(values: impl Into<Tensor>) [values.into()];
    /// The piecewise linear function through the points `(xp, fp)`, at each element.
    interp(xp: impl Into<Tensor>, fp: impl Into<Tensor>) [xp.into(), fp.into()];
    /// The linear convolution of two vectors; `mode` is `"full"`, `"same"` or `"valid"`.
    convolve(kernel: impl Into<Tensor>, mode: &str) [kernel.into(), mode];
}

fn pairs(widths: &[[usize; 2]]) -> Argument {
    Argument::List(widths.iter().map(|pair| pair[..].into()).collect())
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident $(($ddof:ident))?;)*) => {
        impl Tensor {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self, over: impl Into<Over> $(, $ddof: usize)?) -> Tensor {
                let over = over.into();
                let keep = over.keep;
                library!(stringify!($name), self, over, keep $(, $ddof)?)
            }
        )*}
    };
}

reductions! {
    /// The sum.
    sum;
    /// The product.
    prod;
    /// The mean.
    mean;
    /// The greatest element; a tie shares the gradient evenly.
    max;
    /// The least element; a tie shares the gradient evenly.
    min;
    /// The position of the first greatest element, along one axis or in the flattened tensor.
    argmax;
    /// The position of the first least element, along one axis or in the flattened tensor.
    argmin;
    /// Whether any element is nonzero.
    any;
    /// Whether all elements are nonzero.
    all;
    /// How many elements are nonzero.
    count_nonzero;
    /// The median.
    median;
    /// The variance, whose divisor is the count less `ddof`.
    var(ddof);
    /// The square root of [`Tensor::var`].
    std(ddof);
}

impl Tensor {
    /// The `k` greatest elements along the last axis, greatest first, and their positions.
    #[track_caller]
    pub fn top_k(&self, k: impl Into<Dim>) -> (Tensor, Tensor) {
        call_for("top_k", &[self.into(), k.into().into()]).into()
    }

    /// Cuts an axis into `count` equal parts.
    #[track_caller]
    pub fn split(&self, count: usize, axis: isize) -> Result<Vec<Tensor>> {
        call_all("split", &[self.into(), count.into(), axis.into()])
    }

    /// The slices along an axis, without that axis.
    #[track_caller]
    pub fn unstack(&self, axis: isize) -> Result<Vec<Tensor>> {
        call_all("unstack", &[self.into(), axis.into()])
    }
}
