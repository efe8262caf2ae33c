//! Tracing: each thread has a stack of scopes, and ops are added to the innermost one.
//!
//! A scope is closed. What its function uses from outside becomes one more parameter, a capture,
//! which whoever opened the scope passes when it calls the program. So a closure works under any
//! nesting of transforms, and no transform needs to know of another.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;
use tensure_ir::composite::Operand;
use tensure_ir::{Builder, Error, Location, Result, Spec, Type, Value, error};

use crate::array::Data;
use crate::{Array, Input, Options, Staged};

/// A value of the program that a scope is building.
#[derive(Clone, Debug)]
pub(crate) struct Tracer {
    scope: ScopeId,
    value: Value,
    pub ty: Arc<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(u64);

/// Why a function is traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To be kept and called many times, so closed-over data is copied in as constants.
    Keep,
    /// To be differentiated.
    Differentiate,
    /// To be transformed in another way, or to become a region.
    Transform,
    /// To be a custom derivative rule, which is kept too.
    Rule,
}

/// What tells one array from another without reading it, for as long as the array lives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Memory(usize, Type),
    Traced(ScopeId, Value),
    Variable(usize, usize),
}

impl Array {
    /// Whether the two are plainly one array, without reading either.
    pub fn is(&self, other: &Array) -> bool {
        self.identity() == other.identity()
    }

    pub(crate) fn identity(&self) -> Identity {
        match &self.data {
            Data::Concrete(tensor) => Identity::Memory(tensor.as_ptr().addr(), tensor.ty()),
            Data::Traced(tracer) => Identity::Traced(tracer.scope, tracer.value),
            Data::Variable(variable) => variable.identity(),
        }
    }
}

pub(crate) struct Scope {
    id: ScopeId,
    purpose: Purpose,
    pub builder: Builder,
    options: Options,
    /// The most nodes that one fused function has added.
    fused_nodes: usize,
    captures: Vec<Array>,
    /// What the scope captures even if its function does not use it.
    held: Vec<Array>,
    /// Each array from outside is held here, so that no other can take its identity.
    imported: FxHashMap<Identity, (Value, Array)>,
}

#[derive(Default)]
struct Stack {
    scopes: Vec<Scope>,
    location: Option<Location>,
}

thread_local! {
    static STACK: RefCell<Stack> = RefCell::default();
}

/// Sets the place in the user's source that this thread's next ops and errors point to.
pub fn locate(location: Option<Location>) {
    STACK.with_borrow_mut(|stack| stack.location = location);
}

pub(crate) fn location() -> Option<Location> {
    STACK.with_borrow(|stack| stack.location.clone())
}

/// Points an error that has no location yet at the user's source.
pub(crate) fn located(error: Error) -> Error {
    error.at(location().as_ref())
}

/// Whether this thread is tracing a function.
pub fn is_tracing() -> bool {
    STACK.with_borrow(|stack| !stack.scopes.is_empty())
}

/// Whether the ops now being traced are about to be differentiated.
pub(crate) fn is_differentiating() -> bool {
    STACK.with_borrow(|stack| {
        let purposes = stack.scopes.iter().rev().map(|scope| scope.purpose);
        purposes.take_while(|&p| p != Purpose::Rule).any(|p| p == Purpose::Differentiate)
    })
}

pub(crate) fn leaked(ty: &Type) -> Error {
    error!(LeakedTracer, "a traced {ty} is used outside the function that it was traced in")
        .with_help("return it from that function instead of storing it, and keep it on one thread")
}

