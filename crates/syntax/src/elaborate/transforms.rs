//! The forms that make one function of another: derivatives, `vmap`, `fuse`, `checkpoint` and custom
//! rules.

use tensure_ir::op::{Region, Rule, RuleKind};
use tensure_ir::{Dim, Location, Op, Program, Result, Type, ensure, error};
use tensure_transform as transform;

use super::Elaborator;
use super::builtin::Call;
use super::function::{Argument, Closure, settle, wrap};
use super::tensor::axis;
use crate::reader::Form;

/// Gives a program's results, and then derivatives in the parameters at these positions.
type Derivative = fn(&Program, &[usize]) -> Result<Program>;

fn all_results(program: &Program) -> Vec<usize> {
    (0..program.results().len()).collect()
}

pub(super) fn jacfwd(program: &Program, wrt: &[usize]) -> Result<Program> {
    transform::jacfwd(program, wrt, &all_results(program))
}

pub(super) fn jacrev(program: &Program, wrt: &[usize]) -> Result<Program> {
    transform::jacrev(program, wrt, &all_results(program))
}

impl Closure {
    /// Applies `region` of the program, at `place`, to all its parameters.
    fn enclose(self, place: Location, region: impl FnOnce(Program) -> Region) -> Result<Self> {
        self.map(|program| {
            wrap(program, |builder, params| {
                builder.locate(Some(place));
                builder.apply_all(Op::Region(region(program.clone())), params)
            })
        })
    }
}

impl<'s> Elaborator<'s> {
    /// The function of a form `F [POSITIONS]`, and those positions among its program's parameters.
    fn differentiand(
        &mut self,
        call: &Call<'s>,
        args: Option<&[Argument]>,
    ) -> Result<(Closure, Vec<usize>)> {
        let closure = self.function(call[0], args)?;
        let (skipped, count) = (closure.captures.len(), closure.param_types().len());
        let positions = match call.args.get(1) {
            Some(form) => form
                .as_list()
                .unwrap_or(std::slice::from_ref(form))
                .iter()
                .map(Form::count)
                .collect(),
            None => Ok(vec![0]),
        };
        let shift = |at: usize| {
            ensure!(at < count, InvalidArgument, "there is no argument {at} among {count}");
            Ok(skipped + at)
        };
        Ok((closure, positions?.into_iter().map(shift).collect::<Result<_>>()?))
    }

    pub(super) fn value_and_grad(
        &mut self,
        call: &Call<'s>,
        args: Option<&[Argument]>,
    ) -> Result<Closure> {
        let (closure, wrt) = self.differentiand(call, args)?;
        let count = closure.program.results().len();
        ensure!(count == 1, NotScalar, "a gradient needs one scalar result, but there are {count}");
        self.transformed(closure, |program| transform::value_and_grad(program, &wrt))
    }

    /// Applies each of `steps` in turn, and keeps only the derivatives.
    pub(super) fn derivative(
        &mut self,
        call: &Call<'s>,
        args: Option<&[Argument]>,
        steps: &[Derivative],
    ) -> Result<Closure> {
        let (closure, wrt) = self.differentiand(call, args)?;
        steps.iter().try_fold(closure, |closure, step| {
            self.transformed(closure, |program| {
                drop_results(&step(program, &wrt)?, program.results().len())
            })
        })
    }

    pub(super) fn grad(&mut self, call: &Call<'s>, args: Option<&[Argument]>) -> Result<Closure> {
        self.value_and_grad(call, args)?.map(|both| drop_results(both, 1))
    }

    fn transformed(
        &mut self,
        closure: Closure,
        change: impl FnOnce(&Program) -> Result<Program>,
    ) -> Result<Closure> {
        let closure = closure.map(change)?;
        self.spend(closure.program.nodes().len()).map(|()| closure)
    }

    pub(super) fn jvp(&mut self, call: &Call<'s>, args: Option<&[Argument]>) -> Result<Closure> {
        let closure = self.function(call[0], args.map(|args| &args[..args.len().div_ceil(2)]))?;
        let wrt: Vec<_> = (closure.captures.len()..closure.program.params().len()).collect();
        self.transformed(closure, |program| transform::jvp(program, &wrt, &all_results(program)))
    }

