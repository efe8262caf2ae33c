//! Grows the vocabulary: finds what recurs in a corpus, drafts an atom for it, and keeps the atoms
//! that pass the gauntlet. What comes out is a law file.
//!
//! [`fragment`] finds the patterns by anti-unification. [`handler`], [`axioms`] and [`induce`] each
//! give a pattern a meaning of their kind, and [`judge`] takes a draft through the stages.

mod axioms;
mod fragment;
mod handler;
mod induce;
mod judge;

use rustc_hash::FxHashSet;
use serde::Serialize;
use tensure_ir::Result;
use tensure_laws::AtomKind;

use self::fragment::{Covered, Fragment, VARIABLES};
use self::judge::Mint;
use crate::pattern::Pattern;
use crate::{Corpus, Fall, Gauntlet, Progress, Rules, Verdict};

/// For each atom that is asked for, so many patterns are looked at and so many drafts judged.
const LOOKED_AT: usize = 24;
const JUDGED: usize = 3;

/// What to mint.
#[derive(Clone, Debug)]
pub struct Order {
    pub kinds: Vec<AtomKind>,
    /// The most atoms of each kind, and of each handler.
    pub most: usize,
    /// The most error in an induced atom.
    pub error: f64,
}

/// A draft, and what the gauntlet made of it.
#[derive(Clone, Debug, Serialize)]
pub struct Minted {
    pub name: String,
    pub kind: &'static str,
    /// What it stands for in the corpus.
    pub pattern: String,
    pub sites: usize,
    /// How many fewer ops and numbers spell the corpus and the atom than spelled the corpus.
    pub saved: i64,
    /// The verdict on each law that was drafted with it.
    pub laws: Vec<Verdict>,
    pub fell: Option<Fall>,
    /// The atom and the laws that it keeps, as in a law file.
    pub record: String,
}

/// What a pattern's atom would be. `@` stands for its name.
struct Draft {
    summary: String,
    /// The end of its `(atom …)` form, but for the `:laws` of an algebraic atom.
    meaning: String,
    laws: Vec<DraftLaw>,
}

struct DraftLaw {
    /// The end of its name.
    suffix: &'static str,
    summary: &'static str,
    /// The sides, and any guard.
    statement: String,
    error: Option<f64>,
    /// Whether the gauntlet may add a guard. It then gives up early on a law that does not pay.
    is_draft: bool,
}

type Drafter<'a> = &'a dyn Fn(&Fragment) -> Option<Draft>;

/// Every draft that was judged, in order.
pub fn mint(
    corpus: &Corpus,
    rules: &Rules,
    order: &Order,
    step: &mut dyn FnMut(Progress),
) -> Result<Vec<Minted>> {
    let gauntlet = Gauntlet::new(rules, corpus)?;
    let (fragments, products) =
        (fragment::recurring(&gauntlet.terrain), handler::products(&gauntlet.terrain));
    let having = |accept: fn(&Fragment) -> bool| fragments.iter().filter(|f| accept(f)).collect();
    // A definition says least, so it gets only the patterns that no other exact atom has.
    let streams: [(AtomKind, Vec<&Fragment>, Drafter); 6] = [
        (AtomKind::Induced, having(induce::suits), &|f| induce::draft(f, order.error)),
        (AtomKind::Handled, having(handler::is_elementwise), &handler::elementwise),
        (AtomKind::Handled, having(handler::is_fold), &handler::fold),
        (AtomKind::Handled, products.iter().collect(), &handler::contraction),
        (AtomKind::Algebraic, having(axioms::suits), &axioms::draft),
        (AtomKind::Definitional, having(|f| f.pattern.size() > 1), &definition),
    ];
    let (mut mint, mut minted, mut taken) = (Mint::new(gauntlet), vec![], FxHashSet::default());
    for (kind, mut open, drafter) in streams.into_iter().filter(|s| order.kinds.contains(&s.0)) {
        let (mut covered, mut admitted, mut judged) = (Covered::default(), 0, 0);
        let phase = format!("{} atoms", kind.name());
        open.retain(|f| kind != AtomKind::Definitional || !taken.contains(&f.pattern));
        for _ in 0..order.most.saturating_mul(LOOKED_AT) {
            let best = (0..open.len()).rev().max_by_key(|&at| open[at].saving(&covered));
            let is_done = admitted == order.most || judged == order.most.saturating_mul(JUDGED);
            let Some(fragment) = best.filter(|_| !is_done).map(|at| open.remove(at)) else { break };
            step(Progress { phase: &phase, done: admitted, total: order.most });
            let saved = fragment.saving(&covered);
            // An approximation saves time, and need not save words.
            let is_worthwhile = saved > 0 || kind == AtomKind::Induced;
            let Some(draft) = is_worthwhile.then(|| drafter(fragment)).flatten() else { continue };
            let is_known = mint.knows(&draft);
            if !is_known {
                minted.push(mint.judge(kind, fragment, &draft, saved)?);
                judged += 1;
            }
            if is_known || minted.last().is_some_and(|last| last.fell.is_none()) {
                admitted += usize::from(!is_known);
                fragment.cover(&mut covered);
                taken.extend((kind != AtomKind::Induced).then_some(&fragment.pattern));
            }
        }
    }
    Ok(minted)
}

/// The admitted atoms and their laws, as a law file.
pub fn law_file(minted: &[Minted]) -> String {
    let mut text = String::from(
        "; Minted by `tensure mint`. Its laws are tested, and not proved.\n(version 1)\n\n\
         (structure minted \"Laws of atoms that were found in a corpus.\")\n",
    );
    for Minted { sites, saved, record, .. } in minted.iter().filter(|atom| atom.fell.is_none()) {
        text += &format!("\n; {sites} sites; {saved} ops and numbers saved\n{record}\n");
    }
    text
}

fn definition(fragment: &Fragment) -> Option<Draft> {
    let (summary, meaning) = ("A term that recurs.".into(), format!(":means {}", fragment.pattern));
    Some(Draft { summary, meaning, laws: vec![] })
}

impl Fragment {
    /// A use of its atom on the pattern's variables.
    fn call(&self) -> Pattern {
        let variables = VARIABLES[..self.arity()].iter();
        Pattern::op("@", variables.map(|&name| Pattern::Variable(name.into())))
    }
}
