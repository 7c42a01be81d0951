"""Reads PTX into statements, and evaluates its integer arithmetic.

A value has one integer for each warp of a group: that of the warp's first thread.
"""

import operator
import re
from dataclasses import dataclass, field

from assembly import NotUnderstood

Value = tuple[int, ...]


@dataclass(eq=False)
class Statement:
    opcode: str
    """Or "label", whose operand is its name."""
    operands: list[str]
    line: int
    guard: str = ""
    is_negated: bool = False
    successors: list["Statement"] = field(default_factory=list, repr=False)
    """The targets of a branch come first."""

    @property
    def name(self) -> str:
        return self.opcode.partition(".")[0]

    @property
    def results(self) -> list[str]:
        first = self.operands[0] if self.operands else ""
        reads_first = self.name in ("bar", "barrier", "brx", "nanosleep")
        return [] if reads_first or "[" in first else find_registers(first)


def find_registers(*operands: str) -> list[str]:
    return re.findall(r"%[a-z]+\d+", " ".join(operands))


def _split_statements(ptx: str) -> list[Statement]:
    ptx = re.sub(r"//.*", "", ptx.partition(".section")[0])
    if len(re.findall(r"\.entry\b", ptx)) != 1:
        raise NotUnderstood("there must be one kernel")
    body = ptx[ptx.index("{", ptx.index(".entry")) :]
    body = re.sub(r"(?m)^\s*\.loc\s+\d+\s+(\d+).*", r"loc \1;", body)
    body = re.sub(r"(?m)^\s*\.file.*", "", body)
    body = re.sub(r"(?m)(?:^|(?<=[;{]))\s*([\w$]+)\s*:(?!:)", r";label \1;", body)
    code, line = [], 0
    for text in body.split(";"):
        match = re.match(r"[\s{}]*(?:@(!?)(\S+)\s+)?([\w.:]+)(.*)", text, re.DOTALL)
        if not match:
            continue
        negation, guard, opcode, rest = match.groups("")
        operands = re.findall(r"\{[^}]*\}|\[[^]]*\]|[^,]+", "".join(rest.split()))
        if opcode == "loc":
            line = int(operands[0])
        else:
            code.append(Statement(opcode, operands, line, guard, bool(negation)))
    return code


def read_statements(ptx: str) -> list[Statement]:
    """The first is the entry."""
    code = _split_statements(ptx)
    labels: dict[str, list[int]] = {}
    for at, statement in enumerate(code):
        if statement.opcode == "label":
            labels.setdefault(statement.operands[0], []).append(at)

    def find(name: str, near: int) -> int:
        # Each piece of inline assembly has its own copy of a label.
        return min(labels[name], key=lambda at: abs(at - near))

    for at, statement in enumerate(code):
        targets = statement.operands if statement.name == "bra" else []
        if statement.name == "brx":
            targets = code[find(statement.operands[1], at) + 1].operands
        statement.successors = [code[find(name, at)] for name in targets]
        if statement.guard or statement.name not in ("bra", "brx", "ret", "trap"):
            statement.successors += code[at + 1 : at + 2]
    return code


def _divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_COMPARISONS = {n: getattr(operator, n) for n in ("eq", "ne", "lt", "le", "gt", "ge")}
_ARITHMETIC = {
    r"mov|cvta(\.to)?\.shared|cvt\.[su]\d+": lambda a: a,
    r"add": operator.add,
    r"sub": operator.sub,
    r"neg": operator.neg,
    r"mul\.(lo|wide)": operator.mul,
    r"mad\.(lo|wide)": lambda a, b, c: a * b + c,
    r"div": _divide,
    r"rem": lambda a, b: a - b * _divide(a, b),
    r"min": min,
    r"max": max,
    r"and": operator.and_,
    r"or": operator.or_,
    r"xor": operator.xor,
    r"not": operator.invert,
    r"shl": lambda a, b: a << min(b, 64),
    r"shr": operator.rshift,
    r"selp": lambda a, b, which: a if which else b,
    **{rf"setp\.{name}": function for name, function in _COMPARISONS.items()},
}


def _extract(a: int, start: int, length: int, is_signed: bool) -> int:
    a = a >> start & (1 << length) - 1
    return a - (a >> length - 1 << length) if is_signed else a


def find_function(statement: Statement):
    """From a thread's operands to its one result, or None if that is not modelled."""
    match = re.fullmatch(r"(.+)\.(?:([bsu])(\d+)|pred)", statement.opcode)
    if not match or len(statement.results) != 1 or "{" in "".join(statement.operands):
        return None
    head, is_signed, bits = match[1], match[2] == "s", int(match[3] or 1)
    if head == "shfl.sync.idx" and statement.operands[2] == "0":
        return lambda a, *_: a
    if head == "bfe":
        return lambda *operands: _extract(*operands, is_signed) % (1 << bits)
    result_bits = bits * 2 if head.endswith("wide") else bits
    if head.startswith("cvt."):
        result_bits = int(re.search(r"\d*$", head)[0] or bits)
    for pattern, function in _ARITHMETIC.items():
        if re.fullmatch(pattern, head):
            return lambda *operands, function=function: (
                function(*(_extract(a, 0, bits, is_signed) for a in operands))
                % (1 << result_bits)
            )
    return None


def split_range(statement: Statement, values: range) -> list[tuple[int, range]] | None:
    """If this compares a signed register with a constant: each possible result, with
    the values of the register that give it."""
    match = re.fullmatch(r"setp\.(\w\w)\.s32|setp\.(eq|ne)\.b32", statement.opcode)
    if not match or not re.fullmatch(r"-?\d+", statement.operands[2]):
        return None
    compare, bound = _COMPARISONS[match[1] or match[2]], int(statement.operands[2])
    parts: list[tuple[int, range]] = []
    for start, stop in (
        (values.start, bound),
        (bound, bound + 1),
        (bound + 1, values.stop),
    ):
        if part := range(max(start, values.start), min(stop, values.stop)):
            result = int(compare(part.start, bound))
            if parts and parts[-1][0] == result:
                part = range(parts.pop()[1].start, part.stop)
            parts.append((result, part))
    return parts
