"""Draws the description of a kernel from a seed."""

from dataclasses import dataclass, replace
from random import Random

SIZES = {"f32": 4, "f16": 2, "i32": 4, "i8": 1, "f64": 8}
PLAIN = ["scalar", "vector", "affine"]
GUARDED = ["transfer", "transfer 2-D", "mask", "masked load", "if", "select"]
HOMES = ["attribution", "alloc", "alloc in loop", "global", "view", "pool"]
TARGETS = ["sm_80"] * 4 + ["sm_86"] * 2 + ["gfx942", "gfx950", "sm_90a", "sm_90a"]
# Each of these concerns the first tile.
MISSES = ["writes source", "written before", "partial", "read after", "twice"]


@dataclass(frozen=True)
class Tile:
    name: str
    element: str
    rows: int
    columns: int
    # The elements that a thread moves at once.
    width: int
    form: str
    home: str
    # Whether the source's tiles lie side by side, or else one below the other.
    across: bool
    # Unused columns: after the buffer's rows, and before the source's.
    padding: int
    skew: int
    # The rows or columns that the source's last tile lacks.
    edge: int
    swizzled: bool
    # Whether the kernel promises that the source starts at a multiple of 16 bytes.
    aligned: bool
    # Whether it is filled only once the other tiles have been read.
    late: bool

    @property
    def bytes(self) -> int:
        return self.rows * (self.columns + self.padding) * SIZES[self.element]


@dataclass(frozen=True)
class Kernel:
    seed: int
    target: str
    threads: int
    tiles: list[Tile]
    launch: bool
    known_size: bool
    loop: str
    trips: int
    dynamic: bool
    # How an iteration finds its tile in the source.
    order: str
    # Where the barrier between two iterations stands.
    barrier: str
    scratch: str
    repeat: str
    epilogue: str
    miss: str


def draw_tile(random: Random, name: str, target: str, forms: list[str]) -> Tile:
    pick, element = random.choice, random.choice(list(SIZES))
    form, amd = pick(forms), target.startswith("gfx")
    if form == "gather" or (amd and element == "f64" and pick([0, 1])):
        element = pick(["f32", "i32", "f16", "i8"])
    size = SIZES[element]
    moved = pick([4, 16] if target == "gfx950" else [4] if amd else [4, 8, 16, 16])
    width = 1 if form == "scalar" else max(1, moved // size)
    columns = max(pick([4, 8, 16]) * width, 16 // size)
    rows = pick([4, 6, 8, 16]) if not amd else pick([1, 2, 3]) * 64 * width // columns
    exact = form in ("async", "gather", "tma")
    loose = form not in ("gather", "tma") and (not amd or random.random() < 0.15)
    across = pick([False, True])
    ragged = form in GUARDED or (form == "tma" and not across)
    edge = pick([0, 1, 3, width, 2 * width] if across else [0, 1, 3]) * ragged
    return Tile(
        name=name,
        element=element,
        rows=rows,
        columns=columns,
        width=width,
        form=form,
        home=pick(HOMES),
        across=across,
        padding=pick([0, 0, 0, width, width, width if exact else 1]) * loose,
        skew=pick([0, 0, 0, 0, 1, 2, width]) * (not exact),
        edge=edge if form not in ("if", "select") or not across else edge // 2 * width,
        swizzled=loose and form != "affine" and random.random() < 0.25,
        aligned=form != "tma" and random.random() < (0.8 if amd else 0.3),
        late=name != "tile0" and random.random() < 0.3,
    )


def generate(seed: int) -> Kernel:
    random = Random(seed)
    pick = random.choice
    target = pick(TARGETS)
    miss = pick(MISSES) if random.random() < 0.25 else ""
    forms = [*PLAIN, "vector", *GUARDED, "copy", "copy part"]
    forms += ["gather", *PLAIN] * 4 if target.startswith("gfx") else ["async"] * 2
    if target == "sm_90a":
        forms += ["tma"] * 40
    tiles: list[Tile] = []
    for n in range(pick([1, 2, 2, 3])):
        plain = n == 0 and miss in ("partial", "twice")
        tile = draw_tile(random, f"tile{n}", target, PLAIN if plain else forms)
        if n and random.random() < 0.25:
            tile = replace(tiles[-1], name=tile.name, home=tile.home)
        tiles.append(tile)
    epilogue = pick(["", "", "large", "large", "tile"])
    if tiles[0].home == "alloc in loop" and (miss or epilogue == "tile"):
        tiles[0] = replace(tiles[0], home="alloc")
    if miss:
        tiles[0] = replace(tiles[0], edge=0)
    scratch = pick(["", "", "", "before", "after"])
    barrier = pick(["start", "end", "end"])
    if miss == "written before":
        barrier = "start"
    elif not miss and any(t.late for t in tiles) and pick([0, 1]):
        barrier = "none"
    return Kernel(
        seed=seed,
        target=target,
        threads=pick([64, 64, 128]),
        tiles=tiles,
        launch=random.random() < 0.3,
        known_size=random.random() < 0.85,
        loop=pick(["index", "index", "i32", "affine"]),
        trips=pick([0, 1, 2, 2, 3, 3, 4, 5, 5, 6, 7, 9]),
        dynamic=pick([False, True]),
        order=pick(["forward", "forward", "backward", "carried", "table"]),
        barrier=barrier,
        scratch=scratch,
        repeat=pick(["", "", "", "outer loop", "two loops"]),
        epilogue=epilogue,
        miss=miss,
    )
