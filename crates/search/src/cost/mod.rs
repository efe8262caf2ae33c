//! Estimates what a program costs on the native back end. Cost ranks programs; it never decides
//! whether they are equal.
//!
//! There are two views. [`Model::total`] sees a whole graph, so it knows what fuses and what is
//! stored. [`Model::price`] sees one node, so that prices add up during a search.

mod latency;
mod traffic;
mod work;

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul};

use tensure_ir::op::{Binary, Elementwise, Layout, Monoid, Region, Source};
use tensure_ir::{Builder, Dim, Node, Op, Program, Sizes, Type, Value};

pub(crate) use work::{Product, stream};

/// The share of its work on constants that one call bears: that work is done once, and a compiled
/// program is taken to run about a thousand times.
const ONCE: f64 = 1.0 / 1024.0;
/// The size of a symbol that has no typical value.
const USUAL_SIZE: f64 = 256.0;
/// The trips of a loop that does not count them.
pub const USUAL_TRIPS: f64 = 32.0;

/// What one call costs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// Scalar operations, a multiply-add being two. Work on constants is left out.
    pub flops: f64,
    /// Bytes read and written, after fusion. Work on constants is left out.
    pub bytes: f64,
    /// The figure that ranks, in units of one `f32` flop of a large matrix product.
    pub time: f64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.flops += other.flops;
        self.bytes += other.bytes;
        self.time += other.time;
    }
}

impl Cost {
    /// The cost of doing this `runs` times a call.
    fn repeated(self, runs: f64) -> Self {
        let counted = if runs <= ONCE { 0.0 } else { runs };
        Self { flops: self.flops * counted, bytes: self.bytes * counted, time: self.time * runs }
    }
}

/// Estimates one call of `program`, with its symbols at `sizes`.
pub fn estimate(program: &Program, sizes: &Sizes) -> Cost {
    Model::new(sizes, Frame::outermost(program)).program(program)
}

/// What some nodes add to a call.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Price {
    pub time: f64,
    /// How many of them compute something at each call.
    pub ops: f64,
}

impl Price {
    /// The price of one op that takes `time` on each of its `runs`.
    pub fn of_op(time: f64, runs: f64) -> Self {
        Self { time: time * runs, ops: if runs > ONCE { 1.0 } else { 0.0 } }
    }

    /// Whether the gain over `old` is more than the model's own error.
    pub fn is_well_below(self, old: Self) -> bool {
        self.time < 0.8 * old.time
    }

    /// Whether to take this for `old`. A small gain is believed only if an op goes with it.
    pub fn improves_on(self, old: Self) -> bool {
        self.is_well_below(old) || self.time < old.time && self.ops < old.ops
    }
}

impl Add for Price {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { time: self.time + other.time, ops: self.ops + other.ops }
    }
}

impl Mul<f64> for Price {
    type Output = Self;

    fn mul(self, share: f64) -> Self {
        Self { time: self.time * share, ops: self.ops * share }
    }
}

impl Sum for Price {
    fn sum<I: Iterator<Item = Self>>(prices: I) -> Self {
        prices.fold(Self::default(), Add::add)
    }
}

/// Where terms are looked up: a finished program, or the table of a proof.
pub(crate) trait Table {
    fn ty(&self, value: Value) -> &Type;
    fn producer(&self, value: Value) -> &Node;
}

macro_rules! tables {
    ($($table:ty),*) => {$(
        impl Table for $table {
            fn ty(&self, value: Value) -> &Type {
                <$table>::ty(self, value)
            }

            fn producer(&self, value: Value) -> &Node {
                <$table>::producer(self, value)
            }
        }
    )*};
}
tables!(Builder, Program);

/// How many times a call runs one program, and computes each of its parameters.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    runs: f64,
    params: Vec<f64>,
}

impl Frame {
    pub fn outermost(program: &Program) -> Self {
        Self::uniform(program, 1.0)
    }

    fn uniform(program: &Program, runs: f64) -> Self {
        Self { runs, params: vec![runs; program.params().len()] }
    }
}

