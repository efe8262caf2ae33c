//! One level of a program while it is optimized: a proof, and the terms that are its roots now.
//!
//! Terms are never changed or removed. A pass builds new ones and offers new roots, which are
//! always equal to the old by the proof, and are taken only if they are no dearer.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tensure_ir::op::{Binary, Elementwise, Region};
use tensure_ir::{Builder, Dim, Node, Op, Program, Result, Value};
use tensure_laws::{Certificate, Proof};

use crate::Settings;
use crate::cost::{Facts, Frame, Model, Price};
use crate::range::{Range, Ranges};

pub(crate) struct Scope<'s> {
    pub proof: Proof,
    pub settings: &'s Settings,
    roots: Vec<Value>,
    live: Vec<Value>,
    /// The time of `roots`, once it has been needed.
    time: Option<f64>,
    model: RefCell<Model<'s>>,
    ranges: RefCell<Ranges>,
}

impl<'s> Scope<'s> {
    pub fn new(source: &Program, settings: &'s Settings, frame: Frame) -> Result<Self> {
        let proof = Proof::new(source)?;
        let roots = proof.roots();
        let live = reachable(proof.terms(), &roots);
        let model = RefCell::new(Model::new(&settings.sizes, frame));
        Ok(Self { proof, settings, roots, live, time: None, model, ranges: RefCell::default() })
    }

    pub fn finish(mut self) -> Result<(Program, Certificate)> {
        self.proof.finish(&self.roots)
    }

    pub fn terms(&self) -> &Builder {
        self.proof.terms()
    }

    /// The results, and what the checks need.
    pub fn roots(&self) -> &[Value] {
        &self.roots
    }

    /// The first result of each node that the roots depend on, in dependency order.
    pub fn live(&self) -> Vec<Value> {
        self.live.clone()
    }

    /// How many operands and roots each live term is, by [`Value::index`].
    pub fn uses(&self) -> Vec<u32> {
        let last = self.live.last().and_then(|&term| self.terms().producer(term).results().last());
        let mut uses = vec![0; last.map_or(0, |last| last.index() + 1)];
        let operands = self.live.iter().flat_map(|&term| &self.terms().producer(term).args);
        operands.chain(&self.roots).for_each(|term| uses[term.index()] += 1);
        uses
    }

    /// Gives the terms that are built next the place of `term` in the user's source.
    pub fn locate_at(&mut self, term: Value) {
        let location = self.terms().producer(term).location.clone();
        self.proof.terms_mut().locate(location);
    }

    /// The typical value of `dim`.
    pub fn size(&self, dim: &Dim) -> f64 {
        self.model.borrow().size(dim)
    }

    /// How many elements of `term` are not repeats.
    pub fn distinct(&self, term: Value) -> f64 {
        self.model.borrow_mut().distinct(self.terms(), term)
    }

    pub fn facts(&self, term: Value) -> Facts {
        self.model.borrow_mut().facts(self.terms(), term)
    }

    pub fn is_constant(&self, term: Value) -> bool {
        self.facts(term).is_constant()
    }

    /// The price of the one node that makes `term`.
    pub fn price(&self, term: Value) -> Price {
        self.model.borrow_mut().price(self.terms(), self.terms().producer(term))
    }

    /// The range of a constant term, or of its reciprocal.
    pub fn range(&self, term: Value, inverted: bool) -> Range {
        self.ranges.borrow_mut().of(self.terms(), term, inverted)
    }

    /// Whether `term` multiplies or divides by something that may be there to keep it in range:
    /// anything but a moderate constant. Such a scale is never moved just to save its own cost.
    pub fn is_delicate_scaling(&self, term: Value) -> bool {
        let node = self.terms().producer(term);
        let is_plain = |at: usize, inverted| {
            self.is_constant(node.args[at]) && self.range(node.args[at], inverted).is_moderate()
        };
        match node.op {
            Op::Elementwise(Elementwise::Binary(Binary::Mul)) => {
                !is_plain(0, false) && !is_plain(1, false)
            }
            Op::Elementwise(Elementwise::Binary(Binary::Div)) => !is_plain(1, true),
            _ => false,
        }
    }

