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
        writer.writerow(["id", *Buffer._fields])
        writer.writerows((i, *buffer) for i, buffer in enumerate(problem))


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
        if extent[0] < floor or hits_next or extent[0] % problem[i].alignment:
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


def make_pinwheels(pieces: int, chance: random.Random) -> Problem:
    """Cuts a square, and then large pieces, into four blades around a centre."""
    tiles = [(0, CAPACITY, 0, CAPACITY)]
    while len(tiles) < pieces:
        areas = [(t[1] - t[0] - 2) * (t[3] - t[2] - 2) for t in tiles]
        [index] = chance.choices(range(len(tiles)), [max(a, 0) for a in areas])
        start, stop, bottom, top = tiles.pop(index)
        early, late = sorted(chance.sample(range(start + 1, stop), 2))
        low, high = sorted(chance.sample(range(bottom + 1, top), 2))
        tiles += [
            (start, late, bottom, low),
            (late, stop, bottom, high),
            (early, stop, high, top),
            (start, early, low, top),
            (early, late, low, high),
        ]
    return shuffle([Buffer(a, b, top - low) for a, b, low, top in tiles], chance)


def make_mosaic(pieces: int, chance: random.Random) -> Problem:
    """Fills a square from the bottom up, with no nesting for a search to exploit."""
    side = 1024
    longest = int(2 * side / pieces**0.5)
    while True:
        heights = [0] * side
        tiles = []
        while (bottom := min(heights)) < side:
            start = heights.index(bottom)
            wall = next((t for t in range(start, side) if heights[t] > bottom), side)
            stop = start + chance.randint(1, longest)
            stop = wall if wall - stop < longest / 4 else stop
            beside = heights[max(start - 1, 0) : stop + 1]
            rims = [height for height in beside if height > bottom]
            top = min(side, bottom + chance.randint(1, longest))
            top = chance.choice(rims) if rims and chance.random() < 0.75 else top
            heights[start:stop] = [top] * (stop - start)
            tiles.append(Buffer(start, stop, (top - bottom) * CAPACITY // side))
        if abs(len(tiles) - pieces) <= pieces / 20:
            return shuffle(tiles, chance)
        longest += 1 if len(tiles) > pieces else -1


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
