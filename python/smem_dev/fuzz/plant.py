"""Plants faults in correct plans, to see whether the checks bite."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..tools import ToolError
from . import batch
from .check import AUTO, FUNCTION_START, PLACE
from .generate import generate
from .print_program import to_mlir
from .refusals import find_refusal

KINDS = ("overlap", "barrier", "wait")
AUTHORS = "author's race"
WAITS = (
    r"async_wait|dma_wait|try_wait|counter_wait|waitcnt|bulk\.wait_group|wgmma\.wait"
)
AUTHORS_WAIT = rf"({WAITS})(?!.*smem\.inserted)"
INSERTED = r"(barrier|wait).*smem\.inserted"
MOVABLE = re.compile(r"\.alloc|\.global ")


@dataclass(frozen=True)
class Mutant:
    seed: int
    kind: str
    plan: str
    # The unplanned program with the same change, if the change is not the plan's.
    source: str | None = None


def without_line(text: str, pattern: str, choice: float) -> str | None:
    """Drops one of the lines that match. `choice`, below 1, says which."""
    lines = text.splitlines(keepends=True)
    matching = [n for n, line in enumerate(lines) if re.search(pattern, line)]
    if not matching:
        return None
    del lines[matching[int(choice * len(matching))]]
    return "".join(lines)


def line_before(place: re.Match[str]) -> str:
    return place.string[place.string.rfind("\n", 0, place.start()) + 1 : place.start()]


def places_by_function(plan: str) -> list[list[re.Match[str]]]:
    """The globals come first in a module, and count for the kernel, which is last."""
    functions, start = [], 0
    for function in FUNCTION_START.split(plan):
        functions.append(list(PLACE.finditer(plan, start, start + len(function))))
        start += len(function)
    return [*functions[1:-1], functions[0] + functions[-1]]


def overlapped(plan: str, choice: float) -> str | None:
    """Moves a buffer onto the start or the end of another in its function.

    The plan has kept the two apart, or has given it another part of the other.
    It stays aligned and within the arena, so that only its contents can go wrong.
    """
    moves = []
    # No user asks for more.
    least = 1024 if "swizzle_128b" in plan else 128 if "nvgpu.tma" in plan else 16
    for places in places_by_function(plan):
        ends = [int(place[1]) + int(place[2]) for place in places]
        for moved in places:
            line = line_before(moved)
            if not MOVABLE.search(line) or "pinned" in line:
                continue
            declared = re.search(r"alignment\D+(\d+)", line)
            alignment = max(least, int(declared[1]) if declared else 0)
            offset, size = int(moved[1]), int(moved[2])
            for place, end in zip(places, ends, strict=True):
                start = int(place[1])
                if end <= offset or offset + size <= start or size < end - start:
                    last = max(start, (end - size) // alignment * alignment)
                    moves += [
                        (moved, target)
                        for target in sorted({start, last} - {offset})
                        if target % alignment == 0 and target + size <= max(ends)
                    ]
    if not moves:
        return None
    moved, target = moves[int(choice * len(moves))]
    return f"{plan[: moved.start(1)]}{target}{plan[moved.end(1) :]}"


def mutants_of(seed: int, source: str, plan: str) -> list[Mutant]:
    choice = random.Random(f"fault {seed}").random()
    changes = {
        "overlap": (overlapped(plan, choice), None),
        "barrier": (without_line(plan, INSERTED, choice), None),
        "wait": (
            without_line(plan, AUTHORS_WAIT, choice),
            without_line(source, AUTHORS_WAIT, choice),
        ),
    }
    return [Mutant(seed, kind, new, old) for kind, (new, old) in changes.items() if new]


def judge(mutants: list[Mutant], run_seed: int) -> tuple[Counter[str], list[str]]:
    """Counts by "kind verdict", and the faults that the verifier let through."""
    counts: Counter[str] = Counter()
    # A lost wait often makes a race within one buffer, which no plan could mend.
    suspects = [m for m in mutants if m.source]
    unplanned = batch.execute([m.source for m in mutants if m.source], run_seed)
    authors = {m for m, run in zip(suspects, unplanned, strict=True) if not run.ok}
    counts[AUTHORS] = len(authors)
    mutants = [m for m in mutants if m not in authors]
    plans = [m.plan for m in mutants]
    runs = batch.execute(plans, run_seed)
    checks = batch.transform("smem-verify", plans)
    missed = []
    for mutant, run, verdict in zip(mutants, runs, checks, strict=True):
        shown, caught = run.status == "finding", verdict.status == "error"
        counts[f"{mutant.kind} planted"] += 1
        counts[f"{mutant.kind} shown"] += shown
        counts[f"{mutant.kind} caught"] += caught
        counts[f"{mutant.kind} both"] += shown and caught
        broken = verdict.status == "crash" or not (run.ok or shown)
        if broken or (shown and not caught):
            verdicts = f"runner: {run.status}, verifier: {verdict.status}"
            missed.append(f"seed {mutant.seed}: {mutant.kind}: {verdicts}")
    return counts, missed


def plant(seeds: Sequence[int]) -> tuple[Counter[str], list[str]]:
    programs = [generate(seed) for seed in seeds]
    sources = [to_mlir(program) for program in programs]
    plans = batch.transform(f"{AUTO.passes},smem-verify", sources)
    mutants, unplanned = [], []
    for seed, program, source, plan in zip(
        seeds, programs, sources, plans, strict=True
    ):
        if plan.ok:
            mutants += mutants_of(seed, source, plan.output)
        elif not find_refusal(program, False, plan.diagnostics):
            unplanned.append(f"seed {seed}: there is no correct plan to start from")
    counts, missed = judge(mutants, seeds[0])
    return counts, unplanned + missed


def planted(seed: int, kind: str) -> str:
    """The plan with the fault that `plant` gives it."""
    source = to_mlir(generate(seed))
    (plan,) = batch.transform(AUTO.passes, [source])
    for mutant in mutants_of(seed, source, plan.output):
        if mutant.kind == kind:
            return mutant.plan
    raise ToolError(f"seed {seed} has no plan with a place for the fault '{kind}'")
