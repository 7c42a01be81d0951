"""Problems on a line of time: reading, checking, varying and generating them."""

import bisect
import csv
import itertools
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from smem_dev.tools import ToolError

CAPACITY = 1 << 20


class Buffer(NamedTuple):
    lower: int
    upper: int
    size: int
    alignment: int = 1
    offset: int | None = None


Problem = list[Buffer]


def read_column(path: Path, name: str) -> list[int]:
    with path.open(newline="") as file:
        return [int(row[name]) for row in csv.DictReader(file)]


def read(path: Path) -> Problem:
    columns = (read_column(path, name) for name in ("lower", "upper", "size"))
    return [Buffer(*row) for row in zip(*columns, strict=True)]


def write(problem: Problem, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        # MiniMalloc refuses an empty offset.
        width = None if any(b.offset is not None for b in problem) else -1
        writer.writerow(["id", *Buffer._fields[:width]])
        writer.writerows((i, *buffer[:width]) for i, buffer in enumerate(problem))


def _events(problem: Problem) -> list[tuple[int, bool, int]]:
    return sorted(
        event
        for i, buffer in enumerate(problem)
        for event in ((buffer.lower, True, i), (buffer.upper, False, i))
    )


def get_load(problem: Problem) -> int:
    return max(
        itertools.accumulate(
            problem[i].size if starts else -problem[i].size
            for _, starts, i in _events(problem)
        )
    )


def get_checked_peak(problem: Problem, offsets: Sequence[int]) -> int:
    """The peak of a placement, which is checked without any code of the solver."""
    live: list[tuple[int, int]] = []
    for _, starts, i in _events(problem):
        extent = (offsets[i], offsets[i] + problem[i].size)
        at = bisect.bisect_left(live, extent)
        if not starts:
            del live[at]
            continue
        floor = live[at - 1][1] if at > 0 else 0
        hits_next = at < len(live) and live[at][0] < extent[1]
        is_allowed = extent[0] % problem[i].alignment == 0
        is_allowed &= problem[i].offset in (None, extent[0])
        if extent[0] < floor or hits_next or not is_allowed:
            raise ToolError(f"buffer {i} is misplaced at {offsets[i]}")
        live.insert(at, extent)
    return max(o + buffer.size for o, buffer in zip(offsets, problem, strict=True))


def reverse(problem: Problem) -> Problem:
    end = max(buffer.upper for buffer in problem)
    return [b._replace(lower=end - b.upper, upper=end - b.lower) for b in problem]


def shuffle(problem: Problem, chance: random.Random) -> Problem:
    return chance.sample(problem, len(problem))


def align(
    problem: Problem, offsets: Sequence[int], draw_most: Callable[[], int]
) -> Problem:
    """Gives each buffer the largest power of two that its offset and a draw allow."""
    aligned = []
    for buffer, offset in zip(problem, offsets, strict=True):
        bits = offset | draw_most()
        aligned.append(buffer._replace(alignment=bits & -bits))
    return aligned


def pin(
    problem: Problem, offsets: Sequence[int], share: float, chance: random.Random
) -> Problem:
    return [
        buffer._replace(offset=offset) if chance.random() < share else buffer
        for buffer, offset in zip(problem, offsets, strict=True)
    ]


def _spread(chance: random.Random, low: int, high: int) -> int:
    return int(2 ** chance.uniform(low, high))


# Each draws a duration and a size, given the number of buffers.
FAMILIES: dict[str, Callable[[random.Random, int], tuple[int, int]]] = {
    "few-live": lambda r, n: (r.randint(1, 60), r.randint(1, 4096)),
    "many-live": lambda r, n: (r.randint(1, 600), r.randint(1, 4096)),
    "most-live": lambda r, n: (r.randint(1, n // 2), r.randint(1, 4096)),
    "wide-sizes": lambda r, n: (1 + int(r.expovariate(1 / 2000)), _spread(r, 6, 20)),
    "wide-both": lambda r, n: (_spread(r, 0, 14), _spread(r, 6, 20)),
    "long-and-short": lambda r, n: (
        r.randint(1, n // 2 if r.random() < 0.02 else 50),
        1 << r.randint(6, 20),
    ),
}


def make_large(family: str, count: int, chance: random.Random) -> Problem:
    problem = []
    for _ in range(count):
        start = chance.randrange(count)
        duration, size = FAMILIES[family](chance, count)
        problem.append(Buffer(start, start + duration, size))
    return problem
