//! Takes the steps of a graph in order, and adds what each computes to one program. Functions are
//! inlined; a subgraph that becomes a region gets a frame of its own.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use tensure_ir::composite::{Arg, Scope};
use tensure_ir::{Builder, Condition, Result, ensure, error};

use super::attribute::{Attribute, Attributes};
use super::graph::{Callee, Function, Graph, Step};
use super::known::Knowledge;
use super::node::{Item, Node};
use super::{MAX_DEPTH, MAX_STEPS, control, ops};

/// The values of a graph's names.
pub type Names<'m> = FxHashMap<&'m str, Item>;

/// What all the frames of one import share.
pub struct Import<'m> {
    pub functions: &'m FxHashMap<Callee, Function>,
    /// What is required of the sizes from the start, so that the library can simplify with it.
    pub facts: &'m [Condition],
    pub steps_taken: Cell<usize>,
}

/// What a graph inherits from the function or the model that it lies in.
#[derive(Clone, Copy)]
pub struct Context<'m> {
    pub opset: i64,
    /// The attributes of the function's call.
    pub arguments: Attributes<'m>,
    pub depth: usize,
}

/// A program under construction.
pub struct Frame<'m> {
    pub import: &'m Import<'m>,
    pub builder: Builder,
    pub knowledge: Knowledge,
}

/// One step, with what its names and references stand for.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub items: &'a [Item],
    pub attributes: Attributes<'a>,
    pub names: &'a Names<'a>,
    /// For the step's subgraphs.
    pub context: Context<'a>,
}

pub fn look_up(names: &Names, name: &str) -> Result<Item> {
    let item = if name.is_empty() { Some(&Item::Absent) } else { names.get(name) };
    item.cloned().ok_or_else(|| error!(BadFile, "nothing defines the value {name:?}"))
}

impl<'m> Frame<'m> {
    pub fn new(import: &'m Import<'m>, knowledge: Knowledge) -> Self {
        let mut builder = Builder::new();
        import.facts.iter().for_each(|fact| builder.require(fact.clone()));
        Self { import, builder, knowledge }
    }

    /// Counts work against the budget, which bounds what unrolling and inlining can multiply to.
    fn spend(&self) -> Result<()> {
        let taken = &self.import.steps_taken;
        taken.set(taken.get() + 1);
        ensure!(taken.get() <= MAX_STEPS, Limit, "the model expands to over {MAX_STEPS} nodes");
        tensure_runtime::interrupt::poll()
    }

    /// The outputs of `graph`. An input that is absent takes its default, if it has one.
    pub fn graph(
        &mut self,
        graph: &Graph,
        inputs: &[Item],
        outer: &Names,
        context: Context,
    ) -> Result<Vec<Item>> {
        ensure!(
            context.depth < MAX_DEPTH,
            Limit,
            "graphs and functions nest past {MAX_DEPTH} levels"
        );
        let (given, declared) = (inputs.len(), graph.inputs.len());
        ensure!(given <= declared, BadFile, "a graph with {declared} inputs is given {given}");
        self.spend()?;
        let mut names = Names::default();
        for name in &graph.captures {
            names.insert(name, look_up(outer, name)?);
        }
        let inputs = inputs.iter().cloned().chain(std::iter::repeat(Item::Absent));
        names.extend(graph.inputs.iter().map(String::as_str).zip(inputs));
        for (name, literal) in &graph.constants {
            if let item @ Item::Absent = names.entry(name).or_insert(Item::Absent) {
                *item = Item::Tensor(self.builder.constant(literal.clone())?);
            }
        }

        let caller = self.builder.location().cloned();
        for step in &graph.steps {
            self.builder.locate(Some(step.location.clone()));
            let results =
                self.step(step, &names, context).map_err(|e| e.at(Some(&step.location)))?;
            names.extend(step.outputs.iter().map(String::as_str).zip(results));
        }
        self.builder.locate(caller);
        graph.outputs.iter().map(|name| look_up(&names, name)).collect()
    }

    fn step(&mut self, step: &Step, names: &Names, context: Context) -> Result<Vec<Item>> {
        self.spend()?;
        let items = step.inputs.iter().map(|name| look_up(names, name));
        let items = &items.collect::<Result<Vec<_>>>()?;
        let attributes = step.attributes.iter().filter_map(|(name, attribute)| match attribute {
            Attribute::Reference(argument) => Some((&**name, context.arguments.find(argument)?)),
            _ => Some((&**name, attribute)),
        });
        let mut attributes: Vec<_> = attributes.collect();
        let (callee, depth) = (&step.callee, context.depth + 1);

        let results = if let Some(function) = self.import.functions.get(callee) {
            attributes.extend(function.defaults.iter().map(|(name, default)| (&**name, default)));
            let inner =
                Context { opset: function.opset, arguments: Attributes(&attributes), depth };
            self.graph(&function.body, items, &Names::default(), inner)?
        } else if let Some(rule) = control::find(&callee.name) {
            let context = Context { depth, ..context };
            rule(self, Site { items, attributes: Attributes(&attributes), names, context })?
        } else {
            let rule = ops::find(&callee.name);
            let rule = rule.ok_or_else(|| error!(Unsupported, "{callee} is not supported"))?;
            let shown: Vec<_> = items.iter().map(shown).collect();
            let (attributes, knowledge) = (Attributes(&attributes), &self.knowledge);
            let (opset, outputs) = (context.opset, &step.outputs[..]);
            Scope::enter(&mut self.builder, &callee.name, &shown, |scope| {
                rule(Node { scope, opset, items, outputs, attributes, knowledge })
            })?
        };
        let made = results.len();
        let unmade = step.outputs.iter().skip(made).find(|name| !name.is_empty());
        unmade.map_or(Ok(results), |name| {
            Err(error!(BadFile, "{callee} has {made} outputs here, so {name:?} has no value"))
        })
    }
}

/// An item as the messages of the library show it.
fn shown(item: &Item) -> Arg {
    match item {
        Item::Absent => Arg::None,
        Item::Tensor(value) => (*value).into(),
        Item::Sequence(values) => values.iter().copied().collect(),
    }
}
