"""The templates: statements that have buffers of their own, and are right as printed.

Each leaves some bytes free while its block runs. Its near miss looks almost the same,
but still needs those bytes.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from .program import Template
from .values import Number

# When a row is written and read: before the block, after it, or on either side.
Life: TypeAlias = Literal["early", "late", "across"]


@dataclass(eq=False)
class Rows(Template):
    """The rows of one buffer have lives of their own.

    In the near miss, one element of the first row that is free lives across the block.
    """

    lives: tuple[Life, ...]
    spelling: Literal["matrix", "flat", "subview"]


@dataclass(eq=False)
class Slots(Template):
    """Each trip writes a slot and reads it. The near miss reads the slot before too."""

    stages: int


@dataclass(eq=False)
class Padded(Template):
    """Each trip overwrites a tile but for its padding, which the near miss reads."""

    padding: int
    # Whether the near miss reads the padding only after the loop.
    reads_late: bool


@dataclass(eq=False)
class EdgeTile(Template):
    """Each trip writes and reads up to a bound. The near miss reads one more."""

    # Whether the bound falls by one in each trip.
    shrinks: bool


Writer: TypeAlias = Literal[
    "lanes", "registers", "forall", "linear forall", "parallel", "transposed",
    "masked", "scatter", "callee", "pointer", "matrix", "gather",
]  # fmt: skip


@dataclass(eq=False)
class Overwrite(Template):
    """Each trip writes a buffer and reads it all. The near miss writes a bit less."""

    writer: Writer


@dataclass(eq=False)
class Carving(Template):
    """One view of a pool of bytes is used before the block, and another after it.

    The near miss reads through the second view what was written through the first.
    """

    # Where the pool starts in dynamic memory, or None if it is an allocation.
    base: int | None
    # If there are several, the first view goes round them, in `rounds` trips.
    stages: int
    rounds: Number
    # How many elements the views have in common.
    common: int
    by_affine_map: bool


Engine: TypeAlias = Literal["tma", "dma", "cp.async", "gather"]


@dataclass(eq=False)
class Pipeline(Template):
    """A ring that is loaded `stages` - 1 tiles ahead, and then the block.

    The near miss waits for one more tile after the block. Otherwise nothing waits for
    the last groups of cp.async.
    """

    engine: Engine
    stages: int
    tiles: Number
    prologue: Literal["unrolled", "loop"]
    # Whether a second loop takes the trips that load nothing.
    peeled: bool
    # Whether slots and parities are carried by the loop, and not divided out.
    counters: bool
    invalidates: bool


@dataclass(eq=False)
class LateStoreWait(Template):
    """Each trip allocates a tile, waits for the last trip's TMA store, and starts one.

    The block comes after the wait, and in the near miss before it.
    """

    place: int


@dataclass(eq=False)
class Staging(Template):
    """A consumer writes a buffer of its own after its last wait for the producer.

    In the near miss the producer is not done with the input by then.
    """

    rounds: int
    concurrent: bool
    # The producer goes on after its last signal, or the consumer misses that signal.
    flaw: Literal["goes on", "too few waits"]


@dataclass(eq=False)
class Agreement(Template):
    """A barrier stands under a number that is uniform, though not plainly so.

    In the near miss the number varies, and no thread reaches a barrier under it.
    """

    source: Literal["memory", "callee", "reduction"]
    form: Literal["if", "for"]
