//! The forms of the ops on tensors.
//!
//! Where the operands suit a primitive as they are, its form builds exactly that one node, which
//! is what lets printed text parse back. Anything more (promotion, broadcasting, composites) is
//! left to the array library.

use tensure_ir::composite::{self, Arg, Operand};
use tensure_ir::op::{Contract, Elementwise, Layout, Monoid, Source, Window};
use tensure_ir::{Code, DType, Dim, Literal, Op, Result, Scalar, Type, Value, ensure, error};

use super::Elaborator;
use super::builtin::{Builtin, Call};
use crate::number::read_scalar;
use crate::reader::Form;
use crate::sizes::dtype;

/// Whether `op` takes operands of these types with no promotion and no broadcast.
pub(crate) fn is_plain_elementwise(op: Elementwise, types: &[&Type]) -> bool {
    let Some(last) = types.last().filter(|_| types.len() == op.arity()) else { return false };
    let (conditions, values) = types.split_at(usize::from(op == Elementwise::Select));
    let ones = |ty: &Type| ty.shape.iter().map(|size| *size == Dim::ONE).collect::<Vec<_>>();
    op.result(last.dtype).is_some()
        && conditions.iter().all(|ty| ty.dtype == DType::Bool)
        && values.iter().all(|ty| ty.dtype == last.dtype)
        && types.iter().all(|ty| ty.shape == last.shape || ones(ty) == ones(last))
}

/// Whether the primitive casts as NumPy does. From `f64` to `f16`, it rounds twice.
pub(crate) fn is_plain_cast(from: DType, to: DType) -> bool {
    (from, to) != (DType::F64, DType::F16)
}

/// The room that `count` elements take, `step` apart.
pub(crate) fn padded_span(count: &Dim, step: usize) -> Dim {
    (count - 1) * step + 1
}

/// An axis of a tensor of `rank` axes, counted from the end if negative.
pub(super) fn axis(form: &Form, rank: usize) -> Result<usize> {
    let given = form.integer()?;
    let axis = usize::try_from(if given < 0 { given + rank as i64 } else { given }).ok();
    let error = || form.blame(error!(InvalidArgument, "there is no axis {given} among {rank}"));
    axis.filter(|&axis| axis < rank).ok_or_else(error)
}

fn axes(form: &Form, rank: usize) -> Result<Vec<usize>> {
    form.as_list()
        .unwrap_or(std::slice::from_ref(form))
        .iter()
        .map(|item| axis(item, rank))
        .collect()
}

/// A set of axes, in order. Left out, it is all of them.
fn axis_set(form: Option<&&Form>, rank: usize) -> Result<Vec<usize>> {
    let mut axes = form.map_or(Ok((0..rank).collect()), |form| axes(form, rank))?;
    axes.sort_unstable();
    Ok(axes)
}

fn monoid(form: &Form) -> Result<Monoid> {
    form.word().and_then(Monoid::from_name).ok_or_else(|| form.expected("sum, prod, max or min"))
}

fn step(call: &Call, key: &str) -> Result<usize> {
    let step = call.count(key, 1)?;
    ensure!(step > 0, InvalidArgument, "`{key}` must be at least 1");
    Ok(step)
}

/// Reads elements in row-major order, however they are grouped.
fn elements(form: &Form, dtype: DType, found: &mut Vec<Scalar>) -> Result<()> {
    match (form.as_list(), form.word()) {
        (Some(items), _) => items.iter().try_for_each(|item| elements(item, dtype, found)),
        (_, Some(word)) => {
            read_scalar(word, dtype).map(|x| found.push(x)).map_err(|e| form.blame(e))
        }
        _ => Err(form.expected("a number")),
    }
}

impl<'s> Elaborator<'s> {
    pub(super) fn emit(&mut self, form: &Form, op: Op, args: &[Value]) -> Result<Vec<Operand>> {
        Ok(self.at(form).apply_all(op, args)?.into_iter().map(Operand::strong).collect())
    }

    fn layout(&mut self, call: &Call, layout: Layout, x: Value) -> Result<Vec<Operand>> {
        self.emit(call.form, Op::Layout(layout), &[x])
    }

    fn compose(&mut self, call: &Call, name: &str, args: &[Arg]) -> Result<Vec<Operand>> {
        composite::call(self.at(call.form), name, args)
    }

    fn dim(&self, form: &Form) -> Result<Dim> {
        self.scope.sizes().dim(form)
    }

