"""The forms, ops and types in which importers give models."""

# REQUIRES: pytest, package
# RUN: %{pytest} %s

import math
import re

import numpy as np
import pytest

from mlir_smem import InputError, StaticModule, StaticRuntime
from smem_dev.tools import run

X = np.linspace(0.1, 0.9, 24, dtype="f4").reshape(4, 6)
T = "tensor<4x6xf32>"


def function(body, result=T, argument=T):
    head = f"func.func @main(%x: {argument}) -> {result}"
    return f"{head} {{\n{body}\nreturn %y : {result} }}"


def compute(source, *arguments):
    return StaticRuntime(StaticModule(source))(*arguments)


def test_bytecode_as_a_file_or_as_bytes(tmp_path):
    path = tmp_path / "model.mlirbc"
    text = function(f"%y = arith.addf %x, %x : {T}")
    run(["smem-opt", "--emit-bytecode", f"-o={path}"], text)
    for source in (path, path.read_bytes(), text.encode()):
        np.testing.assert_array_equal(compute(source, X), X + X)
    with pytest.raises(InputError, match="error"):
        StaticModule(path.read_bytes()[:-9])


def test_tosa():
    body = f"""
    %s = tosa.sigmoid %x : ({T}) -> {T}
    %y = tosa.reduce_sum %s {{axis = 1 : i32}} : ({T}) -> tensor<4x1xf32>"""
    expected = (1 / (1 + np.exp(-X))).sum(1, keepdims=True)
    np.testing.assert_allclose(
        compute(function(body, "tensor<4x1xf32>"), X), expected, 1e-6
    )


def test_softmax():
    body = f"%y = linalg.softmax dimension(1) ins(%x : {T}) outs(%x : {T}) -> {T}"
    expected = np.exp(X) / np.exp(X).sum(1, keepdims=True)
    np.testing.assert_allclose(compute(function(body), X), expected, 1e-6)


def test_pack_and_unpack():
    packed, tiles = (
        "tensor<2x2x3x4xf32>",
        "inner_dims_pos = [0, 1] inner_tiles = [3, 4]",
    )
    pack = f"""
    %nine = arith.constant 9.0 : f32
    %room = tensor.empty() : {packed}
    %y = linalg.pack %x padding_value(%nine : f32) {tiles}
        into %room : {T} -> {packed}"""
    unpack = f"""
    %room = tensor.empty() : {T}
    %y = linalg.unpack %x {tiles} into %room : {packed} -> {T}"""
    expected = np.pad(X, [(0, 2), (0, 2)], constant_values=9).reshape(2, 3, 2, 4)
    result = compute(function(pack, packed), X)
    np.testing.assert_array_equal(result, expected.transpose(0, 2, 1, 3))
    np.testing.assert_array_equal(compute(function(unpack, T, packed), result), X)


@pytest.mark.parametrize("element", ["ui8", "ui16", "ui32", "ui64", "si8", "si64"])
def test_integers_with_a_sign_or_none(element):
    dtype = np.dtype(element.replace("ui", "uint").replace("si", "int"))
    kind = f"tensor<1x{element}>"
    text = f"""func.func @main(%x: {kind}, %n: {element}) -> {kind} {{
      %c0 = arith.constant 0 : index
      %y = tensor.insert %n into %x[%c0] : {kind}
      return %y : {kind} }}"""
    most = int(np.iinfo(dtype).max)
    result = compute(text, np.zeros(1, dtype), most)
    assert (result.dtype, result[0]) == (dtype, most)
    with pytest.raises(InputError, match="argument 'n'"):
        compute(text, np.zeros(1, dtype), most + 1)


UNARY = (
    "acos asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor "
    "log log10 log1p log2 sin sinh sqrt tan tanh trunc"
)
FLOAT_OPS = {
    **{f"math.{name} %x": getattr(math, name) for name in UNARY.split()},
    "math.acosh %big": lambda x: math.acosh(x + 1),
    "math.atan2 %x, %big": lambda x: math.atan2(x, x + 1),
    "math.clampf %big to [%x, %one]": lambda _: 1,
    "math.powf %x, %big": lambda x: x ** (x + 1),
    "math.rsqrt %x": lambda x: x**-0.5,
    "math.roundeven %x": round,
}


