//! Functions: definitions, `fn` and `partial`.
//!
//! A function is elaborated either at the types of a call's arguments, or, in a `def`, at the
//! types that it declares.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashSet;
use tensure_ir::composite::{self, Operand};
use tensure_ir::{Builder, DType, Dim, Program, Result, Spec, Type, Value, ensure, error};

use super::builtin::{Builtin, Call};
use super::scope::Local;
use super::{Elaborator, Role};
use crate::reader::Form;
use crate::sizes::Symbols;

/// A program whose leading parameters stand for values of the program being built.
#[derive(Clone)]
pub(super) struct Closure {
    pub program: Program,
    pub captures: Vec<Value>,
    /// Which results are bare numbers; those past its end are not.
    pub weak: Vec<bool>,
}

#[derive(Clone)]
pub(super) struct Argument {
    pub ty: Type,
    pub weak: bool,
}

pub(super) struct Parameter<'s> {
    pub form: &'s Form<'s>,
    pub spec: Spec,
    pub weak: bool,
}

/// The program with the parameters of `like`, and the results that `body` builds from them.
pub(super) fn wrap(
    like: &Program,
    body: impl FnOnce(&mut Builder, &[Value]) -> Result<Vec<Value>>,
) -> Result<Program> {
    let mut builder = Builder::new();
    let params = builder.params_of(like, Type::clone);
    body(&mut builder, &params).map(|results| builder.finish(&results))
}

impl From<Type> for Argument {
    fn from(ty: Type) -> Self {
        Self { ty, weak: false }
    }
}

impl Closure {
    pub fn map(self, change: impl FnOnce(&Program) -> Result<Program>) -> Result<Self> {
        Ok(Self { program: change(&self.program)?, captures: self.captures, weak: vec![] })
    }

    /// The types of the parameters that a call supplies.
    pub fn param_types(&self) -> Vec<Type> {
        self.program.param_types().split_off(self.captures.len())
    }

    pub fn results(&self) -> Vec<Argument> {
        let types = self.program.result_types().into_iter().enumerate();
        types.map(|(at, ty)| Argument { ty, weak: self.weak.get(at) == Some(&true) }).collect()
    }
}

/// Converts a bare number to `dtype`, unless it is of a higher kind. Anything else is left to be
/// refused by the op that it goes to.
pub(super) fn adapt(builder: &mut Builder, x: Operand, dtype: DType) -> Result<Value> {
    let common = composite::result_type([(builder.dtype(x.value), x.weak), (dtype, false)]);
    if x.weak && common == Some((dtype, false)) {
        composite::convert(builder, x, dtype)
    } else {
        Ok(x.value)
    }
}

fn demand_arguments(needed: usize, given: usize) -> Result<()> {
    ensure!(needed == given, InvalidArgument, "expected {needed} arguments, but got {given}");
    Ok(())
}

impl<'s> Elaborator<'s> {
    pub(super) fn arguments(&mut self, operands: &[Operand]) -> Vec<Argument> {
        let builder = self.builder();
        operands
            .iter()
            .map(|x| Argument { ty: builder.ty(x.value).clone(), weak: x.weak })
            .collect()
    }

    pub(super) fn is_function(&mut self, form: &'s Form<'s>) -> Result<bool> {
        if let Some(name) = form.as_name() {
            return Ok(match self.scope.find(name) {
                Some(local) => matches!(local, Local::Function { .. }),
                None if self.scope.symbols.as_ref().is_some_and(|known| known.contains(name)) => {
                    false
                }
                None => self.global(name)?.is_some_and(|global| global.role != Role::Constant),
            });
        }
        let Some([head, ..]) = form.as_list() else { return Ok(false) };
        Ok(matches!(self.builtin(head)?, Some(Builtin::Function(..))))
    }

    /// The function that `form` describes, for a call with `args` if there is one.
    pub(super) fn function(
        &mut self,
        form: &'s Form<'s>,
        args: Option<&[Argument]>,
    ) -> Result<Closure> {
        let closure = self.descend(form, |this| {
            if let Some(name) = form.as_name() {
                return this.named_function(form, name, args);
            }
            if let Some(items @ [head, ..]) = form.as_list()
                && let Some(Builtin::Function(usage, rule)) = this.builtin(head)?
            {
                return rule(this, &Call::new(form, items, usage)?, args);
            }
            Err(form.expected("a function"))
        })?;
        let needed = closure.program.params().len() - closure.captures.len();
        let fits = demand_arguments(needed, args.map_or(needed, <[_]>::len));
        fits.map(|()| closure).map_err(|error| form.blame(error))
    }

