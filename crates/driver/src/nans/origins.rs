//! Rewrites a program to find the first NaN that reaches its results.
//!
//! Beside each float goes a *stamp*: 0 if the element is a number, else the op that made its NaN
//! and the time. An op hands the earliest stamp among the elements that it reads to each NaN that
//! it gives, and its own if they have none. Time passes only as a loop starts an iteration; between
//! those, ops run in the order of their sites. An earlier stamp is a larger number.
//!
//! The new program is compiled like any other, so a long loop takes no longer than it must.

use tensure_ir::op::{Binary, Compare, Contract, Elementwise, Layout, Monoid, Region, Scan};
use tensure_ir::{
    Builder, DType, Dim, Location, Node, Op, Program, Result, Scalar, Type, Value, ensure, error,
};

const SITES: i64 = 1 << 24;
/// The clock counts down from here, which leaves room for 2^38 iterations.
const DAWN: i64 = i64::MAX / SITES;

/// An op that can make a NaN.
pub(super) struct Site {
    pub op: Op,
    pub ty: Type,
    pub location: Option<Location>,
    /// How many loops lie around it.
    pub loops: usize,
}

pub(super) struct Stamp {
    pub time: i64,
    pub site: usize,
}

impl Stamp {
    pub fn read(stamp: i64) -> Option<Self> {
        (stamp > 0)
            .then(|| Self { time: stamp / SITES, site: (SITES - 1 - stamp % SITES) as usize })
    }
}

pub(super) struct Traced {
    /// `(arguments…, time) → (stamp, iterations…)`: the earliest stamp in the source's results, and
    /// the iteration that the loops were in at `time`, outermost first.
    pub program: Program,
    pub sites: Vec<Site>,
}

/// A value, with its stamps if it is a float.
#[derive(Clone, Copy)]
struct Stamped {
    value: Value,
    stamps: Option<Value>,
}

/// What passes through every region beside its own values.
#[derive(Clone)]
struct Clock {
    now: Value,
    /// The time after which `iterations` stand still.
    stop: Value,
    iterations: Vec<Value>,
}

impl Clock {
    fn new(values: &[Value]) -> Self {
        Self { now: values[0], stop: values[1], iterations: values[2..].to_vec() }
    }

    fn values(&self) -> Vec<Value> {
        [&[self.now, self.stop], &self.iterations[..]].concat()
    }

    /// Sets the iteration at `level`, unless the next tick comes after the stop.
    fn count(&mut self, b: &mut Builder, level: usize, iteration: Value) -> Result<()> {
        let runs = b.compare(Compare::Gt, self.now, self.stop)?;
        self.iterations[level] = b.select(runs, iteration, self.iterations[level])?;
        Ok(())
    }

    /// Starts an iteration of the loop at `level`.
    fn tick(&mut self, b: &mut Builder, level: usize, step: i64) -> Result<()> {
        let next = offset(b, self.iterations[level], step)?;
        self.count(b, level, next)?;
        self.now = offset(b, self.now, -1)?;
        Ok(())
    }
}

fn integer(b: &mut Builder, value: i64) -> Result<Value> {
    b.constant(Scalar::from_int(DType::I64, value.into()))
}

fn offset(b: &mut Builder, x: Value, by: i64) -> Result<Value> {
    let by = integer(b, by)?;
    b.binary(Binary::Add, x, by)
}

/// Each value, followed by its stamps if it has any.
fn flatten(values: &[Stamped]) -> Vec<Value> {
    values.iter().flat_map(|x| [x.value].into_iter().chain(x.stamps)).collect()
}

fn unflatten(b: &Builder, flat: &[Value]) -> Vec<Stamped> {
    let mut flat = flat.iter().copied();
    let next = || {
        let value = flat.next()?;
        Some(Stamped { value, stamps: b.dtype(value).is_float().then(|| flat.next()).flatten() })
    };
    std::iter::from_fn(next).collect()
}

/// The earliest of all the stamps, as a scalar.
fn earliest(b: &mut Builder, values: &[Stamped]) -> Result<Value> {
    let none = integer(b, 0)?;
    values.iter().filter_map(|x| x.stamps).try_fold(none, |first, stamps| {
        let own = b.reduce(Monoid::Max, stamps, &Vec::from_iter(0..b.ty(stamps).rank()))?;
        b.binary(Binary::Max, first, own)
    })
}

pub(super) fn trace(program: &Program) -> Result<Traced> {
    let (mut b, mut tracer) = (Builder::new(), Tracer { sites: vec![], loops: 0 });
    let params = b.params(program.param_types());
    let (now, stop) = (integer(&mut b, DAWN)?, b.param("time", Type::scalar(DType::I64)));
    let mut clock = Clock { now, stop, iterations: vec![integer(&mut b, 0)?; program.nesting()] };
    let mut args = vec![];
    for (node, value) in program.nodes().iter().zip(params) {
        b.locate(node.location.clone());
        args.push(tracer.stamp(&mut b, &node.op, value, None, &clock)?);
    }
    let results = tracer.inline(&mut b, program, &args, &mut clock)?;
    let results = [vec![earliest(&mut b, &results)?], clock.iterations].concat();
    Ok(Traced { program: b.finish(&results), sites: tracer.sites })
}

