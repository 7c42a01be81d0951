"""Finds the cells of tensor memory that an instruction reads and writes.

A cell is one column of 16 lanes, and a set of cells is the bits of an integer.
"""

import re
from dataclasses import dataclass

from assembly import NotUnderstood
from assembly_tensor_paths import BASE, Step

COLUMNS = 4096
"""More than the hardware has, as Triton's own plan may ask for more."""

_MOVE = (
    r"tcgen05\.(ld|st)\.sync\.aligned\.(16|32)x(\d+)b(x2)?\.x(\d+)(\.\w+::16b)?\.b32"
)
_MMA = r"tcgen05\.mma\.cta_group::1\.kind::\w+(\.block_scale(\.[\w:]+)?)?"
_COPY = (
    r"tcgen05\.cp\.cta_group::1(?:\.warpx[\w:]+)?\.(?:32|64|128)x(\d+)b(\.warpx\S+)?"
)
_NO_ACCESS = r"tcgen05\.(alloc|dealloc|relinquish|wait|fence|commit\.cta_group::1)"


@dataclass(frozen=True)
class Access:
    line: int
    buffer: int
    queue: str
    """What ends it: "ld", "st" or "mbarrier"."""
    cells: int
    reads: bool
    writes: bool
    has_legal_lanes: bool


def select_columns(count: int) -> int:
    return sum((1 << count) - 1 << row * COLUMNS for row in range(8))


def find_corner(cells: int) -> int:
    return (cells & -cells).bit_length() - 1


def _locate(step: Step, operand: int, at: int) -> tuple[int, int]:
    """The lane and the column of an address."""
    value = step.operands[operand]
    if value is None or abs(value[at] - BASE) >= 1 << 24:
        raise NotUnderstood(f"unknown address: {step.statement}")
    lane, column = divmod(value[at] - BASE, 1 << 16)
    if lane < 0 or lane % 16 or column >= COLUMNS // 2:
        raise NotUnderstood(f"lane {lane} and column {column}: {step.statement}")
    return lane, column


def _cover(lanes: range, column: int, width: int) -> int:
    return sum((1 << width) - 1 << lane // 16 * COLUMNS + column for lane in lanes)


def _decode_move(step: Step, match: re.Match) -> list[tuple]:
    """A warp reaches only the 32 lanes of its place among four."""
    queue, height, bits, is_split, count, is_packed = match.groups()
    width = int(bits) // 32 * int(count) * (2 if is_packed else 1)
    address = 1 if queue == "ld" else 0
    starts = [0, step.operands[address + 1][0]] if is_split else [0]
    cells, is_legal = 0, True
    for warp, at in step.active.items():
        lane, column = _locate(step, address, at)
        is_legal &= lane // 32 == (lane + int(height) - 1) // 32 == warp % 4
        for start in starts:
            cells |= _cover(range(lane, lane + int(height), 16), column + start, width)
    return [(queue, cells, queue == "ld", queue == "st", is_legal)]


def _decode_tile(step: Step, operand: int, rows: int, width: int) -> tuple[int, bool]:
    """A tile of 64 rows takes the lower or the upper 16 of every 32 lanes."""
    lane, column = _locate(step, operand, min(step.active.values()))
    stride = 16 if rows == 128 else 32
    return _cover(range(lane, lane + 128, stride), column, width), lane < stride


def _decode_mma(step: Step, is_scaled: bool) -> list[tuple]:
    """In the order of the TTGIR op: A, if it is in tensor memory, D and the scales."""
    descriptor, accumulates = step.operands[3], step.operands[-1]
    if None in (descriptor, accumulates) or len(step.operands) != 5 + 2 * is_scaled:
        raise NotUnderstood(f"unknown operands: {step.statement}")
    rows, columns = (descriptor[0] >> 24 & 31) * 16, (descriptor[0] >> 17 & 63) * 8
    if rows not in (64, 128):
        raise NotUnderstood(f"an mma of {rows} rows: {step.statement}")
    # One instruction takes 32 bytes of each row of A.
    tiles = [(1, rows, 8)] if "[" in step.statement.operands[1] else []
    tiles += [(0, rows, columns)]
    tiles += [(4, 128, 4), (5, 128, -(-columns // 32))] if is_scaled else []
    decoded = []
    for tile in tiles:
        cells, is_legal = _decode_tile(step, *tile)
        is_d = tile[0] == 0
        reads = not is_d or bool(accumulates[0])
        decoded.append(("mbarrier", cells, reads, is_d, is_legal))
    return decoded


def _decode(step: Step) -> list[tuple]:
    opcode = step.statement.opcode
    if match := re.fullmatch(_MOVE, opcode):
        return _decode_move(step, match)
    if match := re.fullmatch(_MMA, opcode):
        return _decode_mma(step, bool(match[1]))
    if match := re.fullmatch(_COPY, opcode):
        cells, is_legal = _decode_tile(step, 0, 128, int(match[1]) // 32)
        return [("mbarrier", cells, False, True, is_legal)]
    if opcode.startswith("tcgen05") and not re.match(_NO_ACCESS, opcode):
        raise NotUnderstood(f"unknown instruction: {opcode}")
    return []


def find_accesses(step: Step, buffers: dict[int, list[set[int]]]) -> list[Access]:
    """`buffers` is from `find_buffers`, and only gives each access its buffer."""
    if not step.active or not (decoded := _decode(step)):
        return []
    line = step.statement.line
    operands = buffers.get(line, [])
    if [len(choices) for choices in operands] != [1] * len(decoded):
        raise NotUnderstood(f"no single buffer accounts for {step.statement}")
    return [
        Access(line, buffer, *rest)
        for (buffer,), rest in zip(operands, decoded, strict=True)
    ]
