//! What can fail at run time. Nothing here stops the process: the first failure is kept in a
//! *status*, which the function hands back, and loops and allocations that depend on a check look
//! at the status first.
//!
//! Text for other people's tools keeps its plain signature instead, and uses `cf.assert`.

use std::collections::BTreeSet;

use tensure_ir::op::Region;
use tensure_ir::{Code, Condition, DType, Dim, Error, Location, Op, Program, Symbol, Type};

use super::Target;
use super::array::Array;
use super::carry::Arrays;
use super::graph::Printer;
use super::sizes::Symbols;
use super::var::{Ty, Var};
use super::writer::quoted;

/// One way in which a run can fail.
#[derive(Clone, Debug)]
pub struct Failure {
    pub code: Code,
    /// Each `{}` stands for the next witness.
    pub message: String,
    pub witnesses: usize,
    pub location: Option<Location>,
}

/// Reads a status: 0 or the number of a failure, counted from 1, and then its witnesses.
pub fn outcome(failures: &[Failure], status: &[i64]) -> Result<(), Error> {
    let Some((&number, witnesses)) = status.split_first().filter(|(number, _)| **number != 0)
    else {
        return Ok(());
    };
    let Some(failure) = failures.get((number as usize).wrapping_sub(1)) else {
        return Err(tensure_ir::error!(Internal, "compiled code gave the unknown status {number}"));
    };
    let witnesses = witnesses.iter().copied().take(failure.witnesses);
    Err(Error::of_check(failure.code, &failure.message, witnesses).at(failure.location.as_ref()))
}

/// The regions' programs, and whether each has a symbol of its own.
fn regions(program: &Program) -> impl Iterator<Item = (&Program, bool)> {
    program.nodes().iter().flat_map(|node| {
        let Op::Region(region) = &node.op else { return vec![] };
        let binds = matches!(region, Region::Bind { .. });
        region.programs().into_iter().map(|inner| (inner, binds)).collect()
    })
}

/// How many numbers the status of a program's nodes needs; 0 if none can fail.
pub fn status_width(program: &Program) -> usize {
    let checks = program.nodes().iter().filter(|node| matches!(node.op, Op::Check { .. }));
    let inner = regions(program)
        .map(|(inner, binds)| status_width(inner).max(if binds { claims_width(inner) } else { 0 }));
    checks.map(|check| check.args.len()).chain(inner).max().unwrap_or(0)
}

/// As [`status_width`], for [`Printer::admit`].
pub fn claims_width(program: &Program) -> usize {
    let claims = program.obligations().iter().map(|obligation| &obligation.claim);
    1 + claims.chain(program.requires()).map(|claim| claim.symbols().len()).fold(1, usize::max)
}

/// The types with symbols in them, leaving out regions that bind their own.
fn symbolic_types<'p>(program: &'p Program, types: &mut BTreeSet<(&'p [Dim], DType)>) {
    let all = program.nodes().iter().flat_map(|node| node.results()).map(|value| program.ty(value));
    types.extend(all.filter(|ty| ty.sizes().is_none()).map(|ty| (&ty.shape[..], ty.dtype)));
    regions(program)
        .filter(|(_, binds)| !binds)
        .for_each(|(inner, _)| symbolic_types(inner, types));
}

impl<'w> Printer<'w> {
    /// Records a failure in `status` unless `ok` holds, or there is an earlier one.
    pub fn check(
        &self,
        status: &mut Arrays<'w>,
        ok: &Array<'w>,
        failure: Failure,
        witnesses: &[Array<'w>],
    ) {
        let w = self.w;
        if ok.as_uniform().and_then(Var::known) == Some(1) {
            return;
        }
        if w.target == Target::Text {
            let text = format!("{}: {}", failure.code, failure.message.replace("{}", "_"));
            let text = quoted(&text, |byte| format!("\\{byte:02X}"));
            return w.line(format_args!("cf.assert {}, {text}", ok.item()));
        }
        self.failures.borrow_mut().push(failure);
        let number = w.constant(Ty::I64, self.failures.borrow().len() as u64);
        let fails =
            Array::map(DType::Bool, &[status[0].clone(), ok.clone()], |x| x[0].eq(0) & !x[1])
                .cheap();
        let number = Array::uniform(DType::I64, &[], number);
        for (slot, value) in status.iter_mut().zip([&number].into_iter().chain(witnesses)) {
            let args = [slot.clone(), fails.clone(), value.clone()];
            *slot = Array::map(DType::I64, &args, |x| x[0].unless(x[1], x[2])).cheap();
        }
    }

    /// Whether nothing has failed so far.
    pub fn passes(&self, status: &[Array<'w>]) -> Var<'w> {
        let number = status.first().map(Array::item);
        match number.map(|number| (number, number.known())) {
            None | Some((_, Some(0))) => self.w.truth(true),
            Some((number, _)) => number.eq(0),
        }
    }

    /// Checks a claim about sizes. The message ends with `word` and the values of `named`.
    pub fn claim(
        &self,
        (symbols, status): (&Symbols<'w>, &mut Arrays<'w>),
        (holds, named): (Var<'w>, BTreeSet<Symbol>),
        (code, text, word): (Code, &str, &str),
        location: Option<&Location>,
    ) {
        let mut message = text.replace("{}", "{ }");
        if !named.is_empty() && self.w.target != Target::Text {
            let values: Vec<_> = named.iter().map(|symbol| format!("{symbol} = {{}}")).collect();
            message += &format!(", {word} {}", values.join(", "));
        }
        let witness = |symbol| Array::uniform(DType::I64, &[], symbols.get(symbol).to(Ty::I64));
        let witnesses: Arrays = named.iter().take(status.len()).map(witness).collect();
        let failure =
            Failure { code, message, witnesses: named.len(), location: location.cloned() };
        self.check(status, &Array::uniform(DType::Bool, &[], holds), failure, &witnesses);
    }

    /// Checks all that `program` needs of its sizes.
    pub fn admit(&self, program: &Program, symbols: &Symbols<'w>, status: &mut Arrays<'w>) {
        let mut demand = |claim: &Condition, words, location| {
            self.claim((symbols, status), (symbols.holds(claim), claim.symbols()), words, location);
        };
        let texts: Vec<_> =
            program.requires().iter().map(|it| format!("{it} is required")).collect();
        for (required, text) in program.requires().iter().zip(&texts) {
            demand(required, (Code::RequiresViolated, text, "but"), None);
        }
        for it in program.obligations() {
            demand(&it.claim, (Code::ShapeMismatch, &it.failure, "with"), it.location.as_ref());
        }
        if !self.w.target.is_library() {
            return;
        }
        // A size that wrapped would get too little memory.
        let mut types = BTreeSet::new();
        symbolic_types(program, &mut types);
        for (shape, dtype) in types {
            let bytes =
                shape.iter().fold(self.w.float(Ty::F64, dtype.bytes() as f64), |bytes, dim| {
                    let size = symbols.bound(dim);
                    bytes * size.unless(size.lt(1.0), 1.0)
                });
            let text = format!("{} is past the limit of 64 TiB", Type::new(dtype, shape));
            let fits = (bytes.le(Type::MAX_BYTES as f64), BTreeSet::new());
            self.claim((symbols, status), fits, (Code::Limit, &text, ""), None);
        }
    }
}
