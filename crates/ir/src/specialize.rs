//! Gives symbols their values throughout a program.

use crate::op::{Layout, Region, Scan, Source};
use crate::{Builder, Dim, Op, Program, Result, Shape, Sizes, ensure};

impl Program {
    /// Replaces the symbols that `sizes` names. Every op is typed again, so sizes that break a
    /// requirement or an obligation are refused here.
    pub fn specialize(&self, sizes: &Sizes) -> Result<Program> {
        if sizes.is_empty() {
            return Ok(self.clone());
        }
        let given = || {
            sizes
                .iter()
                .map(|(name, size)| format!("{name} = {size}"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let mut builder = Builder::new();
        for required in self.requires() {
            let condition = required.substitute(sizes);
            let verdict = condition.decide();
            ensure!(
                verdict != Some(false),
                RequiresViolated,
                "{required} is required, but {}",
                given()
            );
            if verdict.is_none() {
                builder.require(condition);
            }
        }
        for obligation in self.obligations() {
            builder.locate(obligation.location.clone());
            let failure = || format!("{}, with {}", obligation.failure, given());
            builder.oblige(obligation.claim.substitute(sizes), failure)?;
        }
        builder.locate(None);
        let params = self.params().iter();
        let args: Vec<_> = params
            .map(|p| builder.param(p.name.clone(), self.ty(p.value).substitute(sizes)))
            .collect();
        let results = builder.rewrite(self, &args, |builder, node, args| match &node.op {
            Op::Source(Source::Size(dim)) => Ok(vec![builder.size(&dim.substitute(sizes))?]),
            op => builder.apply_all(specialize_op(op, sizes)?, args),
        })?;
        Ok(builder.finish(&results))
    }
}

fn specialize_op(op: &Op, sizes: &Sizes) -> Result<Op> {
    let mut op = op.clone();
    let set = |dim: &mut Dim| *dim = dim.substitute(sizes);
    let set_all = |shape: &mut Shape| shape.iter_mut().for_each(set);
    match &mut op {
        Op::Source(Source::Iota(dim) | Source::Size(dim)) => set(dim),
        Op::Layout(Layout::Broadcast { shape, .. } | Layout::Reshape(shape)) => set_all(shape),
        Op::Layout(Layout::Slice { start, length, .. } | Layout::Pad { start, length, .. }) => {
            [start, length].into_iter().for_each(set);
        }
        Op::Layout(Layout::Windows { count, size, .. }) => [count, size].into_iter().for_each(set),
        Op::Layout(Layout::Overlap { length, .. }) => set(length),
        Op::Region(region) => specialize_region(region, sizes)?,
        Op::Source(Source::Param(_) | Source::Constant(_))
        | Op::Layout(Layout::Transpose(_) | Layout::Reverse(_) | Layout::Concat(_))
        | Op::Elementwise(_)
        | Op::Reduce { .. }
        | Op::Cumulative { .. }
        | Op::Contract(_)
        | Op::Gather { .. }
        | Op::Scatter { .. }
        | Op::Argsort
        | Op::Factor(_)
        | Op::Hartley { .. }
        | Op::StopGradient
        | Op::Check { .. } => {}
    }
    Ok(op)
}

fn specialize_region(region: &mut Region, sizes: &Sizes) -> Result<()> {
    let set = |program: &mut Program| program.specialize(sizes).map(|new| *program = new);
    match region {
        Region::Scan(Scan { body, length, .. }) => {
            *length = length.substitute(sizes);
            set(body)
        }
        Region::While { test, body } => set(test).and_then(|()| set(body)),
        Region::Switch(branches) => branches.iter_mut().try_for_each(set),
        Region::Checkpoint(body) => set(body),
        Region::Custom { body, rule, .. } => {
            let sizes = sizes.clone();
            *rule = rule.map(move |general| general.specialize(&sizes));
            set(body)
        }
        Region::Bind { symbol, body } => {
            let mut outer = sizes.clone();
            outer.remove(symbol);
            body.specialize(&outer).map(|new| *body = new)
        }
    }
}
