"""Where the shared memory of a Triton kernel goes."""

import linecache
import os
import textwrap
from dataclasses import dataclass, field, replace
from typing import Any

from mlir_smem._bridge import read_diagnostic, read_locations
from mlir_smem.errors import Diagnostic, Location
from mlir_smem.reports import Report

_SOURCE_WIDTH = 60


@dataclass(frozen=True)
class Buffer:
    purpose: str
    op: str
    function: str
    locations: tuple[Location, ...]
    """Its Python source line, and then those of the calls that lead there."""
    size: int
    alignment: int
    offset: int
    """In a function that is not inlined, from the start of its frame."""
    triton_offset: int
    triton_size: int = field(repr=False)
    """Only a frame can shrink."""
    is_live_at_peak: bool

    @property
    def source(self) -> str:
        """The text of the line in the kernel itself, if its file can be read."""
        if not self.locations:
            return ""
        outermost = self.locations[-1]
        return linecache.getline(outermost.file, outermost.line).strip()


def _as_text(text: str) -> str:
    """A name or a path must not steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _format_row(buffer: Buffer) -> tuple[str, ...]:
    lines = (f"{os.path.basename(at.file)}:{at.line}" for at in buffer.locations)
    return (
        "*" if buffer.is_live_at_peak else "",
        str(buffer.offset),
        str(buffer.size),
        _as_text(buffer.purpose),
        _as_text(" from ".join(dict.fromkeys(lines))),
        _as_text(textwrap.shorten(buffer.source, _SOURCE_WIDTH, placeholder=" ...")),
    )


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

    def _repr_html_(self) -> str | None:
        return self.report._repr_html_() if self.report else None

    @property
    def fits(self) -> bool | None:
        return None if self.limit is None else self.bytes <= self.limit

    @property
    def peak(self) -> tuple[Buffer, ...]:
        """The buffers whose contents are needed together, of the greatest size."""
        return tuple(buffer for buffer in self.buffers if buffer.is_live_at_peak)

    def _summarize(self) -> list[str]:
        first = f"{self.bytes} bytes of shared memory"
        if self.limit is not None:
            over = self.bytes - self.limit
            verdict = "within" if self.fits else f"{over} over"
            first += f", {verdict} the limit of {self.limit}"
        lines = [f"{first}."]
        if self.bytes < self.triton_bytes:
            lines.append(
                f"Triton's placement takes {self.triton_bytes}. Barriers added: "
                f"{self.barriers_added}. Fences added: {self.fences_added}."
            )
        if self.least_bytes < self.bytes:
            lines.append(f'With enable(objective="bytes") it takes {self.least_bytes}.')
        return lines

    def __str__(self) -> str:
        lines = self._summarize()
        header = ("peak", "offset", "bytes", "purpose", "line", "source")
        rows = [header, *map(_format_row, self.buffers)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        function = self.buffers[0].function if self.buffers else None
        for buffer, row in zip((None, *self.buffers), rows, strict=True):
            if buffer and buffer.function != function:
                function = buffer.function
                lines.append(f"In the frame of {_as_text(function)}:")
            cells = zip(row, ">>><<<", widths, strict=True)
            lines.append("  ".join(f"{c:{side}{w}}" for c, side, w in cells).rstrip())
        return "\n".join([*lines, *(_as_text(str(why)) for why in self.reasons)])


def read_explanation(result: dict[str, Any]) -> Explanation:
    buffers = tuple(
        Buffer(locations=read_locations(buffer.pop("places")), **buffer)
        for buffer in result.pop("buffers")
    )
    reasons = tuple(map(read_diagnostic, result.pop("reasons")))
    return Explanation(buffers=buffers, reasons=reasons, **result)


def undo_plan(explanation: Explanation) -> Explanation:
    """The same kernel with Triton's placement."""
    return replace(
        explanation,
        bytes=explanation.triton_bytes,
        barriers_added=0,
        fences_added=0,
        buffers=tuple(
            replace(buffer, offset=buffer.triton_offset, size=buffer.triton_size)
            for buffer in explanation.buffers
        ),
    )
