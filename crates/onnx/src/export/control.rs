//! Loops and branches. Every loop is a `Loop`, since a `Scan` may not be empty.

use tensure_ir::op::{Region, Scan};
use tensure_ir::{DType, Dim, Program, Type};

use super::graph::{Attribute, Call, Graph};
use super::walk::inline;
use super::wire::Wire;

/// What one trip of a loop gives.
struct Trip<'g> {
    /// Whether to go on.
    proceed: Option<Wire<'g>>,
    /// The next carries, and then a row of each stacked output.
    results: Vec<Wire<'g>>,
}

impl Graph {
    /// Runs `body` on the trip's number and the carries, `count` times at most and while `proceed`.
    fn repeat<'g>(
        &'g self,
        count: Option<&Dim>,
        proceed: Option<Wire<'g>>,
        carries: &[Wire<'g>],
        body: impl FnOnce(Wire<'g>, &[Wire<'g>]) -> Trip<'g>,
    ) -> Vec<Wire<'g>> {
        let mut inputs =
            vec![count.map(|count| self.scalar(count).id), proceed.map(|wire| wire.id)];
        inputs.extend(carries.iter().map(|carry| Some(carry.id)));
        let mut results: Vec<_> = carries.iter().map(|carry| carry.ty()).collect();
        let params = [&[DType::I64, DType::Bool].map(Type::scalar)[..], &results].concat();
        let body = self.body(false, params, |params| {
            let mut trip = body(params[0], &params[2..]);
            // A loop that only checks still needs an output.
            trip.results.extend(trip.results.is_empty().then_some(params[0]));
            for row in &trip.results[carries.len()..] {
                results.push(Type::new(
                    row.dtype(),
                    count.into_iter().cloned().chain(row.shape()).collect::<Vec<_>>(),
                ));
            }
            [vec![trip.proceed.unwrap_or(params[1])], trip.results].concat()
        });
        self.place(
            Call { op: "Loop", inputs, attributes: vec![("body", Attribute::Body(body))], results },
            None,
        )
    }

    /// Runs `step` on the carries and a row of each input. It gives the next carries, and then a
    /// row of each output.
    pub fn scan<'g>(
        &'g self,
        length: &Dim,
        reverse: bool,
        carries: &[Wire<'g>],
        inputs: &[Wire<'g>],
        step: impl FnOnce(&[Wire<'g>], &[Wire<'g>]) -> Vec<Wire<'g>>,
    ) -> Vec<Wire<'g>> {
        let mut results = self.repeat(Some(length), None, carries, |trip, carries| {
            let index = if reverse { self.scalar(&(length - 1)) - trip } else { trip };
            let rows: Vec<_> = inputs.iter().map(|input| input.take(0, index)).collect();
            Trip { proceed: None, results: step(carries, &rows) }
        });
        for output in &mut results[carries.len()..] {
            // Without a trip, a runtime cannot know the shape of a row.
            if !length.at_least(1) {
                *output = output.reshape_exactly(&output.shape());
            }
            if reverse {
                *output = output.reverse(0);
            }
        }
        results
    }

    /// Applies `step` to the trip's number and the state, `count` times.
    pub fn iterate<'g, const N: usize>(
        &'g self,
        count: &Dim,
        state: [Wire<'g>; N],
        step: impl FnOnce(Wire<'g>, [Wire<'g>; N]) -> [Wire<'g>; N],
    ) -> [Wire<'g>; N] {
        let array = |wires: &[Wire<'g>]| std::array::from_fn(|i| wires[i]);
        array(&self.repeat(Some(count), None, &state, |trip, state| Trip {
            proceed: None,
            results: step(trip, array(state)).into(),
        }))
    }

    /// Applies `step` to the state for as long as `test` holds of it.
    pub fn until<'g>(
        &'g self,
        state: &[Wire<'g>],
        test: impl Fn(&[Wire<'g>]) -> Wire<'g>,
        step: impl FnOnce(&[Wire<'g>]) -> Vec<Wire<'g>>,
    ) -> Vec<Wire<'g>> {
        let mut results = self.repeat(None, Some(test(state)), state, |_, state| {
            let results = step(state);
            Trip { proceed: Some(test(&results)), results }
        });
        results.truncate(state.len());
        results
    }

    /// Runs `branch(true)` or `branch(false)`.
    pub fn branch<'g>(
        &'g self,
        condition: Wire<'g>,
        branch: &dyn Fn(bool) -> Vec<Wire<'g>>,
    ) -> Vec<Wire<'g>> {
        let mut results = vec![];
        let attributes = [("then_branch", true), ("else_branch", false)].map(|(name, holds)| {
            let body = self.body(true, vec![], |_| {
                let mut outputs = branch(holds);
                outputs.extend(outputs.is_empty().then_some(condition));
                results = outputs.iter().map(|output| output.ty()).collect();
                outputs
            });
            (name, Attribute::Body(body))
        });
        self.place(
            Call {
                op: "If",
                inputs: vec![Some(condition.id)],
                attributes: attributes.into(),
                results,
            },
            None,
        )
    }
}

impl Wire<'_> {
    /// `self` if the sum of `witness` is finite. Only otherwise is `general` computed, from `source`.
    pub fn unless_infinite(self, witness: Self, source: Self, general: Self) -> Self {
        let total = witness.reduce("ReduceSum", &(0..witness.rank()).collect::<Vec<_>>());
        let general = general.expand(&self.shape());
        let choice = |is_finite| {
            vec![if is_finite { self } else { self.graph.replay(source.id, general.id) }]
        };
        self.graph.branch(total.abs().lt(f64::INFINITY), &choice)[0]
    }
}

