"""The kernels in examples/: their arguments, and what NumPy computes from them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Arrays = dict[str, Array]

FOLDER = Path(__file__).resolve().parents[2] / "examples"


@dataclass(frozen=True)
class Argument:
    """A matrix that a kernel takes."""

    name: str
    shape: tuple[int, int]
    dtype: str = "float32"
    is_read: bool = True
    tensor_map_box: tuple[int, int] | None = None
    """If set, the kernel takes a tensor map with this box and a 128-byte swizzle."""


@dataclass(frozen=True)
class Example:
    name: str
    arguments: tuple[Argument, ...]
    """In the kernel's order."""
    reference: Callable[..., Arrays]
    """Takes all arguments by name, and returns those that the kernel writes."""
    target: str = "sm_80"
    """The oldest NVIDIA target that it is checked on."""
    runs_on_amd: bool = True
    is_upstream: bool = True
    """Stock MLIR can compile it without us."""
    folder: Path = FOLDER

    @property
    def source(self) -> Path:
        return self.folder / f"{self.name}.mlir"

    def make_inputs(self) -> Arrays:
        """Seeded data, with NaN where the kernel must write and never read."""
        generator = np.random.default_rng(0)
        return {
            argument.name: (
                generator.uniform(-1, 1, argument.shape)
                if argument.is_read
                else np.full(argument.shape, np.nan)
            ).astype(argument.dtype)
            for argument in self.arguments
        }

    def compute_outputs(self, inputs: Arrays) -> Arrays:
        """The reference, computed in double precision and rounded once."""
        wide = {name: array.astype(np.float64) for name, array in inputs.items()}
        return {
            name: array.astype(inputs[name].dtype)
            for name, array in self.reference(**wide).items()
        }


def _two_matmuls(a: Array, b: Array, c: Array, d: Array, e: Array) -> Arrays:
    first = c + a @ b
    return {"c": first, "e": e + first @ d}


def _matmul(a: Array, b: Array, **_: Array) -> Arrays:
    return {"c": a @ b}


def _attention(q: Array, k: Array, v: Array, **_: Array) -> Arrays:
    weights = np.exp(q @ k.T / np.sqrt(q.shape[1]))
    return {"o": weights / weights.sum(axis=1, keepdims=True) @ v}


def _correlate(image: Array, taps: NDArray[Any]) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(image, taps.shape)
    return np.tensordot(windows, taps)


def _laplacian_of_gaussian(image: Array, **_: Array) -> Arrays:
    taps = np.array([1, 4, 6, 4, 1]) / 16
    laplacian = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]])
    return {"edges": _correlate(_correlate(image, np.outer(taps, taps)), laplacian)}


def _softmax(x: Array, **_: Array) -> Arrays:
    return {"y": np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)}


def _layer_norm(x: Array, gain: Array, bias: Array, **_: Array) -> Arrays:
    centred = x - x.mean(axis=1, keepdims=True)
    y = centred / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5) * gain + bias
    return {"y": y, "peaks": np.abs(y).max(axis=1, keepdims=True)}


def _prefix_sum(x: Array, **_: Array) -> Arrays:
    return {"y": x.cumsum(axis=1)}


_ALL = (
    Example(
        "two-matmuls",
        (
            Argument("a", (128, 64)),
            Argument("c", (128, 32)),
            Argument("e", (128, 32)),
            Argument("b", (64, 32)),
            Argument("d", (32, 32)),
        ),
        _two_matmuls,
    ),
    Example(
        "matmul-double-buffered",
        (
            Argument("a", (128, 96)),
            Argument("b", (96, 128)),
            Argument("c", (128, 128), is_read=False),
        ),
        _matmul,
        runs_on_amd=False,
    ),
    Example(
        "attention",
        (
            Argument("q", (64, 64)),
            Argument("k", (128, 64)),
            Argument("v", (128, 64)),
            Argument("o", (64, 64), is_read=False),
        ),
        _attention,
    ),
    Example(
        "large-tiles",
        (Argument("image", (166, 166)), Argument("edges", (160, 160), is_read=False)),
        _laplacian_of_gaussian,
    ),
    Example(
        "hopper-matmul",
        (
            Argument("a", (128, 256), "float16", tensor_map_box=(64, 64)),
            Argument("b", (256, 128), "float16", tensor_map_box=(64, 64)),
            Argument("c", (128, 128), is_read=False),
        ),
        _matmul,
        target="sm_90a",
        runs_on_amd=False,
    ),
    Example(
        "softmax",
        (Argument("x", (16, 1024)), Argument("y", (16, 1024), is_read=False)),
        _softmax,
        runs_on_amd=False,
        is_upstream=False,
    ),
    Example(
        "layer-norm",
        (
            Argument("x", (16, 1024)),
            Argument("gain", (1, 1024)),
            Argument("bias", (1, 1024)),
            Argument("y", (16, 1024), is_read=False),
            Argument("peaks", (16, 1), is_read=False),
        ),
        _layer_norm,
        runs_on_amd=False,
        is_upstream=False,
    ),
    Example(
        "prefix-sum",
        (Argument("x", (8, 2048)), Argument("y", (8, 2048), is_read=False)),
        _prefix_sum,
        runs_on_amd=False,
        is_upstream=False,
    ),
)
EXAMPLES = {example.name: example for example in _ALL}

_ONE_STAGE = (
    Example(
        "tiled-matmul",
        (
            Argument("a", (128, 512)),
            Argument("b", (512, 128)),
            Argument("c", (128, 128), is_read=False),
        ),
        _matmul,
        folder=FOLDER / "multi-buffer",
    ),
    Example(
        "tma-matmul",
        (
            Argument("a", (128, 512), "float16", tensor_map_box=(64, 64)),
            Argument("b", (512, 128), "float16", tensor_map_box=(64, 64)),
            Argument("c", (128, 128), is_read=False),
        ),
        _matmul,
        target="sm_90a",
        runs_on_amd=False,
        folder=FOLDER / "multi-buffer",
    ),
)
ONE_STAGE_EXAMPLES = {example.name: example for example in _ONE_STAGE}
"""The kernels that show `--smem-multi-buffer`."""
