//! Formulas that ONNX has one op for. The IR has only primitives, but a runtime is far quicker at
//! `Softmax` or `LayerNormalization` than at their parts.
//!
//! They are found in the ONNX graph, where broadcasts are gone and views are merged. The parts that
//! an idiom replaces are then unused, and are left out.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, SQRT_2};

use tensure_ir::op::{Binary, Elementwise, Unary};
use tensure_ir::{DType, Dim, Op, Scalar, Type, Value};

use super::graph::Attribute;
use super::views::pick;
use super::walk::Walk;
use super::wire::Wire;

/// `wire`, or the one op that gives the same.
pub(super) fn condense(wire: Wire) -> Wire {
    if wire.dtype() == DType::U8 {
        return quantization(wire).unwrap_or(wire);
    }
    let idioms = [rectifier, smooth_rectifier, mean, softmax, normalization, gain, offset];
    wire.dtype()
        .is_float()
        .then(|| idioms.iter().find_map(|idiom| idiom(wire)))
        .flatten()
        .unwrap_or(wire)
}

impl<'g> Wire<'g> {
    fn is(self, value: f64) -> bool {
        self.rank() == 0 && self.uniform() == Some(Scalar::from_f64(self.dtype(), value))
    }

    /// The inputs of a commutative `op`, in both orders.
    fn either(self, op: &str) -> impl Iterator<Item = [Self; 2]> + use<'g> {
        self.operands(op).into_iter().flat_map(|[a, b]| [[a, b], [b, a]])
    }

    /// The other input, if this is `op` of it and `number`.
    fn without(self, op: &str, number: f64) -> Option<Self> {
        self.either(op).find(|[_, own]| own.is(number)).map(|[x, _]| x)
    }

    /// The operand and the axes, if this is the reduction `op` with its axes kept.
    fn reduced(self, op: &str) -> Option<(Self, Vec<usize>)> {
        let [x, axes] = self.operands(op)?;
        Some((x, axes.literal()?.elements().map(|axis| axis.bits() as usize).collect()))
    }

    fn is_reduced(self, op: &str, x: Self, axes: &[usize]) -> bool {
        self.reduced(op).is_some_and(|(own, along)| own.id == x.id && along == axes)
    }
}

fn rectifier(y: Wire) -> Option<Wire> {
    let [test, zero, rest] = y.operands("Where")?;
    let [x, edge] = test.operands("LessOrEqual")?;
    if !zero.is(0.0) || !edge.is(0.0) {
        return None;
    }
    if rest.id == x.id {
        return Some(x.unary("Relu"));
    }
    let [test, top, inner] = rest.operands("Where")?;
    let [tested, edge] = test.operands("GreaterOrEqual")?;
    let is_clip = [tested.id, inner.id, edge.id] == [x.id, x.id, top.id] && top.is(6.0);
    is_clip.then(|| x.apply("Clip", &[zero, top], [], x.shape()))
}

/// GELU as models spell it: `x (1 + erf …) / 2`, or the same with `tanh`. The half may come first,
/// last, or have been moved elsewhere.
fn smooth_rectifier(y: Wire) -> Option<Wire> {
    if let Some(gelu) = y.without("Mul", 0.5).and_then(|twice| twice.without("Mul", 2.0)) {
        return gelu.behind(&["Gelu"]).map(|_| gelu);
    }
    y.either("Mul").filter(|_| y.dtype() == DType::F32).find_map(|[linear, gate]| {
        let curve = gate.without("Add", 1.0)?;
        let (x, approximation) = match curve.behind(&["Erf"]) {
            Some(scaled) => {
                let divided = scaled.operands("Div").filter(|[_, root]| root.is(SQRT_2));
                (divided.map(|[x, _]| x).or_else(|| scaled.without("Mul", FRAC_1_SQRT_2))?, "none")
            }
            None => {
                let cubic = curve.behind(&["Tanh"])?.without("Mul", FRAC_2_PI.sqrt())?;
                let is_cube = |[x, term]: &[Wire; 2]| {
                    term.without("Mul", 0.044715).is_some_and(|cube| cube.id == (*x * *x * *x).id)
                };
                (cubic.either("Add").find(is_cube)?[0], "tanh")
            }
        };
        let gelu =
            x.apply("Gelu", &[], [("approximate", Attribute::Text(approximation))], x.shape());
        if linear.id == x.id {
            Some(gelu * 2.0)
        } else {
            (linear.without("Mul", 0.5)?.id == x.id).then_some(gelu)
        }
    })
}

/// `round(x / scale) + zero`, saturated to a byte.
fn quantization(y: Wire) -> Option<Wire> {
    let [level, ..] = y.behind(&["Cast"])?.operands::<3>("Where")?[2].operands::<3>("Clip")?;
    level.either("Add").find_map(|[rounded, zero]| {
        let [x, scale] = rounded.behind(&["Round"])?.operands("Div")?;
        let zero = zero.behind(&["Cast"]).filter(|zero| zero.ty() == Type::scalar(DType::U8))?;
        let fits = scale.ty() == Type::scalar(DType::F32)
            && level.convert(DType::F32, DType::U8).id == y.id;
        fits.then(|| y.graph.apply(x.call("QuantizeLinear", &[scale, zero], [], y.ty()))[0])
    })
}

