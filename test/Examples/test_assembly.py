"""Every example assembles, with the shared bytes that its header states."""

# REQUIRES: pytest, ptxas
# RUN: %{pytest} %s

import re

import pytest

from smem_dev.code_quality import separate_globals
from smem_dev.examples import EXAMPLES, FOLDER
from smem_dev.lowering import is_nvidia, lower, plan
from smem_dev.measure import SharedBytes, shared_bytes
from smem_dev.tools import ToolError, run

STATIC_LIMIT = 48 * 1024


def stated_bytes(name):
    header = re.search(
        r"Shared bytes: (\d+), against (\d+) without reuse",
        EXAMPLES[name].source.read_text(),
    )
    return {"auto": int(header[1]), "no-reuse": int(header[2])}


def targets_of(example):
    nvidia = ["sm_80", "sm_90"] if example.target == "sm_80" else [example.target]
    return nvidia + ["gfx942"] * example.runs_on_amd


def measure(module, target):
    [size] = shared_bytes(lower(module, target)).values()
    return size


def test_every_file_is_described():
    files = {path.stem for path in FOLDER.glob("*.mlir")}
    assert files == {*EXAMPLES, "triton-matmul"}


@pytest.mark.parametrize("strategy", ["auto", "no-reuse"])
@pytest.mark.parametrize(
    ("name", "target"),
    [(name, target) for name in EXAMPLES for target in targets_of(EXAMPLES[name])],
)
def test_bytes(name, target, strategy):
    options = (EXAMPLES[name].source, f"target={target}", f"strategy={strategy}")
    size = stated_bytes(name)[strategy]
    if target == "gfx942" and size > 64 * 1024:
        with pytest.raises(ToolError, match=str(size)):
            plan(*options)
    elif is_nvidia(target) and size > STATIC_LIMIT:
        assert measure(plan(*options), target) == SharedBytes(0, size)
    else:
        assert measure(plan(*options), target) == SharedBytes(size, 0)


@pytest.mark.parametrize("name", [n for n in EXAMPLES if EXAMPLES[n].runs_on_amd])
def test_amdgcn_assembles(name):
    planned = plan(EXAMPLES[name].source, "target=gfx942")
    [assembly] = lower(planned, "gfx942").assembly.values()
    target = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942"]
    assert "s_endpgm" in run(["llvm-mc", *target, "--show-encoding"], assembly).stdout


def test_hopper_uses_tma_and_wgmma_on_reused_bytes():
    planned = plan(EXAMPLES["hopper-matmul"].source, "target=sm_90a")
    [ptx] = lower(planned, "sm_90a").assembly.values()
    for instruction in ("cp.async.bulk.tensor", "mbarrier.try_wait", "wgmma.mma_async"):
        assert instruction in ptx
    assert re.findall(r"\.shared \.align (\d+)", ptx) == ["1024", "1024", "8"]


@pytest.mark.parametrize("target", ["sm_80", "sm_90", "gfx942"])
def test_stock_mlir_alone_needs_twice_the_bytes(target):
    module = separate_globals(EXAMPLES["two-matmuls"].source)
    assert measure(module, target) == SharedBytes(8192, 0)
