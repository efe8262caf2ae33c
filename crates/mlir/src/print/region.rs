//! Loops, branches and calls. A region that can fail carries the status beside its own values.

use tensure_ir::op::{Region, Scan};
use tensure_ir::{Node, Program};

use super::Target;
use super::array::Array;
use super::carry::Arrays;
use super::checks::status_width;
use super::graph::Printer;
use super::sizes::Symbols;
use super::var::{Ty, Var};

type Context<'a, 'w> = (&'a Symbols<'w>, &'a mut Arrays<'w>);

/// Arrays that a loop or a branch reads, ready outside it.
fn captured<'w>(arrays: &[Array<'w>]) -> Arrays<'w> {
    arrays.iter().map(Array::cheap).collect()
}

impl<'w> Printer<'w> {
    /// `like` has the types of the results.
    pub fn region(
        &self,
        region: &Region,
        args: &[Array<'w>],
        like: &[Array<'w>],
        (symbols, status): Context<'_, 'w>,
    ) -> Arrays<'w> {
        let can_fail = matches!(region, Region::Bind { .. })
            || region.programs().into_iter().any(|program| status_width(program) > 0);
        let carried = if can_fail { status.clone() } else { vec![] };
        let like = &[like, &carried].concat()[..];
        let mut results = match region {
            Region::Checkpoint(body) | Region::Custom { body, .. } => {
                return self.run(body, args, symbols, status);
            }
            Region::Scan(scan) => self.scan(scan, args, like, symbols),
            Region::While { test, body } => {
                // A check that has failed may be all that kept the loop from running for ever.
                let was_sound = self.passes(if can_fail { &[] } else { status });
                self.repeat([test, body], args, (like, was_sound), symbols)
            }
            Region::Switch(branches) => {
                let (index, args) = (args[0].item(), captured(&args[1..]));
                self.switch(branches, (index, 0), like, &|branch| {
                    self.call(branch, &args, symbols, status, carried.len())
                })
            }
            Region::Bind { symbol, body } => {
                let symbols = &symbols.with(symbol, args[0].item().max(1).to(Ty::Index));
                let (args, kept) = (captured(&args[1..]), like.len() - carried.len());
                self.admit(body, symbols, status);
                let run = || self.call(body, &args, symbols, status, status.len());
                self.w.either(self.passes(status), like, run, || [&like[..kept], status].concat())
            }
        };
        let last = results.split_off(results.len() - carried.len());
        status.splice(..last.len(), last);
        results
    }

    /// Lets the host stop a loop. One on scalars alone asks only now and then, if it counts.
    fn poll(&self, body: &Program, trip: Option<Var<'w>>) {
        let w = self.w;
        if w.target != (Target::Library { polls: true }) {
            return;
        }
        let mut computed = body.nodes()[body.params().len()..].iter().flat_map(Node::results);
        let is_brief = body.nesting() == 0 && computed.all(|value| body.ty(value).rank() == 0);
        let is_due = trip.filter(|_| is_brief).map_or(w.truth(true), |trip| (trip & 1023).eq(1023));
        w.externals.borrow_mut().insert("func.func private @tensure_poll()".into());
        w.branch(is_due, || w.op([], "func.call @tensure_poll() : () -> ()"), Vec::new);
    }

    /// The results, and then the first `kept` numbers of the status.
    fn call(
        &self,
        program: &Program,
        args: &[Array<'w>],
        symbols: &Symbols<'w>,
        status: &[Array<'w>],
        kept: usize,
    ) -> Arrays<'w> {
        let mut status = status.to_vec();
        let results = self.run(program, args, symbols, &mut status);
        [&results, &status[..kept]].concat()
    }

    /// Halves the branches, of which the first has the number `first`. That clamps the index too.
    fn switch(
        &self,
        branches: &[Program],
        (index, first): (Var<'w>, usize),
        like: &[Array<'w>],
        run: &dyn Fn(&Program) -> Arrays<'w>,
    ) -> Arrays<'w> {
        if let [only] = branches {
            return run(only);
        }
        let (lower, upper) = branches.split_at(branches.len() / 2);
        let middle = first + lower.len();
        self.w.either(
            index.lt(middle as i64),
            like,
            || self.switch(lower, (index, first), like, run),
            || self.switch(upper, (index, middle), like, run),
        )
    }

    /// `like` ends with the status, if the loop carries it.
    fn repeat(
        &self,
        [test, body]: [&Program; 2],
        args: &[Array<'w>],
        (like, was_sound): (&[Array<'w>], Var<'w>),
        symbols: &Symbols<'w>,
    ) -> Arrays<'w> {
        let carries = body.results().len();
        let (captures, initial) = args.split_at(args.len() - carries);
        let captures = captured(captures);
        let run = |program, state: &[Array<'w>]| {
            let (values, status) = state.split_at(carries);
            self.call(program, &[&captures, values].concat(), symbols, status, status.len())
        };
        self.w.until(
            &[initial, &like[carries..]].concat(),
            |state| {
                let verdict = run(test, state);
                let status: Arrays = verdict[1..].iter().map(Array::settled).collect();
                let goes_on = was_sound & self.passes(&status) & verdict[0].item();
                (goes_on, [&state[..carries], &status].concat())
            },
            |state| {
                self.poll(body, None);
                run(body, state)
            },
        )
    }

    /// `like` ends with the status, if the loop carries it.
    fn scan(
        &self,
        scan: &Scan,
        args: &[Array<'w>],
        like: &[Array<'w>],
        symbols: &Symbols<'w>,
    ) -> Arrays<'w> {
        let (w, length, results) = (self.w, symbols.dim(&scan.length), scan.body.results().len());
        let (captures, rest) = args.split_at(scan.captures);
        let (captures, (carries, inputs)) = (captured(captures), rest.split_at(scan.carries));
        let inputs = captured(inputs);
        let outputs =
            like[scan.carries..results].iter().map(|it| Array::blank(w, it.dtype, &it.shape));
        let initial = [carries, &outputs.collect::<Vec<_>>(), &like[results..]].concat();
        w.for_each((w.index(0), length), &initial, |step, state| {
            self.poll(&scan.body, Some(step));
            let step = if scan.reverse { length - 1 - step } else { step };
            let row = |x: &Array<'w>| x.view(&x.shape[1..], move |at| [&[step], at].concat());
            let args =
                [&captures, &state[..scan.carries], &inputs.iter().map(row).collect::<Vec<_>>()];
            let status = &state[results..];
            let mut next = self.call(&scan.body, &args.concat(), symbols, status, status.len());
            for (row, output) in next.iter_mut().zip(state).take(results).skip(scan.carries) {
                *row = output.with_slice(0, (step, 1), &row.conformed(&output.shape[1..]));
            }
            next
        })
    }
}
