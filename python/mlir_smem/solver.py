"""The solver on its own, for any compiler's buffers."""

from __future__ import annotations

import importlib.util
import math
import os
import re
from collections.abc import Iterable, Sequence, Sized
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from mlir_smem import _core
from mlir_smem._bridge import MAX_INT64, MAX_UINT32, check_integer
from mlir_smem._optional import np
from mlir_smem.errors import Diagnostic, DoesNotFit, InputError, Location, PeakBuffer
from mlir_smem.reports import Report

if TYPE_CHECKING:
    from typing import Self

    from numpy.typing import ArrayLike, NDArray

_DEFAULT_EFFORT = 64
_MAX_FILE_BYTES = 2**30

_Fields = tuple[int, int, list[tuple[int, int]], int | None, int | None]


@dataclass(frozen=True)
class Buffer:
    size: int
    lifetime: tuple[int, int] | Sequence[tuple[int, int]] = ()
    """The half-open span `(lower, upper)`, or several in rising order."""
    _: KW_ONLY
    alignment: int = 1
    pinned_offset: int | None = None
    hint: int | None = None
    name: str | None = None
    """By default its index."""


def _read_spans(lifetime: Any) -> list[Any] | None:
    try:
        spans = list(lifetime)
        if spans and not any(getattr(s, "ndim", isinstance(s, Sized)) for s in spans):
            spans = [spans]
        return spans if all(len(span) == 2 for span in spans) else None
    except TypeError:
        return None


def _read_offsets(data: bytes) -> NDArray[np.int64]:
    """The wheel for Triton does not bring NumPy along."""
    if importlib.util.find_spec("numpy") is None:
        return cast("NDArray[np.int64]", tuple(memoryview(data).cast("q")))
    return np.frombuffer(data, np.int64)


def _read_fields(index: int, buffer: Buffer) -> _Fields:
    def check(name: str, value: int) -> int:
        return check_integer(f"buffer {index}: {name}", value, -MAX_INT64, MAX_INT64)

    spans = _read_spans(buffer.lifetime)
    if spans is None:
        raise InputError(f"buffer {index}: a lifetime is made of pairs (lower, upper)")
    return (
        check("size", buffer.size),
        check("alignment", buffer.alignment),
        [(check("lower", a), check("upper", b)) for a, b in spans],
        None if buffer.pinned_offset is None else check("pin", buffer.pinned_offset),
        None if buffer.hint is None else check("hint", buffer.hint),
    )


def _read_names(buffers: Sequence[Buffer]) -> list[str]:
    names: dict[str, int] = {}
    for index, buffer in enumerate(buffers):
        name = str(index if buffer.name is None else buffer.name)
        # The CSV format lists names with spaces between them.
        if not re.fullmatch(r"\S+", name) or not name.isprintable():
            raise InputError(f"buffer {index}: the name {name!r} is not one word")
        if names.setdefault(name, index) != index:
            raise InputError(f"buffers {names[name]} and {index} are both {name!r}")
    return list(names)


def _read_column(name: str, values: ArrayLike) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.size and (array.dtype.kind not in "iu" or array.max() > MAX_INT64):
        raise InputError(f"{name} must hold 64-bit integers, but has {array.dtype}")
    return array.astype(np.int64)


def _decode(text: bytes) -> str:
    return text.decode(errors="backslashreplace")


