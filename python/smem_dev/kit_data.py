"""The folder of one kernel in the kit for GPUs."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smem_dev import launcher
from smem_dev.measure import Launch
from smem_dev.tools import ToolError


def _serialize(array: NDArray[Any]) -> bytes:
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@dataclass
class KernelFolder:
    target: str
    inputs: Mapping[str, NDArray[Any]]
    outputs: Mapping[str, NDArray[Any]]
    tolerance: float = launcher.TOLERANCE
    variants: dict[str, launcher.Variant] = field(default_factory=dict)
    code: dict[str, bytes] = field(default_factory=dict)
    """By the names of the files."""

    def add_ptx(
        self,
        variant: str,
        ptx: str,
        parameters: Sequence[launcher.Parameter],
        *,
        kernel: str,
        static_bytes: int,
        launch: Launch,
    ) -> None:
        """For a launch whose sizes are all known."""
        if ".extern .func" in ptx:
            raise ToolError(
                f"{kernel} needs libdevice: set CUDA_HOME to a CUDA toolkit"
            )
        self.code[f"{variant}.ptx"] = ptx.encode()
        self.variants[variant] = launcher.Variant(
            kernel=kernel,
            grid=[extent or 0 for extent in launch.grid],
            block=[extent or 0 for extent in launch.block],
            static_bytes=static_bytes,
            dynamic_bytes=launch.dynamic_bytes or 0,
            parameters=list(parameters),
        )

    def list_files(self, folder: str) -> dict[str, bytes]:
        """By their paths in the kit."""
        manifest = launcher.Manifest(
            target=self.target,
            arrays=list(self.inputs),
            outputs=list(self.outputs),
            tolerance=self.tolerance,
            variants=self.variants,
        )
        files = self.code | {"manifest.json": json.dumps(manifest, indent=2).encode()}
        for prefix, arrays in ("input", self.inputs), ("expected", self.outputs):
            files |= {f"{prefix}-{n}.npy": _serialize(a) for n, a in arrays.items()}
        return {f"{folder}/{name}": contents for name, contents in files.items()}
