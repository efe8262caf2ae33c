//! `If`, `Loop` and `Scan`. Each becomes a region, unless its shapes vary with the branch or the
//! trip: then the branch is chosen, or the loop unrolled, while the model is imported.

use tensure_ir::composite::{Array, Operand, Scope};
use tensure_ir::op::{Binary, Compare, Region, Scan};
use tensure_ir::{
    Builder, Code, DType, Dim, Error, Op, Program, Result, Scalar, Type, Value, ensure, error,
};

use super::frame::{Frame, Names, Site, look_up};
use super::graph::Graph;
use super::known::{Known, Lack, MAX_SPECIALIZED, is_small};
use super::node::Item;

/// The most trips that are unrolled.
const MAX_UNROLLED: i64 = 1024;

type Rule = fn(&mut Frame, Site) -> Result<Vec<Item>>;

pub const RULES: &[(&str, Rule)] = &[("If", branch), ("Loop", repeat), ("Scan", scan)];

pub fn find(name: &str) -> Option<Rule> {
    RULES.iter().find(|(own, _)| *own == name).map(|(_, rule)| *rule)
}

fn tensors(items: &[Item]) -> Result<Vec<Value>> {
    items.iter().map(Item::tensor).collect()
}

fn items(values: impl IntoIterator<Item = Value>) -> Vec<Item> {
    values.into_iter().map(Item::Tensor).collect()
}

fn integer(builder: &mut Builder, dtype: DType, value: i64) -> Result<Value> {
    builder.constant(Scalar::from_int(dtype, value.into()))
}

/// The frame of a region, whose first parameters stand for the `captured` values.
struct Inner<'m, 'g> {
    frame: Frame<'m>,
    names: Names<'g>,
    captured: Vec<Value>,
}

impl<'m> Frame<'m> {
    /// Opens a region that captures all that `graphs` take from `names`.
    fn open<'g>(&self, graphs: &[&'g Graph], names: &Names) -> Result<Inner<'m, 'g>> {
        let mut frame = Frame::new(self.import, self.knowledge.nested());
        frame.builder.locate(self.builder.location().cloned());
        let mut captured = vec![];
        let mut capture = |value: Value| {
            let ty = self.builder.ty(value);
            if ty.rank() == 0
                && let Some(number) = self.builder.as_uniform(value)
            {
                return frame.builder.constant(number);
            }
            let param = frame.builder.params([ty.clone()])[0];
            if is_small(ty, MAX_SPECIALIZED) {
                frame.knowledge.assume(param, self.knowledge.evaluate(&self.builder, value));
            }
            captured.push(value);
            Ok(param)
        };
        let mut inner = Names::default();
        for name in graphs.iter().flat_map(|graph| &graph.captures) {
            let item = match look_up(names, name)? {
                _ if inner.contains_key(name.as_str()) => continue,
                Item::Absent => Item::Absent,
                Item::Tensor(value) => Item::Tensor(capture(value)?),
                Item::Sequence(all) => {
                    Item::Sequence(all.iter().map(|&value| capture(value)).collect::<Result<_>>()?)
                }
            };
            inner.insert(name, item);
        }
        Ok(Inner { frame, names: inner, captured })
    }

    /// A condition or a count, which may have any shape of one element.
    fn scalar(&mut self, value: Value, dtype: DType) -> Result<Value> {
        let ty = self.builder.ty(value);
        ensure!(ty.dtype == dtype, DType, "{ty} must be one {dtype}");
        self.builder.reshape(value, &[])
    }

    /// The truth of a scalar, or what it lacks.
    fn decide(&self, condition: Value) -> Result<bool, Lack> {
        match self.knowledge.evaluate(&self.builder, condition)? {
            Known::Tensor(tensor) => Ok(tensor.get(0).bits() != 0),
            Known::Sizes(_) => Err(Lack::Call(Default::default())),
        }
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.builder.ty(value).clone()).collect()
    }

    /// Applies a formula of the array library to `values`.
    fn formula(
        &mut self,
        name: &str,
        values: &[Value],
        body: impl for<'s> FnOnce(&[Array<'s>]) -> Result<Array<'s>>,
    ) -> Result<Value> {
        let shown: Vec<_> = values.iter().map(|&value| value.into()).collect();
        Scope::enter(&mut self.builder, name, &shown, |scope| {
            let arrays: Vec<_> = values.iter().map(|&x| scope.wrap(Operand::strong(x))).collect();
            Ok(body(&arrays)?.value)
        })
    }
}