/// What the back end will notice of a value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    /// How many times a call computes it, once hoisted as far as it goes.
    pub runs: f64,
    /// A bit for each axis along which it is not merely repeated.
    pub varying: u64,
}

impl Facts {
    pub fn is_constant(self) -> bool {
        self.runs <= ONCE
    }
}

/// The costs of one level of a program. All calls must pass the same table.
pub(crate) struct Model<'s> {
    sizes: &'s Sizes,
    frame: Frame,
    facts: Vec<Option<Facts>>,
}

impl<'s> Model<'s> {
    pub fn new(sizes: &'s Sizes, frame: Frame) -> Self {
        Self { sizes, frame, facts: vec![] }
    }

    pub fn size(&self, dim: &Dim) -> f64 {
        let known = dim.as_constant().or_else(|| {
            let mut sizes = self.sizes.clone();
            for symbol in dim.symbols() {
                sizes.entry(symbol).or_insert(Dim::from(USUAL_SIZE as i64));
            }
            dim.substitute(&sizes).as_constant()
        });
        known.map_or(USUAL_SIZE, |size| size.max(0) as f64)
    }

    pub fn volume(&self, ty: &Type) -> f64 {
        ty.shape.iter().map(|dim| self.size(dim)).product()
    }

    /// How many elements of `value` are not repeats.
    pub fn distinct(&mut self, table: &impl Table, value: Value) -> f64 {
        let varying = self.facts(table, value).varying;
        let axes = table.ty(value).shape.iter().enumerate();
        axes.filter(|(axis, _)| varying >> axis & 1 == 1).map(|(_, dim)| self.size(dim)).product()
    }

    pub fn facts(&mut self, table: &impl Table, value: Value) -> Facts {
        if let Some(&Some(facts)) = self.facts.get(value.index()) {
            return facts;
        }
        self.facts.resize(self.facts.len().max(value.index() + 1), None);
        let mut pending = vec![value];
        while let Some(&next) = pending.last() {
            let (node, waiting) = (table.producer(next), pending.len());
            pending.extend(node.args.iter().filter(|arg| self.facts[arg.index()].is_none()));
            if pending.len() == waiting {
                self.facts[next.index()] = Some(self.derive(table, node));
                pending.pop();
            }
        }
        self.facts(table, value)
    }

    fn derive(&mut self, table: &impl Table, node: &Node) -> Facts {
        let mut joined = Facts { runs: ONCE, varying: 0 };
        for &arg in &node.args {
            let Facts { runs, varying } = self.facts(table, arg);
            joined = Facts { runs: joined.runs.max(runs), varying: joined.varying | varying };
        }
        let varies = |axis: usize| joined.varying >> axis & 1;
        let dense = Facts { varying: u64::MAX, ..joined };
        match &node.op {
            Op::Source(Source::Param(at)) => Facts { runs: self.frame.params[*at], ..dense },
            Op::Region(_) => Facts { runs: self.frame.runs, ..dense },
            Op::Elementwise(_) | Op::StopGradient => joined,
            Op::Layout(Layout::Broadcast { axes, .. }) => {
                let moved = axes.iter().enumerate().map(|(from, to)| varies(from) << to);
                Facts { varying: moved.sum(), ..joined }
            }
            Op::Layout(Layout::Transpose(order)) => {
                let moved = order.iter().enumerate().map(|(to, &from)| varies(from) << to);
                Facts { varying: moved.sum(), ..joined }
            }
            _ => dense,
        }
    }

    /// What `node` adds to a call, on the assumption that it fuses with its neighbours. A region
    /// has no price, since no search trades one for something else.
    pub fn price(&mut self, table: &impl Table, node: &Node) -> Price {
        if matches!(node.op, Op::Region(_) | Op::Check { .. } | Op::Source(_)) {
            return Price::default();
        }
        let runs = self.facts(table, node.result()).runs;
        if is_view(&node.op) {
            // Just enough to prefer fewer views.
            return Price { time: runs * ONCE, ops: 0.0 };
        }
        Price::of_op(self.work(table, node).streamed, runs)
    }

