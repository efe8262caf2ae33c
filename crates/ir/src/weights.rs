//! Weights: the constants that a user may want to train or replace.
//!
//! A weight is a [`Literal`] with an identity, so that two with equal elements stay two nodes, and
//! nothing that builds a program looks at its elements. The mark means nothing to a program's
//! value: it is forgotten before a program is optimized or verified.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::op::{Region, Scan, Source};
use crate::{Builder, Literal, Op, Program, Result, Type, Value};

impl Program {
    /// The same function, with each weight an ordinary constant.
    pub fn forget_weights(&self) -> Result<Program> {
        Forgetting::default().program(self)
    }

    /// The program with its weights as its first parameters, and those weights with their keys,
    /// in the keys' order. If no constant is marked, every float one with an axis is a weight.
    pub fn open_weights(&self) -> Result<(Program, Vec<(String, Literal)>)> {
        let (mut weights, unmarked): (Vec<_>, Vec<_>) =
            constants([self]).into_iter().partition(|literal| literal.weight().is_some());
        if weights.is_empty() {
            weights.extend(unmarked.into_iter().filter(Literal::could_be_weight));
        }
        let mut keyed: Vec<_> = keys(self, &weights).into_iter().zip(weights).collect();
        keyed.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok((opened(self, &keyed)?, keyed))
    }
}

/// The distinct constants of the programs and of their regions, in order of first use.
fn constants<'p>(programs: impl IntoIterator<Item = &'p Program>) -> Vec<Literal> {
    fn visit(program: &Program, entered: &mut FxHashSet<usize>, found: &mut Vec<Literal>) {
        if !entered.insert(program.address()) {
            return;
        }
        for node in program.nodes() {
            if let Op::Source(Source::Constant(literal)) = &node.op {
                found.push(literal.clone());
            } else if let Op::Region(region) = &node.op {
                region.programs().into_iter().for_each(|inner| visit(inner, entered, found));
            }
        }
    }
    let (mut entered, mut found, mut seen) = (FxHashSet::default(), vec![], FxHashSet::default());
    programs.into_iter().for_each(|program| visit(program, &mut entered, &mut found));
    found.retain(|literal| seen.insert(literal.clone()));
    found
}

/// A key for each weight, unlike any other and any parameter's name: its own name if that is free,
/// else that name with a number. Those without a name are `w0`, `w1`, ….
fn keys(program: &Program, weights: &[Literal]) -> Vec<String> {
    let mut taken: FxHashSet<_> = program.params().iter().map(|p| p.name.to_string()).collect();
    let names = weights.iter().map(|literal| literal.weight().unwrap_or_default());
    let is_free: Vec<_> =
        names.clone().map(|name| !name.is_empty() && taken.insert(name.into())).collect();
    let mut counts = FxHashMap::<&str, usize>::default();
    let key = |(name, is_free)| {
        if is_free {
            return String::from(name);
        }
        let count = counts.entry(name).or_default();
        loop {
            *count += 1;
            let key = if name.is_empty() {
                format!("w{}", *count - 1)
            } else {
                format!("{name}_{count}")
            };
            if taken.insert(key.clone()) {
                return key;
            }
        }
    };
    names.zip(is_free).map(key).collect()
}

/// `program` with a parameter for each of `weights`, before its own, in place of that constant.
fn opened(program: &Program, weights: &[(String, Literal)]) -> Result<Program> {
    let mut builder = Builder::new();
    builder.inherit(program);
    let params: FxHashMap<&Literal, Value> = weights
        .iter()
        .map(|(key, literal)| (literal, builder.param(key.as_str(), literal.ty())))
        .collect();
    let args = builder.params_of(program, Type::clone);
    let results = builder.rewrite(program, &args, |builder, node, args| {
        if let Op::Source(Source::Constant(literal)) = &node.op
            && let Some(&param) = params.get(literal)
        {
            return Ok(vec![param]);
        }
        let Op::Region(region) = &node.op else { return builder.apply_all(node.op.clone(), args) };
        let inside: FxHashSet<_> = constants(region.programs()).into_iter().collect();
        let used = Vec::from_iter(weights.iter().filter(|(_, w)| inside.contains(w)).cloned());
        if used.is_empty() {
            return builder.apply_all(node.op.clone(), args);
        }
        let mut region = region.map_programs(|inner| opened(inner, &used))?;
        let captured: Vec<_> = used.iter().map(|(_, literal)| params[literal]).collect();
        // The weights become the region's first captures, after an operand that it reads itself.
        let own = match &mut region {
            Region::Switch(_) | Region::Bind { .. } => 1,
            Region::While { .. } | Region::Checkpoint(_) => 0,
            Region::Scan(Scan { captures, .. }) => {
                *captures += used.len();
                0
            }
            Region::Custom { captures, rule, .. } => {
                *captures += used.len();
                *rule = rule.map(move |inner| opened(inner, &used));
                0
            }
        };
        builder.apply_all(Op::Region(region), &[&args[..own], &captured, &args[own..]].concat())
    })?;
    Ok(builder.finish(&results))
}

/// The programs so far, by address, so that a shared region stays shared.
#[derive(Default)]
struct Forgetting(FxHashMap<usize, Program>);

impl Forgetting {
    fn program(&mut self, program: &Program) -> Result<Program> {
        if let Some(known) = self.0.get(&program.address()) {
            return Ok(known.clone());
        }
        if constants([program]).iter().all(|literal| literal.weight().is_none()) {
            return Ok(program.clone());
        }
        let mut builder = Builder::new();
        builder.inherit(program);
        let args = builder.params_of(program, Type::clone);
        let results = builder.rewrite(program, &args, |builder, node, args| {
            let mut op = node.op.clone();
            if let Op::Source(Source::Constant(literal)) = &mut op {
                *literal = literal.plain();
            } else if let Op::Region(region) = &mut op {
                *region = region.map_programs(|inner| self.program(inner))?;
            }
            builder.apply_all(op, args)
        })?;
        let plain = builder.finish(&results);
        self.0.insert(program.address(), plain.clone());
        Ok(plain)
    }
}
