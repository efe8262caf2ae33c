use tensure::{Code, Result, Tape, Tensor, cond, grad, jit, keep, nn, scan, stop_gradient, where_};

use crate::{assert_close, code};

/// A function of two 3 × 3 matrices that the seed chooses, with kinks, masks, loops and transforms.
fn random_function(mut seed: u64, (x, y): (Tensor, Tensor)) -> Result<Tensor> {
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    let mut values = vec![x, y];
    for _ in 0..8 {
        let (a, b) = (&values[values.len() - 1], &values[below(values.len())]);
        values.push(match below(12) {
            0 => a * b + 0.3,
            1 => a.matmul(b).tanh(),
            2 => a.maximum(b),
            3 => where_(a.greater(0), a.sqrt(), b),
            4 => nn::softmax(a, -1) - b.max(keep(0)),
            5 => a * stop_gradient(b.floor()) + b,
            6 => a.at(Tensor::from([2, 0, 2])).add(b),
            7 => a.transpose([1, 0]) / (1 + b.square()),
            8 => jit(|a: Tensor| a.sin() * b).call(a.clone())?,
            9 => grad(|a: Tensor| (a.cos() * b).sum(..)).call(a.clone())?,
            10 => scan(|c: Tensor, row: Tensor| (c.sin() + row, c), b.get(0), a.clone())?.1,
            _ => cond(a.sum(..).greater(0), || a + b, || a - b)?,
        });
    }
    Ok(values[values.len() - 1].sin().sum(..))
}

#[test]
fn the_tape_agrees_with_compiled_gradients_on_random_functions() -> Result<()> {
    for seed in 0..40 {
        let matrix = |rate: f64| Tensor::new(&[3, 3], (1..10).map(|i| (f64::from(i) * rate).sin()));
        let (x, y) = (matrix(1.3 + seed as f64), matrix(0.7 + seed as f64));
        let (dx, dy) =
            jit(grad(|args| random_function(seed, args))).call((x.clone(), y.clone()))?;
        let tape = Tape::new();
        let (x, y) = (tape.var(x), tape.var(y));
        tape.backward(&random_function(seed, (x.clone(), y.clone()))?)?;
        assert_close(&tape.grad(&x)?, dx);
        assert_close(&tape.grad(&y)?, dy);
    }
    Ok(())
}

#[test]
fn computed_values_have_gradients_too_each_its_own() -> Result<()> {
    let tape = Tape::new();
    let (x, idle) = (tape.var(3.0), tape.var([1.0f32]));
    let (a, b) = (x.square(), x.square());
    let output = 2 * &a + 5 * &b + tape.stop_grad(&a);
    let later = output.exp();
    tape.backward(&output)?;
    for (value, expected) in [(&x, 42.0), (&a, 2.0), (&b, 5.0), (&output, 1.0), (&later, 0.0)] {
        assert_close(&tape.grad(value)?, expected);
    }
    assert_eq!(tape.grad(&idle)?.to_vec::<f32>()?, [0.0]);
    Ok(())
}

#[test]
fn a_tape_has_one_backward_and_shares_nothing() -> Result<()> {
    let (tape, other) = (Tape::new(), Tape::new());
    let (x, foreign) = (tape.var([2.0]), other.var([2.0]));
    assert_eq!(code((&x * &foreign).check()), Code::InvalidArgument);
    assert_eq!(code(tape.backward(&foreign.sum(..))), Code::InvalidArgument);
    assert_eq!(code(tape.grad(&x)), Code::InvalidArgument);
    assert_eq!(code(tape.backward(&x)), Code::NotScalar);
    assert_eq!(code(tape.backward(&x.floor().sum(..))), Code::NotDifferentiable);
    let y = (&x * foreign.value()).sum(..);
    tape.backward(&y)?;
    assert_close(&tape.grad(&x)?, [2.0]);
    assert_eq!(code(tape.backward(&y)), Code::TapeConsumed);
    assert_eq!(code(x.sin().check()), Code::TapeConsumed);
    assert_eq!(code(tape.var(1.0).check()), Code::TapeConsumed);
    assert_eq!(code(other.var(1).check()), Code::DType);
    assert_eq!(code(jit(|x: Tensor| other.var(x)).call(1.0.into())), Code::NotSpecializable);
    other.backward(&foreign.sum(..))
}
