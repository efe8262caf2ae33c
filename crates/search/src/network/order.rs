//! Finds the cheapest order in which to multiply a network's factors.
//!
//! A few factors are tried in every order. More are joined by dynamic programming over connected
//! subsets, which is cubic for a chain; a network with too many such subsets is joined greedily.

use rustc_hash::FxHashMap;

use super::gather::{Network, Set, members};
use crate::cost::{Price, Product, stream};
use crate::range::Range;
use crate::scope::Scope;

/// The most factors for which outer products are tried as well.
const MOST_UNCONNECTED: usize = 5;
/// The most subsets that are solved. A chain of 32 has 528.
const MOST_SUBSETS: usize = 600;

/// The best known way to multiply some of the factors.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub factors: Set,
    /// The two groups that it joins; `None` for one factor.
    pub halves: Option<(Set, Set)>,
    /// The labels that are left once every possible sum is done.
    pub labels: Set,
    pub price: Price,
    /// Whether each call multiplies or divides elementwise.
    pub scales: bool,
    /// Whether it is one factor that divides.
    pub divides: bool,
    runs: f64,
    is_constant: bool,
    /// The factors that it may be joined with.
    neighbours: Set,
}

/// Groups by their factors.
pub(super) struct Plan {
    pub groups: FxHashMap<Set, Group>,
    pub whole: Group,
}

struct Planner<'a, 's> {
    scope: &'a Scope<'s>,
    network: &'a Network,
    sizes: Vec<f64>,
    /// For each label, the factors that have it.
    holders: Vec<Set>,
    result: Set,
}

pub(super) fn plan(scope: &Scope, network: &Network) -> Option<Plan> {
    let mut holders = vec![0; network.dims.len()];
    for (position, factor) in network.factors.iter().enumerate() {
        members(factor.labels).for_each(|label| holders[label as usize] |= 1 << position);
    }
    let sizes = network.dims.iter().map(|dim| scope.size(dim)).collect();
    let planner = Planner { scope, network, sizes, holders, result: network.result_labels() };
    let singles: Vec<_> = (0..network.factors.len()).map(|at| planner.single(at)).collect();
    let all = Set::MAX >> (Set::BITS as usize - singles.len());
    let groups = planner.exhaustively(&singles).filter(|groups| groups.contains_key(&all));
    let groups = groups.or_else(|| planner.greedily(singles))?;
    let mut whole = groups[&all];
    if network.negated {
        let time = stream(planner.volume(whole.labels), network.dtype);
        whole.price = whole.price + Price::of_op(time, whole.runs);
    }
    Some(Plan { groups, whole })
}

impl Planner<'_, '_> {
    fn volume(&self, labels: Set) -> f64 {
        members(labels).map(|label| self.sizes[label as usize]).product()
    }

    /// Those of `labels` that the result has, or a factor besides `factors`.
    fn needed(&self, labels: Set, factors: Set) -> Set {
        let elsewhere = members(labels).filter(|&l| self.holders[l as usize] & !factors != 0);
        elsewhere.fold(labels & self.result, |set, label| set | 1 << label)
    }

    fn single(&self, position: usize) -> Group {
        let (factor, factors) = (&self.network.factors[position], 1 << position);
        let labels =
            if factor.divides { factor.labels } else { self.needed(factor.labels, factors) };
        let sum = Price::of_op(stream(self.volume(factor.labels), self.network.dtype), factor.runs);
        Group {
            factors,
            halves: None,
            labels,
            price: if labels == factor.labels { Price::default() } else { sum },
            scales: false,
            divides: factor.divides,
            runs: factor.runs,
            is_constant: factor.is_constant,
            neighbours: self.neighbours(position),
        }
    }

    /// Factors are linked by summed labels. One without any is a scale, linked to those that it
    /// could scale, or, if it is a scalar, to the factor beside it.
    fn neighbours(&self, position: usize) -> Set {
        if self.network.factors.len() <= MOST_UNCONNECTED {
            return Set::MAX;
        }
        let own = self.network.factors[position].labels;
        let links = if own & !self.result == 0 { own } else { own & !self.result };
        let beside = if own == 0 { 1 << position.checked_sub(1).unwrap_or(1) } else { 0 };
        members(links).fold(beside, |set, label| set | self.holders[label as usize])
    }

