"""Finds the buffers that each line of a TTGIR file reads and writes.

A buffer is known by the line of the op that owns it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from assembly import Kind, NotUnderstood

_VALUE = r"%[\w.$-]+(?:#\d+)?"
_LOCATION = r" loc\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"

_USES = {
    "ttg.local_load": Kind.READ,
    "ttg.local_store": Kind.WRITE,
    "ttng.warp_group_dot": Kind.READ,
    "ttng.async_tma_copy_local_to_global": Kind.READ,
    "ttng.async_tma_copy_global_to_local": Kind.WRITE,
    "ttng.init_barrier": Kind.WRITE,
    "ttng.barrier_expect": Kind.WRITE,
    "ttng.inval_barrier": Kind.WRITE,
}
"""What an op does to the buffers among its operands."""

_NO_USE = ("ttg.local_dealloc", "ttng.wait_barrier", "ttng.warp_group_dot_wait")
_SPECIALIZATION = ("tt.func", "ttg.warp_specialize", "tt.return")


@dataclass(frozen=True)
class Use:
    line: int
    kind: Kind
    buffer: int


def strip_locations(ttgir: str) -> str:
    """When Triton compiles the result, each op's location is its own line."""
    return re.sub(_LOCATION, "", re.sub(r"(?m)^#loc.*\n", "", ttgir))


class _Value:
    """A value stands for its own buffer, and for those of the values it may be."""

    def __init__(self, *sources: "_Value", buffer: int | None = None) -> None:
        self.sources = list(sources)
        self.buffer = buffer

    def find_buffers(self) -> set[int]:
        reached = [self]
        for value in reached:
            reached += [s for s in value.sources if s not in reached]
        return {value.buffer for value in reached if value.buffer}


def _split(text: str) -> tuple[list[str], str, str] | None:
    """The results, the name and the rest of the op on a line."""
    match = re.match(rf'\s*(?:({_VALUE})(?::(\d+))? = )?"?(\w+\.[\w.]+)"?(.*)', text)
    if not match:
        return None
    name, count, op, rest = match.groups()
    results = [f"{name}#{i}" for i in range(int(count))] if count else [name]
    return results if name else [], op, rest


def _follow_memdescs(ttgir: str) -> Iterator[tuple[int, Kind, list[_Value]]]:
    """A loop's values are complete only once this has run to the end."""
    values: dict[str, _Value] = {}
    yields_to: dict[int, list[_Value]] = {}  # By the indentation of the yield.
    for line, text in enumerate(ttgir.splitlines(), start=1):
        results, op, rest = _split(text) or ([], "", "")
        indent = len(text) - len(text.lstrip())
        operands = [values.get(name, _Value()) for name in re.findall(_VALUE, rest)]
        defined = [_Value() for _ in results]
        if "!ttg.memdesc" not in text:
            pass
        elif op == "ttg.local_alloc":
            defined = [_Value(buffer=line)]
            if operands:
                yield line, Kind.WRITE, defined
        elif op.startswith("ttg.memdesc_") or op == "arith.select":
            defined = [_Value(*operands)]
        elif op in ("scf.for", "scf.if"):
            yields_to[indent + 2] = defined
            carried = re.findall(rf"({_VALUE}) = ({_VALUE})", rest)[1:]
            for (argument, first), result in zip(carried, defined, strict=False):
                result.sources.append(values.get(first, _Value()))
                values[argument] = result
        elif op == "scf.yield":
            for result, operand in zip(yields_to[indent], operands, strict=True):
                result.sources.append(operand)
        elif op in _USES:
            yield line, _USES[op], operands
        elif op not in _NO_USE:
            raise NotUnderstood(f"unknown use of a buffer on line {line}: {text}")
        values.update(zip(results, defined, strict=True))


def find_uses(ttgir: str, owners: dict[int, str]) -> set[Use]:
    """`owners` has the name of the op that owns each buffer."""
    uses = set()
    for line, kind, operands in list(_follow_memdescs(ttgir)):
        buffers = _Value(*operands).find_buffers()
        if not buffers or not buffers <= owners.keys():
            raise NotUnderstood(f"line {line} uses no known buffer")
        uses |= {Use(line, kind, buffer) for buffer in buffers}

    # An op reads and writes its own scratch. The code that passes work to the warps
    # of a partition is spread over several lines.
    spread = [
        line
        for line, text in enumerate(ttgir.splitlines(), start=1)
        if (parts := _split(text)) and parts[1] in _SPECIALIZATION
    ]
    for buffer, op in owners.items():
        if op != "ttg.local_alloc":
            for line in spread if op in _SPECIALIZATION else [buffer]:
                uses |= {Use(line, Kind.READ, buffer), Use(line, Kind.WRITE, buffer)}
    return uses