    fn named_function(
        &mut self,
        form: &'s Form<'s>,
        name: &str,
        args: Option<&[Argument]>,
    ) -> Result<Closure> {
        if let Some(Local::Function { form, horizon }) = self.scope.find(name) {
            self.scope.hidden.push(horizon..self.scope.mark());
            let closure = self.function(form, args);
            self.scope.hidden.pop();
            return closure;
        }
        let params = |this: &mut Self, args: &[Argument]| -> Vec<_> {
            let param = |x: &Argument| Operand {
                value: this.at(form).params([x.ty.clone()])[0],
                weak: x.weak,
            };
            args.iter().map(param).collect()
        };
        if let (Some(Builtin::Elementwise(op)), Some(args)) = (self.builtin(form)?, args) {
            return self.abstraction(&[], |this| {
                let operands = params(this, args);
                this.elementwise(form, op, &operands, false)
            });
        }
        if let (Some(atoms), Some(args)) = (self.atom(name), args) {
            let closure = self.abstraction(&[], |this| {
                let operands = params(this, args);
                Ok(vec![atoms.apply(name, this.at(form), &operands)?])
            })?;
            return self.spend(closure.program.nodes().len()).map(|()| closure);
        }
        let Some(global) = self.global(name)? else {
            let is_known = Builtin::find(name).is_some() || self.atom(name).is_some();
            if is_known || self.scope.find(name).is_some() {
                let help = format!("write `(fn ((x TYPE)) …)`, with `{name}` in its body");
                return Err(form.expected("a function").with_help(help));
            }
            return Err(
                self.undefined(name, Builtin::names().chain(self.definitions.keys().copied()))
            );
        };
        let mut closure = global.closure.clone();
        match args {
            None => self.scope.specs = global.specs.clone(),
            Some(_) if global.role == Role::Region => return Ok(closure),
            Some(args) => {
                let shapes: Vec<_> = args.iter().map(|arg| arg.ty.shape.clone()).collect();
                closure.program = match self.scope.instances.entry((name.into(), shapes)) {
                    Entry::Occupied(known) => known.get().clone(),
                    Entry::Vacant(place) => {
                        let instance =
                            closure.program.instantiate(&place.key().1, Some(&form.location()))?;
                        place.insert(instance).clone()
                    }
                };
            }
        }
        self.spend(closure.program.nodes().len()).map(|()| closure)
    }

    /// `PARAMETERS BODY`, where a parameter is `(NAME TYPE)`, or in a call just `NAME`.
    pub(super) fn lambda(
        &mut self,
        params: &'s Form<'s>,
        body: &'s Form<'s>,
        args: Option<&[Argument]>,
    ) -> Result<Closure> {
        let forms = params.list("a list of parameters, such as `((x (f32 n)))`")?;
        demand_arguments(forms.len(), args.map_or(forms.len(), <[_]>::len))?;
        let mut params = vec![];
        for (position, form) in forms.iter().enumerate() {
            params.push(match (form.as_name(), args) {
                (Some(_), Some(args)) => Parameter {
                    form,
                    spec: args[position].ty.clone().into(),
                    weak: args[position].weak,
                },
                _ => {
                    let [form, ty] =
                        form.pair("a parameter and its type, such as `(x (f32 n))`")?;
                    let symbols = if args.is_some() { self.scope.sizes() } else { Symbols::Any };
                    Parameter { form, spec: symbols.spec(ty)?, weak: false }
                }
            });
        }
        if args.is_none() {
            self.scope.declare(
                params.iter().flat_map(|param| &param.spec.ty.shape).flat_map(Dim::symbols),
            );
            self.scope.specs = params.iter().map(|param| param.spec.clone()).collect();
        }
        self.abstraction(&params, |this| this.values(body))
    }