class Problem:
    """Buffers to place in one arena. It is checked when made, and never changes."""

    def __init__(
        self,
        buffers: Iterable[Buffer],
        *,
        conflicts: Iterable[tuple[int, int]] = (),
        same_offset: Iterable[tuple[int, int]] = (),
    ) -> None:
        """The pairs are indices: of buffers that may not overlap whatever their
        lifetimes, and of buffers that must get one offset."""
        listed = list(buffers)

        def check(name: str, pairs: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
            def index(value: int) -> int:
                return check_integer(f"an index in {name}", value, 0, len(listed) - 1)

            return [(index(a), index(b)) for a, b in pairs]

        table = _core.Table.from_fields(
            [_read_fields(index, buffer) for index, buffer in enumerate(listed)],
            _read_names(listed),
            check("conflicts", conflicts),
            check("same_offset", same_offset),
        )
        self._adopt(table)

    @classmethod
    def from_arrays(
        cls,
        *,
        lower: ArrayLike,
        upper: ArrayLike,
        size: ArrayLike,
        alignment: ArrayLike = 1,
    ) -> Self:
        """One buffer for each element. A single number stands for all buffers."""
        given = {"lower": lower, "upper": upper, "size": size, "alignment": alignment}
        columns = {name: _read_column(name, values) for name, values in given.items()}
        shapes = {name: array.shape for name, array in columns.items() if array.ndim}
        if len(set(shapes.values())) != 1 or len(shape := max(shapes.values())) != 1:
            raise InputError(f"the arrays need one dimension of one length: {shapes}")
        full = [
            np.ascontiguousarray(np.broadcast_to(c, shape)) for c in columns.values()
        ]
        return cls.__new__(cls)._adopt(_core.Table.from_columns(*full))

    @classmethod
    def from_csv(cls, text: str | bytes, *, name: str = "<text>") -> Self:
        """Reads the format of `smem-solve`. `name` is for locations."""
        table = _core.Table.from_csv(text.encode() if isinstance(text, str) else text)
        if isinstance(table, _core.CsvError):
            location = Location(name, table.line, table.column)
            error = Diagnostic("error", location, _decode(table.message))
            raise InputError(str(error), [error])
        return cls.__new__(cls)._adopt(table, name)

    @classmethod
    def read_csv(cls, path: str | os.PathLike[str]) -> Self:
        file = Path(path)
        if file.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{file} is larger than the limit of 1 GiB")
        return cls.from_csv(file.read_bytes(), name=str(file))

    def _adopt(self, table: _core.Table, file: str | None = None) -> Self:
        self._table, self._file = table, file
        if error := table.check():
            raise self._make_error(error)
        return self

    def _describe(self, index: int) -> PeakBuffer:
        name, line, size = self._table.describe(index)
        location = Location(self._file, line, 1) if self._file else None
        return PeakBuffer(size, location, _decode(name))

    def _make_error(self, error: _core.SolverError) -> InputError:
        culprits = [self._describe(index) for index in reversed(error.buffers)]
        names = " and ".join(repr(buffer.name) for buffer in reversed(culprits))
        subject = ("", f"buffer {names}: ", f"buffers {names}: ")[len(culprits)]
        location = culprits[0].location if culprits else None
        diagnostic = Diagnostic("error", location, subject + error.message)
        return InputError(str(diagnostic), [diagnostic])

    def __len__(self) -> int:
        return len(self._table)

    @property
    def names(self) -> list[str]:
        return [_decode(self._table.describe(index)[0]) for index in range(len(self))]

    def to_csv(self) -> str:
        return _decode(self._table.to_csv())

    def check(self, offsets: ArrayLike) -> None:
        """Raises `InputError` unless `offsets` is a valid placement."""
        column = _read_column("offsets", offsets)
        if column.shape != (len(self),):
            raise InputError(f"{len(self)} offsets are needed, not {column.shape}")
        if error := self._table.check_placement(column.tolist()):
            raise self._make_error(error)


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem = field(repr=False)
    offsets: NDArray[np.int64]
    """In the order of the buffers; read-only. A tuple if NumPy is not installed."""
    peak: int
    lower_bound: int
    live_at_peak: tuple[int, ...]
    """The indices of buffers that may not overlap, of the greatest size found."""
    _solution: _core.Solution = field(repr=False)

    @property
    def is_proven_least(self) -> bool:
        return self.peak == self.lower_bound

    def to_csv(self) -> str:
        """The problem with an `offset` column, as `smem-solve` writes it."""
        return _decode(self.problem._table.to_csv(self._solution))

    def report(self, capacity: int | None = None) -> Report:
        """`capacity` is drawn as the limit, and the peak may exceed it."""
        if capacity is not None:
            capacity = check_integer("capacity", capacity, 0, MAX_INT64)
        check_integer(
            "the number of buffers", len(self.problem), 0, _core.MAX_REPORT_ROWS
        )
        table, file = self.problem._table, self.problem._file or ""
        return Report(_core.describe_solution(table, self._solution, capacity, file))

    def _repr_html_(self) -> str | None:
        is_small = len(self.problem) <= _core.MAX_REPORT_ROWS
        return self.report()._repr_html_() if is_small else None


def solve(
    problem: Problem | Iterable[Buffer],
    *,
    capacity: int | None = None,
    any_fit: bool = False,
    strategy: str = "auto",
    effort: int | None = None,
    timeout: float | None = None,
    threads: int = 1,
    seed: int = 0,
) -> Solution:
    """Finds the lowest peak that it can, or with `any_fit` any within `capacity`.

    Without a `timeout`, in seconds, the result is the same on every machine. With
    one, and no `effort`, the search runs until it has a proof or the time is up.
    Raises `DoesNotFit` if the best placement exceeds `capacity`.
    """
    if not isinstance(problem, Problem):
        problem = Problem(problem)
    if capacity is not None:
        capacity = check_integer("capacity", capacity, 0, MAX_INT64)
    if timeout is not None and not 0 <= timeout <= math.inf:
        raise InputError(f"timeout must be 0 or more seconds, but is {timeout}")
    if effort is None:
        effort = _DEFAULT_EFFORT if timeout is None else _core.UNLIMITED_EFFORT
    options = _core.SolverOptions()
    options.strategy = strategy
    options.any_fit = any_fit
    options.effort = check_integer("effort", effort, 0, MAX_UINT32)
    options.threads = check_integer("threads", threads, 1, MAX_UINT32)
    options.seed = check_integer("seed", seed, 0, MAX_UINT32)

    found = problem._table.solve(capacity, options, timeout)
    if isinstance(found, _core.SolverError):
        raise problem._make_error(found)
    clique = tuple(found.heaviest_clique)
    if capacity is None or found.peak <= capacity:
        offsets = _read_offsets(found.offsets)
        return Solution(problem, offsets, found.peak, found.lower_bound, clique, found)
    verdict = "none fits" if found.lower_bound > capacity else "one may fit"
    raise DoesNotFit(
        f"the best placement needs {found.peak} bytes, and the capacity is {capacity}; "
        f"{verdict}, since the lower bound is {found.lower_bound}",
        needed=found.peak,
        limit=capacity,
        lower_bound=found.lower_bound,
        peak=[problem._describe(index) for index in clique],
    )
