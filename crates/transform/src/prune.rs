//! Dead-code elimination that sees through regions: it drops the carries, outputs, captures and
//! operands that nothing needs, and turns a carry that never changes into a capture.

use std::ops::Range;

use tensure_ir::op::{Region, Scan};
use tensure_ir::{Builder, Node, Op, Program, Result, Value};

use crate::dependence::while_carries;
use crate::subprogram::{located, look_up};

/// Whether a check is reason enough to keep what it reads.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Checks {
    Keep,
    /// For code that repeats a computation whose checks have already passed.
    Drop,
}

/// The same function, without the work that its results and checks do not depend on.
pub fn prune(program: &Program) -> Result<Program> {
    if !program.nodes().iter().any(|node| matches!(node.op, Op::Region(_))) {
        return Ok(program.clone());
    }
    with_results(program, &vec![true; program.results().len()], Checks::Keep)
}

/// `program` with all its parameters, but only the marked results.
pub(crate) fn with_results(program: &Program, results: &[bool], checks: Checks) -> Result<Program> {
    let params: Vec<_> = (0..program.params().len()).collect();
    checks.shrink(program, &params, &positions(results, 0..results.len()))
}

fn positions(marks: &[bool], among: Range<usize>) -> Vec<usize> {
    among.filter(|&position| marks[position]).collect()
}

/// Which operands and results a region keeps.
struct Needs {
    operands: Vec<bool>,
    results: Vec<bool>,
}

/// A smaller region, with the positions that its operands and results had.
struct Shrunk {
    region: Region,
    operands: Vec<usize>,
    results: Vec<usize>,
    /// Results that are simply an operand: pairs of the two positions.
    forwarded: Vec<(usize, usize)>,
}

impl Checks {
    fn keeps(self, node: &Node, live: &[bool]) -> bool {
        node.results().any(|value| live[value.index()]) || self == Self::Keep && node.op.can_fail()
    }

    /// Marks the values that the marked results depend on. The parameters come first.
    fn live(self, program: &Program, results: &[bool]) -> Vec<bool> {
        let mut live = vec![false; program.value_count()];
        program.results().iter().zip(results).for_each(|(value, mark)| live[value.index()] |= mark);
        for node in program.nodes().iter().rev() {
            if !self.keeps(node, &live) {
                continue;
            }
            let operands = match &node.op {
                Op::Region(region) => self.needs(region, node, &live).operands,
                _ => vec![true; node.args.len()],
            };
            node.args.iter().zip(operands).for_each(|(arg, mark)| live[arg.index()] |= mark);
        }
        live
    }

    fn mark_params(self, program: &Program, results: &[bool], params: &mut [bool]) {
        params.iter_mut().zip(self.live(program, results)).for_each(|(param, live)| *param |= live);
    }

    fn needs(self, region: &Region, node: &Node, live: &[bool]) -> Needs {
        let mut results: Vec<_> = node.results().map(|value| live[value.index()]).collect();
        let mut operands = vec![false; node.args.len()];
        let mut settle = |body: &Program, operands: &mut [bool], carries: Range<usize>| loop {
            self.mark_params(body, &results, operands);
            let mut changed = false;
            for (operand, result) in operands[carries.clone()].iter_mut().zip(&mut results) {
                changed |= *operand && !*result;
                *result |= *operand;
                *operand = *result;
            }
            if !changed {
                break;
            }
        };
        match region {
            Region::Scan(Scan { body, captures, carries, .. }) => {
                settle(body, &mut operands, *captures..captures + carries);
            }
            Region::While { test, body } => {
                self.mark_params(test, &[true], &mut operands);
                settle(body, &mut operands, while_carries(body));
            }
            Region::Checkpoint(body) => self.mark_params(body, &results, &mut operands),
            Region::Switch(_) | Region::Bind { .. } => {
                operands[0] = true;
                for program in region.programs() {
                    self.mark_params(program, &results, &mut operands[1..]);
                }
            }
            // The rule has the whole signature.
            Region::Custom { .. } => {
                [&mut operands, &mut results].into_iter().for_each(|m| m.fill(true))
            }
        }
        Needs { operands, results }
    }

