//! Synthesizes a guard: a few conditions that every counterexample breaks, that the corpus meets,
//! and that give up as few true bindings as they can.

use tensure_ir::{Node, Program, Result};
use tensure_laws::parts::{Family, SiteForm};
use tensure_laws::{Arithmetic, Law};

use super::Candidate;
use super::adversary::Example;
use crate::pattern::distinct;
use crate::site::Opened;
use crate::vary::sizes;

/// The most conditions on axes and sizes in one guard.
const MOST_CONDITIONS: usize = 5;
/// To give up a site is as bad as to give up so many other true bindings.
const SITE_WORTH: usize = 25;
/// A fence is drawn only from so many bindings whose axes all have several elements.
const LEAST_PLAIN: usize = 10;
/// Dtypes are given up by these groups.
const GROUPS: [&str; 7] =
    ["f64", "f32", "f16 bf16", "f8e4m3fn f8e5m2", "signed", "unsigned", "bool"];

#[derive(Clone, PartialEq)]
enum Atom {
    /// The dtype of this subject is outside this group.
    Outside(String, usize),
    Condition(String),
}

/// The guards, as text, that together say all of `atoms`.
fn spell(atoms: &[Atom]) -> Vec<String> {
    let spell = |atom: &Atom| match atom {
        Atom::Condition(text) => text.clone(),
        Atom::Outside(subject, _) => {
            let left = (0..GROUPS.len())
                .filter(|&at| !atoms.contains(&Atom::Outside(subject.clone(), at)));
            let classes = left.map(|at| GROUPS[at]).collect::<Vec<_>>().join(" ");
            let classes =
                classes.replace(&GROUPS[..4].join(" "), "float").replace("f64 f32", "f32 f64");
            format!("(is {subject} {})", classes.replace("signed unsigned", "integer"))
        }
    };
    distinct(atoms.iter().map(spell))
}

/// The examples that a guard must tell apart.
struct Sample<'a> {
    example: &'a Example,
    opened: Opened,
    is_site: bool,
    holds: bool,
}

impl Sample<'_> {
    fn is_accepted(&self, guarded: &Law) -> bool {
        guarded.matches(&self.opened.terms, self.opened.results[0]).contains(&self.example.matched)
    }
}

/// An atom, and whether it accepts each sample.
type Column = (Atom, Vec<bool>);

/// Guards under which `candidate` holds in `arithmetic` on all these examples, and that keep one
/// of the `sites` if there are any.
pub(super) fn synthesize(
    candidate: &Candidate,
    arithmetic: Arithmetic,
    sites: &[Example],
    others: &[Example],
) -> Result<Option<Vec<String>>> {
    let mut samples = vec![];
    for (position, example) in sites.iter().chain(others).enumerate() {
        let (is_site, holds) = (position < sites.len(), example.finding.holds(arithmetic));
        if example.finding.is_tested || !holds {
            samples.push(Sample { example, opened: Opened::new(&example.left)?, is_site, holds });
        }
    }
    let (law, mut columns) = (candidate.law(arithmetic)?, vec![]);
    let has_sites = samples.iter().any(|sample| sample.is_site);
    let anchors: Vec<_> = (0..samples.len())
        .filter(|&at| samples[at].holds && samples[at].is_site == has_sites)
        .collect();
    // Most guards are on dtypes alone, and those are few.
    for atoms in [dtype_atoms(&law), axis_atoms(&law)] {
        for atom in atoms {
            let guarded = candidate.guarded(&spell(std::slice::from_ref(&atom))).law(arithmetic)?;
            if anchors.iter().any(|&at| samples[at].is_accepted(&guarded)) {
                columns.push((
                    atom,
                    samples.iter().map(|sample| sample.is_accepted(&guarded)).collect(),
                ));
            }
        }
        if let Some(atoms) = cover(&columns, &samples, &anchors) {
            return Ok(Some(spell(&atoms)));
        }
    }
    Ok(None)
}