fn varying(what: &str, a: &[Type], b: &[Type]) -> Result<()> {
    ensure!(a.len() == b.len(), BadFile, "{what}: {} values and {} values", a.len(), b.len());
    let Some((a, b)) = a.iter().zip(b).find(|(a, b)| a != b) else { return Ok(()) };
    Err(error!(Unsupported, "{what}, {a} and {b}, so a shape depends on data"))
}

fn branch(frame: &mut Frame, site: Site) -> Result<Vec<Item>> {
    let condition =
        frame.scalar(site.items.first().unwrap_or(&Item::Absent).tensor()?, DType::Bool)?;
    let graphs: [&Graph; 2] =
        [site.attributes.required("else_branch")?, site.attributes.required("then_branch")?];
    let lack = match frame.decide(condition) {
        Ok(truth) => return frame.graph(graphs[usize::from(truth)], &[], site.names, site.context),
        Err(lack) => lack,
    };
    let mut captured = vec![];
    let mut program = |graph| {
        let mut inner = frame.open(&graphs, site.names)?;
        let results = tensors(&inner.frame.graph(graph, &[], &inner.names, site.context)?)?;
        captured = inner.captured;
        Ok::<_, Error>(inner.frame.builder.finish(&results))
    };
    let branches = program(graphs[0]).and_then(|otherwise| {
        let then = program(graphs[1])?;
        varying(
            "the branches of If give unlike results",
            &then.result_types(),
            &otherwise.result_types(),
        )?;
        Ok(vec![otherwise, then])
    });
    // A branch on sizes guards what its ops need of them, so those needs must not be required.
    let is_guard = |branches: &[Program]| {
        matches!(&lack, Lack::Call(inputs) if inputs.is_empty())
            && branches.iter().any(|branch| !branch.obligations().is_empty())
    };
    match branches {
        Ok(branches) if !is_guard(&branches) => {
            let index = frame.builder.cast(condition, DType::I64)?;
            let op = Op::Region(Region::Switch(branches));
            Ok(items(frame.builder.apply_all(op, &[vec![index], captured].concat())?))
        }
        Err(error) if matches!(lack, Lack::Data) => Err(error),
        Err(error) if matches!(error.code(), Code::Limit | Code::Internal) => Err(error),
        _ => Err(frame.knowledge.refuse(lack, frame.builder.ty(condition))),
    }
}

struct Loop<'a> {
    site: Site<'a>,
    body: &'a Graph,
    limit: Option<Value>,
    /// Without one, the body's condition is ignored.
    condition: Option<Value>,
    carried: &'a [Item],
}

fn repeat(frame: &mut Frame, site: Site) -> Result<Vec<Item>> {
    let mut scalar = |position: usize, dtype| {
        let value = site.items.get(position).map_or(Ok(None), Item::optional)?;
        value.map(|value| frame.scalar(value, dtype)).transpose()
    };
    let (limit, condition) = (scalar(0, DType::I64)?, scalar(1, DType::Bool)?);
    ensure!(limit.or(condition).is_some(), BadFile, "a Loop needs a count or a condition");
    let (body, carried): (&Graph, _) =
        (site.attributes.required("body")?, site.items.get(2..).unwrap_or_default());
    let fits = body.inputs.len() == 2 + carried.len() && body.outputs.len() > carried.len();
    ensure!(fits, BadFile, "the body of a Loop must take and give its {} values", carried.len());
    let whole = Loop { site, body, limit, condition, carried };
    match whole.rolled(frame) {
        Err(error) if error.code() == Code::Unsupported => whole.unrolled(frame, error),
        outcome => outcome,
    }
}

