//! Linear quantization, and the products of quantized tensors. Those stay integer contractions.

use tensure_ir::composite::Array;
use tensure_ir::op::{Monoid, Unary};
use tensure_ir::{DType, Dim, Result, ensure};

use super::arithmetic::cast;
use super::rules;
use super::window::conv;
use crate::import::node::{Node, call, ceil_div};

rules! {
    QuantizeLinear(n, x, scale) => {
        let zero = n.optional(2)?;
        let dtype = zero.map(Array::dtype).or(n.dtype("output_dtype")?).unwrap_or(DType::U8);
        let float = [scale.dtype(), DType::F32][usize::from(!scale.dtype().is_float())];
        let precision = n.dtype("precision")?.unwrap_or(float);
        let ratio = (x.cast(precision)? / laid(n, scale.cast(precision)?, x))?;
        quantize(n, ratio, zero.map(|zero| laid(n, zero, x)).transpose()?, dtype)
    };
    DequantizeLinear(n, x, scale) => {
        let dtype = n.dtype("output_dtype")?.unwrap_or(scale.dtype());
        let wide = |values| laid(n, Array::cast(values, dtype.accumulator())?, x);
        let levels = x.cast(dtype.accumulator())?;
        let levels = nonzero(n.optional(2)?).map_or(Ok(levels), |zero| levels - wide(zero))?;
        (levels * wide(scale))?.cast(dtype)
    };
    DynamicQuantizeLinear(n, x) => dynamic(n, x);
    MatMulInteger(n, a, b) => integer_product(n, (a, n.optional(2)?), (b, n.optional(3)?));
    QLinearMatMul(n, a, a_scale, a_zero, b, b_scale, b_zero, scale, zero) => {
        let sums = integer_product(n, (a, Some(a_zero)), (b, Some(b_zero)))?;
        requantize(n, sums, [per_row(a_scale)?, single(b_scale)?, single(scale)?], zero)
    };
    ConvInteger(n, x, w) => integer_conv(n, (x, n.optional(2)?), (w, n.optional(3)?), None);
    QLinearConv(n, x, x_scale, x_zero, w, w_scale, w_zero, scale, zero) => {
        let sums = integer_conv(n, (x, Some(x_zero)), (w, Some(w_zero)), n.optional(8)?)?;
        let w_scale = leading(w_scale, sums.rank() - 1)?;
        requantize(n, sums, [single(x_scale)?, w_scale, single(scale)?], zero)
    };
}

/// Integers, with the one that stands for zero.
type Quantized<'s> = (Array<'s>, Option<Array<'s>>);

fn nonzero(zero: Option<Array>) -> Option<Array> {
    zero.filter(|zero| zero.uniform().is_none_or(|value| value.bits() != 0))
}

/// One element as a scalar; anything else as it is.
fn single(values: Array) -> Result<Array> {
    if values.ty().volume() == Dim::ONE { values.reshape(&[]) } else { Ok(values) }
}

/// A vector along the first of `rank` axes, or a scalar.
fn leading(values: Array, rank: usize) -> Result<Array> {
    match single(values)? {
        vector if vector.rank() == 1 => (1..rank).try_fold(vector, Array::insert_axis),
        other => Ok(other),
    }
}

fn per_row(values: Array) -> Result<Array> {
    leading(values, 2)
}

/// Scales or zero points over `x`: one for all, one for each index of an axis, or one a block.
fn laid<'s>(n: Node<'s>, values: Array<'s>, x: Array<'s>) -> Result<Array<'s>> {
    let (values, block) = (single(values)?, n.or("block_size", 0usize)?);
    if values.rank() == 0 {
        return Ok(values);
    }
    let axis = n.axis(x, 1)?;
    if block == 0 {
        return values.reshape(&[x.size(axis)])?.spread(&x.shape(), &[axis]);
    }
    let blocks = values.broadcast_to(&x.shape_with(axis, ceil_div(&x.size(axis), block)))?;
    call!(n, "repeat", blocks, block, axis)?.slice(axis, 0, x.size(axis))
}

