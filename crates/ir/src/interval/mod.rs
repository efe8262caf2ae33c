//! Interval analysis: carries what is known of values through the ops, and drops the checks that
//! it proves needless.
//!
//! Facts come from constants, from positions along axes, and from the checks that stay: a program
//! stops at a check that fails, so a later check may rely on an earlier one.

mod floats;
mod integers;
mod range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::op::{Binary, Compare, Elementwise, Layout, Monoid, Region, Source, Unary};
use crate::{Atom, Builder, Code, Condition, DType, Dim, Error, Node, Op, Program, Result};
use crate::{Scalar, Type, Value};
use integers::Integers;
use range::Range;

impl Program {
    /// The program without the checks that cannot fail, as far as the normal form shows.
    pub fn without_proven_checks(&self) -> Result<Program> {
        Analysis::new(self, &mut |_| false).prune(&[], false)
    }

    /// The same, where `holds` proves claims about sizes. A refinement that no value can meet is
    /// an error.
    pub(crate) fn settle_checks(
        &self,
        holds: &mut dyn FnMut(&Condition) -> bool,
    ) -> Result<Program> {
        Analysis::new(self, holds).prune(&[], true)
    }
}

struct Analysis<'a> {
    program: &'a Program,
    holds: &'a mut dyn FnMut(&Condition) -> bool,
    ranges: FxHashMap<Value, Range>,
    /// The `bool` values that are known to be true everywhere, and have been learned from.
    assumed: FxHashSet<Value>,
}

impl<'a> Analysis<'a> {
    fn new(program: &'a Program, holds: &'a mut dyn FnMut(&Condition) -> bool) -> Self {
        Self { program, holds, ranges: FxHashMap::default(), assumed: FxHashSet::default() }
    }

    /// A refinement's own checks compute casts and magnitudes of a parameter, which its later
    /// checks may narrow. So those two ops look at their operand again.
    fn range(&self, value: Value) -> Range {
        let (node, dtype) = (self.program.producer(value), self.program.ty(value).dtype);
        let again = match node.op {
            Op::Elementwise(Elementwise::Cast(_)) => self.recorded(node.args[0]).cast(dtype),
            Op::Elementwise(Elementwise::Unary(op @ Unary::Abs)) => {
                self.recorded(node.args[0]).unary(op, dtype)
            }
            _ => None,
        };
        again.into_iter().fold(self.recorded(value), Range::meet)
    }

    fn recorded(&self, value: Value) -> Range {
        let known = self.ranges.get(&value).cloned();
        known.unwrap_or_else(|| Range::any(self.program.ty(value).dtype))
    }

    /// Marks the values that some check depends on. The others are not worth a question.
    fn relevant(&self) -> Vec<bool> {
        let mut relevant = vec![false; self.program.value_count()];
        for node in self.program.nodes().iter().rev() {
            let is_check = matches!(node.op, Op::Check { .. });
            if node.op.can_fail() || node.results().any(|value| relevant[value.index()]) {
                let args = if is_check { &node.args[..1] } else { &node.args[..] };
                args.iter().for_each(|arg| relevant[arg.index()] = true);
            }
        }
        relevant
    }

    /// `inputs` are the ranges of the leading parameters, where they are known.
    fn prune(mut self, inputs: &[Option<Range>], refuse: bool) -> Result<Program> {
        let program = self.program;
        if !program.can_fail() {
            return Ok(program.clone());
        }
        let given = program.params().iter().zip(inputs);
        self.ranges.extend(given.filter_map(|(param, range)| Some((param.value, range.clone()?))));
        let relevant = self.relevant();
        let mut ops = vec![];
        for node in &program.nodes()[program.params().len()..] {
            ops.push(match &node.op {
                Op::Check { code, message } => match self.range(node.args[0]).as_bool() {
                    Some(true) => None,
                    Some(false)
                        if refuse && *code == Code::RequiresViolated && node.args.len() == 1 =>
                    {
                        let error = Error::new(*code, format!("{message}, and that is never so"));
                        return Err(error.at(node.location.as_ref()));
                    }
                    _ => {
                        self.assume(node.args[0]);
                        Some(node.op.clone())
                    }
                },
                Op::Region(region) => Some(Op::Region(self.region(region, &node.args)?)),
                op => {
                    let range = relevant[node.result().index()].then(|| self.transfer(node));
                    self.ranges.extend(range.flatten().map(|range| (node.result(), range)));
                    Some(op.clone())
                }
            });
        }

        let mut builder = Builder::new();
        builder.inherit(program);
        let params = builder.params_of(program, |ty| ty.clone());
        let mut ops = ops.into_iter();
        let results =
            builder.rewrite(program, &params, |builder, _, args| match ops.next().flatten() {
                Some(op) => builder.apply_all(op, args),
                None => Ok(vec![]),
            })?;
        Ok(builder.finish(&results))
    }

