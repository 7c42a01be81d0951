"""Re-plans one module that Triton has just allocated."""

import re
from dataclasses import dataclass, replace
from typing import Any, get_args

from mlir_smem import _core
from mlir_smem._bridge import Source, format_capacity, read_reply, read_source
from mlir_smem.errors import Diagnostic, InputError
from mlir_smem.passes import Objective
from mlir_smem.reports import Report
from mlir_smem.triton._explanation import Explanation, read_explanation, undo_plan
from mlir_smem.triton._passes import AddPass, run
from mlir_smem.triton._pipeline import Pipeline, parse, print_generic

_OFFSET = re.compile(r"allocation\.offset = (\d+) ")
_PLACED_OTHERWISE = Diagnostic(
    "remark",
    None,
    "the module keeps Triton's placement: with the new barriers, Triton would "
    "synchronise other offsets",
)


@dataclass(frozen=True)
class Settings:
    objective: Objective
    capacity: int | None = None
    insert_barriers: bool = True
    fit: bool = True

    def __post_init__(self) -> None:
        if self.objective not in get_args(Objective):
            raise InputError(
                f"unknown objective {self.objective!r}; use one of bytes, occupancy"
            )
        if self.capacity is not None:
            # Whatever kind of integer it is, it must go into JSON.
            object.__setattr__(self, "capacity", int(format_capacity(self.capacity)))


def _run(
    module: _core.TritonModule, settings: Settings, barrier_op: str, *, in_compile: bool
) -> tuple[str | None, Explanation]:
    request = _core.Request()
    request.objective = settings.objective
    request.capacity = format_capacity(settings.capacity)
    barrier = barrier_op if settings.insert_barriers else "none"
    result, _ = read_reply(module.replan(request, barrier, in_compile))
    return result.pop("text"), read_explanation(result)


def _allocate(text: str, context: Any, add_allocation: AddPass) -> str:
    """A module after Triton's allocation pass, in generic form."""
    from triton._C.libtriton import ir

    module = parse(text, context)
    manager = ir.pass_manager(context)
    add_allocation(manager)
    run(manager, module, "smem_allocate")
    return print_generic(module, locations=False)


def copy_module(module: Any, add_allocation: AddPass) -> _core.TritonModule:
    """Our copy of one of Triton's modules, with the sizes of its buffers."""
    ours = _core.TritonModule(print_generic(module, locations=True), "<triton>")
    if text := ours.make_probe():
        ours.record_sizes(_allocate(text, module.context, add_allocation))
    return ours


def add_report(
    explanation: Explanation, module: _core.TritonModule, settings: Settings
) -> Explanation:
    described = module.get_report(settings.capacity)
    return replace(explanation, report=Report(described) if described else None)


def replan_copy(
    ours: _core.TritonModule,
    module: Any,
    add_allocation: AddPass,
    settings: Settings,
    pipeline: Pipeline,
    backend: Any,
) -> tuple[str | None, Explanation]:
    """The text to lower, if there is a gain. `ours` is the copy of `module`."""
    changed, explanation = _run(ours, settings, pipeline.barrier_op, in_compile=True)
    tensor = explanation.tensor_memory
    added = explanation.barriers_added + explanation.fences_added
    if changed and (added or (tensor and tensor.waits_added)):
        changed = pipeline.hide_barriers(backend, changed)
        # Triton places the buffers again to find its own barriers, on which the plan
        # relies. Our ops must not have changed the outcome.
        again = _allocate(changed, module.context, add_allocation)
        before = print_generic(module, locations=False)
        if _OFFSET.findall(again) != _OFFSET.findall(before):
            undone = undo_plan(explanation)
            tensor = undone.tensor_memory
            return None, replace(
                undone,
                least_bytes=undone.bytes,
                tensor_memory=tensor and replace(tensor, least_columns=tensor.columns),
                reasons=(*explanation.reasons, _PLACED_OTHERWISE),
            )
    return changed, explanation


def replan(
    source: Source,
    *,
    objective: Objective = "bytes",
    capacity: int | None = None,
    barrier: str = "gpu.barrier",
) -> tuple[str, Explanation]:
    """As `--smem-triton-replan`, on generic form with sizes. It needs no Triton.

    Returns the IR, which is the very text of `source` if there is no gain.
    """
    text, name = read_source(source)
    module = _core.TritonModule(text, name)
    settings = Settings(objective, capacity)
    changed, explanation = _run(module, settings, barrier, in_compile=False)
    return changed or text, add_report(explanation, module, settings)
