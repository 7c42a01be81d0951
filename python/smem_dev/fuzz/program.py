"""A random program, as a tree that can be simulated, edited and printed."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from .values import THREADS, Condition, Number, Pattern, Ref


@dataclass(eq=False)
class Statement:
    # Whether the author's barrier stands just before it.
    synced: bool = field(default=False, kw_only=True)

    def uses(self) -> list[Ref]:
        return []

    def defines(self) -> list[Ref]:
        return []

    def blocks(self) -> list["Block"]:
        return []


@dataclass(eq=False)
class Block:
    """A loop's body, an arm, a node of a graph, or a function."""

    body: list[Statement] = field(default_factory=list)
    arguments: list[Ref] = field(default_factory=list)
    yields: list[Ref] = field(default_factory=list)


@dataclass(eq=False)
class Definition(Statement):
    result: Ref

    def defines(self) -> list[Ref]:
        return [self.result]


Storage: TypeAlias = Literal[
    "alloc", "smem", "matrix", "bounded", "alloca", "attribution", "pinned", "global",
    "mbarrier", "dynamic", "large", "lesser", "greater",
]  # fmt: skip


@dataclass(eq=False)
class Alloc(Definition):
    """A buffer. A global is named by its result, and may be referred to again.

    A `dynamic` one lies at `offset` in dynamic shared memory, and a `large` one in an
    allocation that is too large for a static arena. The size of a `lesser` or a
    `greater` one is chosen by a comparison and a select.
    """

    storage: Storage = "alloc"
    alignment: int | None = None
    # Whether the active threads write it at once, in the default pattern.
    filled: bool = False
    offset: int = 0


@dataclass(eq=False)
class View(Definition):
    """Every `stride`th element from `start`, which for `bytes` counts bytes.

    A `slot` moves the view by that many times its own length, as in a ring. `again`
    is the whole of a dynamic buffer, taken from another op for dynamic memory.
    """

    source: Ref
    kind: Literal["cast", "subview", "bytes", "reinterpret", "again"] = "cast"
    start: int = 0
    stride: int = 1
    slot: Number | None = None

    def uses(self) -> list[Ref]:
        return [self.source]


@dataclass(eq=False)
class Select(Definition):
    condition: Condition
    first: Ref
    second: Ref

    def uses(self) -> list[Ref]:
        return [self.first, self.second]


@dataclass(eq=False)
class Distinct(Statement):
    """New names for buffers, with the promise that they do not overlap."""

    inputs: list[Ref]
    results: list[Ref]

    def uses(self) -> list[Ref]:
        return self.inputs

    def defines(self) -> list[Ref]:
        return self.results


@dataclass(eq=False)
class Use(Statement):
    ref: Ref

    def uses(self) -> list[Ref]:
        return [self.ref]


@dataclass(eq=False)
class Mention(Use):
    """An op that takes a buffer without touching its bytes."""

    kind: Literal["dealloc", "keep_alive", "escape"]


@dataclass(eq=False)
class Access(Use):
    kind: Literal["read", "write", "atomic", "cp.async"]
    pattern: Pattern


@dataclass(eq=False)
class Copy(Use):
    """The team's first thread overwrites `ref`, from `source` or from the input.

    The body of a `linalg.generic` loads from the source, which is not its operand.
    """

    op: Literal["memref.copy", "linalg.copy", "linalg.generic", "dma", "tma"]
    source: Ref | None = None
    tag: Ref | None = None

    def uses(self) -> list[Ref]:
        return [ref for ref in (self.ref, self.source, self.tag) if ref]


@dataclass(eq=False)
class TagWait(Use):
    """Waits for `count` elements on a tag, or on an mbarrier, which it invalidates."""

    count: int
    on_mbarrier: bool


@dataclass(eq=False)
class Commit(Statement):
    """Closes a group of cp.async copies."""


# How many TMA stores a program may have.
PLACES = 3


@dataclass(eq=False)
class TileStore(Use):
    """After a barrier, the first thread starts a group of one TMA store."""

    # Which part of an output is this statement's.
    place: int


@dataclass(eq=False)
class Gather(Use):
    """The wave loads one element for each lane to LDS, as row `row` of `ref`."""

    row: int


Queue: TypeAlias = Literal["copies", "stores", "gathers", "multiplies"]


@dataclass(eq=False)
class Wait(Statement):
    pending: int = 0
    queue: Queue = "copies"
    # Of AMD's `pending`, the part that is spelled as a count of stores.
    as_stores: int = 0