    /// Prunes a region's programs. Nothing is known of a loop's carries.
    fn region(&mut self, region: &Region, args: &[Value]) -> Result<Region> {
        let mut region = region.clone();
        let mut inputs: Vec<_> = args.iter().map(|arg| self.ranges.get(arg).cloned()).collect();
        let programs = match &mut region {
            Region::Scan(scan) => {
                inputs[scan.captures..][..scan.carries].fill(None);
                vec![&mut scan.body]
            }
            Region::While { test, body } => {
                inputs.truncate(args.len() - body.results().len());
                vec![test, body]
            }
            Region::Switch(branches) => {
                inputs.remove(0);
                branches.iter_mut().collect()
            }
            Region::Checkpoint(body) | Region::Custom { body, .. } => vec![body],
            // Its symbol may hide one that the facts out here are about.
            Region::Bind { .. } => vec![],
        };
        for program in programs {
            *program = Analysis::new(program, self.holds).prune(&inputs, false)?;
        }
        Ok(region)
    }

    /// The range of a node's first result, if it is narrower than its dtype.
    fn transfer(&mut self, node: &Node) -> Option<Range> {
        let program = self.program;
        let dtype = program.ty(node.result()).dtype;
        let args: Vec<_> = node.args.iter().map(|&arg| self.range(arg)).collect();
        let shape = || &program.ty(node.args[0]).shape;
        let or_zero = |range: &Range| range.hull(&Range::of(&Scalar::from_int(dtype, 0).into()));
        match &node.op {
            // A weight may be replaced, so no check may lean on its elements.
            Op::Source(Source::Constant(literal)) if literal.weight().is_some() => None,
            Op::Source(Source::Constant(literal)) => Some(Range::of(literal)),
            Op::Source(Source::Size(size)) => Some(Range::Integers(self.size(size))),
            Op::Source(Source::Iota(length)) => Some(self.positions(length)),
            Op::Argsort => Some(self.positions(shape().last()?)),
            Op::Elementwise(Elementwise::Unary(op)) => args[0].unary(*op, dtype),
            Op::Elementwise(Elementwise::Binary(op)) => {
                args[0].binary(*op, &args[1], dtype, node.args[0] == node.args[1])
            }
            Op::Elementwise(Elementwise::Compare(op)) => args[0].compare(*op, &args[1], self.holds),
            Op::Elementwise(Elementwise::Cast(to)) => args[0].cast(*to),
            Op::Elementwise(Elementwise::Select) => match args[0].as_bool() {
                Some(chosen) => Some(args[if chosen { 1 } else { 2 }].clone()),
                None => args[1].hull(&args[2]),
            },
            Op::Layout(Layout::Pad { .. }) => or_zero(&args[0]),
            Op::Layout(Layout::Concat(_)) => {
                args[1..].iter().try_fold(args[0].clone(), |all, part| all.hull(part))
            }
            Op::Layout(
                Layout::Broadcast { .. }
                | Layout::Reshape(_)
                | Layout::Transpose(_)
                | Layout::Reverse(_)
                | Layout::Slice { .. }
                | Layout::Windows { .. },
            )
            | Op::StopGradient => Some(args[0].clone()),
            Op::Reduce { monoid, axes } => {
                args[0].fold(*monoid, dtype, axes.iter().all(|&axis| shape()[axis].at_least(1)))
            }
            Op::Cumulative { monoid, .. } => args[0].fold(*monoid, dtype, true),
            Op::Gather { .. } if shape().iter().all(|size| size.at_least(1)) => {
                Some(args[0].clone())
            }
            Op::Gather { .. } => or_zero(&args[0]),
            Op::Scatter { combine: None | Some(Monoid::Max | Monoid::Min), .. } => {
                args[0].hull(&args[1])
            }
            Op::Source(Source::Param(_))
            | Op::Elementwise(Elementwise::Bitcast(_))
            | Op::Layout(Layout::Overlap { .. })
            | Op::Scatter { combine: Some(Monoid::Sum | Monoid::Prod), .. }
            | Op::Contract(_)
            | Op::Factor(_)
            | Op::Hartley { .. }
            | Op::Region(_)
            | Op::Check { .. } => None,
        }
    }

