"""The lowered ops reach PTX and AMDGCN, which assemble."""

# REQUIRES: pytest, ptxas
# RUN: env PYTHONPATH=%S %{pytest} %s

import re
from random import Random

import pytest
import test_combine as combine
import test_convert as convert
import test_memory as memory
from kernels import make_conversion, seeds

from smem_dev.lowering import lower
from smem_dev.measure import SharedBytes, shared_bytes
from smem_dev.tiles.layouts import Cluster, Mma
from smem_dev.tiles.sample import Threads, pick_layout, pick_shape, pick_threads
from smem_dev.tools import run


def assemble(kernel):
    target = kernel.threads.target
    lowered = lower(kernel.plan("--smem-lower"), target)
    [assembly] = lowered.assembly.values()
    if target == "gfx942":
        run(["llvm-mc", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942"], assembly)
    assert list(shared_bytes(lowered).values()) == [SharedBytes(kernel.scratch, 0)]
    return assembly


@pytest.mark.parametrize("seed", seeds(16))
def test_conversion(seed):
    random = Random(seed)
    threads = pick_threads(random)
    shape = pick_shape(random, threads)
    source, target = (pick_layout(random, threads, shape) for _ in range(2))
    element = convert.ELEMENTS[seed % len(convert.ELEMENTS)]
    assemble(make_conversion(random, threads, shape, source, target, element))


@pytest.mark.parametrize("seed", seeds(9))
def test_reduce_and_scan(seed):
    case = combine.Case(
        seed, [combine.integers, combine.floats, combine.greatest_and_its_tag]
    )
    for op, flag in [("reduce", "broadcast"), ("scan", "reverse")]:
        case.add(op, flag, case.scan(), case.layout.elements(case.shape))
    assemble(case.kernel)


@pytest.mark.parametrize("lanes", [32, 64])
@pytest.mark.parametrize("element", list(memory.DTYPES))
def test_atomics_and_all_reduce(element, lanes):
    kernel = memory.make_all_reduce(Random(0), Threads(lanes, 2), element, "max")
    is_float = element[0] == "f"
    for kind in memory.FLOAT_UPDATES if is_float else [*memory.INTEGER_UPDATES, "hit"]:
        memory.add_atomic(Random(0), kernel, kind, element, is_used=True)
    assemble(kernel)


@pytest.mark.parametrize(
    ("threads", "source", "target", "widest"),
    [
        (
            convert.NVIDIA,
            convert.ROWS,
            convert.COLUMNS,
            r"st\.shared\.(v4\.b32|v2\.b64)",
        ),
        (convert.AMD, convert.WIDE_ROWS, convert.WIDE_COLUMNS, r"ds_write_b128"),
    ],
)
def test_a_transpose_is_vectorised(threads, source, target, widest):
    """Only one side can be, since no two elements share a thread on both."""
    kernel = make_conversion(Random(0), threads, [64, 64], source, target, "f32")
    accesses = re.findall(r"\b(?:st\.shared|ds_write)\S*", assemble(kernel))
    assert accesses
    assert all(re.fullmatch(widest, access) for access in accesses), accesses


def test_a_cluster_uses_distributed_shared_memory():
    source = Cluster([2, 1], [2, 1], [1, 0], Mma([2, 2]))
    target = Cluster([1, 2], [1, 2], [1, 0], convert.ROWS)
    ptx = assemble(
        make_conversion(Random(0), Threads(32, 4, 2), [64, 128], source, target, "f16")
    )
    for instruction in ("mapa.shared::cluster", "barrier.cluster.wait"):
        assert instruction in ptx


@pytest.mark.parametrize(
    ("options", "instruction"),
    [
        ("alignment 16", r"st\.global\.(v4\.b32|v2\.b64)"),
        ("alignment 16 bulk", r"cp\.async\.bulk\.global\.shared::cta"),
    ],
)
def test_a_store_writes_whole_runs(options, instruction):
    kernel = memory.make_store(
        Random(0), convert.NVIDIA, [64, 64], Mma([2, 2]), "f16", options
    )
    assert re.search(instruction, assemble(kernel))