/// Chooses greedily, and then drops what later choices made needless.
fn cover(columns: &[Column], samples: &[Sample], anchors: &[usize]) -> Option<Vec<Atom>> {
    let accepted = |chosen: &[&Column]| -> Vec<usize> {
        (0..samples.len()).filter(|&at| chosen.iter().all(|column| column.1[at])).collect()
    };
    let is_sound = |chosen: &[&Column]| accepted(chosen).into_iter().all(|at| samples[at].holds);
    let mut chosen = vec![];
    while !is_sound(&chosen) {
        let open = accepted(&chosen);
        let merit = |(_, accepts): &Column| {
            let (mut refuted, mut lost) = (0.0, 4.0);
            for sample in open.iter().filter(|&&at| !accepts[at]).map(|&at| &samples[at]) {
                refuted += f64::from(u8::from(!sample.holds));
                lost += (usize::from(sample.holds) * if sample.is_site { SITE_WORTH } else { 1 })
                    as f64;
            }
            let is_anchored = anchors.iter().any(|at| accepts[*at] && open.contains(at));
            (is_anchored && refuted > 0.0).then_some(refuted / lost)
        };
        let rated = columns.iter().rev().filter_map(|column| Some((merit(column)?, column)));
        chosen.push(rated.max_by(|a, b| a.0.total_cmp(&b.0))?.1);
    }
    for at in (0..chosen.len()).rev() {
        let fewer = [&chosen[..at], &chosen[at + 1..]].concat();
        if is_sound(&fewer) {
            chosen = fewer;
        }
    }
    // A guard on a dtype names only those on which the law was seen to hold.
    let subject = |column: &Column| {
        if let Atom::Outside(subject, _) = &column.0 { Some(subject.clone()) } else { None }
    };
    let (limited, kept): (Vec<_>, _) =
        (chosen.iter().filter_map(|&column| subject(column)).collect(), accepted(&chosen));
    let is_idle = |column: &&Column| {
        subject(column).is_some_and(|own| limited.contains(&own))
            && kept.iter().all(|&at| column.1[at])
    };
    chosen.extend(columns.iter().filter(is_idle));
    let conditions = chosen.iter().filter(|column| matches!(column.0, Atom::Condition(_)));
    (conditions.count() <= MOST_CONDITIONS)
        .then(|| chosen.into_iter().map(|column| column.0.clone()).collect())
}

/// Conditions on axes that say outright what only the types of `candidate` say so far. They keep
/// every site, and give up only bindings that an axis of one element or none lets through, or a
/// slice or a pad that changes no size.
pub(super) fn fence(
    candidate: &Candidate,
    examples: [&[Example]; 2],
    misfits: &[Program],
) -> Result<Vec<String>> {
    let [sites, others] = examples;
    let is_plain = |Example { left, .. }: &&Example| {
        let is_whole = |node: &Node| {
            matches!(Family::of(&node.op), Some(Family::Slice | Family::Pad))
                && left.ty(node.args[0]) == left.ty(node.result())
        };
        sizes(left).iter().all(|&size| size > 1) && !left.nodes().iter().any(is_whole)
    };
    let plain: Vec<_> =
        others.iter().filter(is_plain).filter(|each| each.finding.standing.is_some()).collect();
    if plain.len() < LEAST_PLAIN || misfits.is_empty() {
        return Ok(vec![]);
    }
    let sample = |example| {
        Ok(Sample { example, opened: Opened::new(&example.left)?, is_site: false, holds: true })
    };
    let kept = sites.iter().chain(plain).map(sample).collect::<Result<Vec<_>>>()?;
    let mut open = misfits.iter().map(Opened::new).collect::<Result<Vec<_>>>()?;
    let mut fence = vec![];
    for atom in axis_atoms(&candidate.law(candidate.arithmetic)?) {
        let guards = spell(&[atom]);
        if open.is_empty()
            || !guards
                .iter()
                .all(|guard| guard.starts_with("(within") || guard.starts_with("(apart"))
        {
            continue;
        }
        let (guarded, count) = (candidate.guarded(&guards).law(candidate.arithmetic)?, open.len());
        if kept.iter().all(|sample| sample.is_accepted(&guarded)) {
            open.retain(|misfit| !guarded.matches(&misfit.terms, misfit.results[0]).is_empty());
            fence.extend(guards.into_iter().filter(|_| open.len() < count));
        }
    }
    Ok(fence)
}

