"""Runs a model as `--smem-assign-spaces` plans it, at several capacities."""

import warnings
from pathlib import Path

import numpy as np

from mlir_smem import SmemWarning, StaticModule, StaticRuntime
from smem_dev.models.model import Model
from smem_dev.spaces.drive import Assigned
from smem_dev.tools import ToolError, run

CAPACITIES = (16 << 10, 48 << 10, 96 << 10, 256 << 10, 2 << 20)
_BUFFERIZE = (
    "--one-shot-bufferize=bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map",
    "--canonicalize",
    "--cse",
    "--canonicalize",
)


def _transform(source: Path, suffix: str, *flags: str) -> Path:
    output = source.with_suffix(suffix)
    run(["smem-opt", str(source), *flags, "--emit-bytecode", f"-o={output}"])
    return output


def _compute(path: Path, model: Model) -> list[bytes]:
    with warnings.catch_warnings():
        # The fast memory is one buffer in a space of its own.
        warnings.filterwarnings("ignore", ".*stays on the heap", SmemWarning)
        results = StaticRuntime(StaticModule(path))(*model.inputs)
    return [
        np.asarray(result).tobytes()
        for result in (results if isinstance(results, tuple) else [results])
    ]


def check_scratchpads(model: Model) -> list[float]:
    """The simulated time at each capacity, over that with no fast memory."""
    buffers = _transform(model.mlir, ".buffers", *_BUFFERIZE)
    expected = _compute(buffers, model)
    times = []
    for capacity in CAPACITIES:
        assign = f"--smem-assign-spaces=capacity={capacity}"
        planned = _transform(buffers, ".planned", assign, "--smem-verify")
        for copies in ("start", "wait"):
            lowered = _transform(planned, ".lowered", f"--smem-lower=copies={copies}")
            if _compute(lowered, model) != expected:
                raise ToolError(f"{model.name} has other results with {assign}")
        elide = ["--mlir-elide-elementsattrs-if-larger=1"]
        plan = Assigned(run(["smem-opt", str(planned), *elide]).stdout)
        times.append(plan.time / plan.time_before)
    if times != sorted(times, reverse=True):
        raise ToolError(f"{model.name} is slower with more capacity: {times}")
    return times