impl Scope {
    pub fn new(purpose: Purpose, options: Options) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = ScopeId(NEXT.fetch_add(1, Ordering::Relaxed));
        let (builder, captures, held, imported) = Default::default();
        Self { id, purpose, builder, options, fused_nodes: 0, captures, held, imported }
    }

    /// Makes `held` the first captures. Their own scopes may have ended.
    pub fn holding(self, held: &[Array]) -> Self {
        Self { held: held.to_vec(), ..self }
    }

    fn wrap(&self, operand: Operand) -> Array {
        let ty = Arc::new(self.builder.ty(operand.value).clone());
        let tracer = Tracer { scope: self.id, value: operand.value, ty };
        Array { data: Data::Traced(tracer), weak: operand.weak }
    }

    /// Adds a parameter that stands for `array`.
    fn capture(&mut self, array: &Array) -> Value {
        let value = self.builder.param("captured", array.ty());
        self.captures.push(array.clone());
        self.imported.insert(array.identity(), (value, array.clone()));
        value
    }

    fn knows(&self, tracer: &Tracer) -> bool {
        tracer.scope == self.id
            || self.imported.contains_key(&Identity::Traced(tracer.scope, tracer.value))
    }

    /// The value that stands for `array` here; `outer` are the scopes around this one.
    fn import(&mut self, array: &Array, outer: &[Scope]) -> Result<Operand> {
        let operand = |value| Operand { value, weak: array.weak };
        if let Data::Traced(tracer) = &array.data
            && tracer.scope == self.id
        {
            return Ok(operand(tracer.value));
        }
        // A region sees a scalar constant itself; a larger one is stored once, outside it.
        let kept = || outer.iter().chain([&*self]).any(|scope| scope.purpose == Purpose::Keep);
        if let Some(number) = array.as_plain_number().or(array.as_scalar().filter(|_| kept())) {
            return self.builder.constant(number).map(operand);
        }
        if let Some(&(value, _)) = self.imported.get(&array.identity()) {
            return Ok(operand(value));
        }
        match &array.data {
            Data::Concrete(tensor) if matches!(self.purpose, Purpose::Keep | Purpose::Rule) => {
                let mut literal = tensor.to_literal()?;
                if self.purpose == Purpose::Keep && literal.could_be_weight() {
                    literal = literal.into_weight("");
                }
                let value = self.builder.constant(literal)?;
                self.imported.insert(array.identity(), (value, array.clone()));
                Ok(operand(value))
            }
            Data::Traced(tracer) if !outer.iter().any(|scope| scope.knows(tracer)) => {
                Err(leaked(&tracer.ty))
            }
            Data::Concrete(_) | Data::Traced(_) | Data::Variable(_) => {
                Ok(operand(self.capture(array)))
            }
        }
    }

    fn import_all(&mut self, arrays: &[Array], outer: &[Scope]) -> Result<Vec<Operand>> {
        arrays.iter().map(|array| self.import(array, outer)).collect()
    }

    /// Lets `copy` add a function to this one, which takes over the guarantees of its `options`.
    pub fn inline(
        &mut self,
        options: &Options,
        copy: impl FnOnce(&mut Builder) -> Result<Vec<Value>>,
    ) -> Result<Vec<Operand>> {
        self.options.absorb(options);
        let before = self.builder.node_count();
        let results = copy(&mut self.builder)?;
        if options.fuse {
            self.fused_nodes = self.fused_nodes.max(self.builder.node_count() - before);
        }
        Ok(results.into_iter().map(Operand::strong).collect())
    }

    fn finish(mut self, results: &[Operand]) -> Staged {
        let values: Vec<_> = results.iter().map(|result| result.value).collect();
        let weak = results.iter().map(|result| result.weak).collect();
        let program = self.builder.finish(&values);
        // What only wraps a fused function keeps its promise. A larger function, or a derivative,
        // is better served by storing what it reads many times.
        let work = program.nodes().iter().filter(|node| !node.args.is_empty());
        self.options.fuse |= self.fused_nodes > 0
            && self.purpose != Purpose::Differentiate
            && work.count() <= self.fused_nodes
            && tensure_transform::check_fusible(&program).is_ok();
        Staged::new(program, self.captures, weak, self.options)
    }

    /// Traces `f` on stand-ins for `inputs`, with this scope innermost.
    pub fn trace<E: From<Error>>(
        mut self,
        inputs: &[Input],
        f: impl FnOnce(&[Array]) -> Result<Vec<Array>, E>,
    ) -> Result<Staged, E> {
        self.builder.locate(location());
        let params = inputs.iter().map(|Input { name, ty, weak, refinement }| {
            let spec = Spec { ty: ty.clone(), refinement: refinement.clone() };
            let value = self.builder.refined_param(name.clone(), &spec)?;
            Ok(self.wrap(Operand { value, weak: *weak }))
        });
        let params = params.collect::<Result<Vec<_>>>()?;
        for array in std::mem::take(&mut self.held) {
            if !self.imported.contains_key(&array.identity()) {
                self.capture(&array);
            }
        }
        let open = Open::push(self);
        let results = f(&params)?;
        Ok(open.close(&results).map_err(located)?)
    }
}

/// Keeps a scope on the stack, and takes it off again even if the user's function fails.
struct Open {
    depth: usize,
    location: Option<Location>,
}

impl Open {
    fn push(scope: Scope) -> Self {
        STACK.with_borrow_mut(|stack| {
            stack.scopes.push(scope);
            Self { depth: stack.scopes.len() - 1, location: stack.location.clone() }
        })
    }

    fn close(self, results: &[Array]) -> Result<Staged> {
        let (scope, results) = STACK.with_borrow_mut(|stack| {
            let mut scope = stack.scopes.pop().expect("an open scope is on the stack");
            let results = scope.import_all(results, &stack.scopes);
            (scope, results)
        });
        Ok(scope.finish(&results?))
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        // Dropping a scope can run the host's finalizers, so the stack is released first.
        drop(STACK.with_borrow_mut(|stack| {
            stack.location = self.location.take();
            stack.scopes.split_off(self.depth.min(stack.scopes.len()))
        }));
    }
}

/// Adds ops to the innermost scope, which must exist. `build` must not trace.
pub(crate) fn extend(
    args: &[Array],
    build: impl FnOnce(&mut Scope, &[Operand]) -> Result<Vec<Operand>>,
) -> Result<Vec<Array>> {
    STACK.with_borrow_mut(|Stack { scopes, location }| {
        let (scope, outer) = scopes.split_last_mut().expect("the caller is tracing");
        scope.builder.locate(location.clone());
        let results = scope.import_all(args, outer).and_then(|args| build(scope, &args));
        let results = results.map_err(|error| error.at(location.as_ref()))?;
        Ok(results.into_iter().map(|result| scope.wrap(result)).collect())
    })
}

/// Stages ops that are applied outside any trace, as a program that captures their operands.
pub(crate) fn stage_alone(
    args: &[Array],
    build: impl FnOnce(&mut Builder, &[Operand]) -> Result<Vec<Operand>>,
) -> Result<Staged> {
    let mut scope = Scope::new(Purpose::Transform, Options::default());
    scope.builder.locate(location());
    let args = scope.import_all(args, &[])?;
    let results = build(&mut scope.builder, &args)?;
    Ok(scope.finish(&results))
}
