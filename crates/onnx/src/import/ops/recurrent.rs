//! Recurrent layers. Each direction is one scan, with the product of the inputs taken before it.

use tensure_ir::composite::{Array, Operand, Scope};
use tensure_ir::op::{Region, Scan};
use tensure_ir::{Builder, Dim, Op, Result, Type, ensure, error};

use super::activation::Activation;
use super::rules;
use super::shape::parts;
use crate::import::node::{Node, call, sizes};

rules! {
    RNN(n, x, w, r) => layer(n, Cell::Plain, [x, w, r]);
    GRU(n, x, w, r) => layer(n, Cell::Gated { resets_late: n.or("linear_before_reset", false)? }, [x, w, r]);
    LSTM(n, x, w, r) => layer(n, Cell::Memory { is_coupled: n.or("input_forget", false)? }, [x, w, r]);
}

/// The operands of a scan. There is at least one input, and it steps along their first axis.
pub(super) struct Steps<'a, 's> {
    pub captures: &'a [Array<'s>],
    pub carries: &'a [Array<'s>],
    pub inputs: &'a [Array<'s>],
    pub reverse: bool,
}

impl<'s> Steps<'_, 's> {
    /// `body` takes the captures, the carries and a row of each input. It gives the next carries,
    /// and a row of each output.
    pub fn scan(
        self,
        body: impl for<'b> FnOnce([&[Array<'b>]; 3]) -> Result<Vec<Array<'b>>>,
    ) -> Result<Vec<Array<'s>>> {
        let Self { captures, carries, inputs, reverse } = self;
        let (scope, mut builder) = (inputs[0].scope, Builder::new());
        builder.locate(scope.build(|outer| outer.location().cloned()));
        let whole = captures.iter().chain(carries).map(|x| x.ty());
        let rows = inputs.iter().map(|x| Type::new(x.dtype(), &x.shape()[1..]));
        let params = builder.params(whole.chain(rows));
        let results: Vec<_> = Scope::enter(&mut builder, "scan", &[], |inner| {
            let params: Vec<_> = params.iter().map(|&x| inner.wrap(Operand::strong(x))).collect();
            let (fixed, moving) = params.split_at(captures.len());
            let (carried, rows) = moving.split_at(carries.len());
            Ok(body([fixed, carried, rows])?.iter().map(|result| result.value).collect())
        })?;
        let operands: Vec<_> =
            [captures, carries, inputs].concat().iter().map(|x| x.value).collect();
        let (body, length) = (builder.finish(&results), inputs[0].size(0));
        let scan = Scan { body, length, captures: captures.len(), carries: carries.len(), reverse };
        let results = scope.build(|b| b.apply_all(Op::Region(Region::Scan(scan)), &operands))?;
        Ok(results.into_iter().map(|result| scope.wrap(Operand::strong(result))).collect())
    }
}

#[derive(Clone, Copy)]
enum Cell {
    Plain,
    /// Whether the reset gate applies after the product with the state.
    Gated {
        resets_late: bool,
    },
    /// Whether the forget gate is the complement of the input gate.
    Memory {
        is_coupled: bool,
    },
}

/// One direction's settings.
struct Gates<'a> {
    activations: &'a [Activation],
    clip: Option<f64>,
}

impl Gates<'_> {
    fn apply<'s>(&self, which: usize, x: Result<Array<'s>>) -> Result<Array<'s>> {
        let x = x?;
        self.activations[which].apply(self.clip.map_or(Ok(x), |most| x.max(-most)?.min(most))?)
    }
}

/// The last axis of `x`, cut into `COUNT` equal parts.
fn cut<const COUNT: usize>(x: Array) -> Result<[Array; COUNT]> {
    let last = x.rank() - 1;
    let parts = parts(x, last, &vec![x.size(last).floor_div(&COUNT.into()); COUNT])?;
    Ok(std::array::from_fn(|part| parts[part]))
}

impl Cell {
    /// The number of gates and of states, and the default activations.
    fn traits(self) -> (usize, usize, &'static [&'static str]) {
        match self {
            Self::Plain => (1, 1, &["Tanh"]),
            Self::Gated { .. } => (3, 1, &["Sigmoid", "Tanh"]),
            Self::Memory { .. } => (4, 2, &["Sigmoid", "Tanh", "Tanh"]),
        }
    }

    /// The next states. `weights` are the recurrent matrix, its bias and any peepholes, and `x` is
    /// what the input adds to the gates.
    fn step<'s>(
        self,
        gates: &Gates,
        weights: &[Array<'s>],
        states: &[Array<'s>],
        x: Array<'s>,
    ) -> Result<Vec<Array<'s>>> {
        let (h, matrix, bias) = (states[0], weights[0], weights[1]);
        let recurrent = (call!(h, "matmul", h, matrix)? + bias)?;
        match self {
            Self::Plain => Ok(vec![gates.apply(0, x + recurrent)?]),
            Self::Gated { resets_late } => {
                let ([x_update, x_reset, x_new], size) = (cut(x)?, h.size(1));
                let product = |h: Array<'s>, start: Dim, length: Dim| {
                    let columns = matrix.slice(1, &start, &length)?;
                    call!(h, "matmul", h, columns)? + bias.slice(0, start, length)
                };
                let both = match resets_late {
                    true => recurrent.slice(1, 0, &size * 2)?,
                    false => product(h, Dim::ZERO, &size * 2)?,
                };
                let [h_update, h_reset] = cut(both)?;
                let (update, reset) =
                    (gates.apply(0, x_update + h_update)?, gates.apply(0, x_reset + h_reset)?);
                let h_new = match resets_late {
                    true => reset * recurrent.slice(1, &size * 2, size),
                    false => product((reset * h)?, &size * 2, size),
                };
                Ok(vec![(((1.0 - update) * gates.apply(1, x_new + h_new)?)? + (update * h))?])
            }
            Self::Memory { is_coupled } => {
                let ([input, output, forget, new], memory) = (cut((x + recurrent)?)?, states[1]);
                let peepholes = weights.get(2).map(|&all| cut::<3>(all)).transpose()?;
                let gate = |gate: Array<'s>, which: usize, memory: Array<'s>| {
                    gates.apply(0, peepholes.map_or(Ok(gate), |all| gate + (all[which] * memory)))
                };
                let input = gate(input, 0, memory)?;
                let forget = if is_coupled { 1.0 - input } else { gate(forget, 2, memory) }?;
                let memory = ((forget * memory)? + (input * gates.apply(1, Ok(new))))?;
                Ok(vec![(gate(output, 1, memory)? * gates.activations[2].apply(memory))?, memory])
            }
        }
    }
}

