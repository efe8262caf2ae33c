//! A quick look at right sides for one pattern, at its sites: whether one is well typed there, what
//! it would save, and whether it has the left side's values. It decides only what is worth judging.

use fastrand::Rng;
use sha2::{Digest, Sha256};
use tensure_ir::{Program, Result, Value};
use tensure_laws::parts::Family;
use tensure_laws::{Arithmetic, Law, Library, generate};

use crate::census::Subject;
use crate::gauntlet::{Bill, Candidate, Oracle, Style};
use crate::pattern::{Pattern, distinct, family};
use crate::site::Opened;
use crate::vary::{shrink, work};

/// The most work in a site that is run.
const WORK: usize = 20_000;
/// How many terms are generated to see how general a right side is, and in how many attempts.
const GENERATED: usize = 24;
const ATTEMPTS: usize = 400;
/// One of these in place of another elementwise op is never dearer.
const CHEAP: [&str; 8] = ["neg", "abs", "add", "sub", "mul", "max", "min", "where"];

pub(crate) struct Probe {
    pub left: Pattern,
    stations: Vec<Station>,
}

/// One site, ready to be priced and to be run.
struct Station {
    priced: Opened,
    bill: Bill,
    program: Program,
    small: Option<Option<Opened>>,
}

/// A right side that is well typed at some site.
pub(crate) struct Offer {
    pub law: Law,
    /// Each site where it is, with the term there.
    pub terms: Vec<(usize, Value)>,
}

impl Probe {
    pub fn new(subject: &Subject) -> Result<Self> {
        let mut stations = vec![];
        for site in &subject.sites {
            let priced = site.priced()?;
            let (bill, program) = (Bill::of(&priced), site.program.clone());
            stations.push(Station { priced: Opened::new(&priced)?, bill, program, small: None });
        }
        Ok(Self { left: subject.pattern.clone(), stations })
    }

    /// The draft of the law that rewrites the pattern to `right`. Its name comes from its statement.
    pub fn draft(&self, right: &Pattern) -> Candidate {
        let statement = self.left.statement(right);
        let names = |side: &Pattern| {
            let families = side.parts().into_iter().rev().filter_map(|part| family(part.head()?));
            families.map(Family::name).collect::<Vec<_>>()
        };
        let digest = format!("{:x}", Sha256::digest(&statement));
        let new: Vec<_> = right
            .parts()
            .into_iter()
            .filter(|part| !self.left.parts().contains(part))
            .filter_map(Pattern::head)
            .collect();
        let is_scalar = |head: &str| matches!(family(head), Some(Family::Scalar(_)));
        let is_view = |part: &Pattern| {
            let kind = part.head().and_then(family).filter(|_| *part != self.left);
            matches!(kind, Some(Family::Transpose | Family::Reverse | Family::Pad))
        };
        Candidate {
            name: format!("{}-{}", distinct(names(&self.left)).join("-"), &digest[..6]),
            summary: match names(right).join(", ") {
                none if none.is_empty() => format!("No op for {}.", names(&self.left).join(", ")),
                ops => format!("Only {ops} for {}.", names(&self.left).join(", ")),
            },
            statement,
            arithmetic: Arithmetic::Real,
            simplifies: match (&new[..], self.left.head()) {
                ([] | ["shaped"], _) => true,
                (&[head], Some(top)) if is_scalar(head) => {
                    is_scalar(top) && (CHEAP.contains(&head) || head == top)
                }
                // The same op, without the views below it.
                (&[head], Some(top)) => {
                    head == top
                        && self.left.size()
                            == self.left.parts().iter().filter(|part| is_view(part)).count() + 1
                }
                _ => false,
            },
            is_draft: true,
        }
    }

    /// Nothing if `right` is no right side for the pattern, or changes nothing at any site.
    pub fn offer(&mut self, right: &Pattern) -> Option<Offer> {
        let text = format!("(version 1) (law offer real \"\" {})", self.left.statement(right));
        let law = Library::default().extended(&text, "offer").ok()?.laws().first()?.clone();
        let mut terms = vec![];
        for (position, Station { priced, .. }) in self.stations.iter_mut().enumerate() {
            let rights = priced.rewrites(&law).into_iter().map(|(_, right)| right);
            terms.extend(
                distinct(rights)
                    .into_iter()
                    .filter(|&right| right != priced.results[0])
                    .map(|right| (position, right)),
            );
        }
        (!terms.is_empty()).then_some(Offer { law, terms })
    }

    /// The site as it is, and with `term` in place of the pattern.
    pub fn programs(&self, (station, term): (usize, Value)) -> Result<[Program; 2]> {
        let priced = &self.stations[station].priced;
        let replaced = [&[term], &priced.results[1..]].concat();
        Ok([priced.program(&priced.results)?, priced.program(&replaced)?])
    }

    /// What `term` saves at its site. The time is a share of the site's.
    pub fn saving(&self, (station, term): (usize, Value)) -> Result<Bill> {
        let Station { priced, bill, .. } = &self.stations[station];
        let saving =
            Bill::of(&priced.program(&[&[term], &priced.results[1..]].concat())?).saving(*bill);
        Ok(Bill { time: saving.time / bill.time.max(1.0), ..saving })
    }

    /// On how many more of some generated terms `law` holds than it fails.
    pub fn breadth(law: &Law) -> Result<i32> {
        let (mut rng, mut oracle) = (Rng::with_seed(9), Oracle::new(law));
        let generated = (0..ATTEMPTS).filter_map(|_| generate(&law.sites, &mut rng));
        let lefts = generated
            .map(|(terms, made)| terms.finish(&made[..1]))
            .filter(|left| work(left) <= WORK / 20);
        let mut breadth = 0;
        for left in lefts.take(GENERATED) {
            let mut opened = Opened::new(&left)?;
            for (_, right) in opened.rewrites(law) {
                let sides = opened.program(&[opened.results[0], right])?;
                breadth +=
                    if oracle.over_reals(&sides, &[Style::Positive])?.0.is_none() { 1 } else { -1 };
            }
        }
        Ok(breadth)
    }

    /// Whether `law` holds at this site on usual values. A site that cannot be made small enough
    /// to run, with the law still applying, is given the benefit of the doubt.
    pub fn agrees(&mut self, law: &Law, station: usize) -> Result<bool> {
        let Station { program, small, .. } = &mut self.stations[station];
        if small.is_none() {
            *small = Some(shrink(program, WORK).as_ref().map(Opened::new).transpose()?);
        }
        let Some(Some(small)) = small else { return Ok(true) };
        let (mut oracle, rewrites) = (Oracle::new(law), small.rewrites(law));
        for &(_, right) in &rewrites {
            let sides = small.program(&[small.results[0], right])?;
            if let (None, true) = oracle.over_reals(&sides, Style::USUAL)? {
                return Ok(true);
            }
        }
        Ok(rewrites.is_empty())
    }
}