    /// A size's numeric bounds matter for showing that arithmetic on it does not wrap. A symbol
    /// that is an axis of a parameter is bounded by the limit on a tensor's bytes.
    fn size(&self, size: &Dim) -> Integers {
        let types = self.program.params().iter().map(|param| self.program.ty(param.value));
        let is_axis = |atom: &Atom| {
            let mut axes = types.clone().flat_map(|ty| &ty.shape);
            matches!(atom, Atom::Symbol(name) if axes.any(|axis| axis.as_symbol() == Some(name)))
        };
        let bounds = size.terms().into_iter().try_fold((0, 0), |(low, high), (product, scale)| {
            let most = match &product[..] {
                [] => 1,
                [atom] if is_axis(atom) => Type::MAX_BYTES as i128,
                _ => return None,
            };
            let ends = [i128::from(scale), i128::from(scale) * most];
            Some((low + ends[0].min(ends[1]), high + ends[0].max(ends[1])))
        });
        let least = [1, 0].into_iter().find(|&least| size.at_least(least)).unwrap_or(i64::MIN);
        let (low, high) = bounds.unwrap_or((least.into(), i64::MAX.into()));
        Integers::size(size, low.max(i64::MIN.into()), high.min(i64::MAX.into()))
    }

    fn positions(&self, length: &Dim) -> Range {
        let mut length = self.size(length);
        length.high = length.high.min(Type::MAX_BYTES as i128);
        Range::Integers(Integers::positions(&length))
    }

    /// Takes in that `ok` is true everywhere.
    fn assume(&mut self, ok: Value) {
        let (program, mut pending) = (self.program, vec![ok]);
        while let Some(value) = pending.pop() {
            if !self.assumed.insert(value) {
                continue;
            }
            self.ranges.insert(value, Range::of(&Scalar::from_int(DType::Bool, 1).into()));
            let node = program.producer(value);
            match node.op {
                Op::Elementwise(Elementwise::Binary(Binary::And | Binary::Min))
                | Op::Reduce { monoid: Monoid::Min, .. }
                | Op::Layout(Layout::Reshape(_) | Layout::Transpose(_)) => {
                    pending.extend(&node.args)
                }
                Op::Elementwise(Elementwise::Compare(relation)) => {
                    let (a, b) = (node.args[0], node.args[1]);
                    self.learn(a, relation, &self.range(b));
                    self.learn(b, relation.mirrored(), &self.range(a));
                }
                _ => {}
            }
        }
    }

    /// Takes in that each element of `value` stands in `relation` to one of `limit`, and passes
    /// that on to the values that it was computed from.
    fn learn(&mut self, mut value: Value, relation: Compare, limit: &Range) {
        let is_cap = matches!(relation, Compare::Lt | Compare::Le);
        let is_floor = matches!(relation, Compare::Gt | Compare::Ge);
        loop {
            self.narrow(value, relation, limit);
            let (node, dtype) = (self.program.producer(value), self.program.ty(value).dtype);
            let Some(&operand) = node.args.first() else { return };
            let ranges = self.program.ty(operand).dtype.integer_range().zip(dtype.integer_range());
            match node.op {
                Op::Reduce { monoid: Monoid::Max, .. } if is_cap => {}
                Op::Reduce { monoid: Monoid::Min, .. } if is_floor => {}
                Op::Layout(Layout::Reshape(_) | Layout::Transpose(_)) => {}
                Op::Elementwise(Elementwise::Cast(_))
                    if ranges.is_some_and(|(from, to)| to.0 <= from.0 && from.1 <= to.1) => {}
                Op::Elementwise(Elementwise::Unary(Unary::Abs)) if is_cap && dtype.is_float() => {
                    if let Some(opposite) = limit.unary(Unary::Neg, dtype) {
                        self.narrow(operand, relation.mirrored(), &opposite);
                    }
                }
                _ => return,
            }
            value = operand;
        }
    }

    fn narrow(&mut self, value: Value, relation: Compare, limit: &Range) {
        let mut range = self.range(value);
        range.learn(relation, limit);
        self.ranges.insert(value, range);
    }
}
