//! Steps that add loops, branches, calls and checks. A body's results are often its parameters,
//! in another order or twice over, because that is what breaks code that updates carries in place.

use tensure_ir::op::{Compare, Monoid, Region, Scan};
use tensure_ir::{Code, DType, Dim, Op, Program, Result, Scalar, Type, Value};

use super::{Generator, arrays, elementwise};

const DEEPEST: usize = 2;

fn index_type() -> Type {
    Type::scalar(DType::I64)
}

impl<'a> Generator<'a> {
    /// A generator for a region with these parameters, and their values there.
    fn inner(&mut self, params: &[Type]) -> (Generator<'a>, Vec<Value>) {
        let mut inner = Generator::new(self.style, self.rng.fork(), self.depth + 1);
        let params = inner.b.params(params.iter().cloned());
        let usable = |&&x: &&Value| !self.smooth() || inner.b.dtype(x).is_float();
        inner.pool = params.iter().filter(usable).copied().collect();
        (inner, params)
    }

    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.b.ty(value).clone()).collect()
    }

    fn integer(&mut self, value: usize) -> Result<Value> {
        self.b.constant(Scalar::from_int(DType::I64, value as i128))
    }

    /// Up to `most` values from the pool.
    fn several(&mut self, most: usize) -> Vec<Value> {
        (0..self.rng.usize(..=most)).map(|_| self.recent()).collect()
    }

    /// `x` and some others, often of its type.
    fn carries(&mut self, x: Value) -> Result<Vec<Value>> {
        let mut carries = self.several(1);
        for _ in 0..self.rng.usize(..3) {
            carries.push(self.operand_like(x)?);
        }
        carries.push(x);
        Ok(carries)
    }

    /// Grows a body, and gives a value of the type of each of `models`.
    fn successors(&mut self, models: &[Value]) -> Result<Vec<Value>> {
        let steps = self.rng.usize(..5);
        self.grow(steps)?;
        let mut next = vec![];
        for &model in models {
            let alike = |&&x: &&Value| self.b.ty(x) == self.b.ty(model);
            let alike: Vec<_> = models.iter().filter(alike).copied().collect();
            let value = match self.rng.usize(..6) {
                0 => self.pick(&alike),
                1 if self.b.rank(model) > 0 => arrays::scatter(self, model)?,
                1..4 => elementwise::binary(self, model)?,
                _ => {
                    let last = self.recent();
                    let last = self.b.cast(last, self.b.dtype(model))?;
                    self.reshaped(last, &self.sizes(model))?
                }
            };
            // Repeated products would otherwise soon be beyond finite differences.
            next.push(if self.smooth() && !alike.contains(&value) {
                elementwise::within_one(self, value)?
            } else {
                value
            });
            self.pool.push(next[next.len() - 1]);
        }
        Ok(next)
    }

    /// Applies a region, and gives one of its results; all that are usable join the pool.
    fn region(&mut self, region: Region, args: &[Value]) -> Result<Value> {
        let mut results = self.b.apply_all(Op::Region(region), args)?;
        results.retain(|&x| !self.smooth() || self.b.dtype(x).is_float());
        results.iter().for_each(|&x| self.keep(x));
        Ok(self.pick(&results))
    }
}

pub(super) fn scan(g: &mut Generator, x: Value) -> Result<Value> {
    if g.depth == DEEPEST {
        return Ok(x);
    }
    let (captures, carries) = (g.several(2), g.carries(x)?);
    let mut operands = [&captures[..], &carries].concat();
    let room = operands.iter().map(|&x| g.room(x)).min().unwrap_or(1);
    let length = g.size((2 * room).clamp(3, if g.depth == 0 { 33 } else { 4 }));
    let mut params = g.types(&operands);
    operands.push(g.b.iota(&[length.into()], 0)?);
    params.push(index_type());
    let counter = params.len() - 1;
    for _ in 0..g.rng.usize(..3) {
        let most = g.style.flavour.volume / length.max(1);
        let shape = if g.volume(x) <= most && g.one_in(2) { g.sizes(x) } else { g.shape(most) };
        let dtype = if g.one_in(2) { g.b.dtype(x) } else { g.dtype() };
        operands.push(g.operand(dtype, &[&[length], &shape[..]].concat())?);
        params.push(Type::concrete(dtype, &shape));
    }
    let (mut body, params) = g.inner(&params);
    body.counter = Some(params[counter]);
    let mut results = body.successors(&params[captures.len()..counter])?;
    results.extend(body.several(2));
    let (captures, carries, reverse) = (captures.len(), carries.len(), g.one_in(3));
    let scan =
        Scan { body: body.b.finish(&results), length: length.into(), captures, carries, reverse };
    g.region(Region::Scan(scan), &operands)
}

