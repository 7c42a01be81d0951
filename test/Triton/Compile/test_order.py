"""Every pair of accesses that Triton's own assembly orders is ordered in ours.

The other files check the same for each kernel of theirs that gains.
"""

import pytest
from assembly import Kind
from asynchronous_kernels import (
    copy_to_wgmma,
    make_case,
    tdm_load,
    wgmma_displaced,
    wgmma_in_worker,
    wgmma_refill,
    worker_store,
)
from compiling import Subject

from mlir_smem.triton import _pipeline, enable, explain
from smem_dev.triton import reusing_kernels

pytestmark = pytest.mark.filterwarnings("error::mlir_smem.SmemWarning")

CASES = {
    "wgmma": make_case(wgmma_refill, warps=8, BRANCH=False),
    "branch": make_case(wgmma_refill, warps=8, BRANCH=True),
    "displaced": make_case(wgmma_displaced, warps=8),
    "worker": make_case(wgmma_in_worker),
    "tdm": make_case(tdm_load, "gfx1250"),
    "fence": make_case(copy_to_wgmma),
}
TDM = pytest.param("tdm", marks=pytest.mark.not_3_5)


@pytest.mark.parametrize("name", [TDM if name == "tdm" else name for name in CASES])
def test_triton_drops_no_barrier_or_fence_for_ours(name):
    Subject(CASES[name]).check_order()


@pytest.mark.triton("3.7", "3.8", "3.9")
def test_a_barrier_in_a_partition_on_amd_is_not_the_blocks():
    subject = Subject(make_case(reusing_kernels.specialized, "gfx1250"))
    stock, ours = subject.compile_stock(), subject.compile_ours()
    assert ours.metadata.smem["barriers_added"] > 0
    counts = [
        kernel.asm["amdgcn"].count("s_barrier_wait -1") for kernel in (stock, ours)
    ]
    assert counts[0] == counts[1]


@pytest.mark.usefixtures("no_machine_code")
def test_a_wait_of_the_default_warps_does_not_end_a_workers_store():
    with enable(objective="bytes"):
        buffers = explain(make_case(worker_store).compile()).buffers
    a, b = (
        next(buffer for buffer in buffers if buffer.source.startswith(name))
        for name in ("outgoing", "later")
    )
    assert a.offset + a.size <= b.offset or b.offset + b.size <= a.offset


@pytest.mark.triton("3.5", "3.6")
@pytest.mark.parametrize(
    ("name", "queue"),
    [
        *((name, "wgmma") for name in ("wgmma", "displaced", "worker")),
        pytest.param("tdm", "tdm", marks=pytest.mark.not_3_5),
    ],
)
def test_the_check_finds_what_triton_drops_if_it_sees_ours(name, queue, monkeypatch):
    monkeypatch.setattr(_pipeline, "_HIDDEN_BARRIERS", {})
    subject = Subject(CASES[name])
    # The capacity changes only the key in Triton's cache.
    faulty = subject.compile_assembly(objective="bytes", capacity=1 << 20)
    lost = subject.compare_with_stock(subject.get_assembly(faulty)).lost
    assert ("barrier", queue) in {(pair.missing, pair.earlier.queue) for pair in lost}


@pytest.mark.triton("3.7", "3.8", "3.9")
def test_the_check_finds_a_fence_that_comes_before_the_wait():
    subject = Subject(CASES["fence"])
    before, wait, after = subject.get_assembly(subject.compile_ours()).partition(
        "cp.async.wait_group"
    )
    faulty = before + wait + after.replace("fence.proxy.async", "// ")
    assert any(i.kind is Kind.FENCE for i in subject.read(faulty))
    lost = subject.compare_with_stock(faulty).lost
    found = {(pair.missing, pair.earlier.queue, pair.later.queue) for pair in lost}
    assert ("fence", "cp.async", "wgmma") in found
