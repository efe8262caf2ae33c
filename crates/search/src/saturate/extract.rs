//! Chooses one e-node for each class, greedily on the DAG.
//!
//! The choice starts as the program that went in, with a count of the uses of each class. Classes
//! are then settled in dependency order, and one changes its e-node only if what that brings to
//! life is cheaper than what it lets die. So sharing is priced exactly, and the result is never
//! dearer than the input. A settled class depends only on settled ones, so there is no cycle.

use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tensure_ir::op::{Binary, Elementwise};
use tensure_ir::{Op, Result, Value};

use super::graph::{Enode, Graph};
use crate::cost::Price;
use crate::scope::Scope;

/// How far, and at how many classes, settling one class may look ahead.
const MOST_DEPTH: usize = 48;
const MOST_VISITS: usize = 512;

#[derive(Clone, Copy, Default, PartialEq)]
enum Status {
    #[default]
    Open,
    Settling,
    Settled,
}

#[derive(Clone, Default)]
struct Class {
    status: Status,
    choice: Option<Enode>,
    uses: u32,
    /// The time of its choice, and of whatever only that needs.
    time: f64,
}

struct Extractor<'a, 's> {
    scope: &'a Scope<'s>,
    graph: &'a Graph,
    classes: Vec<Class>,
    /// The classes in the order in which they were settled.
    order: Vec<Id>,
    visits: usize,
    /// The last term of the program that went in.
    newest: Option<Value>,
}

/// The roots of the chosen program.
pub(super) fn extract(scope: &mut Scope, graph: &Graph) -> Result<Vec<Value>> {
    let live = scope.live();
    let (classes, newest) = (vec![Class::default(); graph.id_count()], live.last().copied());
    let mut extractor = Extractor { scope, graph, classes, order: vec![], visits: 0, newest };
    let terms = live.iter().flat_map(|&term| scope.terms().producer(term).results());
    let given: Vec<_> = terms.filter_map(|term| graph.lookup(scope.terms(), term)).collect();
    for (id, enode) in &given {
        extractor.class(*id).choice.get_or_insert_with(|| enode.clone());
    }
    let roots: Vec<_> = scope.roots().iter().map(|&root| graph.class_of(root)).collect();
    extractor.count(&roots, true);
    for (id, _) in given {
        extractor.visits = 0;
        extractor.settle(id, MOST_DEPTH);
    }

    let Extractor { classes, order, .. } = extractor;
    let mut built = FxHashMap::default();
    for id in order {
        if let Class { choice: Some(enode), uses: 1.., .. } = &classes[usize::from(id)] {
            let args: SmallVec<[Value; 3]> = enode.args.iter().map(|arg| built[arg]).collect();
            built.insert(id, scope.rebuild(enode.witness(), &args)?);
        }
    }
    Ok(roots.iter().map(|root| built[root]).collect())
}

impl Extractor<'_, '_> {
    fn class(&mut self, id: Id) -> &mut Class {
        &mut self.classes[usize::from(id)]
    }

    /// Adds or removes a use of each class. Gives the price of all that comes to life, or dies.
    fn count(&mut self, ids: &[Id], is_added: bool) -> Price {
        let (mut pending, mut price) = (ids.to_vec(), Price::default());
        while let Some(id) = pending.pop() {
            let class = &mut self.classes[usize::from(id)];
            class.uses = if is_added { class.uses + 1 } else { class.uses - 1 };
            if let Some(enode) = class.choice.as_ref().filter(|_| class.uses == u32::from(is_added))
            {
                price = price + self.scope.price(enode.witness());
                pending.extend(&enode.args);
            }
        }
        price
    }

    /// Roughly what `enode` would add: operands that others use too are free.
    fn time(&self, enode: &Enode) -> f64 {
        let operands = enode.args.iter().map(|&arg| &self.classes[usize::from(arg)]);
        let own: f64 = operands.filter(|class| class.uses <= 1).map(|class| class.time).sum();
        own + self.scope.price(enode.witness()).time
    }

    /// A law may not multiply constants together past the range of their dtype.
    fn stays_in_range(&self, enode: &Enode) -> bool {
        let (term, terms) = (enode.witness(), self.scope.terms());
        let multiplies = matches!(
            terms.producer(term).op,
            Op::Contract(_) | Op::Elementwise(Elementwise::Binary(Binary::Mul | Binary::Div))
        );
        let is_folded = multiplies && Some(term) > self.newest && self.scope.is_constant(term);
        !is_folded || self.scope.range(term, false).fits(terms.dtype(term))
    }

    /// Makes the final choice for a class, unless it needs one that is being settled.
    fn settle(&mut self, id: Id, depth: usize) -> bool {
        match self.classes[usize::from(id)].status {
            Status::Open if depth > 0 && self.visits < MOST_VISITS => self.visits += 1,
            status => return status == Status::Settled,
        }
        self.class(id).status = Status::Settling;
        let can_settle = |this: &mut Self, enode: &Enode| {
            enode.args.iter().all(|&arg| this.settle(arg, depth - 1))
        };
        let given = self.class(id).choice.clone();
        if given.as_ref().is_none_or(|given| can_settle(self, given)) {
            let mut others: Vec<_> = self.graph.enodes(id).iter().collect();
            others.retain(|&other| Some(other) != given.as_ref() && can_settle(self, other));
            others.sort_by(|a, b| self.time(a).total_cmp(&self.time(b)));
            others.into_iter().for_each(|other| self.consider(id, other));
            if let Some(choice) = self.class(id).choice.clone() {
                (self.class(id).time, self.class(id).status) =
                    (self.time(&choice), Status::Settled);
                self.order.push(id);
                return true;
            }
        }
        self.class(id).status = Status::Open;
        false
    }

    fn consider(&mut self, id: Id, other: &Enode) {
        let is_taken = match self.class(id).choice.clone() {
            None => self.stays_in_range(other),
            Some(_) if self.class(id).uses == 0 => false,
            Some(known) => {
                let gained = self.count(&other.args, true) + self.scope.price(other.witness());
                let lost = self.count(&known.args, false) + self.scope.price(known.witness());
                let is_taken = gained.improves_on(lost) && self.stays_in_range(other);
                if !is_taken {
                    self.count(&known.args, true);
                    self.count(&other.args, false);
                }
                is_taken
            }
        };
        if is_taken {
            self.class(id).choice = Some(other.clone());
        }
    }
}
