"""Values on their way into the compiled part, and replies on their way out."""

import json
import operator
import os
import warnings
from pathlib import Path
from typing import Any, SupportsIndex

from mlir_smem.errors import (
    Diagnostic,
    DoesNotFit,
    InputError,
    Location,
    PeakBuffer,
    SmemWarning,
)

Source = str | os.PathLike[str]
"""MLIR text, or the path of a file that has it."""

MAX_INT64 = 2**63 - 1
MAX_UINT32 = 2**32 - 1
MAX_BYTES = 2**40


def check_integer(name: str, value: SupportsIndex, low: int, high: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be an integer, but is {value!r}") from None
    if not low <= number <= high:
        raise InputError(f"{name} must be from {low} to {high}, but is {number}")
    return number


def format_capacity(capacity: int | None) -> str:
    """As a pass's option."""
    if capacity is None:
        return ""
    return str(check_integer("capacity", capacity, 0, MAX_BYTES))


def read_source(source: Source) -> tuple[str, str]:
    """The text, and the name for its locations."""
    if isinstance(source, str):
        return source.removeprefix("\ufeff"), "<text>"
    try:
        return Path(source).read_text(encoding="utf-8-sig"), str(Path(source))
    except UnicodeDecodeError as error:
        raise InputError(f"{Path(source)} is not UTF-8: {error}") from None


def read_locations(places: list[dict[str, Any]]) -> tuple[Location, ...]:
    return tuple(Location(**place) for place in places)


def read_location(places: list[dict[str, Any]]) -> Location | None:
    return next(iter(read_locations(places)), None)


def read_diagnostic(entry: dict[str, Any]) -> Diagnostic:
    return Diagnostic(
        entry["severity"],
        read_location(entry["places"]),
        entry["message"],
        tuple(map(read_diagnostic, entry["notes"])),
    )


def format_diagnostics(diagnostics: list[Diagnostic]) -> str:
    return "\n".join(map(str, diagnostics))


def read_reply(text: str) -> tuple[Any, list[Diagnostic]]:
    """The result and the diagnostics. Raises if the work has failed."""
    reply = json.loads(text)
    diagnostics = list(map(read_diagnostic, reply["diagnostics"]))
    if reply["result"] is not None:
        for diagnostic in diagnostics:
            if diagnostic.severity == "warning":
                warnings.warn(str(diagnostic), SmemWarning, stacklevel=3)
        return reply["result"], diagnostics

    message = format_diagnostics(diagnostics)
    errors = [entry for entry in reply["diagnostics"] if entry["severity"] == "error"]
    if not errors or not all("does_not_fit" in entry for entry in errors):
        raise InputError(message, diagnostics)
    worst = max((entry["does_not_fit"] for entry in errors), key=lambda e: e["needed"])
    worst["peak"] = [
        PeakBuffer(buffer["size"], read_location(buffer["places"]))
        for buffer in worst["peak"]
    ]
    raise DoesNotFit(message, diagnostics, **worst)
