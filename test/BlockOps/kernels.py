"""Kernels that give each thread its share of some tiles, run ops, and keep results.

Values cross the kernel's edge as their bits in an i64, by thread and register.
"""

import math
import os
import re
from dataclasses import dataclass

import numpy as np

from smem_dev.tools import run


def seeds(count):
    """SMEM_SEEDS asks for a longer run."""
    return range(int(os.environ.get("SMEM_SEEDS", count)))


def bits_of(element):
    return (
        int(re.search(r"\d+", element)[0])
        if element[0] in "ifb" and element != "index"
        else 64
    )


def random_bits(random, element, shape):
    generator = np.random.default_rng(random.getrandbits(32))
    values = generator.integers(0, 2 ** bits_of(element), shape, np.uint64)
    if element == "bf16":
        # The host may quieten a NaN that it only moves.
        values &= np.uint64(0xBFFF)
    return values.view(np.int64)


def _casts(element):
    """The steps from an i64 to `element`, as (op, its inverse, the new type)."""
    if element == "index":
        return [("arith.index_cast", "arith.index_cast", element)]
    if element.startswith("!llvm.ptr"):
        return [("llvm.inttoptr", "llvm.ptrtoint", element)]
    bits = bits_of(element)
    return [("arith.trunci", "arith.extui", f"i{bits}")] * (bits < 64) + [
        ("arith.bitcast", "arith.bitcast", element)
    ] * (element[0] != "i")


@dataclass
class Share:
    name: str
    registers: int
    element: str

    @property
    def type(self):
        return f"vector<{self.registers}x{self.element}>"


class Kernel:
    """Its body runs twice, so that scratch is handed over from one trip to the next."""

    def __init__(self, threads):
        self.threads = threads
        self.count = threads.lanes * threads.warps * threads.blocks
        self.arguments = []
        self.lines = []
        self.expected = {}

    def add_argument(self, type, array):
        self.arguments.append((type, array))
        return f"%arg{len(self.arguments) - 1}"

    def define(self, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def _add_table(self, array):
        type = f"memref<{array.shape[0]}x{array.shape[1]}xi64>"
        return f"{self.add_argument(type, array)}[%holder, %c0] : {type}"

    def load(self, bits, element):
        """`bits` has a row for each thread."""
        vector = f"vector<{bits.shape[1]}x{{}}>".format
        name = self.define(f"vector.load {self._add_table(bits)}, {vector('i64')}")
        old = "i64"
        for op, _, new in _casts(element):
            name = self.define(f"{op} {name} : {vector(old)} to {vector(new)}")
            old = new
        return Share(name, bits.shape[1], element)

    def expect(self, share, bits):
        vector = f"vector<{share.registers}x{{}}>".format
        name, steps = share.name, _casts(share.element)
        olds = ["i64", *(new for _, _, new in steps)]
        for (_, op, new), old in reversed(list(zip(steps, olds, strict=False))):
            name = self.define(f"{op} {name} : {vector(new)} to {vector(old)}")
        self.expected[len(self.arguments)] = bits
        table = self._add_table(np.full_like(bits, -7))
        self.lines.append(f"vector.store {name}, {table}, {vector('i64')}")

    def convert(self, share, shape, source, target):
        result = Share("", target.elements(shape).shape[1], share.element)
        result.name = self.define(
            f"smem.convert_layout {share.name} from {source} to {target} "
            f"tile {list(shape)} : {share.type} -> {result.type}"
        )
        return result

    def combine(self, op, shares, attributes, registers, body):
        """In `body`, the operands are %a0, %a1, ... and %b0, %b1, ..."""
        name = f"%v{len(self.lines)}"
        results = [
            Share(f"{name}#{i}", registers, s.element) for i, s in enumerate(shares)
        ]
        operands = ", ".join(
            f"%{side}{i}: {share.element}"
            for side in "ab"
            for i, share in enumerate(shares)
        )
        self.lines.append(
            f"{name}:{len(shares)} = smem.{op} {', '.join(s.name for s in shares)} "
            f"{attributes} : {', '.join(s.type for s in shares)} -> "
            f"{', '.join(r.type for r in results)} {{\n^bb0({operands}):\n{body}\n}}"
        )
        return results

    @property
    def text(self):
        block = self.count // self.threads.blocks
        parameters = ", ".join(
            f"%arg{i}: {type}" for i, (type, _) in enumerate(self.arguments)
        )
        cluster = f", known_cluster_size = array<i32: {self.threads.blocks}, 1, 1>"
        body = "\n".join(self.lines)
        return f"""module attributes {{gpu.container_module}} {{
gpu.module @kernels {{
gpu.func @kernel({parameters}) kernel attributes {{
    known_block_size = array<i32: {block // 2}, 2, 1>
    {cluster * (self.threads.blocks > 1)}}} {{
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%x = gpu.thread_id x
%y = gpu.thread_id y
%block = gpu.block_id x
%holder = affine.apply affine_map<(x, y, b) -> (x + y * {block // 2} + b * {block})>
    (%x, %y, %block)
scf.for %trip = %c0 to %c2 step %c1 {{
{body}
}}
gpu.return
}}
}}
}}"""

    def plan(self, *passes):
        """By default, annotates and verifies."""
        allocate = f"--smem-allocate=target={self.threads.target}"
        command = ["smem-opt", allocate, "--smem-insert-barriers", "--smem-verify"]
        return run([*command, *passes], self.text).stdout

    @property
    def scratch(self):
        return int(re.search(r"smem.arena_size = (\d+)", self.plan())[1])

    def check(self, folder, form="lowered"):
        """Runs it, compares what is expected, and returns the bank conflicts."""
        text = self.text
        if form != "unplanned":
            text = self.plan(*["--smem-lower"] * (form == "lowered"))
        command = ["smem-run", "-", "--bank-conflicts"]
        for i, (_, array) in enumerate(self.arguments):
            np.save(folder / f"{i}.npy", array)
            command.append(f"--arg={i}={folder}/{i}.npy")
        command += [f"--output={i}={folder}/{i}-after.npy" for i in self.expected]
        verdict = run(command, text).stdout
        for i, expected in self.expected.items():
            np.testing.assert_array_equal(np.load(folder / f"{i}-after.npy"), expected)
        return int(re.fullmatch(r"clean bank-conflicts=(\d+)\n", verdict)[1])


def pick_form(random):
    return random.choice(["lowered", "lowered", "annotated", "unplanned"])


def make_conversion(random, threads, shape, source, target, element):
    tile = random_bits(random, element, math.prod(shape))
    kernel = Kernel(threads)
    share = kernel.load(tile[source.elements(shape)], element)
    result = kernel.convert(share, shape, source, target)
    kernel.expect(result, tile[target.elements(shape)])
    return kernel
