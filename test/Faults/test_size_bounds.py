"""No random expression for a size takes a value above the bound that it gets."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import itertools
import operator
import random
import re

from Inputs.passes import run

ARGUMENTS = [-300, -33, -1, 0, 1, 15, 16, 31, 32, 33, 64, 500]
BLOCKS = [0, 1, 40]


def unsigned(number):
    return number % 2**64


def signed(number):
    return unsigned(number + 2**63) - 2**63


BINARY = {
    "addi": operator.add,
    "subi": operator.sub,
    "minsi": min,
    "maxsi": max,
    "minui": lambda a, b: min(a, b, key=unsigned),
    "maxui": lambda a, b: max(a, b, key=unsigned),
}
BY_CONSTANT = {"muli": operator.mul, "remui": lambda a, b: unsigned(a) % b}


def make_size(seed):
    """The lines that define %size, and its values for all arguments and blocks."""
    rng = random.Random(seed)
    points = itertools.product(ARGUMENTS, ARGUMENTS, BLOCKS)
    values = dict(zip(["%n", "%at", "%block"], zip(*points, strict=True), strict=True))
    lines = ["%block = gpu.block_id x"]

    def define(text, function, *operands):
        name = f"%v{len(lines)}"
        lines.append(f"{name} = arith.{text} : index")
        rows = zip(*(values[operand] for operand in operands), strict=True)
        values[name] = [signed(function(*row)) for row in rows]
        return name

    def constant(number):
        return define(f"constant {number}", lambda _: number, "%n")

    def pick():
        return rng.choice(list(values)[-2:] if rng.random() < 0.5 else list(values))

    def select(a, b):
        predicate = rng.choice("su") + rng.choice(["lt", "le", "gt", "ge"])
        compare = getattr(operator, predicate[1:])
        read = unsigned if predicate[0] == "u" else signed
        x, y = rng.choice([(a, b), (b, a), (pick(), pick())])
        flag = f"%p{len(lines)}"
        lines.append(f"{flag} = arith.cmpi {predicate}, {a}, {b} : index")
        return define(
            f"select {flag}, {x}, {y}",
            lambda a, b, x, y: x if compare(read(a), read(b)) else y,
            *(a, b, x, y),
        )

    for number in (32, rng.choice([0, 16, -16, -1])):
        last = constant(number)
    for _ in range(rng.randint(2, 7)):
        kind = rng.choice([*BINARY, *BY_CONSTANT, "select", "select"])
        a, b = pick(), pick()
        if kind == "select":
            last = select(a, b)
            continue
        if kind in BY_CONSTANT:
            b = constant(rng.choice([2, 32, 48]))
        last = define(f"{kind} {a}, {b}", {**BINARY, **BY_CONSTANT}[kind], a, b)
    if rng.random() < 0.7:
        start = rng.choice(list(values))
        last = define(f"subi {last}, {start}", operator.sub, last, start)
    return "\n".join(lines).replace(f"{last} =", "%size ="), values[last]


def test_no_size_exceeds_its_bound():
    sizes = [make_size(seed) for seed in range(2000)]
    kernels = [
        f"""func.func @k{seed}(%n: index, %at: index) attributes {{gpu.kernel}} {{
          {lines}
          %a = memref.alloc(%size) : memref<?xi8, 3>
          smem.keep_alive %a : memref<?xi8, 3>
          return
        }}"""
        for seed, (lines, _) in enumerate(sizes)
    ]
    planned = run("\n// -----\n".join(kernels), "--split-input-file", "--smem-allocate")
    bounds = re.findall(r"@k(\d+)\(.*?smem.size = (\d+)", planned.stdout, re.DOTALL)
    assert len(bounds) > len(sizes) / 4
    for seed, bound in bounds:
        lines, values = sizes[int(seed)]
        assert max(values) <= int(bound), lines
