"""Four public models, as ONNX files and as PyTorch modules, with inputs for them.

Each is downloaded from huggingface.co by name on first use, and an ONNX export is kept in the
user's cache folder. Run as a script, this fetches all four and prints the paths of their files.
"""

import functools
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Model:
    #: The repository with the PyTorch weights, and the class of `transformers` that reads them.
    repository: str
    architecture: str
    inputs: tuple[str, ...]
    output: str
    #: The repository and the path of a published ONNX file. Without one, the module is exported.
    published: tuple[str, str] | None = None


def minilm(file: str) -> Model:
    return Model(
        "sentence-transformers/all-MiniLM-L6-v2",
        "AutoModel",
        ("input_ids", "attention_mask", "token_type_ids"),
        "last_hidden_state",
        ("Xenova/all-MiniLM-L6-v2", file),
    )


MODELS = {
    "minilm": minilm("onnx/model.onnx"),
    "minilm-quantized": minilm("onnx/model_quantized.onnx"),
    "distilgpt2": Model("distilbert/distilgpt2", "AutoModelForCausalLM", ("input_ids",), "logits"),
    "resnet-50": Model(
        "microsoft/resnet-50", "AutoModelForImageClassification", ("pixel_values",), "logits"
    ),
}


def inputs(name: str, batch: int, length: int) -> dict[str, np.ndarray]:
    """Seeded inputs. `length` counts the tokens of a text, or the pixels of an image's side."""
    rng = np.random.default_rng([batch, length])
    if MODELS[name].inputs == ("pixel_values",):
        return {"pixel_values": rng.standard_normal((batch, 3, length, length), np.float32)}
    # Every text but the first ends in padding, so that a mask which is ignored shows.
    ends = length - np.arange(batch)[:, None] % max(length // 2, 1)
    made = {
        "input_ids": rng.integers(1000, 30000, (batch, length)),
        "attention_mask": (np.arange(length) < ends).astype(np.int64),
        "token_type_ids": np.zeros((batch, length), np.int64),
    }
    return {key: made[key] for key in MODELS[name].inputs}


def agree(name: str, ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether two results are as close as the model's arithmetic allows.

    The quantized model's bound is its own rounding: on these inputs it is about 20% from the float
    model. One activation that rounds the other way spreads, so that ONNX Runtime differs from
    itself by 13% when its fusions are turned off.
    """
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    if "quantized" in name:
        return bool(np.linalg.norm(ours - theirs) <= 0.2 * np.linalg.norm(theirs))
    return bool(np.abs(ours - theirs).max() <= 1e-4 * np.abs(theirs).max())


@functools.cache
def module(name: str) -> Any:
    """The model in evaluation mode, as a module from its inputs, in order, to one tensor."""
    import torch
    import transformers

    model = MODELS[name]
    transformers.logging.disable_progress_bar()
    is_causal = model.architecture == "AutoModelForCausalLM"
    settings = {"attn_implementation": "eager", "use_cache": False} if is_causal else {}

    class Plain(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            reader = getattr(transformers, model.architecture)
            self.model = reader.from_pretrained(model.repository, **settings)

        def forward(self, *tensors: torch.Tensor) -> torch.Tensor:
            return self.model(**dict(zip(model.inputs, tensors, strict=True)))[model.output]

    return Plain().eval()


def example(name: str) -> tuple[tuple[Any, ...], Any]:
    """Arguments for `torch.export`, and its `dynamic_shapes`: the batch, and a text's length."""
    import torch

    is_image = MODELS[name].inputs == ("pixel_values",)
    tensors = tuple(map(torch.from_numpy, inputs(name, 2, 224 if is_image else 9).values()))
    axes = {0: torch.export.Dim("batch", max=1024)}
    if not is_image:
        axes[1] = torch.export.Dim("length", max=512)
    return tensors, {"tensors": (axes,) * len(tensors)}


def onnx_file(name: str) -> Path:
    """The path of the model as one ONNX file, whose batch and length are symbolic."""
    model = MODELS[name]
    if model.published:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(*model.published))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tensure" / "models"
    path = cache / f"{name}.onnx"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        # An export that is cut short must not leave half a file under the final name.
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            export(name, Path(folder) / path.name).replace(path)
    return path


def export(name: str, path: Path) -> Path:
    import torch

    model, (tensors, dynamic_shapes) = MODELS[name], example(name)
    torch.onnx.export(
        module(name),
        tensors,
        path,
        input_names=model.inputs,
        output_names=[model.output],
        dynamic_shapes=dynamic_shapes,
        external_data=False,
        verbose=False,
    )
    return path


if __name__ == "__main__":
    for name in MODELS:
        print(name, onnx_file(name), flush=True)
