//! A constant matrix is near the product of two thin ones. How near is computed here, from the
//! factors as they are stored.

use tensure_ir::op::{Contract, Source};
use tensure_ir::{Builder, Op, Result, Value, ensure, error};

use super::fallback::precision;
use crate::step::{Arguments, Conclusion};

/// The terms are the constant matrix and its left and right factors.
pub fn conclude(b: &mut Builder, arguments: &Arguments) -> Result<Conclusion> {
    let refusal = || error!(CertificateRejected, "the terms are not a matrix and its two factors");
    let (&[matrix, left, right], []) = (&arguments.terms[..], &arguments.integers[..]) else {
        return Err(refusal());
    };
    let contract = Contract { batch: vec![], summed: vec![(1, 0)] };
    let product = b.apply(Op::Contract(contract), &[left, right])?;
    let [whole, left, right] = [matrix, left, right].map(|term| entries(b, term));
    let ((whole, columns), (left, rank), (right, _)) =
        (whole.ok_or_else(refusal)?, left.ok_or_else(refusal)?, right.ok_or_else(refusal)?);
    ensure!(b.ty(product) == b.ty(matrix), CertificateRejected, "the factors do not fit");

    // Squares are taken of entries no greater than 1, so that they neither overflow nor all vanish.
    let scale = whole.iter().fold(f64::MIN_POSITIVE, |most, entry| most.max(entry.abs()));
    let squares = |row: &[f64]| row.iter().map(|entry| (entry / scale).powi(2)).sum::<f64>();
    let mut missed = 0.0;
    for (row, weights) in whole.chunks(columns).zip(left.chunks(rank)) {
        let mut rest = row.to_vec();
        for (weight, basis) in weights.iter().zip(right.chunks(columns)) {
            rest.iter_mut().zip(basis).for_each(|(entry, basis)| *entry -= weight * basis);
        }
        missed += squares(&rest);
    }
    let error = (missed / squares(&whole)).sqrt();
    ensure!(error.is_finite(), CertificateRejected, "the error of the factors is not finite");
    Ok(Conclusion { equalities: vec![(matrix, product)], error: Some(error) })
}

/// The entries of a constant `f32` or `f64` matrix that is not empty, and its number of columns.
pub fn entries(b: &Builder, term: Value) -> Option<(Vec<f64>, usize)> {
    let Op::Source(Source::Constant(literal)) = &b.producer(term).op else { return None };
    let &[rows, columns] = literal.shape() else { return None };
    precision(literal.dtype()).filter(|_| rows > 0 && columns > 0)?;
    Some((literal.elements().map(|entry| entry.to_f64()).collect(), columns))
}
