"""The parts of bench/ on which its verdicts rest."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%{root}/bench %{pytest} %s

import functools
import random

import pytest

from smem_bench import problems, tilings
from smem_bench.problems import CAPACITY, Buffer
from smem_dev.tools import ToolError

PAIR = [Buffer(0, 2, 8), Buffer(1, 3, 4, alignment=2)]


def test_the_checker_measures_a_valid_placement():
    assert problems.get_checked_peak(PAIR, [4, 0]) == problems.get_load(PAIR) == 12


@pytest.mark.parametrize("offsets", [[0, 6], [3, 0], [0, 0], [0, 9], [-1, 8]])
def test_the_checker_rejects_an_invalid_one(offsets):
    with pytest.raises(ToolError):
        problems.get_checked_peak(PAIR, offsets)


def test_the_checker_rejects_a_moved_pin():
    pinned = problems.pin(PAIR, [4, 0], 1, random.Random(1))
    assert problems.get_checked_peak(pinned, [4, 0]) == 12
    with pytest.raises(ToolError):
        problems.get_checked_peak(pinned, [0, 8])


@pytest.mark.parametrize(
    "make",
    [
        tilings.make_pinwheels,
        tilings.make_mosaic,
        *(functools.partial(make, height=256) for make in tilings.HARDER.values()),
    ],
)
def test_tilings_fill_their_rectangle(make):
    tiles = make(60, random.Random(1))
    area = sum((tile.upper - tile.lower) * tile.size for tile in tiles)
    assert problems.get_load(tiles) == CAPACITY
    assert area == CAPACITY * max(tile.upper for tile in tiles)


def test_planted_alignments_hold_for_their_solution():
    aligned = problems.align(PAIR, [0, 24], lambda: 64)
    assert [buffer.alignment for buffer in aligned] == [64, 8]
