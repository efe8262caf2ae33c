//! Batching of regions.
//!
//! When lanes disagree about what to run, every lane runs it, but only ever on operands that some
//! lane really has: an idle lane repeats the work of a busy one, or its own last trip. So no check
//! fails, no loop spins and no slope is infinite that would not be so without batching.

use std::collections::BTreeSet;

use tensure_ir::op::{Compare, Monoid, Region, Rule, RuleKind, Scan};
use tensure_ir::{Builder, DType, Dim, Node, Op, Program, Result, Sizes, Symbol, Value, error};

use super::{Batch, Lanes, from_front, to_front, values};
use crate::dependence::{dependent, settle, through, while_carries};
use crate::lean::Lean;
use crate::subprogram::{
    collect_symbols, flagged, fresh_symbol, is_small_part, stacked, trace, types_of,
};

fn marks(lanes: &[Lanes]) -> Vec<bool> {
    lanes.iter().map(|lanes| lanes.batched).collect()
}

fn marked(values: &[Value], marks: &[bool]) -> Vec<Lanes> {
    values.iter().zip(marks).map(|(&value, &batched)| Lanes { value, batched }).collect()
}

/// `then` in the lanes where `flags` holds, and `otherwise` in the rest.
fn by_lane(b: &mut Builder, flags: Value, then: Value, otherwise: Value) -> Result<Value> {
    let flags = b.broadcast(flags, &b.shape(then), &[0])?;
    b.select(flags, then, otherwise)
}

