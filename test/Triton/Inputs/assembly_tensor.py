"""Checks a plan of tensor memory in the final PTX: `check_tensor_memory(subject)`.

It shares nothing with the planner. Addresses, widths, waits and barriers come from the
PTX; the TTGIR only says which buffer an instruction means. Triton's own code is taken
to be right, so its hazards are excused between buffers that lie as it placed them.

It refuses two blocks that work as one, an operand that may be one of several buffers,
and a new overlap with a buffer that a worker of a `warp_specialize` uses.
"""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field

from assembly import NotUnderstood
from assembly_tensor_cells import (
    COLUMNS,
    Access,
    find_accesses,
    find_corner,
    select_columns,
)
from assembly_tensor_hazards import Failure, find_lost_contents, find_unordered
from assembly_tensor_paths import Program, unfold
from assembly_tensor_ptx import read_statements
from assembly_tensor_source import count_default_warps, find_buffers, find_partitions
from assembly_tensor_stock import compile_reference

_SIZES = (32, 64, 128, 256, 512)
_ACCESS = r"tcgen05\.(ld|st|mma|cp|shift)"


@dataclass
class Reading:
    """What one PTX does with tensor memory."""

    columns: int
    cells: dict[int, dict[int, int]] = field(default_factory=dict)
    """By buffer and line."""
    of_workers: set[int] = field(default_factory=set)
    faults: set[Failure] = field(default_factory=set)
    hazards: set[Failure] = field(default_factory=set)
    """These are faults unless Triton's own code has them too."""

    def add(self, accesses: list[Access]) -> None:
        """Those of one instruction."""
        for access in accesses:
            by_line = self.cells.setdefault(access.buffer, defaultdict(int))
            by_line[access.line] |= access.cells
            is_outside = access.cells & ~select_columns(self.columns)
            if is_outside or not access.has_legal_lanes:
                self.faults.add(Failure("bounds", (access.line,), (access.buffer,)))
        if len(accesses) > 1 and accesses[1].writes:
            a, d = accesses[:2]
            if find_corner(a.cells) // COLUMNS != find_corner(d.cells) // COLUMNS:
                self.faults.add(Failure("half", (a.line,), (a.buffer, d.buffer)))

    def find_extent(self, buffer: int) -> int:
        extent = 0
        for cells in self.cells[buffer].values():
            extent |= cells
        return extent

    def find_shape(self, buffer: int) -> dict[int, int]:
        corner = find_corner(self.find_extent(buffer))
        return {line: cells >> corner for line, cells in self.cells[buffer].items()}


def _require_all_met(program: Program, met: set, ttgir: str, buffers: dict) -> None:
    statements = {s for s in program.steps if re.match(_ACCESS, s.opcode)}
    if unmet := statements - met:
        raise NotUnderstood(f"no path leads to {unmet.pop()}")
    # LLVM may merge the ends of two branches, and keep the line of one. That is taken
    # to be harmless only if a like op remains, as when it drops a part of a pipeline.
    texts = ["", *ttgir.splitlines()]
    ops = {n: (re.search(r"ttng\.\w+", texts[n])[0], buffers[n]) for n in buffers}
    remaining = [ops[line] for line in ops.keys() & {s.line for s in statements}]
    if lost := [line for line, op in ops.items() if op not in remaining]:
        raise NotUnderstood(f"no instruction accounts for the lines {lost}")


def read(ptx: str, ttgir: str) -> Reading:
    code = read_statements(ptx)
    buffers, partitions = find_buffers(ttgir), find_partitions(ttgir)
    program = Program(code, {partition.fork_line for partition in partitions})
    taken, freed = (
        [int(s.operands[1]) for s in code if s.opcode.startswith(f"tcgen05.{name}")]
        for name in ("alloc", "dealloc")
    )
    reading = Reading(taken[0])
    if len(taken) > 1 or taken[0] not in _SIZES or set(freed) != set(taken):
        reading.faults.add(Failure("size"))

    warps = count_default_warps(ttgir)
    steps = unfold(program, range(warps))
    accesses = {step: find_accesses(step, buffers) for step in steps}
    for found in {tuple(found) for found in accesses.values()}:
        reading.add(found)
    reading.hazards = find_lost_contents(steps, accesses)
    reading.hazards |= find_unordered(steps, accesses, warps)

    met = {step.statement for step in steps}
    program.pass_captures(steps)
    for partition in partitions:
        if any(line in partition.lines for line in buffers):
            for step in unfold(program, partition.warps):
                if step.statement and step.statement.line in partition.lines:
                    met.add(step.statement)
                    reading.add(found := find_accesses(step, buffers))
                    reading.of_workers |= {access.buffer for access in found}
    _require_all_met(program, met, ttgir, buffers)
    return reading


@dataclass
class Report:
    columns: int
    failures: list[Failure] = field(default_factory=list)
    overlaps: set[tuple[int, int]] = field(default_factory=set)
    """The buffers that share cells in a way that they do not in Triton's plan."""
    excused: set[Failure] = field(default_factory=set)


def compare(stock: Reading, ours: Reading) -> Report:
    if stock.cells.keys() != ours.cells.keys():
        raise NotUnderstood("the two use different buffers")
    extents = {buffer: ours.find_extent(buffer) for buffer in ours.cells}
    moves = {
        buffer: find_corner(extent) - find_corner(stock.find_extent(buffer))
        for buffer, extent in extents.items()
    }
    report = Report(ours.columns)
    for a, b in itertools.combinations(sorted(extents), 2):
        if extents[a] & extents[b] and moves[a] != moves[b]:
            report.overlaps.add((a, b))
            if ours.of_workers & {a, b}:
                raise NotUnderstood(f"a worker uses one of the buffers {a} and {b}")
    report.excused = {
        hazard
        for hazard in ours.hazards & stock.hazards
        if tuple(sorted(hazard.buffers)) not in report.overlaps
    }
    misshapen = {
        Failure("layout", (), (buffer,))
        for buffer in extents
        if ours.find_shape(buffer) != stock.find_shape(buffer)
    }
    report.failures = sorted(ours.faults | misshapen | ours.hazards - report.excused)
    return report


def check_tensor_memory(subject, ptx: str | None = None) -> Report:
    """Of our plan for a `Subject`, or of another `ptx` from its file. The plan is safe
    if there are no `failures`, whose lines are those of `subject.path`."""
    if ptx is None:
        ptx = subject.compile_assembly(objective="bytes").asm["ptx"]
    if "ttng.tmem_alloc" not in subject.ttgir and "tcgen05" not in ptx:
        return Report(columns=0)
    stock = read(compile_reference(subject), subject.ttgir)
    return compare(stock, read(ptx, subject.ttgir))
