"""Where the shared memory and the tensor memory of a Triton kernel go."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from mlir_smem._bridge import read_diagnostic
from mlir_smem.errors import Diagnostic
from mlir_smem.reports import Report
from mlir_smem.triton._buffers import (
    Buffer,
    TensorBuffer,
    as_text,
    read_buffers,
    tabulate_shared,
    tabulate_tensor,
)
from mlir_smem.triton._usage import Usage


@dataclass(frozen=True)
class TensorMemory:
    """Its figures are the columns that a block allocates, and so are rounded up."""

    columns: int
    triton_columns: int
    least_columns: int
    """What it takes with `objective="bytes"`, if that is within the limit."""
    limit: int
    waits_added: int
    buffers: tuple[TensorBuffer, ...]

    @property
    def fits(self) -> bool:
        return self.columns <= self.limit


def _compare(taken: int, limit: int) -> str:
    verdict = "within" if taken <= limit else f"{taken - limit} over"
    return f"{verdict} the limit of {limit}"


def _describe_usage(size: int, columns: int) -> str:
    return f"{size} bytes and {columns} columns" if columns else str(size)


@dataclass(frozen=True)
class Advice:
    """A change of one option or constant, with which the kernel was measured to fit."""

    name: str
    value: int
    bytes: int
    columns: int = 0

    def __str__(self) -> str:
        taken = f"{self.bytes} bytes" + f" and {self.columns} columns," * bool(
            self.columns
        )
        return f"`{as_text(self.name)}={self.value}` takes {taken} and fits."


@dataclass(frozen=True)
class Configuration:
    """One of those that an autotuner has compiled."""

    values: dict[str, Any]
    bytes: int
    fits: bool | None
    is_chosen: bool
    changes: tuple[str, ...]
    columns: int = 0

    def __str__(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.values.items())
        notes = [f"{self.columns} columns"] * bool(self.columns)
        notes += ["too large"] * (self.fits is False) + list(self.changes)
        mark = "chosen" if self.is_chosen else ""
        return as_text("; ".join([f"{mark:6}  {self.bytes:6}  {values}", *notes]))


@dataclass(frozen=True)
class Explanation:
    """Print it for a table. A notebook draws it."""

    bytes: int
    """What the kernel takes as it is."""
    triton_bytes: int
    least_bytes: int
    """What it takes with `objective="bytes"`."""
    limit: int | None
    """What one block may take, if the target is known."""
    barriers_added: int
    fences_added: int
    buffers: tuple[Buffer, ...]
    reasons: tuple[Diagnostic, ...]
    """Why buffers keep Triton's placement."""
    report: Report | None = field(default=None, repr=False, compare=False)
    """With lifetimes, savings and the page. None if no analysis is possible."""
    changes: tuple[str, ...] = ()
    """What was done to make the kernel fit."""
    advice: tuple[Advice, ...] = ()
    """For a kernel that is too large as it is written."""
    configurations: tuple[Configuration, ...] = ()
    tensor_memory: TensorMemory | None = None
    """None if the kernel uses none."""

    def _repr_html_(self) -> str | None:
        return self.report._repr_html_() if self.report else None

    @property
    def fits(self) -> bool | None:
        """In both memories."""
        if self.tensor_memory and not self.tensor_memory.fits:
            return False
        return None if self.limit is None else self.bytes <= self.limit

    @property
    def usage(self) -> Usage:
        return Usage(
            self.bytes, self.tensor_memory.columns if self.tensor_memory else 0
        )

    @property
    def least_usage(self) -> Usage:
        tensor = self.tensor_memory
        return Usage(self.least_bytes, tensor.least_columns if tensor else 0)

    @property
    def resident_blocks(self) -> int | None:
        """How many blocks a multiprocessor has room for, registers aside."""
        kernels = json.loads(self.report.to_json())["kernels"] if self.report else []
        occupancy = kernels[0]["occupancy"] if kernels else None
        return occupancy["resident_blocks"] if occupancy else None

    @property
    def peak(self) -> tuple[Buffer, ...]:
        """The buffers whose contents are needed together, of the greatest size."""
        return tuple(buffer for buffer in self.buffers if buffer.is_live_at_peak)

    def _summarize(self) -> list[str]:
        first = f"{self.bytes} bytes of shared memory"
        if self.limit is not None:
            first += f", {_compare(self.bytes, self.limit)}"
        lines = [f"{first}."]
        columns, least_columns = self.usage.tmem_size, self.least_usage.tmem_size
        triton_columns = 0
        added = (
            f"Barriers added: {self.barriers_added}. Fences added: {self.fences_added}."
        )
        if tensor := self.tensor_memory:
            triton_columns = tensor.triton_columns
            least_columns = columns if least_columns > tensor.limit else least_columns
            added += f" Waits added: {tensor.waits_added}."
            verdict = _compare(columns, tensor.limit)
            lines.append(f"{columns} columns of tensor memory, {verdict}.")
            if blocks := self.resident_blocks:
                lines.append(
                    f"Resident blocks: {blocks}. "
                    f"The columns alone would allow {tensor.limit // columns}."
                )
        written = _describe_usage(self.triton_bytes, triton_columns)
        if self.changes:
            lines.append(f"As it is written it takes {written}. To fit:")
            lines += [f"  {change}" for change in self.changes]
        elif self.bytes < self.triton_bytes or columns < triton_columns:
            lines.append(f"Triton's placement takes {written}. {added}")
        if self.least_bytes < self.bytes or least_columns < columns:
            least = _describe_usage(self.least_bytes, least_columns)
            lines.append(f'With enable(objective="bytes") it takes {least}.')
        lines += map(str, self.advice)
        if self.configurations:
            lines += ["         bytes  configuration", *map(str, self.configurations)]
        return lines

    def __str__(self) -> str:
        lines = self._summarize() + tabulate_shared(self.buffers)
        if self.tensor_memory:
            lines += tabulate_tensor(self.tensor_memory.buffers)
        return "\n".join([*lines, *(as_text(str(why)) for why in self.reasons)])


def read_explanation(result: dict[str, Any]) -> Explanation:
    if tensor := result.pop("tensor_memory"):
        tensor = TensorMemory(buffers=read_buffers(TensorBuffer, tensor), **tensor)
    buffers = read_buffers(Buffer, result)
    reasons = tuple(map(read_diagnostic, result.pop("reasons")))
    return Explanation(buffers=buffers, reasons=reasons, tensor_memory=tensor, **result)


def undo_plan(explanation: Explanation) -> Explanation:
    """The same kernel with Triton's placement."""
    if tensor := explanation.tensor_memory:
        tensor = replace(
            tensor,
            columns=tensor.triton_columns,
            waits_added=0,
            buffers=tuple(
                replace(buffer, offset=buffer.triton_offset, lanes=buffer.triton_lanes)
                for buffer in tensor.buffers
            ),
        )
    return replace(
        explanation,
        bytes=explanation.triton_bytes,
        barriers_added=0,
        fences_added=0,
        buffers=tuple(
            replace(buffer, offset=buffer.triton_offset, size=buffer.triton_size)
            for buffer in explanation.buffers
        ),
        tensor_memory=tensor,
    )
