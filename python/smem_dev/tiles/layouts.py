"""The layout attributes, each with the coordinates that it gives every register."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Shape = Sequence[int]
Places = NDArray[np.int64]
"""Coordinates, indexed by block, warp, lane, register and dimension."""

BLOCK, WARP, LANE, REGISTER = range(4)
Digit = tuple[int, int | None, int]
"""A level, the dimension along which it counts or None for copies, and how far."""


def _count(shape: Shape, digits: list[Digit], order: Sequence[int]) -> Places:
    """Counts through `digits`, fastest first, and then through further registers."""
    digits = digits + [
        (
            REGISTER,
            dim,
            max(1, shape[dim] // math.prod(n for _, d, n in digits if d == dim)),
        )
        for dim in order
    ]
    sizes = [math.prod(n for at, _, n in digits if at == level) for level in range(4)]
    numbers = np.indices(sizes)
    places = np.zeros((*sizes, len(shape)), np.int64)
    steps = [1] * len(shape)
    for level, dim, count in digits:
        if dim is not None:
            places[..., dim] += numbers[level] % count * steps[dim]
            steps[dim] *= count
        numbers[level] //= count
    return places % np.array(shape, np.int64)


def _spread(
    level: int, counts: Shape, order: Sequence[int], copied: int | None = None
) -> list[Digit]:
    return [(level, None if dim == copied else dim, counts[dim]) for dim in order]


def _matrix_order(rank: int, fastest: int) -> list[int]:
    return [fastest, *(dim for dim in reversed(range(rank)) if dim != fastest)]


class Layout(ABC):
    """Prints as its attribute."""

    @abstractmethod
    def places(self, shape: Shape) -> Places: ...

    def elements(self, shape: Shape) -> NDArray[np.int64]:
        """Each element's row-major index, by thread of the cluster and register."""
        strides = [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]
        indices: NDArray[np.int64] = self.places(shape) @ np.array(strides, np.int64)
        return indices.reshape(-1, indices.shape[REGISTER])


@dataclass
class Blocked(Layout):
    per_thread: list[int]
    lanes: list[int]
    warps: list[int]
    order: list[int]

    def __str__(self) -> str:
        return (
            f"#smem.blocked<per_thread = {self.per_thread}, lanes = {self.lanes}, "
            f"warps = {self.warps}, order = {self.order}>"
        )

    def places(self, shape: Shape, k: int | None = None) -> Places:
        runs = [shape[k] if dim == k else n for dim, n in enumerate(self.per_thread)]
        digits = _spread(REGISTER, runs, self.order)
        digits += _spread(LANE, self.lanes, self.order, k)
        digits += _spread(WARP, self.warps, self.order, k)
        return _count(shape, digits, self.order)


@dataclass
class Mma(Layout):
    warps: list[int]
    wgmma_n: int = 0

    def __str__(self) -> str:
        return f"#smem.mma<warps = {self.warps}, wgmma_n = {self.wgmma_n}>"

    def places(self, shape: Shape, k: int | None = None, k_width: int = 2) -> Places:
        row, column = len(shape) - 2, len(shape) - 1
        inner, outer = (row, column) if k == row else (column, row)
        digits: list[Digit] = [
            (REGISTER, inner, k_width),
            (LANE, inner, 4),
            (LANE, outer, 8),
            (REGISTER, outer, 1 if k == row else 2),
            (REGISTER, inner, max(self.wgmma_n // 8, 1) if k is None else 2),
        ]
        order = _matrix_order(len(shape), row if self.wgmma_n else column)
        digits += _spread(WARP, self.warps, order, k)
        return _count(shape, digits, _matrix_order(len(shape), inner))


@dataclass
class Mfma(Layout):
    warps: list[int]
    size: int
    transposed: bool

    def __str__(self) -> str:
        return (
            f"#smem.mfma<warps = {self.warps}, size = {self.size}, "
            f"transposed = {str(self.transposed).lower()}>"
        )

    def places(self, shape: Shape, k: int | None = None, k_width: int = 4) -> Places:
        row, column = len(shape) - 2, len(shape) - 1
        is_along_rows = self.transposed if k is None else k == column
        inner, outer = (column, row) if is_along_rows else (row, column)
        digits: list[Digit] = [
            (REGISTER, inner, k_width),
            (LANE, outer, self.size),
            (LANE, inner, 64 // self.size),
            (REGISTER, inner, self.size**2 // 256 if k is None else 1),
        ]
        digits += _spread(WARP, self.warps, _matrix_order(len(shape), column), k)
        fastest = column if k is None else k
        return _count(shape, digits, _matrix_order(len(shape), fastest))


@dataclass
class DotOperand(Layout):
    index: int
    k_width: int
    parent: Blocked | Mma | Mfma

    def __str__(self) -> str:
        return (
            f"#smem.dot_operand<index = {self.index}, k_width = {self.k_width}, "
            f"parent = {self.parent}>"
        )

    def places(self, shape: Shape) -> Places:
        k = len(shape) - 1 - self.index
        if isinstance(self.parent, Blocked):
            return self.parent.places(shape, k)
        return self.parent.places(shape, k, self.k_width)


@dataclass
class Slice(Layout):
    dim: int
    parent: Layout

    def __str__(self) -> str:
        return f"#smem.slice<dim = {self.dim}, parent = {self.parent}>"

    def places(self, shape: Shape) -> Places:
        whole = [*shape[: self.dim], 1, *shape[self.dim :]]
        _, firsts = np.unique(self.parent.elements(whole)[0], return_index=True)
        places = self.parent.places(whole)[:, :, :, np.sort(firsts)]
        return np.delete(places, self.dim, axis=-1)


@dataclass
class Cluster(Layout):
    blocks: list[int]
    split: list[int]
    order: list[int]
    parent: Layout

    def __str__(self) -> str:
        return (
            f"#smem.cluster<blocks = {self.blocks}, split = {self.split}, "
            f"order = {self.order}, parent = {self.parent}>"
        )

    def places(self, shape: Shape) -> Places:
        part = np.maximum(np.array(shape) // self.split, 1)
        ranks = _count(self.blocks, _spread(BLOCK, self.blocks, self.order), [])
        places: Places = self.parent.places(part.tolist()) + ranks * part
        places %= np.array(shape)
        return places


@dataclass
class Linear(Layout):
    registers: list[list[int]]
    lanes: list[list[int]]
    warps: list[list[int]]
    blocks: list[list[int]]

    def __str__(self) -> str:
        return (
            f"#smem.linear<registers = {self.registers}, lanes = {self.lanes}, "
            f"warps = {self.warps}, blocks = {self.blocks}>"
        )

    def places(self, shape: Shape) -> Places:
        levels = [self.blocks, self.warps, self.lanes, self.registers]
        numbers = np.indices([2 ** len(moves) for moves in levels])
        places = np.zeros((*numbers.shape[1:], len(shape)), np.int64)
        for number, moves in zip(numbers, levels, strict=True):
            for bit, move in enumerate(moves):
                places += (number >> bit & 1)[..., None] * np.array(move, np.int64)
        return places % np.array(shape, np.int64)
