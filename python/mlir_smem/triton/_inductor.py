"""Carries our settings to the processes in which `torch.compile` compiles.

They may have started before `enable`, so the settings go along with each job.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

from _mlir_smem_startup import when_imported

from mlir_smem.triton._limit import ask_driver, inherit_limits
from mlir_smem.triton._replan import Settings

_POOLS = {
    "torch._inductor.compile_worker.subproc_pool": "SubprocPool",
    "torch._inductor.compile_worker.tracked_process_pool": "TrackedProcessPoolExecutor",
}


def _get_switch() -> Any:
    from mlir_smem.triton._switch import switch

    return switch


def _run_job(
    settings: Settings | None,
    limits: dict[str, int],
    job: Callable[..., Any],
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    inherit_limits(limits)
    _get_switch().set(settings)
    return job(*args, **kwargs)


def _wrap_pool(module: str) -> None:
    pool = getattr(sys.modules[module], _POOLS[module])
    submit = pool.submit

    def submit_with_settings(self: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        job = functools.partial(_run_job, _get_switch().settings, ask_driver(), job)
        return submit(self, job, *args, **kwargs)

    pool.submit = submit_with_settings


@functools.cache
def _wrap_pools() -> None:
    """For good, since a worker must also hear of `disable`."""
    for module in _POOLS:
        when_imported(module, functools.partial(_wrap_pool, module))


def note_new_settings() -> None:
    _wrap_pools()
    # These modules hold the kernels that were compiled with the old settings.
    caches = sys.modules.get("torch._inductor.codecache")
    if loaded := getattr(getattr(caches, "PyCodeCache", None), "modules_no_attr", None):
        loaded.clear()
