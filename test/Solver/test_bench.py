"""The parts of bench/ on which its verdicts rest."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%{root}/bench %{pytest} %s

import random

import pytest

from smem_bench import problems
from smem_bench.problems import CAPACITY, Buffer
from smem_dev.tools import ToolError

PAIR = [Buffer(0, 2, 8), Buffer(1, 3, 4, alignment=2)]


def test_the_checker_measures_a_valid_placement():
    assert problems.get_checked_peak(PAIR, [4, 0]) == problems.get_load(PAIR) == 12


@pytest.mark.parametrize("offsets", [[0, 6], [3, 0], [0, 0], [0, 9], [-1, 8]])
def test_the_checker_rejects_an_invalid_one(offsets):
    with pytest.raises(ToolError):
        problems.get_checked_peak(PAIR, offsets)


@pytest.mark.parametrize("make", [problems.make_pinwheels, problems.make_mosaic])
def test_tilings_fill_their_rectangle(make):
    tiles = make(60, random.Random(1))
    area = sum((tile.upper - tile.lower) * tile.size for tile in tiles)
    assert problems.get_load(tiles) == CAPACITY
    assert area == CAPACITY * max(tile.upper for tile in tiles)


def test_planted_alignments_hold_for_their_solution():
    aligned = problems.align(PAIR, [0, 24], lambda: 64)
    assert [buffer.alignment for buffer in aligned] == [64, 8]
