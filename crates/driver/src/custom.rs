//! Functions that say how they are differentiated: `checkpoint`, `custom_jvp` and `custom_vjp`.

use std::sync::Arc;

use tensure_ir::op::{Region, Rule, RuleKind};
use tensure_ir::{Error, Program, Result, Type, ensure, error};

use crate::scope::{self, Purpose, Scope, located};
use crate::staged::{apply_region, stage_for};
use crate::{Array, Input, Options, Staged, is_tracing};

/// Calls `f`, whose intermediate values reverse mode will compute again instead of keeping.
pub fn checkpoint<E: From<Error>>(
    args: &[Array],
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<Vec<Array>, E> {
    let body = stage_for(Purpose::Transform, &Input::like(args), f)?;
    let region = Region::Checkpoint(body.program.clone());
    Ok(apply_region(region, &[&body], &[args, &body.captures].concat(), &body.weak)?)
}

/// A function's results, and the derivatives that its rule computes; `None` is zero.
pub type Derived = (Vec<Array>, Vec<Option<Array>>);

/// Calls `f`, to be differentiated by `rule(args, tangents) -> (results, their tangents)`.
///
/// The rule may be traced later, on any thread. By then it can close over only the traced values
/// that `f` does and those in `held`: the arguments that are not differentiated.
pub fn custom_jvp<E: From<Error>>(
    args: &[Array],
    held: &[Array],
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
    rule: impl Fn(&[Array], &[Array]) -> Result<Derived> + Send + Sync + 'static,
) -> Result<Vec<Array>, E> {
    custom(RuleKind::Jvp, args, held, f, Arc::new(rule))
}

/// As [`custom_jvp`], with `rule(args, cotangents of the results) -> (results, cotangents of the
/// args)`: the user's forward function and then the backward one.
pub fn custom_vjp<E: From<Error>>(
    args: &[Array],
    held: &[Array],
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
    rule: impl Fn(&[Array], &[Array]) -> Result<Derived> + Send + Sync + 'static,
) -> Result<Vec<Array>, E> {
    custom(RuleKind::Vjp, args, held, f, Arc::new(rule))
}

type Callback = Arc<dyn Fn(&[Array], &[Array]) -> Result<Derived> + Send + Sync>;

fn custom<E: From<Error>>(
    kind: RuleKind,
    args: &[Array],
    held: &[Array],
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
    callback: Callback,
) -> Result<Vec<Array>, E> {
    if !is_tracing() && args.iter().all(Array::is_concrete) {
        return f(args);
    }
    let inputs = Input::like(args);
    let body =
        Scope::new(Purpose::Transform, Options::default()).holding(held).trace(&inputs, f)?;
    let types = body.program.result_types().into_iter().zip(&body.weak);
    let results = types.map(|(ty, &weak)| Input::new("result", ty, weak)).collect();
    let (captures, location) = (body.captures.clone(), scope::location());
    let source = Source { kind, inputs, results, captures, location, callback };
    // A rule that is about to be needed is traced now, while all that it closes over is alive.
    // If that fails, the error waits until the rule is in fact used.
    let (rule, captures) = match scope::is_differentiating().then(|| source.trace()) {
        Some(Ok(rule)) => (Rule::traced(kind, rule.as_region(&rule.captures, &[])?), rule.captures),
        Some(Err(error)) => (Rule::new(kind, move || Err(error.clone())), source.captures),
        None => (Rule::new(kind, move || source.trace_closed()), body.captures.clone()),
    };
    let region =
        Region::Custom { body: body.as_region(&captures, &[])?, captures: captures.len(), rule };
    Ok(apply_region(region, &[&body], &[&captures, args].concat(), &body.weak)?)
}

/// All that it takes to trace a rule.
struct Source {
    kind: RuleKind,
    inputs: Vec<Input>,
    results: Vec<Input>,
    captures: Vec<Array>,
    location: Option<tensure_ir::Location>,
    callback: Callback,
}

impl Source {
    /// The rule's captures begin with those of its function.
    fn trace(&self) -> Result<Staged> {
        let (given, needed, derivative) = match self.kind {
            RuleKind::Jvp => (&self.inputs, &self.results, "tangent"),
            RuleKind::Vjp | RuleKind::Transpose => (&self.results, &self.inputs, "cotangent"),
        };
        let scope = Scope::new(Purpose::Rule, Options::default()).holding(&self.captures);
        scope.trace(&[&self.inputs[..], given].concat(), |args| {
            let (primals, given) = args.split_at(self.inputs.len());
            let (results, derivatives) = (self.callback)(primals, given)?;
            scope::locate(self.location.clone());
            let results = results.into_iter().map(Some).collect();
            let results = self.conform("result", results, &self.results)?;
            Ok([results, self.conform(derivative, derivatives, needed)?].concat())
        })
    }

    fn trace_closed(&self) -> Result<Program> {
        let rule = self.trace()?;
        if let Some(extra) = rule.captures.get(self.captures.len()) {
            let (kind, ty) = (self.kind, extra.ty());
            return Err(error!(
                LeakedTracer,
                "a custom_{kind} rule closes over a traced {ty}, but its function does not"
            )
            .with_help("pass that value to the function as an argument")
            .at(self.location.as_ref()));
        }
        rule.as_region(&self.captures, &[])
    }

    fn conform(
        &self,
        name: &str,
        found: Vec<Option<Array>>,
        needed: &[Input],
    ) -> Result<Vec<Array>> {
        let (kind, given, count) = (self.kind, found.len(), needed.len());
        let counted = || {
            ensure!(
                given == count,
                InvalidArgument,
                "a custom_{kind} rule gives {given} {name}s, not {count}"
            );
            Ok(())
        };
        counted().map_err(located)?;
        let conform = |(position, (array, input)): (usize, (Option<Array>, &Input))| {
            let ty: &Type = &input.ty;
            match array.filter(|_| name == "result" || ty.dtype.is_float()) {
                None => Array::zeros(ty),
                // A weak value has met no dtype yet, so its derivative may be of any float.
                Some(array) => {
                    let weak = array.weak || input.weak;
                    array
                        .weakened(weak)
                        .conform(ty, || format!("{name} {position} of a custom_{kind} rule"))
                }
            }
        };
        found.into_iter().zip(needed).enumerate().map(conform).collect()
    }
}
