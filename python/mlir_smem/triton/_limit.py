"""How much of each memory a block may take."""

from typing import Any

from mlir_smem import _core
from mlir_smem.triton._usage import Limits

_limits_of_parent: dict[str, int] | None = None
"""In a compile worker, where asking the driver would start a GPU context."""


def get_chip(target: Any) -> str:
    return f"sm_{target.arch}" if target.backend == "cuda" else str(target.arch)


def ask_driver(*, may_start: bool = False) -> dict[str, int]:
    """The current GPU's chip and the limit that a launch checks, if there is a GPU."""
    if _limits_of_parent is not None:
        return _limits_of_parent
    from triton.runtime import driver

    if not may_start and getattr(driver, "_active", None) is None:
        return {}
    try:
        active = driver.active
        properties = active.utils.get_device_properties(active.get_current_device())
        return {get_chip(active.get_current_target()): properties["max_shared_mem"]}
    except (AttributeError, RuntimeError):
        return {}


def inherit_limits(limits: dict[str, int]) -> None:
    global _limits_of_parent
    _limits_of_parent = limits


def find_limit(target: Any, capacity: int | None = None) -> int | None:
    if capacity is not None:
        return capacity
    chip = get_chip(target)
    listed = _core.get_limit(chip)
    return ask_driver(may_start=listed is None).get(chip, listed)


def add_column_limit(target: Any, limit: int) -> Limits:
    """`limit` is that of shared memory."""
    return Limits(limit, _core.get_column_limit(get_chip(target)))
