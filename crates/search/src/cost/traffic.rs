//! Memory traffic after fusion.
//!
//! Elementwise work and views pass values on in registers, so a value is stored only if it is a
//! result, comes from an op that cannot fuse, or feeds one. All the fused readers of a stored value
//! share one pass over it; every other reader makes its own.

use tensure_ir::op::{Layout, Source};
use tensure_ir::{Node, Op, Value};

use super::work::BYTE;
use super::{Cost, Model, Table, is_view};

/// A value of at most this many bytes stays in registers.
const REGISTER_BYTES: f64 = 256.0;

/// How a value is read, seen through views.
#[derive(Clone, Copy, Default)]
struct Demand {
    /// The runs of the busiest fused reader.
    fused: f64,
    /// The runs of all the other readers.
    separate: f64,
    /// Whether some reader needs it in memory.
    stored: bool,
}

impl Model<'_> {
    pub(super) fn traffic(&mut self, table: &impl Table, nodes: &[&Node], roots: &[Value]) -> Cost {
        let values = nodes.iter().flat_map(|node| node.results()).map(Value::index);
        let mut demands = vec![Demand::default(); values.max().map_or(0, |last| last + 1)];
        let mut cost = Cost::default();
        for &root in roots {
            demands[root.index()].stored = true;
            if is_view(&table.producer(root).op) && !is_reshape(&table.producer(root).op) {
                let bytes = self.volume(table.ty(root)) * table.ty(root).dtype.bytes() as f64;
                cost += moving(bytes).repeated(self.frame.runs);
                demands[root.index()] = Demand { fused: self.frame.runs, ..Demand::default() };
            }
        }
        for node in nodes.iter().rev() {
            let Some(result) = node.results().next() else { continue };
            let runs = self.facts(table, result).runs;
            let reading = if is_view(&node.op) {
                let demand = demands[result.index()];
                let repeats = self.volume(table.ty(result)) > self.volume(table.ty(node.args[0]));
                // A reader of a slice passes over that part only.
                let part = self.volume(table.ty(result)) / self.volume(table.ty(node.args[0]));
                let separate = demand.separate * part.min(1.0);
                Demand { stored: demand.stored || repeats, separate, ..demand }
            } else {
                node.results().for_each(|v| cost += self.keeping(table, v, demands[v.index()]));
                match node.op {
                    Op::Elementwise(_)
                    | Op::Layout(_)
                    | Op::Reduce { .. }
                    | Op::Cumulative { .. } => Demand { fused: runs, ..Demand::default() },
                    // A gather reads only what it gives, and a region's programs pay for themselves.
                    Op::Gather { .. } | Op::Scatter { .. } | Op::Region(_) => {
                        Demand { stored: true, ..Demand::default() }
                    }
                    _ => Demand { separate: runs, stored: true, fused: 0.0 },
                }
            };
            for arg in &node.args {
                let demand = &mut demands[arg.index()];
                demand.fused = demand.fused.max(reading.fused);
                demand.separate += reading.separate;
                demand.stored |= reading.stored;
            }
        }
        cost
    }

    /// The cost of writing `value`, if it is stored, and of reading it back.
    fn keeping(&mut self, table: &impl Table, value: Value, demand: Demand) -> Cost {
        let (node, runs) = (table.producer(value), self.facts(table, value).runs);
        let bytes = |elements: f64| moving(elements * table.ty(value).dtype.bytes() as f64);
        let is_hoisted = demand.fused > runs;
        let whole = self.distinct(table, value);
        let written = match &node.op {
            Op::Source(Source::Iota(_) | Source::Size(_)) => return Cost::default(),
            Op::Elementwise(_) | Op::Layout(Layout::Pad { .. }) | Op::Gather { .. }
                if !demand.stored && !is_hoisted =>
            {
                return Cost::default();
            }
            Op::Source(_) | Op::Region(_) => 0.0,
            // It updates its operand in place.
            Op::Scatter { .. } => self.volume(table.ty(node.args[1])),
            _ => whole,
        };
        let mut cost = bytes(written).repeated(runs);
        cost += bytes(whole).repeated(demand.fused + demand.separate);
        cost
    }
}

fn is_reshape(op: &Op) -> bool {
    matches!(op, Op::Layout(Layout::Reshape(_)) | Op::StopGradient)
}

fn moving(bytes: f64) -> Cost {
    Cost { flops: 0.0, bytes, time: if bytes > REGISTER_BYTES { BYTE * bytes } else { 0.0 } }
}
