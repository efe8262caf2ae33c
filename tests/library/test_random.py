"""Random numbers: the generator's known answers, and each distribution."""

import ml_dtypes
import numpy as np
import pytest
import scipy.stats

import tensure as ts
from library.expressions import agree, agrees_compiled, slopes_agree
from tensure import random

COUNT = 20_000


def key(seed=0):
    return random.key(seed)


@pytest.mark.parametrize(
    "words, counter, want",
    [
        ((0, 0), 0, (0x6B200159, 0x99BA4EFE)),
        ((0xFFFFFFFF, 0xFFFFFFFF), 2**64 - 1, (0x1CB996FC, 0xBB002BE7)),
        ((0x13198A2E, 0x03707344), 0x243F6A8885A308D3, (0xC4923A9C, 0x483DF7A0)),
    ],
)
def test_the_generator_gives_threefrys_known_answers(words, counter, want):
    agrees_compiled(random.fold_in, (np.uint32(words), np.uint64(counter)), np.uint32(want))


def test_keys_are_arrays_that_split_and_batch():
    agree(key(2**32 + 5), np.uint32([1, 5]))
    keys = random.split(key(), 100)
    assert keys.shape == (100, 2) and len(np.unique(keys)) == 200
    agree(ts.vmap(random.normal)(keys[:3]), np.stack([random.normal(k) for k in keys[:3]]))
    agree(ts.jit(random.key)(7), key(7))


def test_samples_depend_only_on_the_key_and_the_position():
    want = random.uniform(key(), (12,))
    agrees_compiled(lambda key: random.uniform(key, (3, 4)), [key()], want.reshape(3, 4))
    program = ts.trace(lambda key, x: random.uniform(key, x.shape), key(), ts.spec("f64[n]"))
    agree(program(key(), np.ones(5)), want[:5])


@pytest.mark.parametrize("dtype", [None, np.float32])
@pytest.mark.parametrize(
    "name, law",
    [("uniform", "uniform"), ("normal", "norm"), ("exponential", "expon"), ("gumbel", "gumbel_r")],
)
def test_floats_follow_their_law(name, law, dtype):
    samples = getattr(random, name)(key(), (COUNT,), dtype)
    assert samples.dtype == np.dtype(dtype) and np.isfinite(samples).all()
    assert scipy.stats.kstest(samples, law).pvalue > 0.001
    assert abs(np.corrcoef(samples[1:], samples[:-1])[0, 1]) < 0.03


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
def test_narrow_uniforms_exclude_the_upper_bound(dtype):
    for low, high in [(0, 1), (4, 5)]:
        samples = random.uniform(key(), (COUNT,), dtype, low, high)
        assert samples.dtype == dtype and low == samples.min()
        assert low + 0.4 < float(samples.max()) < high


def follows(samples, probabilities):
    counts = np.bincount(samples, minlength=len(probabilities))
    expected = len(samples) * np.array(probabilities)
    return scipy.stats.chisquare(counts, expected).pvalue > 0.001


def test_discrete_samples_follow_their_law():
    p = np.array([0.2, 0.5, 0.3])
    assert follows(random.randint(key(), (COUNT,), -3, 4) + 3, [1 / 7] * 7)
    assert follows(random.randint(key(), (COUNT,), 0, 3 << 61) >> 61, [1 / 3] * 3)
    assert follows(random.randint(key(), (COUNT,), -5, 999, np.uint8), [1 / 256] * 256)
    assert follows(random.bernoulli(key(), 0.3, (COUNT,)), [0.7, 0.3])
    assert follows(random.categorical(key(), np.log(p), shape=(COUNT,)), p)
    assert follows(random.categorical(key(), np.log(p)[:, None] + np.zeros(COUNT), axis=0), p)
    assert follows(random.choice(key(), 3, (COUNT,), p=p), p)
    keys = random.split(key(), COUNT)
    assert follows(ts.vmap(lambda key: random.permutation(key, 3)[0])(keys), [1 / 3] * 3)
    assert follows(ts.vmap(lambda key: random.choice(key, 3, (2,), False, p)[0])(keys), p)


def test_certain_outcomes_are_certain():
    agree(random.randint(key(), (2,), np.array([5, 9]), 6, np.int32), np.int32([5, 9]))
    agree(random.bernoulli(key(), np.array([0.0, 1.0])), np.array([False, True]))
    assert (random.categorical(key(), np.array([-np.inf, 0, -np.inf]), shape=(99,)) == 1).all()


def test_permutations_keep_every_element():
    x = np.arange(40).reshape(20, 2)
    together, apart = (random.permutation(key(), x, independent=flag) for flag in (False, True))
    assert (np.diff(together) == 1).all() and (np.diff(apart) != 1).any() and (together != x).any()
    agree([np.sort(together, 0), np.sort(apart, 0)], [x, x])


def test_bounds_are_differentiable():
    slopes_agree(lambda low: random.uniform(key(), (5,), None, low, 3 * low), [np.array(2.0)])


def test_a_key_is_two_words():
    with pytest.raises(ts.Error, match=r"random\.key"):
        random.normal(0, (3,))
