"""Gives stages back to single loads of a kernel that fits with fewer for all."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from mlir_smem._bridge import read_locations, read_reply
from mlir_smem._core import TritonProgram
from mlir_smem.triton._buffers import describe_source
from mlir_smem.triton._candidates import Candidate, Compiler

_MAX_TRIES = 10


@dataclass(frozen=True)
class _Load:
    label: str
    loop: int
    bytes: int
    latency: int
    """How many iterations ahead NVIDIA's pipeliner starts it."""


def _read_loads(program: TritonProgram) -> list[_Load]:
    return [
        _Load(
            describe_source("the load", load["name"], read_locations(load["places"])),
            *(load[field] for field in ("loop", "bytes", "latency")),
        )
        for load in read_reply(program.get_loads())[0]
    ]


class Deepening:
    """A load's depth is a value of `num_stages`. It gets the latency that Triton
    would give it with that value."""

    def __init__(
        self,
        compiler: Compiler,
        ttir: TritonProgram,
        base: Candidate,
        most_stages: int,
        judge: Callable[[Candidate], Candidate | None],
    ) -> None:
        """`judge` returns a version that fits, perhaps after rewrites, or None."""
        self._compiler = compiler
        self._base = self._best = base
        self._judge = judge
        self._is_amd = compiler.options.backend_name == "hip"
        # AMD's pipeliner has one depth for all the loads that it takes.
        self._deepest = min(most_stages, 2) if self._is_amd else most_stages
        self._first = max(base.stages, 2)
        self._tries = 0
        self._depths: dict[int, int] = {}
        """By their positions, the loads that are deeper than in `base`."""
        self._unscheduled = functools.cache(
            functools.partial(compiler.make_unscheduled, ttir)
        )
        self._loads = functools.cache(self._read_loads)

    def _read_loads(self, stages: int) -> list[_Load]:
        program = self._unscheduled(stages) or self._unscheduled(self._first)
        return _read_loads(program) if program else []

    def _get_latency(self, load: int, stages: int) -> int:
        if stages == 1 or self._is_amd:
            return stages - 1
        return self._loads(stages)[load].latency

    def _raise(self, loads: list[int], stages: int) -> bool:
        """Returns whether `loads` now have the latencies of `stages`."""
        depths = dict(self._depths)
        for load in loads:
            depth, latency = stages, self._get_latency(load, stages)
            if latency > self._get_latency(load, depths.get(load, self._base.stages)):
                while self._get_latency(load, depth - 1) == latency:
                    depth -= 1
                depths[load] = depth
        if depths == self._depths:
            return True
        self._tries += 1
        program = self._unscheduled(self._first)
        if self._tries > _MAX_TRIES or not program:
            return False
        latencies = {
            load: latency
            for load in range(len(self._loads(self._first)))
            if (latency := self._get_latency(load, depths.get(load, self._base.stages)))
            != self._get_latency(load, self._first)
        }
        edited = program.set_latencies(latencies)
        found = edited and self._compiler.from_unscheduled(edited, max(depths.values()))
        found = found and self._judge(found)
        if not found or found.bytes_in_flight <= self._best.bytes_in_flight:
            return False
        self._best, self._depths = found, depths
        return True

    def run(self) -> Candidate:
        """`base` itself if no load can be deeper."""
        if self._base.stages >= self._deepest:
            return self._base
        loads = self._loads(self._first)
        growing = sorted(range(len(loads)), key=lambda load: -loads[load].bytes)
        # A loop that is much smaller than the largest may keep all its stages.
        loops = [
            [n for n in growing if loads[n].loop == loop]
            for loop in {load.loop for load in loads}
        ]
        sizes = [sum(loads[n].bytes for n in loop) for loop in loops]
        for loop, size in zip(loops, sizes, strict=True):
            if size < max(sizes):
                self._raise(loop, self._deepest)
        for stages in range(self._base.stages + 1, self._deepest + 1):
            growing = [load for load in growing if self._raise([load], stages)]
        kept = (
            f"{loads[load].label} has {depth} stages"
            for load, depth in sorted(self._depths.items())
        )
        return self._best.after(*kept) if self._depths else self._base