impl Batch<'_> {
    pub(super) fn region(
        self,
        b: &mut Builder,
        region: &Region,
        args: &[Lanes],
    ) -> Result<Vec<Lanes>> {
        let mut inputs = marks(args);
        let outputs = through(region, &inputs);
        if self.size.at_least(1) && selects_patched_carries(region, &inputs) {
            let each = self.lane_by_lane(b, region, args)?;
            let first = b.size(&Dim::ZERO)?;
            let narrow = |(lanes, batched): (Lanes, bool)| match batched {
                true => Ok(lanes),
                false => {
                    let value = b.apply(Op::Gather { batch: 0 }, &[lanes.value, first])?;
                    Ok(Lanes { value, batched })
                }
            };
            return each.into_iter().zip(outputs).map(narrow).collect();
        }
        let batched = match region {
            Region::Scan(scan) => return self.scan(b, scan, args),
            Region::While { test, body } => {
                settle(body, &mut inputs, while_carries(body));
                if dependent(test, &inputs)[0] {
                    return self.uneven_while(b, test, body, args);
                }
                let test = self.program(test, &inputs, &[false])?;
                Region::While { test, body: self.program(body, &inputs, &outputs)? }
            }
            Region::Switch(branches) if inputs[0] => return self.uneven_switch(b, branches, args),
            Region::Switch(branches) => {
                let branches = branches.iter().map(|p| self.program(p, &inputs[1..], &outputs));
                Region::Switch(branches.collect::<Result<_>>()?)
            }
            Region::Checkpoint(body) => Region::Checkpoint(self.program(body, &inputs, &outputs)?),
            Region::Custom { body, captures, rule } => Region::Custom {
                body: self.program(body, &inputs, &outputs)?,
                captures: *captures,
                rule: self.rule(rule, *captures, &inputs, &outputs),
            },
            Region::Bind { .. } if inputs[0] => return self.lane_by_lane(b, region, args),
            Region::Bind { symbol, body } => {
                let (symbol, body) = self.rebind(symbol, body)?;
                Region::Bind { symbol, body: self.program(&body, &inputs[1..], &outputs)? }
            }
        };
        let operands = self.widen(b, args, &inputs)?;
        Ok(marked(&b.apply_all(Op::Region(batched), &operands)?, &outputs))
    }

    /// The values, with a leading axis on each that is marked.
    fn widen(self, b: &mut Builder, lanes: &[Lanes], marks: &[bool]) -> Result<Vec<Value>> {
        let widen = |(&lanes, &mark): (&Lanes, &bool)| match mark {
            true => self.spread(b, lanes),
            false => Ok(lanes.value),
        };
        lanes.iter().zip(marks).map(widen).collect()
    }

    /// `program`, with a leading axis on the marked parameters and results.
    fn program(self, program: &Program, inputs: &[bool], outputs: &[bool]) -> Result<Program> {
        let axes = |marks: &[bool]| marks.iter().map(|mark| mark.then_some(0)).collect::<Vec<_>>();
        super::batch(program, self.size, &axes(inputs), &axes(outputs))
    }

    fn scan(self, b: &mut Builder, scan: &Scan, args: &[Lanes]) -> Result<Vec<Lanes>> {
        let (mut inputs, first_input) = (marks(args), scan.captures + scan.carries);
        let outputs = settle(&scan.body, &mut inputs, scan.captures..first_input);
        let body = self.program(&scan.body, &inputs, &outputs)?;
        let mut operands = self.widen(b, args, &inputs)?;
        for at in (first_input..args.len()).filter(|&at| inputs[at]) {
            operands[at] = from_front(b, operands[at], 1)?;
        }
        let batched = Op::Region(Region::Scan(Scan { body, ..scan.clone() }));
        let mut results = b.apply_all(batched, &operands)?;
        for at in (scan.carries..results.len()).filter(|&at| outputs[at]) {
            results[at] = to_front(b, results[at], 1)?;
        }
        Ok(marked(&results, &outputs))
    }

    fn rule(self, rule: &Rule, captures: usize, inputs: &[bool], outputs: &[bool]) -> Rule {
        let (size, kind) = (self.size.clone(), rule.kind());
        let (inputs, outputs) = (inputs.to_vec(), outputs.to_vec());
        rule.map(move |program| {
            let (batch, operands) = (Batch { size: &size }, &inputs[captures..]);
            match kind {
                RuleKind::Jvp => {
                    batch.program(program, &[&inputs, operands].concat(), &outputs.repeat(2))
                }
                RuleKind::Vjp => {
                    let all = vec![true; outputs.len() + operands.len()];
                    let each = batch.program(program, &[&inputs[..], &outputs].concat(), &all)?;
                    trace(&Builder::new(), each.param_types(), |b, params| {
                        let mut results = b.inline(&each, params)?;
                        // All the lanes add to the cotangent of an operand that they share.
                        for (ct, _) in
                            results[outputs.len()..].iter_mut().zip(operands).filter(|pair| !pair.1)
                        {
                            *ct = b.summed(*ct, &[0])?;
                        }
                        Ok(results)
                    })
                }
                RuleKind::Transpose => {
                    Err(error!(Unsupported, "a transpose rule cannot be batched"))
                }
            }
        })
    }

    /// Renames a bound symbol if the batch size has one of the same name.
    fn rebind(self, symbol: &Symbol, body: &Program) -> Result<(Symbol, Program)> {
        let mut taken = BTreeSet::new();
        self.size.collect_symbols(&mut taken);
        if !taken.contains(symbol) {
            return Ok((symbol.clone(), body.clone()));
        }
        collect_symbols(body, &mut taken);
        let fresh = fresh_symbol(&taken);
        let renaming = Sizes::from([(symbol.clone(), Dim::symbol(fresh.clone()))]);
        Ok((fresh, body.specialize(&renaming)?))
    }

    /// A loop over the lanes, for a region that they cannot run together at a fair price.
    fn lane_by_lane(self, b: &mut Builder, region: &Region, args: &[Lanes]) -> Result<Vec<Lanes>> {
        let inputs = marks(args);
        let (shared, each) = (flagged(args, &inputs, false), flagged(args, &inputs, true));
        let operands = values(&[&shared[..], &each].concat());
        let mut types = types_of(b, &operands);
        types[shared.len()..].iter_mut().for_each(|ty| drop(ty.shape.remove(0)));
        let body = trace(b, types, |b, params| {
            let mut groups = [params[..shared.len()].iter(), params[shared.len()..].iter()];
            let ordered = inputs.iter().filter_map(|&mark| groups[usize::from(mark)].next());
            b.apply_all(Op::Region(region.clone()), &ordered.copied().collect::<Vec<_>>())
        })?;
        let length = self.size.clone();
        let scan = Scan { body, length, captures: shared.len(), carries: 0, reverse: false };
        let results = b.apply_all(Op::Region(Region::Scan(scan)), &operands)?;
        Ok(results.into_iter().map(Lanes::each).collect())
    }

    /// Gives the lanes that are not `busy` the operands of the first that is, as constants.
    fn stand_in(self, b: &mut Builder, busy: Value, args: &[Lanes]) -> Result<Vec<Lanes>> {
        let model = self.first(b, busy)?;
        let replace = |arg: &Lanes| {
            if !arg.batched {
                return Ok(*arg);
            }
            let constant = b.detached(arg.value)?;
            let copied = b.apply(Op::Gather { batch: 0 }, &[constant, model])?;
            let copies = b.repeated(copied, self.size)?;
            by_lane(b, busy, arg.value, copies).map(Lanes::each)
        };
        args.iter().map(replace).collect()
    }

    /// Runs every branch that some lane takes, and selects.
    fn uneven_switch(
        self,
        b: &mut Builder,
        branches: &[Program],
        args: &[Lanes],
    ) -> Result<Vec<Lanes>> {
        let (index, operands) = (args[0].value, &args[1..]);
        let mut chosen: Vec<Value> = vec![];
        for (number, branch) in branches.iter().enumerate() {
            // The index is clamped, so the outer branches take all that lies beyond them.
            let bound = b.full_like(index, number as f64)?;
            let taken = match (number == 0, number + 1 == branches.len()) {
                (true, true) => b.full(&b.ty(index).with_dtype(DType::Bool), 1.0)?,
                (true, false) => b.compare(Compare::Le, index, bound)?,
                (false, true) => b.compare(Compare::Ge, index, bound)?,
                (false, false) => b.compare(Compare::Eq, index, bound)?,
            };
            let results = match is_harmless(branch) {
                true => self.inline(b, branch, operands).and_then(|y| self.spread_all(b, &y))?,
                false => self.guarded(b, branch, taken, operands)?,
            };
            let select = |(at, result)| match chosen.get(at) {
                Some(&earlier) => by_lane(b, taken, result, earlier),
                None => Ok(result),
            };
            chosen = results.into_iter().enumerate().map(select).collect::<Result<_>>()?;
        }
        Ok(chosen.into_iter().map(Lanes::each).collect())
    }

    /// The results of `branch` in the lanes that are `busy`. It does not run if there are none.
    fn guarded(
        self,
        b: &mut Builder,
        branch: &Program,
        busy: Value,
        args: &[Lanes],
    ) -> Result<Vec<Value>> {
        let operands = [vec![busy], values(args)].concat();
        let idle = trace(b, types_of(b, &operands), |b, _| {
            branch.result_types().iter().map(|ty| b.full(&stacked(ty, self.size), 0.0)).collect()
        })?;
        let working = trace(b, types_of(b, &operands), |b, params| {
            let args = self.stand_in(b, params[0], &marked(&params[1..], &marks(args)))?;
            self.inline(b, branch, &args).and_then(|results| self.spread_all(b, &results))
        })?;
        let index = b.summed(busy, &[0]).and_then(|any| b.cast(any, DType::I64))?;
        b.apply_all(
            Op::Region(Region::Switch(vec![idle, working])),
            &[vec![index], operands].concat(),
        )
    }

    /// Loops until every lane is done. The carries are what each lane's next trip starts from, what
    /// its last trip gave, and whether any lane goes on; a lane that is done repeats its last trip.
    fn uneven_while(
        self,
        b: &mut Builder,
        test: &Program,
        body: &Program,
        args: &[Lanes],
    ) -> Result<Vec<Lanes>> {
        let carries = while_carries(body);
        let mut inputs = marks(args);
        inputs[carries.clone()].fill(true);
        let args = marked(&self.widen(b, args, &inputs)?, &inputs);
        let entered = self.inline(b, test, &args).and_then(|flags| self.spread(b, flags[0]))?;
        let starts = values(&self.stand_in(b, entered, &args)?);
        let operands = [&starts, &starts[carries.clone()], &[b.summed(entered, &[0])?]].concat();

        let types = types_of(b, &operands);
        let goes_on = trace(b, types.clone(), |_, params| Ok(params[params.len() - 1..].to_vec()))?;
        let trip = trace(b, types, |b, params| {
            let mut state = marked(&params[..args.len()], &inputs);
            let next = self.inline(b, body, &state).and_then(|next| self.spread_all(b, &next))?;
            state[carries.clone()].iter_mut().zip(&next).for_each(|(carry, &x)| carry.value = x);
            let busy = self.inline(b, test, &state).and_then(|flags| self.spread(b, flags[0]))?;
            let advance = |(&next, &start)| by_lane(b, busy, next, start);
            let starts = next.iter().zip(&params[carries.clone()]).map(advance);
            let starts = starts.collect::<Result<Vec<_>>>()?;
            Ok([starts, next, vec![b.summed(busy, &[0])?]].concat())
        })?;
        let results =
            b.apply_all(Op::Region(Region::While { test: goes_on, body: trip }), &operands)?;
        let pairs = results[carries.len()..].iter().zip(&args[carries]);
        pairs
            .map(|(&last, first)| by_lane(b, entered, last, first.value).map(Lanes::each))
            .collect()
    }
}

