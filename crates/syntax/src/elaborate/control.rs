//! Branches and loops. Each comes in two spellings: over functions, which is what is printed, and
//! with its body written in place.

use tensure_ir::composite::{self, Operand};
use tensure_ir::op::{Region, Scan, Source};
use tensure_ir::{DType, Dim, Op, Result, Type, Value, ensure, error};

use super::Elaborator;
use super::builtin::Call;
use super::function::{Argument, Closure, Parameter, adapt, settle};
use crate::reader::Form;
use crate::sizes::symbol;

/// Pairs the names of a body written in place with what they stand for.
fn parameters<'s>(names: &[&'s Form<'s>], args: &[Argument]) -> Vec<Parameter<'s>> {
    let pair = |(&form, x): (&&'s Form<'s>, &Argument)| Parameter {
        form,
        spec: x.ty.clone().into(),
        weak: x.weak,
    };
    names.iter().zip(args).map(pair).collect()
}

impl<'s> Elaborator<'s> {
    /// The index of the branch that a `bool` scalar chooses: 1 for true.
    fn branch_index(&mut self, form: &'s Form<'s>) -> Result<Value> {
        let test = self.value(form)?;
        let error = match self.at(form).ty(test) {
            ty if ty.dtype != DType::Bool => {
                error!(DType, "a test must be bool[], but this is {ty}")
            }
            ty if ty.rank() > 0 => error!(ShapeMismatch, "a test must be bool[], but this is {ty}")
                .with_help("choose element by element with `where`"),
            _ => return self.builder().cast(test, DType::I64),
        };
        Err(form.blame(error))
    }

    fn branch(
        &mut self,
        form: &Form,
        index: Value,
        branches: Vec<Closure>,
        operands: &[Operand],
    ) -> Result<Vec<Operand>> {
        ensure!(!branches.is_empty(), InvalidArgument, "there must be a branch");
        // A bare number in one branch takes on the dtype that another gives.
        let all: Vec<_> = branches.iter().map(Closure::results).collect();
        let common = |at: usize| {
            let column = all.iter().filter_map(|results| results.get(at));
            composite::result_type(column.map(|x| (x.ty.dtype, x.weak)))
        };
        let common: Vec<_> = (0..all[0].len()).filter_map(common).collect();
        let types: Vec<_> = common.iter().map(|&(dtype, _)| Type::scalar(dtype)).collect();
        let mut branches = branches
            .into_iter()
            .map(|branch| settle(branch, &types))
            .collect::<Result<Vec<_>>>()?;
        self.share_captures(&mut branches)?;
        let args = [vec![index], self.inputs(form, &branches[0], operands)?].concat();
        let region = Region::Switch(branches.into_iter().map(|branch| branch.program).collect());
        let results = self.emit(form, Op::Region(region), &args)?;
        Ok(results.into_iter().zip(common).map(|(x, (_, weak))| Operand { weak, ..x }).collect())
    }

    fn branch_over(
        &mut self,
        call: &Call<'s>,
        index: Value,
        functions: &[&'s Form<'s>],
        first: usize,
    ) -> Result<Vec<Operand>> {
        let operands = self.spliced(call.rest(first))?;
        let args = self.arguments(&operands);
        let branches =
            functions.iter().map(|form| self.function(form, Some(&args))).collect::<Result<_>>()?;
        self.branch(call.form, index, branches, &operands)
    }

    pub(super) fn if_form(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let index = self.branch_index(call[0])?;
        let then = self.abstraction(&[], |this| this.values(call[1]))?;
        let otherwise = self.abstraction(&[], |this| this.values(call[2]))?;
        self.branch(call.form, index, vec![otherwise, then], &[])
    }

    pub(super) fn cond(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let index = self.branch_index(call[0])?;
        self.branch_over(call, index, &[call[2], call[1]], 3)
    }

    pub(super) fn switch(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let index = self.whole_number(call[0])?;
        let functions: Vec<_> = call[1].list("a list of functions")?.iter().collect();
        self.branch_over(call, index, &functions, 2)
    }

    /// The value of `form` as `i64`, if that holds it.
    fn whole_number(&mut self, form: &'s Form<'s>) -> Result<Value> {
        let value = self.value(form)?;
        let dtype = self.at(form).dtype(value);
        if dtype.is_integer() && dtype != DType::U64 {
            self.builder().cast(value, DType::I64)
        } else {
            Ok(value)
        }
    }

    /// Elaborates a loop's body on `carries`, and again while it turns one that is a bare number
    /// into a tensor's dtype. Each round settles a carry or raises its kind, so this ends.
    fn loop_body(
        &mut self,
        form: &Form,
        carries: &mut [Operand],
        body: impl Fn(&mut Self, &[Argument]) -> Result<Closure>,
    ) -> Result<Closure> {
        loop {
            let args = self.arguments(carries);
            let closure = body(self, &args)?;
            let mut is_settled = true;
            for ((carry, before), after) in carries.iter_mut().zip(&args).zip(closure.results()) {
                if before.weak {
                    let value = adapt(self.at(form), *carry, after.ty.dtype)?;
                    let next = Operand { value, weak: after.weak };
                    is_settled &= next == *carry;
                    *carry = next;
                }
            }
            if is_settled {
                return settle(closure, &args.into_iter().map(|x| x.ty).collect::<Vec<_>>());
            }
        }
    }

