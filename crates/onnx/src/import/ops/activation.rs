//! Activations. Narrow floats compute in `f32` and round once.

use tensure_ir::composite::{Array, in_floats};
use tensure_ir::op::Unary;
use tensure_ir::{DType, Dim, Result, ensure};

use super::rules;
use crate::import::node::{Node, alike, call};

rules! {
    Relu(n, x) => call!(n, "relu", x);
    LeakyRelu(n, x) => call!(n, "leaky_relu", x, n.or("alpha", 0.01)?);
    PRelu(_, x, slope) => alike(x, slope).and_then(|()| x.lt(0)?.select(x * slope, x));
    ThresholdedRelu(n, x) => x.gt(n.or("alpha", 1.0)?)?.select(x, 0);
    Elu(n, x) => call!(n, "elu", x, n.or("alpha", 1.0)?);
    Selu(n, x) => in_floats([x], |[x]| {
        let (alpha, gamma) = (n.or("alpha", 1.6732631921768188)?, n.or("gamma", 1.0507010221481323)?);
        call!(n, "elu", x, alpha)? * gamma
    });
    Celu(n, x) => in_floats([x], |[x]| {
        let alpha = n.or("alpha", 1.0)?;
        x.gt(0)?.select(x, (x / alpha)?.unary(Unary::Expm1)? * alpha)
    });
    Shrink(n, x) => {
        let (bias, edge) = (n.or("bias", 0.0)?, n.or("lambd", 0.5)?);
        x.lt(-edge)?.select(x + bias, x.gt(edge)?.select(x - bias, 0))?.cast(x.dtype())
    };
    Sigmoid(_, x) => x.unary(Unary::Sigmoid);
    HardSigmoid(n, x) => in_floats([x], |[x]| ramp(x, n.or("alpha", 0.2)?, n.or("beta", 0.5)?));
    HardSwish(_, x) => in_floats([x], |[x]| x * ramp(x, 1.0 / 6.0, 0.5));
    Softplus(n, x) => call!(n, "softplus", x);
    Softsign(_, x) => in_floats([x], |[x]| x / (x.abs()? + 1.0));
    Mish(n, x) => in_floats([x], |[x]| x * call!(n, "softplus", x)?.unary(Unary::Tanh));
    Gelu(n, x) => gelu(n, x);
    GeGLU(n, gate, x) => in_floats([gate, x], |[gate, x]| gelu(n, gate) * x);
    Swish(n, x) => in_floats([x], |[x]| swish(n, x));
    SwiGLU(n, gate, x) => in_floats([gate, x], |[gate, x]| swish(n, gate) * x);

    Softmax(n, x) => along_classes(n, x, |x, axis| call!(n, "softmax", x, axis));
    LogSoftmax(n, x) => along_classes(n, x, |x, axis| call!(n, "log_softmax", x, axis));
    Hardmax(n, x) => along_classes(n, x, |x, axis| {
        call!(n, "one_hot", call!(n, "argmax", x, axis)?, x.size(axis), x.dtype(), axis)
    });
    Dropout(n, x) => dropout(n, x);
}

fn ramp(x: Array, slope: f64, offset: f64) -> Result<Array> {
    ((x * slope)? + offset)?.min(1.0)?.max(0.0)
}

fn gelu<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    call!(n, "gelu", x, n.choice("approximate", &["none", "tanh"])? == "tanh")
}

fn swish<'s>(n: Node<'s>, x: Array<'s>) -> Result<Array<'s>> {
    match n.or("alpha", 1.0)? {
        1.0 => call!(n, "silu", x),
        alpha => x * (x * alpha)?.unary(Unary::Sigmoid),
    }
}

/// Before opset 13 the classes lie along all the axes from `axis` on.
fn along_classes<'s>(
    n: Node<'s>,
    x: Array<'s>,
    formula: impl FnOnce(Array<'s>, usize) -> Result<Array<'s>>,
) -> Result<Array<'s>> {
    if n.opset >= 13 {
        return formula(x, n.axis(x, -1)?);
    }
    let (axis, shape) = (n.axis(x, 1)?, x.shape());
    let merged = [&shape[..axis], &[Dim::product(&shape[axis..])]].concat();
    formula(x.reshape(&merged)?, axis)?.reshape(&shape)
}

fn dropout<'s>(n: Node<'s>, x: Array<'s>) -> Result<Vec<Array<'s>>> {
    if let Some(training) = n.optional(2)?
        && n.integer(training)? != 0
    {
        let ratio = n.optional(1)?.map_or(Ok(0.5), |ratio| n.number(ratio))?;
        ensure!(
            ratio == 0.0,
            Unsupported,
            "training mode is random; export the model for inference"
        );
    }
    let mask = if n.opset >= 10 { DType::Bool } else { x.dtype() };
    Ok(vec![x, n.scope.full(mask, &x.shape(), 1.0)?])
}