    /// The cost of computing `roots` by `nodes`, which are in dependency order.
    pub fn total(&mut self, table: &impl Table, nodes: &[&Node], roots: &[Value]) -> Cost {
        let mut cost = self.traffic(table, nodes, roots);
        cost.time += self.waiting(table, nodes) * self.frame.runs;
        for node in nodes.iter().filter(|node| !is_view(&node.op)) {
            cost += match &node.op {
                Op::Source(_) | Op::Check { .. } => continue,
                Op::Region(region) => self.region(table, region, node),
                _ => {
                    let work = self.work(table, node);
                    let once = Cost { flops: work.flops, bytes: 0.0, time: work.fused };
                    once.repeated(self.facts(table, node.result()).runs)
                }
            };
        }
        cost
    }

    fn program(mut self, program: &Program) -> Cost {
        self.total(program, &program.nodes().iter().collect::<Vec<_>>(), program.results())
    }

    fn region(&mut self, table: &impl Table, region: &Region, node: &Node) -> Cost {
        let frame = self.frame_of(table, region, node);
        let sizes = self.sizes;
        let cost = |program: &Program| Model::new(sizes, frame.clone()).program(program);
        if let Region::Switch(branches) = region {
            // The branch that a guard keeps for emergencies does not count.
            let is_guard = is_guard(table, node, branches);
            let dearest = || branches.iter().map(cost).max_by(|a, b| a.time.total_cmp(&b.time));
            return if is_guard { Cost::default() } else { dearest().unwrap_or_default() };
        }
        let mut total = Cost::default();
        region.programs().into_iter().for_each(|program| total += cost(program));
        if let Region::Scan(scan) = region {
            total.time += self.carried(scan) * frame.runs;
        }
        total
    }

    /// The frame of the programs in `region`, which is the op of `node`.
    pub fn frame_of(&mut self, table: &impl Table, region: &Region, node: &Node) -> Frame {
        let (trips, captures) = match region {
            Region::Scan(scan) => (self.size(&scan.length).max(1.0), scan.captures),
            Region::While { body, .. } => (USUAL_TRIPS, node.args.len() - body.results().len()),
            Region::Switch(_)
            | Region::Checkpoint(_)
            | Region::Custom { .. }
            | Region::Bind { .. } => (1.0, 0),
        };
        // Nested loops could otherwise count past the largest float.
        let runs = (self.frame.runs * trips).min(1e100);
        let mut frame = Frame::uniform(region.programs()[0], runs);
        for (param, &arg) in frame.params.iter_mut().zip(&node.args[..captures]) {
            *param = self.facts(table, arg).runs;
        }
        frame
    }
}

/// Whether the op is index arithmetic and no work.
pub(crate) fn is_view(op: &Op) -> bool {
    match op {
        Op::Layout(Layout::Pad { .. } | Layout::Concat(_) | Layout::Overlap { .. }) => false,
        op => matches!(op, Op::Layout(_) | Op::StopGradient),
    }
}

/// Whether the `switch` is `cond(all(tests), new, old)`: its index comes from `all` reductions, and
/// the branch for when they hold only hands on what was computed before it.
fn is_guard(table: &impl Table, switch: &Node, branches: &[Program]) -> bool {
    let [_, passed] = branches else { return false };
    let hands_on = passed.nodes().len() == passed.params().len()
        && passed.results().iter().enumerate().all(|(position, result)| {
            let operand = || table.producer(switch.args[1 + position]);
            result.index() == position && !matches!(operand().op, Op::Source(_))
        });
    let mut test = table.producer(switch.args[0]);
    while let Op::Elementwise(Elementwise::Cast(_) | Elementwise::Binary(Binary::And)) = test.op {
        test = table.producer(test.args[test.args.len() - 1]);
    }
    hands_on && matches!(test.op, Op::Reduce { monoid: Monoid::Min, .. })
}
