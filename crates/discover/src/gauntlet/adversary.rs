//! Finds bindings of a law that the corpus lacks: its sites bent one way at a time, and generated
//! terms of every rank, layout and dtype. Only those that the guard accepts count, so the sizes
//! that it names are tried from both sides.

use tensure_ir::{DType, Program, Result, Value};
use tensure_laws::parts::SiteForm;
use tensure_laws::{Law, Match, generate};

use super::oracle::{Finding, Oracle, Runs, numbers_in};
use super::values::Style;
use crate::pattern::distinct;
use crate::site::{Opened, Site};
use crate::vary::{recast, resize, shrink, sizes, work};

/// The most work in a site that is run as it is or bent, and in a generated term.
const SITE_WORK: usize = 40_000;
const GENERATED_WORK: usize = 2_000;
/// So many sites are bent.
const BENT_SITES: usize = 2;
/// So many terms are generated, in at most so many attempts.
const GENERATED: usize = 120;
const ATTEMPTS: usize = 12_000;
/// The most terms without a right side that are kept.
const MOST_MISFITS: usize = 120;
/// The most matches of one term that are tried.
const MOST_MATCHES: usize = 3;
/// An axis that is longer than any that is generated.
const LONG: usize = 67;

/// One match of a law in one term, and how it fared.
pub(super) struct Example {
    /// Where the term came from.
    pub origin: String,
    pub left: Program,
    /// In [`Opened::new`] of `left`.
    pub matched: Match<Value>,
    pub finding: Finding,
}

pub(super) struct Adversary<'a> {
    oracle: Oracle,
    /// Each site that is small enough to run, or could be made so.
    sites: Vec<(&'a Site, Program)>,
    /// Generated terms that the last law matched, but that it gave no right side.
    pub misfits: Vec<Program>,
}

impl<'a> Adversary<'a> {
    pub fn new(law: &Law, sites: &'a [Site]) -> Result<Self> {
        let mut small = vec![];
        for site in sites {
            let opened = Opened::new(&site.program)?;
            let whole = opened.program(&opened.results[..1])?;
            // What the law asks of the sizes may not survive shrinking.
            let forms = [shrink(&whole, SITE_WORK), (work(&whole) <= SITE_WORK).then_some(whole)];
            let applies =
                |left: &Program| Opened::new(left).is_ok_and(|mut it| !it.rewrites(law).is_empty());
            small.extend(forms.into_iter().flatten().find(applies).map(|left| (site, left)));
        }
        Ok(Self { oracle: Oracle::new(law), sites: small, misfits: vec![] })
    }

    /// The corpus's own bindings, on the values that it is used to.
    pub fn at_home(&mut self, law: &Law) -> Result<Vec<Example>> {
        let (mut examples, runs) = (vec![], Runs { real: Style::USUAL, bitwise: Style::USUAL });
        for (site, left) in &self.sites {
            let origin = format!("a site in {}", site.member);
            examples.extend(examine(&mut self.oracle, law, left, &origin, runs)?);
        }
        Ok(examples)
    }

    /// The corpus's own bindings, on all values.
    pub fn at_sites(&mut self, law: &Law) -> Result<Vec<Example>> {
        let (mut examples, bitwise) = (vec![], Style::ODD.repeat(2));
        for (site, left) in &self.sites {
            // Without the terms around it, a variable may take any value.
            for left in distinct(bare(law, left)?) {
                let origin = format!("a site in {}", site.member);
                let runs = Runs { real: Style::REAL, bitwise: &bitwise };
                examples.extend(examine(&mut self.oracle, law, &left, &origin, runs)?);
            }
        }
        Ok(examples)
    }

    /// Other bindings. Each call finds new ones. `sites` are from [`Adversary::at_sites`].
    pub fn abroad(&mut self, law: &Law, sites: &[Example]) -> Result<Vec<Example>> {
        let mut examples = vec![];
        for site in sites.iter().take(BENT_SITES) {
            for (how, left) in bent(law, &site.left) {
                examples.extend(self.sample(law, &left, &format!("{}, {how}", site.origin))?);
            }
        }
        let goal = examples.len() + GENERATED;
        self.misfits.clear();
        for _ in 0..ATTEMPTS {
            let Some((terms, made)) = generate(&law.sites, &mut self.oracle.rng) else { continue };
            if law.matches(&terms, made[0]).is_empty() {
                continue;
            }
            let left = terms.finish(&made[..1]);
            if work(&left) <= GENERATED_WORK {
                let found = self.sample(law, &left, "a generated term")?;
                self.misfits.extend(
                    (found.is_empty() && self.misfits.len() < MOST_MISFITS).then_some(left),
                );
                examples.extend(found);
            }
            if examples.len() >= goal {
                break;
            }
        }
        let (edges, mut variants) = (edges(law), vec![]);
        let attempts = (0..ATTEMPTS).filter_map(|_| generate(&law.sites, &mut self.oracle.rng));
        for (terms, made) in attempts.take(if edges.is_empty() { 0 } else { GENERATED }) {
            variants.extend(stretched(&terms.finish(&made[..1]), &edges));
        }
        for (how, left) in variants {
            if let Some(left) = left.filter(|left| work(left) <= SITE_WORK) {
                examples.extend(self.sample(law, &left, &format!("a generated term, {how}"))?);
            }
        }
        Ok(examples)
    }

