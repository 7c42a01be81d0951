"""Runs a GPU kernel on the CPU, and checks its shared memory."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mlir_smem._bridge import (
    MAX_INT64,
    Source,
    check_integer,
    format_diagnostics,
    read_reply,
    read_source,
)
from mlir_smem._optional import np, tools
from mlir_smem.errors import Finding, InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Argument = NDArray[Any] | np.generic | int | float | None


def _pad(name: str, sizes: int | Sequence[int]) -> list[int]:
    given = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    if not 1 <= len(given) <= 3:
        raise InputError(f"{name} takes one to three sizes, but has {len(given)}")
    return [check_integer(name, size, 1, MAX_INT64) for size in (*given, 1, 1)[:3]]


def _set_argument(options: tools.RunOptions, position: int, value: Argument) -> None:
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        file = io.BytesIO()
        np.save(file, value.astype(value.dtype.newbyteorder("<"), copy=False))
        options.set_array(position, file.getvalue())
    elif isinstance(value, int | np.integer | np.bool_):
        options.set_scalar(position, str(int(value)))
    elif isinstance(value, float | np.floating):
        options.set_scalar(position, repr(float(value)))
    elif value is not None:
        raise InputError(
            f"argument {position} must be an array of numbers, a number or None, "
            f"but is a {type(value).__name__}"
        )


def run(
    source: Source,
    *arguments: Argument,
    kernel: str = "",
    grid: int | Sequence[int] | None = None,
    block: int | Sequence[int] | None = None,
    cluster: int | Sequence[int] | None = None,
    warp_size: int | None = None,
    dynamic_shared_bytes: int | None = None,
    compare: bool = False,
    seed: int = 0,
    max_steps: int | None = None,
) -> dict[int, NDArray[Any]]:
    """Runs one kernel, which may be unplanned, annotated or lowered, as `smem-run`.

    An argument that is None or left out gets seeded data. With `compare`, the kernel
    is planned with and without reuse, and the results must be equal.

    Returns new arrays: the memref arguments after the run, by position. Raises
    `Finding` for a race or another fault in the kernel.
    """
    options = tools.RunOptions()
    options.kernel = kernel
    options.seed = check_integer("seed", seed, 0, MAX_INT64)
    if grid is not None:
        options.grid = _pad("grid", grid)
    if block is not None:
        options.block = _pad("block", block)
    if cluster is not None:
        options.cluster = _pad("cluster", cluster)
    if warp_size is not None:
        options.warp_size = check_integer("warp_size", warp_size, 0, MAX_INT64)
    if dynamic_shared_bytes is not None:
        options.dynamic_shared_bytes = check_integer(
            "dynamic_shared_bytes", dynamic_shared_bytes, 0, MAX_INT64
        )
    if max_steps is not None:
        options.max_steps = check_integer("max_steps", max_steps, 0, MAX_INT64)
    for position, value in enumerate(arguments):
        _set_argument(options, position, value)

    reply, files = tools.run(*read_source(source), options, compare)
    verdict, diagnostics = read_reply(reply)
    if verdict == "finding":
        raise Finding(format_diagnostics(diagnostics), diagnostics)
    return {position: np.load(io.BytesIO(file)) for position, file in files.items()}