    /// Whether each operand of `term` has fewer distinct elements than it has.
    pub fn is_outer(&self, term: Value) -> bool {
        let args = &self.terms().producer(term).args;
        args.iter().all(|&arg| self.distinct(arg) < self.distinct(term))
    }

    pub fn frame_of(&self, region: &Region, node: &Node) -> Frame {
        self.model.borrow_mut().frame_of(self.terms(), region, node)
    }

    /// Runs a pass that proves pairs of an old and a new term, and takes all of them or none.
    pub fn attempt(
        &mut self,
        pass: impl FnOnce(&mut Self) -> Result<Vec<(Value, Value)>>,
    ) -> Result<bool> {
        let replacements = pass(self)?;
        let roots = self.substitute(&replacements)?;
        Ok(self.offer(roots))
    }

    /// Takes `roots` if they are new and no dearer.
    pub fn offer(&mut self, roots: Vec<Value>) -> bool {
        if roots == self.roots {
            return false;
        }
        let live = reachable(self.terms(), &roots);
        let time = self.time_of(&live, &roots);
        let is_taken = time <= self.time();
        if is_taken {
            (self.roots, self.live, self.time) = (roots, live, Some(time));
        }
        is_taken
    }

    fn time(&mut self) -> f64 {
        let time = self.time.unwrap_or_else(|| self.time_of(&self.live, &self.roots));
        *self.time.insert(time)
    }

    fn time_of(&self, live: &[Value], roots: &[Value]) -> f64 {
        let nodes: Vec<_> = live.iter().map(|&term| self.terms().producer(term)).collect();
        self.model.borrow_mut().total(self.terms(), &nodes, roots).time
    }

    /// The roots, with each old term replaced by its new one, also within the new ones.
    pub fn substitute(&mut self, replacements: &[(Value, Value)]) -> Result<Vec<Value>> {
        if replacements.is_empty() {
            return Ok(self.roots.clone());
        }
        let replacements: FxHashMap<_, _> = replacements.iter().copied().collect();
        // A term stands for itself until it is done, so a replacement may contain what it replaces.
        let mut images: FxHashMap<Value, Value> = FxHashMap::default();
        let mut pending: Vec<_> = self.roots.iter().rev().map(|&root| (root, false)).collect();
        while let Some((term, is_ready)) = pending.pop() {
            let (new, args) = (replacements.get(&term), &self.terms().producer(term).args);
            if is_ready {
                let args: SmallVec<[_; 3]> = args.iter().map(|arg| images[arg]).collect();
                let image = match new {
                    Some(new) => images[new],
                    None => self.rebuild(term, &args)?,
                };
                images.insert(term, image);
            } else if let Entry::Vacant(image) = images.entry(term) {
                image.insert(term);
                pending.push((term, true));
                pending.extend(args.iter().rev().map(|&arg| (arg, false)));
                pending.extend(new.map(|&new| (new, false)));
            }
        }
        Ok(self.roots.iter().map(|root| images[root]).collect())
    }

    /// `term`, with `args` for the operands of its node.
    pub fn rebuild(&mut self, term: Value, args: &[Value]) -> Result<Value> {
        let node = self.terms().producer(term);
        if node.args[..] == *args {
            return Ok(term);
        }
        let (op, position) = (node.op.clone(), term.index() - node.result().index());
        self.locate_at(term);
        Ok(self.proof.terms_mut().apply_all(op, args)?[position])
    }
}

/// The first result of each node that `roots` depend on, in order.
pub(crate) fn reachable(terms: &Builder, roots: &[Value]) -> Vec<Value> {
    let mut found = vec![None; roots.iter().max().map_or(0, |last| last.index() + 1)];
    let mut pending = roots.to_vec();
    while let Some(term) = pending.pop() {
        let node = terms.producer(term);
        if found[node.result().index()].replace(node.result()).is_none() {
            pending.extend(&node.args);
        }
    }
    found.into_iter().flatten().collect()
}
