use tensure::hartley::{convolve, fht, ifht, plan};
use tensure::ndarray::array;
use tensure::{Code, DType, Result, Tape, Tensor, grad, hessian, jvp, vmap};

use crate::{assert_close, code};

fn samples(seed: f64) -> Tensor {
    Tensor::new(&[2, 5], (0..10).map(|i| (f64::from(i) * seed).sin()))
}

#[test]
fn a_plan_is_its_own_tangent_and_adjoint_scale_included() -> Result<()> {
    let (x, g) = (samples(1.0), samples(2.0));
    let forward = plan(&[2, 5], DType::F64, Some(&[-1]))?;
    let inverse = (2.0 * &forward).inverse();
    assert_close(&forward.apply(&x), fht(&x, Some(&[1])));
    assert_close(&inverse.apply(&x), ifht(&x, Some(&[1])) / 2);
    assert_close(&inverse.inverse().apply(&x), 2 * forward.apply(&x));
    assert_close(&jvp(inverse.clone(), x.clone(), g.clone())?.1, inverse.apply(&g));
    assert_close(&vmap(plan(&[5], DType::F64, None)?).call(x.clone())?, forward.apply(&x));

    let paired = |x: Tensor| (&g * inverse.apply(x)).sum(..);
    assert_close(&grad(paired).call(x.clone())?, inverse.apply(&g));
    let tape = Tape::new();
    let variable = tape.var(&x);
    tape.backward(&paired(variable.clone()))?;
    assert_close(&tape.grad(&variable)?, inverse.apply(&g));

    let energy = hessian(|x: Tensor| fht(x, None).square().sum(..)).call([1.0, 2.0, 3.0].into())?;
    assert_close(&energy, [[6, 0, 0], [0, 6, 0], [0, 0, 6]]);
    Ok(())
}

#[test]
fn a_plan_writes_through_strided_views() -> Result<()> {
    let (two, mut matrix) = (plan(&[2], DType::F64, None)?, array![[3.0, 0.0], [1.0, 0.0]]);
    two.apply_in_place(matrix.column_mut(0))?;
    two.apply_into([5.0, 2.0], matrix.column_mut(1))?;
    assert_eq!(code(two.apply_in_place(matrix.column(0))), Code::ReadOnly);
    assert_eq!(code(two.apply_into([5.0, 2.0], &mut matrix)), Code::ShapeMismatch);
    assert_eq!(matrix, array![[4.0, 7.0], [2.0, 3.0]]);
    Ok(())
}

#[test]
fn convolution_is_circular() {
    assert_close(&convolve([1.0, 2.0, 3.0], [0.0, 1.0, 0.0], None), [3, 1, 2]);
}

#[test]
fn a_plan_refuses_other_types() -> Result<()> {
    let four = plan(&[4], DType::F32, None)?;
    assert_eq!(code(four.apply([0.0f32; 5]).check()), Code::ShapeMismatch);
    assert_eq!(code(four.apply([0.0f64; 4]).check()), Code::DType);
    assert_eq!(code((0.0 * four).inverse().apply([0.0f32; 4]).check()), Code::InvalidArgument);
    assert_eq!(code(plan(&[4], DType::I32, None)), Code::DType);
    assert_eq!(code(plan(&[4], DType::F32, Some(&[0, -1]))), Code::InvalidArgument);
    assert_eq!(code(plan(&[4], DType::F32, Some(&[1]))), Code::InvalidArgument);
    Ok(())
}
