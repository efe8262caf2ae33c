//! The typing rule of every op. A claim about sizes that the normal form cannot settle is handed
//! back as open, and the rule goes on as if it held.

use crate::dim::OVERFLOW;
use crate::op::{Contract, Elementwise, Factor, Layout, Region, Scan, Source, Window};
use crate::{Code, Condition, DType, Dim, Error, Op, Program, Result, Shape, Type};

/// Open claims, each with what goes wrong if it is false.
pub(crate) type Open = Vec<(Condition, String)>;

/// The result types of `op` on operands of types `args`.
pub(crate) fn infer(op: &Op, args: &[&Type], requires: &[Condition]) -> Result<(Vec<Type>, Open)> {
    let mut typing = Typing { name: op.name(), args, requires, open: vec![] };
    let results = typing.results(op)?;
    for ty in &results {
        ty.within_limits(format_args!("{} gives", op.name()))?;
    }
    Ok((results, typing.open))
}

/// Checks that `program` takes operands of types `args`.
pub(crate) fn call(program: &Program, args: &[&Type], requires: &[Condition]) -> Result<Open> {
    let mut typing = Typing { name: "call", args, requires, open: vec![] };
    typing.all_same(args.iter().copied(), &program.param_types())?;
    Ok(typing.open)
}

struct Typing<'a> {
    name: &'static str,
    args: &'a [&'a Type],
    /// What a counterexample must meet.
    requires: &'a [Condition],
    open: Open,
}

impl<'a> Typing<'a> {
    fn describe(&self, problem: &str) -> String {
        let mut types: Vec<_> = self.args.iter().take(6).map(|ty| ty.to_string()).collect();
        types.extend((self.args.len() > 6).then(|| "…".into()));
        format!("{}({}): {problem}", self.name, types.join(", "))
    }

