//! The terms that recur in a corpus, found by anti-unification: the least general pattern of two
//! terms keeps what they share, and has one variable for each pair of parts in which they differ.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use tensure_ir::op::Layout;
use tensure_ir::{Op, Value};
use tensure_laws::parts::Family;
use tensure_syntax::write_scalar;

use crate::pattern::{Pattern, family};
use crate::terrain::{Level, Terrain};

pub(super) const VARIABLES: [&str; 4] = ["x", "y", "z", "w"];
const MOST_DEPTH: usize = 7;
/// The most ops, variables and numbers in a pattern, repeats included.
const MOST_PARTS: usize = 22;
/// Of the terms with one op at their root, so many of the commonest forms are anti-unified.
const MOST_FORMS: usize = 24;
const FORM_DEPTH: usize = 3;

/// A pattern, and at least two places that have it.
pub(super) struct Fragment {
    pub pattern: Pattern,
    pub places: Vec<Place>,
    /// Whether all its operands and its result are floats, in each place.
    pub is_float: bool,
}

#[derive(Clone)]
pub(super) struct Place {
    pub level: usize,
    /// The ops that it covers, the root first.
    pub nodes: Vec<Value>,
    /// The term of each variable.
    pub operands: Vec<Value>,
    /// How many fewer ops and numbers an atom would spell it with.
    pub saving: i64,
}

/// The ops that earlier atoms stand for, by level.
pub(super) type Covered = FxHashSet<(usize, Value)>;

impl Fragment {
    pub fn new(pattern: Pattern, places: Vec<Place>, terrain: &Terrain) -> Option<Self> {
        let is_float = places.iter().all(|place| {
            let is_float = |&term| terrain.levels[place.level].program.ty(term).dtype.is_float();
            place.operands.iter().chain(&place.nodes[..1]).all(is_float)
        });
        (places.len() > 1).then_some(Self { pattern, places, is_float })
    }

    pub fn arity(&self) -> usize {
        self.places[0].operands.len()
    }

    /// What an atom saves over the places that are still free, less its own definition.
    pub fn saving(&self, covered: &Covered) -> i64 {
        let mut own = Covered::default();
        let is_free = |place: &&Place| {
            let nodes = || place.nodes.iter().map(|&node| (place.level, node));
            let is_free = nodes().all(|node| !covered.contains(&node) && !own.contains(&node));
            own.extend(nodes().filter(|_| is_free));
            is_free
        };
        let saved: i64 = self.places.iter().filter(is_free).map(|place| place.saving).sum();
        saved - self.pattern.parts().len() as i64
    }

    pub fn cover(&self, covered: &mut Covered) {
        for place in &self.places {
            covered.extend(place.nodes.iter().map(|&node| (place.level, node)));
        }
    }
}

impl Place {
    /// An op that is also needed elsewhere is not saved.
    pub fn new(terrain: &Terrain, level: usize, nodes: Vec<Value>, operands: Vec<Value>) -> Self {
        let own = &terrain.levels[level];
        let spelled = |&node: &Value| {
            let is_literal = |&&arg: &&Value| !operands.contains(&arg) && !nodes.contains(&arg);
            1 + own.operands(node).iter().filter(is_literal).count() as i64
        };
        let private = nodes[1..].iter().filter(|&&node| !own.is_needed_outside(node, &nodes));
        let saving = private.chain(&nodes[..1]).map(spelled).sum::<i64>() - 1;
        Self { level, nodes, operands, saving }
    }
}

/// The op of `term`, if the body of an atom means just that by its name.
fn head(level: &Level, term: Value) -> Option<Family> {
    let family = Family::of(level.op(term)).filter(|_| !level.is_constant(term))?;
    let rank = |operand: usize| level.program.ty(level.operands(term)[operand]).rank();
    let fits = match (family, level.op(term)) {
        (Family::Scalar(_), _) => true,
        (_, Op::Reduce { axes, .. }) => axes.len() == 1 && axes[0] + 1 == rank(0),
        (_, Op::Layout(Layout::Broadcast { shape, axes })) => {
            axes.iter().copied().eq(0..shape.len().saturating_sub(1)) && !axes.is_empty()
        }
        (_, Op::Contract(contract)) => {
            let is_matmul = |&(i, j): &(usize, usize)| i + 1 == rank(0) && j == 0 && rank(1) == 2;
            contract.batch.is_empty()
                && contract.summed.len() == 1
                && is_matmul(&contract.summed[0])
        }
        _ => false,
    };
    fits.then_some(family)
}

fn number(level: &Level, term: Value) -> Option<String> {
    level.number(term).map(write_scalar)
}

/// The ops and numbers of `term` down to `depth`, with commuting operands in one order.
fn form(level: &Level, term: Value, depth: usize) -> String {
    let Some(family) = head(level, term).filter(|_| depth > 0) else {
        return number(level, term).map_or("_".into(), |number| format!("~{number}"));
    };
    let mut operands: Vec<_> =
        level.operands(term).iter().map(|&x| form(level, x, depth - 1)).collect();
    if is_unordered(family) {
        operands.sort();
    }
    format!("({} {})", family.name(), operands.join(" "))
}

