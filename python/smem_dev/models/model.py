"""What the benchmark needs of a model, in whichever format it comes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

import numpy as np

Peer = Callable[[], np.ndarray]


class Model(ABC):
    name: str
    mlir: Path
    """`linalg` on tensors, with static shapes."""
    inputs: list[np.ndarray]

    @abstractmethod
    def start_peer(self) -> Peer:
        """Runs the model on `inputs`, in its own runtime and on one thread."""

    @abstractmethod
    def measure_arenas(self) -> dict[str, int]:
        """In bytes, by the planner's name."""


def make_input(shape: list[int], dtype: np.dtype[np.generic]) -> np.ndarray:
    random = np.random.default_rng(0)
    if dtype.kind == "f":
        return random.random(shape).astype(dtype)
    # Wider integers are indices, such as tokens and masks.
    return random.integers(0, 256 if dtype.itemsize == 1 else 2, shape).astype(dtype)
