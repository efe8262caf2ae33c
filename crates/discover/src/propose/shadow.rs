//! Enumerates right sides by their fingerprints, as if every axis had one element.
//!
//! Then a view, a fold and a cast do nothing, a contraction is a product, and a pattern is a
//! function of a few numbers: its *shadow*. A law for all sizes holds for those too, so only terms
//! with the left side's shadow are worth giving axes to. They are found from the top down: a sum
//! or a product is solved for its other operand, which is then looked up.

use fastrand::Rng;
use rustc_hash::FxHashMap;
use tensure_ir::op::{Binary, Elementwise, Unary};
use tensure_ir::{DType, Scalar};
use tensure_laws::parts::Family;

use crate::census::Domain;
use crate::pattern::{Pattern, distinct, family};

/// A fingerprint has so many points, at all of which the left side is finite.
const POINTS: usize = 24;
const ATTEMPTS: usize = 40 * POINTS;
/// The most ops in a right side's shadow, and the most shadows that are given.
const MOST_OPS: usize = 3;
const MOST_SHADOWS: usize = 24;
/// Every search may use these. Any other binary op must be on the left side.
const ARITHMETIC: [Binary; 6] =
    [Binary::Add, Binary::Sub, Binary::Mul, Binary::Div, Binary::Max, Binary::Min];

type Points = [f64; POINTS];

#[derive(Clone, Copy)]
enum Operator {
    Scalar(Elementwise),
    /// Takes its operands in turn, point by point.
    Concat,
}

#[derive(Clone)]
struct Term {
    pattern: Pattern,
    points: Points,
    is_bool: bool,
    ops: usize,
}

/// The terms that equal the shadow of `left`, the smallest first. Their ops are elementwise ops and
/// concatenations. `domains` has one entry for each variable.
pub(crate) fn equals(left: &Pattern, domains: &[Domain]) -> Vec<Pattern> {
    let own = shadow(left);
    let is_whole = domains.contains(&Domain::Integer) && !domains.contains(&Domain::Float);
    let dtype = if is_whole { DType::I64 } else { DType::F64 };
    let mut found = Search::new(&own, domains, dtype).map_or(vec![], |(search, target)| {
        // A costly op may be worth two cheap ones.
        let is_cheap = |head: &&str| ARITHMETIC.iter().any(|op| op.name() == *head);
        let budget = own.size() + usize::from(!own.heads().iter().all(is_cheap));
        let mut found = search.solve(&target.points, budget.min(MOST_OPS), true);
        // Solving forgets that a product with zero, or a quotient of integers, cannot be undone.
        found.retain(|term| {
            search
                .evaluate(term, &search.leaves)
                .is_some_and(|term| agree(&term.points, &target.points))
        });
        found
    });
    // Beside a smaller term, a larger one is mostly that term with something done and undone.
    let least = found.iter().map(Pattern::size).min().unwrap_or(0).min(own.size());
    found.retain(|term| {
        term.size() <= least.max(own.size())
            || term.size() <= least + 1
                && !term.heads().iter().any(|head| own.heads().contains(head))
    });
    found.sort_by_key(Pattern::size);
    let mut found = distinct(found.iter().map(Pattern::sorted));
    found.truncate(MOST_SHADOWS);
    distinct(found.into_iter().chain([own.sorted()]))
}

/// `pattern` with one element along each axis.
pub(super) fn shadow(pattern: &Pattern) -> Pattern {
    let Pattern::Op(head, operands) = pattern else { return pattern.clone() };
    let mut operands = operands.iter().map(shadow);
    match family(head) {
        Some(Family::Scalar(_)) => Pattern::op(head, operands),
        Some(Family::Contract) => Pattern::op("mul", operands),
        _ if operands.len() > 1 => Pattern::op(head, operands),
        _ => operands.next().unwrap_or_else(|| pattern.clone()),
    }
}

fn operator(head: &str) -> Operator {
    match family(head) {
        Some(Family::Scalar(op)) => Operator::Scalar(op),
        _ => Operator::Concat,
    }
}

impl Term {
    fn number(pattern: &Pattern) -> Option<Self> {
        let Pattern::Word(word) = pattern else { return None };
        let truth = word.parse().ok().map(|truth: bool| u8::from(truth).into());
        let points = [truth.or(word.parse().ok())?; POINTS];
        Some(Self { pattern: pattern.clone(), points, is_bool: truth.is_some(), ops: 0 })
    }
}

