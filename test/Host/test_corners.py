"""Programs and arguments that a careless plan or check would get wrong."""

# REQUIRES: pytest, package
# RUN: %{pytest} %s

import numpy as np
import pytest

from mlir_smem import InputError, SmemWarning, StaticModule, StaticRuntime

CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 4, 8))


def start(source, **options):
    return StaticRuntime(StaticModule(source, **options))


def count_up(use, after):
    """Each trip makes a buffer from the last one's."""
    return f"""func.func @main(%x: memref<1xindex>, %out: memref<4xindex>) {{
      {CONSTANTS}
      %list = memref.alloca() : memref<4xmemref<1xindex>>
      scf.for %i = %c0 to %c4 step %c1 iter_args(%old = %x) -> memref<1xindex> {{
        %new = memref.alloc() : memref<1xindex>
        %v = memref.load %old[%c0] : memref<1xindex>
        %w = arith.addi %v, %c1 : index
        memref.store %w, %new[%c0] : memref<1xindex>
        {use}
        scf.yield %new : memref<1xindex>
      }}
      {after}
      return
    }}"""


def test_a_buffer_that_escapes_takes_no_turns():
    source = count_up(
        "memref.store %new, %list[%i] : memref<4xmemref<1xindex>>",
        """%first = memref.load %list[%c0] : memref<4xmemref<1xindex>>
        %u = memref.load %first[%c0] : memref<1xindex>
        memref.store %u, %out[%c0] : memref<4xindex>""",
    )
    with pytest.warns(SmemWarning, match="escapes"):
        runtime = start(source)
    runtime(np.zeros(1, "i8"), out := np.zeros(4, "i8"))
    assert out[0] == 1


def test_a_buffer_that_a_task_reads_takes_no_turns():
    task = """async.execute {
      %u = memref.load %new[%c0] : memref<1xindex>
      memref.store %u, %out[%i] : memref<4xindex>
      async.yield
    }"""
    with pytest.warns(SmemWarning, match="earlier instance"):
        assert start(count_up(task, "")).slab.buffers == 0


def test_a_strided_result_is_not_packed():
    runtime = start("""func.func @main(%x: memref<4x8xf32>, %c: i1, %n: index)
        -> memref<4x?xf32, strided<[8, 1]>> {
      %a = memref.alloc() : memref<4x8xf32>
      memref.copy %x, %a : memref<4x8xf32> to memref<4x8xf32>
      %s = arith.select %c, %x, %a : memref<4x8xf32>
      %v = memref.subview %s[0, 0][4, %n][1, 1]
          : memref<4x8xf32> to memref<4x?xf32, strided<[8, 1]>>
      return %v : memref<4x?xf32, strided<[8, 1]>>
    }""")
    x = np.arange(32, dtype="f4").reshape(4, 8)
    for choice in (True, False):
        np.testing.assert_array_equal(runtime(x, choice, 3), x[:, :3])


@pytest.mark.parametrize("kind", ["alloc", "alloca"])
@pytest.mark.parametrize("branch", ["", "cf.cond_br %c, ^a, ^b ^b: return ^a:"])
@pytest.mark.parametrize(
    "around",
    ["{}", "%t = async.execute {{ {} async.yield }} async.await %t : !async.token"],
)
def test_a_callee_in_a_loop_is_planned(kind, branch, around):
    row = "memref<1024xf32>"
    call = around.format(f"func.call @f(%x, %y, %c) : ({row}, {row}, i1) -> ()")
    runtime = start(f"""func.func private @f(%x: {row}, %y: {row}, %c: i1) {{
      %t = memref.{kind}() : {row}
      linalg.add ins(%x, %y : {row}, {row}) outs(%t : {row})
      {branch}
      memref.copy %t, %y : {row} to {row}
      return
    }}
    func.func @main(%x: {row}, %y: {row}, %c: i1, %n: index) {{
      {CONSTANTS}
      scf.for %i = %c0 to %n step %c1 {{ {call} }}
      return
    }}""")
    x, y = np.ones(1024, "f4"), np.zeros(1024, "f4")
    x.flags.writeable = False
    runtime(x, y, True, 10000)
    assert (y == 10000).all()
    assert runtime.slab.size == 4096
    runtime.check_for_leaks()


@pytest.mark.parametrize("shapes", [[(2, 0), (3, 5)], [(0, 2), (3, 5)]])
def test_empty_operands_must_agree(shapes):
    runtime = start("""func.func @main(
        %a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
      linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>)
          outs(%c : memref<?x?xf32>)
      return
    }""")
    with pytest.raises(InputError, match="differ in a dimension"):
        runtime(*(np.ones(shape, "f4") for shape in [*shapes, (shapes[0][0], 5)]))


def test_a_reshape_keeps_the_number_of_elements():
    runtime = start("""func.func @main(%x: tensor<?xf32>) -> tensor<4x4xf32> {
      %s = arith.constant dense<4> : tensor<2xindex>
      %a = tensor.reshape %x(%s) : (tensor<?xf32>, tensor<2xindex>) -> tensor<4x4xf32>
      %b = arith.addf %a, %a : tensor<4x4xf32>
      return %b : tensor<4x4xf32>
    }""")
    x = np.arange(16, dtype="f4")
    with pytest.raises(InputError, match="numbers of elements"):
        runtime(x[:2])
    np.testing.assert_array_equal(runtime(x).ravel(), 2 * x)


@pytest.mark.parametrize("manage_outputs", [False, True])
def test_a_negative_size(manage_outputs):
    source = f"""func.func @main(%n: index) -> memref<?xf32> {{
      {CONSTANTS}
      %m = arith.minsi %n, %c8 : index
      %a = memref.alloc(%m) : memref<?xf32>
      return %a : memref<?xf32>
    }}"""
    with pytest.raises(InputError, match="negative size"):
        start(source, manage_outputs=manage_outputs)(-1)


def test_a_transpose_in_place_overlaps():
    source = """func.func @main(%x: memref<4x4xf32>) {
      linalg.transpose ins(%x : memref<4x4xf32>) outs(%x : memref<4x4xf32>)
          permutation = [1, 0]
      return
    }"""
    with pytest.raises(InputError, match="overlaps"):
        start(source, check_overlap=True)(np.ones((4, 4), "f4"))
