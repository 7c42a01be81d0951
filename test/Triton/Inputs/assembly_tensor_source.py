"""Finds the buffers of tensor memory that each line of a TTGIR file uses.

A buffer is known by the line of its `ttng.tmem_alloc`.
"""

import re
from dataclasses import dataclass

from assembly import NotUnderstood

_VALUE = r"%[\w.$-]+(?:#\d+)?"
_OP = rf'( *)(?:((?:{_VALUE}(?::\d+)?(?:, )?)+) = )?"?([\w.]+)"?(.*)'
_VIEW = r"ttg\.memdesc_\w+|ttng\.tmem_subslice|arith\.select"
_ACCESS = r"ttng\.(tmem_(load|store|copy)|tc_gen5_mma(_scaled)?)"
_NO_ACCESS = ("ttng.wait_barrier", "ttg.warp_specialize")


def _name_results(text: str) -> list[str]:
    names = []
    for name, count in re.findall(rf"({_VALUE})(?::(\d+))?", text):
        names += [f"{name}#{i}" for i in range(int(count))] if count else [name]
    return names


def _flatten(value: list) -> set[int]:
    """A value is a list of the buffers, and of the other values, that it may be."""
    reached = [value]
    for each in reached:
        lists = [part for part in each if isinstance(part, list)]
        reached += [part for part in lists if not any(part is r for r in reached)]
    return {part for each in reached for part in each if isinstance(part, int)}


def find_buffers(ttgir: str) -> dict[int, list[set[int]]]:
    """By line, what each operand in tensor memory may be."""
    values, yields_to, captures, uses, others = {}, {}, {}, {}, {}
    for line, text in enumerate(ttgir.splitlines(), start=1):
        if not (match := re.fullmatch(_OP, text)):
            continue
        indent, results, op, rest = match.groups("")
        operands = [values.get(name, []) for name in re.findall(_VALUE, rest)]
        defined = {name: [] for name in _name_results(results)}
        made = list(defined.values())
        if op == "ttng.tmem_alloc":
            made[0].append(line)
            uses |= {line: made[:1]} if operands else {}
        elif re.fullmatch(_VIEW, op):
            made[0] += operands
        elif re.fullmatch(_ACCESS, op):
            uses[line] = operands
        elif op in ("scf.for", "scf.if"):
            yields_to[indent + "  "] = made
            carried = re.findall(rf"({_VALUE}) = ({_VALUE})", rest)[1:]
            for (argument, first), result in zip(carried, made, strict=False):
                result.append(values.get(first, []))
                defined[argument] = result
        elif op == "scf.yield" and indent in yields_to:
            for result, operand in zip(yields_to[indent], operands, strict=False):
                result.append(operand)
        elif re.fullmatch(r"partition\d+", op):
            defined = dict(zip(re.findall(_VALUE, rest), captures, strict=True))
        elif op == "ttg.warp_specialize":
            captures = operands
        elif op not in _NO_ACCESS and "#ttng.tensor_memory" in text:
            others[line] = text
        values.update(defined)
    if others:
        raise NotUnderstood(f"unknown use of tensor memory: {others}")
    return {line: list(filter(None, map(_flatten, v))) for line, v in uses.items()}


@dataclass(frozen=True)
class Partition:
    """A worker of a `ttg.warp_specialize`."""

    fork_line: int
    lines: range
    warps: range


def count_default_warps(ttgir: str) -> int:
    return int(re.search(r'"ttg.num-warps" = (\d+)', ttgir)[1])


def find_partitions(ttgir: str) -> list[Partition]:
    """Triton numbers the warps of the largest partitions first."""
    lines, forks = ttgir.splitlines(), {}
    for line, text in enumerate(lines, start=1):
        if "ttg.warp_specialize(" in text:
            workers = forks[line] = []
        elif match := re.match(r"( *)partition\d+\(.* num_warps\((\d+)\)", text):
            ends = [rest.startswith(match[1] + "}") for rest in lines[line:]]
            workers.append((int(match[2]), range(line, line + ends.index(True) + 1)))
    partitions = []
    for line, workers in forks.items():
        first = count_default_warps(ttgir)
        for count, span in sorted(workers, key=lambda worker: -worker[0]):
            partitions.append(Partition(line, span, range(first, first + count)))
            first += count
    return partitions