fn is_near(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() <= 1e-9 * a.abs().max(b.abs()) + 1e-14 && (a - b).is_finite()
}

/// Equal for nearly all points that are near each other.
fn fingerprint(points: &Points) -> [i64; 3] {
    let weigh = |points: &[f64]| {
        points.iter().zip(2..).map(|(x, weight)| x * f64::from(weight).sqrt()).sum::<f64>()
    };
    let mut thirds =
        points.chunks(POINTS / 3).map(|third| (weigh(third).asinh() * 1e5).round() as i64);
    [(); 3].map(|()| thirds.next().unwrap_or_default())
}

struct Search {
    dtype: DType,
    leaves: Vec<Term>,
    /// The leaves, and the distinct terms of one op on them.
    table: Vec<Term>,
    by_fingerprint: FxHashMap<[i64; 3], Vec<usize>>,
    /// The heads of the unary ops that the left side has, and of all binary and wider ones.
    unary: Vec<String>,
    binary: Vec<String>,
    selects: bool,
}

impl Search {
    /// Also gives the left side, unless it is hardly ever finite.
    fn new(left: &Pattern, domains: &[Domain], dtype: DType) -> Option<(Self, Term)> {
        let with = |arity: usize| {
            left.parts().into_iter().filter(move |part| part.operands().len() == arity)
        };
        let heads = |arity| with(arity).filter_map(Pattern::head);
        let owned = |heads: Vec<&str>| distinct(heads.into_iter().map(String::from));
        let mut search = Self {
            dtype,
            leaves: vec![],
            table: vec![],
            by_fingerprint: FxHashMap::default(),
            unary: owned(heads(1).chain(["neg"]).collect()),
            binary: owned(ARITHMETIC.iter().map(|op| op.name()).chain(heads(2)).collect()),
            selects: false,
        };
        let variables = with(0).filter(|leaf| matches!(leaf, Pattern::Variable(_)));
        let variables: Vec<_> = variables.zip(domains.iter().copied()).collect();
        let words = with(0).filter(|leaf| matches!(leaf, Pattern::Word(_))).cloned();
        let words = distinct(words.chain([0.0, 1.0].map(Pattern::number)));
        search.leaves = search.sample(left, &variables, &words)?;
        let target = search.evaluate(left, &search.leaves)?;
        if target.is_bool {
            let compare = tensure_ir::op::Compare::ALL.iter().map(|op| op.name().to_owned());
            search.binary = distinct(
                search.binary.iter().cloned().chain(compare).chain(["and".into(), "or".into()]),
            );
        }
        search.selects = left
            .parts()
            .iter()
            .any(|part| search.evaluate(part, &search.leaves).is_some_and(|term| term.is_bool));
        search.tabulate();
        Some((search, target))
    }

    /// Draws points until there are enough at which `left` is finite.
    fn sample(
        &self,
        left: &Pattern,
        variables: &[(&Pattern, Domain)],
        words: &[Pattern],
    ) -> Option<Vec<Term>> {
        let (mut rng, mut filled) = (Rng::with_seed(5), 0);
        let leaf = |&(name, domain): &(&Pattern, _)| Term {
            pattern: name.clone(),
            points: [0.0; POINTS],
            is_bool: domain == Domain::Bool,
            ops: 0,
        };
        let mut leaves: Vec<_> =
            variables.iter().map(leaf).chain(words.iter().filter_map(Term::number)).collect();
        for _ in 0..ATTEMPTS / POINTS {
            for (leaf, (_, domain)) in leaves.iter_mut().zip(variables) {
                for point in &mut leaf.points[filled..] {
                    *point = match domain {
                        // Now and then a value is large, or it would pass for one that is clipped.
                        Domain::Float => {
                            (4.0 * rng.f64() - 2.0) * [1.0, 1.0, 1.0, 4.0][rng.usize(..4)]
                        }
                        Domain::Integer => rng.i32(-9..=9).into(),
                        Domain::Bool => rng.u8(..2).into(),
                    };
                }
            }
            let values = self.evaluate(left, &leaves)?.points;
            let finite: Vec<_> = (filled..POINTS).filter(|&at| values[at].is_finite()).collect();
            for at in finite {
                leaves.iter_mut().for_each(|leaf| leaf.points[filled] = leaf.points[at]);
                filled += 1;
            }
            if filled == POINTS {
                return Some(leaves);
            }
        }
        None
    }

