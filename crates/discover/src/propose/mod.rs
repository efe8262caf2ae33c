//! Proposes right sides for one pattern. It sees the pattern and its sites, and no law but for
//! pricing, so it finds a law that was taken away just as it finds a new one.
//!
//! [`shadow`] enumerates by fingerprint, [`naturality`] places the views and folds, and [`probe`]
//! keeps what is cheaper and equal at some site.

mod naturality;
mod probe;
mod shadow;

pub(crate) use probe::Probe;
pub(crate) use shadow::equals;
use tensure_ir::{Result, Value};
use tensure_laws::{Law, Library};

use self::probe::Offer;
use crate::Rules;
use crate::census::Subject;
use crate::gauntlet::{Bill, Candidate};
use crate::pattern::Pattern;

/// The most right sides that are built for one pattern, and that are proposed for it.
const MOST_BUILT: usize = 400;
const MOST_PROPOSED: usize = 2;
/// The most spellings of one right side that are compared.
const MOST_SPELLINGS: usize = 8;

/// The drafts that save most, the best first.
pub(crate) fn propose(subject: &Subject, rules: &Rules, known: &Library) -> Result<Vec<Candidate>> {
    let (left, mut probe) = (&subject.pattern, Probe::new(subject)?);
    let shadows = shadow::equals(left, &subject.domains);
    let mut rights: Vec<_> =
        shadows.iter().flat_map(|shadow| naturality::forms(left, shadow)).collect();
    let own = left.sorted();
    rights.retain(|right| right.sorted() != own);
    rights.sort_by_cached_key(Pattern::size);
    rights.truncate(MOST_BUILT);

    // Right sides that give the same terms at the sites are one idea, in several spellings.
    let (mut ideas, grown) = (Vec::<Idea>::new(), naturality::distributed(left));
    for right in rights.iter().chain(&grown) {
        let Some(Offer { law, terms }) = probe.offer(right) else { continue };
        match ideas.iter_mut().find(|idea| idea.terms == terms) {
            Some(idea) => idea.spellings.push((right, law)),
            None => ideas.push(Idea { terms, spellings: vec![(right, law)] }),
        }
    }
    let mut offers = vec![];
    for (idea, &term) in
        ideas.iter().flat_map(|idea| idea.terms.iter().map(move |term| (idea, term)))
    {
        let mut saving = probe.saving(term)?;
        // A term that is multiplied out pays only once its products are regrouped.
        if grown.contains(idea.spellings[0].0)
            && !saving.pays()
            && left.heads().contains(&"contract")
        {
            let [old, new] =
                probe.programs(term)?.map(|each| rules.optimize(&each, known, rules.policy(None)));
            let old = Bill::of(&old?.program);
            saving =
                Bill { time: Bill::of(&new?.program).saving(old).time / old.time.max(1.0), ops: 0 };
        }
        offers.extend(saving.pays().then_some((saving, idea, term.0)));
    }
    offers.sort_by(|a, b| b.0.time.total_cmp(&a.0.time).then(b.0.ops.cmp(&a.0.ops)));

    // Each site gets the best idea that holds there.
    let (mut chosen, mut served) = (Vec::<&Idea>::new(), vec![]);
    for (_, idea, station) in offers {
        let is_chosen = chosen.iter().any(|each| each.terms == idea.terms);
        if !served.contains(&station)
            && (is_chosen || chosen.len() < MOST_PROPOSED)
            && probe.agrees(&idea.spellings[0].1, station)?
        {
            chosen.extend((!is_chosen).then_some(idea));
            served.push(station);
        }
    }
    chosen.into_iter().map(|idea| Ok(probe.draft(idea.most_general()?))).collect()
}

struct Idea<'a> {
    terms: Vec<(usize, Value)>,
    /// The smallest first.
    spellings: Vec<(&'a Pattern, Law)>,
}

impl Idea<'_> {
    /// A view or a fold that does nothing at the sites may be just what other bindings need.
    fn most_general(&self) -> Result<&Pattern> {
        let mut best = (i32::MIN, self.spellings[0].0);
        for (right, law) in
            self.spellings.iter().take(MOST_SPELLINGS).filter(|_| self.spellings.len() > 1)
        {
            let breadth = Probe::breadth(law)?;
            if breadth > best.0 {
                best = (breadth, right);
            }
        }
        Ok(best.1)
    }
}
