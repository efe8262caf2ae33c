//! A traced function, and the one way to call it: inlined, recorded, or compiled and run.

use std::sync::Arc;

use once_cell::race::OnceBox;
use tensure_ir::composite::Operand;
use tensure_ir::op::Region;
use tensure_ir::{Bound, Builder, DType, Error, Op, Program, Result, Spec, Type, Value};
use tensure_runtime::Tensor;

use crate::scope::{self, Purpose, Scope, located};
use crate::{Array, Compiled, Options, compile, is_tracing, tape};

/// What tracing knows of an argument.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: Arc<str>,
    pub ty: Type,
    pub weak: bool,
    /// What its elements must satisfy; each call checks it.
    pub refinement: Vec<Bound>,
}

impl Input {
    pub fn new(name: impl Into<Arc<str>>, ty: Type, weak: bool) -> Self {
        Self { name: name.into(), ty, weak, refinement: vec![] }
    }

    pub fn refined(name: impl Into<Arc<str>>, Spec { ty, refinement }: Spec) -> Self {
        Self { name: name.into(), ty, weak: false, refinement }
    }

    /// An input like each array, named by its position.
    pub fn like(arrays: &[Array]) -> Vec<Self> {
        let like = |(i, array): (_, &Array)| Self::new(format!("x{i}"), array.ty(), array.weak);
        arrays.iter().enumerate().map(like).collect()
    }
}

/// A program whose parameters are its function's arguments and then its captures.
#[derive(Debug)]
pub struct Staged {
    pub(crate) program: Program,
    pub(crate) captures: Vec<Array>,
    pub(crate) weak: Vec<bool>,
    pub(crate) options: Options,
    compiled: OnceBox<Arc<Compiled>>,
}