    fn evaluate(&self, pattern: &Pattern, leaves: &[Term]) -> Option<Term> {
        let Pattern::Op(head, operands) = pattern else {
            return leaves
                .iter()
                .find(|leaf| leaf.pattern == *pattern)
                .cloned()
                .or_else(|| Term::number(pattern));
        };
        let operands = operands
            .iter()
            .map(|operand| self.evaluate(operand, leaves))
            .collect::<Option<Vec<_>>>()?;
        self.apply(head, &operands.iter().collect::<Vec<_>>())
    }

    /// One point of an op, and whether it is a `bool`; or nothing if it is ill typed.
    fn at(&self, operator: Operator, operands: &[&Term], point: usize) -> Option<(f64, bool)> {
        let Operator::Scalar(op) = operator else {
            let taken = operands[point % operands.len()];
            return Some((taken.points[point], taken.is_bool));
        };
        let (conditions, values) = operands.split_at(usize::from(op == Elementwise::Select));
        let is_logic = values.iter().any(|term| term.is_bool)
            && values.iter().all(|term| term.is_bool || matches!(term.pattern, Pattern::Word(_)));
        let dtype = [DType::Bool, self.dtype]
            .into_iter()
            .skip(usize::from(!is_logic))
            .find(|&dtype| op.result(dtype).is_some())?;
        let mut args = [Scalar::from_int(DType::Bool, 0); 3];
        for (position, term) in operands.iter().enumerate() {
            let own = if position < conditions.len() { DType::Bool } else { dtype };
            args[position] = Scalar::from_f64(own, term.points[point]);
        }
        let result = tensure_interp::elementwise(op, &args[..operands.len()]);
        Some((result.to_f64(), result.dtype() == DType::Bool))
    }

    fn apply(&self, head: &str, operands: &[&Term]) -> Option<Term> {
        let (operator, mut points, mut is_bool) = (operator(head), [0.0; POINTS], false);
        for (point, value) in points.iter_mut().enumerate() {
            (*value, is_bool) = self.at(operator, operands, point)?;
        }
        let pattern = Pattern::op(head, operands.iter().map(|term| term.pattern.clone()));
        Some(Term {
            pattern,
            points,
            is_bool,
            ops: 1 + operands.iter().map(|term| term.ops).sum::<usize>(),
        })
    }

    fn tabulate(&mut self) {
        let is_variable = |term: &Term| matches!(term.pattern, Pattern::Variable(_));
        let mut terms = self.leaves.clone();
        for a in &self.leaves {
            terms.extend(
                self.unary
                    .iter()
                    .filter(|_| is_variable(a))
                    .filter_map(|head| self.apply(head, &[a])),
            );
            for b in self.leaves.iter().filter(|b| is_variable(a) || is_variable(b)) {
                let is_new = |head: &&String| {
                    a.pattern <= b.pattern || !family(head).is_some_and(Family::commutes)
                };
                terms.extend(
                    self.binary.iter().filter(is_new).filter_map(|head| self.apply(head, &[a, b])),
                );
            }
            for (b, c) in self
                .leaves
                .iter()
                .filter(|_| a.is_bool)
                .flat_map(|b| self.leaves.iter().map(move |c| (b, c)))
            {
                terms.extend(self.apply("where", &[a, b, c]));
            }
        }
        for term in terms {
            let is_idle =
                term.ops > 0 && self.leaves.iter().any(|leaf| agree(&leaf.points, &term.points));
            if !is_idle && !term.points.iter().any(|point| point.is_nan()) {
                self.by_fingerprint
                    .entry(fingerprint(&term.points))
                    .or_default()
                    .push(self.table.len());
                self.table.push(term);
            }
        }
    }

