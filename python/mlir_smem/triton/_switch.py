"""Turns our backends on and off."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Callable
from typing import Any

from mlir_smem.passes import Objective
from mlir_smem.triton import _autotune, _inductor
from mlir_smem.triton._backends import (
    get_cache_key,
    get_triton_backend,
    make_backend_class,
)
from mlir_smem.triton._pipeline import UnsupportedTriton, find_version
from mlir_smem.triton._replan import Settings

_VENDORS = ("nvidia", "amd")


class _Switch:
    """All that is changed in Triton: its table of backends, the key under which a
    `jit` function remembers its kernels, how an autotuner times and remembers its
    configurations, and the error for a kernel that is too large."""

    def __init__(self) -> None:
        self.settings: Settings | None = None
        self._lock = threading.Lock()
        self._originals: dict[tuple[Any, str], Any] = {}

    def set(self, settings: Settings | None) -> Settings | None:
        """Returns the earlier settings. Changes nothing if it raises."""
        # Under MLIR_SMEM=1, importing Triton comes back here.
        if settings:
            find_version()
        with self._lock:
            earlier = self.settings
            if settings != earlier:
                self._install(settings)
                self.settings = settings
        if settings != earlier:
            _inductor.note_new_settings()
        return earlier

    def _install(self, settings: Settings | None) -> None:
        import triton.runtime.jit as jit
        from triton.backends import backends
        from triton.compiler import CompiledKernel
        from triton.runtime.autotuner import Autotuner

        from mlir_smem.triton._launch_error import explain_refusals

        classes = {
            name: get_triton_backend(backends[name].compiler)
            for name in _VENDORS
            if name in backends
        }
        wrapped = [
            (jit, "compute_cache_key"),
            (Autotuner, "_bench"),
            (CompiledKernel, "_init_handles"),
        ]
        if not classes or not all(hasattr(*member) for member in wrapped):
            raise UnsupportedTriton("Triton's backends or cache are not recognised")
        if settings:
            classes = {n: make_backend_class(c, settings) for n, c in classes.items()}

        for name, compiler in classes.items():
            backends[name] = dataclasses.replace(backends[name], compiler=compiler)
        if not settings:
            for (owner, name), original in self._originals.items():
                setattr(owner, name, original)
            self._originals.clear()
            del Autotuner.cache
            return

        key = get_cache_key(settings)
        Autotuner.cache = _autotune.make_choices_property(key)

        def add_key(own: Callable[..., str]) -> Callable[..., str]:
            return lambda *args, **kwargs: f"{own(*args, **kwargs)}{key}"

        self._wrap(jit, "compute_cache_key", add_key)
        self._wrap(Autotuner, "_bench", _autotune.time_each_kernel_once)
        self._wrap(CompiledKernel, "_init_handles", explain_refusals)

    def _wrap(self, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
        original = self._originals.setdefault((owner, name), getattr(owner, name))
        setattr(owner, name, wrap(original))


switch = _Switch()


class Scope:
    """What `enable` and `disable` return. In a `with`, it undoes them at the end."""

    def __init__(self, earlier: Settings | None) -> None:
        self._earlier = earlier

    def __enter__(self) -> Scope:
        return self

    def __exit__(self, *exception: object) -> None:
        switch.set(self._earlier)


def enable(
    *,
    objective: Objective = "occupancy",
    capacity: int | None = None,
    insert_barriers: bool = True,
    fit: bool = True,
) -> Scope:
    """Has all later compiles, in all threads and in Inductor's workers, use our plan.

    With `fit`, a kernel that no placement brings within the limit is changed until it
    fits. With `occupancy`, a placement changes only if the kernel then fits or gains a
    resident block. `capacity` replaces the limit in bytes. Without `insert_barriers`
    kernels have races; that is for showing that a check finds them.

    Raises `UnsupportedTriton`, and then changes nothing.
    """
    return Scope(switch.set(Settings(objective, capacity, insert_barriers, fit)))


def disable() -> Scope:
    """Has all later compiles use Triton's own placement."""
    return Scope(switch.set(None))


def is_enabled() -> bool:
    return switch.settings is not None
