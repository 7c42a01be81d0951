"""Seeded random tiles and layouts."""

import math
from dataclasses import dataclass
from random import Random

from smem_dev.tiles.layouts import (
    Blocked,
    Cluster,
    DotOperand,
    Layout,
    Linear,
    Mfma,
    Mma,
    Shape,
    Slice,
)

_MAX_REGISTERS = 32


@dataclass(frozen=True)
class Threads:
    lanes: int
    warps: int
    blocks: int = 1

    @property
    def target(self) -> str:
        return "gfx942" if self.lanes == 64 else "sm_90"


def _factor(random: Random, product: int, rank: int) -> list[int]:
    factors = [1] * rank
    while math.prod(factors) < product:
        factors[random.randrange(rank)] *= 2
    return factors


def _order(random: Random, rank: int) -> list[int]:
    return random.sample(range(rank), rank)


def pick_threads(random: Random) -> Threads:
    lanes = random.choice([32, 32, 64])
    blocks = random.choice([1, 1, 1, 2, 4]) if lanes == 32 else 1
    return Threads(lanes, random.choice([1, 2, 4, 4, 8]), blocks)


def pick_shape(random: Random, threads: Threads) -> list[int]:
    """From fewer elements than threads to 16 for each."""
    count = threads.lanes * threads.warps * threads.blocks
    elements = max(1, count * 16 >> random.choice([0, 1, 1, 2, 2, 3, 4, 6, 9]))
    return _factor(random, elements, random.choice([1, 2, 2, 2, 3]))


def _blocked(random: Random, threads: Threads, rank: int) -> Blocked:
    counts = (random.choice([1, 2, 4, 8]), threads.lanes, threads.warps)
    per_thread, lanes, warps = (_factor(random, count, rank) for count in counts)
    return Blocked(per_thread, lanes, warps, _order(random, rank))


def _matrix(random: Random, threads: Threads, rank: int) -> Mma | Mfma:
    warps = _factor(random, threads.warps, rank)
    if threads.lanes == 64:
        return Mfma(warps, random.choice([16, 32]), random.random() < 0.5)
    return Mma(warps, random.choice([0, 0, 8, 32]))


def pick_named(random: Random, threads: Threads, rank: int) -> Layout:
    """Any layout of one block, but a linear one."""
    kinds = ["blocked", "blocked"] + ["slice"] * (rank < 3)
    kind = random.choice(kinds + ["matrix", "matrix", "operand"] * (rank > 1))
    if kind == "blocked":
        return _blocked(random, threads, rank)
    if kind == "slice":
        return Slice(random.randint(0, rank), pick_named(random, threads, rank + 1))
    if kind == "matrix":
        return _matrix(random, threads, rank)
    if random.random() < 0.2:
        return DotOperand(random.randrange(2), 0, _blocked(random, threads, rank))
    parent = _matrix(random, threads, rank)
    index = 0 if isinstance(parent, Mma) and parent.wgmma_n else random.randrange(2)
    return DotOperand(index, random.choice([1, 2, 4, 8]), parent)


def _linear(random: Random, threads: Threads, shape: Shape) -> Linear:
    rank = len(shape)
    moves = [
        [2**bit * (other == dim) for other in range(rank)]
        for dim in range(rank)
        for bit in range(shape[dim].bit_length() - 1)
    ]
    bits = [n.bit_length() - 1 for n in (threads.lanes, threads.warps, threads.blocks)]
    moves += [[0] * rank] * (max(0, sum(bits) - len(moves)) + random.randrange(3))
    random.shuffle(moves)
    lanes, warps, blocks = ([moves.pop() for _ in range(count)] for count in bits)
    return Linear(moves, lanes, warps, blocks)


def pick_layout(random: Random, threads: Threads, shape: Shape) -> Layout:
    rank = len(shape)
    while True:
        layout = pick_named(random, threads, rank)
        if random.random() < 0.25:
            layout = _linear(random, threads, shape)
        elif threads.blocks > 1:
            blocks = _factor(random, threads.blocks, rank)
            split = [random.choice([n, n, n, max(1, n // 2)]) for n in blocks]
            layout = Cluster(blocks, split, _order(random, rank), layout)
        if layout.elements(shape).shape[1] <= _MAX_REGISTERS:
            return layout


def permute_in_warps(random: Random, layout: Layout, shape: Shape) -> Linear:
    """A layout under which each warp has the same elements as under `layout`."""
    places = layout.places(shape)
    blocks, warps, lanes, registers = (
        [
            places[tuple(2**bit * (at == level) for at in range(4))].tolist()
            for bit in range(places.shape[level].bit_length() - 1)
        ]
        for level in range(4)
    )
    moves = lanes + registers
    random.shuffle(moves)
    return Linear(moves[len(lanes) :], moves[: len(lanes)], warps, blocks)
