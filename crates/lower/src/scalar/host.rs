//! What a patched lane calls: the interpreter's meaning of the op, in `f64`.

use tensure_ir::op::{Binary, Elementwise, Unary};
use tensure_ir::{DType, Scalar};

fn reference(op: Elementwise, args: [f64; 2]) -> f64 {
    let args = args.map(|arg| Scalar::from_f64(DType::F64, arg));
    tensure_interp::elementwise(op, &args[..op.arity()]).to_f64()
}

macro_rules! lane_functions {
    ($family:ident: $($name:ident $op:ident),*) => {$(
        pub extern "C" fn $name(a: f64, b: f64) -> f64 {
            reference(Elementwise::$family($family::$op), [a, b])
        }
    )*};
}

lane_functions!(Unary: sin Sin, cos Cos, tan Tan, erfinv Erfinv, lgamma Lgamma);
lane_functions!(Binary: rem Rem, polygamma Polygamma);
