//! The time that a chain of small ops spends waiting, each for the one before it.
//!
//! The processor overlaps a short chain with other work. A long one it cannot, whether a loop
//! carries it or it is written out, and that is what chunking a recurrence saves.

use tensure_ir::op::Scan;
use tensure_ir::{Node, Op, Value};

use super::{Model, Table};

/// The wait for one multiply-add, during which every core is idle.
const STEP: f64 = 1024.0;
/// How much longer a chain takes written out, since each of its instructions is fetched anew.
const WRITTEN_OUT: f64 = 1.25;
/// An op on more elements has independent work to do meanwhile.
const MOST_ELEMENTS: f64 = 256.0;
/// The fewest elementwise ops in a recurrence that is too long to overlap. A chain of products
/// alone is ranked by its work.
const LEAST_OPS: usize = 24;

#[derive(Clone, Copy, Default)]
struct Chain {
    ops: usize,
    time: f64,
}

impl Model<'_> {
    /// The wait along the longest chain among `nodes`, in one run.
    pub(super) fn waiting(&mut self, table: &impl Table, nodes: &[&Node]) -> f64 {
        if nodes.len() < LEAST_OPS {
            return 0.0;
        }
        let is_per_call = |node: &&Node| {
            node.results().next().is_some_and(|result| !self.facts(table, result).is_constant())
        };
        let nodes: Vec<_> = nodes.iter().copied().filter(is_per_call).collect();
        let chains = self.chains(table, &nodes, |_| true).into_iter().flatten();
        let long = chains.filter(|chain| chain.ops >= LEAST_OPS);
        WRITTEN_OUT * long.map(|chain| chain.time).fold(0.0, f64::max)
    }

    /// The wait from the carries of one trip to those of the next.
    pub(super) fn carried(&self, scan: &Scan) -> f64 {
        let (body, carries) = (&scan.body, scan.captures..scan.captures + scan.carries);
        let nodes: Vec<_> = body.nodes().iter().collect();
        let chains = self.chains(body, &nodes, |source| carries.contains(&source.index()));
        let nexts = body.results()[..scan.carries].iter().filter_map(|next| chains[next.index()]);
        nexts.map(|chain| chain.time).fold(0.0, f64::max)
    }

    /// The longest chain to each value from a source that `starts` one, by [`Value::index`].
    fn chains(
        &self,
        table: &impl Table,
        nodes: &[&Node],
        starts: impl Fn(Value) -> bool,
    ) -> Vec<Option<Chain>> {
        let last = nodes.iter().flat_map(|node| node.results()).max();
        let mut chains = vec![None::<Chain>; last.map_or(0, |last| last.index() + 1)];
        for node in nodes.iter().filter(|node| node.results().len() > 0) {
            let before = node.args.iter().filter_map(|arg| *chains.get(arg.index())?);
            let before = before.max_by(|a, b| a.time.total_cmp(&b.time));
            let time = self.wait(table, node);
            let chain = match before {
                Some(before) => Some(Chain {
                    ops: before.ops
                        + usize::from(time > 0.0 && matches!(node.op, Op::Elementwise(_))),
                    time: before.time + time,
                }),
                None => (node.args.is_empty() && starts(node.result())).then(Chain::default),
            };
            node.results().for_each(|result| chains[result.index()] = chain);
        }
        chains
    }

    fn wait(&self, table: &impl Table, node: &Node) -> f64 {
        let is_small = || self.volume(table.ty(node.result())) <= MOST_ELEMENTS;
        match &node.op {
            // A product and a sum are usually one instruction.
            Op::Elementwise(_) if is_small() => STEP / 2.0,
            // Its terms are added nearly in turn, after its operand has been spread over the lanes.
            Op::Contract(axes) if is_small() => {
                let shape = &table.ty(node.args[0]).shape;
                let terms: f64 = axes.summed.iter().map(|pair| self.size(&shape[pair.0])).product();
                STEP * (terms.min(MOST_ELEMENTS) / 2.0 + 2.0)
            }
            _ => 0.0,
        }
    }
}