struct Tracer {
    sites: Vec<Site>,
    /// How many loops lie around the op at hand.
    loops: usize,
}

/// What a region's program is for, which decides what it does with the clock.
#[derive(Clone, Copy)]
enum Role {
    Once,
    /// The body of a loop, whose iterations are this far apart.
    Body(i64),
    /// The test of a loop, which gives its flag alone.
    Test,
}

impl Tracer {
    fn inline(
        &mut self,
        b: &mut Builder,
        program: &Program,
        args: &[Stamped],
        clock: &mut Clock,
    ) -> Result<Vec<Stamped>> {
        b.inherit(program);
        b.rewrite(program, args, |b, Node { op, .. }, args| {
            if let Op::Region(region) = op {
                return self.region(b, region, args, clock);
            }
            let results = b.apply_all(op.clone(), &Vec::from_iter(args.iter().map(|x| x.value)))?;
            let stamp = |value| {
                let is_float = b.dtype(value).is_float();
                let given = is_float.then(|| inherited(b, op, args, value)).transpose()?.flatten();
                self.stamp(b, op, value, given, clock)
            };
            results.into_iter().map(stamp).collect()
        })
    }

    /// Stamps the NaNs of `value`, which `op` gave: as `inherited` where that has a stamp.
    fn stamp(
        &mut self,
        b: &mut Builder,
        op: &Op,
        value: Value,
        inherited: Option<Value>,
        clock: &Clock,
    ) -> Result<Stamped> {
        if !b.dtype(value).is_float() || only_moves(op) {
            return Ok(Stamped { value, stamps: inherited });
        }
        let (site, ty) = (self.sites.len() as i64, b.ty(value).clone());
        ensure!(site < SITES, Limit, "debug_nans cannot follow more than {SITES} ops");
        let scale = integer(b, SITES)?;
        let time = b.binary(Binary::Mul, clock.now, scale)?;
        let own = offset(b, time, SITES - 1 - site)?;
        let own = b.broadcast(own, &ty.shape, &[])?;
        let stamps = inherited.map_or(Ok(own), |earlier| b.binary(Binary::Max, earlier, own))?;
        let (is_nan, none) = (b.compare(Compare::Ne, value, value)?, b.full_like(own, 0.0)?);
        let location = b.location().cloned();
        self.sites.push(Site { op: op.clone(), ty, location, loops: self.loops });
        Ok(Stamped { value, stamps: Some(b.select(is_nan, stamps, none)?) })
    }

    /// `program` on stamped values. The clock follows the first `params` of its parameters, and the
    /// first `results` of its results.
    fn closed(
        &mut self,
        program: &Program,
        (params, results): (usize, usize),
        role: Role,
        outer: &Clock,
    ) -> Result<Program> {
        let (mut b, types) = (Builder::new(), program.param_types());
        let declare = |b: &mut Builder, types: &[Type]| {
            let both = types.iter().flat_map(|ty| {
                [ty.clone()]
                    .into_iter()
                    .chain(ty.dtype.is_float().then(|| ty.with_dtype(DType::I64)))
            });
            b.params(both)
        };
        let leading = declare(&mut b, &types[..params]);
        let scalars = outer.values().into_iter().map(|_| Type::scalar(DType::I64));
        let mut clock = Clock::new(&b.params(scalars));
        let flat = [leading, declare(&mut b, &types[params..])].concat();
        let (args, around) = (unflatten(&b, &flat), self.loops);
        if let Role::Body(step) = role {
            clock.tick(&mut b, around, step)?;
            self.loops += 1;
        }
        let given = self.inline(&mut b, program, &args, &mut clock)?;
        self.loops = around;
        let clock = if matches!(role, Role::Test) { vec![] } else { clock.values() };
        Ok(b.finish(&[flatten(&given[..results]), clock, flatten(&given[results..])].concat()))
    }