    fn demand(&self, holds: bool, code: Code, problem: impl FnOnce() -> String) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::new(code, self.describe(&problem()))) }
    }

    fn oblige(&mut self, claim: Condition, problem: impl FnOnce() -> String) -> Result<()> {
        self.demand(!claim.overflowed(), Code::Limit, || OVERFLOW.into())?;
        match claim.decide() {
            Some(true) => Ok(()),
            Some(false) => Err(claim.refutation(self.describe(&problem()), self.requires)),
            None => {
                self.open.push((claim, self.describe(&problem())));
                Ok(())
            }
        }
    }

    fn same_size(&mut self, a: &Dim, b: &Dim) -> Result<()> {
        if a == b {
            return Ok(());
        }
        self.oblige(Condition::equal(a, b), || format!("sizes {a} and {b} must be equal"))
    }

    fn same_shape(&mut self, a: &[Dim], b: &[Dim]) -> Result<()> {
        self.demand(a.len() == b.len(), Code::ShapeMismatch, || {
            format!("ranks {} and {} must be equal", a.len(), b.len())
        })?;
        a.iter().zip(b).try_for_each(|(a, b)| self.same_size(a, b))
    }

    fn has_dtype(&self, ty: &Type, dtype: DType) -> Result<()> {
        self.demand(ty.dtype == dtype, Code::DType, || {
            format!("found {ty} where {dtype} is needed")
        })
        .map_err(|error| error.with_help(format!("cast it to {dtype}")))
    }

    fn admits(&self, admitted: bool, dtype: DType) -> Result<()> {
        self.demand(admitted, Code::DType, || format!("the op is not defined on {dtype}"))
            .map_err(|error| error.with_help("cast the operands to a dtype that it admits"))
    }

    fn same(&mut self, found: &Type, needed: &Type) -> Result<()> {
        self.has_dtype(found, needed.dtype)?;
        self.same_shape(&found.shape, &needed.shape)
    }

    fn all_same<'t>(
        &mut self,
        found: impl IntoIterator<Item = &'t Type, IntoIter: ExactSizeIterator>,
        needed: &[Type],
    ) -> Result<()> {
        let found = found.into_iter();
        self.demand(found.len() == needed.len(), Code::InvalidArgument, || {
            format!("found {} values where {} are needed", found.len(), needed.len())
        })?;
        found.zip(needed).try_for_each(|(found, needed)| self.same(found, needed))
    }

    fn operands<const N: usize>(&self) -> Result<[&'a Type; N]> {
        let problem = || self.describe(&format!("the op takes {N} operands"));
        self.args.try_into().map_err(|_| Error::new(Code::InvalidArgument, problem()))
    }

    fn split(&self, leading: usize) -> Result<(&'a [&'a Type], &'a [&'a Type])> {
        let problem = || self.describe(&format!("the op takes at least {leading} operands"));
        self.args
            .split_at_checked(leading)
            .ok_or_else(|| Error::new(Code::InvalidArgument, problem()))
    }

    fn has_rank(&self, ty: &Type, least: usize) -> Result<()> {
        self.demand(ty.rank() >= least, Code::ShapeMismatch, || {
            format!("{ty} needs at least {least} axes")
        })
    }

    fn sorted_axes(&self, axes: &[usize], rank: usize) -> Result<()> {
        let valid = axes.is_sorted_by(|a, b| a < b) && axes.iter().all(|&axis| axis < rank);
        self.demand(valid, Code::InvalidArgument, || {
            format!("{axes:?} must be distinct axes, in order, below {rank}")
        })
    }

    fn distinct_axes(&self, axes: impl Iterator<Item = usize>, rank: usize) -> Result<()> {
        let mut axes: Vec<_> = axes.collect();
        axes.sort_unstable();
        self.sorted_axes(&axes, rank)
    }

    fn is_size(&mut self, dim: &Dim) -> Result<()> {
        self.oblige(Condition::at_most(0, dim), || format!("size {dim} must not be negative"))
    }

    fn is_step(&self, step: usize) -> Result<()> {
        self.demand(step >= 1, Code::InvalidArgument, || "a step must be at least 1".into())
    }

    /// Demands that the positions `start + Σ i * step`, for each `i < count`, lie within `size`.
    fn fits(&mut self, start: &Dim, runs: &[(&Dim, usize)], size: &Dim) -> Result<()> {
        let (mut last, mut cases) = (start.clone(), vec![]);
        for &(count, step) in runs {
            self.is_step(step)?;
            self.is_size(count)?;
            last = last + (count - 1) * step;
            cases.push(Condition::equal(count, 0));
        }
        cases.push(Condition::All(vec![
            Condition::at_most(0, start),
            Condition::at_most(&last + 1, size),
        ]));
        self.oblige(Condition::Any(cases), || {
            format!("positions {start} to {last} must lie within an axis of size {size}")
        })
    }

    fn results(&mut self, op: &Op) -> Result<Vec<Type>> {
        let result = match op {
            Op::Source(source) => self.source(source)?,
            Op::Elementwise(op) => self.elementwise(*op)?,
            Op::Layout(layout) => self.layout(layout)?,
            Op::Reduce { monoid, axes } => {
                let [x] = self.operands()?;
                self.admits(monoid.binary().admits(x.dtype), x.dtype)?;
                self.sorted_axes(axes, x.rank())?;
                Type::new(x.dtype, pick(x, (0..x.rank()).filter(|axis| !axes.contains(axis))))
            }
            Op::Cumulative { monoid, axis, .. } => {
                let [x] = self.operands()?;
                self.admits(monoid.binary().admits(x.dtype), x.dtype)?;
                self.sorted_axes(&[*axis], x.rank())?;
                x.clone()
            }
            Op::Contract(contract) => self.contract(contract)?,
            Op::Gather { batch } => {
                let (leading, indices) = self.split(1)?;
                self.gathered(leading[0], indices, *batch)?
            }
            Op::Scatter { batch, combine } => {
                let (leading, indices) = self.split(2)?;
                let (x, updates) = (leading[0], leading[1]);
                self.admits(combine.is_none_or(|monoid| monoid.binary().admits(x.dtype)), x.dtype)?;
                let needed = self.gathered(x, indices, *batch)?;
                self.same(updates, &needed)?;
                x.clone()
            }
            Op::Argsort => {
                let [x] = self.operands()?;
                self.has_rank(x, 1)?;
                x.with_dtype(DType::I64)
            }
            Op::Factor(factor) => return self.factor(*factor),
            Op::Hartley { axes } => {
                let [x] = self.operands()?;
                self.admits(matches!(x.dtype, DType::F32 | DType::F64), x.dtype)?;
                self.sorted_axes(axes, x.rank())?;
                x.clone()
            }
            Op::Region(region) => return self.region(region),
            Op::StopGradient => self.operands::<1>()?[0].clone(),
            Op::Check { .. } => {
                let (ok, witnesses) = self.split(1)?;
                self.same(ok[0], &Type::scalar(DType::Bool))?;
                witnesses.iter().try_for_each(|ty| self.same(ty, &Type::scalar(DType::I64)))?;
                return Ok(vec![]);
            }
        };
        Ok(vec![result])
    }

    fn source(&mut self, source: &Source) -> Result<Type> {
        let [] = self.operands()?;
        match source {
            Source::Param(_) => {
                Err(Error::new(Code::Internal, "a parameter is not an op to apply"))
            }
            Source::Constant(literal) => Ok(literal.ty()),
            Source::Iota(length) => {
                self.is_size(length).map(|()| Type::new(DType::I64, [length.clone()]))
            }
            Source::Size(dim) => {
                self.demand(!dim.overflowed(), Code::Limit, || OVERFLOW.into())?;
                Ok(Type::scalar(DType::I64))
            }
        }
    }

    fn elementwise(&mut self, op: Elementwise) -> Result<Type> {
        self.demand(self.args.len() == op.arity(), Code::InvalidArgument, || {
            format!("the op takes {} operands", op.arity())
        })?;
        let (first, dtype) = (self.args[0], self.args[op.arity() - 1].dtype);
        for (position, ty) in self.args.iter().enumerate() {
            let is_condition = op == Elementwise::Select && position == 0;
            self.has_dtype(ty, if is_condition { DType::Bool } else { dtype })?;
            self.same_shape(&first.shape, &ty.shape)?;
        }
        let result = op.result(dtype);
        self.admits(result.is_some(), dtype)?;
        Ok(first.with_dtype(result.unwrap_or(dtype)))
    }

    fn layout(&mut self, layout: &Layout) -> Result<Type> {
        let x = match layout {
            Layout::Concat(_) => self.split(1)?.0[0],
            _ => self.operands::<1>()?[0],
        };
        let mut result = x.shape.clone();
        match layout {
            Layout::Broadcast { shape, axes } => {
                self.sorted_axes(axes, shape.len())?;
                shape.iter().try_for_each(|dim| self.is_size(dim))?;
                let kept: Shape = axes.iter().map(|&axis| shape[axis].clone()).collect();
                self.same_shape(&x.shape, &kept)?;
                result = shape.clone();
            }
            Layout::Reshape(shape) => {
                shape.iter().try_for_each(|dim| self.is_size(dim))?;
                self.oblige(Condition::equal(x.volume(), Dim::product(shape)), || {
                    format!("it must have as many elements as {}", Type::new(x.dtype, &shape[..]))
                })?;
                result = shape.clone();
            }
            Layout::Transpose(permutation) => {
                self.distinct_axes(permutation.iter().copied(), x.rank())?;
                result = pick(x, permutation.iter().copied());
                self.demand(result.len() == x.rank(), Code::InvalidArgument, || {
                    format!("{permutation:?} must name every axis")
                })?;
            }
            Layout::Reverse(axis) => self.sorted_axes(&[*axis], x.rank())?,
            Layout::Slice { axis, start, length, step } => {
                self.sorted_axes(&[*axis], x.rank())?;
                self.fits(start, &[(length, *step)], &x.shape[*axis])?;
                result[*axis] = length.clone();
            }
            Layout::Pad { axis, start, length, step } => {
                self.sorted_axes(&[*axis], x.rank())?;
                self.is_size(length)?;
                self.fits(start, &[(&x.shape[*axis], *step)], length)?;
                result[*axis] = length.clone();
            }
            Layout::Concat(axis) => {
                for part in &self.args[1..] {
                    self.has_rank(part, x.rank().max(axis.saturating_add(1)))?;
                    let mut needed = x.clone();
                    self.sorted_axes(&[*axis], x.rank())?;
                    needed.shape[*axis] = part.shape[*axis].clone();
                    self.same(part, &needed)?;
                    result[*axis] = &result[*axis] + &part.shape[*axis];
                }
                self.sorted_axes(&[*axis], x.rank())?;
            }
            Layout::Windows { window: Window { axis, stride, dilation }, count, size } => {
                self.sorted_axes(&[*axis], x.rank())?;
                self.fits(&Dim::ZERO, &[(count, *stride), (size, *dilation)], &x.shape[*axis])?;
                result[*axis] = count.clone();
                result.push(size.clone());
            }
            Layout::Overlap { window: Window { axis, stride, dilation }, length } => {
                self.has_rank(x, axis.saturating_add(2))?;
                self.is_size(length)?;
                let (count, size) = (&x.shape[*axis], &x.shape[x.rank() - 1]);
                self.fits(&Dim::ZERO, &[(count, *stride), (size, *dilation)], length)?;
                result[*axis] = length.clone();
                result.pop();
            }
        }
        Ok(Type::new(x.dtype, result))
    }

    fn contract(&mut self, contract: &Contract) -> Result<Type> {
        let [a, b] = self.operands()?;
        self.has_dtype(b, a.dtype)?;
        self.admits(a.dtype != DType::Bool, a.dtype)?;
        let pairs = || contract.batch.iter().chain(&contract.summed);
        self.distinct_axes(pairs().map(|pair| pair.0), a.rank())?;
        self.distinct_axes(pairs().map(|pair| pair.1), b.rank())?;
        pairs().try_for_each(|&(i, j)| self.same_size(&a.shape[i], &b.shape[j]))?;
        let (left, right) = contract.free_axes(a.rank(), b.rank());
        let leading = pick(a, contract.batch.iter().map(|pair| pair.0).chain(left));
        Ok(Type::new(a.dtype, [leading, pick(b, right)].concat()))
    }

    fn gathered(&mut self, x: &Type, indices: &[&Type], batch: usize) -> Result<Type> {
        self.demand(!indices.is_empty(), Code::InvalidArgument, || "it needs an index".into())?;
        let first = indices[0];
        indices.iter().try_for_each(|index| self.same(index, &first.with_dtype(DType::I64)))?;
        self.has_rank(first, batch)?;
        self.has_rank(x, batch.saturating_add(indices.len()))?;
        self.same_shape(&x.shape[..batch], &first.shape[..batch])?;
        Ok(Type::new(x.dtype, [&first.shape[..], &x.shape[batch + indices.len()..]].concat()))
    }

    fn factor(&mut self, factor: Factor) -> Result<Vec<Type>> {
        let a = self.split(1)?.0[0];
        self.admits(matches!(a.dtype, DType::F32 | DType::F64), a.dtype)?;
        self.has_rank(a, 2)?;
        let rows = a.rank() - 2;
        self.same_size(&a.shape[rows], &a.shape[rows + 1])?;
        let each = Type::new(a.dtype, &a.shape[..rows]);
        match factor {
            Factor::Cholesky => self.operands::<1>().map(|_| vec![a.clone()]),
            Factor::Det => self.operands::<1>().map(|_| vec![each]),
            Factor::SlogDet => self.operands::<1>().map(|_| vec![each.clone(), each]),
            Factor::Solve | Factor::SolveLower | Factor::SolveUpper => {
                let [_, b] = self.operands()?;
                self.has_dtype(b, a.dtype)?;
                self.has_rank(b, 2)?;
                self.same_shape(&a.shape[..=rows], &b.shape[..b.rank() - 1])?;
                Ok(vec![b.clone()])
            }
        }
    }

    fn region(&mut self, region: &Region) -> Result<Vec<Type>> {
        let (operands, body) = match region {
            Region::Scan(scan) => return self.scan(scan),
            Region::While { test, body } => {
                self.all_same(self.args.iter().copied(), &test.param_types())?;
                self.all_same(&test.result_types(), &[Type::scalar(DType::Bool)])?;
                let carries = self.args.len().saturating_sub(body.results().len());
                self.all_same(self.args[carries..].iter().copied(), &body.result_types())?;
                (self.args, body)
            }
            Region::Switch(branches) => {
                let operands = self.after_scalar()?;
                self.demand(!branches.is_empty(), Code::InvalidArgument, || {
                    "it needs a branch".into()
                })?;
                for branch in &branches[1..] {
                    self.all_same(operands.iter().copied(), &branch.param_types())?;
                    self.all_same(&branch.result_types(), &branches[0].result_types())?;
                }
                (operands, &branches[0])
            }
            Region::Checkpoint(body) => (self.args, body),
            Region::Custom { body, captures, .. } => {
                self.split(*captures).map(|_| (self.args, body))?
            }
            Region::Bind { symbol, body } => {
                let mut symbols = Default::default();
                let types = [body.param_types(), body.result_types()].concat();
                types
                    .iter()
                    .flat_map(|ty| &ty.shape)
                    .for_each(|dim| dim.collect_symbols(&mut symbols));
                self.demand(!symbols.contains(symbol), Code::ShapeMismatch, || {
                    format!("size {symbol} is known only inside the region")
                })?;
                (self.after_scalar()?, body)
            }
        };
        self.all_same(operands.iter().copied(), &body.param_types())?;
        Ok(body.result_types())
    }

    /// The operands after a leading `i64` scalar.
    fn after_scalar(&mut self) -> Result<&'a [&'a Type]> {
        let (scalar, operands) = self.split(1)?;
        self.same(scalar[0], &Type::scalar(DType::I64))?;
        Ok(operands)
    }

    fn scan(&mut self, scan: &Scan) -> Result<Vec<Type>> {
        self.is_size(&scan.length)?;
        let whole = self.split(scan.captures.saturating_add(scan.carries))?.0;
        let stack = |types: &mut [Type]| {
            types.iter_mut().for_each(|ty| ty.shape.insert(0, scan.length.clone()))
        };
        let (mut params, mut results) = (scan.body.param_types(), scan.body.result_types());
        stack(params.get_mut(whole.len()..).unwrap_or_default());
        self.all_same(self.args.iter().copied(), &params)?;
        let carried = &results[..scan.carries.min(results.len())];
        self.all_same(carried, &params[scan.captures..whole.len()])?;
        stack(&mut results[scan.carries..]);
        Ok(results)
    }
}

fn pick(ty: &Type, axes: impl IntoIterator<Item = usize>) -> Shape {
    axes.into_iter().map(|axis| ty.shape[axis].clone()).collect()
}
