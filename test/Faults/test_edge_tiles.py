"""Tiles that are written and read up to a run-time bound. Another buffer may take
their bytes between iterations only if no read goes beyond the writes, and the verifier
refuses the overlap otherwise."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import itertools
import re

import pytest
from Inputs.passes import get_plan, run

# A near miss reads what the first fill has written.
KERNEL = """
!tile = memref<{shape}xf32, 3>
!other = memref<4xf32, 3>
func.func @kernel(%in: memref<?xindex>, %size: index, %rows: index, %size32: i32,
                  %size8: i8, %x: f32, %v: vector<4xf32>)
    attributes {{gpu.kernel, gpu.known_block_size = array<i32: {block}, 1>}} {{
  {constants}
  %t = gpu.thread_id x
  %ty = gpu.thread_id y
  %block = gpu.block_id x
  %a = memref.alloc() : !tile
  %b = memref.alloc() : !other
  linalg.fill ins(%x : f32) outs(%a : !tile)
  gpu.barrier
  scf.for %k = {trips} {{
    {body}
    gpu.barrier
    linalg.fill ins(%x : f32) outs(%b : !other)
    gpu.barrier
  }}
  {after}
  return
}}
"""
FLAGS = itertools.count()
CONSTANTS = "\n".join(
    f"%c{n} = arith.constant {n} : index\n%w{n} = arith.constant {n} : i32"
    for n in (0, 1, 2, 4, 8, 16, 24, 32, 64, 96, 128, 256, 512)
)


def kernel(*parts, shape="128", block="128, 1", trips="%c0 to %c4 step %c1", after=""):
    """A barrier separates the parts of the body."""
    body = "\ngpu.barrier\n".join(parts)
    return KERNEL.format(constants=CONSTANTS, **locals())


def op(result, name, a, b, type="index"):
    return f"{result} = arith.{name} {a}, {b} : {type}\n"


def store(at="%t"):
    return f"memref.store %x, %a[{at}] : !tile\n"


def load(at="%t"):
    return f"memref.load %a[{at}] : !tile\n"


def below(value, bound, body, predicate="slt", type="index"):
    flag = f"%is{next(FLAGS)}"
    return op(flag, f"cmpi {predicate},", value, bound, type) + (
        f"scf.if {flag} {{\n{body}}}\n"
    )


def loop(variable, start, end, step, body):
    return f"scf.for {variable} = {start} to {end} step {step} {{\n{body}}}\n"


def apply(result, expr, *operands, name="apply"):
    symbols = ", ".join(f"s{number}" for number in range(len(operands)))
    expr = f"affine_map<()[{symbols}] -> ({expr})>"
    return f"{result} = affine.{name} {expr}()[{', '.join(operands)}]\n"


def cast(result, value, types, name="index_cast"):
    return f"{result} = arith.{name} {value} : {types}\n"


def backwards(predicate="slt"):
    return below(
        "%t", "%n", apply("%j", "s0 - 1 - s1", "%n", "%t") + load("%j"), predicate
    )


def each(end="%n"):
    return loop("%j", "%c0", end, "%c1", load("%j"))


MIN = op("%n", "minsi", "%size", "%c128")
MORE = op("%more", "addi", "%n", "%c1")
WRITE = below("%t", "%n", store())
FORALL = f"scf.forall (%i) in (%n) {{ {store('%i')} }} {{mapping = [#gpu.thread<x>]}}"
REST = apply("%n", "128, s0 - s1 * 128", "%size", "%k", name="min")
RUN_TIME = "%c0 to %rows step %c1"
TILES = "%c0 to %size step %c128"


def box(rows, columns):
    return apply("%m", f"{rows}, s0 - s1 * {rows}", "%rows", "%block", name="min") + (
        apply("%n", f"{columns}, s0 - s1 * {columns}", "%size", "%k", name="min")
    )


def corner(body, rows="%m", columns="%n", row="%ty", column="%t"):
    return below(row, rows, below(column, columns, body))


def each_of_box(rows="%m", columns="%n"):
    return loop(
        "%r", "%c0", rows, "%c1", loop("%c", "%c0", columns, "%c1", load("%r, %c"))
    )


def flat_box(shape, at, columns=32, rows=32):
    """The threads step through the elements of a box."""
    split = op("%r", "divui", "%i", f"%c{columns}") + op(
        "%c", "remui", "%i", f"%c{columns}"
    )
    write = split + corner(store(at), row="%r", column="%c")
    return kernel(
        box(rows, columns)
        + f"%all = arith.constant {rows * columns} : index\n"
        + loop("%i", "%t", "%all", "%c128", write),
        each_of_box().replace("%a[%r, %c]", f"%a[{at}]"),
        shape=shape,
        trips=RUN_TIME,
    )


def masked(access):
    return (
        apply("%at", "s0 * 4", "%t")
        + op("%left", "subi", "%n", "%at")
        + f"%mask = vector.create_mask %left : vector<4xi1>\n{access}\n"
    )


MASKED_STORE = masked(
    "vector.maskedstore %a[%at], %mask, %v : !tile, vector<4xi1>, vector<4xf32>"
)
INSIDE = "{in_bounds = [true]}"
VIEW = "memref<?x?xf32, strided<[32, 1]>, 3>"
FILL_VIEW = f"""%view = memref.subview %a[0, 0] [%m, %n] [1, 1] : !tile to {VIEW}
    linalg.fill ins(%x : f32) outs(%view : {VIEW})\n"""
PLANE = {"shape": "16x32", "block": "32, 16", "trips": RUN_TIME}
ORIGIN = op("%base", "muli", "%k", "%c128") + op("%global", "addi", "%base", "%t")

ENDS = {
    "unsigned": kernel(
        op("%n", "minui", "%size", "%c128") + below("%t", "%n", store(), "ult"),
        backwards("ult"),
    ),
    "signed": kernel(MIN + WRITE, backwards()),
    "a bound that nothing clamps": kernel(below("%t", "%size", store()), each("%size")),
    "a bound from memory": kernel(
        "%n = memref.load %in[%k] : memref<?xindex>\n" + WRITE, backwards()
    ),
    "a bound from constants and the iteration": kernel(
        apply("%n", "100 - s0 * 8", "%k") + WRITE, backwards()
    ),
    "the rest of a row": kernel(REST + WRITE, backwards()),
    "the rest, in a run-time loop": kernel(REST + WRITE, each(), trips=RUN_TIME),
    "a guard on the global index": kernel(
        REST + ORIGIN + below("%global", "%size", store()), backwards(), trips=RUN_TIME
    ),
    "the loop makes the bound positive": kernel(
        apply("%n", "128, s0 - s1", "%size", "%k", name="min") + WRITE,
        backwards("ult"),
        trips=TILES,
    ),
    "a strided loop": kernel(
        op("%n", "minsi", "%size", "%c512")
        + loop("%i", "%t", "%n", "%c128", store("%i")),
        each(),
        shape="512",
    ),
    "a strided loop of 96 threads": kernel(
        loop("%i", "%t", "%size", "%c96", store("%i")),
        each("%size"),
        shape="512",
        block="96, 1",
    ),
    "written backwards": kernel(
        MIN + backwards().replace(load("%j"), store("%j")), each()
    ),
    "two writes": kernel(
        op("%high", "addi", "%t", "%c128")
        + below("%t", "%size", store())
        + below("%high", "%size", store("%high")),
        each("%size"),
        shape="256",
    ),
    "two phases": kernel(
        MIN + WRITE, each(), below("%t", "%rows", store()), each("%rows")
    ),
    "a mapped loop": kernel(
        MIN + FORALL,
        each(),
    ),
    "lanes and warps": kernel(
        """%lane = gpu.lane_id
        %warp = gpu.subgroup_id : index
        %lanes = gpu.subgroup_size : index\n"""
        + op("%first", "muli", "%warp", "%lanes")
        + op("%i", "addi", "%first", "%lane")
        + below("%i", "%size", store("%i")),
        each("%size"),
    ),
    "32 bits": kernel(
        cast("%t32", "%t", "index to i32")
        + op("%n", "minsi", "%size32", "%w128", "i32")
        + below("%t32", "%n", store(), type="i32"),
        op("%last", "subi", "%n", "%w1", "i32")
        + op("%back", "subi", "%last", "%t32", "i32")
        + cast("%j", "%back", "i32 to index", "index_castui")
        + below("%t32", "%n", load("%j"), type="i32"),
    ),
    "32 bits for the write alone": kernel(
        cast("%t32", "%t", "index to i32")
        + below("%t32", "%size32", store(), type="i32"),
        cast("%n", "%size32", "i32 to index") + each(),
    ),
    "rows and columns": kernel(
        box(16, 32) + corner(store("%ty, %t")), each_of_box(), **PLANE
    ),
    "rows and columns, backwards": kernel(
        box(16, 32) + corner(store("%ty, %t")),
        apply("%r", "s0 - 1 - s1", "%m", "%ty")
        + apply("%c", "s0 - 1 - s1", "%n", "%t")
        + corner(load("%r, %c")),
        **PLANE,
    ),
    "loops over rows and columns": kernel(
        box(128, 128)
        + loop(
            "%r", "%ty", "%m", "%c8", loop("%c", "%t", "%n", "%c32", store("%r, %c"))
        ),
        each_of_box(),
        shape="128x129",
        block="32, 8",
        trips=RUN_TIME,
    ),
    "loops that nothing clamps": kernel(
        loop(
            "%r",
            "%ty",
            "%rows",
            "%c16",
            loop("%c", "%t", "%size", "%c32", store("%r, %c")),
        ),
        corner(load("%ty, %t"), "%rows", "%size"),
        **PLANE,
    ),
    "a flat loop": flat_box("32x32", "%r, %c"),
    "a flat loop with padding": flat_box("32x33", "%r, %c"),
    "a flat loop that transposes": flat_box("32x33", "%c, %r"),
    "a flat loop over 24 columns": flat_box("32x25", "%r, %c", columns=24),
    "a large flat loop": flat_box("128x129", "%r, %c", columns=128, rows=128),
    "guards on global rows and columns": kernel(
        box(16, 32)
        + apply("%row", "s0 * 16 + s1", "%block", "%ty")
        + apply("%column", "s0 * 32 + s1", "%k", "%t")
        + corner(store("%ty, %t"), "%rows", "%size", "%row", "%column"),
        each_of_box(),
        **PLANE,
    ),
    "masked stores": kernel(REST + MASKED_STORE, each(), block="32, 1"),
    "masked transfers": kernel(
        REST
        + masked(
            f"vector.transfer_write %v, %a[%at], %mask {INSIDE} : vector<4xf32>, !tile"
        ),
        f"vector.transfer_read %a[%at], %x, %mask {INSIDE} : !tile, vector<4xf32>",
        block="32, 1",
    ),
    "a view of run-time size": kernel(
        box(16, 32) + FILL_VIEW,
        f"%copy = memref.alloc(%m, %n) : memref<?x?xf32>\n"
        f"memref.copy %view, %copy : {VIEW} to memref<?x?xf32>",
        each_of_box(),
        **PLANE,
    ),
}
GOES_ON = {
    "one more is read": kernel(MIN + WRITE, MORE + each("%more")),
    "the read has no guard": kernel(MIN + WRITE, load()),
    "the guard of the read includes the bound": kernel(
        MIN + WRITE, below("%t", "%n", load(), "sle")
    ),
    "another bound": kernel(MIN + WRITE, each("%rows")),
    "a signed write and an unsigned read": kernel(
        MIN + WRITE, below("%t", "%n", load(), "ult")
    ),
    "each thread has its own bound": kernel(
        "%n = memref.load %in[%t] : memref<?xindex>\n" + WRITE, backwards()
    ),
    "the bound is loaded again": kernel(
        "%n = memref.load %in[%k] : memref<?xindex>\n" + WRITE,
        "memref.store %rows, %in[%k] : memref<?xindex>",
        "%again = memref.load %in[%k] : memref<?xindex>\n" + each("%again"),
    ),
    "the bound changes in the writing loop": kernel(
        loop(
            "%i",
            "%c0",
            "%c128",
            "%c1",
            "%n = memref.load %in[%i] : memref<?xindex>\n"
            + below("%i", "%n", store("%i")),
        ),
        each("%size"),
    ),
    "the bound of the next iteration": kernel(
        REST + WRITE,
        apply("%next", "128, s0 - s1 * 128 + 128", "%size", "%k", name="min")
        + each("%next"),
    ),
    "a read before the write": kernel(REST + each(), WRITE, each()),
    "a read between two writes": kernel(
        MIN + below("%t", "%rows", store()), each(), WRITE, each()
    ),
    "a read after the loop": kernel(MIN + WRITE, each(), after=each("%size")),
    "the second phase reads the first": kernel(
        MIN + WRITE, each(), below("%t", "%rows", store()), each("%c128")
    ),
    "a write under a further condition": kernel(
        MIN + below("%rows", "%c8", WRITE), each()
    ),
    "too few threads": kernel(MIN + WRITE, each(), block="64, 1"),
    "a step that is too large": kernel(
        MIN + loop("%i", "%t", "%n", "%c64", store("%i")), each(), block="32, 1"
    ),
    "a bound that wraps around": kernel(
        cast("%t8", "%t", "index to i8")
        + "%one = arith.constant 1 : i8\n"
        + op("%more", "addi", "%size8", "%one", "i8")
        + below("%t8", "%more", store(), type="i8"),
        below("%t8", "%size8", load(), type="i8"),
    ),
    "a bound that is truncated": kernel(
        cast("%low", "%size", "index to i8")
        + cast("%n", "%low", "i8 to index")
        + WRITE,
        each("%size"),
    ),
    "only some threads reach a mapped loop": kernel(
        MIN
        + below(
            "%t",
            "%c64",
            FORALL,
        ),
        each(),
    ),
    "rows and columns are swapped": kernel(
        box(16, 16) + corner(store("%ty, %t")), each_of_box("%n", "%m"), **PLANE
    ),
    "a whole vector is read": kernel(
        REST + MASKED_STORE,
        below("%at", "%n", "vector.load %a[%at] : !tile, vector<4xf32>\n"),
        block="32, 1",
    ),
    "a row beyond the view": kernel(
        box(16, 32) + FILL_VIEW, each_of_box(rows="%c16"), **PLANE
    ),
    "the address escapes": kernel(
        MIN + WRITE,
        each(),
        after="memref.extract_aligned_pointer_as_index %a : !tile -> index",
    ),
}


def shares(planned):
    return len(set(re.findall(r"smem\.offset = (\d+)", planned))) == 1


@pytest.mark.parametrize("name", ENDS)
def test_the_old_contents_end(name):
    assert shares(get_plan(ENDS[name]))


@pytest.mark.parametrize("name", GOES_ON)
def test_a_near_miss_keeps_its_bytes(name):
    planned = get_plan(GOES_ON[name])
    assert not shares(planned)
    wrong = re.sub(r"smem\.offset = \d+", "smem.offset = 0", planned)
    assert "another buffer may have overwritten" in run(wrong, "--smem-verify").stderr


def test_a_size_may_lose_bits_in_a_cast():
    narrow = cast("%low", "%size", "index to i32") + cast("%n", "%low", "i32 to index")
    assert not shares(get_plan(kernel(narrow + WRITE, below("%t", "%size", load()))))