    fn region(
        &mut self,
        b: &mut Builder,
        region: &Region,
        args: &[Stamped],
        clock: &mut Clock,
    ) -> Result<Vec<Stamped>> {
        let ends = |program: &Program| (program.params().len(), program.results().len());
        let width = |values: &[Stamped]| flatten(values).len();
        let (level, clock_width) = (self.loops, clock.values().len());
        // Where the clock goes among the operands, and how many flat results follow it.
        let (mut before, mut after) = (args.len(), 0);
        let region = match region {
            Region::Checkpoint(body) | Region::Custom { body, .. } => {
                return self.inline(b, body, args, clock);
            }
            Region::Scan(scan) => {
                let (start, step) =
                    if scan.reverse { (scan.length.clone(), -1) } else { (Dim::from(-1), 1) };
                let start = b.size(&start)?;
                clock.count(b, level, start)?;
                before = scan.captures + scan.carries;
                let body =
                    self.closed(&scan.body, (before, scan.carries), Role::Body(step), clock)?;
                let carries = width(&args[scan.captures..before]) + clock_width;
                after = body.results().len() - carries;
                Region::Scan(Scan {
                    body,
                    captures: width(&args[..scan.captures]),
                    carries,
                    ..scan.clone()
                })
            }
            Region::While { test, body } => {
                let start = integer(b, -1)?;
                clock.count(b, level, start)?;
                Region::While {
                    test: self.closed(test, ends(test), Role::Test, clock)?,
                    body: self.closed(body, ends(body), Role::Body(1), clock)?,
                }
            }
            Region::Switch(branches) => {
                let branch = |branch| self.closed(branch, ends(branch), Role::Once, clock);
                Region::Switch(branches.iter().map(branch).collect::<Result<_>>()?)
            }
            Region::Bind { symbol, body } => {
                let body = self.closed(body, ends(body), Role::Once, clock)?;
                Region::Bind { symbol: symbol.clone(), body }
            }
        };
        let operands =
            [flatten(&args[..before]), clock.values(), flatten(&args[before..])].concat();
        let mut results = b.apply_all(Op::Region(region), &operands)?;
        let end = results.len() - after;
        *clock = Clock::new(results.drain(end - clock_width..end).as_slice());
        Ok(unflatten(b, &results))
    }
}

/// Whether each element of the result is one of an operand, or zero.
fn only_moves(op: &Op) -> bool {
    matches!(op, Op::Layout(layout) if !matches!(layout, Layout::Overlap { .. }))
        || matches!(op, Op::Elementwise(Elementwise::Select) | Op::StopGradient)
        || matches!(op, Op::Gather { .. } | Op::Scatter { combine: None, .. })
}

/// For each element of the float `result`, the earliest stamp among those that `op` reads for it.
fn inherited(b: &mut Builder, op: &Op, args: &[Stamped], result: Value) -> Result<Option<Value>> {
    let operands: Vec<_> = args.iter().map(|x| x.stamps.unwrap_or(x.value)).collect();
    let (monoid, shape) = (Monoid::Max, b.shape(result));
    let stamps = match op {
        Op::Source(_) => return Ok(None),
        // Each result reads most of its operands, so all are blamed together.
        Op::Layout(Layout::Overlap { .. }) | Op::Factor(_) | Op::Hartley { .. } => {
            let first = earliest(b, args)?;
            b.broadcast(first, &shape, &[])
        }
        Op::Layout(_)
        | Op::Elementwise(Elementwise::Select)
        | Op::StopGradient
        | Op::Gather { .. } => b.apply(op.clone(), &operands),
        Op::Elementwise(_) => {
            let mut all = args.iter().filter_map(|x| x.stamps);
            let Some(first) = all.next() else { return Ok(None) };
            all.try_fold(first, |first, other| b.binary(Binary::Max, first, other))
        }
        Op::Reduce { axes, .. } => b.reduce(monoid, operands[0], axes),
        &Op::Cumulative { axis, reverse, .. } => {
            b.apply(Op::Cumulative { monoid, axis, reverse }, &operands)
        }
        &Op::Scatter { batch, combine } => {
            b.apply(Op::Scatter { batch, combine: combine.map(|_| monoid) }, &operands)
        }
        Op::Contract(contract) => through_product(b, contract, [operands[0], operands[1]], &shape),
        Op::Argsort | Op::Region(_) | Op::Check { .. } => {
            Err(error!(Internal, "{} gives no float of its own", op.name()))
        }
    };
    stamps.map(Some)
}

/// An element of a product reads one line of each operand.
fn through_product(
    b: &mut Builder,
    contract: &Contract,
    stamps: [Value; 2],
    shape: &[Dim],
) -> Result<Value> {
    let free = contract.free_axes(b.ty(stamps[0]).rank(), b.ty(stamps[1]).rank());
    let (batch, summed): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
        (contract.batch.iter().copied().unzip(), contract.summed.iter().copied().unzip());
    let mut side = |stamps, [batch, free, summed]: [Vec<usize>; 3], skipped: usize| {
        let (shared, kept) = (batch.len(), batch.len() + free.len());
        let lines = b.transpose(stamps, &[batch, free, summed].concat())?;
        let lines = b.reduce(Monoid::Max, lines, &Vec::from_iter(kept..b.ty(lines).rank()))?;
        let axes = Vec::from_iter((0..shared).chain(shared + skipped..kept + skipped));
        b.broadcast(lines, shape, &axes)
    };
    let skipped = free.0.len();
    let left = side(stamps[0], [batch.0, free.0, summed.0], 0)?;
    let right = side(stamps[1], [batch.1, free.1, summed.1], skipped)?;
    b.binary(Binary::Max, left, right)
}
