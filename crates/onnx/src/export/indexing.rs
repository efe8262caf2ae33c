//! Gather, scatter and sorting. Indices are clamped and joined into row numbers, and no result
//! depends on an order that ONNX leaves open.

use tensure_ir::op::Monoid;
use tensure_ir::{DType, Dim, Type};

use super::graph::Attribute;
use super::views::is_empty;
use super::wire::{Wire, common};

/// `x` as rows, and the number of the row that each index selects. Rows that may be none get a
/// row of zeros after them, so that there is always one to select.
fn rows<'g>(x: Wire<'g>, indices: &[Wire<'g>], batch: usize) -> (Wire<'g>, Wire<'g>) {
    let (graph, shape) = (x.graph, x.shape());
    let (leading, trailing) = shape.split_at(batch + indices.len());
    let sample = (batch > 0).then(|| {
        let mut aligned = leading[..batch].to_vec();
        aligned.resize(indices[0].rank(), Dim::ONE);
        graph.range(&Dim::product(&aligned), 1).reshape(&aligned)
    });
    let row = indices.iter().zip(&leading[batch..]).fold(sample, |row, (index, size)| {
        let index = index.min(graph.scalar(&(size - 1))).max(0);
        Some(row.map_or(index, |row| row * graph.scalar(size) + index))
    });
    let (row, count) = (row.expect("there is an index"), Dim::product(leading));
    let table = x.reshape(&[std::slice::from_ref(&count), trailing].concat());
    if count.at_least(1) {
        return (table, row);
    }
    (table.pad(0, &Dim::ZERO, &Dim::ONE), row.min(graph.scalar(&count)))
}

pub(super) fn gather<'g>(x: Wire<'g>, indices: &[Wire<'g>], batch: usize) -> Wire<'g> {
    if is_empty(&x.shape()) {
        return x.graph.number(x.dtype(), 0.0);
    }
    let (table, row) = rows(x, indices, batch);
    table.take(0, row)
}

pub(super) fn scatter<'g>(
    x: Wire<'g>,
    updates: Wire<'g>,
    indices: &[Wire<'g>],
    batch: usize,
    combine: Option<Monoid>,
) -> Wire<'g> {
    if is_empty(&updates.shape()) {
        return x;
    }
    let (table, row) = rows(x, indices, batch);
    let (count, width) = (row.ty().volume(), Dim::product(&table.shape()[1..]));
    let table = table.reshape(&[table.size(0), width.clone()]);
    let updated = scatter_rows(
        table,
        row.reshape(std::slice::from_ref(&count)),
        updates.reshape(&[count, width]),
        combine,
    );
    let own = Dim::product(&x.shape()[..batch + indices.len()]);
    updated.slice(0, &Dim::ZERO, &own, 1).reshape(&x.shape())
}

/// Folds row `i` of the matrix `updates` into row `places[i]` of the matrix `x`.
pub(super) fn scatter_rows<'g>(
    x: Wire<'g>,
    places: Wire<'g>,
    updates: Wire<'g>,
    combine: Option<Monoid>,
) -> Wire<'g> {
    let fold = |reduction, x: Wire<'g>, updates: Wire<'g>| {
        let places = places.align(&[0], x.rank()).expand(&updates.shape());
        x.apply(
            "ScatterElements",
            &[places, updates],
            [("reduction", Attribute::Text(reduction))],
            x.shape(),
        )
    };
    let (graph, dtype) = (x.graph, x.dtype());
    let wrapping =
        |reduction| x.via(common(dtype), |x| fold(reduction, x, updates.cast(x.dtype())));
    let extreme = |reduction| {
        let folded = fold(reduction, x.ordered(), updates.ordered()).unordered(dtype);
        if !dtype.is_float() {
            return folded;
        }
        // ONNX Runtime skips an update that is NaN.
        let [x, updates] = [x, updates].map(|x| x.is_nan().ordered());
        fold("max", x, updates).cast(DType::Bool).select(f64::NAN, folded)
    };
    match combine {
        Some(Monoid::Sum) => wrapping("add"),
        Some(Monoid::Prod) => wrapping("mul"),
        Some(Monoid::Max) => extreme("max"),
        Some(Monoid::Min) => extreme("min"),
        None => {
            // All the updates of one row become copies of the last, so that any order will do.
            let mut updates = updates;
            if places.size(0) != Dim::ONE {
                let last = fold(
                    "max",
                    graph.zeros(DType::I64, &[x.size(0)]),
                    graph.range(&places.size(0), 1),
                );
                updates = updates.take(0, last.take(0, places));
            }
            x.apply("ScatterND", &[places.insert_axis(1), updates], [], x.shape())
        }
    }
}

pub(super) fn argsort(x: Wire) -> Wire {
    let last = x.rank() - 1;
    let stable = |keys| {
        let length = [x.graph.size(&x.size(last))];
        let mut call =
            Wire::call(keys, "TopK", &length, [("largest", Attribute::Int(0))], keys.ty());
        call.results.push(Type::new(DType::I64, keys.shape()));
        x.graph.apply(call)[1]
    };
    if !x.dtype().is_float() {
        return stable(x.ordered());
    }
    // ONNX gives NaN no place, so a second sort moves it last.
    let order = stable(x.is_nan().select(0.0, x));
    order.take_along(last, stable(x.is_nan().ordered().take_along(last, order)))
}