/// A count from 0 to 4 that is known only at run time, or to the constant folder.
fn small_count(g: &mut Generator) -> Result<Value> {
    let (any, most) = (arrays::index(g, 4, &[])?, g.integer(4)?);
    g.b.binary(Monoid::Min.binary(), any, most)
}

pub(super) fn repeat(g: &mut Generator, x: Value) -> Result<Value> {
    if g.depth == DEEPEST {
        return Ok(x);
    }
    let captures = [vec![small_count(g)?], g.several(2)].concat();
    let operands = [&captures[..], &[g.integer(0)?], &g.carries(x)?].concat();
    let (types, counter) = (g.types(&operands), captures.len());

    let (mut test, params) = g.inner(&types);
    let mut go = test.b.compare(Compare::Lt, params[counter], params[0])?;
    if test.one_in(3) {
        let mask = elementwise::mask(&mut test, params[params.len() - 1])?;
        let any = test.b.reduce(Monoid::Max, mask, &(0..test.b.rank(mask)).collect::<Vec<_>>())?;
        go = test.b.binary(Monoid::Min.binary(), go, any)?;
    }
    let (mut body, params) = g.inner(&types);
    body.counter = Some(params[counter]);
    let one = body.integer(1)?;
    let results =
        [vec![body.b.add(params[counter], one)?], body.successors(&params[counter + 1..])?];
    let (test, body) = (test.b.finish(&[go]), body.b.finish(&results.concat()));
    g.region(Region::While { test, body }, &operands)
}

/// A program from `operands` to values like the last `results` of them.
fn function(g: &mut Generator, operands: &[Value], results: usize) -> Result<Program> {
    let (mut body, params) = g.inner(&g.types(operands));
    let results = body.successors(&params[params.len() - results..])?;
    Ok(body.b.finish(&results))
}

pub(super) fn switch(g: &mut Generator, x: Value) -> Result<Value> {
    if g.depth == DEEPEST {
        return Ok(x);
    }
    let (count, carries) = (g.pick(&[1, 2, 2, 2, 3]), g.carries(x)?);
    let operands = [g.several(1), carries.clone()].concat();
    let branches =
        (0..count).map(|_| function(g, &operands, carries.len())).collect::<Result<_>>()?;
    let index = arrays::index(g, count, &[])?;
    g.region(Region::Switch(branches), &[vec![index], operands].concat())
}

/// A checkpoint, or a region with a size that is bound at run time.
pub(super) fn call(g: &mut Generator, x: Value) -> Result<Value> {
    if g.depth == DEEPEST {
        return Ok(x);
    }
    let operands = [g.several(2), vec![x]].concat();
    let body = function(g, &operands, 1)?;
    if g.one_in(2) {
        return g.region(Region::Checkpoint(body), &operands);
    }
    // Runs the body as often as the bound size says, and folds what it gave each time.
    let symbol = format!("n{}", g.depth);
    let (mut step, params) = g.inner(&g.types(&operands));
    let next = step.b.inline(&body, &params)?[0];
    let (body, length) = (step.b.finish(&[next, next]), Dim::symbol(&*symbol));
    let scan = Scan { body, length, captures: operands.len() - 1, carries: 1, reverse: false };
    let (mut bound, params) = g.inner(&g.types(&operands));
    let stacked = bound.b.apply_all(Op::Region(Region::Scan(scan)), &params)?[1];
    let monoid = if g.b.dtype(x) == DType::Bool { Monoid::Max } else { Monoid::Sum };
    let folded = bound.b.reduce(monoid, stacked, &[0])?;
    let region = Region::Bind { symbol: symbol.into(), body: bound.b.finish(&[folded]) };
    let size = small_count(g)?;
    g.region(region, &[vec![size], operands].concat())
}

/// A check that fails now and then.
pub(super) fn check(g: &mut Generator, x: Value) -> Result<Value> {
    let (witness, forbidden) =
        (arrays::index(g, 9, &[])?, g.integer(if g.smooth() { 1000 } else { 3 })?);
    let ok = g.b.compare(Compare::Ne, witness, forbidden)?;
    let check = Op::Check { code: Code::IndexOutOfRange, message: "{} is forbidden".into() };
    g.b.apply_all(check, &[ok, witness]).map(|_| x)
}
