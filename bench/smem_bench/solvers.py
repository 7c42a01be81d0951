"""Runs one solver on one problem, and checks what it returns."""

import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from smem_bench import problems
from smem_bench.problems import Problem
from smem_dev.tools import ToolError


@dataclass(frozen=True)
class Result:
    """The peak is None, and there are no offsets, if nothing was found."""

    offsets: list[int]
    peak: int | None
    cpu_seconds: float
    wall_seconds: float
    mebibytes: float = 0
    is_proven: bool = False


class PinsRefused(Exception):
    """MiniMalloc's reader wants an offset for every buffer or for none."""


def _run_command(command: Sequence[str], problem: Problem) -> Result:
    """Counts the whole process: starting, reading and writing too."""
    with tempfile.TemporaryDirectory() as folder:
        source, solution = Path(folder, "in.csv"), Path(folder, "out.csv")
        problems.write(problem, source)
        done = subprocess.run(
            ["measure-process", *command, f"--input={source}", f"--output={solution}"],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in (0, 1):
            raise ToolError(f"{command[0]} failed:\n{done.stderr}")
        if "Improperly formed offset" in done.stderr:
            raise PinsRefused
        offsets = [] if done.returncode else problems.read_column(solution, "offset")
    cpu, wall, kibibytes = map(float, done.stdout.split())
    peak = problems.get_checked_peak(problem, offsets) if offsets else None
    is_proven = done.stderr.startswith("proven least")
    return Result(offsets, peak, cpu, wall, kibibytes / 1024, is_proven)


def run_smem(problem: Problem, *flags: str) -> Result:
    return _run_command(["smem-solve", *flags], problem)


def run_minimalloc(binary: Path, problem: Problem, timeout: float) -> Result:
    flags = [f"--capacity={problems.CAPACITY}", f"--timeout={timeout}s"]
    return _run_command([str(binary.resolve()), *flags], problem)


def _run_omnimalloc(problem: Problem, timeout: float | None) -> Result:
    """Counts only the call, not the making of its Python objects."""
    import omnimalloc
    from omnimalloc.allocators import SupermallocAllocator

    # It races three heuristics on each limit. With fewer than six threads it never
    # tries the lower bound, and solves none of the tight problems.
    allocator = timeout and SupermallocAllocator(timeout=timeout, num_threads=6)
    allocations = [
        omnimalloc.Allocation(i, buffer.size, buffer.lower, buffer.upper)
        for i, buffer in enumerate(problem)
    ]
    cpu, wall = time.process_time(), time.perf_counter()
    placed = omnimalloc.allocate(allocations, allocator)
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    offsets = [a.offset for a in sorted(placed, key=lambda a: a.id)]
    return Result(offsets, problems.get_checked_peak(problem, offsets), cpu, wall)


def run_omnimalloc_default(problem: Problem) -> Result:
    return _run_omnimalloc(problem, None)


def run_supermalloc(problem: Problem, timeout: float) -> Result:
    return _run_omnimalloc(problem, timeout)
