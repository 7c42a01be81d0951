"""The rewrites on tensors save memory, and neither they nor tiles change results."""

# REQUIRES: pytest, package
# RUN: env PYTHONPATH=%S/Inputs %{pytest} %s

import os
import re

import images
import numpy as np
import pytest

from mlir_smem import InputError, StaticModule, StaticRuntime
from smem_dev.tools import run


def plan(text, options=""):
    """The size of the slab, and the IR."""
    planned = run(["smem-opt", f"--smem-host-pipeline={options}"], text).stdout
    return int(re.search(r"memref<(\d+)xi8> {smem.slab", planned)[1]), planned


def test_a_shared_fill_is_made_again():
    text = """
    !t = tensor<64x64xf32>
    func.func @main(%x: !t, %w: !t) -> !t {
      %zero = arith.constant 0.0 : f32
      %room = tensor.empty() : !t
      %zeros = linalg.fill ins(%zero : f32) outs(%room : !t) -> !t
      %a = linalg.matmul ins(%x, %w : !t, !t) outs(%zeros : !t) -> !t
      %b = linalg.matmul ins(%a, %w : !t, !t) outs(%zeros : !t) -> !t
      %c = linalg.matmul ins(%b, %w : !t, !t) outs(%zeros : !t) -> !t
      %y = linalg.matmul ins(%c, %w : !t, !t) outs(%x : !t) -> !t
      return %y : !t
    }"""
    assert plan(text)[0] == 32768 < plan(text, "rewrite=false")[0]


def test_the_operands_of_a_concatenation_are_computed_in_it():
    size, planned = plan("""
    !half = tensor<256xf32>
    !whole = tensor<512xf32>
    func.func @main(%x: !half) -> !whole {
      %room = tensor.empty() : !half
      %left = linalg.exp ins(%x : !half) outs(%room : !half) -> !half
      %right = linalg.tanh ins(%x : !half) outs(%room : !half) -> !half
      %both = tensor.concat dim(0) %left, %right : (!half, !half) -> !whole
      %result = tensor.empty() : !whole
      %y = linalg.square ins(%both : !whole) outs(%result : !whole) -> !whole
      return %y : !whole
    }""")
    assert size == 2048
    assert "copy" not in planned


def test_a_rewrite_that_saves_nothing_is_not_kept():
    text = """
    !t = tensor<64xf32>
    func.func @main(%x: !t) -> !t {
      %room = tensor.empty() : !t
      %y = linalg.exp ins(%x : !t) outs(%room : !t) -> !t
      return %y : !t
    }"""
    assert plan(text) == plan(text, "rewrite=false")


def test_random_networks():
    before = after = 0
    for seed in range(int(os.environ.get("SMEM_SEEDS", "6"))):
        text, x, expected = images.generate(seed)
        runtime = StaticRuntime(StaticModule(text, check_overlap=seed % 2))
        # The second run finds old contents in the slab.
        for _ in range(2):
            results = runtime(x)
            results = results if len(expected) > 1 else [results]
            for result, right in zip(results, expected, strict=True):
                np.testing.assert_array_equal(result, right, f"seed {seed}")
        plain = plan(text, "rewrite=false")[0]
        assert runtime.slab.size <= plain, seed
        before, after = before + plain, after + runtime.slab.size
    assert after < before * 0.75


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("weights", ["constant", "argument", "dynamic"])
@pytest.mark.parametrize(("m", "n", "k"), [(13, 37, 9), (1, 48, 70), (7, 1, 33)])
def test_a_product_adds_its_terms_in_order(m, n, k, weights, is_transposed):
    random = np.random.default_rng(0)
    a, b, c = (random.random(shape, "f4") for shape in ((m, k), (k, n), (m, n)))
    expected = c.copy()
    for at in range(k):
        expected += a[:, at, None] * b[at]
    b = b.T.copy() if is_transposed else b
    left, right, out = (
        "tensor<?x?xf32>" if weights == "dynamic" else f"tensor<{rows}x{columns}xf32>"
        for rows, columns in (a.shape, b.shape, c.shape)
    )
    maps = ", ".join(
        f"affine_map<(m, n, k) -> ({to})>"
        for to in ("m, k", "n, k" if is_transposed else "k, n", "m, n")
    )
    constant = f'%constant = arith.constant dense<"0x{b.tobytes().hex()}"> : {right}'
    text = f"""
    func.func @main(%a: {left}, %b: {right}, %c: {out}) -> {out} {{
      {constant if weights == "constant" else ""}
      %y = linalg.matmul indexing_maps = [{maps}]
          ins(%a, {"%constant" if weights == "constant" else "%b"} : {left}, {right})
          outs(%c : {out}) -> {out}
      return %y : {out}
    }}"""
    np.testing.assert_array_equal(StaticRuntime(StaticModule(text))(a, b, c), expected)


