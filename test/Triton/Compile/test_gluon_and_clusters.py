"""Kernels that allocate shared memory by hand, and kernels on a cluster of blocks."""

import dataclasses
import inspect

import gluon_kernels
import pytest
from compiling import Subject, stop_at
from triton.experimental.gluon import language as gl

from mlir_smem.triton import enable, explain
from smem_dev.triton.cases import CASES, Case

pytestmark = pytest.mark.filterwarnings("error::mlir_smem.SmemWarning")

A_BYTES = C_BYTES = 128 * 64 * 2
B_BYTES = 64 * 64 * 2


def compile_and_explain(case):
    with stop_at("plan"):
        plain = case.compile()
        with enable(objective="bytes"):
            kernel = case.compile()
    found = explain(kernel)
    assert found.triton_bytes == plain.metadata.shared
    assert found.bytes == kernel.metadata.shared <= plain.metadata.shared
    if found.bytes < found.triton_bytes:
        Subject(case, kernel).check_order()
    return kernel, found


def compile_gluon(function, pointers, target, **constants):
    config = {"num_warps": 4, **constants}
    case = Case(function.__name__, function, {"*fp16": pointers}, config, target)
    return compile_and_explain(case)


def find_line(function, text):
    """The file and the number of the one line of `function` that has `text`."""
    lines, first = inspect.getsourcelines(function.fn)
    (number,) = (n for n, line in enumerate(lines, first) if text in line)
    return inspect.getsourcefile(function.fn), number


def get_lines(buffer):
    return [(at.file, at.line) for at in buffer.locations]


def check_allocations(found, function, sizes):
    """`sizes` has the bytes of each variable that the kernel allocates."""
    allocations = [b for b in found.buffers if b.op == "ttg.local_alloc"]
    assert sorted((get_lines(b), b.size) for b in allocations) == sorted(
        ([find_line(function, f" {name} = gl.allocate_shared_memory(")], size)
        for name, size in sizes.items()
    )


def check_descriptors(found, function):
    """Each is built in shared memory, in a function that the kernel calls."""
    inner = find_line(gluon_kernels.describe, "make_tensor_descriptor")
    lines = [get_lines(b) for b in found.buffers if b.op == "ttng.tensormap_create"]
    assert sorted(lines) == [
        [inner, find_line(function, f"{name}_desc = describe(")] for name in "abc"
    ]


@pytest.mark.not_3_5
def test_tma_and_wgmma():
    function = gluon_kernels.wgmma_matmul
    kernel, found = compile_gluon(function, "a b c", "sm90")
    for op in ("async_tma_copy_global_to_local", "wait_barrier", "warp_group_dot"):
        assert f"ttng.{op}" in kernel.asm["ttgir"]
    sizes = {"a_tile": A_BYTES, "b_tile": B_BYTES, "c_tile": C_BYTES, "arrived": 8}
    check_allocations(found, function, sizes)
    check_descriptors(found, function)


@pytest.mark.not_3_5
def test_tcgen05_with_specialized_warps():
    function = gluon_kernels.specialized_matmul
    kernel, found = compile_gluon(function, "a b c", "sm100")
    assert "ttng.tc_gen5_mma" in kernel.asm["ttgir"]
    assert "ttg.warp_specialize" in kernel.asm["ttgir"]
    tiles = {"a_ring": 2 * A_BYTES, "b_ring": 2 * B_BYTES, "c_tile": C_BYTES}
    check_allocations(found, function, tiles | {"full": 16, "empty": 16, "done": 8})
    check_descriptors(found, function)


def make_padded(pairs):
    return gl.PaddedSharedLayout.with_identity_for(pairs, [64, 64], [1, 0])


@pytest.mark.parametrize(
    ("pairs", "elements"),
    [
        # Padding follows each interval but the last, and that of two pairs adds up.
        ([[64, 8]], 4096 + 63 * 8),
        ([[512, 32]], 4096 + 7 * 32),
        ([[64, 8], [1024, 16]], 4096 + 63 * 8 + 3 * 16),
    ],
)
@pytest.mark.not_3_5
def test_the_size_of_a_padded_buffer_includes_its_padding(pairs, elements):
    function = gluon_kernels.padded_transpose
    _, found = compile_gluon(function, "x y", "gfx950", PADDED=make_padded(pairs))
    check_allocations(found, function, {"tile": 2 * elements})
    assert found.bytes == 2 * elements


@pytest.mark.not_3_5
def test_padded_buffers_share_their_bytes():
    function = gluon_kernels.padded_sum
    _, found = compile_gluon(function, "x y", "gfx950", PADDED=make_padded([[64, 8]]))
    size = 2 * (4096 + 63 * 8)
    check_allocations(found, function, {"first": size, "second": size})
    assert found.bytes == size < found.triton_bytes


def test_a_larger_cluster_is_explained():
    case = CASES["matmul.0.sm90"]
    case = dataclasses.replace(case, config=case.config | {"num_ctas": 4})
    _, found = compile_and_explain(case)
    assert max(b.offset + b.size for b in found.buffers) == found.triton_bytes


@pytest.mark.parametrize("target", ["sm90", "sm100"])
@pytest.mark.parametrize(
    ("name", "load"), [("matmul.0", "tl.load("), ("matmul_tma.0", "da.load(")]
)
def test_a_cluster_keeps_the_placement_of_triton(name, load, target):
    case = CASES[f"{name}.{target}"]
    case = dataclasses.replace(case, config=case.config | {"num_ctas": 2})
    kernel, found = compile_and_explain(case)
    assert kernel.metadata.num_ctas == 2
    assert found.bytes == found.triton_bytes
    assert all(buffer.offset == buffer.triton_offset for buffer in found.buffers)
    assert any("cluster" in reason.message for reason in found.reasons)
    # Each block holds three stages of both operands: all of one, and half of the other.
    stages = [b for b in found.buffers if b.purpose.startswith("pipeline stages")]
    assert sorted(b.size for b in stages) == [3 * A_BYTES // 2, 3 * A_BYTES]
    assert [get_lines(b) for b in stages] == 2 * [[find_line(case.function, load)]]
