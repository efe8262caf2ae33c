//! What only a foreign door can reach, and forged certificates. The
//! transforms are tested through the `tensure` crate.

mod buffers;
mod caching;
mod mutations;
mod nans;
mod readers;
mod sharing;

use tensure_driver::{Array, apply};
use tensure_ir::composite::{self, Arg};
use tensure_ir::{DType, Result};
use tensure_runtime::Tensor;

fn vector(elements: &[f64]) -> Array {
    Tensor::from_slice(DType::F64, &[elements.len()], elements).unwrap().into()
}

fn call(name: &str, args: &[&Array]) -> Result<Array> {
    let args: Vec<_> = args.iter().copied().cloned().collect();
    let results = apply(&args, |builder, operands| {
        composite::call(builder, name, &operands.iter().copied().map(Arg::from).collect::<Vec<_>>())
    });
    Ok(results?.remove(0))
}
