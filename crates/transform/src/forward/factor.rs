//! The tangents of solves, factorizations and determinants. Each rule reads the same triangle of a
//! tangent that its op reads of the matrix.

use tensure_ir::op::{Compare, Contract, Factor, Monoid, Region, Scan};
use tensure_ir::{Builder, DType, Op, Result, Type, Value};

use super::Dual;
use crate::lean::Lean;
use crate::subprogram::trace;

/// `y` is the op's last result.
pub(super) fn rule(b: &mut Builder, factor: Factor, args: &[Dual], y: Value) -> Result<Value> {
    let (a, da) = (args[0].primal, args[0].dense(b)?);
    match factor {
        Factor::Solve | Factor::SolveLower | Factor::SolveUpper => {
            let mut residual = args[1].dense(b)?;
            if args[0].tangent.live().is_some() {
                let read = match factor {
                    Factor::SolveLower => triangle(b, da, Compare::Ge)?,
                    Factor::SolveUpper => triangle(b, da, Compare::Le)?,
                    _ => da,
                };
                residual = matmul(b, read, y).and_then(|moved| b.minus(residual, moved))?;
            }
            b.apply(Op::Factor(factor), &[a, residual])
        }
        // dL = L Φ(L⁻¹ dA L⁻ᵀ), where Φ keeps the lower triangle and halves the diagonal.
        Factor::Cholesky => {
            let above = triangle(b, da, Compare::Gt).and_then(|below| mirrored(b, below))?;
            let symmetric = triangle(b, da, Compare::Ge).and_then(|lower| b.plus(lower, above))?;
            let once = b.apply(Op::Factor(Factor::SolveLower), &[y, symmetric])?;
            let once = mirrored(b, once)?;
            let twice = b.apply(Op::Factor(Factor::SolveLower), &[y, once])?;
            let diagonal = triangle(b, twice, Compare::Eq).and_then(|d| b.scaled(d, 0.5))?;
            let phi = triangle(b, twice, Compare::Gt).and_then(|below| b.plus(below, diagonal))?;
            matmul(b, y, phi)
        }
        Factor::Det | Factor::SlogDet => {
            let slope =
                if factor == Factor::Det { cofactors(b, a, y)? } else { inverse_mirrored(b, a)? };
            let (terms, rank) = (b.times(da, slope)?, b.rank(a));
            b.summed(terms, &[rank - 2, rank - 1])
        }
    }
}

/// The last two axes, swapped.
pub(crate) fn mirrored(b: &mut Builder, a: Value) -> Result<Value> {
    let rank = b.rank(a);
    b.move_axis(a, rank - 1, rank - 2)
}

/// The row and the column of each element.
fn coordinates(b: &mut Builder, a: Value) -> Result<(Value, Value)> {
    let shape = b.shape(a);
    Ok((b.iota(&shape, shape.len() - 2)?, b.iota(&shape, shape.len() - 1)?))
}

/// Keeps the elements whose row stands in `relation` to their column.
fn triangle(b: &mut Builder, a: Value, relation: Compare) -> Result<Value> {
    let (row, column) = coordinates(b, a)?;
    b.compare(relation, row, column).and_then(|kept| b.masked(kept, a))
}

fn matmul(b: &mut Builder, left: Value, right: Value) -> Result<Value> {
    let rows = b.rank(left) - 2;
    let batch = (0..rows).map(|axis| (axis, axis)).collect();
    b.apply(Op::Contract(Contract { batch, summed: vec![(rows + 1, rows)] }), &[left, right])
}

fn inverse_mirrored(b: &mut Builder, a: Value) -> Result<Value> {
    let ones = b.full_like(a, 1.0)?;
    let identity = triangle(b, ones, Compare::Eq)?;
    b.apply(Op::Factor(Factor::Solve), &[a, identity]).and_then(|inverse| mirrored(b, inverse))
}

/// The slopes of the determinant `det`: `det · A⁻ᵀ`, unless some matrix has no inverse.
fn cofactors(b: &mut Builder, a: Value, det: Value) -> Result<Value> {
    let types = [b.ty(a).clone(), b.ty(det).clone()];
    let leading: Vec<_> = (0..b.rank(det)).collect();
    let regular = trace(b, types.clone(), |b, params| {
        let (inverse, shape) = (inverse_mirrored(b, params[0])?, b.shape(params[0]));
        let det = b.broadcast(params[1], &shape, &leading)?;
        Ok(vec![b.mul(det, inverse)?])
    })?;
    let singular = trace(b, types, |b, params| Ok(vec![minors(b, params[0])?]))?;
    // The sign, unlike the determinant itself, does not underflow to zero.
    let sign = b.apply_all(Op::Factor(Factor::SlogDet), &[a])?[0];
    let is_singular = b.full_like(sign, 0.0).and_then(|zero| b.compare(Compare::Eq, sign, zero))?;
    let any = b.reduce(Monoid::Max, is_singular, &leading)?;
    let index = b.cast(any, DType::I64)?;
    b.apply(Op::Region(Region::Switch(vec![regular, singular])), &[index, a, det])
}

/// Cofactor `(i, j)` is the determinant with row `i` replaced by unit vector `j`.
fn minors(b: &mut Builder, a: Value) -> Result<Value> {
    let shape = b.shape(a);
    let (square, position) = (&shape[shape.len() - 2..], Type::scalar(DType::I64));
    let body = trace(b, [b.ty(a).clone(), position.clone(), position], |b, params| {
        let (row, column) = coordinates(b, params[0])?;
        let mut at = |coordinate, position| {
            b.broadcast(position, &shape, &[]).and_then(|p| b.compare(Compare::Eq, coordinate, p))
        };
        let (in_row, in_column) = (at(row, params[1])?, at(column, params[2])?);
        let unit = b.cast(in_column, b.dtype(params[0]))?;
        let replaced = b.select(in_row, unit, params[0])?;
        Ok(vec![b.apply(Op::Factor(Factor::Det), &[replaced])?])
    })?;
    let length = &square[0] * &square[1];
    let mut listed =
        |axis| b.iota(square, axis).and_then(|all| b.reshape(all, std::slice::from_ref(&length)));
    let operands = [a, listed(0)?, listed(1)?];
    let scan = Scan { body, length, captures: 1, carries: 0, reverse: false };
    let all = b.apply(Op::Region(Region::Scan(scan)), &operands)?;
    b.move_axis(all, 0, shape.len() - 2).and_then(|last| b.reshape(last, &shape))
}
