//! The door reaches the array library by name and position, so each binding is called once. The
//! library's own tests hold the functions to NumPy.

use std::f64::consts::{E, LN_2, PI};

use tensure::{DType, Result, Tensor, keep, linalg, nn, random, special};

use crate::{assert_close, floats};

#[test]
fn elementwise_methods_agree_with_the_standard_library() {
    macro_rules! agree {
        ($x:literal: $($name:ident $(= $standard:ident)?),*) => {$(
            assert_close(&Tensor::from($x).$name(), agree!(@std $name $($standard)?)($x));
        )*};
        (@std $name:ident) => { f64::$name };
        (@std $name:ident $standard:ident) => { f64::$standard };
    }
    agree!(-0.7: abs, sign = signum, reciprocal = recip, cbrt, exp, exp2, expm1 = exp_m1);
    agree!(-0.7: sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, atanh, log1p = ln_1p);
    agree!(2.5: sqrt, log = ln, log2, log10, acosh, floor, ceil, trunc, round = round_ties_even);
    let x = Tensor::from([-4.0, f64::INFINITY, f64::NAN]);
    assert_close(
        &tensure::stack([x.isfinite(), x.isinf(), x.isnan()], 0),
        tensure::eye(3, DType::I8),
    );
    assert_close(&x.get(..2).signbit(), [1, 0]);
    assert_close(&x.get(0).square().rsqrt(), 0.25);
}

#[test]
fn operators_and_binary_methods_follow_numpy() -> Result<()> {
    let x = Tensor::from([-7, 2]);
    let cases = [
        (&x / 2, [-3.5, 1.0]),
        (&x % 4, [1.0, 2.0]),
        (1 - -&x, [-6.0, 3.0]),
        (!&x ^ 1, [7.0, -4.0]),
        (((&x << 2) | 1) >> 1 & 6, [2.0, 4.0]),
        (x.floor_divide(4), [-2.0, 0.0]),
        (x.fmod(4), [-3.0, 2.0]),
        (x.pow(2), [49.0, 4.0]),
        (x.maximum(0), [0.0, 2.0]),
        (x.minimum(0), [-7.0, 0.0]),
        (x.clip(-1, 1), [-1.0, 1.0]),
        (x.atan2(0.0), [-PI / 2.0, PI / 2.0]),
        (x.hypot(0.0), [7.0, 2.0]),
        (x.copysign(-1.0), [-7.0, -2.0]),
        (x.logaddexp(&x), [LN_2 - 7.0, LN_2 + 2.0]),
        (x.equal(2), [0.0, 1.0]),
        (x.not_equal(2), [1.0, 0.0]),
        (x.less(2) | x.greater(2), [1.0, 0.0]),
        (x.less_equal(2) & x.greater_equal(2), [0.0, 1.0]),
    ];
    cases.into_iter().for_each(|(found, expected)| assert_close(&found, expected));
    assert_eq!((2.5 * Tensor::from([1.0f32]) + 1).dtype()?, DType::F32);
    assert_eq!(Tensor::from(1.0f32).bitcast(DType::U32).item::<u32>()?, 1.0f32.to_bits());
    Ok(())
}

#[test]
fn shapes_orders_and_reductions() -> Result<()> {
    let (m, v) = (Tensor::from([[1, 2], [4, 3]]), Tensor::from([3, 1, 2]));
    let cases: &[(Tensor, &[i32])] = &[
        (m.matrix_transpose().ravel(), &[1, 4, 2, 3]),
        (m.swapaxes(0, 1).moveaxis(0, -1), &[1, 2, 4, 3]),
        (m.expand_dims(1).squeeze(-2).flip(1), &[2, 1, 3, 4]),
        (v.roll(1, 0).tile([2]), &[2, 3, 1, 2, 3, 1]),
        (v.repeat(2, 0), &[3, 3, 1, 1, 2, 2]),
        (v.pad(&[[1, 0]], 9), &[9, 3, 1, 2]),
        (m.take([1], 1), &[2, 3]),
        (m.take_along_axis(m.argsort(1), 1), &[1, 2, 3, 4]),
        (m.diag(0), &[1, 3]),
        (m.tril(0) - m.triu(1), &[1, -2, 4, 3]),
        (m.trace(), &[4]),
        (v.cumsum(0), &[3, 4, 6]),
        (v.cumprod(0).diff(0), &[0, 3]),
        (v.sort(0).searchsorted([2, 9]), &[1, 3]),
        (Tensor::from(1).interp([0.0, 2.0], [0.0, 8.0]), &[4]),
        (v.convolve([1, 10], "valid"), &[31, 12]),
        (m.dot(&m).matmul([1, 0]), &[9, 16]),
        (v.outer([1]).kron([[2]]), &[6, 2, 4]),
        (v.cross([1, 0, 0]), &[0, 2, -1]),
        (tensure::einsum("ij,ji->i", [&m, &m]), &[9, 17]),
        (m.sum(keep([0, 1])), &[10]),
        (m.prod(0) - m.max(1) - m.min(-1), &[1, -1]),
        (m.argmax(..) + m.argmin(1), &[2, 3]),
        ((&m - 1).all(1) ^ m.any(1), &[1, 0]),
        (m.count_nonzero(..) * v.median(..) * v.mean(..), &[16]),
        (v.var(.., 1) + v.std(0, 1), &[2]),
        (v.top_k(2).0 * 10 + v.top_k(2).1, &[30, 22]),
        (m.split(2, 1)?.remove(1) + m.unstack(0)?.remove(0).get(0), &[3, 4]),
        (m.at((0, 0)).multiply(5).at(1).max(4).at((.., 1)).min(3), &[5, 2, 4, 3]),
        (tensure::arange(3, DType::U8) + tensure::linspace(0, 4, 3), &[0, 3, 6]),
        (
            tensure::ones([2], DType::Bool) + tensure::zeros_like(&m) + tensure::ones_like(&m),
            &[2; 4],
        ),
    ];
    for (found, expected) in cases {
        assert_close(&found.ravel(), *expected);
    }
    Ok(())
}

