"""One function for each target. Each prints its table and its verdicts."""

import contextlib
import csv
import itertools
import math
import random
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from smem_bench import problems, solvers
from smem_bench import tilings as tiled
from smem_bench.problems import CAPACITY, Problem
from smem_bench.solvers import Result
from smem_dev.cli import format_table
from smem_dev.tools import run

TRITON = Path(__file__).parents[2] / "test/Solver/Inputs/triton"


class Skipped(Exception):
    """A suite lacks something that only its user can supply."""


@dataclass(frozen=True)
class Setup:
    folder: Path | None
    minimalloc: Path | None
    plot: Path | None
    timeout: float
    seed: int

    def read(self, *groups: str) -> dict[str, Problem]:
        """The problems of some subfolders, by their names in baselines.csv."""
        if self.folder is None:
            raise Skipped("it needs --problems")
        paths = [p for g in groups for p in sorted((self.folder / g).glob("*.csv"))]
        if not paths:
            raise Skipped(f"{self.folder} has no problems in {', '.join(groups)}")
        return {f"{p.parent.name}/{p.name}": problems.read(p) for p in paths}

    def read_best_known(self) -> dict[str, int]:
        with Path(self.folder or "", "baselines.csv").open(newline="") as file:
            return {row["file"]: int(row["best_known"]) for row in csv.DictReader(file)}