/// The results of `region`, and perhaps one more.
pub(super) fn region<'g>(graph: &'g Graph, region: &Region, args: &[Wire<'g>]) -> Vec<Wire<'g>> {
    match region {
        Region::Scan(Scan { body, length, captures, carries, reverse }) => {
            let (captures, rest) = args.split_at(*captures);
            let (carries, inputs) = rest.split_at(*carries);
            graph.scan(length, *reverse, carries, inputs, |carries, rows| {
                inline(graph, body, &[captures, carries, rows].concat())
            })
        }
        Region::While { test, body } => {
            let (captures, carries) = args.split_at(args.len() - body.results().len());
            let run = |program, carries: &[Wire<'g>]| {
                inline(graph, program, &[captures, carries].concat())
            };
            graph.until(carries, |carries| run(test, carries)[0], |carries| run(body, carries))
        }
        Region::Switch(branches) => switch(args[0], 0, branches, &args[1..]),
        Region::Checkpoint(body) | Region::Custom { body, .. } => inline(graph, body, args),
        Region::Bind { symbol, body } => {
            let hidden = graph.bind(symbol, Some(args[0].max(1).insert_axis(0).id));
            graph.admit(body);
            let results = inline(graph, body, &args[1..]);
            graph.bind(symbol, hidden);
            results
        }
    }
}

/// Bisects `branches`, which are numbered from `first`. That also clamps the index.
fn switch<'g>(
    index: Wire<'g>,
    first: usize,
    branches: &[Program],
    args: &[Wire<'g>],
) -> Vec<Wire<'g>> {
    if let [only] = branches {
        return inline(index.graph, only, args);
    }
    let (low, high) = branches.split_at(branches.len() / 2);
    let middle = first + low.len();
    let flag = index.behind(&["Cast"]).filter(|flag| flag.dtype() == DType::Bool && middle == 1);
    index.graph.branch(flag.unwrap_or_else(|| index.ge(middle as i128)), &|is_high| {
        if is_high { switch(index, middle, high, args) } else { switch(index, first, low, args) }
    })
}
