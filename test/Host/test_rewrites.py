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
