//! Python objects that are part of a signature. Two are the same only if no program could tell
//! them apart: `1`, `1.0` and `True` differ, as do `0.0` and `-0.0`, and a NaN equals itself.

use std::hash::{Hash, Hasher};

use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyFloat, PyFrozenSet, PyInt, PyString, PyTuple};
use tensure_ir::{ensure, error};

use crate::failure::{Fallible, type_name};
use crate::memory::Ndarray;
use crate::tree::{self, MAX_DEPTH};

/// What a value is compared by, besides its type.
enum Contents<'py> {
    Bits([u64; 2]),
    Items(Vec<Bound<'py, PyAny>>),
    /// Its own `==`, which may overlook a difference between these parts.
    Equality(Vec<Bound<'py, PyAny>>),
}

fn contents<'py>(value: &Bound<'py, PyAny>) -> Fallible<Contents<'py>> {
    if value.is_exact_instance_of::<PyString>() || value.is_exact_instance_of::<PyInt>() {
        return Ok(Contents::Equality(vec![]));
    }
    if let Ok(number) = value.cast::<PyFloat>() {
        return Ok(Contents::Bits([number.value().to_bits(), 0]));
    }
    if let Ok(number) = value.cast::<PyComplex>() {
        return Ok(Contents::Bits([number.real().to_bits(), number.imag().to_bits()]));
    }
    if let Ok(items) = value.cast::<PyTuple>() {
        return Ok(Contents::Items(items.iter().collect()));
    }
    if let Ok(items) = value.cast::<PyFrozenSet>() {
        let mut items: Vec<_> = items.iter().collect();
        items.sort_by_cached_key(|item| item.hash().ok());
        return Ok(Contents::Equality(items));
    }
    if let Ok(Some(scalar)) = Ndarray::from_scalar(value) {
        return Ok(Contents::Bits([scalar.borrow()?.get(0).bits(), 0]));
    }
    let fields = tree::dataclass_fields(value)?.into_iter();
    Ok(Contents::Equality(fields.filter(|field| field.hash().is_ok()).collect()))
}

pub fn hash(value: &Bound<'_, PyAny>, state: &mut impl Hasher, depth: usize) -> Fallible<()> {
    ensure!(depth < MAX_DEPTH, Limit, "a static value is nested more than {MAX_DEPTH} deep");
    match contents(value)? {
        Contents::Bits(bits) => bits.hash(state),
        Contents::Items(items) => items.iter().try_for_each(|item| hash(item, state, depth + 1))?,
        Contents::Equality(_) => {
            let unhashable = |_| {
                error!(InvalidArgument, "a static {} is not hashable", type_name(value))
                    .with_help("pass a tuple or a frozen dataclass, or close over the value")
            };
            value.hash().map_err(unhashable)?.hash(state);
        }
    }
    Ok(())
}

pub fn same(a: &Bound<'_, PyAny>, b: &Bound<'_, PyAny>, depth: usize) -> Fallible<bool> {
    if a.is(b) || a.get_type_ptr() != b.get_type_ptr() || depth >= MAX_DEPTH {
        return Ok(a.is(b));
    }
    let all_same = |a: &[Bound<'_, PyAny>], b: &[Bound<'_, PyAny>]| {
        let mut pairs = a.iter().zip(b);
        pairs.try_fold(a.len() == b.len(), |all, (a, b)| Ok(all && same(a, b, depth + 1)?))
    };
    match (contents(a)?, contents(b)?) {
        (Contents::Bits(a), Contents::Bits(b)) => Ok(a == b),
        (Contents::Items(a), Contents::Items(b)) => all_same(&a, &b),
        (Contents::Equality(x), Contents::Equality(y)) if a.eq(b)? => all_same(&x, &y),
        _ => Ok(false),
    }
}