/// `count` activations. Each takes the next alpha and beta, if it has a use for them.
fn activations(n: Node, defaults: &[&str], count: usize) -> Result<Vec<Activation>> {
    let names =
        n.or("activations", defaults.iter().copied().cycle().take(count).collect::<Vec<_>>())?;
    let names =
        names.get(..count).ok_or_else(|| error!(BadFile, "it needs {count} activations"))?;
    let [alphas, betas] =
        ["activation_alpha", "activation_beta"].map(|name| n.or(name, vec![0.0; 0]));
    let (mut alphas, mut betas) = (alphas?.into_iter(), betas?.into_iter());
    names
        .iter()
        .map(|name| Activation::named(name, || Ok(alphas.next()), || Ok(betas.next())))
        .collect()
}

/// The states at every step, and then each last state.
fn layer<'s>(n: Node<'s>, cell: Cell, [x, w, r]: [Array<'s>; 3]) -> Result<Vec<Array<'s>>> {
    let is_batch_first = n.or("layout", false)?;
    let swapped = |x: Array<'s>| if is_batch_first { x.permute(&[1, 0, 2]) } else { Ok(x) };
    let ways: &[bool] = match n.choice("direction", &["forward", "reverse", "bidirectional"])? {
        "forward" => &[false],
        "reverse" => &[true],
        _ => &[false, true],
    };
    let (x, dtype, (gates, states, defaults)) = (swapped(x)?, x.dtype(), cell.traits());
    let ([steps, batch, inputs], [_, _, size]) = (sizes(x)?, sizes(r)?);
    let (width, activations) =
        (&size * gates, activations(n, defaults, defaults.len() * ways.len())?);
    let lengths =
        n.optional(4)?.map(|lengths| lengths.reshape(&[batch.clone(), Dim::ONE])).transpose()?;
    let mut inputs_of_step = vec![];
    if let Some(lengths) = lengths {
        inputs_of_step.push(n.scope.iota(&[steps, batch.clone(), Dim::ONE], 0)?.lt(lengths)?);
    }

    let mut results = vec![vec![]; states + 1];
    for (way, &reverse) in ways.iter().enumerate() {
        let own = |given: Option<Array<'s>>, shape: &[Dim]| match given {
            Some(all) => {
                ensure!(
                    all.rank() == shape.len() + 1,
                    ShapeMismatch,
                    "{} has the wrong rank",
                    all.ty()
                );
                n.scope.same_size(&all.size(0), &ways.len().into())?;
                all.slice(0, way, 1)?.remove_axis(0)?.broadcast_to(shape)?.cast(dtype.accumulator())
            }
            None => n.scope.full(dtype.accumulator(), shape, 0.0),
        };
        let matrix = |all, columns: &Dim| {
            own(Some(all), &[width.clone(), columns.clone()])?.permute(&[1, 0])
        };
        let [input_bias, bias] = cut(own(n.optional(3)?, &[&width * 2])?)?;
        let mut captures = vec![matrix(r, &size)?, bias];
        if let Some(peepholes) = n.optional(7)? {
            captures.push(own(Some(peepholes), &[&size * 3])?);
        }
        let start = |state| {
            own(n.optional(5 + state)?.map(swapped).transpose()?, &[batch.clone(), size.clone()])
        };
        let carries = &(0..states).map(start).collect::<Result<Vec<_>>>()?;
        let projected =
            (call!(n, "matmul", x.cast(dtype.accumulator())?, matrix(w, &inputs)?)? + input_bias)?;
        let inputs = &[&[projected], &inputs_of_step[..]].concat();
        let gates =
            Gates { activations: &activations[way * defaults.len()..], clip: n.attribute("clip")? };

        let steps = Steps { captures: &captures, carries, inputs, reverse };
        let mut ends = steps.scan(|[weights, states, row]| {
            let next = cell.step(&gates, weights, states, row[0])?;
            let Some(is_within) = row.get(1) else { return Ok([&next[..], &next[..1]].concat()) };
            // Past its length, a sequence keeps its states and gives zeros.
            let kept = next.iter().zip(states).map(|(&new, &old)| is_within.select(new, old));
            kept.chain([is_within.select(next[0], 0)]).collect()
        })?;
        ends.rotate_right(1);
        results.iter_mut().zip(ends).for_each(|(ways, end)| ways.push(end));
    }
    let joined = |(position, ways): (usize, Vec<Array<'s>>)| match position {
        0 if is_batch_first => call!(n, "stack", ways, 2)?.permute(&[1, 0, 2, 3])?.cast(dtype),
        0 => call!(n, "stack", ways, 1)?.cast(dtype),
        _ => swapped(call!(n, "stack", ways, 0)?)?.cast(dtype),
    };
    results.into_iter().enumerate().map(joined).collect()
}
