"""Checks that the assembly orders the accesses to bytes that change hands.

It shares nothing with the planner but the table of offsets. It takes every path to be
possible, and every access to cover its whole buffer. It does not look at accesses from
different partitions of a `warp_specialize`, as no path joins them, and it lets a wait
for any mbarrier end a TMA load.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from assembly import Instruction, Kind, NotUnderstood
from assembly_source import Use, find_uses

from mlir_smem.triton import Buffer


@dataclass(frozen=True)
class Access:
    use: Use
    queue: str
    is_async_proxy: bool
    is_certain: bool
    """The instruction has the line of this use, and is not merely near it."""


@dataclass(frozen=True)
class _Past:
    """An access, and what has followed it on some path."""

    access: Access
    is_complete: bool
    has_barrier: bool = False
    has_fence: bool = False


@dataclass(frozen=True, order=True)
class Failure:
    missing: str
    """Either "barrier" or "fence"."""
    earlier_line: int
    later_line: int


@dataclass
class Report:
    hand_overs: set[tuple[int, int]] = field(default_factory=set)
    """The buffer that gives up bytes, and the one that takes them."""
    to_async_proxy: set[tuple[int, int]] = field(default_factory=set)
    """Those among them that need a fence."""
    failures: set[Failure] = field(default_factory=set)
    certain_failures: set[Failure] = field(default_factory=set)
    """Those among them that rest on no guess of an instruction's op."""


def _find_barrier_lines(
    start: Instruction,
    neighbours: Callable[[Instruction], list[Instruction]],
    at_end: float,
) -> set[float]:
    """The lines of the first barriers in one direction."""
    lines, seen, stack = set(), {start}, [start]
    while stack:
        instruction = stack.pop()
        if instruction.kind is Kind.BARRIER and instruction.line:
            lines.add(instruction.line)
        elif found := neighbours(instruction):
            stack += set(found) - seen
            seen.update(found)
        else:
            lines.add(at_end)
    return lines


def _attribute(
    code: list[Instruction], uses: set[Use]
) -> dict[Instruction, list[Access]]:
    """What each instruction may do.

    Its line is not enough: LLVM drops the line of an access that it moves, and merges
    the accesses of two ops into one instruction. But it moves none across a barrier,
    and a barrier has the line of the op that it precedes. So an instruction also stands
    for each use of its kind between the lines of the barriers around it.
    """
    predecessors = defaultdict(list)
    for instruction in code:
        for successor in instruction.successors:
            predecessors[successor].append(instruction)

    accesses = {}
    for instruction in (i for i in code if i.is_access):
        before = _find_barrier_lines(instruction, predecessors.__getitem__, 0)
        after = _find_barrier_lines(instruction, lambda i: i.successors, math.inf)
        # The edge back to the top of a loop leads to lines on the wrong side.
        first = max((line for line in before if line <= max(after)), default=math.inf)
        end = min((line for line in after if line > first), default=first + 1)
        own = instruction.line
        accesses[instruction] = [
            Access(use, instruction.queue, instruction.is_async_proxy, use.line == own)
            for use in uses
            if use.kind is instruction.kind
            and (use.line == own or first <= use.line < end)
        ]
        if not accesses[instruction]:
            raise NotUnderstood(f"no op accounts for {instruction}")
    return accesses


def _require_all_met(uses: set[Use], met: set[Use], buffers: dict[int, Buffer]) -> None:
    """A use with no instruction would pass unchecked. The uses of a scratch buffer are
    only those that it may have, so one of them will do."""
    used = {use.buffer for use in met}
    for use in uses - met:
        if buffers[use.buffer].op == "ttg.local_alloc" or use.buffer not in used:
            raise NotUnderstood(f"no instruction accounts for {use}")


def _advance(past: _Past, instruction: Instruction) -> _Past:
    if instruction.kind is Kind.WAIT and instruction.queue == past.access.queue:
        return replace(past, is_complete=True)
    # A barrier does nothing for an access that is still in flight.
    if instruction.kind is Kind.BARRIER and past.is_complete:
        return replace(past, has_barrier=True)
    if instruction.kind is Kind.FENCE:
        return replace(past, has_fence=True)
    return past


def _find_pasts(
    accesses: dict[Instruction, list[Access]],
) -> dict[Instruction, set[_Past]]:
    """For each instruction, all that may have come before it."""
    pasts = defaultdict(set)
    work = [
        (instruction, _Past(access, is_complete=not access.queue))
        for instruction, found in accesses.items()
        for access in found
    ]
    while work:
        instruction, past = work.pop()
        for successor in instruction.successors:
            if past not in pasts[successor]:
                pasts[successor].add(past)
                work.append((successor, _advance(past, successor)))
    return pasts


def _overlap_anew(a: Buffer, b: Buffer) -> bool:
    """Triton orders the accesses of two buffers only as it placed them itself."""
    overlap = a.offset < b.offset + b.size and b.offset < a.offset + a.size
    return overlap and a.offset - a.triton_offset != b.offset - b.triton_offset


def _judge(past: _Past, later: Access, report: Report) -> None:
    earlier = past.access
    hand_over = (earlier.use.buffer, later.use.buffer)
    report.hand_overs.add(hand_over)
    missing = [] if past.has_barrier else ["barrier"]
    if later.is_async_proxy and not earlier.is_async_proxy:
        report.to_async_proxy.add(hand_over)
        missing += [] if past.has_fence else ["fence"]
    failures = {Failure(what, earlier.use.line, later.use.line) for what in missing}
    report.failures |= failures
    if earlier.is_certain and later.is_certain:
        report.certain_failures |= failures


def check(code: list[Instruction], ttgir: str, buffers: Iterable[Buffer]) -> Report:
    """The locations in `code` and `buffers` must be lines of `ttgir`."""
    by_line: dict[int, Buffer] = {}
    for buffer in buffers:
        if by_line.setdefault(buffer.locations[0].line, buffer) is not buffer:
            raise NotUnderstood(f"another buffer has the line of {buffer}")
    uses = find_uses(ttgir, {line: buffer.op for line, buffer in by_line.items()})
    accesses = _attribute(code, uses)
    met = {access.use for found in accesses.values() for access in found}
    _require_all_met(uses, met, by_line)
    pasts = _find_pasts(accesses)

    report = Report()
    for instruction, found in accesses.items():
        for later in found:
            for past in pasts[instruction]:
                a, b = past.access.use, later.use
                if Kind.WRITE in (a.kind, b.kind) and _overlap_anew(
                    by_line[a.buffer], by_line[b.buffer]
                ):
                    _judge(past, later, report)
    return report
