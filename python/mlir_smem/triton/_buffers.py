"""The buffers of a Triton kernel, and their tables."""

import linecache
import os
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from mlir_smem._bridge import read_locations
from mlir_smem.errors import Location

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


@dataclass(frozen=True)
class TensorBuffer(Buffer):
    """Its size, alignment and offsets count columns."""

    lanes: Literal["all", "lower", "upper"] = "all"
    """A buffer of 64 rows takes one half of the lanes."""
    triton_lanes: Literal["all", "lower", "upper"] = "all"


_Buffer = TypeVar("_Buffer", bound=Buffer)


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


def _align(rows: list[tuple[str, ...]]) -> list[str]:
    """The first three cells of a row are flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if index < 3 else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def tabulate_shared(buffers: Sequence[Buffer]) -> list[str]:
    header = ("peak", "offset", "bytes", "holds", "purpose", "line", "source")
    first, *rows = _align([header, *map(_format_row, buffers)])
    lines = [first]
    function = buffers[0].function if buffers else None
    for buffer, row in zip(buffers, rows, strict=True):
        if buffer.function != function:
            function = buffer.function
            lines.append(f"In the frame of {as_text(function)}:")
        lines.append(row)
    return lines


def tabulate_tensor(buffers: Sequence[TensorBuffer]) -> list[str]:
    header = (
        "peak",
        "offset",
        "columns",
        "lanes",
        "holds",
        "purpose",
        "line",
        "source",
    )
    rows = [(*(row := _format_row(each))[:3], each.lanes, *row[3:]) for each in buffers]
    return ["In tensor memory:", *_align([header, *rows])] if rows else []


def read_buffers(kind: type[_Buffer], result: dict[str, Any]) -> tuple[_Buffer, ...]:
    return tuple(
        kind(locations=read_locations(buffer.pop("places")), **buffer)
        for buffer in result.pop("buffers")
    )
