//! The transpose of a linear scan: a scan the other way, which also carries the running cotangents
//! of the captures.
//!
//! The masks of the captures' and inputs' cotangents leave the loop with them. A second derivative
//! needs that even of a `where` within one trip, since the first moved its slopes out of the loop.

use tensure_ir::op::{Region, Scan, Source};
use tensure_ir::{Builder, DType, Node, Op, Result, Type, Value};

use super::region::relabel;
use super::{Cotangent, Operand, Pass, transpose};
use crate::contraction::Labels;
use crate::subprogram::{footprint, nested};

/// One trip of a reversed loop, and the contractions that it leaves for afterwards.
///
/// The cotangent of a captured matrix is a sum of thin products, one for each trip. One contraction
/// over the stacked factors does the same work without rewriting the matrix each time.
#[derive(Default)]
pub(crate) struct Trip {
    /// How many of the body's parameters are captures.
    captures: usize,
    /// The bytes that each trip may still stack: at first, as many as the forward loop did.
    allowance: u64,
    deferred: Vec<Product>,
}

struct Product {
    capture: usize,
    labels: Labels,
    /// The cotangent and the known operand.
    factors: [Value; 2],
}

impl Trip {
    /// Takes on the contraction of `factors` that is a cotangent of `linear`, if that pays.
    pub(super) fn defer(
        &mut self,
        b: &Builder,
        linear: Value,
        labels: &Labels,
        factors: [Value; 2],
    ) -> bool {
        let is_new = |value| self.deferred.iter().all(|product| product.factors[0] != value);
        let price = if is_new(factors[0]) { footprint(b.ty(factors[0])) } else { 0 };
        if linear.index() >= self.captures || price > self.allowance {
            return false;
        }
        self.allowance -= price;
        self.deferred.push(Product { capture: linear.index(), labels: labels.clone(), factors });
        true
    }
}

/// The operands of the reversed scan, in the order in which its body takes them.
struct Signature {
    body: Builder,
    operands: Vec<Value>,
}

impl Signature {
    fn whole(&mut self, b: &Builder, operand: Value) -> Value {
        self.operands.push(operand);
        self.body.params([b.ty(operand).clone()])[0]
    }

    /// The position of `value` among the body's parameters, if it is one.
    fn position(&self, value: Value) -> Option<usize> {
        let Op::Source(Source::Param(at)) = self.body.producer(value).op else { return None };
        Some(at)
    }

    fn sliced(&mut self, b: &Builder, operand: Value) -> Value {
        self.operands.push(operand);
        self.body.params([Type::new(b.dtype(operand), &b.ty(operand).shape[1..])])[0]
    }
}

