"""Finds the compiled kernels behind what a user has at hand."""

from dataclasses import dataclass, field
from typing import Any

from mlir_smem.errors import InputError


@dataclass(frozen=True)
class Kernels:
    latest: Any
    configurations: list[tuple[dict[str, Any], Any]] = field(default_factory=list)
    """Those of an autotuner that have been compiled, each with its kernel."""
    chosen: Any = None


def _get_values(config: Any) -> dict[str, Any]:
    options = {"num_warps": config.num_warps, "num_stages": config.num_stages}
    return {**config.kwargs, **options}


def _refuse_uncompiled(name: str) -> InputError:
    return InputError(
        f"{name} has not been compiled; launch it first, or explain the result of its "
        "warmup() or of triton.compile()"
    )


def _await(kernel: Any) -> Any:
    """Under `AsyncCompileMode`, Triton hands out futures."""
    return kernel.result() if hasattr(kernel, "result") else kernel


def _reload(kernel: Any) -> Any:
    """Inductor drops a kernel's IR, but Triton's cache still has it."""
    from triton.compiler import CompiledKernel
    from triton.runtime.cache import get_cache_manager

    if "ttgir" in getattr(kernel, "asm", ()):
        return kernel
    files = get_cache_manager(kernel.hash).get_group(f"{kernel.name[:150]}.json")
    if files:
        return CompiledKernel(None, files, kernel.hash)
    if not hasattr(kernel, "asm"):
        raise InputError(f"{kernel.name} is no longer in Triton's cache")
    return kernel


def _find_in_inductor(tuner: Any) -> Kernels:
    compiled = [(r.config, _reload(r.kernel)) for r in tuner.compile_results]
    if not compiled:
        raise _refuse_uncompiled(tuner.fn.__name__)
    chosen = None
    if len(tuner.launchers) == 1:
        values = _get_values(tuner.launchers[0].config)
        chosen = next((k for c, k in compiled if _get_values(c) == values), None)
    return Kernels(compiled[-1][1], [(_get_values(c), k) for c, k in compiled], chosen)


def _is_compiled_for(config: Any, function: Any, key: str, kernel: Any) -> bool:
    """A `jit` function's key spells out the options that it was given."""

    def matches(name: str, value: Any) -> bool:
        if name not in function.arg_names:
            return f"'{name}': {value!r}," in key
        path = (function.arg_names.index(name),)
        return bool(kernel.src.constants.get(path, value) == value)

    return all(matches(*item) for item in config.all_kwargs().items())


def _find_in_function(function: Any, tuner: Any) -> Kernels:
    compiled = [
        (key, _await(kernel))
        for cache in function.device_caches.values()
        for key, kernel in cache[0].items()
    ]
    if not compiled:
        raise _refuse_uncompiled(function.__name__)

    def find(config: Any) -> Any:
        found = [e[1] for e in compiled if _is_compiled_for(config, function, *e)]
        return found[-1] if found else None

    pairs = [(_get_values(c), find(c)) for c in getattr(tuner, "configs", ())]
    # The last choice goes with the last compiles. That of the last launch may not.
    choices = getattr(tuner, "cache", None)
    best = getattr(tuner, "best_config", None)
    if isinstance(choices, dict) and choices:
        best = next(reversed(choices.values()))
    return Kernels(compiled[-1][1], [p for p in pairs if p[1]], best and find(best))


def find_kernels(kernel: Any) -> Kernels:
    tuner = None
    kernel = _await(kernel)
    # `autotune` and `heuristics` wrap the `jit` function.
    while not hasattr(kernel, "device_caches"):
        if hasattr(kernel, "compile_results"):
            return _find_in_inductor(kernel)
        if hasattr(kernel, "asm") or hasattr(kernel, "cubin_path"):
            return Kernels(_reload(kernel))
        if not hasattr(kernel, "fn"):
            raise InputError(f"a {type(kernel).__name__} is not a Triton kernel")
        if hasattr(kernel, "configs"):
            tuner = kernel
        kernel = kernel.fn
    return _find_in_function(kernel, tuner)
