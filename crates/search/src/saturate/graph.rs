//! An e-graph over the terms of a proof. Two terms share a class only if the proof makes them
//! equal, so whatever is extracted needs no explanation of its own.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use egg::{EGraph, Id, Language};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tensure_ir::{Builder, Op, Type, Value};

/// One result of an op, applied to classes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Enode {
    /// The op's number, and the position of the result.
    head: (u32, u32),
    pub args: SmallVec<[Id; 3]>,
    witness: Witness,
}

/// Some term that an e-node stands for. It is no part of the e-node's identity.
#[derive(Clone, Copy, Debug)]
struct Witness(Value);

impl PartialEq for Witness {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Witness {}

impl PartialOrd for Witness {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Witness {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl Hash for Witness {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Enode {
    pub fn witness(&self) -> Value {
        self.witness.0
    }
}

impl Language for Enode {
    type Discriminant = (u32, u32);

    fn discriminant(&self) -> Self::Discriminant {
        self.head
    }

    fn matches(&self, other: &Self) -> bool {
        self.head == other.head && self.args.len() == other.args.len()
    }

    fn children(&self) -> &[Id] {
        &self.args
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.args
    }
}

#[derive(Default)]
pub(super) struct Graph {
    egraph: EGraph<Enode, ()>,
    ops: FxHashMap<Op, u32>,
    /// The id that each term had when it was added.
    ids: FxHashMap<Value, Id>,
    /// The term that each id was made for.
    terms: Vec<Value>,
}

impl Graph {
    /// Adds `term` and what it depends on, and gives its class.
    pub fn add(&mut self, terms: &Builder, term: Value) -> Id {
        let mut pending = vec![term];
        while let Some(&next) = pending.last() {
            let (node, waiting) = (terms.producer(next), pending.len());
            pending.extend(node.args.iter().filter(|arg| !self.ids.contains_key(arg)));
            if pending.len() == waiting {
                if !self.ops.contains_key(&node.op) {
                    self.ops.insert(node.op.clone(), self.ops.len() as u32);
                }
                let id = self.egraph.add(self.enode(terms, next));
                self.terms.resize(self.id_count(), next);
                self.ids.insert(next, id);
                pending.pop();
            }
        }
        self.class_of(term)
    }

    fn enode(&self, terms: &Builder, term: Value) -> Enode {
        let node = terms.producer(term);
        Enode {
            head: (self.ops[&node.op], (term.index() - node.result().index()) as u32),
            args: node.args.iter().map(|&arg| self.class_of(arg)).collect(),
            witness: Witness(term),
        }
    }

    /// The class and the e-node of `term`, if it has been added.
    pub fn lookup(&self, terms: &Builder, term: Value) -> Option<(Id, Enode)> {
        self.ids.contains_key(&term).then(|| (self.class_of(term), self.enode(terms, term)))
    }

    pub fn class_of(&self, term: Value) -> Id {
        self.find(self.ids[&term])
    }

    pub fn find(&self, id: Id) -> Id {
        self.egraph.find(id)
    }

    /// A term of the class. It is the same one for as long as `id` is.
    pub fn term(&self, id: Id) -> Value {
        self.terms[usize::from(id)]
    }

    pub fn enodes(&self, id: Id) -> &[Enode] {
        &self.egraph[id].nodes
    }

    /// The classes with an e-node that has `id` for an operand.
    pub fn users(&self, id: Id) -> impl Iterator<Item = Id> {
        self.egraph[id].parents().map(|user| self.find(user))
    }

    /// How many e-nodes have been added, and so a bound on the ids.
    pub fn id_count(&self) -> usize {
        self.egraph.nodes().len()
    }

    /// Merges two classes, and tells whether they were apart.
    pub fn union(&mut self, a: Id, b: Id) -> bool {
        self.egraph.union(a, b)
    }

    /// Restores congruence after unions.
    pub fn rebuild(&mut self) {
        self.egraph.rebuild();
    }
}

/// The e-graph as the laws' matcher sees it. Regions are opaque.
pub(super) struct Matchable<'a> {
    pub graph: &'a Graph,
    pub terms: &'a Builder,
}

impl tensure_laws::Graph for Matchable<'_> {
    type Id = Id;

    fn ty(&self, id: Id) -> &Type {
        self.terms.ty(self.graph.term(id))
    }

    fn nodes(&self, id: Id, visit: &mut dyn FnMut(&Op, &[Id])) {
        for enode in self.graph.enodes(id) {
            let node = self.terms.producer(enode.witness());
            if node.results().len() == 1 && !matches!(node.op, Op::Region(_)) {
                visit(&node.op, &enode.args);
            }
        }
    }
}