/// The patterns that at least two places in the corpus have.
pub(super) fn recurring(terrain: &Terrain) -> Vec<Fragment> {
    let mut roots = BTreeMap::<_, Vec<_>>::new();
    for (at, level) in terrain.levels.iter().enumerate() {
        for root in level.roots() {
            // A broadcast gets its length from what it meets.
            if let Some(family) = head(level, root).filter(|&family| family != Family::Broadcast) {
                roots.entry(family.name()).or_default().push((at, root));
            }
        }
    }
    let mut fragments = vec![];
    for roots in roots.values() {
        let mut forms = BTreeMap::<_, Vec<_>>::new();
        for &(at, root) in roots {
            let level = &terrain.levels[at];
            forms.entry(form(level, root, FORM_DEPTH)).or_default().push((level, root));
        }
        let mut forms: Vec<_> = forms.into_values().collect();
        forms.sort_by_key(|terms| Reverse(terms.len()));
        forms.truncate(MOST_FORMS);
        let mut patterns = BTreeSet::new();
        for (at, first) in forms.iter().enumerate() {
            // The last term of a form is the likeliest to come from another program.
            for second in forms[at..].iter().filter_map(|terms| terms.last()) {
                patterns.extend(generalizations(first[0], *second));
            }
        }
        for pattern in patterns {
            let places = roots.iter().filter_map(|&(level, root)| {
                let mut found = Found::default();
                let is_found = found.matches(&terrain.levels[level], &pattern, root)
                    && found.operands.iter().flatten().all(|term| !found.nodes.contains(term));
                is_found.then(|| {
                    let operands = found.operands.into_iter().flatten().collect();
                    Place::new(terrain, level, found.nodes, operands)
                })
            });
            let places = places.collect();
            fragments.extend(Fragment::new(pattern, places, terrain));
        }
    }
    fragments
}

/// The anti-unifier of two terms, cut off at each depth until it stops growing or grows too large.
fn generalizations(a: (&Level, Value), b: (&Level, Value)) -> Vec<Pattern> {
    let mut patterns = vec![];
    for depth in 1..=MOST_DEPTH {
        let mut unifier = AntiUnifier { levels: [a.0, b.0], differences: vec![], parts: 0 };
        match unifier.pattern([a.1, b.1], depth) {
            Some(pattern) if patterns.last() == Some(&pattern) => break,
            None if unifier.parts > MOST_PARTS => break,
            pattern => patterns.extend(pattern),
        }
    }
    patterns
}

struct AntiUnifier<'a> {
    levels: [&'a Level; 2],
    /// The pair of terms that each variable stands for.
    differences: Vec<[Value; 2]>,
    parts: usize,
}

impl AntiUnifier<'_> {
    fn pattern(&mut self, terms: [Value; 2], depth: usize) -> Option<Pattern> {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            return None;
        }
        let levels = self.levels;
        if let [Some(a), Some(b)] = [0, 1].map(|i| number(levels[i], terms[i]))
            && a == b
        {
            return Some(Pattern::Word(a));
        }
        let heads = |terms: [Value; 2]| [0, 1].map(|i| head(levels[i], terms[i]));
        let [ours, theirs] = heads(terms);
        let is_open = depth > 0 && ours == theirs && !self.differences.contains(&terms);
        let Some(family) = ours.filter(|_| is_open) else {
            let at =
                self.differences.iter().position(|known| *known == terms).unwrap_or_else(|| {
                    self.differences.push(terms);
                    self.differences.len() - 1
                });
            return VARIABLES.get(at).map(|&name| Pattern::Variable(name.into()));
        };
        let [mut a, mut b] = [0, 1].map(|i| levels[i].operands(terms[i]).to_vec());
        if is_unordered(family) {
            // The later operand may be computed from the earlier, which must be met first.
            a.sort_by_key(|&x| (number(levels[0], x).is_some(), x));
            let alike = |x, y| {
                let [p, q] = heads([x, y]);
                usize::from(p == q) + usize::from(number(levels[0], x) == number(levels[1], y))
            };
            b.sort_by_key(|&y| (number(levels[1], y).is_some(), y));
            if alike(a[0], b[1]) + alike(a[1], b[0]) > alike(a[0], b[0]) + alike(a[1], b[1]) {
                b.swap(0, 1);
            }
        }
        let operands = a.into_iter().zip(b).map(|pair| self.pattern(pair.into(), depth - 1));
        Some(Pattern::op(family.name(), operands.collect::<Option<Vec<_>>>()?))
    }
}

/// In a body, `contract` is a `matmul`, whose operands keep their order.
fn is_unordered(family: Family) -> bool {
    family.commutes() && family != Family::Contract
}

/// A match in progress.
#[derive(Clone, Default)]
struct Found {
    nodes: Vec<Value>,
    operands: [Option<Value>; VARIABLES.len()],
}

impl Found {
    fn matches(&mut self, level: &Level, pattern: &Pattern, term: Value) -> bool {
        let (name, operands) = match pattern {
            Pattern::Word(word) => return number(level, term).as_ref() == Some(word),
            Pattern::Variable(name) => {
                let slots = VARIABLES.iter().zip(&mut self.operands);
                return slots
                    .filter(|slot| slot.0 == name)
                    .all(|slot| *slot.1.get_or_insert(term) == term);
            }
            Pattern::Op(name, operands) => (name, operands),
        };
        let Some(family) = head(level, term).filter(|own| own.name() == name) else { return false };
        if !self.nodes.contains(&term) {
            self.nodes.push(term);
        }
        let (args, count, bound) = (level.operands(term), self.nodes.len(), self.operands);
        operands.iter().zip(args).all(|(part, &arg)| self.matches(level, part, arg))
            || is_unordered(family) && {
                self.nodes.truncate(count);
                self.operands = bound;
                operands
                    .iter()
                    .zip(args.iter().rev())
                    .all(|(part, &arg)| self.matches(level, part, arg))
            }
    }
}

/// Whether every op of `pattern` works element by element.
pub(super) fn is_pointwise(pattern: &Pattern) -> bool {
    pattern.heads().into_iter().all(|head| matches!(family(head), Some(Family::Scalar(_))))
}
