//! The derivative of a function that has a user's rule. The body is never differentiated.

use tensure_ir::op::{Region, Rule, RuleKind};
use tensure_ir::{Builder, Condition, DType, Op, Program, Result, Type, Value, ensure, error};

use super::{Dual, Mode, Tangent, poison, primals};
use crate::prune::{Checks, with_results};
use crate::separate::cut_at_cotangents;
use crate::subprogram::{trace, types_of};

pub(super) struct Custom<'a> {
    pub body: &'a Program,
    pub captures: usize,
    pub rule: &'a Rule,
}

impl Custom<'_> {
    pub fn apply(&self, b: &mut Builder, args: &[Dual], mode: Mode) -> Result<Vec<Dual>> {
        let kind = self.rule.kind();
        // The rule sees no tangent of an integer, so a poisoned one is its business, not ours.
        let varies =
            |arg: &&Dual| b.dtype(arg.primal).is_float() && !matches!(arg.tangent, Tangent::Zero);
        let blocked = if args[..self.captures].iter().any(|arg| varies(&arg)) {
            let error = error!(
                NotDifferentiable,
                "a custom_{kind} function has no derivative in a value that it closes over"
            );
            Some(error.with_help("pass the value as an argument, or apply stop_gradient to it"))
        } else if !args.iter().any(|arg| varies(&arg)) {
            return self.without_rule(b, args, Tangent::Zero);
        } else if kind != RuleKind::Jvp && mode == Mode::Forward {
            let error = error!(NotDifferentiable, "forward mode cannot use a custom_{kind} rule");
            Some(error.with_help("use grad, vjp or jacrev, or give a custom_jvp rule instead"))
        } else {
            poison(args.iter().filter(varies))
        };
        if let Some(error) = blocked {
            return self.without_rule(b, args, Tangent::Poisoned(error.at(b.location())));
        }
        let (primals, tangents) = match kind {
            RuleKind::Jvp => self.by_jvp(b, args)?,
            RuleKind::Vjp => self.by_vjp(b, args)?,
            RuleKind::Transpose => {
                return Err(error!(NotDifferentiable, "a transpose rule has no derivative"));
            }
        };
        let dual = |(primal, tangent): (Value, Value)| Dual {
            primal,
            tangent: b.dtype(primal).is_float().then_some(tangent).into(),
        };
        Ok(primals.into_iter().zip(tangents).map(dual).collect())
    }

    /// The op itself, with `tangent` for each float result.
    fn without_rule(&self, b: &mut Builder, args: &[Dual], tangent: Tangent) -> Result<Vec<Dual>> {
        let (body, rule) = (self.body.clone(), self.rule.clone());
        let op = Op::Region(Region::Custom { body, captures: self.captures, rule });
        let results = b.apply_all(op, &primals(args))?.into_iter();
        let dual = |primal| match b.dtype(primal) {
            DType::Bool => Dual::constant(primal),
            _ => Dual { primal, tangent: tangent.clone() },
        };
        Ok(results.map(dual).collect())
    }

    fn by_jvp(&self, b: &mut Builder, args: &[Dual]) -> Result<(Vec<Value>, Vec<Value>)> {
        let (program, types) = (self.rule.program()?, self.body.result_types());
        self.conform(b, &program.result_types(), &[&types[..], &types].concat())?;
        let mut operands = primals(args);
        for arg in &args[self.captures..] {
            operands.push(arg.dense(b)?);
        }
        let mut results = b.inline(program, &operands)?;
        let tangents = results.split_off(types.len());
        Ok((results, tangents))
    }

    /// Runs the rule's forward half, and stands for the tangents by an op that only transposes.
    fn by_vjp(&self, b: &mut Builder, args: &[Dual]) -> Result<(Vec<Value>, Vec<Value>)> {
        let program = self.rule.program()?;
        let (params, types) = (self.body.param_types(), self.body.result_types());
        self.conform(b, &program.param_types(), &[&params[..], &types].concat())?;
        self.conform(b, &program.result_types(), &[&types, &params[self.captures..]].concat())?;
        let halves = cut_at_cotangents(program, args.len(), types.len())?;
        let mut results = b.inline(&halves.forward, &primals(args))?;
        let residuals = results.split_off(types.len());

        let tangents: Vec<_> = args[self.captures..].iter().map(|arg| arg.tangent.live()).collect();
        let live: Vec<_> = tangents.iter().map(Option::is_some).collect();
        let rule =
            Rule::traced(RuleKind::Transpose, with_results(&halves.backward, &live, Checks::Keep)?);
        let captures = residuals.len();
        let operands: Vec<_> =
            residuals.into_iter().chain(tangents.into_iter().flatten()).collect();
        let body = trace(b, types_of(b, &operands), |b, _| {
            types.iter().map(|ty| b.full(ty, 0.0)).collect()
        })?;
        Ok((results, b.apply_all(Op::Region(Region::Custom { body, captures, rule }), &operands)?))
    }

    /// Holds the rule's signature to the function's.
    fn conform(&self, b: &mut Builder, found: &[Type], needed: &[Type]) -> Result<()> {
        let (kind, count) = (self.rule.kind(), needed.len());
        ensure!(
            found.len() == count,
            InvalidArgument,
            "the custom_{kind} rule has {} arrays where its function needs {count}",
            found.len()
        );
        for (found, needed) in found.iter().zip(needed) {
            let failure =
                || format!("the custom_{kind} rule has {found} where its function has {needed}");
            ensure!(found.rank() == needed.rank(), ShapeMismatch, "{}", failure());
            ensure!(found.dtype == needed.dtype, DType, "{}", failure());
            for (a, c) in found.shape.iter().zip(&needed.shape) {
                b.oblige(Condition::equal(a, c), failure)?;
            }
        }
        Ok(())
    }
}