    /// The tensor of a form that begins `X AXIS`, that axis, and its size.
    fn tensor_and_axis(&mut self, call: &Call<'s>) -> Result<(Value, usize, Dim)> {
        let x = self.value(call[0])?;
        let shape = self.builder().shape(x);
        let axis = axis(call[1], shape.len())?;
        Ok((x, axis, shape[axis].clone()))
    }

    /// A primitive whose arguments are all operands.
    pub(super) fn plain(&mut self, call: &Call<'s>, op: Op) -> Result<Vec<Operand>> {
        let args: Vec<_> = self.spliced(call.rest(0))?.iter().map(|x| x.value).collect();
        self.emit(call.form, op, &args)
    }

    /// A library function whose arguments are all operands.
    pub(super) fn library(&mut self, call: &Call<'s>, name: &str) -> Result<Vec<Operand>> {
        let args = call.rest(0).map(|form| self.operand(form).map(Arg::from));
        let args = args.collect::<Result<Vec<_>>>()?;
        self.compose(call, name, &args)
    }

    pub(super) fn along_axis(&mut self, call: &Call<'s>, name: &str) -> Result<Vec<Operand>> {
        let x = self.operand(call[0])?;
        let axis = call.args.get(1).map_or(Ok(-1), |form| form.integer())?;
        self.compose(call, name, &[x.into(), axis.into()])
    }

    pub(super) fn primitive(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let builtin = call[0].word().filter(|&name| name != "primitive").and_then(Builtin::find);
        let builtin = builtin.ok_or_else(|| call[0].expected("the name of an op"))?;
        builtin.evaluate(self, call.form, &call.form.list("a form")?[1..], true)
    }

    pub(super) fn elementwise(
        &mut self,
        form: &Form,
        op: Elementwise,
        operands: &[Operand],
        is_primitive: bool,
    ) -> Result<Vec<Operand>> {
        let (name, arity, given) = (op.name(), op.arity(), operands.len());
        ensure!(given == arity, Syntax, "`{name}` takes {arity} operands, but has {given}");
        let builder = self.at(form);
        let types: Vec<_> = operands.iter().map(|x| builder.ty(x.value)).collect();
        if is_primitive || operands.iter().all(|x| !x.weak) && is_plain_elementwise(op, &types) {
            let args: Vec<_> = operands.iter().map(|x| x.value).collect();
            return self.emit(form, Op::Elementwise(op), &args);
        }
        let args: Vec<_> = operands.iter().map(|&x| x.into()).collect();
        Ok(vec![composite::elementwise(builder, op, &args)?])
    }

    pub(super) fn tensor(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let sizes = call[1].list("a shape, such as `(2 3)`")?.iter().map(Form::count);
        let (dtype, shape) = (dtype(call[0])?, sizes.collect::<Result<Vec<_>>>()?);
        let (ty, mut found) = (Type::concrete(dtype, &shape), vec![]);
        ty.within_limits("the constant has")?;
        elements(call[2], dtype, &mut found)?;
        let (needed, given) = (ty.volume(), found.len());
        ensure!(
            needed == given.into(),
            ShapeMismatch,
            "{ty} has {needed} elements, but {given} are given"
        );
        let mut literal = Literal::from_scalars(dtype, &shape, found)?;
        if let Some(name) = call.option(":weight") {
            literal = literal.into_weight(name.text()?);
        }
        self.emit(call.form, Op::Source(Source::Constant(literal)), &[])
    }

    pub(super) fn iota(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        self.emit(call.form, Op::Source(Source::Iota(self.dim(call[0])?)), &[])
    }

    pub(super) fn size(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        self.emit(call.form, Op::Source(Source::Size(self.dim(call[0])?)), &[])
    }

    pub(super) fn cast(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let (x, to) = (self.operand(call[0])?, dtype(call[1])?);
        if !call.is_primitive && !is_plain_cast(self.builder().ty(x.value).dtype, to) {
            return self.compose(call, "astype", &[x.into(), Arg::DType(to)]);
        }
        if x.weak {
            return Ok(vec![Operand::strong(self.at(call.form).cast(x.value, to)?)]);
        }
        self.emit(call.form, Op::Elementwise(Elementwise::Cast(to)), &[x.value])
    }

    pub(super) fn bitcast(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let x = self.value(call[0])?;
        self.emit(call.form, Op::Elementwise(Elementwise::Bitcast(dtype(call[1])?)), &[x])
    }

