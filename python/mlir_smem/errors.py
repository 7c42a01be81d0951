"""What can go wrong, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Location:
    """Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    """`error`, `warning`, `remark` or `note`."""
    location: Location | None
    message: str
    notes: tuple["Diagnostic", ...] = ()

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        first = f"{place}{self.severity}: {self.message}"
        return "\n".join([first, *map(str, self.notes)])


@dataclass(frozen=True)
class PeakBuffer:
    """A buffer that is live at the peak."""

    size: int
    location: Location | None
    name: str | None = None
    """In a `Problem`; the buffers of IR have only locations."""


class Error(Exception):
    """The base of this package's errors."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class InputError(Error):
    """The input or an option is wrong, or a plan fails verification."""


class Finding(Error):
    """A run has found a fault in the kernel, such as a race."""


class DoesNotFit(Error):
    """The input is right, but needs more bytes than the limit."""

    def __init__(
        self,
        message: str,
        diagnostics: Sequence[Diagnostic] = (),
        *,
        needed: int,
        limit: int,
        lower_bound: int,
        peak: Sequence[PeakBuffer],
    ) -> None:
        super().__init__(message, diagnostics)
        self.needed = needed
        """The bytes of the best placement that was found."""
        self.limit = limit
        self.lower_bound = lower_bound
        """If this is within the limit, more effort may find a placement."""
        self.peak = tuple(peak)

    def __reduce__(self) -> tuple[Any, ...]:
        # A tuner's worker process must be able to send it back.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class SmemWarning(UserWarning):
    """A warning of the passes, or a kernel that could not be re-planned."""
