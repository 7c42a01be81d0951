"""The passes, on MLIR text."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from mlir_smem._bridge import (
    MAX_UINT32,
    Source,
    check_integer,
    format_capacity,
    read_location,
    read_reply,
    read_source,
)
from mlir_smem._optional import tools
from mlir_smem.errors import Diagnostic, Location
from mlir_smem.reports import Report

Objective = Literal["bytes", "occupancy"]


@dataclass(frozen=True)
class PlannedBuffer:
    kind: Literal["allocation", "attribution", "global", "scratch", "frame"]
    op: str
    location: Location | None
    offset: int
    """In a callee, from the start of its frame."""
    size: int


@dataclass(frozen=True)
class FunctionPlan:
    name: str
    """A `gpu.launch` has the name of the function around it."""
    is_root: bool
    """If not, it is a callee, and its size is that of its frame."""
    size: int
    lower_bound: int
    barriers_added: int
    fences_added: int
    buffers: tuple[PlannedBuffer, ...]

    @property
    def is_proven_least(self) -> bool:
        return self.size == self.lower_bound


@dataclass(frozen=True)
class Plan:
    text: str = field(repr=False)
    """The annotated IR, with its barriers, verified and ready for `smem-lower`."""
    functions: tuple[FunctionPlan, ...]
    """In the order of the text."""
    remarks: tuple[Diagnostic, ...] = ()
    """With `multi_buffer`, why each buffer that keeps one stage does so."""


def _read_function(entry: dict[str, Any]) -> FunctionPlan:
    buffers = tuple(
        PlannedBuffer(location=read_location(buffer.pop("places")), **buffer)
        for buffer in entry.pop("buffers")
    )
    return FunctionPlan(buffers=buffers, **entry)


def _make_options(
    target: str | None,
    capacity: int | None,
    space: str,
    strategy: str,
    objective: Objective,
    effort: int,
    registers: int | None,
) -> tools.AllocateOptions:
    options = tools.AllocateOptions()
    options.target = target or ""
    options.capacity = format_capacity(capacity)
    options.space = space
    options.strategy = strategy
    options.objective = objective
    options.effort = check_integer("effort", effort, 0, MAX_UINT32)
    options.registers = check_integer("registers", registers or 0, 0, MAX_UINT32)
    return options


def plan(
    source: Source,
    *,
    target: str | None = None,
    capacity: int | None = None,
    space: str = "workgroup",
    strategy: str = "auto",
    objective: Objective = "bytes",
    effort: int = 1,
    registers: int | None = None,
    multi_buffer: bool = False,
    max_stages: int = 4,
    min_blocks: int = 1,
) -> Plan:
    """Allocates, inserts barriers and verifies, with the options of `smem-allocate`.

    Raises `DoesNotFit` for a kernel over the limit, and `InputError` for all else.
    """
    options = _make_options(
        target, capacity, space, strategy, objective, effort, registers
    )
    options.multi_buffer = multi_buffer
    options.max_stages = check_integer("max_stages", max_stages, 1, 32)
    options.min_blocks = check_integer("min_blocks", min_blocks, 1, MAX_UINT32)
    result, diagnostics = read_reply(tools.plan(*read_source(source), options))
    return Plan(
        result["text"],
        tuple(map(_read_function, result["functions"])),
        tuple(entry for entry in diagnostics if entry.severity == "remark"),
    )


def report(
    source: Source,
    *,
    target: str | None = None,
    capacity: int | None = None,
    space: str = "",
    strategy: str = "auto",
    objective: Objective = "bytes",
    effort: int = 1,
    registers: int | None = None,
) -> Report:
    """As `smem-report`: of the plan that the IR carries, or else of a new one.

    A kernel over the limit is no error. `space` is by default that of the plan.
    """
    options = _make_options(
        target, capacity, space, strategy, objective, effort, registers
    )
    reply, described = tools.describe_module(*read_source(source), options)
    read_reply(reply)
    return Report(described)


def run_passes(
    source: Source, pipeline: str, *, generic: bool = False, locations: bool = False
) -> str:
    """Runs a pipeline of our passes and MLIR's, such as `smem-pipeline{target=sm_90}`.

    Returns the IR, if asked in generic form or with its locations. Raises as `plan`.
    """
    result, _ = read_reply(
        tools.run_passes(*read_source(source), pipeline, generic, locations)
    )
    return str(result)
