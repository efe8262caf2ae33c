//! A program as users hold it: checked once for all sizes, then specialized and compiled for the
//! sizes of each call.

use std::sync::Arc;

use tensure_ir::{Code, Condition, Error, Program, Result, Type, ensure, error};
use tensure_runtime::Tensor;

use crate::cache::{Cache, VERSIONS_BUDGET, charge};
use crate::scope::{self, Purpose, Scope, located};
use crate::staged::values;
use crate::{Array, Compiled, Input, Options, Staged, compile, is_tracing};

/// A program whose obligations are proved, or are left to each call. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Checked {
    program: Program,
    /// What the functions inlined into it asked for.
    demands: Options,
    /// The names of its results, if it comes from an ONNX model or is bound for one.
    outputs: Option<Arc<[String]>>,
    /// Its code for the calls so far, which goes when the program does.
    instances: Arc<Instances>,
}

type Instances = Cache<(Options, Vec<Type>), Arc<Compiled>>;

fn no_instances() -> Arc<Instances> {
    Arc::new(Cache::new(VERSIONS_BUDGET))
}

/// Traces `f` on named arguments, which may be symbolic, refined or weak, and checks it under
/// `requires`.
pub fn trace<E: From<Error>>(
    inputs: &[Input],
    requires: &[Condition],
    strict: bool,
    f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
) -> Result<Checked, E> {
    let mut scope = Scope::new(Purpose::Keep, Options::default());
    requires.iter().for_each(|condition| scope.builder.require(condition.clone()));
    let staged = scope.trace(inputs, f)?;
    if let Some(capture) = staged.captures.first() {
        let error = error!(
            LeakedTracer,
            "a Program cannot close over a traced or recorded {}",
            capture.ty()
        );
        return Err(located(error.with_help("pass it to the function as an argument")).into());
    }
    Ok(Checked::new(&staged.program, strict)?.demanding(staged.options))
}

impl Checked {
    /// A refuted obligation is an error. So is an undecided one, if `strict`.
    pub fn new(program: &Program, strict: bool) -> Result<Self> {
        let program = program.check(&mut tensure_smt::Z3::new(), strict).map_err(located)?;
        Ok(Self { program, demands: Options::default(), outputs: None, instances: no_instances() })
    }

    /// The program with the guarantees that functions inlined into it asked for.
    pub(crate) fn demanding(self, demands: Options) -> Self {
        Self { demands, ..self }
    }

    /// A program that the checker has found equal to this one, and so needs no check of its own.
    pub(crate) fn with_equal(&self, program: Program) -> Self {
        Self { program, instances: no_instances(), ..self.clone() }
    }

    pub(crate) fn with_outputs(self, names: Vec<String>) -> Self {
        Self { outputs: Some(names.into()), ..self }
    }

    pub(crate) fn outputs(&self) -> Option<&[String]> {
        self.outputs.as_deref()
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub(crate) fn options(&self, options: &Options) -> Options {
        let mut options = options.clone();
        options.absorb(&self.demands);
        options.fuse |= self.demands.fuse;
        options
    }

    fn check_dtypes(&self, types: &[Type]) -> Result<()> {
        let (params, given) = (self.program.params(), types.len());
        let needed = params.len();
        ensure!(given == needed, InvalidArgument, "the program takes {needed} arrays, not {given}");
        for (param, found) in params.iter().zip(types) {
            let (name, ty) = (&param.name, self.program.ty(param.value));
            if found.dtype != ty.dtype {
                let message = format!("argument {name} is {found}, but must be {ty}");
                return Err(
                    Error::new(Code::DType, message).with_help(format!("cast it to {}", ty.dtype))
                );
            }
        }
        Ok(())
    }

    /// The program for arguments of these concrete types.
    pub fn specialize(&self, types: &[Type]) -> Result<Program> {
        self.check_dtypes(types)?;
        let sizes = |ty: &Type| {
            ty.sizes().ok_or_else(|| {
                error!(InvalidArgument, "code is compiled for known sizes, but an argument is {ty}")
                    .with_help("give example arguments, or call the program")
            })
        };
        let shapes = types.iter().map(sizes).collect::<Result<Vec<_>>>()?;
        let shapes: Vec<_> = shapes.iter().map(Vec::as_slice).collect();
        self.program.specialize(&self.program.sizes_for(&shapes)?)
    }

    /// Compiled code for arguments of these concrete types.
    pub fn compile_for(&self, types: &[Type], options: &Options) -> Result<Arc<Compiled>> {
        let (must_fuse, key) = (options.fuse, (self.options(options), types.to_vec()));
        if let Some(compiled) = self.instances.get(&key) {
            return Ok(compiled);
        }
        if must_fuse {
            tensure_transform::check_fusible(&self.program).map_err(located)?;
        }
        let compiled = self.specialize(types).and_then(|program| compile(&program, &key.0));
        let compiled = compiled.map_err(located)?;
        self.instances.insert(key, compiled.clone(), charge(compiled.bytes));
        Ok(compiled)
    }

    pub fn run(&self, args: &[Tensor], options: &Options) -> Result<Vec<Tensor>> {
        let types: Vec<_> = args.iter().map(Tensor::ty).collect();
        self.compile_for(&types, options)?.run(args).map_err(located)
    }

    /// Calls the program anywhere: in a trace, on a tape or on plain arrays. A weak argument takes
    /// the dtype of its parameter.
    pub fn call(&self, args: &[Array], options: &Options) -> Result<Vec<Array>> {
        let mut args = args.to_vec();
        for (arg, param) in args.iter_mut().zip(self.program.params()) {
            *arg = arg.yield_to(self.program.ty(param.value).dtype)?;
        }
        let types: Vec<_> = args.iter().map(Array::ty).collect();
        if is_tracing() {
            self.check_dtypes(&types).map_err(located)?;
            return scope::extend(&args, |scope, args| {
                scope.inline(&self.options(options), |b| b.call(&self.program, &values(args)))
            });
        }
        if args.iter().all(Array::is_concrete) {
            let tensors: Vec<_> = args.iter().filter_map(Array::as_tensor).cloned().collect();
            return Ok(self.run(&tensors, options)?.into_iter().map(Array::from).collect());
        }
        let program = self.specialize(&types).map_err(located)?;
        let strong = vec![false; program.results().len()];
        Staged::new(program, vec![], strong, self.options(options)).call(&args)
    }
}