    pub(super) fn check(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let code = call[1].word().and_then(Code::from_name);
        let code =
            code.ok_or_else(|| call[1].expected("an error code, such as REQUIRES_VIOLATED"))?;
        let op = Op::Check { code, message: call[2].text()?.into() };
        let operands = self.spliced([call[0]].into_iter().chain(call.rest(3)))?;
        self.emit(call.form, op, &operands.iter().map(|x| x.value).collect::<Vec<_>>())
    }

    pub(super) fn reduce(&mut self, call: &Call<'s>, keep: bool) -> Result<Vec<Operand>> {
        const COMPOSITE: [&str; 8] =
            ["mean", "var", "std", "logsumexp", "any", "all", "argmax", "argmin"];
        let mut x = self.value(call[1])?;
        let Type { dtype, shape } = self.at(call.form).ty(x).clone();
        let axes = axis_set(call.args.get(2), shape.len())?;
        ensure!(axes.is_sorted_by(|a, b| a < b), InvalidArgument, "an axis is named twice");
        let others: Vec<_> = (0..shape.len()).filter(|axis| !axes.contains(axis)).collect();
        let name = call[0].word().unwrap_or_default();
        let folded = match Monoid::from_name(name) {
            Some(monoid) => {
                if !monoid.binary().admits(dtype) {
                    x = self.builder().cast(x, DType::I64)?;
                }
                self.emit(call.form, Op::Reduce { monoid, axes: axes.clone() }, &[x])?
            }
            None if !COMPOSITE.contains(&name) => {
                let help = format!("the folds are sum, prod, max, min, {}", COMPOSITE.join(", "));
                return Err(call[0].expected("a fold").with_help(help));
            }
            None if !name.starts_with("arg") => {
                self.compose(call, name, &[x.into(), axes.clone().into()])?
            }
            None if axes.len() == 1 => self.compose(call, name, &[x.into(), axes[0].into()])?,
            // A position among several axes counts through them in row-major order.
            None => {
                let mut flat: Vec<_> = others.iter().map(|&axis| shape[axis].clone()).collect();
                flat.push(Dim::product(axes.iter().map(|&axis| &shape[axis])));
                x = self.builder().transpose(x, &[&others[..], &axes].concat())?;
                x = self.builder().reshape(x, &flat)?;
                self.compose(call, name, &[x.into(), (-1).into()])?
            }
        };
        if !keep {
            return Ok(folded);
        }
        let mut kept = shape;
        axes.iter().for_each(|&axis| kept[axis] = Dim::ONE);
        Ok(vec![Operand::strong(self.builder().broadcast(folded[0].value, &kept, &others)?)])
    }

    pub(super) fn cumulative(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let (monoid, x) = (monoid(call[0])?, self.value(call[1])?);
        let axis = axis(call[2], self.builder().rank(x))?;
        let reverse = call.option(":reverse").is_some();
        self.emit(call.form, Op::Cumulative { monoid, axis, reverse }, &[x])
    }

    pub(super) fn einsum(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let mut args = vec![call[0].text()?.into()];
        args.extend(self.spliced(call.rest(1))?.into_iter().map(Arg::from));
        self.compose(call, "einsum", &args)
    }

    pub(super) fn contract(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let operands = [self.value(call[0])?, self.value(call[1])?];
        let ranks = operands.map(|x| self.builder().rank(x));
        let pairs = |form: &Form| -> Result<Vec<_>> {
            let pair = |item: &Form| {
                let [left, right] = item.pair("a pair of axes")?;
                Ok((axis(left, ranks[0])?, axis(right, ranks[1])?))
            };
            form.list("pairs of axes, such as `((1 0))`")?.iter().map(pair).collect()
        };
        let batch = call.option(":batch").map_or(Ok(vec![]), pairs)?;
        self.emit(call.form, Op::Contract(Contract { batch, summed: pairs(call[2])? }), &operands)
    }

    pub(super) fn broadcast(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let (x, shape) = (self.value(call[0])?, self.scope.sizes().shape(call[1])?);
        match call.option(":axes") {
            Some(form) => {
                self.layout(call, Layout::Broadcast { axes: axes(form, shape.len())?, shape }, x)
            }
            None => self.compose(call, "broadcast_to", &[x.into(), shape.into()]),
        }
    }

    pub(super) fn reshape(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let (x, shape) = (self.value(call[0])?, self.scope.sizes().shape(call[1])?);
        if shape.contains(&Dim::from(-1)) {
            return self.compose(call, "reshape", &[x.into(), shape.into()]);
        }
        self.layout(call, Layout::Reshape(shape), x)
    }