def _show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [
        [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in rows
    ]
    print(format_table([header, *cells], "<" + ">" * (len(header) - 1)))


def _judge(holds: bool, claim: str) -> None:
    print(f"{'met' if holds else 'MISSED'}: {claim}", flush=True)


def _sum_cpu(results: Iterable[Result]) -> float:
    return sum(result.cpu_seconds for result in results)


def _is_within(result: Result, limit: int | None) -> bool:
    return result.peak is not None and (limit is None or result.peak <= limit)


def _race(
    setup: Setup, title: str, cases: dict[str, Problem]
) -> list[dict[str, Result]]:
    """Returns the results of smem, MiniMalloc and SuperMalloc."""
    flags = f"--capacity={CAPACITY}", f"--timeout={setup.timeout}s"
    ours = {name: solvers.run_smem(case, *flags) for name, case in cases.items()}
    mini: dict[str, Result] = {}
    with contextlib.suppress(solvers.PinsRefused):
        mini = {
            name: solvers.run_minimalloc(setup.minimalloc, case, setup.timeout)
            for name, case in cases.items()
            if setup.minimalloc
        }
    # SuperMalloc knows no capacity, no alignment and no pins.
    tight = {
        name: solvers.run_supermalloc(case, setup.timeout)
        for name, case in cases.items()
        if problems.get_load(case) == CAPACITY
        and all(b.alignment == 1 and b.offset is None for b in case)
    }

    def describe(result: Result | None) -> str:
        if result is None:
            return ""
        return (
            "" if _is_within(result, CAPACITY) else ">"
        ) + f"{result.cpu_seconds:.3f}"

    _show(
        [f"{title}: CPU seconds", "smem", "MiniMalloc", "SuperMalloc"],
        [[n, *(describe(each.get(n)) for each in (ours, mini, tight))] for n in cases],
    )
    solved = sum(_is_within(result, CAPACITY) for result in ours.values())
    _judge(solved == len(cases), f"{solved} of {len(cases)} are solved")
    for peer, results, target in (
        ("MiniMalloc", mini, 100),
        ("SuperMalloc", tight, 10),
    ):
        if not results:
            print(f"skipped: {peer}")
            continue
        ratio = _sum_cpu(results.values()) / _sum_cpu(ours[n] for n in results)
        _judge(ratio >= target, f"{peer} takes {ratio:.0f} times as long")
    return [ours, mini, tight]


def capacity(setup: Setup) -> None:
    cases = setup.read("challenging")
    chance = random.Random(setup.seed)
    _, mini, tight = _race(setup, "as they are", cases)

    def find_offsets(name: str, peer: dict[str, Result]) -> list[int]:
        if name in peer and _is_within(peer[name], CAPACITY):
            return peer[name].offsets
        flags = f"--capacity={CAPACITY}", f"--seed={setup.seed + 1}"
        return solvers.run_smem(problems.reverse(cases[name]), *flags).offsets

    minis = {name: find_offsets(name, mini) for name in cases}
    others = {name: find_offsets(name, tight) for name in cases}
    variations: dict[str, Callable[[str], Problem]] = {
        "reversed": lambda n: problems.reverse(cases[n]),
        "shuffled": lambda n: problems.shuffle(cases[n], chance),
        "some aligned": lambda n: problems.align(
            cases[n], minis[n], lambda: 1 << chance.randint(0, 14)
        ),
        "all aligned": lambda n: problems.align(cases[n], minis[n], lambda: 4096),
        "aligned to 8 KiB": lambda n: problems.align(cases[n], others[n], lambda: 8192),
        "a tenth pinned": lambda n: problems.pin(cases[n], others[n], 0.1, chance),
        "half pinned": lambda n: problems.pin(cases[n], others[n], 0.5, chance),
    }
    for title, vary in variations.items():
        _race(setup, title, {name: vary(name) for name in cases})


def strategies(setup: Setup) -> None:
    """Pins a part of a greedy layout, and asks for a placement within its peak."""
    chance = random.Random(setup.seed)
    names = ("auto", "exact", "hill-climb", "best-fit", "coloring")
    rows, ratios = [], []
    for count, share, _ in itertools.product((200, 400), (0.2, 0.5, 0.8), range(3)):
        case = problems.make_large("few-live", count, chance)
        case = [b._replace(alignment=1 << chance.randint(4, 8)) for b in case]
        layout = solvers.run_smem(case, "--strategy=hill-climb", "--effort=0")
        case = problems.pin(case, layout.offsets, share, chance)
        flags = f"--capacity={layout.peak}", f"--seed={setup.seed}"
        results = [
            solvers.run_smem(case, f"--strategy={n}", f"--timeout={seconds}s", *flags)
            for n, seconds in zip(names, (8, 2, 2, 2, 2), strict=True)
        ]
        times = [result.cpu_seconds if result.peak else math.inf for result in results]
        rows.append((f"{share:.0%} of {count}", *times))
        if min(times) < math.inf:
            ratios.append(times[0] / min(times[1:]))
    _show(["pinned: CPU seconds", *names], rows)
    _judge(len(ratios) == len(rows), f"{len(ratios)} of {len(rows)} are solved")
    _judge(max(ratios) <= 4, f"auto takes at most {max(ratios):.1f} times the best")


def _compare(
    setup: Setup, ours: dict[str, Result], peer: str, theirs: dict[str, Result]
) -> None:
    known = setup.read_best_known()
    _show(
        ["", "best known", "smem", "proven", "CPU s", peer, "CPU s"],
        [
            (n, known[n], r.peak, r.is_proven, r.cpu_seconds, t.peak, t.cpu_seconds)
            for (n, r), t in zip(ours.items(), theirs.values(), strict=True)
        ],
    )
    reached = sum(_is_within(result, known[name]) for name, result in ours.items())
    _judge(reached == len(ours), f"{reached} of {len(ours)} reach the best known")


def minimize(setup: Setup) -> None:
    cases = setup.read("challenging")
    ours = {n: solvers.run_smem(c, f"--seed={setup.seed}") for n, c in cases.items()}
    theirs = {name: solvers.run_supermalloc(case, 10) for name, case in cases.items()}
    _compare(setup, ours, "SuperMalloc", theirs)
    proven = sum(r.is_proven and r.wall_seconds <= 10 for r in ours.values())
    _judge(proven == len(ours), f"{proven} of {len(ours)} are proven least in 10 s")


def models(setup: Setup) -> None:
    cases = setup.read("somas", "iopddl", "iree")
    ours = {name: solvers.run_smem(case) for name, case in cases.items()}
    theirs = {name: solvers.run_omnimalloc_default(c) for name, c in cases.items()}
    _compare(setup, ours, "OmniMalloc", theirs)
    own, other = _sum_cpu(ours.values()), _sum_cpu(theirs.values())
    _judge(own <= other, f"{own:.1f} CPU seconds against {other:.1f}")


def _rebuild(cases: Iterable[tuple[str, Problem]]) -> None:
    rows = [
        (
            f"{name} of {len(case)}",
            solvers.run_smem(case, "--timeout=2s"),
            solvers.run_supermalloc(case, 2),
        )
        for name, case in cases
    ]
    _show(
        ["", "smem", "CPU s", "SuperMalloc", "CPU s"],
        [(n, a.peak, a.cpu_seconds, b.peak, b.cpu_seconds) for n, a, b in rows],
    )
    won = sum(_is_within(ours, theirs.peak) for _, ours, theirs in rows)
    _judge(won == len(rows), f"{won} of {len(rows)} are no higher than SuperMalloc")
    perfect = sum(_is_within(ours, CAPACITY) for _, ours, _ in rows)
    _judge(perfect >= 0.9 * len(rows), f"{perfect} of {len(rows)} have no waste")


def tilings(setup: Setup) -> None:
    chance = random.Random(setup.seed)
    _rebuild(
        (name, make(pieces, chance))
        for name, make in (
            ("pinwheels", tiled.make_pinwheels),
            ("mosaic", tiled.make_mosaic),
        )
        for pieces in (30, 60, 100, 150, 200, 300) * 2
    )
    _rebuild(
        (f"{name} on {height} offsets", make(pieces, chance, height))
        for name, make in tiled.HARDER.items()
        for height in (256, 1024, CAPACITY)
        for pieces in (100, 160, 210, 270)
    )


def triton(setup: Setup) -> None:
    lines = run(["time-strategies", *map(str, sorted(TRITON.glob("*.csv")))]).stdout
    proven, auto, coloring = zip(
        *(map(int, line.split()) for line in lines.splitlines()), strict=True
    )
    _judge(all(proven), f"{sum(proven)} of {len(proven)} are proven least")
    own, other = statistics.median(auto), statistics.median(coloring)
    _judge(own <= other, f"the median is {own:.0f} ns, and coloring's {other:.0f} ns")


def large(setup: Setup) -> None:
    def measure(family: str, count: int) -> tuple[float, Result]:
        case = problems.make_large(family, count, random.Random(setup.seed))
        result = solvers.run_smem(case)
        return 100 * ((result.peak or 0) / problems.get_load(case) - 1), result

    rows = []
    for family in problems.FAMILIES:
        (few_over, few), (over, many) = measure(family, 10**5), measure(family, 10**6)
        times = few.cpu_seconds, many.cpu_seconds, many.cpu_seconds / few.cpu_seconds
        rows.append((family, few_over, over, *times, many.mebibytes))
    _show(["", "100k: % over", "1M: % over", "CPU s", "CPU s", "growth", "MiB"], rows)
    over = max(max(row[1:3]) for row in rows)
    growth, memory = max(row[5] for row in rows), max(row[6] for row in rows)
    _judge(over <= 1, f"at most {over:.2f}% over the load")
    _judge(
        growth <= 15, f"at most {growth:.1f} times the time for 10 times the buffers"
    )
    _judge(memory < 1024, f"at most {memory:.0f} MiB")
