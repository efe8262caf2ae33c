"""Random numbers as pure functions of a key, with the signatures of `jax.random`.

A key is an array of two `uint32`. The same key gives the same numbers, so `split` it for more.
"""

from tensure._tracing import apply
from tensure.numpy._arguments import Array, ArrayLike, DTypeLike, Shape, as_dtype

__all__ = [
    "bernoulli",
    "bits",
    "categorical",
    "choice",
    "exponential",
    "fold_in",
    "gumbel",
    "key",
    "normal",
    "permutation",
    "randint",
    "split",
    "uniform",
]


def key(seed: ArrayLike) -> Array:
    """The key of an integer seed."""
    return apply("random_key", seed)


def split(key: Array, num: Shape = 2) -> Array:
    """`num` new keys, along a leading axis."""
    return apply("random_split", key, num)


def fold_in(key: Array, data: ArrayLike) -> Array:
    """A new key for each value of the integer `data`, such as a step number."""
    return apply("random_fold_in", key, data)


def bits(key: Array, shape: Shape = (), dtype: DTypeLike = "uint64") -> Array:
    """Unsigned integers whose bits are all random."""
    return apply("random_bits", key, shape, as_dtype(dtype))


def uniform(
    key: Array,
    shape: Shape = (),
    dtype: DTypeLike = None,
    minval: ArrayLike = 0,
    maxval: ArrayLike = 1,
) -> Array:
    """Floats from `minval` up to but not including `maxval`."""
    return apply("random_uniform", key, shape, as_dtype(dtype), minval, maxval)


def normal(key: Array, shape: Shape = (), dtype: DTypeLike = None) -> Array:
    return apply("random_normal", key, shape, as_dtype(dtype))


def exponential(key: Array, shape: Shape = (), dtype: DTypeLike = None) -> Array:
    return apply("random_exponential", key, shape, as_dtype(dtype))


def gumbel(key: Array, shape: Shape = (), dtype: DTypeLike = None) -> Array:
    return apply("random_gumbel", key, shape, as_dtype(dtype))


def randint(
    key: Array, shape: Shape, minval: ArrayLike, maxval: ArrayLike, dtype: DTypeLike = None
) -> Array:
    """Integers from `minval` up to but not including `maxval`."""
    return apply("random_randint", key, shape, minval, maxval, as_dtype(dtype))


def bernoulli(key: Array, p: ArrayLike = 0.5, shape: Shape | None = None) -> Array:
    """Booleans that are true with probability `p`."""
    return apply("random_bernoulli", key, p, shape)


def categorical(key: Array, logits: ArrayLike, axis: int = -1, shape: Shape | None = None) -> Array:
    """Positions along `axis`, with the probabilities `softmax(logits, axis)`."""
    return apply("random_categorical", key, logits, axis, shape)


def permutation(key: Array, x: ArrayLike, axis: int = 0, independent: bool = False) -> Array:
    """`x` shuffled along `axis`; for a number, the integers below it."""
    return apply("random_permutation", key, x, axis, independent)


def choice(
    key: Array,
    a: ArrayLike,
    shape: Shape = (),
    replace: bool = True,
    p: ArrayLike = None,
    axis: int = 0,
) -> Array:
    """Draws along `axis` of `a`, with the probabilities `p`; for a number, from those below it."""
    return apply("random_choice", key, a, shape, replace, p, axis)
