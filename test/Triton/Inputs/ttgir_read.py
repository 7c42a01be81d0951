"""Reads TTGIR into a tree of ops.

Triton parses and verifies the text. Its bindings hide most attributes, so the tree
comes from the generic form, which has one op, label or end of a region on each line.
"""

import re
from dataclasses import dataclass, field
from functools import cache

from triton._C.libtriton import amd, ir, nvidia

from mlir_smem.triton._pipeline import parse, print_generic

_OP = re.compile(r'(?:(%\w+)(?::(\d+))? = )?"([\w.]+)"\(([^)]*)\)(.*)')
_TYPE = re.compile(r"\(?(?:tensor<|!ttg\.memdesc<)?((?:\d+x)*)(!tt\.ptr<\w+|[\w!.]*)")


class Unsupported(Exception):
    """The interpreter cannot say what the kernel does."""


@dataclass
class Block:
    arguments: list = field(default_factory=list)
    kinds: list = field(default_factory=list)
    ops: list = field(default_factory=list)


@dataclass(eq=False)
class Op:
    """`shape` and `kind` are those of the first result. A kind is an element type, as
    in `f16`, or `*f16` for a pointer."""

    name: str
    operands: list
    results: list
    text: str
    regions: list = field(default_factory=list)
    shape: tuple = ()
    kind: str = ""

    def __str__(self):
        return f"{', '.join(self.results) or '()'} = {self.name}"

    def get(self, attribute, default=None):
        """An integer, a list of integers, or else the text of the attribute."""
        pattern = rf"[{{ ]{attribute} = (?:array<i\d+:([^>]*)>|([^ ,}}]+))"
        found = re.search(pattern, self.text)
        if not found:
            return default
        if found[1]:
            return [int(number) for number in found[1].split(",")]
        return int(found[2]) if re.fullmatch(r"-?\d+", found[2]) else found[2]

    def group(self, operands):
        """One list for each operand that the op declares."""
        rest = iter(operands)
        return [[next(rest) for _ in range(n)] for n in self.get("operandSegmentSizes")]

    def name_optionals(self, operands):
        """One value or None for each operand that the op declares."""
        return [group[0] if group else None for group in self.group(operands)]

    def walk(self):
        for block in self.regions:
            for op in block.ops:
                yield op
                yield from op.walk()


def _read_type(text):
    extents, kind = _TYPE.match(text).groups()
    return tuple(map(int, extents.split("x")[:-1])), kind.replace("!tt.ptr<", "*")


def _read_op(found):
    result, count, name, operands, text = found.groups()
    name = name.replace("amdgpu.", "amdg.")  # As it is called after Triton 3.5.
    results = [result] if result else []
    if count:
        results = [f"{result}#{index}" for index in range(int(count))]
    return Op(name, re.findall(r"%[\w#]+", operands), results, text)


def _read_module(text):
    root = Op("", [], [], "", [Block()])
    parents = [root]
    for line in map(str.strip, text.splitlines()):
        block = parents[-1].regions[-1]
        if line.startswith("^"):
            if block.ops:
                raise Unsupported("a region with several blocks")
            for name, kind in re.findall(r"(%\w+): (\S+)", line):
                block.arguments.append(name)
                block.kinds.append(_read_type(kind)[1])
        elif line == "}, {":
            parents[-1].regions.append(Block())
        elif line.startswith("})"):
            parents.pop().text += line
        elif found := _OP.fullmatch(line):
            block.ops.append(_read_op(found))
            if line.endswith("({"):
                parents.append(block.ops[-1])
                parents[-1].regions.append(Block())
        elif line and not line.startswith(("#", "!")):
            raise Unsupported(f"the line {line}")
    for op in root.walk():
        op.shape, op.kind = _read_type(op.text.rpartition(") -> ")[2])
    return root.regions[0].ops[0]


@cache
def read_kernel(ttgir):
    """The module's public function."""
    context = ir.context()
    for home in (ir, nvidia, amd):
        home.load_dialects(context)
    module = _read_module(print_generic(parse(ttgir, context), locations=False))
    if not re.search(r'"ttg\.num-ctas" = 1\b', module.text):
        raise Unsupported("a cluster of several blocks")
    kernels = [
        op
        for op in module.regions[0].ops
        if op.name == "tt.func" and op.get("sym_visibility") != '"private"'
    ]
    if len(kernels) != 1:
        raise Unsupported(f"a module with {len(kernels)} kernels")
    return kernels[0]
