"""Prints the ops of one function, and the scalar values that they need."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .program import Program
from .values import ARGUMENT, BLOCKS, WARPGROUP, Condition, Number, Pattern, Ref, Type

WORKGROUP = "#gpu.address_space<workgroup>"
INPUT_BYTES = 8192
INPUT = f"memref<{INPUT_BYTES}xi8>"
OUTPUT = f"memref<{BLOCKS * WARPGROUP}xi32>"
PARAMETERS = {"%in": INPUT, "%out": OUTPUT, "%n": "index"}
# With no operand and no attribute, MLIR would parse the next result as an operand.
COMMIT = "nvgpu.device_async_create_group {no_operands}"


def spell(type: Type, space: str) -> str:
    parts = [f"{type.count}x{type.element}"]
    if not type.is_plain:
        stride, offset = ("?" if n is None else n for n in (type.stride, type.offset))
        parts.append(f"strided<[{stride}], offset: {offset}>")
    return f"memref<{', '.join([*parts, space])}>"


@dataclass
class Prologue:
    """The pure values at the start of a function or of a concurrent region."""

    indent: str
    names: dict[str, str] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)


class Printer:
    def __init__(self, program: Program, team: int, depth: int) -> None:
        self.space = "3" if program.numeric_space else WORKGROUP
        self.rows = program.rows
        self.threads = program.threads
        self.is_amd = program.target == "gfx942"
        self.barrier = "amdgpu.lds_barrier" if self.is_amd else "gpu.barrier"
        self.team = team
        self.indent = "  " * depth
        self.entry = self.prologue = Prologue(self.indent)
        # Before the gpu.launch, if this is the body of one.
        self.host = Prologue(self.indent[2:])
        self.chunks: list[list[str]] = [self.entry.lines, []]
        self.counter = itertools.count()
        self.refs: dict[Ref, str] = {}
        self.step: str | None = None
        # The argument of the concurrent region that is being printed.
        self.lane: str | None = None

    def lines(self) -> list[str]:
        return [line for chunk in self.chunks for line in chunk]

    def fresh(self, stem: str = "%v") -> str:
        return f"{stem}{next(self.counter)}"

    def line(self, text: str) -> None:
        self.chunks[-1].append(self.indent + text)

    def label(self, text: str) -> None:
        self.chunks[-1].append(self.indent[2:] + text + ":")

    def value(self, op: str) -> str:
        name = self.fresh()
        self.line(f"{name} = {op}")
        return name

    @contextmanager
    def region(self, head: str, tail: str | None = "}") -> Iterator[None]:
        self.line(head + " {")
        self.indent += "  "
        yield
        self.indent = self.indent[2:]
        if tail:
            self.line(tail)

    @contextmanager
    def stepping(self, step: str) -> Iterator[None]:
        outer, self.step = self.step, step
        yield
        self.step = outer

    @contextmanager
    def group(self, size: int) -> Iterator[None]:
        """The inside of a concurrent region."""
        outer = self.team, self.lane, self.prologue
        self.team, self.lane = size, self.fresh("%lane")
        self.label(f"^bb0({self.lane}: index)")
        self.prologue = Prologue(self.indent)
        self.chunks += [self.prologue.lines, []]
        yield
        self.team, self.lane, self.prologue = outer

    def groups(self) -> Iterator[int]:
        """Prints a concurrent op, and yields the number of each half in its region."""
        size = self.threads // 2
        for number, head in enumerate((f"smem.concurrent {[size, size]}", "},")):
            with self.region(head, None), self.group(size):
                yield number
        self.line("}")

    @contextmanager
    def half(self) -> Iterator[None]:
        """The inside of a branch that one half of the block takes."""
        outer, self.team = self.team, self.threads // 2
        yield
        self.team = outer

    def hoist(self, op: str, name: str = "", to: Prologue | None = None) -> str:
        prologue = to or self.prologue
        if op not in prologue.names:
            prologue.names[op] = name or self.fresh()
            prologue.lines.append(f"{prologue.indent}{prologue.names[op]} = {op}")
        return prologue.names[op]

    def constant(self, number: int, type: str = "index") -> str:
        name = f"%c{number}" + ("" if type == "index" else f"_{type}")
        return self.hoist(f"arith.constant {number} : {type}", name, self.entry)

    def index(self, value: str | int) -> str:
        return self.constant(value) if isinstance(value, int) else value

    def arith(self, op: str, left: str | int, right: str | int) -> str:
        """The text of an op on indices."""
        return f"arith.{op} {self.index(left)}, {self.index(right)} : index"

    def thread(self) -> str:
        x = self.hoist("gpu.thread_id x", "%x", self.entry)
        if self.rows == 1:
            return x
        y = self.hoist("gpu.thread_id y", "%y", self.entry)
        width = self.threads // self.rows
        row = self.hoist(self.arith("muli", y, width), "", self.entry)
        return self.hoist(self.arith("addi", row, x), "%thread", self.entry)

    def block_id(self) -> str:
        return self.hoist("gpu.block_id x", "%block", self.entry)

    def member(self) -> str:
        """The thread's index in its team."""
        if self.lane or self.team == self.threads:
            return self.lane or self.thread()
        return self.hoist(self.arith("remui", self.thread(), self.team))

    def rank(self, pattern: Pattern) -> str:
        member = self.member()
        if pattern.order == "hidden":
            zero = self.hoist(self.arith("subi", "%n", ARGUMENT))
            return self.hoist(self.arith("addi", member, zero))
        if pattern.order == "reversed":
            return self.hoist(self.arith("subi", self.team - 1, member))
        if pattern.order == "swapped":
            return self.hoist(self.arith("xori", member, 1))
        if pattern.order == "rotated":
            after = self.hoist(self.arith("addi", member, 1))
            return self.hoist(self.arith("remui", after, self.team))
        return member

    def own_output(self) -> str:
        """The element of the output that this thread adds all its reads to."""
        first = self.arith("muli", self.block_id(), self.threads)
        base = self.hoist(first, "", self.entry)
        own = self.hoist(self.arith("addi", base, self.thread()), "%own", self.entry)
        return f"%out[{own}]"

    def input(self, type: Type) -> tuple[str, str]:
        """A view of the input with the shape of `type`, and its type."""
        viewed = f"memref<{type.count}x{type.element}>"
        op = f"memref.view %in[{self.constant(0)}][] : {INPUT} to {viewed}"
        return self.hoist(op, "", self.entry), viewed

    def number(self, number: Number) -> str:
        match number.source:
            case "argument":
                value = "%n"
            case "block":
                value = self.block_id()
            case "thread":
                value = self.member()
            case "step" if self.step:
                value = self.step
            case _:
                return self.constant(number.evaluate(0, 0))
        if number.shift:
            value = self.value(self.arith("addi", value, number.shift))
        return self.value(self.arith("remui", value, number.modulus))

    def condition(self, condition: Condition) -> str:
        number = self.number(condition.number)
        return self.value(self.arith("cmpi ult,", number, condition.limit))

    def type(self, ref: Ref) -> str:
        return spell(ref.type, self.space)

    def types(self, refs: list[Ref]) -> str:
        return ", ".join(map(self.type, refs))

    def name(self, ref: Ref) -> str:
        """Gives `ref` a new name."""
        self.refs[ref] = self.fresh("%m")
        return self.refs[ref]

    def define(self, ref: Ref, op: str) -> None:
        self.line(f"{self.name(ref)} = {op}")

    def cast(self, ref: Ref, like: Ref) -> str:
        if ref.type == like.type:
            return self.refs[ref]
        types = f"{self.type(ref)} to {self.type(like)}"
        return self.value(f"memref.cast {self.refs[ref]} : {types}")

    def casts(self, refs: list[Ref], like: list[Ref]) -> list[str]:
        return [self.cast(*pair) for pair in zip(refs, like, strict=True)]
