"""Tells the user what has happened to a kernel."""

import inspect
import itertools
import traceback
import warnings

from mlir_smem.errors import SmemWarning

_OWN_PACKAGES = ("mlir_smem.", "triton.")


def warn(message: str) -> None:
    """At the user's line that has started the compile."""
    inner = itertools.takewhile(
        lambda entry: entry[0].f_globals.get("__name__", "").startswith(_OWN_PACKAGES),
        traceback.walk_stack(inspect.currentframe()),
    )
    warnings.warn(message, SmemWarning, stacklevel=len(list(inner)) + 1)


def warn_of_fit(
    name: str, needed: int, limit: int | None, size: int, changes: list[str]
) -> None:
    warn(
        f"{name} needs {needed} bytes of shared memory, and the limit is {limit}. "
        f"It now takes {size}: {'; '.join(changes)}."
    )
