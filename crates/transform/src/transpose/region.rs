//! The transposes of the regions that run one program once. Masks pass in and out of them, so
//! wrapping code in one of these does not change its gradient.

use tensure_ir::op::{Region, RuleKind};
use tensure_ir::{Builder, DType, Node, Op, Program, Result, Type, Value};

use super::{Cotangent, Operand, Pass, Trip, not_linear, transpose};
use crate::separate::{Stage, separate};
use crate::subprogram::nested;

/// Replaces each value in a cotangent by what `replace` gives for it.
pub(super) fn relabel(ct: Cotangent, mut replace: impl FnMut(Value) -> Value) -> Cotangent {
    let value = replace(ct.value);
    Cotangent { value, pending: ct.pending.map(&mut replace), applied: ct.applied.map(replace) }
}

impl Pass<'_> {
    pub(super) fn region(
        &mut self,
        b: &mut Builder,
        node: &Node,
        region: &Region,
        seeds: &[Option<Cotangent>],
    ) -> Result<()> {
        let separated = |body: &Program| {
            let stage = |&arg| self.known(arg).map_or(Stage::Unknown, |_| Stage::Known);
            let operands = &node.args[node.args.len() - body.params().len()..];
            separate(body, &operands.iter().map(stage).collect::<Vec<_>>())
        };
        match region {
            Region::Scan(scan) => self.scan(b, node, scan, seeds),
            Region::Switch(branches) => self.once(b, node, branches, seeds, Region::Switch),
            Region::Checkpoint(body) => {
                self.once(b, node, &[separated(body)?], seeds, |mut one| {
                    Region::Checkpoint(one.remove(0))
                })
            }
            Region::Bind { symbol, body } => {
                self.once(b, node, &[separated(body)?], seeds, |mut one| Region::Bind {
                    symbol: symbol.clone(),
                    body: one.remove(0),
                })
            }
            Region::Custom { captures, rule, body } if rule.kind() == RuleKind::Transpose => {
                let mut operands = self.coefficients(node, &node.args[..*captures])?;
                for (seed, ty) in seeds.iter().zip(body.result_types()) {
                    operands.push(Cotangent::or_zeros(b, *seed, &ty)?);
                }
                let cotangents = b.inline(rule.program()?, &operands)?;
                let mut pairs = node.args[*captures..].iter().zip(cotangents);
                pairs.try_for_each(|(&arg, ct)| self.add(b, arg, Cotangent::new(ct)))
            }
            // Separation leaves these only where tangents steer them.
            Region::While { .. } | Region::Custom { .. } => Err(not_linear(node)),
        }
    }

    /// What stands for operand `arg` inside a region. In a loop, its running cotangent is handed
    /// over, so that the region can add to a part of it in place.
    pub(super) fn operand(&mut self, b: &mut Builder, arg: Value) -> Result<Operand> {
        Ok(match self.known(arg) {
            Some(value) => Operand::Known(value),
            None if self.trip.is_none() => Operand::Linear(None),
            None => Operand::Linear(self.take(b, arg)?.map(|ct| ct.settled(b)).transpose()?),
        })
    }

    /// Transposes a region that runs one of `programs`, which `rebuild` wraps again.
    fn once(
        &mut self,
        b: &mut Builder,
        node: &Node,
        programs: &[Program],
        seeds: &[Option<Cotangent>],
        rebuild: impl FnOnce(Vec<Program>) -> Region,
    ) -> Result<()> {
        let (control, args) = node.args.split_at(node.args.len() - programs[0].params().len());
        let operands = args.iter().map(|&arg| self.operand(b, arg)).collect::<Result<Vec<_>>>()?;
        let mut drafts = vec![];
        let mut passed = vec![];
        for program in programs {
            let mut inner = nested(b);
            passed.clear();
            let mut pass_in = |value: Value| {
                passed.push(value);
                inner.params([b.ty(value).clone()])[0]
            };
            let relabelled = |operand: &Operand| match *operand {
                Operand::Known(value) => Operand::Known(pass_in(value)),
                Operand::Linear(running) => {
                    Operand::Linear(running.map(|ct| relabel(ct, &mut pass_in)))
                }
            };
            let operands: Vec<_> = operands.iter().map(relabelled).collect();
            let seeds: Vec<_> =
                seeds.iter().map(|seed| seed.map(|ct| relabel(ct, &mut pass_in))).collect();
            let mut trip = self.trip.is_some().then(Trip::default);
            let transposed = transpose(&mut inner, program, &operands, &seeds, trip.as_mut())?;
            drafts.push((inner, transposed.cotangents));
        }

        // Which operands get a cotangent, and whether some program leaves a part of it zero.
        let mut reached = vec![];
        for (position, &arg) in args.iter().enumerate() {
            let each = || drafts.iter().map(|draft| draft.1[position]);
            let partial =
                |ct: Option<Cotangent>| ct.is_none_or(|ct| ct.pending.or(ct.applied).is_some());
            // A running cotangent gives up its mask rather than have a trip fill all of it.
            let is_masked = match operands[position] {
                Operand::Linear(Some(_)) => each().all(partial),
                Operand::Linear(None) | Operand::Known(_) => each().any(partial),
            };
            if each().any(|ct| ct.is_some()) {
                reached.push((position, self.program.ty(arg), is_masked));
            }
        }
        let finish = |(mut inner, cotangents): (Builder, Vec<Option<Cotangent>>)| {
            let mut results = vec![];
            for &(position, ty, is_masked) in &reached {
                results.push(Cotangent::or_zeros(&mut inner, cotangents[position], ty)?);
                if is_masked {
                    results.push(support(&mut inner, cotangents[position], ty)?);
                }
            }
            Ok(inner.finish(&results))
        };
        let region = rebuild(drafts.into_iter().map(finish).collect::<Result<_>>()?);
        let operands = [self.coefficients(node, control)?, passed].concat();
        let results = b.apply_all(Op::Region(region), &operands)?;
        let mut next = 0;
        for (position, _, is_masked) in reached {
            let applied = is_masked.then(|| results[next + 1]);
            self.add(b, args[position], Cotangent { applied, ..Cotangent::new(results[next]) })?;
            next += 1 + usize::from(is_masked);
        }
        Ok(())
    }
}

/// Where the cotangent of a value of type `ty` may be other than zero.
fn support(b: &mut Builder, cotangent: Option<Cotangent>, ty: &Type) -> Result<Value> {
    match cotangent.map(|ct| ct.mask(b)).transpose()?.flatten() {
        Some(mask) => Ok(mask),
        None => b.full(&ty.with_dtype(DType::Bool), f64::from(cotangent.is_some())),
    }
}