    fn join(&self, a: &Group, b: &Group) -> Option<Group> {
        // The operands keep the order in which they were written, but a divisor comes second.
        let is_first = |group: &Group| (group.divides, group.factors.trailing_zeros());
        let (a, b) = if is_first(a) < is_first(b) { (a, b) } else { (b, a) };
        if a.divides || b.divides && b.labels & !a.labels != 0 {
            return None;
        }
        let (factors, both, dtype) =
            (a.factors | b.factors, a.labels & b.labels, self.network.dtype);
        let (labels, runs) = (self.needed(a.labels | b.labels, factors), a.runs.max(b.runs));
        let summed = both & !labels;
        let is_elementwise = b.divides || summed == 0;
        let own = if is_elementwise {
            let time = stream(self.volume(a.labels | b.labels), dtype);
            let sum = if summed == 0 { Price::default() } else { Price::of_op(time, runs) };
            Price::of_op(if b.divides { 3.0 * time } else { time }, runs) + sum
        } else {
            let [batch, m, n, k] = [both & labels, a.labels & !both, b.labels & !both, summed]
                .map(|labels| self.volume(labels));
            Price::of_op(Product { dtype, batch, m, n, k }.time(), runs)
        };
        let is_constant = a.is_constant && b.is_constant;
        Some(Group {
            factors,
            halves: Some((a.factors, b.factors)),
            labels,
            price: a.price + b.price + own,
            scales: a.scales || b.scales || is_elementwise && !is_constant,
            divides: false,
            runs,
            is_constant,
            neighbours: a.neighbours | b.neighbours,
        })
    }

    fn stays_in_range(&self, group: &Group) -> bool {
        let ranges = members(group.factors).map(|position| {
            let factor = &self.network.factors[position as usize];
            self.scope.range(factor.term, factor.divides)
        });
        !group.is_constant || ranges.fold(Range::default(), Range::times).fits(self.network.dtype)
    }

    fn exhaustively(&self, singles: &[Group]) -> Option<FxHashMap<Set, Group>> {
        let mut best: FxHashMap<_, _> = singles.iter().map(|one| (one.factors, *one)).collect();
        // The groups of each number of factors, less one.
        let mut layers = vec![singles.to_vec()];
        for count in 1..singles.len() {
            let mut found = vec![];
            for (left, right) in (0..count.div_ceil(2)).map(|at| (at, count - 1 - at)) {
                let pairs =
                    layers[left].iter().flat_map(|a| layers[right].iter().map(move |b| (a, b)));
                for (a, b) in pairs {
                    let is_repeat = left == right && a.factors > b.factors;
                    let is_linked = a.neighbours & b.factors | b.neighbours & a.factors != 0;
                    if a.factors & b.factors != 0 || is_repeat || !is_linked {
                        continue;
                    }
                    let Some(group) = self.join(a, b) else { continue };
                    match best.get_mut(&group.factors) {
                        Some(known) if group.price.time < known.price.time => *known = group,
                        None if self.stays_in_range(&group) => {
                            found.push(group.factors);
                            best.insert(group.factors, group);
                        }
                        _ => {}
                    }
                }
                if best.len() > MOST_SUBSETS {
                    return None;
                }
            }
            layers.push(found.iter().map(|factors| best[factors]).collect());
        }
        Some(best)
    }

    /// Joins the pair that costs least, counting what it leaves for later joins to read.
    fn greedily(&self, mut open: Vec<Group>) -> Option<FxHashMap<Set, Group>> {
        let mut groups: FxHashMap<_, _> = open.iter().map(|one| (one.factors, *one)).collect();
        let busiest = open.iter().map(|group| group.runs).fold(0.0, f64::max);
        let reading =
            |group: &Group| busiest * stream(self.volume(group.labels), self.network.dtype);
        while open.len() > 1 {
            let pairs = (0..open.len()).flat_map(|j| (0..j).map(move |i| (i, j)));
            let joins = pairs.filter_map(|(i, j)| {
                let (a, b) = (&open[i], &open[j]);
                let group = self.join(a, b)?;
                let work = group.price.time - a.price.time - b.price.time;
                Some((work + reading(&group) - reading(a) - reading(b), group))
            });
            let mut joins: Vec<_> = joins.collect();
            joins.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (_, group) = joins.into_iter().find(|(_, group)| self.stays_in_range(group))?;
            open.retain(|other| other.factors & group.factors == 0);
            open.push(group);
            groups.insert(group.factors, group);
        }
        Some(groups)
    }
}
