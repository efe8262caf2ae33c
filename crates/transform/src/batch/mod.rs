//! Batching: one rule for each primitive. A value that differs between lanes has the batch as its
//! leading axis; one that does not stays as it is, and is computed once.

mod region;

use tensure_ir::op::{Factor, Layout, Monoid, Window, inverse};
use tensure_ir::{Builder, Dim, Op, Program, Result, Value, ensure, error};

use crate::contraction::Labels;
use crate::lean::Lean;

/// `program`, applied to each of `size` lanes. An axis says where a parameter or a result has its
/// lanes; `None` says that it is the same in all of them.
pub fn batch(
    program: &Program,
    size: &Dim,
    in_axes: &[Option<usize>],
    out_axes: &[Option<usize>],
) -> Result<Program> {
    let (params, results) = (program.param_types(), program.result_types());
    for (name, axes, types) in [("in_axes", in_axes, &params), ("out_axes", out_axes, &results)] {
        let (given, needed) = (axes.len(), types.len());
        ensure!(given == needed, InvalidArgument, "vmap has {given} {name} for {needed} arrays");
        for (axis, ty) in axes.iter().zip(types).filter_map(|(axis, ty)| Some(((*axis)?, ty))) {
            ensure!(axis <= ty.rank(), InvalidArgument, "vmap: a batch of {ty} has no axis {axis}");
        }
    }
    let (mut b, mut args) = (Builder::new(), vec![]);
    for ((param, mut ty), axis) in program.params().iter().zip(params).zip(in_axes) {
        axis.iter().for_each(|&axis| ty.shape.insert(axis, size.clone()));
        let value = b.param(param.name.clone(), ty);
        args.push(match axis {
            Some(axis) => Lanes::each(b.move_axis(value, *axis, 0)?),
            None => Lanes::shared(value),
        });
    }
    let batch = Batch { size };
    let mut values = vec![];
    for (position, (result, axis)) in
        batch.inline(&mut b, program, &args)?.iter().zip(out_axes).enumerate()
    {
        values.push(match *axis {
            Some(axis) => {
                batch.spread(&mut b, *result).and_then(|x| from_front(&mut b, x, axis))?
            }
            None if !result.batched => result.value,
            None => {
                return Err(error!(
                    InvalidArgument,
                    "vmap: result {position} differs between lanes, but its out_axes entry is None"
                )
                .with_help("give the result an axis")
                .at(b.producer(result.value).location.as_ref()));
            }
        });
    }
    Ok(b.finish(&values))
}

/// The values that something has in all the lanes.
#[derive(Clone, Copy)]
struct Lanes {
    value: Value,
    batched: bool,
}

impl Lanes {
    fn each(value: Value) -> Self {
        Self { value, batched: true }
    }

    fn shared(value: Value) -> Self {
        Self { value, batched: false }
    }
}

fn values(lanes: &[Lanes]) -> Vec<Value> {
    lanes.iter().map(|lanes| lanes.value).collect()
}

/// The permutation that moves the leading axis to position `axis`.
fn rotation(rank: usize, axis: usize) -> Vec<usize> {
    (1..=axis).chain([0]).chain(axis + 1..rank).collect()
}

fn from_front(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    b.view(Layout::Transpose(rotation(b.rank(x), axis)), x)
}

fn to_front(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    b.view(Layout::Transpose(inverse(&rotation(b.rank(x), axis))), x)
}

#[derive(Clone, Copy)]
struct Batch<'a> {
    size: &'a Dim,
}