    /// The terms of at most `budget` ops that have these points. Only the top op may be of any kind.
    fn solve(&self, target: &Points, budget: usize, is_top: bool) -> Vec<Pattern> {
        let listed = self.by_fingerprint.get(&fingerprint(target)).into_iter().flatten();
        let listed = listed
            .map(|&at| &self.table[at])
            .filter(|term| term.ops <= budget && agree(&term.points, target));
        let mut found: Vec<_> = listed.map(|term| term.pattern.clone()).collect();
        if target.iter().all(|&point| is_near(point, target[0])) {
            return if found.is_empty() {
                vec![Pattern::number(shortest(target[0]))]
            } else {
                found
            };
        }
        let is_leaf = found.iter().any(|pattern| pattern.head().is_none());
        if is_leaf || budget == 0 || !is_top && (budget == 1 || !found.is_empty()) {
            return found;
        }
        if is_top {
            found.extend(self.by_trial(target, budget));
        }
        if budget > 1 {
            found.extend(
                self.solve(&target.map(|x| -x), 1, false)
                    .into_iter()
                    .map(|x| Pattern::op("neg", [x])),
            );
        }
        for known in self
            .table
            .iter()
            .filter(|term| term.ops < budget && (is_top || term.ops == 0) && !term.is_bool)
        {
            for (head, is_first, inverse) in INVERSES {
                let rest: Points = std::array::from_fn(|at| inverse(target[at], known.points[at]));
                if rest.iter().all(|point| point.is_finite()) && !agree(&rest, target) {
                    for other in self.solve(&rest, budget - 1 - known.ops, false) {
                        let operands = [other, known.pattern.clone()];
                        found.push(Pattern::op(
                            head,
                            if is_first {
                                operands.into_iter().rev().collect()
                            } else {
                                operands.to_vec()
                            },
                        ));
                    }
                }
            }
        }
        found
    }

    /// The ops that cannot be solved for an operand are tried one by one, and mostly fail at the
    /// first point.
    fn by_trial(&self, target: &Points, budget: usize) -> Vec<Pattern> {
        let mut found = vec![];
        let mut attempt = |head: &str, operator, operands: &[&Term]| {
            let agrees = |point| {
                self.at(operator, operands, point).is_some_and(|(x, _)| is_near(x, target[point]))
            };
            if operands.iter().map(|term| term.ops).sum::<usize>() < budget
                && (0..POINTS).all(agrees)
            {
                found.push(Pattern::op(head, operands.iter().map(|term| term.pattern.clone())));
            }
        };
        for op in Unary::ALL {
            let operator = Operator::Scalar(Elementwise::Unary(*op));
            // A function of a compound term is seldom equal to a term that has no function.
            let operands = if self.unary.len() > 1 { &self.table } else { &self.leaves };
            operands.iter().for_each(|x| attempt(op.name(), operator, &[x]));
        }
        let is_solved = |head: &&String| INVERSES.iter().any(|inverse| inverse.0 == *head);
        for head in self.binary.iter().filter(|head| !is_solved(head)) {
            let operator = operator(head);
            for (leaf, term) in
                self.leaves.iter().flat_map(|leaf| self.table.iter().map(move |term| (leaf, term)))
            {
                attempt(head, operator, &[term, leaf]);
                if !family(head).is_some_and(Family::commutes) {
                    attempt(head, operator, &[leaf, term]);
                }
            }
        }
        let select = Operator::Scalar(Elementwise::Select);
        for condition in self.table.iter().filter(|term| term.is_bool && self.selects) {
            let others = if condition.ops == 0 { &self.table } else { &self.leaves };
            for (leaf, term) in
                self.leaves.iter().flat_map(|leaf| others.iter().map(move |term| (leaf, term)))
            {
                attempt("where", select, &[condition, term, leaf]);
                attempt("where", select, &[condition, leaf, term]);
            }
        }
        found
    }
}

/// Each op, whether the known operand is its first, and the other operand given the result.
#[allow(clippy::type_complexity)]
const INVERSES: [(&str, bool, fn(f64, f64) -> f64); 6] = [
    ("add", false, |result, known| result - known),
    ("sub", false, |result, known| result + known),
    ("sub", true, |result, known| known - result),
    ("mul", false, |result, known| result / known),
    ("div", false, |result, known| result * known),
    ("div", true, |result, known| known / result),
];

fn agree(a: &Points, b: &Points) -> bool {
    a.iter().zip(b).all(|(&a, &b)| is_near(a, b))
}

/// The number with the fewest digits that is as near to `number` as solving for it can come.
fn shortest(number: f64) -> f64 {
    let rounded = (0..11).filter_map(|digits| format!("{number:.digits$e}").parse::<f64>().ok());
    let mut near = [0.0]
        .into_iter()
        .chain(rounded)
        .filter(|short| (short - number).abs() <= 1e-13 * number.abs() + 1e-15);
    near.next().unwrap_or(number)
}
