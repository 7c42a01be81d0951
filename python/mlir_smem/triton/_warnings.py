"""Tells the user what has happened to a kernel."""

import inspect
import itertools
import traceback
import warnings

from mlir_smem.errors import SmemWarning
from mlir_smem.triton._usage import Limits, Usage

_OWN_PACKAGES = ("mlir_smem.", "triton.")


def warn(message: str) -> None:
    """At the user's line that has started the compile."""
    inner = itertools.takewhile(
        lambda entry: entry[0].f_globals.get("__name__", "").startswith(_OWN_PACKAGES),
        traceback.walk_stack(inspect.currentframe()),
    )
    warnings.warn(message, SmemWarning, stacklevel=len(list(inner)) + 1)


def warn_of_fit(
    name: str, needed: Usage, limits: Limits, taken: Usage, changes: list[str]
) -> None:
    need = f"{needed} bytes of shared memory, and the limit is {limits.bytes}"
    take = f"{taken}"
    if needed.tmem_size > limits.columns:
        need = (
            f"{needed} bytes of shared memory and {needed.tmem_size} columns of tensor "
            f"memory, and the limits are {limits.bytes} and {limits.columns}"
        )
        take += f" and {taken.tmem_size}"
    warn(f"{name} needs {need}. It now takes {take}: {'; '.join(changes)}.")