    /// `program` with the listed parameters and results, which must depend on no others.
    fn shrink(self, program: &Program, params: &[usize], results: &[usize]) -> Result<Program> {
        let mut marks = vec![false; program.results().len()];
        results.iter().for_each(|&position| marks[position] = true);
        let live = self.live(program, &marks);
        let mut b = Builder::new();
        b.inherit(program);
        let mut built = vec![None; program.value_count()];
        for param in params.iter().map(|&position| &program.params()[position]) {
            let ty = program.ty(param.value).clone();
            built[param.value.index()] = Some(b.param(param.name.clone(), ty));
        }
        for node in &program.nodes()[program.params().len()..] {
            if self.keeps(node, &live) {
                located(&mut b, node, |b| self.rebuild(b, node, &live, &mut built))?;
            }
        }
        let results: Vec<_> = results.iter().map(|&position| program.results()[position]).collect();
        Ok(b.finish(&look_up(&built, &results)?))
    }

    fn rebuild(
        self,
        b: &mut Builder,
        node: &Node,
        live: &[bool],
        built: &mut [Option<Value>],
    ) -> Result<()> {
        let old: Vec<_> = node.results().collect();
        let Op::Region(region) = &node.op else {
            let new = b.apply_all(node.op.clone(), &look_up(built, &node.args)?)?;
            old.iter().zip(new).for_each(|(old, new)| built[old.index()] = Some(new));
            return Ok(());
        };
        let shrunk = self.shrink_region(region, &self.needs(region, node, live))?;
        let args: Vec<_> = shrunk.operands.iter().map(|&position| node.args[position]).collect();
        let new = b.apply_all(Op::Region(shrunk.region), &look_up(built, &args)?)?;
        shrunk.results.iter().zip(new).for_each(|(&at, new)| built[old[at].index()] = Some(new));
        for (result, operand) in shrunk.forwarded {
            built[old[result].index()] = built[node.args[operand].index()];
        }
        Ok(())
    }

    fn shrink_region(self, region: &Region, needs: &Needs) -> Result<Shrunk> {
        let operands = positions(&needs.operands, 0..needs.operands.len());
        let results = positions(&needs.results, 0..needs.results.len());
        let after_scalar = |program: &Program| {
            let params: Vec<_> = operands[1..].iter().map(|position| position - 1).collect();
            self.shrink(program, &params, &results)
        };
        let region = match region {
            Region::Scan(scan) => {
                let kept =
                    Loop::new(&scan.body, scan.captures..scan.captures + scan.carries, needs);
                let body = self.shrink(&scan.body, &kept.operands, &kept.results)?;
                let (captures, carries) = (kept.captures, kept.carries);
                return Ok(kept.with(Region::Scan(Scan {
                    body,
                    captures,
                    carries,
                    ..scan.clone()
                })));
            }
            Region::While { test, body } => {
                let kept = Loop::new(body, while_carries(body), needs);
                let test = self.shrink(test, &kept.operands, &[0])?;
                let body = self.shrink(body, &kept.operands, &kept.results)?;
                return Ok(kept.with(Region::While { test, body }));
            }
            Region::Switch(branches) => {
                Region::Switch(branches.iter().map(after_scalar).collect::<Result<_>>()?)
            }
            Region::Checkpoint(body) => Region::Checkpoint(self.shrink(body, &operands, &results)?),
            Region::Custom { .. } => region.clone(),
            Region::Bind { symbol, body } => {
                Region::Bind { symbol: symbol.clone(), body: after_scalar(body)? }
            }
        };
        Ok(Shrunk { region, operands, results, forwarded: vec![] })
    }
}

/// The signature that a loop keeps.
struct Loop {
    operands: Vec<usize>,
    results: Vec<usize>,
    forwarded: Vec<(usize, usize)>,
    captures: usize,
    carries: usize,
}

impl Loop {
    fn new(body: &Program, carries: Range<usize>, needs: &Needs) -> Self {
        let first = carries.start;
        let (fixed, moving): (Vec<_>, Vec<_>) = positions(&needs.operands, carries.clone())
            .into_iter()
            .partition(|&at| body.results()[at - first] == body.params()[at].value);
        let captures = [positions(&needs.operands, 0..first), fixed.clone()].concat();
        let inputs = positions(&needs.operands, carries.end..needs.operands.len());
        let outputs = positions(&needs.results, carries.len()..needs.results.len());
        Self {
            results: moving.iter().map(|at| at - first).chain(outputs).collect(),
            forwarded: fixed.into_iter().map(|at| (at - first, at)).collect(),
            captures: captures.len(),
            carries: moving.len(),
            operands: [captures, moving, inputs].concat(),
        }
    }

    fn with(self, region: Region) -> Shrunk {
        let Self { operands, results, forwarded, .. } = self;
        Shrunk { region, operands, results, forwarded }
    }
}
