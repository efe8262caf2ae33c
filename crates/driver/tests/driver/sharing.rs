//! What a prologue makes of constants is made once, for all the shapes that need it.

use tensure_codegen::{Executable, Isa, Options};
use tensure_ir::op::Contract;
use tensure_ir::{Builder, DType, Literal, Op, Program, Scalar, Type};
use tensure_runtime::Tensor;

const SIDE: usize = 96;

fn weights(seed: usize) -> Literal {
    let element = |i: usize| Scalar::from_int(DType::F32, ((i * seed) % 7) as i128);
    Literal::from_scalars(DType::F32, &[SIDE, SIDE], (0..SIDE * SIDE).map(element)).unwrap()
}

/// `x @ (scale * weights)`, summed over one axis of the weights or the other.
fn layer(rows: usize, weights: &Literal, scale: f64, axis: usize) -> Program {
    let mut b = Builder::new();
    let x = b.params([Type::concrete(DType::F32, &[rows, SIDE])])[0];
    let w = b.constant(weights.clone()).unwrap();
    let scale = b.full_like(w, scale).unwrap();
    let w = b.mul(w, scale).unwrap();
    let product = Op::Contract(Contract { batch: vec![], summed: vec![(1, axis)] });
    let y = b.apply(product, &[x, w]).unwrap();
    b.finish(&[y])
}

/// Compiles and checks the program, and tells whether it needed weights of its own.
fn compile(program: &Program, isa: Isa) -> (Executable, bool) {
    let options = Options { isa, contract_fma: true, fuse: false };
    let executable = Executable::compile(program, &options).unwrap();
    let shape = program.param_types()[0].sizes().unwrap();
    let elements = (0..shape[0] * SIDE).flat_map(|i| ((i % 5) as f32).to_le_bytes());
    let args = [Tensor::from_bytes(DType::F32, &shape, &elements.collect::<Vec<_>>()).unwrap()];
    assert_eq!(executable.run(&args).unwrap(), tensure_interp::run(program, &args).unwrap());
    let has_own = executable.held_bytes() >= 4 * SIDE * SIDE;
    (executable, has_own)
}

#[test]
fn packed_weights_serve_every_shape_and_no_other_weights() {
    for isa in Isa::available() {
        let (w, other) = (weights(3), weights(5));
        let (first, has_own) = compile(&layer(8, &w, 2.0, 0), isa);
        assert!(has_own);
        assert!(!compile(&layer(21, &w, 2.0, 0), isa).1);
        for different in [layer(8, &other, 2.0, 0), layer(8, &w, 3.0, 0), layer(8, &w, 2.0, 1)] {
            assert!(compile(&different, isa).1);
        }
        drop(first);
        assert!(compile(&layer(21, &w, 2.0, 0), isa).1, "unused weights are freed");
    }
}