    pub(super) fn vmap(&mut self, call: &Call<'s>, args: Option<&[Argument]>) -> Result<Closure> {
        // The mapped axis of each argument, given their ranks.
        let mapped = |ranks: Vec<usize>| -> Result<Vec<Option<usize>>> {
            let form = call.args.get(1).copied();
            let each = form.and_then(Form::as_list);
            let (count, given) = (ranks.len(), each.map_or(ranks.len(), <[_]>::len));
            ensure!(
                count == given,
                InvalidArgument,
                "there are {given} axes for {count} arguments"
            );
            let pick = |(at, rank)| match each.map(|forms| &forms[at]).or(form) {
                Some(form) if form.word() == Some("_") => Ok(None),
                Some(form) => axis(form, rank).map(Some),
                None if rank > 0 => Ok(Some(0)),
                None => {
                    Err(error!(ShapeMismatch, "argument {at} is a scalar, and has no axis to map"))
                }
            };
            ranks.into_iter().enumerate().map(pick).collect()
        };
        let (closure, axes, size) = match args {
            Some(args) => {
                let (mut each, axes) =
                    (args.to_vec(), mapped(args.iter().map(|x| x.ty.rank()).collect())?);
                let sizes = each
                    .iter_mut()
                    .zip(&axes)
                    .filter_map(|(x, axis)| Some(x.ty.shape.remove((*axis)?)));
                let size = sizes.collect::<Vec<_>>().into_iter().next();
                (self.function(call[0], Some(&each))?, axes, size)
            }
            None => {
                let closure = self.function(call[0], None)?;
                let axes = mapped(closure.param_types().iter().map(|ty| ty.rank() + 1).collect())?;
                let taken = closure.program.symbols();
                let mut names =
                    ["batch".into()].into_iter().chain((2..).map(|at| format!("batch{at}")));
                let fresh = names.find(|name: &String| !taken.contains(name.as_str()));
                let size = fresh.filter(|_| axes.iter().any(Option::is_some)).map(Dim::symbol);
                (closure, axes, size)
            }
        };
        let size =
            size.ok_or_else(|| error!(InvalidArgument, "`vmap` needs an argument to map"))?;
        let in_axes = [vec![None; closure.captures.len()], axes].concat();
        let out_axes = vec![Some(0); closure.program.results().len()];
        self.transformed(closure, |program| transform::batch(program, &size, &in_axes, &out_axes))
    }

    pub(super) fn fuse(&mut self, call: &Call<'s>, args: Option<&[Argument]>) -> Result<Closure> {
        let closure = self.function(call[0], args)?;
        transform::check_fusible(&closure.program).map(|()| closure)
    }

    pub(super) fn checkpoint(
        &mut self,
        call: &Call<'s>,
        args: Option<&[Argument]>,
    ) -> Result<Closure> {
        self.function(call[0], args)?.enclose(call.form.location(), Region::Checkpoint)
    }

    pub(super) fn custom(
        &mut self,
        call: &Call<'s>,
        args: Option<&[Argument]>,
        kind: RuleKind,
    ) -> Result<Closure> {
        let mut closures = vec![self.function(call[0], args)?];
        let mut rule = Rule::omitted(kind);
        if call[1].word() != Some("omitted") {
            let (operands, results) =
                (closures[0].param_types(), closures[0].program.result_types());
            let (seeds, slopes) =
                if kind == RuleKind::Jvp { (&operands, &results) } else { (&results, &operands) };
            let takes: Vec<_> = operands.iter().chain(seeds).cloned().map(Argument::from).collect();
            let (outer, specs) = (std::mem::take(&mut self.scope.rules), self.scope.specs.clone());
            let derivative = self.function(call[1], Some(&takes))?;
            let most = Program::MAX_NESTING;
            ensure!(self.scope.rules < most, Limit, "custom rules nest past {most} levels");
            (self.scope.rules, self.scope.specs) = (outer.max(self.scope.rules + 1), specs);
            closures.push(
                conform(derivative, &[&results[..], slopes].concat())
                    .map_err(|e| call[1].blame(e))?,
            );
            self.share_captures(&mut closures)?;
            rule = Rule::traced(kind, closures[1].program.clone());
        }
        let captures = closures[0].captures.len();
        closures.swap_remove(0).enclose(call.form.location(), |body| Region::Custom {
            body,
            captures,
            rule,
        })
    }
}

/// `program` without its first `count` results.
fn drop_results(program: &Program, count: usize) -> Result<Program> {
    wrap(program, |builder, params| Ok(builder.inline(program, params)?.split_off(count)))
}

/// A custom rule, once its results are seen to be of `types`.
fn conform(rule: Closure, types: &[Type]) -> Result<Closure> {
    let rule = settle(rule, types)?;
    let found = rule.program.result_types();
    let fits = |(a, b): (&Type, &Type)| {
        let may_match = |(m, n): (&Dim, &Dim)| (m - n).as_constant().is_none_or(|gap| gap == 0);
        (a.dtype, a.rank()) == (b.dtype, b.rank()) && a.shape.iter().zip(&b.shape).all(may_match)
    };
    let show = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    let is_right = found.len() == types.len() && found.iter().zip(types).all(fits);
    ensure!(
        is_right,
        ShapeMismatch,
        "the rule gives ({}), but must give ({})",
        show(&found),
        show(types)
    );
    Ok(rule)
}