/// Rounds `ratio`, adds `zero`, and saturates.
fn quantize<'s>(
    n: Node<'s>,
    ratio: Array<'s>,
    zero: Option<Array<'s>>,
    dtype: DType,
) -> Result<Array<'s>> {
    let ratio = ratio.cast(ratio.dtype().accumulator())?;
    let levels = if dtype.is_float() { ratio } else { ratio.unary(Unary::Round)? };
    cast(n, nonzero(zero).map_or(Ok(levels), |zero| levels + zero.cast(levels.dtype()))?, dtype)
}

fn dynamic<'s>(n: Node<'s>, x: Array<'s>) -> Result<Vec<Array<'s>>> {
    let all: Vec<_> = (0..x.rank()).collect();
    let (low, high) = (x.fold(Monoid::Min, &all)?.min(0)?, x.fold(Monoid::Max, &all)?.max(0)?);
    let scale = high.eq(low)?.select(1.0, (high - low)? / 255.0)?;
    let zero = quantize(n, ((0.0 - low) / scale)?, None, DType::U8)?;
    Ok(vec![quantize(n, (x / scale)?, Some(zero), DType::U8)?, scale, zero])
}

fn widened(x: Array) -> Result<Array> {
    ensure!(x.dtype().is_integer(), DType, "{} must hold integers", x.ty());
    x.cast(DType::I32)
}

/// `(a - za)(b - zb)`, multiplied out so that the contraction is of the 8-bit operands themselves.
fn integer_product<'s>(
    n: Node<'s>,
    (a, a_zero): Quantized<'s>,
    (b, b_zero): Quantized<'s>,
) -> Result<Array<'s>> {
    let (a, b) = (widened(a)?, widened(b)?);
    let a_zero = nonzero(a_zero).map(|zero| per_row(widened(zero)?)).transpose()?;
    let b_zero = nonzero(b_zero).map(|zero| single(widened(zero)?)).transpose()?;
    if a.rank() < 2 || b.rank() < 2 {
        let less = |x: Array<'s>, zero: Option<Array<'s>>| zero.map_or(Ok(x), |zero| x - zero);
        return call!(n, "matmul", less(a, a_zero)?, less(b, b_zero)?);
    }
    let sums = |x: Array<'s>, axis| x.fold(Monoid::Sum, &[axis])?.insert_axis(axis);
    let mut product = call!(n, "matmul", a, b)?;
    let shape = product.shape();
    if let Some(a_zero) = a_zero {
        product = (product - (a_zero * sums(b, b.rank() - 2)))?;
    }
    if let Some(b_zero) = b_zero {
        let (rows, depth) =
            (sums(a, a.rank() - 1)?, a.lift(a.size(a.rank() - 1))?.cast(DType::I32)?);
        product = (product - (a_zero.map_or(Ok(rows), |zero| rows - (zero * depth)) * b_zero))?;
    }
    product.broadcast_to(&shape)
}

fn integer_conv<'s>(
    n: Node<'s>,
    x: Quantized<'s>,
    weight: Quantized<'s>,
    bias: Option<Array<'s>>,
) -> Result<Array<'s>> {
    let centred = |(x, zero): Quantized<'s>| {
        let less = |zero| widened(x)? - leading(widened(zero)?, x.rank())?.broadcast_to(&x.shape());
        nonzero(zero).map_or_else(|| widened(x), less)
    };
    conv(n, centred(x)?, centred(weight)?, bias)
}

/// Takes sums of products of two quantized operands to the scale and zero point of the result.
fn requantize<'s>(
    n: Node<'s>,
    sums: Array<'s>,
    scales: [Array<'s>; 3],
    zero: Array<'s>,
) -> Result<Array<'s>> {
    let [left, right, result] = scales.map(|scale| scale.cast(DType::F32));
    let ratio = (sums.cast(DType::F32)? * ((left? * right)? / result))?;
    quantize(n, ratio, Some(single(zero)?), zero.dtype())
}
