//! Shrinks a failing case by trying small edits, and keeping each after which it still fails.

use tensure_ir::op::{Region, Scan};
use tensure_ir::{Builder, Op, Program, Result, Value};

use crate::Case;

/// A smaller case that `fails`, such that no single edit leaves one that still does.
pub fn shrink(mut case: Case, fails: impl Fn(&Case) -> bool) -> Case {
    loop {
        let before = size(&case.program);
        let smaller = edits(&case).filter(|edited| size(&edited.program) < before).find(&fails);
        match smaller {
            Some(smaller) => case = smaller,
            None => return case,
        }
    }
}

/// Ops weigh most, then results, then parameters and constants.
fn size(program: &Program) -> usize {
    let nodes = program.nodes().iter().map(|node| match &node.op {
        Op::Region(region) => 8 + region.programs().into_iter().map(size).sum::<usize>(),
        Op::Source(_) => 1,
        _ => 8,
    });
    nodes.sum::<usize>() + 2 * program.results().len()
}

fn values(program: &Program) -> impl DoubleEndedIterator<Item = Value> + '_ {
    program.nodes().iter().flat_map(|node| node.results())
}

/// The boldest edits come first.
fn edits(case: &Case) -> impl Iterator<Item = Case> + '_ {
    let Case { program, args } = case;
    let all = program.results();
    let fewer = (0..all.len()).map(move |i| [&all[..i], &all[i + 1..]].concat());
    let results = values(program).map(|value| vec![value]).chain(fewer);
    let returning = results.map(|results| rebuild(program, &results, |_, _, _| None));
    let same_args = |program| Case { program, args: args.clone() };
    let cuts = values(program).skip(args.len()).collect::<Vec<_>>().into_iter().rev();
    let edited = returning
        .flatten()
        .map(same_args)
        .chain(cuts.filter_map(|value| cut(case, value).ok()))
        .chain(simplifications(program).into_iter().map(same_args));
    edited.filter_map(|case| without_unused_params(&case).ok())
}

/// Copies `program` to return `results`. `replace` may give a value to stand for a node's result.
fn rebuild(
    program: &Program,
    results: &[Value],
    replace: impl Fn(&mut Builder, Value, &[Value]) -> Option<Result<Value>>,
) -> Result<Program> {
    let mut b = Builder::new();
    let mut new = b.params(program.param_types());
    for node in &program.nodes()[program.params().len()..] {
        let args: Vec<_> = node.args.iter().map(|arg| new[arg.index()]).collect();
        for (old, copy) in node.results().zip(b.apply_all(node.op.clone(), &args)?) {
            new.push(replace(&mut b, old, &args).unwrap_or(Ok(copy))?);
        }
    }
    Ok(b.finish(&results.iter().map(|result| new[result.index()]).collect::<Vec<_>>()))
}

/// Makes `value` a parameter, whose argument is what the interpreter gave for it.
fn cut(case: &Case, value: Value) -> Result<Case> {
    let Case { program, args } = case;
    let known = tensure_interp::run(&rebuild(program, &[value], |_, _, _| None)?, args)?;
    let program = rebuild(program, program.results(), |b, old, _| {
        (old == value).then(|| Ok(b.params([program.ty(value).clone()])[0]))
    })?;
    Ok(Case { program, args: [args.clone(), known].concat() })
}

/// Programs of the same signature with one op bypassed, made constant or dropped, at any depth.
fn simplifications(program: &Program) -> Vec<Program> {
    let (results, mut found) = (program.results(), vec![]);
    for (position, node) in program.nodes().iter().enumerate().skip(program.params().len()).rev() {
        for value in node.results() {
            let ty = program.ty(value);
            found.push(rebuild(program, results, |b, old, _| {
                (old == value).then(|| b.full(ty, 1.0))
            }));
            for i in (0..node.args.len()).filter(|&i| program.ty(node.args[i]) == ty) {
                found.push(rebuild(program, results, |_, old, args| {
                    (old == value).then(|| Ok(args[i]))
                }));
            }
        }
        if node.op.can_fail() {
            found.push(with_op(program, position, None));
        }
        if let Op::Region(region) = &node.op {
            let simpler = simpler_regions(region).into_iter().map(Op::Region);
            found.extend(simpler.map(|op| with_op(program, position, Some(op))));
        }
    }
    found.into_iter().flatten().collect()
}

/// `program` with another op at `position`, or with constants in place of its results.
fn with_op(program: &Program, position: usize, op: Option<Op>) -> Result<Program> {
    let mut b = Builder::new();
    let params = b.params(program.param_types());
    let results = b.rewrite(program, &params, |b, node, args| {
        let op = if std::ptr::eq(node, &program.nodes()[position]) {
            op.as_ref()
        } else {
            Some(&node.op)
        };
        match op {
            Some(op) => b.apply_all(op.clone(), args),
            None => node.results().map(|value| b.full(program.ty(value), 1.0)).collect(),
        }
    })?;
    Ok(b.finish(&results))
}

fn simpler_regions(region: &Region) -> Vec<Region> {
    let each = |body, wrap: &dyn Fn(Program) -> Region| {
        simplifications(body).into_iter().map(wrap).collect()
    };
    match region {
        Region::Scan(scan) => each(&scan.body, &|body| Region::Scan(Scan { body, ..scan.clone() })),
        Region::While { test, body } => {
            // An edit to the counter or its test could make the loop endless.
            let counter = |body: &Program| rebuild(body, &body.results()[..1], |_, _, _| None);
            let bodies =
                simplifications(body).into_iter().filter(|new| counter(new) == counter(body));
            bodies.map(|body| Region::While { test: test.clone(), body }).collect()
        }
        Region::Switch(branches) => {
            let with = |i: usize, body| {
                Region::Switch([&branches[..i], &[body], &branches[i + 1..]].concat())
            };
            (0..branches.len()).flat_map(|i| each(&branches[i], &|body| with(i, body))).collect()
        }
        Region::Checkpoint(body) | Region::Custom { body, .. } => each(body, &Region::Checkpoint),
        Region::Bind { symbol, body } => {
            each(body, &|body| Region::Bind { symbol: symbol.clone(), body })
        }
    }
}

fn without_unused_params(case: &Case) -> Result<Case> {
    let Case { program, .. } = case;
    let (mut b, mut args, mut params) = (Builder::new(), vec![], vec![]);
    for (param, arg) in program.params().iter().zip(&case.args) {
        let mut uses = program.nodes().iter().flat_map(|node| &node.args).chain(program.results());
        params.push(if uses.any(|&used| used == param.value) {
            args.push(arg.clone());
            b.params([arg.ty()])[0]
        } else {
            b.full(&arg.ty(), 0.0)?
        });
    }
    let results = b.inline(program, &params)?;
    Ok(Case { program: b.finish(&results), args })
}
