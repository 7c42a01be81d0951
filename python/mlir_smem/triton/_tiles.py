"""Rewrites the tiles at a kernel's peak until it fits."""

from dataclasses import dataclass, field

from mlir_smem._bridge import read_reply
from mlir_smem._core import TileRewrite
from mlir_smem.triton._buffers import Buffer
from mlir_smem.triton._candidates import Candidate, Compiler

_MAX_MEASUREMENTS = 48

_CHANGES = {
    TileRewrite.SINK: "is stored just before its first use",
    TileRewrite.HOIST_LOADS: "is kept in registers",
    TileRewrite.STORE_FOR_EACH_LOAD: "is stored anew for each use",
    TileRewrite.CONVERT: "changes its layout in rounds",
}
"""In the order of preference, where they spill alike."""


@dataclass(frozen=True)
class _Step:
    key: str
    rewrite: TileRewrite
    change: str = field(compare=False)


_WIDEN_ALL = _Step("", TileRewrite.WIDEN_LATE, "tiles are widened after their loads")
"""It costs no registers, and so comes first and is for all tiles at once."""


def _is_tile(buffer: Buffer) -> bool:
    return buffer.purpose.startswith("tile,")


def _get_other_bytes(candidate: Candidate) -> int:
    """Those at the peak that no rewrite can save. A frame's buffers count singly."""
    return sum(b.size for b in candidate.peak if not _is_tile(b) and b.op != "tt.call")


def _list_steps(candidate: Candidate) -> list[_Step]:
    allocations = [b for b in candidate.buffers if b.op == "ttg.local_alloc"]
    tiles = [
        (key, buffer)
        for key, buffer in zip(
            candidate.program.get_tile_keys(), allocations, strict=False
        )
        if buffer.is_live_at_peak and _is_tile(buffer)
    ]
    tiles.sort(key=lambda entry: -entry[1].size)
    steps = (
        _Step(key, rewrite, f"{tile.label} {words}")
        for rewrite, words in _CHANGES.items()
        for key, tile in tiles
    )
    return [_WIDEN_ALL, *dict.fromkeys(steps)]


def _is_progress(before: Candidate, after: Candidate) -> bool:
    """Where two moments need equally much, the first step only moves the peak."""

    def describe_peak(candidate: Candidate) -> set[object]:
        return {(buffer.locations, buffer.size) for buffer in candidate.peak}

    return after.bytes < before.bytes or (
        after.bytes == before.bytes and describe_peak(after) != describe_peak(before)
    )


def _drop_needless(
    compiler: Compiler,
    start: Candidate,
    fitted: Candidate,
    steps: list[_Step],
    limit: int,
) -> tuple[Candidate, list[_Step]]:
    """A later step may have made an earlier one needless."""
    for needless in [step for step in steps[:-1] if step != _WIDEN_ALL]:
        program, rest = start.program, []
        for step in steps:
            if step != needless and (after := program.rewrite(step.key, step.rewrite)):
                program = after
                rest.append(step)
        if program.estimate_spill() <= fitted.spill:
            without = compiler.from_ttgir(program, start.stages)
            if without and without.bytes <= limit:
                fitted, steps = without, rest
    return fitted, steps


def shrink_tiles(
    compiler: Compiler, start: Candidate, limit: int, most_spill: float
) -> Candidate:
    """A version that fits, or else the smallest that was found."""
    best, taken = start, list[_Step]()
    measurements = iter(range(_MAX_MEASUREMENTS))
    while best.bytes > limit >= _get_other_bytes(best):
        options = [
            (spill, step, program)
            for step in _list_steps(best)
            if step not in taken
            and (program := best.program.rewrite(step.key, step.rewrite))
            and (spill := program.estimate_spill()) <= most_spill
        ]
        options.sort(key=lambda option: (option[1] != _WIDEN_ALL, option[0]))
        for (_, step, program), _ in zip(options, measurements, strict=False):
            after = compiler.from_ttgir(program, start.stages)
            if after and _is_progress(best, after):
                best = after
                taken.append(step)
                break
        else:
            break
    if not taken:
        return start
    if best.bytes <= limit:
        best, taken = _drop_needless(compiler, start, best, taken, limit)
    read_reply(start.program.check_same_but_for_tiles(best.program))
    return best.after(*start.changes, *(step.change for step in taken))
