//! A finished program: an immutable list of nodes in dependency order, without dead ones.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use once_cell::race::OnceBox;
use smallvec::SmallVec;

use crate::{Condition, Location, Obligation, Op, Symbol, Type};

/// One result of one node. Values are numbered densely, in order of definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(crate) u32);

impl Value {
    /// A position for side tables, below [`Program::value_count`].
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An op applied to earlier values.
#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub args: SmallVec<[Value; 3]>,
    /// Where the user wrote it. No part of the node's identity.
    pub location: Option<Location>,
    pub(crate) results: Range<u32>,
}

impl Node {
    pub fn results(&self) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + use<> {
        self.results.clone().map(Value)
    }

    /// The first result.
    pub fn result(&self) -> Value {
        debug_assert!(!self.results.is_empty());
        Value(self.results.start)
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.op == other.op && self.args == other.args
    }
}

/// An input of a program. Its name is for users, and no part of the program's identity.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: Arc<str>,
    pub value: Value,
}

/// What a [`Builder`](crate::Builder) grows and a [`Program`] freezes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    /// For each value, its type and the position of its node.
    pub values: Vec<(Type, u32)>,
    pub params: Vec<Param>,
    pub requires: Vec<Condition>,
    pub obligations: Vec<Obligation>,
}

impl Graph {
    pub fn ty(&self, value: Value) -> &Type {
        &self.values[value.index()].0
    }

    pub fn producer(&self, value: Value) -> &Node {
        &self.nodes[self.values[value.index()].1 as usize]
    }
}

/// A pure function from tensors to tensors. Clones are cheap; equality is structural.
#[derive(Clone, Debug)]
pub struct Program(Arc<Frozen>);

#[derive(Debug)]
struct Frozen {
    graph: Graph,
    results: Vec<Value>,
    can_fail: bool,
    nesting: usize,
    total_nodes: usize,
    symbols: OnceBox<BTreeSet<Symbol>>,
    digest: u64,
}

impl Program {
    /// The most levels that regions may nest, since passes recurse into them.
    pub const MAX_NESTING: usize = 100;
    /// The most nodes that a program may have, with a region counted at each use, as passes meet it.
    pub const MAX_NODES: usize = 16_000_000;

    /// Keeps the parameters, which come first, and what the results and the checks depend on.
    pub(crate) fn freeze(mut graph: Graph, results: &[Value]) -> Self {
        let mut used = vec![false; graph.values.len()];
        results.iter().for_each(|value| used[value.index()] = true);
        let mut live = vec![false; graph.nodes.len()];
        for (position, node) in graph.nodes.iter().enumerate().rev() {
            live[position] = node.op.can_fail() || node.results().any(|value| used[value.index()]);
            if live[position] {
                node.args.iter().for_each(|value| used[value.index()] = true);
            }
        }
        let inputs = graph.params.iter().map(|param| graph.values[param.value.index()].1 as usize);
        let mut order: Vec<usize> = inputs.collect();
        order.iter().for_each(|&position| live[position] = false);
        order.extend((0..live.len()).filter(|&position| live[position]));

        let mut old_nodes: Vec<_> = graph.nodes.drain(..).map(Some).collect();
        let mut old_types: Vec<_> = graph.values.drain(..).map(|(ty, _)| Some(ty)).collect();
        let mut renamed = vec![Value(u32::MAX); old_types.len()];
        let mut hasher = rustc_hash::FxHasher::default();
        for mut node in order.into_iter().filter_map(|position| old_nodes[position].take()) {
            node.args.iter_mut().for_each(|arg| *arg = renamed[arg.index()]);
            let first = graph.values.len() as u32;
            for value in node.results() {
                renamed[value.index()] = Value(graph.values.len() as u32);
                let ty = old_types[value.index()].take().expect("each value moves once");
                (&node.op, &node.args, &ty).hash(&mut hasher);
                graph.values.push((ty, graph.nodes.len() as u32));
            }
            node.results = first..graph.values.len() as u32;
            graph.nodes.push(node);
        }
        graph.params.iter_mut().for_each(|param| param.value = renamed[param.value.index()]);
        let results: Vec<_> = results.iter().map(|value| renamed[value.index()]).collect();
        results.hash(&mut hasher);
        let can_fail = graph.nodes.iter().any(|node| node.op.can_fail());
        let regions = graph.nodes.iter().flat_map(|node| match &node.op {
            Op::Region(region) => region.programs(),
            _ => vec![],
        });
        let total_nodes = regions
            .clone()
            .map(Program::total_nodes)
            .fold(graph.nodes.len(), usize::saturating_add);
        let nesting = regions.map(|inner| inner.nesting() + 1).max().unwrap_or(0);
        Self(Arc::new(Frozen {
            graph,
            results,
            can_fail,
            nesting,
            total_nodes,
            symbols: OnceBox::new(),
            digest: hasher.finish(),
        }))
    }

    /// The nodes in dependency order, the parameters first.
    pub fn nodes(&self) -> &[Node] {
        &self.0.graph.nodes
    }

    pub fn params(&self) -> &[Param] {
        &self.0.graph.params
    }

    pub fn results(&self) -> &[Value] {
        &self.0.results
    }

    pub fn ty(&self, value: Value) -> &Type {
        self.0.graph.ty(value)
    }

    pub fn producer(&self, value: Value) -> &Node {
        self.0.graph.producer(value)
    }

    pub fn value_count(&self) -> usize {
        self.0.graph.values.len()
    }

    pub fn param_types(&self) -> Vec<Type> {
        self.params().iter().map(|param| self.ty(param.value).clone()).collect()
    }

    pub fn result_types(&self) -> Vec<Type> {
        self.results().iter().map(|&value| self.ty(value).clone()).collect()
    }

    /// What the user requires of the sizes.
    pub fn requires(&self) -> &[Condition] {
        &self.0.graph.requires
    }

    /// What the ops, those in regions included, need of the sizes.
    pub fn obligations(&self) -> &[Obligation] {
        &self.0.graph.obligations
    }

    /// Where [`Program::symbols`] keeps its answer, so that a shared region is searched once.
    pub(crate) fn known_symbols(&self) -> &OnceBox<BTreeSet<Symbol>> {
        &self.0.symbols
    }

    /// Tells this program from an equal one, whose names, locations and obligations may differ.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// How many nodes a walk meets that enters each region wherever it is used.
    pub fn total_nodes(&self) -> usize {
        self.0.total_nodes
    }

    /// How many levels of regions lie below this program.
    pub fn nesting(&self) -> usize {
        self.0.nesting
    }

    /// Whether a check, here or in a region, can stop the program.
    pub fn can_fail(&self) -> bool {
        self.0.can_fail
    }
}

impl PartialEq for Program {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.0.digest == other.0.digest
                && self.results() == other.results()
                && self.requires() == other.requires()
                && self.nodes() == other.nodes()
                && self.0.graph.values == other.0.graph.values
    }
}

impl Eq for Program {}

impl Hash for Program {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.digest.hash(state);
    }
}