@pytest.mark.parametrize(
    ("element", "error"), [("f16", 4e-3), ("f32", 1e-5), ("f64", 1e-12)]
)
def test_math(element, error):
    kind = f"tensor<4x6x{element}>"
    kinds = ", ".join([kind] * len(FLOAT_OPS))
    lines = [
        f"func.func @main(%x: {kind}) -> ({kinds}) {{",
        f"%one = arith.constant dense<1.0> : {kind}",
        f"%big = arith.addf %x, %one : {kind}",
        *(f"%y{at} = {op} : {kind}" for at, op in enumerate(FLOAT_OPS)),
        f"return {', '.join(f'%y{at}' for at in range(len(FLOAT_OPS)))} : {kinds} }}",
    ]
    x = X.astype(element.replace("f", "float"))
    for (op, right), result in zip(
        FLOAT_OPS.items(), compute("\n".join(lines), x), strict=True
    ):
        expected = np.vectorize(right, otypes="d")(x.astype("d"))
        np.testing.assert_allclose(result, expected, error, error, err_msg=op)


def test_math_that_classifies_or_has_two_results():
    text = """func.func @main(%x: f32) -> (f32, f32, i1, i1, i1, i1) {
      %s, %c = math.sincos %x : f32
      %0 = math.isfinite %x : f32
      %1 = math.isinf %x : f32
      %2 = math.isnan %x : f32
      %3 = math.isnormal %x : f32
      return %s, %c, %0, %1, %2, %3 : f32, f32, i1, i1, i1, i1 }"""
    assert compute(text, 0.0) == (0, 1, True, False, False, False)
    assert compute(text, math.inf)[2:] == (False, True, False, False)
    assert compute(text, 1.0)[2:] == (True, False, False, True)


def test_a_refusal_names_the_pass_that_helps():
    quantized = "tensor<4x6x!quant.uniform<i8:f32, 0.125>>"
    body = f"""
    %q = quant.qcast %x : {T} to {quantized}
    %y = quant.scast %q : {quantized} to tensor<4x6xi8>"""
    text = function(body, "tensor<4x6xi8>")
    with pytest.raises(InputError, match="cannot bufferize 'quant") as error:
        StaticModule(text)
    passes = re.findall(r"--[\w-]+", str(error.value))
    lowered = run(["smem-opt", *passes], text).stdout
    assert np.abs(compute(lowered, X) - X * 8).max() <= 1


@pytest.mark.parametrize("name", ["expm1", "log1p"])
def test_math_that_is_exact_near_zero(name):
    result = compute(function(f"%y = math.{name} %x : f32", "f32", "f32"), 1e-8)
    assert result == np.float32(1e-8)


@pytest.mark.parametrize(
    ("op", "element", "dtype"),
    [
        ("tensor.bitcast", "f32", "f4"),
        ("tensor.bitcast", "i32", "i4"),
        ("builtin.unrealized_conversion_cast", "i32", "i4"),
    ],
)
def test_an_unsigned_tensor_is_given_another_type(op, element, dtype):
    source, result = "tensor<4x6xui32>", f"tensor<4x6x{element}>"
    text = function(f"%y = {op} %x : {source} to {result}", result, source)
    np.testing.assert_array_equal(compute(text, (-X).view("u4")), (-X).view(dtype))


def test_a_foreign_model_is_told_how_to_import_it(tmp_path):
    for source in (tmp_path / "a.onnx", function(f"%y = torch.aten.relu %x : {T}")):
        with pytest.raises(InputError, match="torch-mlir-opt"):
            StaticModule(source)


def test_a_slice_with_a_stride_on_one_element():
    source, result = "tensor<1x4x6xf32>", "tensor<1x5xf32>"
    body = f"""
    %s = tensor.extract_slice %x[0, 2, 1] [1, 1, 5] [2, 1, 1] : {source} to {result}
    %y = arith.negf %s : {result}"""
    np.testing.assert_array_equal(
        compute(function(body, result, source), X[None]), -X[2:3, 1:]
    )
