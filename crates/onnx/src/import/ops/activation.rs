//! Activations. Narrow floats compute in `f32` and round once.

use tensure_ir::composite::{Array, in_floats};
use tensure_ir::op::Unary;
use tensure_ir::{DType, Dim, Result, ensure, error};

use super::logits::log_softmax;
use super::rules;
use crate::import::node::{Node, alike, call};

rules! {
    Relu(n, x) => configured(n, "Relu", x);
    LeakyRelu(n, x) => configured(n, "LeakyRelu", x);
    ThresholdedRelu(n, x) => configured(n, "ThresholdedRelu", x);
    Elu(n, x) => configured(n, "Elu", x);
    Sigmoid(n, x) => configured(n, "Sigmoid", x);
    HardSigmoid(n, x) => configured(n, "HardSigmoid", x);
    Softplus(n, x) => configured(n, "Softplus", x);
    Softsign(n, x) => configured(n, "Softsign", x);

    PRelu(_, x, slope) => alike(x, slope).and_then(|()| x.lt(0)?.select(x * slope, x));
    Selu(n, x) => in_floats([x], |[x]| {
        let alpha = n.or("alpha", 1.6732631921768188)?;
        call!(n, "elu", x, alpha)? * n.or("gamma", 1.0507010221481323)?
    });
    Celu(n, x) => in_floats([x], |[x]| {
        let alpha = n.or("alpha", 1.0)?;
        x.gt(0)?.select(x, (x / alpha)?.unary(Unary::Expm1)? * alpha)
    });
    Shrink(n, x) => {
        let (bias, edge) = (n.or("bias", 0.0)?, n.or("lambd", 0.5)?);
        x.lt(-edge)?.select(x + bias, x.gt(edge)?.select(x - bias, 0))?.cast(x.dtype())
    };
    HardSwish(_, x) => in_floats([x], |[x]| x * Activation::HardSigmoid(1.0 / 6.0, 0.5).apply(x));
    Mish(n, x) => in_floats([x], |[x]| x * call!(n, "softplus", x)?.unary(Unary::Tanh));
    Gelu(n, x) => gelu(n, x);
    GeGLU(n, gate, x) => in_floats([gate, x], |[gate, x]| gelu(n, gate) * x);
    Swish(n, x) => in_floats([x], |[x]| swish(n, x));
    SwiGLU(n, gate, x) => in_floats([gate, x], |[gate, x]| swish(n, gate) * x);

    Softmax(n, x) => along_classes(n, x, |x, axis| call!(n, "softmax", x, axis));
    LogSoftmax(n, x) => along_classes(n, x, |x, axis| in_floats([x], |[x]| log_softmax(x, axis)));
    Hardmax(n, x) => along_classes(n, x, |x, axis| {
        call!(n, "one_hot", call!(n, "argmax", x, axis)?, x.size(axis), x.dtype(), axis)
    });
    Dropout(n, x) => dropout(n, x);
}

/// The activations that a recurrent layer may name, with their alpha and beta.
#[derive(Clone, Copy)]
pub(super) enum Activation {
    Plain(&'static str),
    Softsign,
    LeakyRelu(f64),
    ThresholdedRelu(f64),
    Elu(f64),
    HardSigmoid(f64, f64),
    Affine(f64, f64),
    ScaledTanh(f64, f64),
}

impl Activation {
    /// `alpha` and `beta` are asked only by an activation that takes them.
    pub fn named(
        name: &str,
        alpha: impl FnOnce() -> Result<Option<f64>>,
        beta: impl FnOnce() -> Result<Option<f64>>,
    ) -> Result<Self> {
        Ok(match &*name.to_lowercase() {
            "relu" => Self::Plain("relu"),
            "tanh" => Self::Plain("tanh"),
            "sigmoid" => Self::Plain("sigmoid"),
            "softplus" => Self::Plain("softplus"),
            "softsign" => Self::Softsign,
            "leakyrelu" => Self::LeakyRelu(alpha()?.unwrap_or(0.01)),
            "thresholdedrelu" => Self::ThresholdedRelu(alpha()?.unwrap_or(1.0)),
            "elu" => Self::Elu(alpha()?.unwrap_or(1.0)),
            "hardsigmoid" => Self::HardSigmoid(alpha()?.unwrap_or(0.2), beta()?.unwrap_or(0.5)),
            "affine" => Self::Affine(alpha()?.unwrap_or(1.0), beta()?.unwrap_or(0.0)),
            "scaledtanh" => Self::ScaledTanh(alpha()?.unwrap_or(1.0), beta()?.unwrap_or(1.0)),
            _ => return Err(error!(BadFile, "there is no activation {name:?}")),
        })
    }

    pub fn apply(self, x: Array) -> Result<Array> {
        match self {
            Self::Plain(function) => call!(x, function, x),
            Self::Softsign => in_floats([x], |[x]| x / (x.abs()? + 1.0)),
            Self::LeakyRelu(slope) => call!(x, "leaky_relu", x, slope),
            Self::ThresholdedRelu(least) => x.gt(least)?.select(x, 0),
            Self::Elu(alpha) => call!(x, "elu", x, alpha),
            Self::HardSigmoid(slope, offset) => {
                in_floats([x], |[x]| Self::Affine(slope, offset).apply(x)?.min(1.0)?.max(0.0))
            }
            Self::Affine(slope, offset) => (x * slope)? + offset,
            Self::ScaledTanh(height, slope) => (x * slope)?.unary(Unary::Tanh)? * height,
        }
    }
}

fn configured<'s>(n: Node, name: &str, x: Array<'s>) -> Result<Array<'s>> {
    Activation::named(name, || n.attribute("alpha"), || n.attribute("beta"))?.apply(x)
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
