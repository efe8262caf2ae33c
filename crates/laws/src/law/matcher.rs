//! Finds a pattern in a graph of terms, or of classes of equal terms. It recurses only on the
//! pattern, whose size the parser bounds.

use smallvec::SmallVec;
use tensure_ir::op::{Layout, Source};
use tensure_ir::{Builder, Condition, Dim, Op, Scalar, Type, Value};

use super::{Family, Site, SiteForm, element};

/// What a pattern is matched against.
pub trait Graph {
    /// A term, or a class of equal terms.
    type Id: Copy + Eq;

    fn ty(&self, id: Self::Id) -> &Type;

    /// Shows `visit` each op, with its operands, that gives `id`.
    #[allow(clippy::type_complexity)]
    fn nodes(&self, id: Self::Id, visit: &mut dyn FnMut(&Op, &[Self::Id]));
}

impl Graph for Builder {
    type Id = Value;

    fn ty(&self, id: Value) -> &Type {
        Builder::ty(self, id)
    }

    fn nodes(&self, id: Value, visit: &mut dyn FnMut(&Op, &[Value])) {
        let node = self.producer(id);
        visit(&node.op, &node.args);
    }
}

/// One occurrence of a law's left side.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Match<Id> {
    pub(crate) found: Vec<Found<Id>>,
}

impl<Id: Copy> Match<Id> {
    /// What each of the law's sites matched.
    pub fn terms(&self) -> impl Iterator<Item = Id> {
        self.found.iter().map(|found| found.id)
    }

    pub(crate) fn map<New>(&self, mut new: impl FnMut(Id) -> New) -> Match<New> {
        let found = self.found.iter().map(|Found { through, id, node, slot }| Found {
            through: through.clone(),
            id: new(*id),
            node: node
                .as_ref()
                .map(|(op, args)| (op.clone(), args.iter().map(|&arg| new(arg)).collect())),
            slot: *slot,
        });
        Match { found: found.collect() }
    }
}

/// What one site matched.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Found<Id> {
    /// The views that were looked through to reach `id`, the outermost first.
    pub through: Vec<Op>,
    pub id: Id,
    /// The op and its operands, unless the site is a variable.
    pub node: Option<(Op, SmallVec<[Id; 3]>)>,
    /// The position among the operands of the parent's node.
    pub slot: usize,
}

/// The most views that may lie between a number's site and its constant.
const MOST_VIEWS: usize = 3;
/// The most elements that are read to see whether a constant is one number repeated.
const MOST_ELEMENTS: usize = 4096;

type Accept<'a, Id> = &'a mut dyn FnMut(&[Found<Id>]);

/// Calls `accept` with what each site matched, once for each occurrence at `root`.
pub(super) fn search<G: Graph>(sites: &[Site], graph: &G, root: G::Id, accept: Accept<G::Id>) {
    Search { sites, graph, found: vec![], accept }.at(root, 0, &mut vec![]);
}

struct Search<'a, G: Graph> {
    sites: &'a [Site],
    graph: &'a G,
    found: Vec<Found<G::Id>>,
    accept: Accept<'a, G::Id>,
}

impl<G: Graph> Search<'_, G> {
    /// Matches the next site at `id`, and then the sites after it.
    fn at(&mut self, id: G::Id, slot: usize, through: &mut Vec<Op>) {
        let (graph, site) = (self.graph, &self.sites[self.found.len()]);
        if let SiteForm::Term = site.form {
            if site.repeats.is_none_or(|first| self.found[first].id == id) {
                self.go_on(Found { through: vec![], id, node: None, slot });
            }
            return;
        }
        graph.nodes(id, &mut |op, args| {
            if self.admits(site, op, args) {
                let node = Some((op.clone(), SmallVec::from_slice(args)));
                self.go_on(Found { through: through.clone(), id, node, slot });
            } else if looks_through(site, op, through.len()) {
                through.push(op.clone());
                self.at(args[0], slot, through);
                through.pop();
            }
        });
    }

    fn admits(&self, site: &Site, op: &Op, args: &[G::Id]) -> bool {
        match &site.form {
            SiteForm::Term => true,
            SiteForm::Number(number) => {
                repeated(op).is_some_and(|value| element(*number, value.dtype()) == Some(value))
            }
            SiteForm::Op { families, operands } => {
                let same =
                    |first: usize| self.found[first].node.as_ref().is_some_and(|n| n.0 == *op);
                families.iter().any(|family| family.contains(op))
                    && (args.len() == operands.len() || families[..] == [Family::Piece])
                    && site.repeats.is_none_or(same)
            }
        }
    }

    fn go_on(&mut self, found: Found<G::Id>) {
        self.found.push(found);
        match self.sites.get(self.found.len()).and_then(|site| site.parent) {
            None => (self.accept)(&self.found),
            Some((parent, operand)) => {
                for (slot, id) in self.candidates(parent, operand) {
                    self.at(id, slot, &mut vec![]);
                }
            }
        }
        self.found.pop();
    }

    /// The operands of the node at `parent` that the pattern's `operand` may stand for.
    fn candidates(&self, parent: usize, operand: usize) -> SmallVec<[(usize, G::Id); 2]> {
        let (SiteForm::Op { families, operands }, Some((op, args))) =
            (&self.sites[parent].form, &self.found[parent].node)
        else {
            return SmallVec::new();
        };
        let slots = if families[..] == [Family::Piece] {
            [self.piece(parent), None]
        } else if !families.iter().any(|family| family.commutes() && family.contains(op)) {
            [Some(operand), None]
        } else if operand == 0 {
            [Some(0), Some(1)]
        } else {
            [Some(1 - self.found[operands[0]].slot), None]
        };
        slots.into_iter().flatten().map(|slot| (slot, args[slot])).collect()
    }

    /// The operand of the concatenation at `site` in which the slice above it plainly starts.
    fn piece(&self, site: usize) -> Option<usize> {
        let above = &self.found[self.sites[site].parent?.0].node.as_ref()?.0;
        let Op::Layout(Layout::Slice { axis, start, .. }) = above else { return None };
        let (op, parts) = self.found[site].node.as_ref()?;
        if *op != Op::Layout(Layout::Concat(*axis)) {
            return None;
        }
        let mut end = Dim::ZERO;
        parts.iter().position(|&part| {
            end = &end + &self.graph.ty(part).shape[*axis];
            Condition::at_most(start + 1, &end).decide() == Some(true)
        })
    }
}

/// A number may be broadcast and reshaped, and a contraction's result may be transposed.
fn looks_through(site: &Site, op: &Op, depth: usize) -> bool {
    match (&site.form, op) {
        (SiteForm::Number(_), Op::Layout(Layout::Broadcast { .. } | Layout::Reshape(_))) => {
            depth < MOST_VIEWS
        }
        (SiteForm::Op { families, .. }, Op::Layout(Layout::Transpose(_))) => {
            depth == 0 && site.parent.is_some() && families[..] == [Family::Contract]
        }
        _ => false,
    }
}

fn repeated(op: &Op) -> Option<Scalar> {
    let Op::Source(Source::Constant(literal)) = op else { return None };
    (literal.elements().len() <= MOST_ELEMENTS).then(|| literal.uniform())?
}

/// The number that fills `term`, as a pattern would see it.
pub(crate) fn uniform(terms: &Builder, term: Value) -> Option<Scalar> {
    let mut node = terms.producer(term);
    for _ in 0..MOST_VIEWS {
        if let Op::Layout(Layout::Broadcast { .. } | Layout::Reshape(_)) = node.op {
            node = terms.producer(node.args[0]);
        }
    }
    repeated(&node.op)
}
