use tensure::ndarray::{array, s};
use tensure::{Code, Const, Duplicated, Forward, Result, Reverse, autodiff};

use crate::{assert_close, code};

#[test]
fn forward_mode_carries_tangents_through_overwritten_buffers() -> Result<()> {
    let (mut x, mut dx, mut scratch) = ([1.0, 2.0], [1.0, 0.0], [0.0, 0.0]);
    let args = [Duplicated(&mut x, &mut dx), Const(&mut scratch), Const(&[3.0, 5.0])];
    let (result, tangent) = autodiff(
        Forward,
        |[x, scratch, scale]| {
            *scratch = &*x * &*scale;
            *x *= &*scratch;
            x.sum(..)
        },
        args,
    )?;
    assert_eq!((x, dx, scratch), ([3.0, 20.0], [6.0, 0.0], [3.0, 10.0]));
    assert_close(&result, 23.0);
    assert_close(&tangent.unwrap(), 6.0);
    Ok(())
}

#[test]
fn reverse_mode_replaces_only_what_was_overwritten_in_strided_views() -> Result<()> {
    let mut both = array![[1.0f32, 10.0], [2.0, 100.0]];
    let (x, dx) = both.multi_slice_mut((s![.., 0], s![.., 1]));
    let (result, tangent) = autodiff(
        Reverse,
        |[x]| {
            *x = x.at(0).set(x.get(1).square());
            x.get(0)
        },
        [Duplicated(x, dx)],
    )?;
    assert_eq!(both, array![[4.0, 0.0], [2.0, 100.0 + 4.0 * 11.0]]);
    assert!(result.item::<f32>()? == 4.0 && tangent.is_none());
    Ok(())
}

#[test]
fn a_refused_call_writes_nothing() {
    let (mut x, mut dx, fixed) = ([1.0, 2.0], [1.0, 1.0], [0.0, 0.0]);
    let double = |[x, _]: &mut [tensure::Tensor; 2]| *x *= 2;
    let mut refusal = |other| code(autodiff(Reverse, double, [Duplicated(&mut x, &mut dx), other]));
    let (mut short, mut narrow, mut counts) = ([0.0], [0.0f32; 2], [0; 2]);
    assert_eq!(refusal(Duplicated(&fixed, &mut short)), Code::ShapeMismatch);
    assert_eq!(refusal(Duplicated(&fixed, &mut narrow)), Code::DType);
    assert_eq!(refusal(Duplicated(&[1, 2], &mut counts)), Code::DType);
    assert_eq!(refusal(Duplicated(&[1.0, 2.0], &fixed)), Code::ReadOnly);
    assert_eq!(refusal(Duplicated(&fixed, &fixed)), Code::Aliased);
    assert_eq!(code(autodiff(Reverse, double, [Const(&fixed), Const(&mut x)])), Code::ReadOnly);
    let vector = |[x]: &mut [tensure::Tensor; 1]| x.square();
    assert_eq!(code(autodiff(Reverse, vector, [Duplicated(&mut x, &mut dx)])), Code::NotScalar);
    assert_eq!((x, dx), ([1.0, 2.0], [1.0, 1.0]));
}
