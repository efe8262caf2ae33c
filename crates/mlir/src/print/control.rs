//! The loops and branches of `scf`, over operands of any type and over scalars.
//!
//! Each callback writes one block, and gives what the block yields.

use super::var::{Ty, Var};
use super::writer::{Operand, Writer, list};

fn types(operands: &[Operand]) -> Vec<String> {
    operands.iter().map(|operand| operand.ty.clone()).collect()
}

fn operands(scalars: &[Var]) -> Vec<Operand> {
    scalars.iter().map(|scalar| scalar.operand()).collect()
}

impl Writer {
    fn yielding(&self, write: impl FnOnce() -> Vec<Operand>) -> (String, Vec<Operand>) {
        self.block(|| {
            let results = write();
            self.line(format_args!("scf.yield {}", self.typed(&results)));
            results
        })
    }

    fn renamed(&self, operands: &[Operand]) -> Vec<Operand> {
        operands.iter().map(|operand| Operand { id: self.fresh(), ..operand.clone() }).collect()
    }

    fn bindings(&self, names: &[Operand], values: &[Operand]) -> String {
        let bind = |(name, value): (&Operand, &Operand)| {
            format!("{} = {}", self.name(name.id), self.name(value.id))
        };
        list(names.iter().zip(values).map(bind))
    }

    /// Runs `body` for each index from `start` up to `end`.
    pub fn count<'w>(
        &'w self,
        (start, end): (Var<'w>, Var<'w>),
        initial: &[Operand],
        body: impl FnOnce(Var<'w>, &[Operand]) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let (counter, carried) = (Var::new(self, self.fresh(), Ty::Index), self.renamed(initial));
        let mut head = format!("scf.for {counter} = {start} to {end} step {}", self.index(1));
        if !initial.is_empty() {
            let bindings = self.bindings(&carried, initial);
            head += &format!(" iter_args({bindings}) -> ({})", list(types(initial)));
        }
        let (body, _) = self.yielding(|| body(counter, &carried));
        self.op(types(initial), format_args!("{head} {{\n{body}}}"))
    }

    pub fn repeat<'w>(
        &'w self,
        initial: &[Operand],
        test: impl FnOnce(&[Operand]) -> (Var<'w>, Vec<Operand>),
        body: impl FnOnce(&[Operand]) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let (before, after) = (self.renamed(initial), self.renamed(initial));
        let (bindings, signature) = (self.bindings(&before, initial), list(types(initial)));
        let (test, ()) = self.block(|| {
            let (goes_on, passed) = test(&before);
            self.line(format_args!("scf.condition({goes_on}) {}", self.typed(&passed)));
        });
        let label = format!("^body({}):", self.declared(&after));
        let (body, _) = self.yielding(|| body(&after));
        let head = format!("scf.while ({bindings}) : ({signature}) -> ({signature})");
        self.op(types(initial), format_args!("{head} {{\n{test}}} do {{\n{label}\n{body}}}"))
    }

    /// Only the chosen callback's ops run.
    pub fn branch(
        &self,
        condition: Var,
        then: impl FnOnce() -> Vec<Operand>,
        otherwise: impl FnOnce() -> Vec<Operand>,
    ) -> Vec<Operand> {
        if let Some(truth) = condition.known() {
            return if truth == 0 { otherwise() } else { then() };
        }
        let ((then, results), (otherwise, _)) = (self.yielding(then), self.yielding(otherwise));
        let head = match list(types(&results)) {
            signature if signature.is_empty() => format!("scf.if {condition}"),
            signature => format!("scf.if {condition} -> ({signature})"),
        };
        self.op(types(&results), format_args!("{head} {{\n{then}}} else {{\n{otherwise}}}"))
    }

    fn scalars<'w, const N: usize>(&'w self, like: [Var; N], operands: &[Operand]) -> [Var<'w>; N] {
        std::array::from_fn(|i| Var::new(self, operands[i].id, like[i].ty))
    }

    /// [`Writer::count`] on scalars.
    pub fn fold<'w, const N: usize>(
        &'w self,
        range: (Var<'w>, Var<'w>),
        initial: [Var<'w>; N],
        body: impl FnOnce(Var<'w>, [Var<'w>; N]) -> [Var<'w>; N],
    ) -> [Var<'w>; N] {
        let last = self.count(range, &operands(&initial), |counter, carried| {
            operands(&body(counter, self.scalars(initial, carried)))
        });
        self.scalars(initial, &last)
    }

    /// [`Writer::repeat`] on scalars.
    pub fn iterate<'w, const N: usize>(
        &'w self,
        initial: [Var<'w>; N],
        test: impl FnOnce([Var<'w>; N]) -> Var<'w>,
        body: impl FnOnce([Var<'w>; N]) -> [Var<'w>; N],
    ) -> [Var<'w>; N] {
        let last = self.repeat(
            &operands(&initial),
            |carried| (test(self.scalars(initial, carried)), carried.to_vec()),
            |carried| operands(&body(self.scalars(initial, carried))),
        );
        self.scalars(initial, &last)
    }
}

impl<'w> Var<'w> {
    /// As [`Var::unless`], for a `then` that is dear, or is defined only under the condition.
    pub fn except(self, condition: Self, then: impl FnOnce() -> Self) -> Self {
        let chosen = self.w.branch(condition, || operands(&[then()]), || operands(&[self]));
        Var::new(self.w, chosen[0].id, self.ty)
    }
}
