"""Re-plans one module that Triton has just allocated."""

from dataclasses import dataclass
from typing import Any, get_args

from mlir_smem import _core
from mlir_smem._bridge import Source, format_capacity, read_reply, read_source
from mlir_smem.errors import InputError
from mlir_smem.passes import Objective
from mlir_smem.triton._explanation import Explanation, read_explanation
from mlir_smem.triton._pipeline import AddPass, parse, print_generic


@dataclass(frozen=True)
class Settings:
    objective: Objective
    capacity: int | None = None
    insert_barriers: bool = True

    def __post_init__(self) -> None:
        if self.objective not in get_args(Objective):
            raise InputError(
                f"unknown objective {self.objective!r}; use one of bytes, occupancy"
            )
        if self.capacity is not None:
            # Whatever kind of integer it is, it must go into JSON.
            object.__setattr__(self, "capacity", int(format_capacity(self.capacity)))


def _run(
    module: _core.TritonModule, settings: Settings, barrier_op: str
) -> tuple[str | None, Explanation]:
    request = _core.Request()
    request.objective = settings.objective
    request.capacity = format_capacity(settings.capacity)
    barrier = barrier_op if settings.insert_barriers else "none"
    result, _ = read_reply(module.replan(request, barrier))
    return result.pop("text"), read_explanation(result)


def replan_module(
    module: Any, add_allocation: AddPass, settings: Settings, barrier_op: str
) -> tuple[str | None, Explanation]:
    """The new text, if there is a gain. `module`, one of Triton's, stays as it is."""
    from triton._C.libtriton import ir

    ours = _core.TritonModule(print_generic(module, locations=True), "<triton>")
    if text := ours.make_probe():
        probe = parse(text, module.context)
        manager = ir.pass_manager(module.context)
        add_allocation(manager)
        manager.run(probe, "smem_probe")
        ours.record_sizes(print_generic(probe, locations=False))
    return _run(ours, settings, barrier_op)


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
    changed, explanation = _run(module, Settings(objective, capacity), barrier)
    return changed or text, explanation
