"""The kit's Triton kernels, each as Triton compiles it and as we do."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlir_smem import SmemWarning
from mlir_smem.triton import disable, enable
from mlir_smem.triton._usage import read_kernel_usage
from smem_dev import launcher
from smem_dev.examples import Argument, Array, Arrays, Example
from smem_dev.kit_data import KernelFolder
from smem_dev.tools import ToolError
from smem_dev.triton import kernels, reusing_kernels, tensor_gluon
from smem_dev.triton.cases import ALL_TARGETS, CASES, Case
from smem_dev.triton.oversized import OVERSIZED

_TOLERANCE = 2e-2
"""Results, and the weights of attention, are rounded to half precision."""
_TILE, _TRIPS = 64, 40
_LENGTH, _SCALE = 512, 0.125
_MATMUL_TRIPS = 8


@dataclass(frozen=True)
class Check:
    case: Case
    data: Example
    """The arrays, which are the kernel's first parameters, and their reference."""
    scalars: list[tuple[str, float]]
    blocks: int = 1


def _split(x: Array) -> Array:
    return x.reshape(-1, _TILE, _TILE)


def _copy(x: Array, y: Array) -> Arrays:
    return {"y": x}


def _transpose_some(x: Array, y: Array) -> Arrays:
    tiles = _split(x).copy()
    tiles[:_TRIPS:3] = _split(x)[:_TRIPS:3].transpose(0, 2, 1)
    return {"y": tiles.reshape(x.shape)}


def _square(x: Array, y: Array) -> Arrays:
    return {"y": (_split(x) @ _split(x)).reshape(x.shape)}


def _multiply_twice(x: Array, y: Array) -> Arrays:
    """All operands are read from the start of `x`."""
    narrow = x @ x[:_TILE]
    wide = x @ x.reshape(_TILE, -1) + 1
    return {"y": np.concatenate([narrow.ravel(), wide.ravel()]).reshape(y.shape)}


def _attend(q: Array, k: Array, v: Array, out: Array, lse: Array) -> Arrays:
    weights = np.tril(np.exp2(q @ k.T * _SCALE))
    total = weights.sum(axis=1, keepdims=True)
    return {"out": weights @ v / total, "lse": np.log2(total)}


def _make_gluon_check(
    name: str, target: str, reference: Callable[..., Arrays], tiles: int
) -> Check:
    function = getattr(reusing_kernels, name)
    case = Case(
        f"{name}.{target}", function, {"*fp16": "x y"}, {"num_warps": 4}, target
    )
    shape = (tiles * _TILE, _TILE)
    arrays = Argument("x", shape, "float16"), Argument("y", shape, "float16", False)
    return Check(case, Example(case.name, arrays, reference), [("int32", _TRIPS)])


def _make_tensor_memory_check() -> Check:
    function, types = tensor_gluon.two_products, {"*fp16": "x y"}
    case = Case("two_products.sm100", function, types, {"num_warps": 8}, "sm100")
    arrays = (
        Argument("x", (2 * _TILE, _TILE), "float16"),
        Argument("y", (6 * _TILE, _TILE), "float16", is_read=False),
    )
    return Check(case, Example(case.name, arrays, _multiply_twice), [])


def _make_matmul_check(case: Case) -> Check:
    rows, columns, depth = (case.config[name] for name in ("BM", "BN", "BK"))
    depth *= _MATMUL_TRIPS
    is_tma = case.function is kernels.matmul_tma
    arrays = (
        Argument("a", (rows, depth), "float16"),
        Argument("b", (columns, depth) if is_tma else (depth, columns), "float16"),
        Argument("c", (rows, columns), "float16", is_read=False),
    )

    def multiply(a: Array, b: Array, c: Array) -> Arrays:
        return {"c": a @ (b.T if is_tma else b)}

    sizes = [rows] * is_tma + [columns, depth]
    return Check(
        case, Example(case.name, arrays, multiply), [("int32", n) for n in sizes]
    )


def _make_attention_check(case: Case) -> Check:
    shape = _LENGTH, case.config["D"]
    arrays = (
        *(Argument(name, shape, "float16") for name in "qkv"),
        Argument("out", shape, "float16", is_read=False),
        Argument("lse", (_LENGTH, 1), is_read=False),
    )
    return Check(
        case,
        Example(case.name, arrays, _attend),
        [("float32", _SCALE), ("int32", _LENGTH)],
        blocks=_LENGTH // case.config["BM"],
    )


CHECKS = {
    f"triton-{check.case.name}": check
    for check in [
        _make_gluon_check("refill", "sm80", _copy, _TRIPS + 1),
        _make_gluon_check("branch", "sm80", _transpose_some, _TRIPS + 1),
        _make_gluon_check("from_wgmma", "sm90", _square, _TRIPS),
        _make_gluon_check("specialized", "sm90", _copy, _TRIPS + 1),
        _make_tensor_memory_check(),
        _make_attention_check(CASES["attention_forward.1.sm100"]),
        _make_attention_check(CASES["attention_forward.1.gfx942"]),
        *(
            (_make_attention_check if "D" in case.config else _make_matmul_check)(case)
            for case in OVERSIZED.values()
        ),
    ]
}


def _make_folder(check: Check) -> KernelFolder:
    with enable(objective="bytes"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* It now takes", SmemWarning)
        variants = {"reuse": check.case.compile()}
    with disable():
        variants["triton"] = check.case.compile()
    ours, tritons = map(read_kernel_usage, variants.values())
    if ours.shared >= tritons.shared and ours.tmem_size >= tritons.tmem_size:
        raise ToolError(f"{check.case.name} gains nothing, and so would check nothing")

    inputs = check.data.make_inputs()
    outputs = check.data.compute_outputs(inputs)
    parameters: list[launcher.Parameter] = [{"pointer": name} for name in inputs]
    parameters += [{"scalar": scalar} for scalar in check.scalars]
    # Triton adds pointers to global scratch, and to that of its profiler.
    parameters += [{"pointer": "scratch"}, {"scalar": ("uint64", 0)}]
    sizes = (getattr(k.metadata, "global_scratch_size", 0) for k in variants.values())
    scratch = np.zeros(max(sizes) * check.blocks + 1, np.uint8)

    target = ALL_TARGETS[check.case.target]
    folder = KernelFolder(
        target.arch, {**inputs, "scratch": scratch}, outputs, _TOLERANCE
    )
    for variant, kernel in variants.items():
        if target.backend == "cuda":
            folder.code[f"{variant}.ptx"] = kernel.asm["ptx"].encode()
            [folder.target] = re.findall(r"\.target (\w+)", kernel.asm["ptx"])
        else:
            folder.code[f"{variant}.hsaco"] = kernel.asm["hsaco"]
        folder.variants[variant] = launcher.Variant(
            kernel=kernel.metadata.name,
            grid=[check.blocks, 1, 1],
            block=[kernel.metadata.num_warps * target.warp_size, 1, 1],
            static_bytes=0,
            dynamic_bytes=kernel.metadata.shared,
            parameters=parameters,
        )
    return folder


def make_folders() -> dict[str, KernelFolder]:
    return {name: _make_folder(check) for name, check in CHECKS.items()}
