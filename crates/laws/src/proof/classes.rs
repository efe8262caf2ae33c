//! Congruence closure that remembers why it merged, so that it can list the steps that a claim
//! needs. Each merge adds one edge to a forest; the path between two equal terms is their proof.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tensure_ir::{Builder, Op, Value};

/// Why two terms were merged.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cause {
    /// The stated step with this number.
    Stated(usize),
    Congruence(Value, Value),
}

struct Member {
    /// The class's representative.
    root: Value,
    /// The next term towards the root of its tree, and the number of the merge that joined them.
    edge: Option<(Value, usize)>,
    /// The number of the op, and of the result among the op's.
    head: (usize, usize),
    /// For a representative: the class, and the terms that have an operand in it.
    members: SmallVec<[Value; 2]>,
    users: SmallVec<[Value; 2]>,
}

type Signature = ((usize, usize), SmallVec<[Value; 3]>);

#[derive(Default)]
pub(super) struct Classes {
    known: FxHashMap<Value, Member>,
    ops: FxHashMap<Op, usize>,
    signatures: FxHashMap<Signature, Value>,
    merges: Vec<Cause>,
}

impl Classes {
    /// The representative of `term`, which is itself if it was never added.
    pub fn find(&self, term: Value) -> Value {
        self.known.get(&term).map_or(term, |member| member.root)
    }

    /// The terms in the class that `root` represents.
    pub fn members(&self, root: Value) -> &[Value] {
        self.known.get(&root).map_or(&[], |member| &member.members)
    }

    fn member(&mut self, term: Value) -> &mut Member {
        self.known.get_mut(&term).expect("a term is added before it is used")
    }

    /// Adds `term` and the terms below it.
    pub fn add(&mut self, terms: &Builder, term: Value) {
        let mut stack = vec![term];
        while let Some(&term) = stack.last() {
            if self.known.contains_key(&term) {
                stack.pop();
                continue;
            }
            let (node, waiting) = (terms.producer(term), stack.len());
            stack.extend(node.args.iter().filter(|arg| !self.known.contains_key(arg)));
            if stack.len() > waiting {
                continue;
            }
            let op = self.ops.get(&node.op).copied().unwrap_or_else(|| {
                self.ops.insert(node.op.clone(), self.ops.len());
                self.ops.len() - 1
            });
            let head = (op, term.index() - node.result().index());
            let (members, users) = (SmallVec::from_slice(&[term]), SmallVec::new());
            self.known.insert(term, Member { root: term, edge: None, head, members, users });
            for &arg in &node.args {
                self.member(self.find(arg)).users.push(term);
            }
            if let Some(twin) = self.sign(terms, term) {
                self.merge(terms, twin, term, Cause::Congruence(twin, term));
            }
        }
    }

    /// Files `term` under its op and its operands' classes, and gives the term already there.
    fn sign(&mut self, terms: &Builder, term: Value) -> Option<Value> {
        let operands = terms.producer(term).args.iter().map(|&arg| self.find(arg)).collect();
        let signature = (self.member(term).head, operands);
        Some(*self.signatures.entry(signature).or_insert(term)).filter(|&twin| twin != term)
    }

    /// Both terms must have been added.
    pub fn merge(&mut self, terms: &Builder, a: Value, b: Value, cause: Cause) {
        let mut pending = vec![(a, b, cause)];
        while let Some((mut stays, mut moves, cause)) = pending.pop() {
            if self.find(stays) == self.find(moves) {
                continue;
            }
            let weight = |term| {
                let class = &self.known[&self.find(term)];
                class.members.len() + class.users.len()
            };
            if weight(stays) < weight(moves) {
                std::mem::swap(&mut stays, &mut moves);
            }
            // Turn the smaller tree over, so that it hangs from `moves`.
            let (mut at, mut edge) = (moves, Some((stays, self.merges.len())));
            while let Some((next, number)) = std::mem::replace(&mut self.member(at).edge, edge) {
                (at, edge) = (next, Some((at, number)));
            }
            self.merges.push(cause);

            let (root, old) = (self.find(stays), self.member(self.find(moves)));
            let (members, users) =
                (std::mem::take(&mut old.members), std::mem::take(&mut old.users));
            members.iter().for_each(|&member| self.member(member).root = root);
            for &user in &users {
                pending.extend(
                    self.sign(terms, user).map(|twin| (twin, user, Cause::Congruence(twin, user))),
                );
            }
            self.member(root).members.extend(members);
            self.member(root).users.extend(users);
        }
    }

    /// The merges that show each pair equal, each after those that it rests on. `None` if some
    /// pair is not equal.
    pub fn explain(&self, terms: &Builder, mut pairs: Vec<(Value, Value)>) -> Option<Vec<Cause>> {
        let mut needed = vec![false; self.merges.len()];
        let mut walk =
            Walk { classes: self, depths: Default::default(), shortcuts: Default::default() };
        while let Some((a, b)) = pairs.pop() {
            let (mut a, mut b) = (walk.top(a), walk.top(b));
            while a != b {
                if walk.depth(a) < walk.depth(b) {
                    std::mem::swap(&mut a, &mut b);
                }
                let (next, number) = self.known.get(&a)?.edge?;
                needed[number] = true;
                if let Cause::Congruence(x, y) = self.merges[number] {
                    let operands = |term| terms.producer(term).args.iter().copied();
                    pairs.extend(operands(x).zip(operands(y)));
                }
                walk.shortcuts.insert(a, next);
                (a, b) = (walk.top(a), walk.top(b));
            }
        }
        Some(self.merges.iter().zip(needed).filter(|merge| merge.1).map(|merge| *merge.0).collect())
    }
}

/// Walks the forest, crossing no edge twice.
struct Walk<'a> {
    classes: &'a Classes,
    depths: FxHashMap<Value, usize>,
    /// From a term to an ancestor, over edges that are already explained.
    shortcuts: FxHashMap<Value, Value>,
}

impl Walk<'_> {
    fn top(&mut self, mut term: Value) -> Value {
        while let Some(&next) = self.shortcuts.get(&term) {
            let further = self.shortcuts.get(&next).copied().unwrap_or(next);
            self.shortcuts.insert(term, further);
            term = further;
        }
        term
    }

    fn depth(&mut self, term: Value) -> usize {
        let parent = |term| self.classes.known.get(&term)?.edge.map(|edge| edge.0);
        let (mut path, mut at) = (vec![], Some(term));
        while let Some(unknown) = at.filter(|at| !self.depths.contains_key(at)) {
            path.push(unknown);
            at = parent(unknown);
        }
        let base = at.map_or(0, |known| self.depths[&known]);
        self.depths.extend(path.into_iter().rev().zip(base + 1..));
        self.depths[&term]
    }
}
