//! Finds where a schema applies and pays: the places where a better algorithm is known outright.
//!
//! A finder only chooses sites and sizes. The schema decides whether they are equal, so a refusal
//! just means that there is no lift.

mod affine;
mod attention;
mod bounded;
mod low_rank;
mod unrolled;

use tensure_ir::{Result, Value};
use tensure_laws::{Arguments, Arithmetic};

use crate::scope::Scope;
pub(crate) use bounded::functions;

type Replacements = Vec<(Value, Value)>;

/// Lifts formulas, ahead of the passes that would regroup them past recognition. Each kind is
/// priced by itself, so that none rides on the gain of another.
pub(crate) fn formulas(scope: &mut Scope) -> Result<()> {
    // Even thin factors gain only once their product is regrouped.
    if !scope.settings.policy.allows(Arithmetic::Reorder) {
        return Ok(());
    }
    for find in [unrolled::find, attention::decays, attention::softmaxes] {
        scope.attempt(|scope| Ok(find(scope)))?;
    }
    if let Some(tolerance) = scope.settings.policy.tolerance {
        scope.attempt(|scope| low_rank::find(scope, tolerance))?;
    }
    Ok(())
}

/// Chunks loops. It comes after the other passes, which must not regroup the steps that test a chunk.
pub(crate) fn loops(scope: &mut Scope) -> Result<()> {
    if scope.settings.policy.allows(Arithmetic::Reorder) {
        scope.attempt(|scope| Ok(affine::find(scope)))?;
    }
    Ok(())
}

/// The equalities of the schema, or none if it does not apply.
fn apply(scope: &mut Scope, schema: &str, terms: Vec<Value>, sizes: &[usize]) -> Replacements {
    let integers = sizes.iter().map(|&size| size as i64).collect();
    scope.proof.schema(schema, Arguments { terms, integers }).unwrap_or_default()
}

/// The first of `sizes` that divides `length`, which spares a remainder; or else the first.
fn dividing(length: usize, sizes: &[usize]) -> usize {
    sizes.iter().copied().find(|&size| length.is_multiple_of(size)).unwrap_or(sizes[0])
}