/// Traces `f` to keep: this is `jit`, and `fuse` if the options say so. Data that `f` closes over
/// is copied into the program.
pub fn stage<E: From<Error>>(
    inputs: &[Input],
    options: &Options,
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<Staged, E> {
    let staged = Scope::new(Purpose::Keep, options.clone()).trace(inputs, f)?;
    if options.fuse {
        tensure_transform::check_fusible(&staged.program).map_err(located)?;
    }
    Ok(staged)
}

/// Traces `f` for a transform or a region. Data that `f` closes over stays data.
pub(crate) fn stage_for<E: From<Error>>(
    purpose: Purpose,
    inputs: &[Input],
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<Staged, E> {
    Scope::new(purpose, Options::default()).trace(inputs, f)
}

/// Applies the ops that `build` adds: staged inside a trace, and at once outside. `build` must not
/// call into this crate.
pub fn apply(
    args: &[Array],
    build: impl FnOnce(&mut Builder, &[Operand]) -> Result<Vec<Operand>>,
) -> Result<Vec<Array>> {
    if is_tracing() {
        return scope::extend(args, |scope, args| build(&mut scope.builder, args));
    }
    scope::stage_alone(args, build).map_err(located)?.call(&[])
}

impl Staged {
    pub(crate) fn new(
        program: Program,
        captures: Vec<Array>,
        weak: Vec<bool>,
        options: Options,
    ) -> Self {
        Self { program, captures, weak, options, compiled: OnceBox::new() }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Whether the function closed over no traced value and no tape variable. Only then may it be
    /// kept for later calls.
    pub fn is_closed(&self) -> bool {
        self.captures.is_empty()
    }

    /// The compiled program, which takes the captures after the arguments.
    pub fn compile(&self) -> Result<&Arc<Compiled>> {
        self.compiled.get_or_try_init(|| {
            // Without the identities of their weights, equal programs share their code.
            compile(&self.program.forget_weights()?, &self.options).map(Box::new).map_err(located)
        })
    }

    /// Calls the function on arguments of the types that it was traced for.
    pub fn call(&self, args: &[Array]) -> Result<Vec<Array>> {
        self.call_with(&[args, &self.captures].concat())
    }

    fn call_with(&self, operands: &[Array]) -> Result<Vec<Array>> {
        let results = if is_tracing() {
            scope::extend(operands, |scope, operands| {
                scope.inline(&self.options, |b| b.inline(&self.program, &values(operands)))
            })?
        } else {
            let tensors = operands.iter().map(elements).collect::<Result<Vec<_>>>();
            let results = tensors.and_then(|tensors| self.compile()?.run(&tensors));
            results
                .and_then(|results| tape::record(&self.program, operands, results))
                .map_err(located)?
        };
        // Only a scalar is weak: one that is stacked, by `vmap` or `scan`, is an array like any
        // other.
        let types = self.program.results().iter().map(|&value| self.program.ty(value));
        let weak = self.weak.iter().zip(types).map(|(&weak, ty)| weak && ty.rank() == 0);
        Ok(results.into_iter().zip(weak).map(|(array, weak)| array.weakened(weak)).collect())
    }

    /// Calls a program made from this one, which takes `args`, the captures and then `rest`. Its
    /// first results are this one's, and `weak` describes the others.
    pub(crate) fn call_derived(
        &self,
        program: Result<Program>,
        (args, rest): (&[Array], &[Array]),
        weak: impl IntoIterator<Item = bool>,
    ) -> Result<(Vec<Array>, Vec<Array>)> {
        let program = program.map_err(located)?;
        let weak = self.weak.iter().copied().chain(weak).take(program.results().len()).collect();
        let derived = Self::new(program, vec![], weak, self.options.clone());
        let mut results = derived.call_with(&[args, &self.captures, rest].concat())?;
        let others = results.split_off(self.weak.len());
        Ok((results, others))
    }

    /// The program with the captures that a region has, which include its own, before its
    /// arguments; and with its results cast to `dtypes`, as far as they go.
    pub(crate) fn as_region(&self, captures: &[Array], dtypes: &[DType]) -> Result<Program> {
        let mut builder = Builder::new();
        let captured = builder.params(captures.iter().map(Array::ty));
        let mut types = self.program.param_types();
        types.truncate(types.len() - self.captures.len());
        let mut args = builder.params(types);
        let identities: rustc_hash::FxHashMap<_, _> =
            captures.iter().map(Array::identity).zip(captured).collect();
        args.extend(self.captures.iter().map(|own| identities[&own.identity()]));
        let mut results = builder.inline(&self.program, &args)?;
        for (result, &dtype) in results.iter_mut().zip(dtypes) {
            *result = builder.cast(*result, dtype)?;
        }
        Ok(builder.finish(&results))
    }
}

/// Every capture of the functions, once.
pub(crate) fn all_captures(functions: &[&Staged]) -> Vec<Array> {
    let mut seen = rustc_hash::FxHashSet::default();
    let captures = functions.iter().flat_map(|function| &function.captures);
    captures.filter(|capture| seen.insert(capture.identity())).cloned().collect()
}

/// Applies a region made of `functions`; `weak` tells which of its leading results are weak.
pub(crate) fn apply_region(
    region: Region,
    functions: &[&Staged],
    operands: &[Array],
    weak: &[bool],
) -> Result<Vec<Array>> {
    apply_using(functions, operands, weak, |builder, args| {
        builder.apply_all(Op::Region(region), args)
    })
}

/// As [`apply_region`], for any ops that `build` makes of the functions, whose options they keep.
pub(crate) fn apply_using(
    functions: &[&Staged],
    operands: &[Array],
    weak: &[bool],
    build: impl FnOnce(&mut Builder, &[Value]) -> Result<Vec<Value>>,
) -> Result<Vec<Array>> {
    let mut builder = Builder::new();
    builder.locate(scope::location());
    let params = builder.params(operands.iter().map(Array::ty));
    let results = build(&mut builder, &params).map_err(located)?;
    let mut options = Options::default();
    functions.iter().for_each(|function| options.absorb(&function.options));
    let weak = (0..results.len()).map(|position| weak.get(position) == Some(&true)).collect();
    Staged::new(builder.finish(&results), vec![], weak, options).call_with(operands)
}

pub(crate) fn values(operands: &[Operand]) -> Vec<Value> {
    operands.iter().map(|operand| operand.value).collect()
}

fn elements(array: &Array) -> Result<Tensor> {
    array.as_tensor().cloned().ok_or_else(|| scope::leaked(&array.ty()))
}

impl Array {
    /// Applies ops that make one array of this one.
    pub(crate) fn map(
        &self,
        build: impl FnOnce(&mut Builder, Value) -> Result<Value>,
    ) -> Result<Self> {
        let results = apply(std::slice::from_ref(self), |builder, args| {
            Ok(vec![Operand { value: build(builder, args[0].value)?, weak: self.weak }])
        });
        Ok(results?.remove(0))
    }

    pub(crate) fn zeros(ty: &Type) -> Result<Self> {
        match ty.sizes().filter(|_| !is_tracing()) {
            Some(shape) => Tensor::zeros(ty.dtype, &shape).map(Self::from),
            None => Ok(apply(&[], |builder, _| Ok(vec![Operand::strong(builder.full(ty, 0.0)?)]))?
                .remove(0)),
        }
    }
}
