//! The programs in a description: each region's once, before any that holds it, and `main` last.
//!
//! A custom derivative rule is kept as its program, down to [`Rule::PRINTED_DEPTH`]. One that lies
//! deeper, or that cannot be traced, is kept as the error that differentiating it gives. So a
//! loaded program has its source's gradient or none, and never another.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tensure_ir::op::{Region, Rule, RuleKind, Source};
use tensure_ir::{
    Builder, Condition, Dim, Location, Obligation, Op, Program, Result, Type, Value, ensure, error,
};

use super::codec::{Coded, Decoder, Encoder, dangling};

#[derive(Default)]
pub(super) struct Written {
    /// By a program's address and the number of rules that it lies within.
    positions: FxHashMap<(usize, usize), usize>,
    /// The program of each rule so far, or why there is none. A rule is traced only once.
    rules: FxHashMap<Rule, Result<Program, String>>,
    /// How many rules the program being written lies within.
    depth: usize,
}

#[derive(Default)]
pub(super) struct Read {
    /// Each program, with how deeply rules nest in it.
    programs: Vec<(Program, usize)>,
    /// How deeply they nest in the program being read.
    depth: usize,
}

impl Written {
    fn traced(&mut self, rule: &Rule) -> Result<Program, String> {
        let most = Rule::PRINTED_DEPTH;
        if self.depth == most {
            return Err(format!("rules are saved for derivatives up to order {most}"));
        }
        let trace = || rule.program().cloned().map_err(|error| error.message().into());
        self.rules.entry(rule.clone()).or_insert_with(trace).clone()
    }
}

pub(super) fn write(out: &mut Encoder, program: &Program) {
    let key = (program.address(), out.programs.depth);
    if out.programs.positions.contains_key(&key) {
        return;
    }
    for node in program.nodes() {
        let Op::Region(region) = &node.op else { continue };
        region.programs().into_iter().for_each(|inner| write(out, inner));
        if let Region::Custom { rule, .. } = region
            && let Ok(derivative) = out.programs.traced(rule)
        {
            out.programs.depth += 1;
            write(out, &derivative);
            out.programs.depth -= 1;
        }
    }
    out.programs.positions.insert(key, out.programs.positions.len());

    out.list(program.requires());
    out.list(program.obligations());
    out.put(&program.nodes().len());
    let mut values = 0;
    // Most operands are recent, so their distance is the shorter number.
    let distances = |values: usize, operands: &[Value]| -> Vec<usize> {
        operands.iter().map(|operand| values - operand.index()).collect()
    };
    for node in program.nodes() {
        out.put(&node.location);
        out.put(&node.op);
        if let Op::Source(Source::Param(position)) = node.op {
            out.put(&program.params()[position].name);
            out.put(program.ty(node.result()));
        } else {
            out.put(&distances(values, &node.args));
        }
        values += node.results().len();
    }
    out.put(&distances(values, program.results()));
}

/// Reads to the end of the description, and gives the last program.
pub(super) fn read(input: &mut Decoder) -> Result<Program> {
    loop {
        let program = next(input)?;
        let most = Program::MAX_NODES;
        ensure!(program.total_nodes() <= most, Limit, "it expands to more than {most} ops");
        if input.rest.is_empty() {
            return Ok(program);
        }
        let depth = std::mem::take(&mut input.programs.depth);
        input.programs.programs.push((program, depth));
    }
}

fn next(input: &mut Decoder) -> Result<Program> {
    let (mut builder, mut values) = (Builder::new(), vec![]);
    input.take::<Vec<Condition>>()?.into_iter().for_each(|condition| builder.require(condition));
    for Obligation { claim, failure, location } in input.take::<Vec<_>>()? {
        builder.locate(location);
        builder.oblige(claim, || failure)?;
    }
    let operands = |input: &mut Decoder, values: &[Value]| -> Result<Vec<Value>> {
        let find = |distance| values.get(values.len().checked_sub(distance)?).copied();
        input
            .take::<Vec<usize>>()?
            .into_iter()
            .map(find)
            .collect::<Option<_>>()
            .ok_or_else(dangling)
    };
    for _ in 0..input.count()? {
        builder.locate(input.take::<Option<Location>>()?);
        match input.take()? {
            Op::Source(Source::Param(_)) => {
                let (name, ty): (Arc<str>, Type) = input.take()?;
                let is_size = |dim: &Dim| dim.as_constant().is_none_or(|n| n >= 0);
                ensure!(ty.shape.iter().all(is_size), BadFile, "a parameter has the type {ty}");
                values.push(builder.refined_param(name, &ty.into())?);
            }
            op => {
                let args = operands(input, &values)?;
                values.extend(builder.apply_all(op, &args)?);
            }
        }
    }
    Ok(builder.finish(&operands(input, &values)?))
}

impl Coded for Program {
    fn put(&self, out: &mut Encoder) {
        let position = out.programs.positions[&(self.address(), out.programs.depth)];
        out.put(&position);
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        let (program, depth) = input.pick(|input| &input.programs.programs)?;
        input.programs.depth = input.programs.depth.max(depth);
        Ok(program)
    }
}

impl Coded for Rule {
    fn put(&self, out: &mut Encoder) {
        let traced = out.programs.traced(self);
        out.put(&(self.kind(), traced.clone().err()));
        if let Ok(program) = traced {
            out.programs.depth += 1;
            out.put(&program);
            out.programs.depth -= 1;
        }
    }

    fn take(input: &mut Decoder) -> Result<Self> {
        let (kind, cause): (RuleKind, Option<String>) = input.take()?;
        ensure!(kind != RuleKind::Transpose, BadFile, "it holds half a derivative");
        if let Some(cause) = cause {
            return Ok(Rule::new(kind, move || {
                Err(error!(NotDifferentiable, "this custom_{kind} rule was not saved: {cause}")
                    .with_help("differentiate the function before saving it"))
            }));
        }
        let (program, depth) = input.pick(|input| &input.programs.programs)?;
        ensure!(depth < Rule::PRINTED_DEPTH, BadFile, "its custom rules nest too deeply");
        input.programs.depth = input.programs.depth.max(depth + 1);
        Ok(Rule::traced(kind, program))
    }
}
