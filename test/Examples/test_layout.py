"""The final assembly lays shared memory out rightly, and the check of that can fail."""

# REQUIRES: pytest, ptxas
# RUN: %{pytest} %s

import re
from pathlib import Path

import pytest

from smem_dev.assembly_layout import Kind, find_faults
from smem_dev.examples import EXAMPLES
from smem_dev.lowering import plan
from smem_dev.tools import run

TESTS = Path(__file__).parents[1]


def kinds(module, target):
    return {fault.kind for fault in find_faults(module, target)}


def plan_input(name, *options):
    return plan(TESTS / f"Conversion/Inputs/{name}.mlir", *options)


@pytest.mark.parametrize(
    ("name", "target"),
    [(name, example.target) for name, example in EXAMPLES.items()]
    + [(name, "gfx942") for name, example in EXAMPLES.items() if example.runs_on_amd],
)
def test_an_example(name, target):
    assert find_faults(plan(EXAMPLES[name].source, f"target={target}"), target) == []


@pytest.mark.parametrize("target", ["sm_80", "gfx942"])
def test_the_cases(target):
    modules = []
    for path in sorted((TESTS / "Cases").glob("*.mlir")):
        refused = "expected-error" + ("" if target == "sm_80" else "|nvgpu|nvvm")
        if not re.search(refused, path.read_text()):
            flag = f"--smem-pipeline=target={target}"
            text = run(["smem-opt", flag, "--mlir-print-local-scope", str(path)]).stdout
            name = path.stem.replace("-", "_")
            modules.append(text.strip().removeprefix("module {").removesuffix("}"))
            modules[-1] = modules[-1].replace("@kernels", f"@{name}")
    assert len(modules) > 10
    assert find_faults("\n".join(modules), target) == []


@pytest.mark.parametrize(
    ("name", "target", "kind"),
    [
        ("split-dynamic", "sm_80", Kind.OVERLAP),
        ("split-dynamic", "gfx942", Kind.OVERLAP),
        ("pointer-dynamic", "sm_80", Kind.OVERLAP),
        ("dynamic-tma", "sm_90a", Kind.ALIGNMENT),
        ("module-target", "sm_80", Kind.LIMIT),
    ],
)
def test_what_a_release_got_wrong(name, target, kind):
    released = (TESTS / f"Released/Inputs/lowered-{name}.mlir").read_text()
    assert kinds(released, target) == {kind}
    options = [] if name == "module-target" else [f"target={target}"]
    assert find_faults(plan_input(name, *options), target) == []


def test_the_launch_that_a_release_let_exceed_the_limit():
    released = TESTS / "Released/Inputs/lowered-padding-beside-arena.mlir"
    [fault] = find_faults(released.read_text(), "sm_90")
    assert fault.message == "it takes 232960 bytes, and the limit is 232448"


@pytest.mark.parametrize(
    ("name", "old", "new", "kind"),
    [
        ("hopper-matmul", "alignment = 1024 :", "alignment = 512 :", Kind.ALIGNMENT),
        ("hopper-matmul", "alignment = 8 :", "alignment = 4 :", Kind.ALIGNMENT),
        ("hopper-matmul", "<16xi8", "<8xi8", Kind.OVERLAP),
        ("large-tiles", "57792 : i32", "57791 : i32", Kind.OVERLAP),
    ],
)
def test_a_planted_fault(name, old, new, kind):
    target = EXAMPLES[name].target
    module = plan(EXAMPLES[name].source, f"target={target}")
    assert old in module
    assert kind in kinds(module.replace(old, new), target)


def test_stock_dynamic_memory_overlaps_static_memory():
    source = (TESTS / "Conversion/Inputs/split-dynamic.mlir").read_text()
    # Without a barrier, LLVM would need no memory at all.
    source = source.replace("%x = ", "gpu.barrier\n%x = ").replace("%a[%t]", "%a[%c0]")
    assert kinds(source, "sm_80") == {Kind.OVERLAP}


def test_a_static_arena_that_amd_cannot_hold():
    module = plan_input("pointer-dynamic", "target=gfx950").replace("65536x", "65540x")
    assert kinds(module, "gfx942") == {Kind.LIMIT}
