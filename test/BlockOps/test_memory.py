"""smem.store_async, the atomics and gpu.all_reduce, against NumPy."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S %{pytest} %s

from random import Random

import numpy as np
import pytest
from kernels import Kernel, Share, bits_of, pick_form, random_bits, seeds

from smem_dev.tiles.sample import Threads, pick_layout, pick_shape, pick_threads
from smem_dev.tools import ToolError, run

DTYPES = {
    "i8": "i1",
    "i16": "i2",
    "i32": "i4",
    "i64": "i8",
    "f16": "f2",
    "f32": "f4",
    "f64": "f8",
}


def to_bits(values):
    return values.view(f"u{values.itemsize}").astype(np.int64)


def memref(shape, element):
    return f"memref<{'x'.join(map(str, [*shape, element]))}>"


def make_store(random, threads, shape, layout, element, options):
    """Into a view of the middle of an array, which must keep its margins."""
    tile = random_bits(random, "i7", shape).astype(DTYPES[element])
    margins = [1] * (len(shape) - 1) + [16]
    whole = [
        2,
        *(extent + 3 * margin for extent, margin in zip(shape, margins, strict=True)),
    ]
    whole[-1] = -(-whole[-1] // 16) * 16
    before = np.full(whole, -1, tile.dtype)
    kernel = Kernel(threads)
    name = kernel.add_argument(memref(whole, element), before)
    after = kernel.expected[0] = before.copy()
    after[
        (1, *(slice(2 * m, 2 * m + n) for m, n in zip(margins, shape, strict=True)))
    ] = tile

    strides = [stride // tile.itemsize for stride in before.strides]
    sizes = [
        2,
        *(extent + margin for extent, margin in zip(shape, margins, strict=True)),
    ]
    offset = int(np.dot(margins, strides[1:]))
    view_type = f"{memref(sizes, element)[:-1]}, strided<{strides}, offset: {offset}>>"
    view = kernel.define(
        f"memref.subview {name}{[0, *margins]} {sizes} {[1] * len(whole)} "
        f": {memref(whole, element)} to {view_type}"
    )
    indices = [kernel.define(f"arith.constant {i} : index") for i in [1, *margins]]
    share = kernel.load(to_bits(tile).ravel()[layout.elements(shape)], element)
    kernel.lines.append(
        f"smem.store_async {share.name}, {view}[{', '.join(indices)}] layout {layout} "
        f"tile {shape} {options} : {share.type}, {view_type}"
    )
    return kernel


@pytest.mark.parametrize("seed", seeds(32))
def test_store(seed, tmp_path):
    random = Random(seed)
    threads = pick_threads(random)
    shape = pick_shape(random, threads)
    layout = pick_layout(random, threads, shape)
    options = random.choice(["", "alignment 4", "alignment 16", "alignment 16"])
    element = random.choice(list(DTYPES))
    kernel = make_store(random, threads, shape, layout, element, options)
    assert kernel.check(tmp_path, pick_form(random)) == 0


@pytest.mark.parametrize("seed", seeds(20))
def test_bulk_store(seed, tmp_path):
    random = Random(seed)
    while True:
        threads = Threads(32, random.choice([1, 2, 4]), random.choice([1, 1, 2]))
        shape = pick_shape(random, threads)
        layout = pick_layout(random, threads, shape)
        element = random.choice(list(DTYPES))
        # Each block must have runs of 16 bytes.
        width = 128 // bits_of(element)
        held = layout.elements(shape)[: threads.lanes * threads.warps]
        if shape[-1] >= width and np.isin(range(width), held).all():
            break
    kernel = make_store(random, threads, shape, layout, element, "alignment 16 bulk")
    kernel.check(tmp_path, pick_form(random))


def define_scalar(kernel, value, element):
    literal = f"{value:.1f}" if element[0] == "f" else int(value)
    return kernel.define(f"arith.constant {literal} : {element}")


def expect_everywhere(kernel, name, element, value):
    share = Share("", 1, element)
    share.name = kernel.define(f"vector.broadcast {name} : {element} to {share.type}")
    kernel.expect(share, to_bits(np.full((kernel.count, 1), value, DTYPES[element])))


INTEGER_UPDATES = {
    "addi": np.add,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "maxs": np.maximum,
    "minu": np.minimum,
    "assign": lambda _, value: value,
}
FLOAT_UPDATES = {"addf": np.add, "maximumf": np.maximum, "minnumf": np.minimum}


def add_atomic(random, kernel, kind, element, is_used):
    position = len(kernel.arguments)
    old, value = random.sample(range(1, 40), 2)
    name = kernel.add_argument(memref([3], element), np.full(3, old, DTYPES[element]))
    operands = (
        f"{define_scalar(kernel, value, element)}, {name}[%c1] : {memref([3], element)}"
    )
    if kind in ("hit", "miss"):
        expected = define_scalar(kernel, old + (kind == "miss"), element)
        result = kernel.define(f"smem.atomic_cas {expected}, {operands}")
        first = second = value if kind == "hit" else old
    else:
        result = kernel.define(f"smem.atomic_rmw {kind} {operands}")
        update = (INTEGER_UPDATES | FLOAT_UPDATES)[kind]
        first = update(old, value)
        second = update(first, value)
    kernel.expected[position] = np.array([old, second, old], DTYPES[element])
    if is_used:
        expect_everywhere(kernel, result, element, first)


@pytest.mark.parametrize("is_used", [False, True])
@pytest.mark.parametrize("kind", [*INTEGER_UPDATES, *FLOAT_UPDATES, "hit", "miss"])
def test_an_atomic_is_done_once(kind, is_used, tmp_path):
    random = Random(f"{kind} {is_used}")
    element = random.choice(
        [e for e in DTYPES if (e[0] == "f") == (kind in FLOAT_UPDATES)]
    )
    kernel = Kernel(Threads(random.choice([32, 64]), random.choice([1, 2, 4])))
    add_atomic(random, kernel, kind, element, is_used)
    kernel.check(tmp_path, pick_form(random))
    assert kernel.scratch == is_used * bits_of(element) // 8


def make_all_reduce(random, threads, element, kind):
    kernel = Kernel(threads)
    values = random_bits(random, "i2", (kernel.count, 1)).astype(DTYPES[element])
    values[random.randrange(kernel.count)] = 9
    share = kernel.load(to_bits(values), element)
    own = kernel.define(f"vector.extract {share.name}[0] : {element} from {share.type}")
    is_float = element[0] == "f"
    if kind == "region":
        body = f"""uniform {{ ^bb0(%a: {element}, %b: {element}):
        %sum = arith.add{element[0]} %a, %b : {element}
        gpu.yield %sum : {element} }}"""
        text = f"{own} {body}"
    else:
        name = kind if kind == "add" else "maximumf" if is_float else "maxsi"
        text = f"{name} {own} uniform {{}}"
    result = kernel.define(f"gpu.all_reduce {text} : ({element}) -> {element}")
    total = values.max() if kind == "max" else values.sum(dtype=values.dtype)
    expect_everywhere(kernel, result, element, total)
    return kernel


@pytest.mark.parametrize("seed", seeds(14))
def test_all_reduce(seed, tmp_path):
    random = Random(seed)
    # With so few lanes to a "warp", the last true warp of the block is short.
    threads = Threads(random.choice([2, 10, 32, 64]), random.choice([1, 3, 4, 7]))
    element = list(DTYPES)[seed % len(DTYPES)]
    kernel = make_all_reduce(
        random, threads, element, random.choice(["add", "max", "region"])
    )
    kernel.check(tmp_path, random.choice(["lowered", "annotated"]))
    assert kernel.scratch == -(-kernel.count // 32) * bits_of(element) // 8
    assert "all_reduce" not in kernel.plan("--smem-lower")


def test_a_missing_hand_over_of_scratch_is_found():
    kernel = make_all_reduce(Random(0), Threads(32, 4), "f32", "add")
    planned = kernel.plan()
    assert "smem.inserted" in planned
    lines = [line for line in planned.splitlines() if "smem.inserted" not in line]
    for command in (["smem-run", "-"], ["smem-opt", "--smem-verify"]):
        with pytest.raises(ToolError, match=r"race|barrier"):
            run(command, "\n".join(lines))