def test_a_long_function_with_dynamic_sizes_keeps_its_checks():
    row = "tensor<?xf32>"
    lines = [
        f"func.func @main(%v0: {row}, %last: {row}) -> {row} {{",
        "%c0 = arith.constant 0 : index",
        f"%size = tensor.dim %v0, %c0 : {row}",
    ]
    for at in range(100):
        other = "%last" if at == 99 else "%v0"
        lines += [
            f"%e{at} = tensor.empty(%size) : {row}",
            f"%v{at + 1} = linalg.add ins(%v{at}, {other} : {row}, {row}) "
            f"outs(%e{at} : {row}) -> {row}",
        ]
    runtime = StaticRuntime(
        StaticModule("\n".join([*lines, f"return %v100 : {row} }}"]))
    )
    x = np.arange(5, dtype="f4")
    np.testing.assert_array_equal(runtime(x, x), 101 * x)
    with pytest.raises(InputError, match=r":203:\d+: the shapes do not suit"):
        runtime(x, x[:4])


def test_a_copy_of_a_fill_keeps_its_cast():
    """Upstream's folds of fills drop it."""
    text = """
    !f = tensor<64xf32>
    !i = tensor<64xi32>
    func.func @main(%x: !f, %b: i1) -> !f {
      %number = arith.constant 2.7 : f32
      %room = tensor.empty() : !f
      %fill = linalg.fill ins(%number : f32) outs(%room : !f) -> !f
      %y = scf.if %b -> !f {
        %other = tensor.empty() : !i
        %whole = linalg.copy ins(%fill : !f) outs(%other : !i) -> !i
        %back = arith.sitofp %whole : !i to !f
        %sum = arith.addf %back, %x : !f
        scf.yield %sum : !f
      } else {
        scf.yield %x : !f
      }
      return %y : !f
    }"""
    assert (StaticRuntime(StaticModule(text))(np.zeros(64, "f4"), True) == 2).all()


def test_a_padded_tensor_is_inserted_with_its_stride():
    """Upstream's folds of fills misplace it."""
    text = """
    func.func @main(%x: tensor<2xf32>) -> tensor<8xf32> {
      %zero = arith.constant 0.0 : f32
      %padded = tensor.pad %x low[1] high[1] {
      ^bb0(%i: index):
        tensor.yield %zero : f32
      } : tensor<2xf32> to tensor<4xf32>
      %room = tensor.empty() : tensor<8xf32>
      %zeros = linalg.fill ins(%zero : f32) outs(%room : tensor<8xf32>) -> tensor<8xf32>
      %y = tensor.insert_slice %padded into %zeros[0] [4] [2]
          : tensor<4xf32> into tensor<8xf32>
      return %y : tensor<8xf32>
    }"""
    result = StaticRuntime(StaticModule(text))(np.array([1, 2], "f4"))
    assert result.tolist() == [0, 0, 1, 0, 2, 0, 0, 0]