impl Pass<'_> {
    pub(super) fn scan(
        &mut self,
        b: &mut Builder,
        node: &Node,
        scan: &Scan,
        seeds: &[Option<Cotangent>],
    ) -> Result<()> {
        let (args, first_input) = (&node.args, scan.captures + scan.carries);
        let types = scan.body.param_types();
        let mut new = Signature { body: nested(b), operands: vec![] };
        let mut operands = vec![Operand::Linear(None); args.len()];
        let (known, summed): (Vec<_>, Vec<_>) =
            (0..scan.captures).partition(|&at| self.known(args[at]).is_some());
        for at in known {
            operands[at] = Operand::Known(new.whole(b, self.coefficients(node, &[args[at]])?[0]));
        }
        let captures = new.operands.len();
        let mut carried_masks = vec![None; args.len()];
        for &at in &summed {
            let running = match self.operand(b, args[at])? {
                Operand::Linear(Some(running)) => running,
                _ => Cotangent {
                    applied: Some(b.full(&types[at].with_dtype(DType::Bool), 0.0)?),
                    ..Cotangent::new(b.full(&types[at], 0.0)?)
                },
            };
            let running = relabel(running, |value| new.whole(b, value));
            (operands[at], carried_masks[at]) = (Operand::Linear(Some(running)), running.applied);
        }
        let mut inner_seeds = vec![];
        for (seed, ty) in seeds.iter().zip(&types[scan.captures..first_input]) {
            let last = Cotangent::or_zeros(b, *seed, ty)?;
            inner_seeds.push(Some(Cotangent::new(new.whole(b, last))));
        }
        let first_sliced = new.operands.len();
        let mut trip = Trip { captures: scan.captures, ..Trip::default() };
        for at in first_input..args.len() {
            if let Some(stack) = self.known(args[at]) {
                operands[at] = Operand::Known(new.sliced(b, stack));
                trip.allowance = trip.allowance.saturating_add(footprint(&types[at]));
            }
        }
        for seed in &seeds[scan.carries..] {
            inner_seeds.push(seed.map(|ct| relabel(ct, |stack| new.sliced(b, stack))));
        }

        let body = &mut new.body;
        let cotangents =
            transpose(body, &scan.body, &operands, &inner_seeds, Some(&mut trip))?.cotangents;
        let inputs = (first_input..args.len()).filter(|&at| cotangents[at].is_some());
        let (mut results, mut targets) = (vec![], vec![]);
        for at in summed.into_iter().chain(scan.captures..first_input).chain(inputs) {
            let has_room = at >= first_input || carried_masks[at].is_some();
            let mask = cotangents[at].filter(|_| has_room).map(|ct| ct.mask(body));
            let mask = mask.transpose()?.flatten();
            targets.push((at, results.len(), mask.is_some()));
            results.push(Cotangent::or_zeros(body, cotangents[at], &types[at])?);
            // A carried mask that the trip has lost is handed on, and nothing reads it.
            results.extend(mask.or(carried_masks[at]));
        }
        let first_factor = results.len();

        // A carry that no trip adds to ends as it began. A factor may be stacked already.
        let carries = first_sliced - captures;
        let mut origins: Vec<_> = (0..results.len()).map(Origin::Result).collect();
        for at in (0..carries).filter(|&at| new.position(results[at]) == Some(captures + at)) {
            origins[at] = Origin::Operand(captures + at);
        }
        for factor in trip.deferred.iter().flat_map(|product| product.factors) {
            origins.push(match new.position(factor) {
                Some(at) if at >= first_sliced => Origin::Operand(at),
                _ => Origin::Result(output(&mut results, carries, factor)),
            });
        }

        let (body, length) = (new.body.finish(&results), scan.length.clone());
        let reversed = Scan { body, length, captures, carries, reverse: !scan.reverse };
        let results = b.apply_all(Op::Region(Region::Scan(reversed)), &new.operands)?;
        let find = |origin| match origin {
            Origin::Operand(at) => new.operands[at],
            Origin::Result(at) => results[at],
        };
        let found: Vec<_> = origins.into_iter().map(find).collect();
        let (sums, factors) = found.split_at(first_factor);
        for (at, result, is_masked) in targets {
            let applied = is_masked.then(|| sums[result + 1]);
            self.add(b, args[at], Cotangent { applied, ..Cotangent::new(sums[result]) })?;
        }
        for (product, pair) in trip.deferred.into_iter().zip(factors.chunks(2)) {
            let labels = product.labels.with_leading_axis([true; 2], false);
            let sum = labels.apply(b, [pair[0], pair[1]])?;
            self.add(b, args[product.capture], Cotangent::new(sum))?;
        }
        Ok(())
    }
}

/// Where a value is found once the reversed scan has run.
enum Origin {
    Operand(usize),
    Result(usize),
}

/// The position of `value` among the outputs, which follow the carries; it is added if need be.
fn output(results: &mut Vec<Value>, carries: usize, value: Value) -> usize {
    (carries..results.len()).find(|&at| results[at] == value).unwrap_or_else(|| {
        results.push(value);
        results.len() - 1
    })
}
