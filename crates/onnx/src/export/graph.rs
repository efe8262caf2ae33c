//! An ONNX graph under construction. Equal steps are shared, and a step inside a loop goes to the
//! outermost graph that has its inputs. Every wire is defined in a graph that is still open.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use tensure_ir::{Error, Literal, Result, Symbol, Type};

use super::wire::Wire;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Id(pub usize);

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Input,
    Constant(Literal),
    /// A constant that several ops read, and that is therefore stored in one layout only.
    Shared(Literal),
    Step(usize),
}

#[derive(Debug)]
pub(super) struct Definition {
    pub ty: Type,
    pub origin: Origin,
    /// How many graphs enclose the one that defines it.
    depth: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Attribute {
    Int(i64),
    Ints(Vec<i64>),
    /// The bits of an `f32`.
    Float(u32),
    Text(&'static str),
    Body(Body),
}

impl Attribute {
    pub fn ints(values: impl IntoIterator<Item = usize>) -> Self {
        Self::Ints(values.into_iter().map(|value| value as i64).collect())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Body {
    pub inputs: Vec<Id>,
    pub steps: Vec<usize>,
    pub outputs: Vec<Id>,
}

/// What a node computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Call {
    pub op: &'static str,
    /// `None` is an omitted input.
    pub inputs: Vec<Option<Id>>,
    pub attributes: Vec<(&'static str, Attribute)>,
    pub results: Vec<Type>,
}

impl Call {
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.attributes.iter().filter_map(|(_, attribute)| match attribute {
            Attribute::Body(body) => Some(body),
            _ => None,
        })
    }
}

#[derive(Debug)]
pub(super) struct Step {
    pub call: Call,
    pub outputs: Vec<Id>,
    /// Set if the step can stop the model, and so must stay even if it is unused. It is the name
    /// of the node, which runtimes quote in their errors.
    pub failure: Option<String>,
}

#[derive(Debug, Default)]
struct Scope {
    steps: Vec<usize>,
    shared: FxHashMap<Call, usize>,
    /// Work is not moved out of a branch, which may never run.
    is_branch: bool,
}

#[derive(Debug, Default)]
pub(super) struct Tables {
    pub wires: Vec<Definition>,
    pub steps: Vec<Step>,
    /// The graphs that are open, the model's own first.
    scopes: Vec<Scope>,
    constants: FxHashMap<Literal, Id>,
    symbols: FxHashMap<Symbol, Id>,
    failure: Option<Error>,
}

impl Tables {
    fn define(&mut self, ty: Type, origin: Origin, depth: usize) -> Id {
        self.wires.push(Definition { ty, origin, depth });
        Id(self.wires.len() - 1)
    }

    fn push(&mut self, call: Call, failure: Option<String>, depth: usize) -> usize {
        let step = self.steps.len();
        let define = |ty: &Type| self.define(ty.clone(), Origin::Step(step), depth);
        let outputs = call.results.iter().map(define).collect();
        self.steps.push(Step { call, outputs, failure });
        self.scopes[depth].steps.push(step);
        step
    }

    fn share(&mut self, call: Call) -> usize {
        if let Some(&step) = self.scopes.iter().find_map(|scope| scope.shared.get(&call)) {
            return step;
        }
        let branch = self.scopes.iter().rposition(|scope| scope.is_branch).unwrap_or(0);
        let inputs = call.inputs.iter().flatten().map(|input| self.wires[input.0].depth);
        let depth = inputs.fold(branch, usize::max);
        let step = self.push(call.clone(), None, depth);
        self.scopes[depth].shared.insert(call, step);
        step
    }
}

/// Building cannot fail step by step: the first error is kept, and [`Graph::finish`] gives it.
#[derive(Debug)]
pub(super) struct Graph(RefCell<Tables>);

impl Graph {
    pub fn new() -> Self {
        Self(RefCell::new(Tables { scopes: vec![Scope::default()], ..Tables::default() }))
    }

    pub fn wire(&self, id: Id) -> Wire<'_> {
        Wire { graph: self, id }
    }

    pub fn inspect<T>(&self, id: Id, look: impl FnOnce(&Definition) -> T) -> T {
        look(&self.0.borrow().wires[id.0])
    }

    /// The call that gives `id`, if its op is `wanted`.
    pub fn producer(&self, id: Id, wanted: impl FnOnce(&str) -> bool) -> Option<Call> {
        let tables = self.0.borrow();
        let Origin::Step(step) = tables.wires[id.0].origin else { return None };
        Some(&tables.steps[step].call).filter(|call| wanted(call.op)).cloned()
    }

    pub fn attempt<T>(&self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| _ = self.0.borrow_mut().failure.get_or_insert(error)).ok()
    }

    /// An input of the innermost open graph.
    pub fn input(&self, ty: Type) -> Wire<'_> {
        let mut tables = self.0.borrow_mut();
        let depth = tables.scopes.len() - 1;
        self.wire(tables.define(ty, Origin::Input, depth))
    }