    /// The names and first values of `((NAME VALUE)…)`.
    fn carries(&mut self, form: &'s Form<'s>) -> Result<(Vec<&'s Form<'s>>, Vec<Operand>)> {
        let bindings = form.list("a list of bindings, such as `((total 0.0))`")?.iter();
        let carry = |binding: &'s Form<'s>| {
            let [name, first] = binding.pair("a binding, such as `(total 0.0)`")?;
            Ok((name, self.operand(first)?))
        };
        bindings.map(carry).collect()
    }

    fn emit_scan(
        &mut self,
        call: &Call,
        body: Closure,
        length: Dim,
        [carries, inputs]: [&[Operand]; 2],
    ) -> Result<Vec<Operand>> {
        let args = self.inputs(call.form, &body, &[carries, inputs].concat())?;
        let (captures, reverse) = (body.captures.len(), call.option(":reverse").is_some());
        let scan = Scan { body: body.program, length, captures, carries: carries.len(), reverse };
        self.emit(call.form, Op::Region(Region::Scan(scan)), &args)
    }

    pub(super) fn scan(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let mut carries = self.spliced(call[1].list("a list of first carries")?)?;
        let inputs = self.spliced(call[2].list("a list of inputs")?)?;
        let mut length =
            call.option(":length").map(|form| self.scope.sizes().dim(form)).transpose()?;
        let mut rows = self.arguments(&inputs);
        for row in &mut rows {
            ensure!(
                row.ty.rank() > 0,
                ShapeMismatch,
                "an input of `scan` needs an axis, but one is {}",
                row.ty
            );
            length.get_or_insert(row.ty.shape.remove(0));
        }
        let length =
            length.ok_or_else(|| error!(Syntax, "`scan` needs an input, or a `:length`"))?;
        let body = self.loop_body(call.form, &mut carries, |this, args| {
            this.function(call[0], Some(&[args, &rows].concat()))
        })?;
        self.emit_scan(call, body, length, [&carries, &inputs])
    }

    pub(super) fn for_form(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let [counter, count] = call[0].pair("a counter and a size, such as `(i n)`")?;
        let length = self.scope.sizes().dim(count)?;
        let (mut names, mut carries) = self.carries(call[1])?;
        names.push(counter);
        let body = self.loop_body(call.form, &mut carries, |this, args| {
            let counter = Argument { ty: Type::scalar(DType::I64), weak: true };
            this.abstraction(&parameters(&names, &[args, &[counter]].concat()), |this| {
                this.values(call[2])
            })
        })?;
        let counts = self.emit(count, Op::Source(Source::Iota(length.clone())), &[])?;
        self.emit_scan(call, body, length, [&carries, &counts])
    }

    fn emit_while(
        &mut self,
        form: &Form,
        mut closures: [Closure; 2],
        carries: &[Operand],
    ) -> Result<Vec<Operand>> {
        let (needed, given) = (carries.len(), closures[1].program.results().len());
        ensure!(
            needed == given,
            InvalidArgument,
            "the body gives {given} values for {needed} carries"
        );
        self.share_captures(&mut closures)?;
        let args = self.inputs(form, &closures[1], carries)?;
        let [test, body] = closures.map(|closure| closure.program);
        self.emit(form, Op::Region(Region::While { test, body }), &args)
    }

    pub(super) fn while_form(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let mut carries = self.spliced(call.rest(2))?;
        let body = self
            .loop_body(call.form, &mut carries, |this, args| this.function(call[1], Some(args)))?;
        let args = self.arguments(&carries);
        let test = self.function(call[0], Some(&args))?;
        self.emit_while(call.form, [test, body], &carries)
    }

    pub(super) fn loop_form(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let (names, mut carries) = self.carries(call[0])?;
        let part = |this: &mut Self, form, args: &[Argument]| {
            this.abstraction(&parameters(&names, args), |this| this.values(form))
        };
        let body =
            self.loop_body(call.form, &mut carries, |this, args| part(this, call[2], args))?;
        let args = self.arguments(&carries);
        let test = part(self, call[1], &args)?;
        self.emit_while(call.form, [test, body], &carries)
    }

    pub(super) fn bind(&mut self, call: &Call<'s>) -> Result<Vec<Operand>> {
        let (symbol, size) = (symbol(call[0])?, self.whole_number(call[1])?);
        let operands = self.spliced(call.rest(3))?;
        let (args, outer) = (self.arguments(&operands), self.scope.symbols.clone());
        self.scope.declare([symbol.clone()]);
        let body = self.function(call[2], Some(&args))?;
        self.scope.symbols = outer;
        let args = [vec![size], self.inputs(call.form, &body, &operands)?].concat();
        self.emit(call.form, Op::Region(Region::Bind { symbol, body: body.program }), &args)
    }
}
