"""Runs a part of one of Triton's stages.

Such a stage builds one list of passes and runs it, with no hook in between. So it is
called as a private copy that sees Triton's passes through a filter. Nothing of
Triton's is changed for this, and so any number of threads may compile at once.
"""

import functools
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

AddPass = Callable[..., None]
Filter = Callable[..., None]
"""Takes a pass's name, the function that adds it, and that function's arguments."""

_PASS_MODULES = ("passes", "nvidia", "amd")

# Places in `make_ttgir`, each named by the pass that comes next.
BEFORE_PROMOTION = "add_promote_lhs_to_tmem"
AFTER_PROMOTION = "add_assign_latencies"
BEFORE_SCHEDULING = "add_schedule_loops"


class Stop(Exception):
    """Leaves a stage, with its pass manager."""


class _FilteredPasses:
    """Stands for a module of functions that add passes."""

    def __init__(self, module: ModuleType, passes_through: Filter) -> None:
        self._module = module
        self._filter = passes_through

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._module, name)
        if isinstance(value, ModuleType):
            return _FilteredPasses(value, self._filter)
        if name.startswith("add_"):
            return functools.partial(self._filter, name, value)
        return value


def run(manager: Any, module: Any, label: str) -> None:
    """Runs a pass manager. That of Triton 3.5 takes no label."""
    import triton

    manager.run(module, *([] if triton.__version__.startswith("3.5.") else [label]))


def get_pass_modules(stage: FunctionType) -> dict[str, Any]:
    return {name: m for name, m in stage.__globals__.items() if name in _PASS_MODULES}


def filter_passes(stage: FunctionType, passes_through: Filter) -> FunctionType:
    filtered = {
        name: _FilteredPasses(module, passes_through)
        for name, module in get_pass_modules(stage).items()
    }
    return FunctionType(
        stage.__code__,
        stage.__globals__ | filtered,
        argdefs=stage.__defaults__,
        closure=stage.__closure__,
    )


def resume_at(first: str) -> Filter:
    """For one call of a stage whose passes before `first` have run."""
    has_resumed = False

    def skip_what_has_run(name: str, add: AddPass, *rest: Any) -> None:
        nonlocal has_resumed
        has_resumed |= name == first
        if has_resumed:
            add(*rest)

    return skip_what_has_run


def run_between(
    make_ttgir: Any, first: str | None, end: str | None, module: Any, *arguments: Any
) -> Any:
    """Runs the passes of `make_ttgir` from `first` up to `end`; None stands for its own
    start or end. Returns the module, or None if `make_ttgir` has no such place."""
    if first is None and end is None:
        return make_ttgir(module, *arguments)
    has_begun = first is None

    def take_those_between(name: str, add: AddPass, manager: Any, *rest: Any) -> None:
        nonlocal has_begun
        has_begun |= name == first
        if name == end:
            raise Stop(manager)
        if has_begun:
            add(manager, *rest)

    if not isinstance(make_ttgir, FunctionType):
        return None
    try:
        finished = filter_passes(make_ttgir, take_those_between)(module, *arguments)
    except Stop as stop:
        run(stop.args[0], module, "make_ttgir")
        return module if has_begun else None
    return finished if has_begun and end is None else None
