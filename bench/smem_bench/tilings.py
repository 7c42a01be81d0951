"""Problems that fill a rectangle of the height CAPACITY with no waste."""

import itertools
import random
from collections.abc import Callable

from smem_bench.problems import CAPACITY, Buffer, Problem, shuffle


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


def make_mosaic(
    pieces: int,
    chance: random.Random,
    width: int = 1024,
    height: int = 1024,
    level: float = 0.75,
) -> Problem:
    """Fills from the bottom up, with no nesting for a search to exploit.

    `level` is the share of the pieces that end level with a neighbour.
    """
    longest = int(2 * 1024 / pieces**0.5)
    while True:
        widest, tallest = max(longest * width // 1024, 1), longest * height // 1024
        heights = [0] * width
        tiles = []
        while (bottom := min(heights)) < height:
            start = heights.index(bottom)
            wall = next((t for t in range(start, width) if heights[t] > bottom), width)
            stop = start + chance.randint(1, widest)
            stop = wall if wall - stop < widest / 4 else stop
            beside = heights[max(start - 1, 0) : stop + 1]
            rims = [rim for rim in beside if rim > bottom]
            top = min(height, bottom + chance.randint(1, tallest))
            top = chance.choice(rims) if rims and chance.random() < level else top
            heights[start:stop] = [top] * (stop - start)
            tiles.append(Buffer(start, stop, (top - bottom) * CAPACITY // height))
        if abs(len(tiles) - pieces) <= pieces / 20:
            return shuffle(tiles, chance)
        longest += 1 if len(tiles) > pieces else -1


def make_cuts(pieces: int, chance: random.Random, width: int, height: int) -> Problem:
    """Cuts large pieces in two, again and again."""
    tiles = [[(0, width), (0, height)]]
    while len(tiles) < pieces:
        areas = [(t[0][1] - t[0][0]) * (t[1][1] - t[1][0]) for t in tiles]
        [tile] = chance.choices(tiles, areas)
        axis = chance.randrange(2)
        low, high = tile[axis]
        if high - low > 1:
            cut = chance.randrange(low + 1, high)
            tiles.append(list(tile))
            tile[axis], tiles[-1][axis] = (low, cut), (cut, high)
    unit = CAPACITY // height
    return shuffle([Buffer(*time, (b - a) * unit) for time, (a, b) in tiles], chance)


def make_churn(pieces: int, chance: random.Random, life: int, height: int) -> Problem:
    """Goes through time, and at once refills the bytes of the buffers that end."""
    live = 12
    tiles: Problem = []
    column = [Buffer(0, 0, height)]
    time = 0
    while len(tiles) < pieces:
        runs = itertools.groupby(column, lambda buffer: buffer.upper)
        groups = [(end, list(run)) for end, run in runs]
        column = []
        for index, (end, run) in enumerate(groups):
            free = sum(buffer.size for buffer in run) if end == time else 0
            column += [] if free else run
            while free:
                beside = [b.upper for b in column[-1:]]
                beside += [upper for upper, _ in groups[index + 1 : index + 2]]
                upper = time + chance.randint(1, life)
                if beside and chance.random() < 0.35:
                    upper = chance.choice(beside)
                size = min(free, chance.randint(1, 2 * height // live))
                column.append(Buffer(time, upper, size))
                tiles.append(column[-1])
                free -= size
        time += 1
    unit = CAPACITY // height
    return shuffle([Buffer(a, min(b, time), s * unit) for a, b, s, *_ in tiles], chance)


# Each takes the number of pieces and of distinct offsets. With so few moments, many
# unrelated buffers end at each, which hides who is whose neighbour.
HARDER: dict[str, Callable[[int, random.Random, int], Problem]] = {
    "cuts": lambda pieces, chance, height: make_cuts(pieces, chance, 32, height),
    "mosaic": lambda pieces, chance, height: make_mosaic(
        pieces, chance, 48, height, level=0.4
    ),
    "churn": lambda pieces, chance, height: make_churn(pieces, chance, 10, height),
}