    pub fn constant(&self, literal: impl Into<Literal>) -> Wire<'_> {
        let (literal, mut tables) = (literal.into(), self.0.borrow_mut());
        let id = tables.constants.get(&literal).copied().unwrap_or_else(|| {
            let id = tables.define(literal.ty(), Origin::Constant(literal.clone()), 0);
            tables.constants.insert(literal, id);
            id
        });
        self.wire(id)
    }

    pub fn shared_constant(&self, literal: &Literal) -> Wire<'_> {
        let wire = self.constant(literal.clone());
        self.0.borrow_mut().wires[wire.id.0].origin = Origin::Shared(literal.clone());
        wire
    }

    /// Applies an op that cannot fail and has no subgraph.
    pub fn apply(&self, call: Call) -> Vec<Wire<'_>> {
        let step = self.0.borrow_mut().share(call);
        self.outputs(step)
    }

    /// Adds a step to the innermost open graph, however like an earlier one it is.
    pub fn place(&self, call: Call, failure: Option<String>) -> Vec<Wire<'_>> {
        let step = {
            let mut tables = self.0.borrow_mut();
            let can_fail = |&step: &usize| tables.steps[step].failure.is_some();
            let can_fail = call.bodies().flat_map(|body| &body.steps).any(can_fail);
            let depth = tables.scopes.len() - 1;
            tables.push(call, failure.or_else(|| can_fail.then(String::new)), depth)
        };
        self.outputs(step)
    }

    /// Computes `target` once more in the innermost open graph, from the wires up to `source`. A
    /// step with a subgraph or with several outputs is not repeated.
    pub fn replay(&self, source: Id, target: Id) -> Wire<'_> {
        let (mut pending, mut calls) = (vec![target], BTreeMap::new());
        while let Some(id) = pending.pop() {
            if id.0 > source.0
                && !calls.contains_key(&id.0)
                && let Some(call) = self.producer(id, |_| true)
                && call.results.len() == 1
                && call.bodies().next().is_none()
            {
                pending.extend(call.inputs.iter().flatten());
                calls.insert(id.0, call);
            }
        }
        let mut copies = FxHashMap::default();
        for (id, mut call) in calls {
            call.inputs
                .iter_mut()
                .flatten()
                .for_each(|input| *input = *copies.get(input).unwrap_or(input));
            copies.insert(Id(id), self.place(call, None)[0].id);
        }
        self.wire(*copies.get(&target).unwrap_or(&target))
    }

    fn outputs(&self, step: usize) -> Vec<Wire<'_>> {
        self.0.borrow().steps[step].outputs.iter().map(|&id| self.wire(id)).collect()
    }

    /// The subgraph in which `build` gives outputs for inputs of these types.
    pub fn body<'g>(
        &'g self,
        is_branch: bool,
        inputs: Vec<Type>,
        build: impl FnOnce(&[Wire<'g>]) -> Vec<Wire<'g>>,
    ) -> Body {
        self.0.borrow_mut().scopes.push(Scope { is_branch, ..Scope::default() });
        let inputs: Vec<_> = inputs.into_iter().map(|ty| self.input(ty)).collect();
        let outputs = build(&inputs);
        self.close(&inputs, &outputs)
    }

    /// Each output must be a node's own, so the others are copied.
    fn close(&self, inputs: &[Wire], results: &[Wire]) -> Body {
        let (depth, mut outputs) = (self.0.borrow().scopes.len() - 1, vec![]);
        for wire in results {
            let is_own =
                |own: &Definition| own.depth == depth && matches!(own.origin, Origin::Step(_));
            outputs.push(if self.inspect(wire.id, is_own) && !outputs.contains(&wire.id) {
                wire.id
            } else {
                self.place(wire.copy(), None)[0].id
            });
        }
        let steps = self.0.borrow_mut().scopes.pop().map_or(vec![], |scope| scope.steps);
        Body { inputs: inputs.iter().map(|wire| wire.id).collect(), steps, outputs }
    }

    /// Makes `size`, an `i64[1]`, the value of `symbol`, and gives the one that it hides.
    pub fn bind(&self, symbol: &Symbol, size: Option<Id>) -> Option<Id> {
        let symbols = &mut self.0.borrow_mut().symbols;
        match size {
            Some(size) => symbols.insert(symbol.clone(), size),
            None => symbols.remove(symbol),
        }
    }

    pub fn symbol(&self, symbol: &Symbol) -> Option<Wire<'_>> {
        self.0.borrow().symbols.get(symbol).map(|&id| self.wire(id))
    }

    /// The model's own graph, and the tables that it refers to.
    pub fn finish(&self, inputs: &[Wire], outputs: &[Wire]) -> Result<(Body, Tables)> {
        let main = self.close(inputs, outputs);
        let mut tables = self.0.take();
        tables.failure.take().map_or(Ok((main, tables)), Err)
    }
}