impl Loop<'_> {
    /// One trip: whether to go on, and then the carries and the rows of the outputs.
    fn trip(
        &self,
        frame: &mut Frame,
        names: &Names,
        count: Value,
        carried: &[Item],
    ) -> Result<(Value, Vec<Item>)> {
        // The body runs only while the condition holds.
        let holds = integer(&mut frame.builder, DType::Bool, 1)?;
        let inputs = [&items([count, holds]), carried].concat();
        let mut results = frame.graph(self.body, &inputs, names, self.site.context)?;
        let again = match (self.condition, results.remove(0)) {
            (Some(_), again) => frame.scalar(again.tensor()?, DType::Bool)?,
            (None, _) => holds,
        };
        Ok((again, results))
    }

    /// A scan where the number of trips is a size, else a `while`.
    fn rolled(&self, frame: &mut Frame) -> Result<Vec<Item>> {
        let carried = tensors(self.carried)?;
        let (types, carries) = (frame.types(&carried), carried.len());
        let Inner { frame: mut inner, names, captured } =
            frame.open(&[self.body], self.site.names)?;
        let params = inner.builder.params(types.clone());
        let count = inner.builder.params([Type::scalar(DType::I64)])[0];
        let (again, results) = self.trip(&mut inner, &names, count, &items(params))?;
        let results = tensors(&results)?;
        varying("a value of Loop changes its type", &types, &inner.types(&results[..carries]))?;

        let (has_outputs, operands) = (results.len() > carries, [captured, carried].concat());
        let limit = self.limit.filter(|_| inner.decide(again).is_ok_and(|again| again));
        let length = limit.map(|limit| self.length(frame, limit));
        match length {
            Some(Ok(length)) => {
                let counts = frame.builder.iota(std::slice::from_ref(&length), 0)?;
                let (body, captures) = (inner.builder.finish(&results), operands.len() - carries);
                let scan = Region::Scan(Scan { body, length, captures, carries, reverse: false });
                let operands = [operands, vec![counts]].concat();
                Ok(items(frame.builder.apply_all(Op::Region(scan), &operands)?))
            }
            Some(Err(lack)) if has_outputs => {
                Err(frame.knowledge.refuse(lack, &Type::scalar(DType::I64)))
            }
            None if has_outputs => Err(error!(
                Unsupported,
                "this Loop stops on a condition, so the length of its outputs depends on data"
            )),
            _ => {
                let trip = inner.builder.finish(&[results, vec![again]].concat());
                self.conditional(&mut frame.builder, &trip, operands)
            }
        }
    }

    /// The number of trips, where the body never stops the loop.
    fn length(&self, frame: &Frame, limit: Value) -> Result<Dim, Lack> {
        if !self.condition.map_or(Ok(true), |condition| frame.decide(condition))? {
            return Ok(Dim::ZERO);
        }
        let limit = frame.knowledge.evaluate(&frame.builder, limit)?.dims().ok_or(Lack::Data)?;
        Ok(limit[0].greater(&Dim::ZERO))
    }

    /// A `while` around `trip`, which takes `operands` and the count, and gives the carries and
    /// whether to go on. The limit is captured, and the count and the condition are carried.
    fn conditional(
        &self,
        b: &mut Builder,
        trip: &Program,
        operands: Vec<Value>,
    ) -> Result<Vec<Item>> {
        let limit = self.limit.map_or_else(|| integer(b, DType::I64, i64::MAX), Ok)?;
        let condition = self.condition.map_or_else(|| integer(b, DType::Bool, 1), Ok)?;
        let operands =
            [vec![limit], operands, vec![integer(b, DType::I64, 0)?, condition]].concat();
        let open = || {
            let mut inner = Builder::new();
            inner.locate(b.location().cloned());
            let params = inner.params(operands.iter().map(|&value| b.ty(value).clone()));
            (inner, params)
        };
        let (count, condition) = (operands.len() - 2, operands.len() - 1);

        let (mut test, params) = open();
        let is_below = test.compare(Compare::Lt, params[count], params[0])?;
        let goes_on = test.binary(Binary::And, is_below, params[condition])?;
        let (mut body, params) = open();
        let mut results = body.inline(trip, &params[1..=count])?;
        let one = integer(&mut body, DType::I64, 1)?;
        results.insert(self.carried.len(), body.add(params[count], one)?);

        let region = Region::While { test: test.finish(&[goes_on]), body: body.finish(&results) };
        Ok(items(b.apply_all(Op::Region(region), &operands)?.into_iter().take(self.carried.len())))
    }

    /// Imports the body once for each trip. If the trips depend on data, the error is `reason`,
    /// which is why the loop could not stay one.
    fn unrolled(&self, frame: &mut Frame, reason: Error) -> Result<Vec<Item>> {
        let (mut carried, mut condition) = (self.carried.to_vec(), self.condition);
        let mut outputs = vec![vec![]; self.body.outputs.len() - 1 - carried.len()];
        for trip in 0.. {
            let count = integer(&mut frame.builder, DType::I64, trip)?;
            let is_below = self.limit.map(|limit| frame.builder.compare(Compare::Lt, count, limit));
            let mut tests = is_below.transpose()?.into_iter().chain(condition);
            match tests.try_fold(true, |all, test| Ok(all && frame.decide(test)?)) {
                Ok(true) => {}
                Ok(false) => break,
                Err(Lack::Data) => return Err(reason),
                Err(lack) => return Err(frame.knowledge.refuse(lack, frame.builder.ty(count))),
            }
            ensure!(
                trip < MAX_UNROLLED,
                Limit,
                "the shapes in this Loop vary, so it is unrolled, but it takes over {MAX_UNROLLED} trips"
            );
            let (again, mut results) = self.trip(frame, self.site.names, count, &carried)?;
            let rows = tensors(&results.split_off(carried.len()))?;
            outputs.iter_mut().zip(rows).for_each(|(output, row)| output.push(row));
            (carried, condition) = (results, Some(again));
        }
        for rows in outputs {
            // Only a trip tells the shape of a row.
            if rows.is_empty() {
                return Err(reason);
            }
            carried.push(Item::Tensor(frame.formula("Loop", &rows, |rows| {
                Ok(rows[0].scope.invoke("stack", &[rows.iter().copied().collect()])?[0])
            })?));
        }
        Ok(carried)
    }
}

