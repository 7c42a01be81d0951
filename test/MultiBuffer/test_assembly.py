"""The examples assemble, and their waits leave later loads in flight."""

# REQUIRES: pytest, ptxas
# RUN: %{pytest} %s

import re

import numpy as np
import pytest

from smem_dev.assembly_layout import find_faults
from smem_dev.examples import EXAMPLES, ONE_STAGE_EXAMPLES
from smem_dev.launcher import count_mismatches
from smem_dev.lowering import lower, plan
from smem_dev.measure import shared_bytes
from smem_dev.tools import run

ALL = ONE_STAGE_EXAMPLES | {"attention": EXAMPLES["attention"]}


def assemble(name, target, *options):
    """The assembly and its shared bytes, once ptxas or llvm-mc has accepted it."""
    planned = plan(ALL[name].source, f"target={target}", "multi-buffer", *options)
    assert find_faults(planned, target) == []
    lowered = lower(planned, target)
    [assembly], [size] = lowered.assembly.values(), shared_bytes(lowered).values()
    if target.startswith("gfx"):
        run(["llvm-mc", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}"], assembly)
    return assembly, size.static + size.dynamic


@pytest.mark.parametrize(
    ("name", "capacity", "pending"),
    [("tiled-matmul", 65536, 2), ("tiled-matmul", 40960, 1), ("attention", 61440, 1)],
)
def test_cp_async(name, capacity, pending):
    ptx, size = assemble(name, "sm_86", f"capacity={capacity}")
    assert size == capacity
    assert set(re.findall(r"cp\.async\.wait_group\s+(\d+)", ptx)) == {f"{pending}", "0"}
    assert set(re.findall(r"cp\.async\.c(\w)\.shared.*, (\d+);", ptx)) == {("g", "16")}


def test_tma():
    ptx, size = assemble("tma-matmul", "sm_90a")
    assert size >= 65536
    before_first_wait = ptx[: ptx.index("mbarrier.try_wait")]
    assert before_first_wait.count("cp.async.bulk.tensor") >= 2 * 3


@pytest.mark.parametrize(
    ("target", "load", "per_stage"),
    [
        ("gfx942", "global_load_lds_dword ", 16),
        ("gfx950", "global_load_lds_dwordx4", 4),
    ],
)
def test_loads_to_lds(target, load, per_stage):
    """LLVM adds waits of its own, and must find that it needs none."""
    text, _ = assemble("tiled-matmul", target, "max-stages=3")
    assert text[: text.index("s_barrier")].count(load) == 2 * per_stage
    loop = text[text.index("s_barrier") : text.index("vmcnt(0)")]
    assert loop.count("s_barrier") >= 3
    assert set(re.findall(r"vmcnt\((\d+)\)", loop)) == {str(per_stage)}


def test_loads_to_lds_stay_in_flight_if_the_epilogue_must_reuse_their_slots():
    text, size = assemble("tiled-matmul", "gfx942")
    assert size == 65536
    assert text[: text.index("vmcnt(0)")].count("vmcnt(32)") == 4


@pytest.mark.parametrize("name", ALL)
def test_the_lowered_kernel_matches_numpy(name, tmp_path):
    example = ALL[name]
    inputs = example.make_inputs()
    command = ["smem-run", "-", "--optimize"]
    for i, (argument, values) in enumerate(inputs.items()):
        path = tmp_path / argument
        np.save(f"{path}.npy", values)
        command += [f"--arg={i}={path}.npy", f"--output={i}={path}-after.npy"]
    run(command, plan(example.source, f"target={example.target}", "multi-buffer"))
    for argument, expected in example.compute_outputs(inputs).items():
        actual = np.load(tmp_path / f"{argument}-after.npy")
        assert count_mismatches(actual, expected) == 0, argument
