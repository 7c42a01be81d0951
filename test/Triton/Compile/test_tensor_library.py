"""The tensor memory of the project's kernels for sm_100, and of those of fla-core.

The test takes a selection, or with SMEM_ALL_KERNELS=1 all of them as well. For the
figures of that, run pytest with -s.
"""

import warnings
from collections import Counter
from dataclasses import replace

import pytest
from assembly import NotUnderstood
from assembly_tensor import check_tensor_memory
from compiling import Subject
from fla_kernels import KERNELS, guess_cases

from mlir_smem.triton import enable
from mlir_smem.triton._usage import Limits
from smem_dev.triton.cases import CASES

LIMITS = Limits(bytes=232448, columns=512)


def measure_or_none(case):
    try:
        return case.measure()
    except Exception:
        return None


def list_cases(name):
    """The first configuration, and the one with the largest blocks and most stages."""
    guesses = guess_cases(name, "sm100")
    first = next((case for case in guesses if measure_or_none(case) is not None), None)
    if not first:
        return []

    def get_size(config):
        blocks = (v for k, v in config.items() if k[0] == "B" and type(v) is int)
        return sum(blocks), config["num_stages"], config["num_warps"] >= 4

    tuned = [config for config in KERNELS[name][1] if config]
    largest = replace(first, config=first.config | max(tuned, key=get_size, default={}))
    return [first] if largest == first else [first, largest]


def check(case, counts):
    """Neither memory grows unless the kernel is too large, and new reuse is safe."""
    stock = measure_or_none(case)
    if stock is None or not stock.tmem_size:
        return
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*(keeps Triton's|cannot be fitted)")
        with enable():
            usual = case.measure()
        with enable(objective="bytes"):
            least = case.measure()
    print(case.name, *(f"{u.shared}/{u.tmem_size}" for u in (stock, usual, least)))
    counts["with tensor memory"] += 1
    if not LIMITS.admit(stock):
        counts["too large"] += 1
        counts["over in columns"] += stock.tmem_size > LIMITS.columns
        counts["fitted"] += LIMITS.admit(usual)
    if LIMITS.admit(stock) or not LIMITS.admit(usual):
        for ours in (usual, least):
            assert ours.shared <= stock.shared
            assert ours.tmem_size <= stock.tmem_size
    counts["fewer columns by default"] += usual.tmem_size < stock.tmem_size
    if least.tmem_size < stock.tmem_size:
        counts["fewer columns for bytes"] += 1
        try:
            report = check_tensor_memory(Subject(case))
        except NotUnderstood as error:
            print("not read:", error)
            counts["not read"] += 1
            return
        # If LLVM leaves a loop unrotated, the checker follows paths that cannot be
        # taken, and doubts the waits that Triton has between two uses of one buffer.
        for failure in report.failures:
            assert failure.kind in ("barrier", "wait"), failure
            assert len(set(failure.buffers)) == 1, failure
            print("in doubt:", failure)
        counts["in doubt"] += bool(report.failures)


@pytest.mark.triton("3.9")
def test_a_kernel_of_the_library_gains_safely():
    counts = Counter()
    check(list_cases("attn.parallel.parallel_attn_bwd_kernel_dq")[0], counts)
    assert counts["fewer columns by default"] == 1
    assert not counts["not read"] + counts["in doubt"]


@pytest.mark.all_kernels
@pytest.mark.parametrize("source", ["project", "fla-core"])
def test_no_kernel_takes_more_of_either_memory_unless_it_then_fits(source):
    cases = (case for case in CASES.values() if case.target == "sm100")
    if source == "fla-core":
        cases = (case for name in KERNELS for case in list_cases(name))
    counts = Counter()
    for case in cases:
        check(case, counts)
    print(source, dict(counts))
    assert counts["fewer columns for bytes"] > counts["not read"]
