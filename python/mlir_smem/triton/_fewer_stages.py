"""Fits kernels under a Triton that we do not know, through its public interface alone.

An oversized kernel is compiled again with fewer stages, so the result is always a
kernel that Triton has made by itself. Whatever goes wrong here, the caller gets the
kernel that it asked for.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

from mlir_smem.triton._limit import find_limit
from mlir_smem.triton._warnings import warn


def _fit(compile: Callable[..., Any], call: inspect.BoundArguments, kernel: Any) -> Any:
    written = kernel.metadata
    limit = find_limit(written.target)
    if limit is None or written.shared <= limit:
        return kernel
    options = dict(call.arguments.get("options") or {})
    for stages in range(written.num_stages - 1, 0, -1):
        call.arguments["options"] = options | {"num_stages": stages}
        try:
            fitted = compile(*call.args, **call.kwargs)
        except Exception:
            continue
        if fitted.metadata.shared <= limit:
            with contextlib.suppress(Warning):
                warn(
                    f"{written.name} needs {written.shared} bytes of shared memory, "
                    f"and the limit is {limit}. It now takes {fitted.metadata.shared}: "
                    f"num_stages goes from {written.num_stages} to {stages}."
                )
            return fitted
    return kernel


def install() -> None:
    """Raises, and then changes nothing, if Triton has no such `compile`."""
    import triton

    compile = triton.compiler.compile
    signature = inspect.signature(compile)
    signature.bind_partial(options={})

    @functools.wraps(compile)
    def compile_to_fit(*args: Any, **kwargs: Any) -> Any:
        kernel = compile(*args, **kwargs)
        with contextlib.suppress(Exception):
            return _fit(compile, signature.bind(*args, **kwargs), kernel)
        return kernel

    triton.compile = triton.compiler.compile = compile_to_fit
