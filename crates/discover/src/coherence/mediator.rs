//! The law that a diverging pair lacks. As in Knuth–Bendix completion, it equates the smallest
//! forms that the two sides reach, less what they share, from the larger to the smaller.

use rustc_hash::{FxHashMap, FxHashSet};
use tensure_ir::{Builder, Program, Result, Value};
use tensure_laws::parts::Family;
use tensure_laws::{Arithmetic, Law, Library, Proof, screen_law};

use super::in_parallel;
use super::pairs::{BUDGET, Pair};
use crate::derive::{joins, opened};

#[derive(Clone, Debug)]
pub struct Mediator {
    /// `LEFT => RIGHT`, and a guard on the dtype if the arithmetic calls for one.
    pub statement: String,
    pub arithmetic: Arithmetic,
    pub status: Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It joins the pair and passes short trials. A file that states it gets the full ones.
    Holds,
    /// It joins the pair, but is false of other terms, or could not be tried.
    NeedsGuard,
    /// The sides differ in axes that a law cannot spell.
    Unstatable,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::NeedsGuard => "needs-guard",
            Self::Unstatable => "unstatable",
        }
    }
}

impl Mediator {
    /// Its row in a law file.
    pub fn record(&self, name: &str) -> String {
        format!("(law {name} {} \"Joins a critical pair.\" {})", self.arithmetic, self.statement)
    }

    fn law(&self) -> Option<Law> {
        let text = format!("(version 1) {}", self.record("||"));
        Library::default().extended(&text, "mediator").ok()?.laws().first().cloned()
    }
}

/// The mediator of the two results of `reducts`, which `laws` do not join. It is not yet tried.
pub(super) fn propose(
    reducts: &Program,
    laws: &[&Law],
    arithmetic: Arithmetic,
) -> Result<Mediator> {
    let (mut proof, sides) = opened(reducts)?;
    proof.join(&sides, &sides, laws, BUDGET);
    let mut smallest = smallest(&mut proof, &sides)?;
    smallest.sort_by_key(|side| std::cmp::Reverse(side.0));
    let terms = proof.terms();
    let whole = [smallest[0].1, smallest[1].1];
    let [large, small] = differing(terms, whole);
    let guard = match arithmetic {
        Arithmetic::Exact => "",
        Arithmetic::Reorder => " :when (is result f32 f64 integer)",
        Arithmetic::Real | Arithmetic::Bounded => " :when (is result float)",
    };
    let mediator = |[left, right]: [Value; 2], status| {
        let statement = equation(terms, left, right) + guard;
        Mediator { statement, arithmetic, status }
    };
    for sides in [[large, small], [small, large], whole] {
        let mediator = mediator(sides, Status::NeedsGuard);
        if let Some(law) = mediator.law()
            && joins(reducts, &[&[&law], laws].concat(), BUDGET)?
        {
            return Ok(mediator);
        }
    }
    Ok(mediator([large, small], Status::Unstatable))
}

/// Puts each distinct mediator that joins its pair through short trials.
pub(super) fn try_all(pairs: &mut [Pair]) -> Result<()> {
    let divergences = pairs.iter_mut().filter_map(|pair| pair.divergence.as_mut());
    let mut mediators: Vec<_> = divergences.map(|divergence| &mut divergence.mediator).collect();
    mediators.retain(|mediator| mediator.status == Status::NeedsGuard);
    mediators.sort_by_key(|mediator| mediator.record(""));
    let mut groups: Vec<_> = mediators.chunk_by_mut(|a, b| a.record("") == b.record("")).collect();
    let passes = |law: Law| screen_law(&law).is_ok();
    let verdicts = in_parallel(&groups, |group| Ok(group[0].law().is_some_and(passes)))?;
    for (group, _) in groups.iter_mut().zip(verdicts).filter(|(_, holds)| *holds) {
        group.iter_mut().for_each(|mediator| mediator.status = Status::Holds);
    }
    Ok(())
}

