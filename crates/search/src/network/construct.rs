//! Builds the term of a plan, and the script by which the schema reads it back.

use tensure_ir::op::{Binary, Contract, Monoid, Unary};
use tensure_ir::{Builder, Op, Result, Shape, Value};
use tensure_laws::schema::network::OPEN;

use super::gather::{Label, Network, Set, members, set_of};
use super::order::{Group, Plan};

/// A term without axes of size 1.
pub(super) struct Piece {
    pub term: Value,
    labels: Vec<Label>,
    pub script: Vec<i64>,
}

impl Piece {
    /// Follows a unary op, which the builder may have left out as idle.
    fn then(mut self, term: Value, labels: Vec<Label>) -> Self {
        if term != self.term {
            self.script.insert(0, OPEN);
        }
        Self { term, labels, script: self.script }
    }

    fn joining(a: Self, b: Self, term: Value, labels: Vec<Label>) -> Self {
        Self { term, labels, script: [vec![OPEN], a.script, b.script].concat() }
    }

    fn axis(&self, label: Label) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    fn set(&self) -> Set {
        set_of(self.labels.iter().copied())
    }

    fn labels_in(&self, set: Set) -> impl Iterator<Item = Label> {
        self.labels.iter().copied().filter(move |label| set >> label & 1 == 1)
    }
}

struct Constructor<'a> {
    terms: &'a mut Builder,
    network: &'a Network,
    plan: &'a Plan,
}

pub(super) fn construct(terms: &mut Builder, network: &Network, plan: &Plan) -> Result<Piece> {
    let mut constructor = Constructor { terms, network, plan };
    let mut piece = constructor.group(&plan.whole)?;
    if network.negated {
        let (term, labels) =
            (constructor.terms.unary(Unary::Neg, piece.term)?, piece.labels.clone());
        piece = piece.then(term, labels);
    }
    let (shape, long) = (constructor.terms.shape(network.root), network.result.iter().flatten());
    let piece = constructor.spread(piece, &long.copied().collect::<Vec<_>>())?;
    let term = constructor.terms.reshape(piece.term, &shape)?;
    Ok(piece.then(term, vec![]))
}

impl Constructor<'_> {
    fn shape(&self, labels: &[Label]) -> Shape {
        labels.iter().map(|&label| self.network.dims[label as usize].clone()).collect()
    }

    fn group(&mut self, group: &Group) -> Result<Piece> {
        let piece = match group.halves {
            None => self.factor(group.factors.trailing_zeros() as usize)?,
            Some((left, right)) => {
                let (left, right) = (self.plan.groups[&left], self.plan.groups[&right]);
                let (a, b) = (self.group(&left)?, self.group(&right)?);
                match (right.divides, a.set() & b.set() & !group.labels) {
                    (true, _) => self.elementwise(Binary::Div, a, b)?,
                    (false, 0) => self.elementwise(Binary::Mul, a, b)?,
                    (false, summed) => self.contract(a, b, summed)?,
                }
            }
        };
        let summed: Vec<_> = piece.labels_in(!group.labels).filter_map(|l| piece.axis(l)).collect();
        let labels = piece.labels_in(group.labels).collect();
        let term = self.terms.reduce(Monoid::Sum, piece.term, &summed)?;
        Ok(piece.then(term, labels))
    }

    fn factor(&mut self, position: usize) -> Result<Piece> {
        let factor = &self.network.factors[position];
        let labels: Vec<_> = factor.axes.iter().flatten().copied().collect();
        let term = self.terms.reshape(factor.term, &self.shape(&labels))?;
        let piece = Piece { term: factor.term, labels: vec![], script: vec![position as i64] };
        Ok(piece.then(term, labels))
    }

    /// Transposes and broadcasts a piece until it has just these labels.
    fn spread(&mut self, piece: Piece, labels: &[Label]) -> Result<Piece> {
        let placed = labels.iter().enumerate().filter_map(|(to, &l)| Some((to, piece.axis(l)?)));
        let (axes, order): (Vec<_>, Vec<_>) = placed.unzip();
        let term = self.terms.transpose(piece.term, &order)?;
        let piece = piece.then(term, vec![]);
        let term = self.terms.broadcast(term, &self.shape(labels), &axes)?;
        Ok(piece.then(term, labels.to_vec()))
    }

    fn elementwise(&mut self, op: Binary, a: Piece, b: Piece) -> Result<Piece> {
        let all = a.set() | b.set();
        let larger = [&a, &b].into_iter().find(|piece| piece.set() == all);
        let labels = larger.map_or_else(|| members(all).collect(), |piece| piece.labels.clone());
        let (a, b) = (self.spread(a, &labels)?, self.spread(b, &labels)?);
        let term = self.terms.binary(op, a.term, b.term)?;
        Ok(Piece::joining(a, b, term, labels))
    }

    fn contract(&mut self, a: Piece, b: Piece, summed: Set) -> Result<Piece> {
        let both = a.set() & b.set();
        // The result's labels are numbered in order, so this spares it a transpose.
        let result = self.network.result_labels();
        let last = |piece: &Piece| piece.labels_in(!both).max().filter(|l| result >> l & 1 == 1);
        let is_reversed = matches!((last(&a), last(&b)), (Some(a), Some(b)) if a > b);
        let (a, b) = if is_reversed { (b, a) } else { (a, b) };
        let pairs = |set: Set| a.labels_in(set).filter_map(|l| a.axis(l).zip(b.axis(l))).collect();
        let op = Op::Contract(Contract { batch: pairs(both & !summed), summed: pairs(summed) });
        let free = a.labels_in(!both).chain(b.labels_in(!both));
        let labels = a.labels_in(both & !summed).chain(free).collect();
        let term = self.terms.apply(op, &[a.term, b.term])?;
        Ok(Piece::joining(a, b, term, labels))
    }
}
