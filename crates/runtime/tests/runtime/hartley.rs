use std::f64::consts::TAU;

use tensure_ir::{Code, DType, Op, Type};
use tensure_runtime::{Routine, Tensor};

use crate::{apply, assert_close, epsilon, floats, noise, tensor, with_threads};

/// Re F − Im F, where F comes from the definition of the DFT along each axis in turn.
fn by_definition(x: &Tensor, axes: &[usize]) -> Vec<f64> {
    let mut data: Vec<_> = floats(x).into_iter().map(|x| (x, 0.0)).collect();
    for &axis in axes {
        let (n, stride) = (x.shape()[axis], x.shape()[axis + 1..].iter().product::<usize>());
        let turns: Vec<_> = (0..n).map(|j| (-TAU * j as f64 / n as f64).sin_cos()).collect();
        let coefficient = |position: usize| {
            let k = position / stride % n;
            (0..n).fold((0.0, 0.0), |(re, im), j| {
                let ((a, b), (sin, cos)) =
                    (data[position - k * stride + j * stride], turns[j * k % n]);
                (re + a * cos - b * sin, im + a * sin + b * cos)
            })
        };
        data = (0..data.len()).map(coefficient).collect();
    }
    data.into_iter().map(|(re, im)| re - im).collect()
}

fn check(shape: &[usize], axes: &[usize]) {
    let expected = by_definition(&noise(DType::F32, shape, 9), axes);
    for dtype in [DType::F32, DType::F64] {
        let x = tensor(dtype, shape, floats(&noise(DType::F32, shape, 9)));
        let op = Op::Hartley { axes: axes.into() };
        let y = apply(op.clone(), std::slice::from_ref(&x)).remove(0);
        let points = axes.iter().map(|&axis| shape[axis]).product::<usize>() as f64;
        let tolerance = 32.0 * points.sqrt() * epsilon(dtype);
        assert_close(&floats(&y), &expected, tolerance, &format!("{} over {axes:?}", x.ty()));

        let routine = Routine::new(&op, &[&x.ty()]).unwrap();
        // SAFETY: `x` is unique, and a Hartley transform may overwrite its operand.
        with_threads(2, || unsafe { routine.run(&[x.as_ptr()], &[x.as_mut_ptr()]).unwrap() });
        assert_eq!(x, y, "in place");
    }
}

#[test]
fn lines_of_any_length_match_the_definition() {
    (0..=66).chain([97, 127, 214, 256, 1000]).for_each(|n| check(&[n], &[0]));
}

#[test]
fn columns_of_any_length_match_the_definition() {
    (0..=66).chain([210, 256]).for_each(|n| check(&[n, 19], &[0, 1]));
}

#[test]
fn any_subset_of_axes_matches_the_definition() {
    for shape in
        [[4, 6, 2, 5], [3, 1, 7, 8], [2, 2, 2, 2], [5, 3, 4, 1], [3, 0, 2, 2], [2, 9, 3, 11]]
    {
        for subset in 0..16 {
            check(&shape, &(0..4).filter(|axis| subset >> axis & 1 == 1).collect::<Vec<_>>());
        }
    }
}

#[test]
fn planes_that_take_several_tasks_match_the_definition() {
    check(&[96, 150], &[0, 1]);
    check(&[70, 201], &[0]);
}

#[test]
fn a_nan_stays_in_its_own_sample() {
    let x = tensor(DType::F64, &[4, 4, 2], (0..32).map(|i| if i == 6 { f64::NAN } else { 1.0 }));
    let y = floats(&apply(Op::Hartley { axes: vec![0, 1] }, &[x])[0]);
    assert!(y.chunks(2).all(|samples| samples[0].is_nan() && samples[1].is_finite()));
}

#[test]
fn a_plan_refuses_what_the_op_does_not_admit() {
    let plan = |dtype, axis| {
        Routine::new(&Op::Hartley { axes: vec![axis] }, &[&Type::concrete(dtype, &[4])])
    };
    assert_eq!(plan(DType::I32, 0).unwrap_err().code(), Code::DType);
    assert_eq!(plan(DType::F32, 1).unwrap_err().code(), Code::InvalidArgument);
}