    /// Bindings that `law` has and `fenced` lacks: the rare ones that only a coincidence of sizes
    /// makes well typed.
    pub fn beyond(&mut self, law: &Law, fenced: &Law) -> Result<Vec<Example>> {
        let mut examples = vec![];
        for _ in 0..ATTEMPTS {
            let Some((mut terms, made)) = generate(&law.sites, &mut self.oracle.rng) else {
                continue;
            };
            let (inside, mut matches) =
                (fenced.matches(&terms, made[0]), law.matches(&terms, made[0]));
            matches.retain(|each| !inside.contains(each));
            let has_elements = terms.ty(made[0]).bytes() > Some(terms.dtype(made[0]).bytes());
            if has_elements && matches.iter().any(|each| law.right_side(&mut terms, each).is_some())
            {
                examples.extend(self.sample(law, &terms.finish(&made[..1]), "a generated term")?);
            }
            if examples.len() >= 8 * GENERATED
                || examples.last().is_some_and(|last: &Example| last.finding.standing.is_none())
            {
                break;
            }
        }
        Ok(examples)
    }

    /// Runs `left` on ordinary values, on odd ones, and on a few of the other styles.
    fn sample(&mut self, law: &Law, left: &Program, origin: &str) -> Result<Vec<Example>> {
        let mut other = |styles: &[Style]| styles[self.oracle.rng.usize(1..styles.len())];
        let real = [Style::Ordinary, other(Style::REAL), other(Style::REAL)];
        let bitwise = [Style::Edges, other(Style::ODD), other(Style::ODD)];
        examine(&mut self.oracle, law, left, origin, Runs { real: &real, bitwise: &bitwise })
    }
}

fn examine(
    oracle: &mut Oracle,
    law: &Law,
    left: &Program,
    origin: &str,
    runs: Runs,
) -> Result<Vec<Example>> {
    let (mut opened, mut examples) = (Opened::new(left)?, vec![]);
    for (matched, right) in opened.rewrites(law).into_iter().take(MOST_MATCHES) {
        let sides = opened.program(&[opened.results[0], right])?;
        if work(&sides) <= 8 * SITE_WORK {
            let finding = oracle.examine(&sides, runs)?;
            examples.push(Example { origin: origin.into(), left: left.clone(), matched, finding });
        }
    }
    Ok(examples)
}

/// For each match in `left`, just the matched ops, on parameters that are named as in the law.
fn bare(law: &Law, left: &Program) -> Result<Vec<Program>> {
    let opened = Opened::new(left)?;
    let cut = |matched: Match<Value>| {
        let terms = law.sites.iter().zip(matched.terms());
        let variables = terms.filter(|(site, _)| matches!(site.form, SiteForm::Term));
        opened.abstracted(&variables.map(|(site, term)| (&*site.name, term)).collect::<Vec<_>>())
    };
    law.matches(&opened.terms, opened.results[0]).into_iter().map(cut).collect()
}

/// The sizes at and beside those that the guard names, where generated terms seldom have them.
fn edges(law: &Law) -> Vec<usize> {
    let guard = law.statement.split_once(":when").map_or("", |(_, guard)| guard);
    let named = numbers_in::<usize>(guard).filter(|size| (2..=SITE_WORK).contains(size));
    distinct(named.flat_map(|size| [size - 1, size, size + 1]))
}

/// `left` with each of its sizes in turn changed to each of `new`.
fn stretched(left: &Program, new: &[usize]) -> Vec<(String, Option<Program>)> {
    let stretch = |(old, new): (usize, usize)| {
        let other = |size: usize| if new > LONG { size.min(1) } else { size };
        (
            format!("with an axis of {new}"),
            resize(left, |size| if size == old { new } else { other(size) }),
        )
    };
    sizes(left)
        .into_iter()
        .flat_map(|old| new.iter().map(move |&new| (old, new)))
        .map(stretch)
        .collect()
}

/// `left` with one thing changed, and what that is.
fn bent(law: &Law, left: &Program) -> Vec<(String, Program)> {
    let mut bent = vec![];
    for size in [2, 3] {
        bent.push((
            "with equal sizes".into(),
            resize(left, |old| if old > 1 { size } else { old }),
        ));
    }
    bent.extend(stretched(left, &distinct([1, 0, LONG].into_iter().chain(edges(law)))));
    let own = left.param_types().iter().map(|ty| ty.dtype).find(|&dtype| dtype != DType::Bool);
    for &dtype in DType::ALL.iter().filter(|&&dtype| Some(dtype) != own) {
        let least = resize(left, |size| size.min(2)).unwrap_or_else(|| left.clone());
        bent.push((
            format!("in {dtype}"),
            recast(&least, |old| if Some(old) == own { dtype } else { old }),
        ));
    }
    let made = bent.into_iter().filter_map(|(how, program)| Some((how, program?)));
    made.filter(|(_, program)| program != left && work(program) <= SITE_WORK).collect()
}
