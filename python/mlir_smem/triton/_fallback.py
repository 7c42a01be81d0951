"""What `MLIR_SMEM=1` does: `enable()` where that works, and otherwise what is safe.

A Triton that we do not know is used through `triton.compile` alone. An oversized
kernel is compiled again with fewer stages, so the result is always a kernel that
Triton has made by itself.
"""

import contextlib
import functools
import inspect
import threading
import traceback
from collections.abc import Callable
from typing import Any

from _mlir_smem_startup import tell

from mlir_smem.errors import SmemWarning
from mlir_smem.triton import _backends
from mlir_smem.triton._limit import add_column_limit, find_limit
from mlir_smem.triton._switch import enable
from mlir_smem.triton._usage import read_kernel_usage
from mlir_smem.triton._warnings import warn_of_fit


def _has_passed_our_backend(error: Exception) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals is vars(_backends) for frame, _ in frames)


class _Compile:
    """Takes the place of `triton.compile`."""

    def __init__(self, own: Callable[..., Any]) -> None:
        self._own = own
        self.is_known = True
        """Whether `enable` has accepted this Triton."""
        self._first_time = threading.Lock()

    def announce(self, cause: Exception) -> None:
        if self._first_time.acquire(blocking=False):
            action = "MLIR_SMEM only lowers num_stages of kernels that do not fit"
            tell(f"{action}: {cause}", SmemWarning)

    def _lower_stages(self, kernel: Any, call: inspect.BoundArguments) -> Any:
        written = kernel.metadata
        limit = find_limit(written.target)
        if limit is None:
            return kernel
        limits = add_column_limit(written.target, limit)
        if limits.admit(needed := read_kernel_usage(kernel)):
            return kernel
        options = dict(call.arguments.get("options") or {})
        for stages in range(written.num_stages - 1, 0, -1):
            call.arguments["options"] = options | {"num_stages": stages}
            try:
                fitted = self._own(*call.args, **call.kwargs)
            except Exception:
                continue
            if limits.admit(taken := read_kernel_usage(fitted)):
                change = f"num_stages goes from {written.num_stages} to {stages}"
                with contextlib.suppress(Warning):
                    warn_of_fit(written.name, needed, limits, taken, [change])
                return fitted
        return kernel

    def _run_without_us(self, *args: Any, **kwargs: Any) -> Any:
        token = _backends.is_bypassed.set(True)
        try:
            kernel = self._own(*args, **kwargs)
            with contextlib.suppress(Exception):
                call = inspect.signature(self._own).bind(*args, **kwargs)
                return self._lower_stages(kernel, call)
            return kernel
        finally:
            _backends.is_bypassed.reset(token)

    def run(self, *args: Any, **kwargs: Any) -> Any:
        if not self.is_known:
            return self._run_without_us(*args, **kwargs)
        try:
            return self._own(*args, **kwargs)
        except Exception as error:
            if isinstance(error, Warning) or not _has_passed_our_backend(error):
                raise
            cause = error
        # A fork may have a known version and other internals. If Triton fails without
        # us too, the fault is not ours.
        kernel = self._run_without_us(*args, **kwargs)
        self.announce(cause)
        return kernel


def enable_or_fall_back() -> None:
    import triton

    compile = _Compile(triton.compiler.compile)

    @functools.wraps(triton.compiler.compile)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return compile.run(*args, **kwargs)

    # Where pickle will look for it.
    wrapper.__module__ = "triton.compiler"
    triton.compile = triton.compiler.compile = wrapper
    try:
        enable()
    except Exception as error:
        compile.is_known = False
        compile.announce(error)
