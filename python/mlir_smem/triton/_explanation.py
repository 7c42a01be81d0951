"""Where the shared memory of a Triton kernel goes."""

import linecache
import os
import textwrap
from collections.abc import Sequence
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
    name: str = ""
    """The parameter that it is loaded from or stored to, or else its variable."""

    @property
    def label(self) -> str:
        """For a sentence, as in `the 64x64xf16 tile of k (kernels.py:155)`."""
        what = " ".join(["the", *reversed(self.purpose.split(", "))])
        return describe_source(what, self.name, self.locations)

    @property
    def source(self) -> str:
        """The text of the line in the kernel itself, if its file can be read."""
        if not self.locations:
            return ""
        outermost = self.locations[-1]
        return linecache.getline(outermost.file, outermost.line).strip()


def as_text(text: str) -> str:
    """A name or a path must not steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _format_lines(locations: Sequence[Location]) -> str:
    lines = (f"{os.path.basename(at.file)}:{at.line}" for at in locations)
    return as_text(" from ".join(dict.fromkeys(lines)))


def describe_source(what: str, name: str, locations: Sequence[Location]) -> str:
    words = f"{what} of {as_text(name)}" if name else what
    return f"{words} ({_format_lines(locations)})" if locations else words


def _format_row(buffer: Buffer) -> tuple[str, ...]:
    return (
        "*" if buffer.is_live_at_peak else "",
        str(buffer.offset),
        str(buffer.size),
        as_text(buffer.name),
        as_text(buffer.purpose),
        _format_lines(buffer.locations),
        as_text(textwrap.shorten(buffer.source, _SOURCE_WIDTH, placeholder=" ...")),
    )


@dataclass(frozen=True)
class Advice:
    """A change of one option or constant, with which the kernel was measured to fit."""

    name: str
    value: int
    bytes: int

    def __str__(self) -> str:
        return f"`{as_text(self.name)}={self.value}` takes {self.bytes} bytes and fits."


@dataclass(frozen=True)
class Configuration:
    """One of those that an autotuner has compiled."""

    values: dict[str, Any]
    bytes: int
    fits: bool | None
    is_chosen: bool
    changes: tuple[str, ...]

    def __str__(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.values.items())
        notes = ["too large"] * (self.fits is False) + list(self.changes)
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
        if self.changes:
            lines.append(f"As it is written it takes {self.triton_bytes}. To fit:")
            lines += [f"  {change}" for change in self.changes]
        elif self.bytes < self.triton_bytes:
            lines.append(
                f"Triton's placement takes {self.triton_bytes}. Barriers added: "
                f"{self.barriers_added}. Fences added: {self.fences_added}."
            )
        if self.least_bytes < self.bytes:
            lines.append(f'With enable(objective="bytes") it takes {self.least_bytes}.')
        lines += map(str, self.advice)
        if self.configurations:
            lines += ["         bytes  configuration", *map(str, self.configurations)]
        return lines

    def __str__(self) -> str:
        lines = self._summarize()
        header = ("peak", "offset", "bytes", "holds", "purpose", "line", "source")
        rows = [header, *map(_format_row, self.buffers)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        function = self.buffers[0].function if self.buffers else None
        for buffer, row in zip((None, *self.buffers), rows, strict=True):
            if buffer and buffer.function != function:
                function = buffer.function
                lines.append(f"In the frame of {as_text(function)}:")
            cells = zip(row, ">>><<<<", widths, strict=True)
            lines.append("  ".join(f"{c:{side}{w}}" for c, side, w in cells).rstrip())
        return "\n".join([*lines, *(as_text(str(why)) for why in self.reasons)])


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
