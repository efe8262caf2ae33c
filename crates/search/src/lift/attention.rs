//! Finds the products with a square of weights that need not be computed whole.

use tensure_ir::Op;
use tensure_ir::op::{Binary, Elementwise};
use tensure_laws::schema::{Attention, Retention};

use super::{Replacements, apply, dividing};
use crate::scope::Scope;

/// In order of preference: for narrow states, and for states that are dear to hand on.
const SHORT_CHUNKS: &[usize] = &[32, 24, 40, 48, 16, 20];
const LONG_CHUNKS: &[usize] = &[64, 48, 56, 40, 32, 80];
const LEAST_CHUNKS: usize = 4;

/// With fewer keys, the back end's tiles of whole rows stay in cache anyway.
const LEAST_KEYS: usize = 2048;
const BLOCKS: &[usize] = &[256, 320, 384, 250, 300, 400, 200];
/// How many times the scores must outnumber the elements that are cut into blocks, and so copied.
const LEAST_GAIN: usize = 4;

pub(super) fn decays(scope: &mut Scope) -> Replacements {
    let mut replacements = vec![];
    for term in scope.live() {
        let terms = scope.terms();
        let found = matches!(terms.producer(term).op, Op::Contract(_))
            .then(|| Retention::of(terms, term)?.sizes(terms));
        let Some([length, key, value]) = found.flatten() else { continue };
        let is_wide = key.saturating_mul(value) > 32 * 32;
        let chunk = dividing(length, if is_wide { LONG_CHUNKS } else { SHORT_CHUNKS });
        if length >= LEAST_CHUNKS * chunk {
            replacements.extend(apply(scope, "decay-recurrence", vec![term], &[chunk]));
        }
    }
    replacements
}

pub(super) fn softmaxes(scope: &mut Scope) -> Replacements {
    let (uses, mut replacements) = (scope.uses(), vec![]);
    for term in scope.live() {
        let terms = scope.terms();
        let divides = match terms.producer(term).op {
            Op::Contract(_) => false,
            Op::Elementwise(Elementwise::Binary(Binary::Div)) => true,
            _ => continue,
        };
        let Some(attention) = Attention::of(terms, term) else { continue };
        let Some([keys, scores, cut]) = attention.sizes(terms) else { continue };
        // Weights that something else needs, as a gradient does, would be computed twice.
        let [weights, powers] = attention.weights.map(|term| uses[term.index()]);
        let is_private = powers == 2 && (divides || weights == 1);
        if is_private && keys >= LEAST_KEYS && scores / LEAST_GAIN >= cut {
            let block = dividing(keys, BLOCKS);
            replacements.extend(apply(scope, "online-softmax", vec![term], &[block]));
        }
    }
    replacements
}
