"""Searches for the version of an oversized kernel that fits with the least loss.

docs/triton.md has the levers and the order of preference.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

from mlir_smem._core import TritonProgram
from mlir_smem.triton._candidates import Candidate, Compiler
from mlir_smem.triton._depths import Deepening
from mlir_smem.triton._tiles import shrink_tiles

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
        self, compiler: Compiler, ttir: str, stock: Candidate, limit: int
    ) -> None:
        """`stock` is what Triton makes of `ttir`, and is too large."""
        self._compiler = compiler
        self._ttir = stock.program.parse(ttir)
        self._stock = replace(
            stock, stages=max(stock.stages, self._ttir.get_loop_stages())
        )
        self._limit = limit
        self._rounding = stock.program.describe_rounding()

    def _fits(self, candidate: Candidate) -> bool:
        return candidate.bytes <= self._limit

    def _rounds_alike(self, candidate: Candidate) -> bool:
        return candidate.program.describe_rounding() == self._rounding

    def _shrink(self, candidate: Candidate) -> Candidate:
        """With the rewrites that cost little."""
        most = max(candidate.spill, self._stock.spill) + _FURTHER_SPILL
        return shrink_tiles(self._compiler, candidate, self._limit, most)

    def _list_schedules(self) -> Iterator[tuple[TritonProgram, Candidate]]:
        """One depth for all loads, the deepest first. Each comes with its TTIR."""
        for stages in range(self._stock.stages, 0, -1):
            whole: Candidate | None = self._stock
            if stages < self._stock.stages:
                whole = self._compiler.from_ttir(self._ttir, stages)
            if not whole or not self._rounds_alike(whole):
                continue
            yield self._ttir, whole
            ttir, last, parts = self._ttir, whole, 2
            while parts <= _MAX_STORE_PARTS and _stores_at_peak(last, self._limit):
                halved = ttir.halve_stores()
                split = halved and self._compiler.from_ttir(halved, stages)
                if not halved or not split or not self._rounds_alike(split):
                    break
                yield halved, split.after(f"TMA stores a block in {parts} parts")
                ttir, last, parts = halved, split, parts * 2
            if whole.bytes_in_flight == 0:
                return

    def _deepen(
        self, ttir: TritonProgram, base: Candidate, changes: tuple[str, ...]
    ) -> Candidate:
        """`changes` are those of `ttir`."""
        most_spill = max(base.spill, self._stock.spill) + _FURTHER_SPILL

        def judge(found: Candidate) -> Candidate | None:
            if not self._rounds_alike(found):
                return None
            found = self._shrink(found)
            return found if self._fits(found) and found.spill <= most_spill else None

        deeper = Deepening(self._compiler, ttir, base, self._stock.stages, judge).run()
        if deeper is base:
            return self._note_stages(base)
        return deeper.after(*self._describe_stages(base.stages), *changes)

    def _describe_stages(self, stages: int) -> list[str]:
        before = self._stock.stages
        return [f"num_stages goes from {before} to {stages}"] * (stages < before)

    def _note_stages(self, candidate: Candidate) -> Candidate:
        return candidate.after(*self._describe_stages(candidate.stages))

    def run(self) -> Candidate:
        """The best version that fits, or else the smallest."""
        too_large = []
        for ttir, schedule in self._list_schedules():
            candidate = self._shrink(schedule)
            if self._fits(candidate):
                return self._deepen(ttir, candidate, schedule.changes)
            too_large.append((candidate.bytes, schedule))

        too_large.sort(key=lambda entry: entry[0])
        spilling = [
            shrink_tiles(self._compiler, schedule, self._limit, math.inf)
            for _, schedule in too_large[:2]
        ]
        best = min(spilling, key=lambda c: (max(c.bytes, self._limit), c.spill))
        if best.spill > self._stock.spill + _FURTHER_SPILL:
            best = replace(best, changes=(*best.changes, _SPILLS))
        return self._note_stages(best)
