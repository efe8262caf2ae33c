"""One adapter for each framework, so that all of them run the same source."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Function = Callable[..., Any]


def unchanged(value: Any) -> Any:
    return value


def map_leaves(f: Function, tree: Any) -> Any:
    if isinstance(tree, list | tuple):
        kind = list if isinstance(tree, list) else tuple
        return kind(map_leaves(f, item) for item in tree)
    return f(tree)


@dataclass(frozen=True)
class Contender:
    xp: Any
    jit: Function
    grad: Function
    value_and_grad: Function
    vmap: Function
    fht: Function
    #: None where the framework has no compiled loop.
    scan: Function | None
    #: Turns a NumPy array into the framework's own, outside the timing.
    put: Function = unchanged
    #: Returns once the results are computed.
    wait: Function = unchanged
    checkpoint: Function = unchanged


def hartley_by_fft(xp: Any) -> Function:
    def fht(x: Any) -> Any:
        spectrum = xp.fft.fftn(x)
        return spectrum.real - spectrum.imag

    return fht


def tensure() -> Contender:
    import tensure as ts
    import tensure.numpy as tnp

    transforms = ts.jit, ts.grad, ts.value_and_grad, ts.vmap
    return Contender(tnp, *transforms, ts.hartley.fht, ts.scan, checkpoint=ts.checkpoint)


def jax() -> Contender:
    # Left alone, XLA uses half of an AVX-512 register.
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    transforms = jax.jit, jax.grad, jax.value_and_grad, jax.vmap
    return Contender(
        jnp,
        *transforms,
        hartley_by_fft(jnp),
        jax.lax.scan,
        jax.device_put,
        jax.block_until_ready,
        jax.checkpoint,
    )


def torch(compiled: bool) -> Contender:
    import torch

    def value_and_grad(f: Function) -> Function:
        both = torch.func.grad_and_value(f)
        return lambda *args: both(*args)[::-1]

    return Contender(
        torch,
        torch.compile if compiled else unchanged,
        torch.func.grad,
        value_and_grad,
        torch.func.vmap,
        hartley_by_fft(torch),
        scan=None,
        put=lambda array: torch.from_numpy(np.array(array)),
    )


CONTENDERS: dict[str, Callable[[], Contender]] = {
    "tensure": tensure,
    "jax": jax,
    "inductor": lambda: torch(compiled=True),
    "torch": lambda: torch(compiled=False),
}