@dataclass(eq=False)
class Compound(Statement):
    """`inputs` go to the arguments of its blocks, and their yields to `results`."""

    inner: list[Block]
    inputs: list[Ref] = field(default_factory=list, kw_only=True)
    results: list[Ref] = field(default_factory=list, kw_only=True)

    def uses(self) -> list[Ref]:
        return self.inputs

    def defines(self) -> list[Ref]:
        return self.results

    def blocks(self) -> list[Block]:
        return self.inner


@dataclass(eq=False)
class If(Compound):
    condition: Condition
    as_switch: bool = False


@dataclass(eq=False)
class Exit(If):
    """A branch whose two arms each end the kernel. It is the last statement."""


@dataclass(eq=False)
class Loop(Compound):
    trips: Number
    form: Literal["for", "affine", "while"] = "for"


@dataclass(frozen=True)
class Edge:
    """From node n: to `target` if the condition holds, else to n + 1."""

    condition: Condition
    target: int


# How often a run of a graph may jump backwards.
BACK_JUMPS = 2


@dataclass(eq=False)
class Graph(Compound):
    """cf blocks, with one edge each. Node len(inner) is the way out."""

    edges: list[Edge]


@dataclass(eq=False)
class Call(Compound):
    """Its one block is the callee, which other calls may have too."""


@dataclass(eq=False)
class Concurrent(Compound):
    """One region for each half of the block."""


@dataclass(eq=False)
class Multiply(Compound):
    """wgmma, between two barriers. It is in flight while its one block runs."""

    left: Ref
    right: Ref
    product: Ref

    def uses(self) -> list[Ref]:
        return [self.left, self.right, self.product]


@dataclass(frozen=True)
class Channel:
    """Some counters, on each of which one half of the block signals to the other."""

    kind: Literal["mbarrier", "named", "flag"]
    # Named barriers have consecutive ids.
    first_id: int = 0

    @property
    def has_barrier_zero(self) -> bool:
        return self.kind == "named" and self.first_id == 0


# How the code of one half is set apart. `mixed` gives the sender an scf.if, and the
# other half a concurrent region.
Roles: TypeAlias = Literal["if", "else", "concurrent", "mixed"]


@dataclass(eq=False)
class Protocol(Compound):
    """The halves of the block wait for each other, `trips` times or else once.

    mbarriers and flags are set up first, and a barrier follows that.
    """

    channel: Channel
    # The half that signals first.
    sender: int
    trips: Number | None
    # Whether it ends with a barrier, after which mbarriers are invalidated.
    closed: bool
    roles: Roles
    # Whether each signal and each wait is a call of a function that does it.
    by_calls: bool = field(default=False, kw_only=True)


@dataclass(eq=False)
class Handshake(Protocol):
    """One signal and its wait, with four blocks:

        sender:   `before`, signal         receiver: wait, `after`
        all:      `between`           or   all:      `between`
        receiver: wait, `after`            sender:   `before`, signal
        all:      `rest`                   all:      `rest`

    A trip ends with a barrier, unless it is `answered`: the receiver signals after
    `after`, and the sender waits for that after `rest`.
    """

    waits_first: bool = False
    answered: bool = False
    # Whether the sender waits as well, so that the wait stands in uniform code.
    all_wait: bool = False


@dataclass(eq=False)
class Turns(Protocol):
    """All run one block, a half at a time: each waits on a counter of its own."""


@dataclass(eq=False)
class Ring(Protocol):
    """A producer's block and a consumer's, with a full and an empty counter a slot."""

    slots: int = 2
    # The slots, if TMA fills them in place of the producer's block.
    tiles: Ref | None = None
    one_loop: bool = False
    consumer_first: bool = False

    def uses(self) -> list[Ref]:
        return [self.tiles] if self.tiles else []


@dataclass(eq=False)
class Template(Compound):
    """Fixed code, in which all threads run one block `trips` times, or else once.

    Only the block needs to be simulated. `templates.py` has the kinds.
    """

    near_miss: bool
    trips: Number | None


@dataclass(eq=False)
class Program:
    kernel: Block
    # A program with a tensor map is a gpu.launch in any case.
    launch: bool = False
    numeric_space: bool = False
    # The block's extent in y.
    rows: int = 1
    threads: int = THREADS
    target: Literal["sm_90a", "gfx942"] = "sm_90a"


def all_blocks(root: Block) -> list[Block]:
    """`root` and each block below it, once, outer ones first."""
    found = [root]
    for block in found:
        for statement in block.body:
            found += [inner for inner in statement.blocks() if inner not in found]
    return found


def all_statements(root: Block) -> Iterator[Statement]:
    for block in all_blocks(root):
        yield from block.body