    pub(super) fn transpose(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let x = self.value(call[0])?;
        let rank = self.builder().rank(x);
        let order =
            call.args.get(1).map_or(Ok((0..rank).rev().collect()), |form| axes(form, rank))?;
        self.layout(call, Layout::Transpose(order), x)
    }

    pub(super) fn reverse(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let (x, axis, _) = self.tensor_and_axis(call)?;
        self.layout(call, Layout::Reverse(axis), x)
    }

    pub(super) fn slice(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let ((x, axis, size), step) = (self.tensor_and_axis(call)?, step(call, ":step")?);
        let position = |form| {
            let given: Dim = self.dim(form)?;
            let from_end = !call.is_primitive && given.as_constant().is_some_and(i64::is_negative);
            Result::<Dim>::Ok(if from_end { given + &size } else { given })
        };
        let (start, stop) = (position(call[2])?, position(call[3])?);
        let length = (stop - &start + (step - 1)).floor_div(&step.into());
        self.layout(call, Layout::Slice { axis, start, length, step }, x)
    }

    pub(super) fn pad(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let ((x, axis, size), step) = (self.tensor_and_axis(call)?, step(call, ":step")?);
        let start = self.dim(call[2])?;
        let length = &start + padded_span(&size, step) + self.dim(call[3])?;
        self.layout(call, Layout::Pad { axis, start, length, step }, x)
    }

    pub(super) fn concat(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let operands = self.spliced(call.rest(1))?;
        let builder = self.at(call.form);
        let common =
            composite::result_type(operands.iter().map(|x| (builder.dtype(x.value), x.weak)));
        let (dtype, _) = common.ok_or_else(|| error!(Syntax, "`concat` needs an operand"))?;
        let parts =
            operands.iter().map(|x| builder.cast(x.value, dtype)).collect::<Result<Vec<_>>>()?;
        let axis = axis(call[0], builder.rank(parts[0]))?;
        self.emit(call.form, Op::Layout(Layout::Concat(axis)), &parts)
    }

    pub(super) fn stack(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let operands = self.spliced(call.rest(1))?;
        self.compose(call, "stack", &[operands.into(), call[0].integer()?.into()])
    }

    /// The tensor of a form that begins `X AXIS`, how windows move along that axis, and its size.
    fn tensor_and_window(&mut self, call: &Call<'s>) -> Result<(Value, Window, Dim)> {
        let (x, axis, size) = self.tensor_and_axis(call)?;
        Ok((
            x,
            Window { axis, stride: step(call, ":stride")?, dilation: step(call, ":dilation")? },
            size,
        ))
    }

    pub(super) fn windows(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let ((x, window, length), size) = (self.tensor_and_window(call)?, self.dim(call[2])?);
        let count = match call.option(":count") {
            Some(form) => self.dim(form)?,
            None => {
                (length - padded_span(&size, window.dilation)).floor_div(&window.stride.into()) + 1
            }
        };
        self.layout(call, Layout::Windows { window, count, size }, x)
    }

    pub(super) fn overlap(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let (x, window, _) = self.tensor_and_window(call)?;
        self.layout(call, Layout::Overlap { window, length: self.dim(call[2])? }, x)
    }

    /// NumPy's indexing, after `leading` other operands. An index `_` keeps its whole axis.
    pub(super) fn indexed(
        &mut self,
        call: &Call<'s>,
        name: &str,
        leading: usize,
    ) -> Result<Vec<Operand>> {
        let mut args = vec![];
        for (position, form) in call.rest(0).enumerate() {
            args.push(match form.word().filter(|_| position >= leading) {
                Some("_") => Arg::Slice(Box::new([Arg::None, Arg::None, Arg::None])),
                Some(_) if form.integer().is_ok() => form.integer()?.into(),
                _ => self.operand(form)?.into(),
            });
        }
        self.compose(call, name, &args)
    }

    pub(super) fn gather(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        self.plain(call, Op::Gather { batch: call.count(":batch", 0)? })
    }

    pub(super) fn scatter(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let combine = call.option(":combine").map(monoid).transpose()?;
        self.plain(call, Op::Scatter { batch: call.count(":batch", 0)?, combine })
    }

    pub(super) fn hartley(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let x = self.value(call[0])?;
        let axes = axis_set(call.args.get(1), self.builder().rank(x))?;
        self.emit(call.form, Op::Hartley { axes }, &[x])
    }
}
