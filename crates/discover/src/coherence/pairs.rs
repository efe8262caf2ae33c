//! Critical pairs: terms that two laws rewrite in overlapping places, and whether the two results
//! come together again under the laws that may be used wherever both are.

use fastrand::Rng;
use tensure_ir::{Program, Result, Value};
use tensure_laws::{Arithmetic, Budget, Law, Library, Proof, generate};

use super::mediator::{self, Mediator};
use super::overlap::{Overlap, overlaps};
use super::{in_parallel, no_weaker};
use crate::derive::{join, joins, select};

/// A pair is judged on this many peaks, out of at most this many generated terms.
const PEAKS: usize = 3;
const ATTEMPTS: usize = 600;
/// About what the optimizer's saturation spends on one place.
pub(super) const BUDGET: Budget = Budget { rounds: 5, terms: 224 };

#[derive(Clone, Debug)]
pub struct Pair {
    pub outer: String,
    pub inner: String,
    /// Where `inner` applies in the left side of `outer`: the operands taken from its root down.
    pub path: Vec<usize>,
    pub peaks: usize,
    /// The laws that joined the peaks, up to the one that diverged.
    pub by: Vec<String>,
    /// The third laws without which it would diverge.
    pub needs: Vec<String>,
    pub divergence: Option<Divergence>,
}

/// The smallest peak that did not rejoin.
#[derive(Clone, Debug)]
pub struct Divergence {
    /// Its results are the peak, and what the outer and the inner law make of it.
    pub terms: Program,
    pub mediator: Mediator,
}

/// Each overlap for which a term was found that both laws rewrite, if one of them is `chosen`.
pub(super) fn critical_pairs(
    library: &Library,
    chosen: &dyn Fn(&Law) -> bool,
) -> Result<Vec<Pair>> {
    let (laws, mut places) = (no_weaker(library.laws(), Arithmetic::Real), vec![]);
    for (i, &outer) in laws.iter().enumerate() {
        for (j, &inner) in laws.iter().enumerate() {
            // Two laws overlap at the root once, not once in each order.
            places.extend((usize::from(j < i)..outer.sites.len()).map(|at| (outer, at, inner)));
        }
    }
    places.retain(|&(outer, _, inner)| chosen(outer) || chosen(inner));
    let pairs = in_parallel(&places, |&(outer, at, inner)| pair(library, outer, at, inner))?;
    let mut pairs: Vec<_> = pairs.into_iter().flatten().collect();
    mediator::try_all(&mut pairs)?;
    Ok(pairs)
}

fn pair(library: &Library, outer: &Law, at: usize, inner: &Law) -> Result<Option<Pair>> {
    let (overlaps, mut rng) = (overlaps(outer, at, inner), Rng::with_seed(3));
    let attempts = overlaps.iter().cycle().take(ATTEMPTS);
    let peaks = attempts.filter_map(|overlap| peak(overlap, [outer, inner], &mut rng).transpose());
    let mut peaks = peaks.take(PEAKS).collect::<Result<Vec<_>>>()?;
    if peaks.is_empty() {
        return Ok(None);
    }
    let arithmetic = outer.arithmetic.max(inner.arithmetic);
    let laws = no_weaker(library.laws(), arithmetic);
    let (mut by, mut needs, mut divergence) = (vec![], vec![], None);
    peaks.sort_by_key(|peak| peak.nodes().len());
    for peak in &peaks {
        let reducts = select(peak, &[1, 2])?;
        let Some(replay) = join(&reducts, &laws, BUDGET)? else {
            let mediator = mediator::propose(&reducts, &laws, arithmetic)?;
            (divergence, needs) = (Some(Divergence { terms: peak.clone(), mediator }), vec![]);
            break;
        };
        for name in replay.certificate.laws().into_iter().map(String::from) {
            let others: Vec<_> = laws.iter().copied().filter(|law| law.name != name).collect();
            let is_third = name != outer.name && name != inner.name && !needs.contains(&name);
            if is_third && !joins(&reducts, &others, BUDGET)? {
                needs.push(name.clone());
            }
            by.push(name);
        }
    }
    by.sort_unstable();
    by.dedup();
    let ups = std::iter::successors(outer.sites[at].parent, |up| outer.sites[up.0].parent);
    let mut path: Vec<_> = ups.map(|up| up.1).collect();
    path.reverse();
    Ok(Some(Pair {
        outer: outer.name.clone(),
        inner: inner.name.clone(),
        path,
        peaks: peaks.len(),
        by,
        needs,
        divergence,
    }))
}

/// One attempt at a term that both laws change. The program gives it, and then both results.
fn peak(overlap: &Overlap, [outer, inner]: [&Law; 2], rng: &mut Rng) -> Result<Option<Program>> {
    let Some((terms, made)) = generate(&overlap.sites, rng) else { return Ok(None) };
    let (root, part) = (made[0], made[overlap.inner]);
    let is_empty = |&term: &Value| terms.ty(term).bytes() == Some(0);
    if made.iter().any(is_empty)
        || outer.matches(&terms, root).is_empty()
        || inner.matches(&terms, part).is_empty()
    {
        return Ok(None);
    }
    let program = terms.finish(&[root, part]);
    let mut proof = Proof::new(&program)?;
    let (root, part) = (proof.roots()[0], proof.roots()[1]);
    let Some(&first) = proof.rewrite(outer, root).first() else { return Ok(None) };
    // A law overlaps itself at the root only where it matches in two ways.
    let is_itself = outer.name == inner.name && root == part;
    let Some(&new) = proof.rewrite(inner, part).get(usize::from(is_itself)) else {
        return Ok(None);
    };
    let params: Vec<_> = program.params().iter().map(|param| proof.term_of(param.value)).collect();
    let second = proof.terms_mut().rewrite(&program, &params, |terms, node, args| {
        let is_part = node.result() == program.results()[1];
        if is_part { Ok(vec![new]) } else { terms.apply_all(node.op.clone(), args) }
    })?[0];
    let terms = std::mem::take(proof.terms_mut());
    Ok(Some(terms.finish(&[root, first, second])))
}