fn scan(frame: &mut Frame, site: Site) -> Result<Vec<Item>> {
    ensure!(site.context.opset >= 9, Unsupported, "Scan is supported from opset 9 on");
    let (attributes, mut carried) = (site.attributes, tensors(site.items)?);
    let (body, count): (&Graph, _) =
        (attributes.required("body")?, attributes.positive("num_scan_inputs", None)?);
    let fits =
        |&carries: &usize| body.inputs.len() == carried.len() && body.outputs.len() >= carries;
    let carries = carried.len().checked_sub(count).filter(fits);
    let carries =
        carries.ok_or_else(|| error!(BadFile, "the body of a Scan does not fit its inputs"))?;
    // For each input or output: its axis, and whether that runs backward.
    let layout = |side: &str, count: usize| {
        let list = |name: &str| {
            let list: Vec<i64> = attributes.or(name, vec![0; count])?;
            ensure!(list.len() == count, BadFile, "`{name}` must have {count} entries");
            Ok::<_, Error>(list)
        };
        let backward = list(&format!("scan_{side}_directions"))?.into_iter().map(|way| way != 0);
        Ok::<Vec<_>, Error>(list(&format!("scan_{side}_axes"))?.into_iter().zip(backward).collect())
    };
    let (ins, outs) = (layout("input", count)?, layout("output", body.outputs.len() - carries)?);
    let reverse = ins.iter().all(|(_, backward)| *backward);

    let mut inputs = carried.split_off(carries);
    for (input, (axis, backward)) in inputs.iter_mut().zip(ins) {
        *input = frame.formula("Scan", &[*input], |x| {
            let rows = x[0].move_axis(x[0].axis(axis)?, 0)?;
            if backward == reverse { Ok(rows) } else { rows.reverse(0) }
        })?;
    }
    let (types, mut rows) = (frame.types(&carried), frame.types(&inputs));
    let length = rows[0].shape[0].clone();
    rows.iter_mut().for_each(|ty| drop(ty.shape.remove(0)));
    let Inner { frame: mut inner, names, captured } = frame.open(&[body], site.names)?;
    let params = inner.builder.params([types, rows].concat());
    let results = tensors(&inner.graph(body, &items(params), &names, site.context)?)?;

    let (body, captures) = (inner.builder.finish(&results), captured.len());
    let op = Op::Region(Region::Scan(Scan { body, length, captures, carries, reverse }));
    let mut results = frame.builder.apply_all(op, &[captured, carried, inputs].concat())?;
    for (output, (axis, backward)) in results[carries..].iter_mut().zip(outs) {
        *output = frame.formula("Scan", &[*output], |y| {
            let rows = if backward == reverse { y[0] } else { y[0].reverse(0)? };
            rows.move_axis(0, rows.axis(axis)?)
        })?;
    }
    Ok(items(results))
}