fn mean(y: Wire) -> Option<Wire> {
    let [total, count] = y.operands("Div")?;
    if let Some([average, factor]) = total.operands("Mul") {
        return average.behind(&["AveragePool"]).filter(|_| factor.id == count.id).map(|_| average);
    }
    let (x, axes) =
        total.behind(&["Reshape", "Squeeze", "Unsqueeze"]).unwrap_or(total).reduced("ReduceSum")?;
    let length = Dim::product(&pick(&x.shape(), &axes));
    let is_mean = length.at_least(1) && count.id == y.graph.scalar(&length).cast(y.dtype()).id;
    is_mean.then(|| x.reduce("ReduceMean", &axes).reshape(&y.shape()))
}

/// `exp(x - max x) / Σ`, bare or with the library's guards for infinite logits.
fn softmax(y: Wire) -> Option<Wire> {
    let [powers, total] = y.operands("Div")?;
    let [x, shift] = powers.behind(&["Exp"])?.operands("Sub")?;
    let (mut top, mut sum) = (shift, total);
    if let (Some([is_finite, kept, _]), Some([is_masked, _, rest])) =
        (shift.operands("Where"), total.operands("Where"))
    {
        let tests = [kept.abs().lt(f64::INFINITY), kept.eq(f64::NEG_INFINITY)];
        if [is_finite.id, is_masked.id] != tests.map(|test| test.id) {
            return None;
        }
        (top, sum) = (kept, rest);
    }
    let (summed, axes) = sum.reduced("ReduceSum")?;
    let &[axis] = &axes[..] else { return None };
    let fits = y.dtype() == DType::F32
        && summed.id == powers.id
        && x.shape() == y.shape()
        && x.size(axis).at_least(1);
    if !fits || top.id != x.extreme_along("ReduceMax", &axes).id {
        return None;
    }
    let fast = x.apply("Softmax", &[], [("axis", Attribute::Int(axis as i64))], x.shape());
    if top.id == shift.id {
        return Some(fast);
    }
    // A row that the guards are for is NaN throughout.
    Some(fast.unless_infinite(fast.take(axis, y.graph.scalar(&Dim::ZERO)), x, y))
}

/// `(x - mean) / sqrt(variance + epsilon)` over the last axes.
fn normalization(y: Wire) -> Option<Wire> {
    let inverted =
        |[centred, inverse]: [_; 2]| Some([centred, Wire::behind(inverse, &["Reciprocal"])?]);
    let [centred, deviation] = y.operands("Div").or_else(|| y.either("Mul").find_map(inverted))?;
    let [x, mean] = centred.operands("Sub")?;
    let (_, axes) = mean.reduced("ReduceMean").filter(|(own, _)| own.id == x.id)?;
    let mut sums = deviation.behind(&["Sqrt"])?.either("Add");
    let [_, epsilon] =
        sums.find(|[variance, _]| variance.is_reduced("ReduceMean", centred * centred, &axes))?;
    let epsilon = epsilon.uniform().filter(|_| epsilon.rank() == 0 && y.dtype() == DType::F32)?;
    let sizes = x.shape().split_off(axes[0]);
    if sizes.len() != axes.len() || sizes.iter().any(|size| size.as_constant().is_none()) {
        return None;
    }
    let attributes = [
        ("axis", Attribute::Int(axes[0] as i64)),
        ("epsilon", Attribute::Float(epsilon.bits() as u32)),
    ];
    Some(x.apply(
        "LayerNormalization",
        &[y.graph.number(DType::F32, 1.0).expand(&sizes)],
        attributes,
        x.shape(),
    ))
}

fn gain(y: Wire) -> Option<Wire> {
    y.either("Mul").find_map(|[normalized, gain]| {
        let [_, ones] = normalized.operands("LayerNormalization")?;
        let is_plain = ones.behind(&["Expand"]).is_some_and(|one| one.is(1.0));
        (is_plain && gain.shape() == ones.shape()).then(|| normalized.with_input(1, gain))
    })
}

fn offset(y: Wire) -> Option<Wire> {
    y.either("Add").find_map(|[normalized, offset]| {
        let [_, gain] = normalized.operands("LayerNormalization")?;
        (offset.shape() == gain.shape()).then(|| normalized.with_input(2, offset))
    })
}

/// `x erfc(-x / √2)`, or half of it. ONNX has no `erfc`, so this one is found in the IR.
pub(super) fn gelu<'g>(walk: &Walk<'g, '_>, y: Value) -> Option<Wire<'g>> {
    let factors = |value| match walk.parts(value) {
        (Op::Elementwise(Elementwise::Binary(Binary::Mul)), &[a, b]) => vec![[a, b], [b, a]],
        _ => vec![],
    };
    let unscaled = |value, scale: f32| {
        let found = factors(value)
            .into_iter()
            .find(|&[_, factor]| walk.number(factor) == Some(scale.into()));
        found.map(|[x, _]| x)
    };
    factors(y).into_iter().filter(|_| walk.program.ty(y).dtype == DType::F32).find_map(
        |[linear, tail]| {
            let (Op::Elementwise(Elementwise::Unary(Unary::Erfc)), &[scaled]) = walk.parts(tail)
            else {
                return None;
            };
            let x = unscaled(scaled, -FRAC_1_SQRT_2 as f32)?;
            let gelu = walk.compact(x).unary("Gelu");
            if linear == x {
                Some(gelu * 2.0)
            } else {
                (unscaled(linear, 0.5)? == x).then_some(gelu)
            }
        },
    )
}
