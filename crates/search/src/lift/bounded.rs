//! Replaces functions by their approximations, where a `bounded` law is within the tolerance.
//!
//! It runs after all other passes, and no e-graph sees these laws: errors must not add up.

use tensure_ir::{Result, Value};
use tensure_laws::Law;

use crate::scope::{Scope, reachable};

pub(crate) fn functions(scope: &mut Scope) -> Result<()> {
    let Some(tolerance) = scope.settings.policy.tolerance else { return Ok(()) };
    let is_close = |law: &&Law| law.error.is_some_and(|error| error <= tolerance);
    let mut laws: Vec<_> = scope.settings.library.laws().iter().filter(is_close).collect();
    // A whole formula goes before the functions within it.
    laws.sort_by_key(|law| std::cmp::Reverse(law.sites.len()));
    // A refused term stays, but the proof now equates it with an approximation.
    let (mut replaced, mut refused): (Vec<Value>, Vec<Value>) = (vec![], vec![]);
    // The terms within the approximations so far, which stay as they are.
    let mut workings = vec![];
    for law in laws {
        let (mut replacements, settled) = (vec![], workings.len());
        for term in scope.live() {
            if law.starts_with(&scope.terms().producer(term).op)
                && !scope.is_constant(term)
                && !(replaced.iter().chain(&refused).chain(&workings[..settled]))
                    .any(|&earlier| scope.proof.equal(earlier, term))
                && let Some(&right) = scope.proof.rewrite(law, term).first()
            {
                replacements.push((term, right));
                replaced.push(term);
                workings.extend(law.workings(scope.terms(), term, right));
            }
        }
        let roots = scope.substitute(&replacements)?;
        if !(is_checkable(scope, &replaced, &workings, &roots) && scope.offer(roots)) {
            replaced.truncate(replaced.len() - replacements.len());
            workings.truncate(settled);
            refused.extend(replacements.iter().map(|pair| pair.0));
        }
    }
    Ok(())
}

/// The checker wants each approximated term gone from the result, and equal to no other nor to any
/// of the `workings`.
fn is_checkable(
    scope: &mut Scope,
    replaced: &[Value],
    workings: &[Value],
    roots: &[Value],
) -> bool {
    let live = reachable(scope.terms(), roots);
    // Adding the new terms to the proof may reveal congruences.
    roots.iter().for_each(|&root| _ = scope.proof.equal(root, root));
    let mut classes: Vec<_> = replaced.iter().map(|&term| scope.proof.class(term)[0]).collect();
    classes.sort_unstable();
    let is_back = |term: &Value| live.binary_search(term).is_ok();
    let is_replaced = |&term: &Value| classes.binary_search(&scope.proof.class(term)[0]).is_ok();
    classes.windows(2).all(|pair| pair[0] != pair[1])
        && !replaced.iter().any(is_back)
        && !workings.iter().any(is_replaced)
}
