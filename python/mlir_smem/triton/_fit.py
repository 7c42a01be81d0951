"""Searches for the version of an oversized kernel that fits with the least loss.

docs/triton.md has the levers and the order of preference.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from mlir_smem.triton._candidates import Candidate, Compiler, Schedule
from mlir_smem.triton._columns import save_columns
from mlir_smem.triton._depths import Deepening
from mlir_smem.triton._tiles import shrink_tiles
from mlir_smem.triton._usage import Limits

_FURTHER_SPILL = 64
"""A rewrite whose estimate adds more bytes for each thread is a last resort."""
_SPILLS = "registers are likely to spill, so smaller blocks may be faster"
_MAX_STORE_PARTS = 4


def _stores_at_peak(candidate: Candidate, limit: int) -> bool:
    """Whether a smaller tile for TMA to store could be enough."""
    others = [b for b in candidate.peak if not b.purpose.startswith("tile on its way")]
    return others != candidate.peak and sum(b.size for b in others) < limit


class Search:
    def __init__(
        self, compiler: Compiler, ttir: str, stock: Candidate, limits: Limits
    ) -> None:
        """`stock` is what Triton makes of `ttir`, and is too large."""
        self._compiler = compiler
        self._ttir = stock.program.parse(ttir)
        self._stock = replace(
            stock, stages=max(stock.stages, self._ttir.get_loop_stages())
        )
        self._limits = limits
        self._rounding = stock.program.describe_rounding()

    def _fits(self, candidate: Candidate) -> bool:
        return self._limits.admit(candidate.usage)

    def _rounds_alike(self, candidate: Candidate) -> bool:
        return candidate.program.describe_rounding() == self._rounding

    def _shrink(
        self, candidate: Candidate, most_spill: float | None = None
    ) -> Candidate:
        """By default, with the rewrites that cost little. None saves columns."""
        if candidate.columns > self._limits.columns:
            return candidate
        if most_spill is None:
            most_spill = max(candidate.spill, self._stock.spill) + _FURTHER_SPILL
        return shrink_tiles(self._compiler, candidate, self._limits.bytes, most_spill)

    def _split_stores(self, whole: Schedule) -> Iterator[Schedule]:
        last, parts = whole, 2
        while parts <= _MAX_STORE_PARTS and _stores_at_peak(
            last.candidate, self._limits.bytes
        ):
            halved = last.ttir.halve_stores()
            split = halved and replace(whole, ttir=halved).remake()
            if not split or not self._rounds_alike(split.candidate):
                return
            yield split.after(f"TMA stores a block in {parts} parts")
            last, parts = split, parts * 2

    def _list_schedules(self) -> Iterator[Schedule]:
        """The deepest first."""
        for stages in range(self._stock.stages, 0, -1):
            plain: Candidate | None = self._stock
            if stages < self._stock.stages:
                plain = self._compiler.from_ttir(self._ttir, stages)
            if not plain or not self._rounds_alike(plain):
                continue
            start = Schedule(self._compiler, self._ttir, plain)
            for whole in save_columns(start, self._limits.columns):
                if not self._rounds_alike(whole.candidate):
                    whole = start
                yield whole
                if whole.candidate.columns <= self._limits.columns:
                    yield from self._split_stores(whole)
            if plain.bytes_in_flight == 0 and plain.columns <= self._limits.columns:
                return

    def _deepen(self, schedule: Schedule, base: Candidate) -> Candidate:
        """`base` is what the rewrites have made of `schedule`."""
        most_spill = max(base.spill, self._stock.spill) + _FURTHER_SPILL

        def judge(found: Candidate) -> Candidate | None:
            if not self._rounds_alike(found):
                return None
            found = self._shrink(found)
            return found if self._fits(found) and found.spill <= most_spill else None

        deeper = Deepening(
            schedule.compiler, schedule.ttir, base, self._stock.stages, judge
        ).run()
        if deeper is base:
            return self._note_stages(base)
        return deeper.after(
            *self._describe_stages(base.stages), *schedule.candidate.changes
        )

    def _describe_stages(self, stages: int) -> list[str]:
        before = self._stock.stages
        return [f"num_stages goes from {before} to {stages}"] * (stages < before)

    def _note_stages(self, candidate: Candidate) -> Candidate:
        return candidate.after(*self._describe_stages(candidate.stages))

    def run(self) -> Candidate:
        """The best version that fits, or else the smallest."""
        too_large = []
        for schedule in self._list_schedules():
            candidate = self._shrink(schedule.candidate)
            if self._fits(candidate):
                return self._deepen(schedule, candidate)
            too_large.append((self._limits.get_excess(candidate.usage), schedule))

        too_large.sort(key=lambda entry: entry[0])
        spilling = [self._shrink(each.candidate, math.inf) for _, each in too_large[:2]]
        best = min(spilling, key=lambda c: (self._limits.get_excess(c.usage), c.spill))
        if best.spill > self._stock.spill + _FURTHER_SPILL:
            best = replace(best, changes=(*best.changes, _SPILLS))
        return self._note_stages(best)