/// For each of `sides`, the equal term with the fewest ops, after that count.
fn smallest(proof: &mut Proof, sides: &[Value]) -> Result<Vec<(usize, Value)>> {
    let members: Vec<_> =
        proof.below(sides).into_iter().flat_map(|class| proof.class(class).to_vec()).collect();
    let (mut best, mut has_changed) = (FxHashMap::<Value, (usize, Value)>::default(), true);
    while std::mem::take(&mut has_changed) {
        for &member in &members {
            let (node, class) = (proof.terms().producer(member).clone(), proof.class(member)[0]);
            let args = node.args.iter().map(|&arg| best.get(&proof.class(arg)[0]).copied());
            let Some((sizes, args)) = args.collect::<Option<(Vec<_>, Vec<_>)>>() else { continue };
            let size = sizes.into_iter().fold(1, usize::saturating_add);
            if best.get(&class).is_none_or(|known| size < known.0) {
                let term = if args.is_empty() {
                    member
                } else {
                    proof.terms_mut().apply(node.op, &args)?
                };
                best.insert(class, (size, term));
                has_changed = true;
            }
        }
    }
    Ok(sides.iter().map(|&side| best[&proof.class(side)[0]]).collect())
}

/// Two terms without the ops above the one place in which they differ.
fn differing(terms: &Builder, mut sides: [Value; 2]) -> [Value; 2] {
    loop {
        let [a, b] = sides.map(|side| terms.producer(side));
        let unlike: Vec<_> = a.args.iter().zip(&b.args).filter(|(x, y)| x != y).collect();
        match unlike[..] {
            [(&x, &y)]
                if a.op == b.op && a.args.len() == b.args.len() && terms.ty(x) == terms.ty(y) =>
            {
                sides = [x, y];
            }
            _ => return sides,
        }
    }
}

/// `left => right`, with a variable for each part that both have. A part that holds another
/// variable is spelled out, since the law must know how the two are related.
fn equation(terms: &Builder, left: Value, right: Value) -> String {
    let shared = parts(terms, left).intersection(&parts(terms, right)).copied().collect();
    let mut writer = Writer { terms, shared, variables: vec![] };
    loop {
        let text = format!("{} => {}", writer.side(left), writer.side(right));
        let variables = std::mem::take(&mut writer.variables);
        let holds_another = |&&term: &&Value| {
            let own = parts(terms, term);
            variables.iter().any(|other| *other != term && own.contains(other))
        };
        if !variables.iter().find(holds_another).is_some_and(|term| writer.shared.remove(term)) {
            return text;
        }
    }
}

fn parts(terms: &Builder, term: Value) -> FxHashSet<Value> {
    let (mut pending, mut parts) = (vec![term], FxHashSet::default());
    while let Some(term) = pending.pop() {
        if parts.insert(term) {
            pending.extend(&terms.producer(term).args);
        }
    }
    parts
}

/// Writes terms as the sides of a law. They are a few ops deep.
struct Writer<'a> {
    terms: &'a Builder,
    /// The parts of both sides, which become variables.
    shared: FxHashSet<Value>,
    variables: Vec<Value>,
}

impl Writer<'_> {
    fn side(&mut self, term: Value) -> String {
        if let Some(number) = self.terms.as_uniform(term) {
            return tensure_syntax::write_scalar(number);
        }
        let node = self.terms.producer(term);
        if let Some(family) = Family::of(&node.op).filter(|_| !self.shared.contains(&term)) {
            let operands: Vec<_> = node.args.iter().map(|&arg| self.side(arg)).collect();
            return format!("({} {})", family.name(), operands.join(" "));
        }
        if !self.variables.contains(&term) {
            self.variables.push(term);
        }
        let at = self.variables.iter().take_while(|&&known| known != term).count();
        ('a'..='z').nth(at).map_or_else(|| format!("x{at}"), String::from)
    }
}
