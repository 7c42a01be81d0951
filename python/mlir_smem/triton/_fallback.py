"""What `MLIR_SMEM=1` does: `enable()` where that works, and otherwise what is safe.

A Triton that we do not know is used through `triton.compile` alone. An oversized
kernel is compiled again with fewer stages, so the result is always a kernel that
Triton has made by itself.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

from _mlir_smem_startup import tell

from mlir_smem.errors import SmemWarning
from mlir_smem.triton._limit import find_limit
from mlir_smem.triton._switch import disable, enable, is_enabled
from mlir_smem.triton._warnings import warn

_MISMATCHES = (AttributeError, ImportError, LookupError, TypeError)
"""How our backends fail in a Triton that has a known version, and other internals."""


class _Compile:
    """Takes the place of `triton.compile`."""

    def __init__(self, own: Callable[..., Any]) -> None:
        self._own = own
        self._has_fallen_back = False

    def fall_back(self, cause: Exception) -> None:
        if not self._has_fallen_back:
            self._has_fallen_back = True
            action = "MLIR_SMEM only lowers num_stages of kernels that do not fit"
            tell(f"{action}: {cause}", SmemWarning)

    def _lower_stages(self, kernel: Any, call: inspect.BoundArguments) -> Any:
        written = kernel.metadata
        limit = find_limit(written.target)
        if limit is None or written.shared <= limit:
            return kernel
        options = dict(call.arguments.get("options") or {})
        for stages in range(written.num_stages - 1, 0, -1):
            call.arguments["options"] = options | {"num_stages": stages}
            try:
                fitted = self._own(*call.args, **call.kwargs)
            except Exception:
                continue
            if (size := fitted.metadata.shared) <= limit:
                with contextlib.suppress(Warning):
                    warn(
                        f"{written.name} needs {written.shared} bytes of shared "
                        f"memory, and the limit is {limit}. It now takes {size}: "
                        f"num_stages goes from {written.num_stages} to {stages}."
                    )
                return fitted
        return kernel

    def run(self, *args: Any, **kwargs: Any) -> Any:
        try:
            kernel = self._own(*args, **kwargs)
        except _MISMATCHES as error:
            if not is_enabled():
                raise
            # If Triton fails without us too, the fault is not ours.
            with disable():
                kernel = self._own(*args, **kwargs)
            disable()
            self.fall_back(error)
        if self._has_fallen_back and not is_enabled():
            with contextlib.suppress(Exception):
                call = inspect.signature(self._own).bind(*args, **kwargs)
                return self._lower_stages(kernel, call)
        return kernel


def enable_or_fall_back() -> None:
    import triton

    compile = _Compile(triton.compiler.compile)

    @functools.wraps(triton.compiler.compile)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return compile.run(*args, **kwargs)

    triton.compile = triton.compiler.compile = wrapper
    try:
        enable()
    except Exception as error:
        compile.fall_back(error)
