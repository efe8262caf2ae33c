//! The interpreter against values worked out without it.

mod arrays;
mod regions;
mod scalars;

use tensure_ir::{Builder, DType, Op, Program, Result, Scalar, Type, Value};
use tensure_runtime::Tensor;

fn tensor<const N: usize>(dtype: DType, shape: &[usize], values: [impl Into<f64>; N]) -> Tensor {
    Tensor::from_scalars(dtype, shape, values.map(|x| Scalar::from_f64(dtype, x.into()))).unwrap()
}

fn ints<const N: usize>(shape: &[usize], values: [i32; N]) -> Tensor {
    tensor(DType::I64, shape, values)
}

fn program(
    params: impl IntoIterator<Item = Type>,
    body: impl FnOnce(&mut Builder, &[Value]) -> Result<Vec<Value>>,
) -> Program {
    let mut builder = Builder::new();
    let params = builder.params(params);
    let results = body(&mut builder, &params).unwrap();
    builder.finish(&results)
}

fn try_apply(op: Op, args: &[&Tensor]) -> Result<Vec<Tensor>> {
    let program = program(args.iter().map(|arg| arg.ty()), |b, args| b.apply_all(op, args));
    tensure_interp::run(&program, &args.iter().copied().cloned().collect::<Vec<_>>())
}

fn apply(op: Op, args: &[&Tensor]) -> Tensor {
    try_apply(op, args).unwrap().remove(0)
}
