"""Checks what multi-buffering makes of one seed's kernel."""

import re
from collections import Counter
from itertools import product
from random import Random

from ..fuzz.batch import MARKER, execute, launch
from ..tools import ToolError, run
from .generate import Kernel, generate
from .module import to_mlir

OPT = ["smem-opt", "--mlir-disable-threading", "--mlir-print-local-scope"]
OPT += ["--mlir-print-op-on-diagnostic=false"]
# The exhaustive search is left out if it has more combinations of depths.
MOST_COMBINATIONS = 27


def require(condition: object, message: str) -> None:
    if not condition:
        raise ToolError(message)


def arena_size(text: str) -> int:
    return max(map(int, re.findall(r"smem.arena_size = (\d+)", text)), default=0)


def depths(text: str) -> dict[str, int]:
    """The entries of `smem.rings`, by the names of tiles."""
    entries = re.findall(r'\{at = loc\("(\w+)"[^{}]*\bstages = (\d+)', text)
    return {name: int(stages) for name, stages in entries}


def in_flight(kernel: Kernel, stages: dict[str, int]) -> int:
    return sum((stages.get(tile.name, 1) - 1) * tile.bytes for tile in kernel.tiles)


class Case:
    """A kernel, and the options with which it is compiled and run."""

    def __init__(self, seed: int) -> None:
        self.random = random = Random(f"options {seed}")
        self.kernel = kernel = generate(seed)
        self.fixed = {
            tile.name: random.randint(1, 5)
            for tile in kernel.tiles
            if tile.home != "pool" and random.random() < 0.08
        }
        self.text = to_mlir(kernel, self.fixed)
        # Fixed depths must fit, even if their rings can share no bytes.
        strategy = "no-reuse" if self.fixed else "auto"
        allocate = f"--smem-allocate=target={kernel.target} strategy={strategy}"
        least = arena_size(run([*OPT, allocate], self.text).stdout)
        self.capacity = int(least * (1 + 4 * random.random() ** 1.5))
        if self.fixed:
            self.capacity += in_flight(kernel, self.fixed) + 1024 * len(self.fixed)
        self.max_stages = random.choice([2, 3, 3, 4, 4, 4, 5, 8])
        self.deepest = self.max_stages
        if not kernel.dynamic:
            self.deepest = min(self.max_stages, max(kernel.trips, 1))
        self.limit = f"target={kernel.target} capacity={self.capacity}"
        self.options = f"{self.limit} max-stages={self.max_stages}"
        warp = 64 if kernel.target.startswith("gfx") else 32
        self.launch = [f"--block={kernel.threads}", f"--warp-size={warp}"]

    def digests(self, programs: dict[str, str], seed: int, *options: str) -> set[str]:
        flags = [*self.launch, *options]
        outcomes = execute(list(programs.values()), seed, flags)
        for (name, text), outcome in zip(programs.items(), outcomes, strict=True):
            if not outcome.ok:
                [alone] = execute([text], seed, flags)
                raise ToolError(f"{name}: {outcome.status}\n{alone.diagnostics}")
        return {outcome.output for outcome in outcomes}

    def compare_results(self, buffered: str) -> None:
        seed, text, options = self.kernel.seed, buffered, self.limit
        if self.random.random() < 0.25:
            text, options = self.text, f"{self.options} multi-buffer=true"
        result = run([*OPT, f"--smem-pipeline={options}"], text)
        require("warning:" not in result.stderr, result.stderr)
        require(arena_size(result.stdout) <= self.capacity, "the plan does not fit")
        if not depths(buffered) and self.random.random() < 0.75:
            return
        programs = {"input": self.text, "output": buffered, "plan": result.stdout}
        require(len(self.digests(programs, seed)) == 1, "the results differ")
        if self.random.random() < 0.1:
            wanted = self.digests({"input": self.text}, seed + 1)
            found = self.digests({"plan": result.stdout}, seed + 1, "--optimize")
            require(found == wanted, "the results differ with --optimize")

    def search(self, chosen: dict[str, int]) -> bool:
        """Plans all depths that would be better. False if that cannot be done."""
        kernel = self.kernel
        tiles = [tile for tile in kernel.tiles if tile.name in chosen or not chosen]
        if self.fixed or "pool" in chosen or any(tile.home == "pool" for tile in tiles):
            return False
        if not 1 < self.deepest ** len(tiles) <= MOST_COMBINATIONS:
            return False
        best, names = in_flight(kernel, chosen), [tile.name for tile in tiles]
        choices = product(range(1, self.deepest + 1), repeat=len(tiles))
        rivals = [dict(zip(names, choice, strict=True)) for choice in choices]
        # The pass's own choice is planned too, to show that a rival can succeed.
        own = {name: chosen.get(name, 1) for name in names}
        rivals = [own, *(r for r in rivals if in_flight(kernel, r) > best)]
        # Only the planner gets the real capacity, so that it alone says what fits.
        roomy = f"--smem-multi-buffer=target={kernel.target} capacity=1000000"
        texts = MARKER.join(to_mlir(kernel, rival) for rival in rivals)
        batch = [*OPT, "--split-input-file"]
        # With so much room, the pass keeps other buffers out of AMD's slots.
        output = re.sub(r".*smem.keep_alive.*", "", run([*batch, roomy], texts).stdout)
        buffered = output.split(MARKER)
        command = [*batch, f"--smem-pipeline={self.limit}"]
        plans, errors = launch(command, buffered, MARKER)
        faults = re.findall(r"(?:error|warning): (?!kernel does not fit).*", errors)
        require(plans and not faults, f"the search failed\n{errors}")
        pairs = zip(buffered, (plans or "").split(MARKER), strict=True)
        fitting = [depths(text) for text, plan in pairs if arena_size(plan)]
        require(fitting, "not even the pass's own choice fits")
        winner = max(fitting, key=lambda rival: in_flight(kernel, rival))
        require(in_flight(kernel, winner) == best, f"{winner} is best, not {chosen}")
        return True


def check(seed: int, counts: Counter[str]) -> None:
    """Adds to `counts`, and raises a `ToolError` at the first fault."""
    case = Case(seed)
    result = run([*OPT, f"--smem-multi-buffer={case.options}"], case.text)
    chosen = depths(result.stdout)
    remarks = re.findall(r"remark: (.*)", result.stderr)
    counts.update({"remark: " + re.sub(r"\b\d+", "N", remark) for remark in remarks})
    if chosen:
        counts.update(["got rings", f"got rings on {case.kernel.target}"])
    require(chosen or remarks, "there is neither a ring nor a remark")
    for name, depth in chosen.items():
        allowed = (
            depth == case.fixed[name] if name in case.fixed else depth <= case.deepest
        )
        require(allowed, f"{name} has {depth} stages")
    case.compare_results(result.stdout)
    if case.search(chosen):
        counts["compared exhaustively"] += 1
        counts["compared exhaustively, with rings"] += bool(chosen)


def check_seed(seed: int) -> tuple[Counter[str], str]:
    """What the seed adds to the tally, and its fault if it has one."""
    counts = Counter(seeds=1)
    try:
        check(seed, counts)
    except ToolError as error:
        return counts, f"seed {seed}: {error}"
    return counts, ""
