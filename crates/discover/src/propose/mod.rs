//! Proposes right sides for one pattern. It sees the pattern and its sites, and no law but for
//! pricing, so it finds a law that was taken away just as it finds a new one.
//!
//! [`shadow`] enumerates by fingerprint, [`naturality`] places the views and folds, and [`probe`]
//! keeps what is cheaper and equal at some site.

mod naturality;
mod probe;
mod shadow;

pub(crate) use probe::Probe;
use rustc_hash::FxHashSet;
pub(crate) use shadow::equals;
use tensure_ir::Result;
use tensure_laws::Library;

use crate::Rules;
use crate::census::Subject;
use crate::gauntlet::{Bill, Candidate};
use crate::pattern::Pattern;

/// The most right sides that are built for one pattern, and that are proposed for it.
const MOST_BUILT: usize = 400;
const MOST_PROPOSED: usize = 2;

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

    let (mut seen, mut offers) = (FxHashSet::default(), vec![]);
    let distributed = naturality::distributed(left);
    for right in rights.iter().chain(&distributed) {
        let Some(offer) = probe.offer(right).filter(|offer| seen.insert(offer.terms.clone()))
        else {
            continue;
        };
        for &term in &offer.terms {
            let mut saving = probe.saving(term)?;
            // A term that is multiplied out pays only once its products are regrouped.
            if distributed.contains(right) && !saving.pays() && left.heads().contains(&"contract") {
                let [old, new] = probe
                    .programs(term)?
                    .map(|each| rules.optimize(&each, known, rules.policy(None)));
                let old = Bill::of(&old?.program);
                let time = Bill::of(&new?.program).saving(old).time / old.time.max(1.0);
                saving = Bill { time, ops: 0 };
            }
            if saving.pays() {
                offers.push((saving, right, offer.law.clone(), term.0));
            }
        }
    }
    offers.sort_by(|a, b| b.0.time.total_cmp(&a.0.time).then(b.0.ops.cmp(&a.0.ops)));

    let (mut chosen, mut stations) = (vec![], vec![]);
    for (_, right, law, station) in offers {
        if chosen.len() < MOST_PROPOSED
            && !chosen.contains(&right)
            && !stations.contains(&station)
            && probe.agrees(&law, station)?
        {
            chosen.push(right);
            stations.push(station);
        }
    }
    Ok(chosen.into_iter().map(|right| probe.draft(right)).collect())
}