/// The law's variables, and then its ops that a guard can name, each with its family.
fn subjects(law: &Law) -> Vec<(&str, Option<Family>)> {
    let firsts = || law.sites.iter().filter(|site| site.repeats.is_none());
    let alone =
        firsts().filter(|site| firsts().filter(|other| other.name == site.name).count() == 1);
    let alone = alone.filter(|site| tensure_syntax::reader::is_name(&site.name));
    let mut subjects: Vec<_> = alone
        .filter_map(|site| match &site.form {
            SiteForm::Term => Some((&*site.name, None)),
            SiteForm::Op { families, .. } => Some((&*site.name, Some(*families.first()?))),
            SiteForm::Number(_) => None,
        })
        .collect();
    subjects.sort_by_key(|subject| subject.1.is_some());
    subjects
}

fn dtype_atoms(law: &Law) -> Vec<Atom> {
    use tensure_ir::op::Elementwise::Compare;
    let converts = |family: &Family| matches!(family, Family::Cast | Family::Scalar(Compare(_)));
    let is_mixed = law.sites.iter().any(
        |site| matches!(&site.form, SiteForm::Op { families, .. } if families.iter().any(converts)),
    );
    let others = subjects(law)
        .into_iter()
        .filter(|(_, family)| is_mixed && family.is_none_or(|f| f == Family::Cast));
    let names = ["result"].into_iter().chain(others.map(|subject| subject.0));
    let atoms = names
        .flat_map(|name| (0..GROUPS.len()).map(move |group| Atom::Outside(name.into(), group)));
    let casts = subjects(law).into_iter().filter(|subject| subject.1 == Some(Family::Cast));
    let holds = casts.flat_map(|(cast, _)| {
        let inner = subjects(law).into_iter().filter(move |subject| subject.0 != cast);
        inner.map(move |(inner, _)| Atom::Condition(format!("(holds {cast} {inner})")))
    });
    atoms.chain(holds).collect()
}

fn axis_atoms(law: &Law) -> Vec<Atom> {
    let mut subjects = subjects(law);
    subjects.retain(|(_, family)| {
        !matches!(family, Some(Family::Scalar(_) | Family::Cast | Family::Transpose))
    });
    let moves = |family| matches!(family, Some(Family::Slice | Family::Pad));
    let mut atoms = vec![];
    for (position, &(a, family)) in subjects.iter().enumerate().rev() {
        for (other, &(b, kin)) in
            subjects.iter().enumerate().filter(|(other, _)| *other != position)
        {
            atoms.push(format!("(within {a} {b})"));
            atoms.extend((other < position).then(|| format!("(apart {a} {b})")));
            if other < position && family.is_some() && kin.is_some() {
                atoms.push(format!("(>= (size {a} {b}) 1)"));
            }
            if moves(family) && moves(kin) {
                atoms.push(format!("(= (start {a}) (length {b}))"));
                atoms.extend(["start", "step"].map(|of| format!("(= ({of} {a}) ({of} {b}))")));
            }
        }
        atoms.extend(family.is_none().then(|| format!("(fits {a})")));
        atoms.extend([">=", "="].map(|relation| format!("({relation} (size {a}) 1)")));
        if moves(family) {
            atoms.extend([format!("(= (start {a}) 0)"), format!("(= (step {a}) 1)")]);
        }
    }
    atoms.into_iter().map(Atom::Condition).collect()
}
