//! Matrix products and determinants.

use tensure_ir::Result;
use tensure_ir::composite::{Arg, Array, in_floats};

use super::rules;
use crate::import::node::{Node, alike, call, sizes};

rules! {
    MatMul(n, a, b) => alike(a, b).and_then(|()| call!(n, "matmul", a, b));
    Gemm(n, a, b) => gemm(n, a, b);
    Einsum(n) => {
        let (equation, inputs) = (n.required::<&str>("equation")?.replace(' ', ""), n.inputs()?);
        let args: Vec<_> = [Arg::Str(equation)].into_iter().chain(inputs.iter().map(|&x| x.into())).collect();
        n.scope.invoke("einsum", &args)?[0].cast(inputs[0].dtype())
    };
    GroupedMatMul(n, x, weights, groups) => {
        alike(x, weights)?;
        let equation = if n.or("transB", false)? { "mk,msnk->msn" } else { "mk,mskn->msn" };
        let y = call!(n, "einsum", equation, x, call!(n, "take", weights, groups, 0)?)?;
        n.optional(3)?.map_or(Ok(y), |bias| y + call!(n, "take", bias, groups, 0))
    };
    Det(n, x) => in_floats([x], |[x]| call!(n, "det", x));
}

fn gemm<'s>(n: Node<'s>, a: Array<'s>, b: Array<'s>) -> Result<Array<'s>> {
    alike(a, b)?;
    sizes::<2>(b)?;
    if n.opset < 29 {
        sizes::<2>(a)?;
    }
    let matrix = |x: Array<'s>, flag| match n.or(flag, false)? && x.rank() >= 2 {
        true => call!(n, "matrix_transpose", x),
        false => Ok(x),
    };
    let scaled = |x: Array<'s>, factor: f64| if factor == 1.0 { Ok(x) } else { x * factor };
    let product = call!(n, "matmul", matrix(a, "transA")?, matrix(b, "transB")?)?;
    let (mut y, beta) = (scaled(product, n.or("alpha", 1.0)?)?, n.or("beta", 1.0)?);
    if let Some(c) = n.optional(2)?.filter(|_| beta != 0.0) {
        alike(a, c)?;
        y = (y + scaled(c, beta)?.broadcast_to(&y.shape()))?;
    }
    y.cast(a.dtype())
}
