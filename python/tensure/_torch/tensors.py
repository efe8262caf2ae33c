"""PyTorch's tensors as NumPy arrays and back. Both directions share the memory."""

from typing import Any

import ml_dtypes
import numpy as np
import torch

from tensure._errors import fail

Dtype = np.dtype[Any]

_NAMES = {
    torch.float64: "f64",
    torch.float32: "f32",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float8_e4m3fn: "f8e4m3fn",
    torch.float8_e5m2: "f8e5m2",
    torch.int64: "i64",
    torch.int32: "i32",
    torch.int16: "i16",
    torch.int8: "i8",
    torch.uint64: "u64",
    torch.uint32: "u32",
    torch.uint16: "u16",
    torch.uint8: "u8",
    torch.bool: "bool",
}


def _twin(dtype: torch.dtype) -> Dtype:
    name = str(dtype).removeprefix("torch.")
    return np.dtype(getattr(ml_dtypes, name, name))


_DTYPES = {dtype: _twin(dtype) for dtype in _NAMES}
# Neither library converts these, so they cross as integers of their width.
_CARRIERS = {
    torch.bfloat16: torch.int16,
    torch.float8_e4m3fn: torch.int8,
    torch.float8_e5m2: torch.int8,
}
_CARRIED = {_DTYPES[dtype]: dtype for dtype in _CARRIERS}


def objection(tensor: torch.Tensor) -> str | None:
    """The kind of tensor that this is, if Tensure cannot compute with it."""
    if tensor.dtype not in _DTYPES:
        return f"tensors of {tensor.dtype}"
    if tensor.device.type != "cpu":
        return f"tensors on the device {tensor.device.type}"
    if tensor.is_nested:
        return "nested tensors"
    return None if tensor.layout == torch.strided else f"tensors of {tensor.layout}"


def numpy_dtype(dtype: torch.dtype) -> Dtype:
    return _DTYPES[dtype]


def dtype_name(dtype: torch.dtype) -> str:
    """The dtype as a `spec` spells it."""
    return _NAMES[dtype]


def is_float(dtype: Dtype) -> bool:
    return dtype.kind not in "biu"


def to_numpy(tensor: torch.Tensor) -> np.ndarray[Any, Any]:
    if kind := objection(tensor):
        raise fail("UNSUPPORTED", f"{kind} are not supported", "use dense, real tensors on the CPU")
    if carrier := _CARRIERS.get(tensor.dtype):
        return tensor.detach().resolve_neg().view(carrier).numpy().view(_DTYPES[tensor.dtype])
    return tensor.numpy(force=True)


def from_numpy(array: np.ndarray[Any, Any]) -> torch.Tensor:
    if dtype := _CARRIED.get(array.dtype):
        return torch.from_numpy(array.view(_DTYPES[_CARRIERS[dtype]])).view(dtype)
    if array.dtype not in _DTYPES.values():
        raise fail("UNSUPPORTED", f"PyTorch has no tensors of {array.dtype}", "cast it to int8")
    return torch.from_numpy(array)