/// Whether `region` is a loop that updates a few elements of a large array, and whose lanes may go
/// different ways. Run together, they would select the whole array in every trip.
fn selects_patched_carries(region: &Region, inputs: &[bool]) -> bool {
    let (body, is_uneven) = match region {
        Region::Scan(scan) => (&scan.body, false),
        Region::While { test, body } => {
            let mut inputs = inputs.to_vec();
            settle(body, &mut inputs, while_carries(body));
            (body, dependent(test, &inputs)[0])
        }
        Region::Switch(_) | Region::Checkpoint(_) | Region::Custom { .. } | Region::Bind { .. } => {
            return false;
        }
    };
    let chooses = |_: &Program, node: &Node| {
        matches!(node.op, Op::Region(Region::Switch(_) | Region::While { .. }))
    };
    let patches = |program: &Program, node: &Node| {
        matches!(node.op, Op::Scatter { .. })
            && is_small_part(program.ty(node.args[1]), program.ty(node.args[0]))
    };
    contains(body, &patches) && (is_uneven || contains(body, &chooses))
}

/// Whether `test` holds of a node of `program` or of its regions.
fn contains(program: &Program, test: &impl Fn(&Program, &Node) -> bool) -> bool {
    program.nodes().iter().any(|node| {
        test(program, node)
            || matches!(&node.op, Op::Region(region)
                if region.programs().into_iter().any(|inner| contains(inner, test)))
    })
}

/// Whether `program` may run on any operands at all: it cannot fail or spin, and the mask of a
/// cotangent passes through all of it.
fn is_harmless(program: &Program) -> bool {
    program.nodes().iter().all(|node| match node.op {
        Op::Reduce { monoid, .. } => monoid != Monoid::Prod,
        ref op => {
            matches!(op, Op::Source(_) | Op::Elementwise(_) | Op::Layout(_) | Op::StopGradient)
        }
    })
}
