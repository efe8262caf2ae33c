use std::sync::atomic::{AtomicUsize, Ordering};

use tensure::{
    Code, Result, Tensor, Tree, fuse, grad, grad as slope, jit, no_grad, value_and_grad, vmap,
};

use crate::{assert_close, code};

#[test]
fn the_nearest_attribute_applies_first() -> Result<()> {
    #[jit]
    #[vmap]
    #[value_and_grad]
    fn square(x: Tensor) -> Tensor {
        &x * &x
    }

    #[grad]
    #[vmap]
    fn backwards(x: Tensor) -> Tensor {
        &x * &x
    }

    let result = square([1.0f32, 2.0, 3.0].into())?;
    assert_eq!(result.value.to_vec::<f32>()?, [1.0, 4.0, 9.0]);
    assert_eq!(result.grads.to_vec::<f32>()?, [2.0, 4.0, 6.0]);
    assert_eq!(code(backwards([1.0, 2.0].into())), Code::NotScalar);
    Ok(())
}

#[test]
fn attributes_stack_under_any_name() -> Result<()> {
    #[tensure::vmap]
    #[slope]
    #[grad]
    fn curvature(x: Tensor) -> Tensor {
        x.pow(3)
    }

    assert_close(&curvature([1.0, 2.0].into())?, [6.0, 12.0]);
    Ok(())
}

#[derive(Tree)]
struct Affine<T> {
    weight: T,
    bias: Option<Bias>,
}

#[derive(Tree)]
struct Bias(Tensor);

#[test]
fn settings_choose_arguments_and_axes() -> Result<()> {
    #[jit(math = Exact, backend = Reference)]
    #[vmap(in_axes = (None, 0, 0), out_axes = 0)]
    #[grad(argnums = (2, 0))]
    fn per_example(model: &Affine<Tensor>, x: Tensor, mut y: Tensor) -> Tensor {
        y -= &model.weight * x + model.bias.as_ref().map_or(0.into(), |bias| bias.0.clone());
        y.square()
    }

    let model = Affine { weight: Tensor::from(2.0), bias: Some(Bias(1.0.into())) };
    let (dy, dmodel) = per_example(&model, [1.0, 2.0].into(), [4.0, 4.0].into())?;
    assert_close(&dy, [2.0, -2.0]);
    assert_close(&dmodel.weight, [-2.0, 4.0]);
    assert_close(&dmodel.bias.unwrap().0, [-2.0, 2.0]);
    Ok(())
}

#[test]
fn attributed_functions_call_each_other() -> Result<()> {
    #[no_grad]
    fn frozen(x: Tensor) -> Tensor {
        x.square()
    }

    #[fuse]
    fn energy(x: &Tensor) -> Tensor {
        x.square().sum(..)
    }

    #[grad]
    fn total(x: Tensor) -> Result<Tensor> {
        Ok(energy(&x)? + (&x * frozen(x.clone())?).sum(..))
    }

    assert_close(&total([3.0].into())?, [6.0 + 9.0]);
    Ok(())
}

#[test]
fn jit_traces_once_for_each_signature() -> Result<()> {
    static TRACES: AtomicUsize = AtomicUsize::new(0);

    #[jit]
    fn scale(groups: Vec<Vec<Tensor>>, rate: Tensor) -> Tensor {
        TRACES.fetch_add(1, Ordering::Relaxed);
        groups[0].iter().fold(Tensor::from(0), |sum, x| sum + x) * rate
    }

    let x = || Tensor::from(3.0f32);
    assert_eq!(scale(vec![vec![x()], vec![x()]], 0.5.into())?.item::<f32>()?, 1.5);
    assert_eq!(scale(vec![vec![x()], vec![x()]], 0.25.into())?.item::<f32>()?, 0.75);
    assert_eq!(TRACES.load(Ordering::Relaxed), 1);
    assert_eq!(scale(vec![vec![x(), x()], vec![]], 0.5.into())?.item::<f32>()?, 3.0);
    assert_eq!(scale(vec![vec![x()], vec![x()]], Tensor::scalar(0.5))?.item::<f64>()?, 1.5);
    assert_eq!(TRACES.load(Ordering::Relaxed), 3);
    Ok(())
}
