//! Gather and scatter, which read and write the same positions.

use tensure_ir::Result;
use tensure_ir::op::Monoid;
use tensure_runtime::Tensor;

use crate::scalar::binary;
use crate::view::{put, take};

pub(crate) fn gather(
    x: &Tensor,
    indices: &[Tensor],
    batch: usize,
    shape: &[usize],
) -> Result<Tensor> {
    if x.is_empty() {
        return Tensor::zeros(x.dtype(), shape);
    }
    take(x, shape, positions(x.shape(), indices, batch))
}

/// Updates `x` in place unless it is shared.
pub(crate) fn scatter(
    mut x: Tensor,
    updates: &Tensor,
    indices: &[Tensor],
    batch: usize,
    combine: Option<Monoid>,
) -> Result<Tensor> {
    if x.is_empty() {
        return Ok(x);
    }
    let (shape, width) = (x.shape().to_vec(), x.dtype().bytes());
    let positions = positions(&shape, indices, batch);
    match combine {
        None => put(updates, &mut x, positions)?,
        Some(monoid) => {
            for (position, update) in positions.zip(updates.elements()) {
                let bytes = binary(monoid.binary(), x.get(position), update).bits().to_le_bytes();
                x.make_mut::<u8>()?[position * width..][..width].copy_from_slice(&bytes[..width]);
            }
        }
    }
    Ok(x)
}

/// The position in a nonempty tensor of `shape` of each element that the indices select.
fn positions(shape: &[usize], indices: &[Tensor], batch: usize) -> impl Iterator<Item = usize> {
    let (indexed, trailing) = shape[batch..].split_at(indices.len());
    let run: usize = trailing.iter().product();
    let per_sample: usize = indices[0].shape()[batch..].iter().product();
    (0..indices[0].len()).flat_map(move |j| {
        let row = indices.iter().zip(indexed).fold(j / per_sample, |row, (index, &size)| {
            row * size + index.as_slice::<i64>()[j].clamp(0, size as i64 - 1) as usize
        });
        row * run..(row + 1) * run
    })
}