#[test]
fn networks_special_functions_and_linear_algebra() {
    let (a, image) =
        (Tensor::from([[4.0, 2.0], [2.0, 2.0]]), Tensor::new(&[1, 1, 4], [1.0, 3.0, 2.0, 6.0]));
    let (gain, phi) = (Tensor::from([2.0, 3.0]), 0.841_344_746_068_542_9);
    let cases: &[(Tensor, &[f64])] = &[
        (nn::relu(-2.0) + nn::leaky_relu(-2.0, 0.5) + nn::elu(-1.0, 2.0), &[2.0 / E - 3.0]),
        (nn::sigmoid(0.0) + nn::log_sigmoid(0.0) + nn::softplus(0.0), &[0.5]),
        (nn::silu(1.0), &[E / (1.0 + E)]),
        (nn::gelu(1.0, false), &[phi]),
        (nn::log_softmax([0.0, 0.0], 0) + nn::logsumexp([0.0, 0.0], ..), &[0.0, 0.0]),
        (nn::one_hot([1], 2, DType::F32), &[0.0, 1.0]),
        (nn::layer_norm([1.0, 3.0], [2], Some(&gain), None, 0.0), &[-2.0, 3.0]),
        (nn::conv(&image, gain.reshape([1, 1, 2]), None, &[2], &[1], &[3], 1), &[6.0, 6.0]),
        (nn::max_pool(&image, &[2], &[1], &[0]), &[3.0, 3.0, 6.0]),
        (nn::avg_pool(&image, &[2], &[2], &[1]), &[0.5, 2.5, 3.0]),
        (special::erfinv(special::erf(0.5)) + special::erfc(0.0), &[1.5]),
        (special::gamma(4.0) + special::gammaln(3.0) + special::betaln(1.0, 2.0), &[6.0]),
        (special::digamma(2.0) - special::digamma(1.0), &[1.0]),
        (special::polygamma(1, 1.0), &[PI * PI / 6.0]),
        (
            special::logit(0.5) + special::xlogy(0.0, 0.0) + special::xlog1py(2.0, 1.0),
            &[2.0 * LN_2],
        ),
        (special::ndtr(special::ndtri(phi)) + special::log_ndtr(0.0), &[phi - LN_2]),
        (linalg::solve(&a, [6.0, 4.0]), &[1.0, 1.0]),
        (linalg::solve_triangular(&a, [4.0, 4.0], true), &[1.0, 1.0]),
        (linalg::cholesky(&a), &[2.0, 0.0, 1.0, 1.0]),
        (linalg::inv(&a) * linalg::det(&a), &[2.0, -2.0, -2.0, 4.0]),
        (linalg::slogdet(&a).1, &[2.0 * LN_2]),
        (linalg::norm([[3.0, 4.0]], 1), &[5.0]),
    ];
    for (found, expected) in cases {
        assert_close(&found.ravel(), *expected);
    }
}

#[test]
fn random_draws_have_their_distributions() {
    let key = |i: i32| random::fold_in(random::split(random::key(7), 2).get(1), i);
    let means = [
        (random::uniform(key(0), [4000], DType::F32), 0.5),
        (random::normal(key(1), [4000], DType::F64).square(), 1.0),
        (random::randint(key(2), [4000], 1, 3, DType::I32), 1.5),
        (random::bernoulli(key(3), 0.25, [4000]), 0.25),
        (
            random::categorical(key(4), Tensor::from([0.0, LN_2]).broadcast_to([4000, 2]), -1),
            2.0 / 3.0,
        ),
    ];
    for (draws, mean) in means {
        assert!((floats(&draws.mean(..))[0] - mean).abs() < 0.07, "{draws:?}");
    }
    let ordered = tensure::arange(20, DType::I32);
    let shuffled = random::permutation(key(5), &ordered);
    assert_close(&shuffled.sort(0), &ordered);
    assert_ne!(floats(&shuffled), floats(&ordered));
}
