"""smem.reduce and smem.scan, against NumPy."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S %{pytest} %s

from random import Random

import numpy as np
import pytest
from kernels import Kernel, bits_of, pick_form, random_bits, seeds

from smem_dev.tiles.layouts import Blocked, Slice
from smem_dev.tiles.sample import Threads, pick_layout, pick_shape, pick_threads


def float_bits(values, element):
    bits = bits_of(element)
    return values.astype(f"f{bits // 8}").view(f"u{bits // 8}").astype(np.int64)


class Combiner:
    """`scan` gives the bits of the inclusive scans along the last axis."""

    def __init__(self, elements, tiles, body, scan):
        self.elements, self.tiles, self.body, self.scan = elements, tiles, body, scan


def binary(op, element):
    return f"%r = arith.{op} %a0, %b0 : {element}\nsmem.yield %r : {element}"


def integers(random, shape):
    element = random.choice(["i1", "i4", "i8", "i16", "i32", "i64", "index"])
    op, function = random.choice(
        [("addi", np.add), ("xori", np.bitwise_xor), ("maxui", np.maximum)]
    )
    mask = np.uint64(2 ** bits_of(element) - 1)

    def scan(tile):
        return [(function.accumulate(tile.view(np.uint64), -1) & mask).view(np.int64)]

    tile = random_bits(random, element, shape)
    return Combiner([element], [tile], binary(op, element), scan)


def floats(random, shape):
    """Sums of these few small integers are exact in any order."""
    element = random.choice(["f16", "f32", "f64"])
    size = bits_of(element) // 8
    values = np.where(random_bits(random, "i4", shape) == 0, 1.0, 0.0)

    def scan(tile):
        return [
            float_bits(tile.astype(f"u{size}").view(f"f{size}").cumsum(-1), element)
        ]

    return Combiner(
        [element], [float_bits(values, element)], binary("addf", element), scan
    )


def greatest_and_its_tag(random, shape):
    """Two inputs of different sizes, and a combiner with a region."""
    count = int(np.prod(shape))
    keys = np.array(random.sample(range(count), count)).reshape(shape)
    tag = random.choice(["i4", "i8", "f32", "i64", "!llvm.ptr"])
    body = f"""%later = arith.cmpi ugt, %b0, %a0 : i16
    %r:2 = scf.if %later -> (i16, {tag}) {{ scf.yield %b0, %b1 : i16, {tag} }}
    else {{ scf.yield %a0, %a1 : i16, {tag} }}
    smem.yield %r#0, %r#1 : i16, {tag}"""

    def scan(keys, tags):
        best = np.maximum.accumulate(keys, -1)
        at = np.maximum.accumulate((keys == best) * np.arange(keys.shape[-1]), -1)
        return [best, np.take_along_axis(tags, at, -1)]

    return Combiner(["i16", tag], [keys, random_bits(random, tag, shape)], body, scan)


def linear_maps(random, shape):
    """Composes x -> a x + b, which does not commute."""
    body = """%a = arith.muli %a0, %b0 : i32
    %scaled = arith.muli %a1, %b0 : i32
    %b = arith.addi %scaled, %b1 : i32
    smem.yield %a, %b : i32, i32"""

    def scan(a, b):
        a, b = a.astype(np.uint32), b.astype(np.uint32)
        for i in range(1, a.shape[-1]):
            b[..., i : i + 1] += b[..., i - 1 : i] * a[..., i : i + 1]
            a[..., i : i + 1] *= a[..., i - 1 : i]
        return [a.astype(np.int64), b.astype(np.int64)]

    tiles = [random_bits(random, "i32", shape) | 1, random_bits(random, "i32", shape)]
    return Combiner(["i32", "i32"], tiles, body, scan)


class Case:
    def __init__(self, seed, combiners):
        self.random = random = Random(seed)
        self.kernel = Kernel(threads := pick_threads(random))
        self.shape = pick_shape(random, threads)
        self.layout = pick_layout(random, threads, self.shape)
        self.axis = random.randrange(len(self.shape))
        self.combiner = combiners[seed % len(combiners)](random, self.shape)

    def scan(self, step=1):
        lines = [
            np.moveaxis(t, self.axis, -1)[..., ::step] for t in self.combiner.tiles
        ]
        return [
            np.moveaxis(result[..., ::step], -1, self.axis)
            for result in self.combiner.scan(*map(np.ascontiguousarray, lines))
        ]

    def add(self, op, flag, expected, elements):
        kernel, combiner = self.kernel, self.combiner
        shares = [
            kernel.load(tile.ravel()[self.layout.elements(self.shape)], element)
            for tile, element in zip(combiner.tiles, combiner.elements, strict=True)
        ]
        attributes = f"layout {self.layout} tile {self.shape} axis {self.axis} {flag}"
        results = kernel.combine(
            op, shares, attributes, elements.shape[1], combiner.body
        )
        for result, tile in zip(results, expected, strict=True):
            kernel.expect(result, tile.ravel()[elements])

    def check(self, folder, *op):
        self.add(*op)
        assert self.kernel.check(folder, pick_form(self.random)) == 0


@pytest.mark.parametrize("seed", seeds(42))
def test_reduce(seed, tmp_path):
    case = Case(seed, [integers, floats, greatest_and_its_tag])
    totals = [np.take(tile, [-1], case.axis) for tile in case.scan()]
    if case.random.random() < 0.3:
        tiles = [np.broadcast_to(total, case.shape) for total in totals]
        elements = case.layout.elements(case.shape)
        case.check(tmp_path, "reduce", "broadcast", tiles, elements)
    else:
        rest = np.delete(case.shape, case.axis).tolist()
        elements = Slice(case.axis, case.layout).elements(rest)
        case.check(tmp_path, "reduce", "", totals, elements)


@pytest.mark.parametrize("seed", seeds(42))
def test_scan(seed, tmp_path):
    case = Case(
        seed, [linear_maps, integers, linear_maps, floats, greatest_and_its_tag]
    )
    flag, step = case.random.choice([("", 1), ("reverse", -1)])
    case.check(
        tmp_path, "scan", flag, case.scan(step), case.layout.elements(case.shape)
    )


@pytest.mark.parametrize("op", ["reduce", "scan"])
@pytest.mark.parametrize(("warps", "size"), [([4, 1], 0), ([1, 4], 4 * 4 * 4)])
def test_only_an_axis_across_warps_needs_scratch(op, warps, size):
    layout = Blocked([1, 1], [1, 32], warps, [1, 0])
    kernel = Kernel(Threads(32, 4))
    share = kernel.load(layout.elements([4, 128]), "f32")
    attributes = f"layout {layout} tile [4, 128] axis 1 " + "broadcast" * (op != "scan")
    kernel.combine(op, [share], attributes, 4, binary("addf", "f32"))
    assert kernel.scratch == size


def test_many_lines_take_few_passes():
    layout = Blocked([1, 4], [1, 32], [8, 1], [1, 0])
    kernel = Kernel(Threads(32, 8))
    share = kernel.load(layout.elements([128, 128]), "i32")
    attributes = f"layout {layout} tile [128, 128] axis 0"
    kernel.combine("scan", [share], attributes, 64, binary("addi", "i32"))
    assert kernel.plan("--smem-lower").count("gpu.barrier") == 8