    /// Builds a program of its own from `body`, which sees `params` and all that is in scope.
    pub(super) fn abstraction(
        &mut self,
        params: &[Parameter<'s>],
        body: impl FnOnce(&mut Self) -> Result<Vec<Operand>>,
    ) -> Result<Closure> {
        let (mark, mut names) = (self.scope.mark(), FxHashSet::default());
        self.scope.enter();
        for Parameter { form, spec, weak } in params {
            let name = form.name()?;
            if !names.insert(name) {
                return Err(form.blame(error!(Syntax, "there are two parameters named `{name}`")));
            }
            let value = self.at(form).refined_param(name, spec)?;
            self.scope.bind(name, vec![Operand { value, weak: *weak }]);
        }
        let (results, weak): (Vec<_>, _) = body(self)?.iter().map(|x| (x.value, x.weak)).unzip();
        self.scope.release(mark);
        let frame = self.scope.leave();
        let (mut program, captures) = (frame.builder.finish(&results), frame.captures);
        ensure!(
            program.total_nodes() <= Program::MAX_NODES,
            Limit,
            "with its regions, this has more than {} ops",
            Program::MAX_NODES
        );
        if !captures.is_empty() {
            // The captures were found as the body was built, but they must come first.
            self.spend(program.nodes().len())?;
            let (mut builder, mut types) = (Builder::new(), program.param_types());
            types.rotate_right(captures.len());
            let mut params = builder.params(types);
            params.rotate_left(captures.len());
            program = builder.inline(&program, &params).map(|results| builder.finish(&results))?;
        }
        Ok(Closure { program, captures, weak })
    }

    /// The operands of a region or a call that runs `closure` on `operands`.
    pub(super) fn inputs(
        &mut self,
        form: &Form,
        closure: &Closure,
        operands: &[Operand],
    ) -> Result<Vec<Value>> {
        let builder = self.at(form);
        let own =
            operands.iter().zip(closure.param_types()).map(|(&x, ty)| adapt(builder, x, ty.dtype));
        closure.captures.iter().copied().map(Ok).chain(own).collect()
    }

    pub(super) fn apply(
        &mut self,
        form: &Form,
        closure: &Closure,
        operands: Vec<Operand>,
    ) -> Result<Vec<Operand>> {
        self.spend(closure.program.nodes().len())?;
        let args = self.inputs(form, closure, &operands)?;
        let results = self.builder().inline(&closure.program, &args)?;
        Ok(results
            .into_iter()
            .zip(closure.results())
            .map(|(value, x)| Operand { value, weak: x.weak })
            .collect())
    }

    /// Gives `closures` the same captures, as the programs of one region must have.
    pub(super) fn share_captures(&mut self, closures: &mut [Closure]) -> Result<()> {
        if closures.iter().all(|closure| closure.captures == closures[0].captures) {
            return Ok(());
        }
        let mut all: Vec<_> =
            closures.iter().flat_map(|closure| closure.captures.clone()).collect();
        all.sort_unstable();
        all.dedup();
        for closure in closures {
            self.spend(closure.program.nodes().len() + all.len())?;
            let mut builder = Builder::new();
            let shared = builder.params(all.iter().map(|&value| self.builder().ty(value).clone()));
            let position = |value: &Value| all.partition_point(|other| other < value);
            let mut args: Vec<_> =
                closure.captures.iter().map(|value| shared[position(value)]).collect();
            args.extend(builder.params(closure.param_types()));
            let results = builder.inline(&closure.program, &args)?;
            (closure.program, closure.captures) = (builder.finish(&results), all.clone());
        }
        Ok(())
    }

    pub(super) fn partial(
        &mut self,
        call: &Call<'s>,
        args: Option<&[Argument]>,
    ) -> Result<Closure> {
        let Some(args) = args else {
            let error = error!(Syntax, "`partial` needs the arguments of a call");
            return Err(error.with_help("write a `def` with parameters that calls the function"));
        };
        let leading = self.spliced(call.rest(1))?;
        let all = [self.arguments(&leading), args.to_vec()].concat();
        let closure = self.function(call[0], Some(&all))?;
        Ok(Closure { captures: self.inputs(call.form, &closure, &leading)?, ..closure })
    }
}

/// Gives those results of `closure` that are bare numbers the dtypes of `types`, in order.
pub(super) fn settle(closure: Closure, types: &[Type]) -> Result<Closure> {
    let results = closure.results();
    if results.iter().zip(types).all(|(x, ty)| !x.weak || x.ty.dtype == ty.dtype) {
        return Ok(closure);
    }
    closure.map(|program| {
        wrap(program, |builder, params| {
            let mut values = builder.inline(program, params)?;
            for ((value, x), ty) in values.iter_mut().zip(results).zip(types) {
                *value = adapt(builder, Operand { value: *value, weak: x.weak }, ty.dtype)?;
            }
            Ok(values)
        })
    })
}
