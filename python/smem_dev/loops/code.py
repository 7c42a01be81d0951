"""Collects the lines of a kernel's body."""

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

WORKGROUP = "#gpu.address_space<workgroup>"
OPS = {"Add": "addi", "Sub": "subi", "Mult": "muli", "FloorDiv": "divui"}
OPS |= {"Mod": "remui", "BitXor": "xori"}


class Code:
    def __init__(self, seed: int) -> None:
        # Decides between spellings that mean the same.
        self.pick = Random(f"spelling {seed}").choice
        self.affine = self.pick([False, False, True])
        self.constants: dict[str, str] = {}
        self.lines: list[str] = []
        self.indent = ""

    def line(self, text: str) -> None:
        self.lines.append(self.indent + text)

    def fresh(self) -> str:
        return f"%v{len(self.lines)}"

    def value(self, op: str) -> str:
        name = self.fresh()
        self.line(f"{name} = {op}")
        return name

    def constant(self, number: int, type: str = "index") -> str:
        text = f"{number}.0" if re.search(r"f\d", type) else str(number)
        text = f"dense<{text}>" if type.startswith("vector") else text
        name = f"%c{len(self.constants)}"
        return self.constants.setdefault(f"arith.constant {text} : {type}", name)

    def index(self, formula: str | int, affine: bool = False) -> str:
        """`formula` is in Python's syntax, with spaces around each operator."""
        text = str(formula)
        names = list(dict.fromkeys(re.findall(r"%\w+", text)))
        if (affine or self.affine) and names and " " in text and "^" not in text:
            text = re.sub(r"%\w+", lambda name: f"d{names.index(name[0])}", text)
            text = text.replace("//", "floordiv").replace("%", "mod")
            dims = ", ".join(f"d{n}" for n in range(len(names)))
            formula = f"affine_map<({dims}) -> ({text})>"
            return self.value(f"affine.apply {formula}({', '.join(names)})")
        return self.arith(ast.parse(re.sub(r"%\b", "", text), mode="eval").body)

    def arith(self, node: ast.expr) -> str:
        if isinstance(node, ast.Name):
            return f"%{node.id}"
        if not isinstance(node, ast.BinOp):
            return self.constant(ast.literal_eval(node))
        op = OPS[type(node.op).__name__]
        left, right = self.arith(node.left), self.arith(node.right)
        return self.value(f"arith.{op} {left}, {right} : index")

    def below(self, left: str, right: str | int) -> str:
        operands = f"{self.index(left)}, {self.index(right)}"
        return self.value(f"arith.cmpi {self.pick(['ult', 'slt'])}, {operands} : index")

    @contextmanager
    def region(self, head: str, tail: str = "}") -> Iterator[str]:
        """Gives the name that `head` has in place of a `$`."""
        name = self.fresh()
        self.line(f"{head.replace('$', name)} {{".lstrip())
        self.indent += "  "
        yield name
        self.indent = self.indent[2:]
        if tail:
            self.line(tail)

    def share(self, count: int, threads: int, style: str = "strided") -> Iterator[str]:
        """Deals the numbers below `count` out to the threads."""
        rounds, rest = divmod(count, threads)
        if style == "affine":
            head = f"affine.for $ = %t to {count} step {threads}"
            with self.region(head) as i:
                yield i
        elif style == "strided":
            head = f"scf.for $ = %t to {self.index(count)} step {self.index(threads)}"
            with self.region(head) as i:
                yield i
        else:
            for n in range(rounds):
                yield self.index(f"%t + {n * threads}")
            if rest:
                with self.region(f"scf.if {self.below('%t', rest)}"):
                    yield self.index(f"%t + {rounds * threads}")