impl Batch<'_> {
    fn inline(self, b: &mut Builder, program: &Program, args: &[Lanes]) -> Result<Vec<Lanes>> {
        b.inherit(program);
        b.rewrite(program, args, |b, node, args| self.apply(b, &node.op, args))
    }

    /// The value with a leading axis, whether it needs one or not.
    fn spread(self, b: &mut Builder, lanes: Lanes) -> Result<Value> {
        if lanes.batched { Ok(lanes.value) } else { b.repeated(lanes.value, self.size) }
    }

    fn spread_all(self, b: &mut Builder, lanes: &[Lanes]) -> Result<Vec<Value>> {
        lanes.iter().map(|&lanes| self.spread(b, lanes)).collect()
    }

    fn apply(self, b: &mut Builder, op: &Op, args: &[Lanes]) -> Result<Vec<Lanes>> {
        if !args.iter().any(|arg| arg.batched) {
            let results = b.apply_all(op.clone(), &values(args))?;
            return Ok(results.into_iter().map(Lanes::shared).collect());
        }
        let one = |value: Result<Value>| Ok(vec![Lanes::each(value?)]);
        let batched = match op {
            Op::Region(region) => return self.region(b, region, args),
            Op::Check { .. } => return self.check(b, op, args).map(|()| vec![]),
            Op::Contract(contract) => {
                let [left, right] =
                    [0, 1].map(|at| b.rank(args[at].value) - usize::from(args[at].batched));
                let labels = Labels::new(contract, left, right)
                    .with_leading_axis([args[0].batched, args[1].batched], true);
                return one(labels.apply(b, [args[0].value, args[1].value]));
            }
            // A shared table is read at more indices, rather than repeated.
            &Op::Gather { batch } if !args[0].batched => {
                let mut operands = vec![args[0].value];
                for index in self.spread_all(b, &args[1..])? {
                    operands.push(from_front(b, index, batch)?);
                }
                return one(b.apply(op.clone(), &operands).and_then(|y| to_front(b, y, batch)));
            }
            // A shared matrix is factored once, for more right sides.
            Op::Factor(Factor::Solve | Factor::SolveLower | Factor::SolveUpper)
                if !args[0].batched =>
            {
                let axis = b.rank(args[1].value) - 2;
                let sides = from_front(b, args[1].value, axis)?;
                let shape = b.shape(sides);
                let sides =
                    b.reshape(sides, &[&shape[..axis], &[Dim::product(&shape[axis..])]].concat())?;
                let solution = b.apply(op.clone(), &[args[0].value, sides])?;
                return one(b.reshape(solution, &shape).and_then(|y| to_front(b, y, axis)));
            }
            Op::Layout(layout @ Layout::Concat(_)) => Op::Layout(self.layout(layout)),
            Op::Layout(layout) => return one(b.view(self.layout(layout), args[0].value)),
            Op::Reduce { monoid, axes } => Op::Reduce { monoid: *monoid, axes: shifted(axes) },
            &Op::Cumulative { monoid, axis, reverse } => {
                Op::Cumulative { monoid, axis: axis + 1, reverse }
            }
            Op::Gather { batch } => Op::Gather { batch: batch + 1 },
            &Op::Scatter { batch, combine } => Op::Scatter { batch: batch + 1, combine },
            Op::Hartley { axes } => Op::Hartley { axes: shifted(axes) },
            Op::Source(_) | Op::Elementwise(_) | Op::Argsort | Op::Factor(_) | Op::StopGradient => {
                op.clone()
            }
        };
        let operands = self.spread_all(b, args)?;
        Ok(b.apply_all(batched, &operands)?.into_iter().map(Lanes::each).collect())
    }

    fn layout(self, layout: &Layout) -> Layout {
        let mut layout = layout.clone();
        let with_lanes = |axes: &[usize]| [vec![0], shifted(axes)].concat();
        match &mut layout {
            Layout::Broadcast { shape, axes } => {
                shape.insert(0, self.size.clone());
                *axes = with_lanes(axes);
            }
            Layout::Reshape(shape) => shape.insert(0, self.size.clone()),
            Layout::Transpose(permutation) => *permutation = with_lanes(permutation),
            Layout::Reverse(axis)
            | Layout::Slice { axis, .. }
            | Layout::Pad { axis, .. }
            | Layout::Concat(axis)
            | Layout::Windows { window: Window { axis, .. }, .. }
            | Layout::Overlap { window: Window { axis, .. }, .. } => *axis += 1,
        }
        layout
    }

    /// Checks all the lanes at once, and reports the first that fails.
    fn check(self, b: &mut Builder, op: &Op, args: &[Lanes]) -> Result<()> {
        let ok = self.spread(b, args[0])?;
        let culprit = b.inverted(ok).and_then(|failed| self.first(b, failed))?;
        let mut operands = vec![b.reduce(Monoid::Min, ok, &[0])?];
        for witness in &args[1..] {
            operands.push(match witness.batched {
                true => b.apply(Op::Gather { batch: 0 }, &[witness.value, culprit])?,
                false => witness.value,
            });
        }
        b.apply_all(op.clone(), &operands).map(drop)
    }

    /// The first lane in which `flags` holds, or else one past the last.
    fn first(self, b: &mut Builder, flags: Value) -> Result<Value> {
        let shape = std::slice::from_ref(self.size);
        let beyond = b.size(self.size).and_then(|size| b.repeated(size, self.size))?;
        let lanes = b.iota(shape, 0).and_then(|lanes| b.select(flags, lanes, beyond))?;
        b.reduce(Monoid::Min, lanes, &[0])
    }
}

fn shifted(axes: &[usize]) -> Vec<usize> {
    axes.iter().map(|axis| axis + 1).collect()
}
