"""Each buffer gets the depth that fits, and the kernel computes the same."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S/Inputs %{pytest} %s

import json
import re
from pathlib import Path

import pytest
from promotion import make_matmul
from rings import check, digest, multi_buffer, optimize

from smem_dev.examples import EXAMPLES, ONE_STAGE_EXAMPLES
from smem_dev.tools import ToolError

MATMUL = (Path(__file__).parent / "Inputs/one-stage-matmul.mlir").read_text()
ATTENTION = EXAMPLES["attention"].source.read_text()
TILED = ONE_STAGE_EXAMPLES["tiled-matmul"].source.read_text()
TMA = ONE_STAGE_EXAMPLES["tma-matmul"].source.read_text()
IN_WORKGROUP = "mapping = [#gpu.memory_space<workgroup>], "


def fix(module, stages):
    return module.replace(
        "%a_tile = memref.alloc()",
        f"%a_tile = memref.alloc() {{smem.stages = {stages}}}",
    )


@pytest.mark.parametrize(
    ("options", "depths"),
    [
        ("capacity=49152", [3, 3]),
        ("capacity=40960", [3, 2]),
        ("capacity=24576", [2, 1]),
        ("", [3, 3]),
        ("target=sm_86", [4, 4]),
        ("target=sm_86 max-stages=6", [6, 6]),
        ("target=sm_90 max-stages=32", [10, 10]),
        ("target=sm_86 min-blocks=2", [3, 3]),
        ("target=sm_86 min-blocks=3", [2, 2]),
        ("target=gfx942 capacity=40960", [3, 2]),
        ("target=gfx950", [4, 4]),
    ],
)
def test_the_one_stage_matmul(options, depths):
    assert check(MATMUL, options).depths == depths


def test_one_barrier_is_left():
    assert multi_buffer(MATMUL, "capacity=40960").text.count("gpu.barrier") == 1


def test_a_tile_of_one_stage_keeps_its_barrier():
    result = multi_buffer(MATMUL, "capacity=24576")
    assert result.count_in_loop("gpu.barrier") == 2
    assert "needs 32768 bytes, and the limit is 24576" in result.messages


@pytest.mark.parametrize(
    "form",
    [
        {"depth": 320},
        {"depth": 300},
        {"depth": 320, "options": "use_alloca, "},
        {"depth": 320, "options": IN_WORKGROUP, "distributes": False},
        {"depth": 300, "options": IN_WORKGROUP, "distributes": False},
    ],
)
def test_stock_promotion(form):
    module = make_matmul(**form)
    assert multi_buffer(module, "capacity=49152").depths == [3, 3]
    result = check(module, "capacity=40960")
    assert result.depths == [3, 2]
    assert result.text.count("gpu.barrier") == 1
    assert not re.search(r"linalg\.copy|memref\.copy", result.text)


@pytest.mark.parametrize(
    ("element", "target"), [("f16", "sm_80"), ("f32", "gfx942"), ("f32", "gfx950")]
)
def test_stock_promotion_of_other_elements_and_chips(element, target):
    assert check(make_matmul(320, element), f"target={target}").depths == [4, 4]


def test_a_matmul_whose_arguments_may_overlap_is_left_alone():
    module = make_matmul(320, noalias=False)
    result = multi_buffer(module)
    assert result.text == optimize(module).text
    assert "may write what the fill reads" in result.messages


@pytest.mark.parametrize(
    ("capacity", "depths"), [(36864, [2, 1]), (53248, [3, 2]), (69632, [4, 3])]
)
def test_keys_and_values_get_different_depths(capacity, depths):
    assert check(ATTENTION, f"target=sm_86 capacity={capacity}").depths == depths


def test_of_equal_choices_the_most_even_wins():
    narrow = MATMUL.replace("64x32xf32, #", "64x64xf32, #")
    assert multi_buffer(narrow, "capacity=65536").depths == [3, 2]


@pytest.mark.parametrize(
    ("module", "target", "extra"), [(TILED, "sm_86", 0), (TMA, "sm_90a", 48)]
)
def test_the_epilogue_reuses_the_rings(module, target, extra):
    assert check(module, f"target={target} capacity={49152 + extra}").depths == [3, 3]


def test_tma_keeps_a_tile_of_one_stage_on_its_own_mbarrier():
    assert check(TMA, "target=sm_90a capacity=25000").depths == [2, 1]


@pytest.mark.parametrize(("stages", "depths"), [(1, [1, 4]), (2, [2, 4]), (5, [5, 1])])
def test_a_fixed_depth(stages, depths):
    assert check(fix(TILED, stages), "capacity=49152").depths == depths


def test_a_fixed_depth_that_does_not_fit_is_an_error():
    with pytest.raises(ToolError, match=r"does not fit: it needs 57344 bytes with"):
        multi_buffer(fix(TILED, 6), "capacity=49152")


def test_the_pipeline_takes_the_option():
    options = "target=sm_86 capacity=40960"
    together = optimize(MATMUL, f"--smem-pipeline={options} multi-buffer=true")
    apart = optimize(
        MATMUL, f"--smem-multi-buffer={options}", f"--smem-pipeline={options}"
    )
    assert together.text == apart.text
    assert "smem.arena_size = 40960" in together.text
    assert "async" not in optimize(MATMUL, f"--smem-pipeline={options}").text


def test_a_bad_depth_on_an_attribution():
    module = MATMUL.replace("%a_tile: !a_tile", "%a_tile: !a_tile {smem.stages = 0}")
    with pytest.raises(ToolError, match="must be an integer from 1 to 32"):
        multi_buffer(module)


def test_a_kernel_that_spills_can_have_rings():
    wide = EXAMPLES["attention"].source.parent / "spaces/wide-attention.mlir"
    options = "--smem-pipeline=target=sm_86 spill=true"
    assert digest(
        optimize(wide.read_text(), options + " multi-buffer=true").text
    ) == digest(optimize(wide.read_text(), options).text)


def test_a_second_run_changes_nothing():
    flags = ("--smem-multi-buffer=capacity=24576", "--mlir-print-local-scope")
    once = optimize(MATMUL, *flags).text
    assert optimize(once, *flags).text == once


def test_an_outside_launcher_is_warned():
    assert "must now pass 65536 bytes" in multi_buffer(MATMUL, "target=sm_86").messages
    assert not multi_buffer(TILED, "target=sm_86").messages


@pytest.mark.parametrize(
    ("options", "rings"),
    [
        ("capacity=40960", [(3, 8192, "capacity"), (2, 8192, "capacity")]),
        ("capacity=24576", [(2, 8192, "capacity"), (1, 8192, "capacity")]),
        ("target=sm_86 max-stages=2", [(2, 8192, "max-stages")] * 2),
        ("target=sm_86 min-blocks=2", [(3, 8192, "min-blocks")] * 2),
        ("target=sm_90 max-stages=32", [(10, 8192, "iterations")] * 2),
    ],
)
def test_the_report_has_each_depth_and_the_cost_of_one_more(options, rings, tmp_path):
    path = tmp_path / "report.json"
    optimize(multi_buffer(MATMUL, options).text, f"--smem-report=output={path}")
    [kernel] = json.loads(path.read_text())["kernels"]
    assert [
        (ring["stages"], ring["next_stage_bytes"], ring["limited_by"])
        for ring in kernel["rings"]
    ] == rings


def test_a_stage_in_the_bytes_of_the_epilogue_costs_nothing():
    large = TILED.replace("memref<64x64xf32, #", "memref<64x256xf32, #")
    result = multi_buffer(large, "target=sm_86 max-stages=2")
    assert re.findall(r"next_stage_bytes = (\d+)", result.text) == ["0", "0"]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--smem-multi-buffer=max-stages=0", "max-stages must be from 1 to 32"),
        ("--smem-multi-buffer=max-stages=33", "max-stages must be from 1 to 32"),
        ("--smem-multi-buffer=min-blocks=0", "min-blocks must be at least 1"),
        ("--smem-multi-buffer=min-blocks=2", "min-blocks needs a target"),
        ("--smem-multi-buffer=target=sm_86 min-blocks=17", "holds at most 16 blocks"),
        ("--smem-multi-buffer=target=sm_1", "unknown target"),
        ("--smem-pipeline=max-stages=3", "need multi-buffer=true"),
        ("--smem-pipeline=multi-buffer=true space=private", "for the workgroup space"),
    ],
)
def test_bad_options(flag, message):
    with pytest.raises(ToolError, match=message):
        optimize(MATMUL, flag)


@pytest.mark.parametrize("stages", ["0", "-1", "33", "true", '"3"'])
def test_bad_depths(stages):
    with pytest.raises(ToolError, match="must be an integer from 1 to 32"):
        multi_buffer(fix(TILED, stages))


def test_amd_gets_no_depths_that_it_cannot_unroll():
    long = MATMUL.replace("%c320 = arith.constant 320", "%c320 = arith.constant 3200")
    options = f"max-stages=7 capacity={13 * 8192}"
    assert multi_buffer(long, f"target=sm_80 {options}").depths == [7, 6]
    assert multi_buffer(long, f"target=gfx950 {options}").depths == [6, 6]


def test_amd_says_when_slots_become_one_object():
    assert "reuses several slots" in multi_buffer(TILED, "target=gfx942").messages
    assert not multi_buffer(TILED, "target=gfx950").messages


EXPECT = "nvgpu.mbarrier.arrive.expect_tx %full[%c0], %bytes_per_step : !mbarrier"


@pytest.mark.parametrize(
    "module",
    [
        TMA.replace("%full[%c0]", "%full[%thread]"),
        TMA.replace(
            "%parity = arith",
            f"scf.if %is_leader {{}} else {{ {EXPECT} }} %parity = arith",
        ),
    ],
)
def test_tma_needs_one_thread_that_alone_arrives(module):
    result = multi_buffer(module, "target=sm_90a")
    assert result.depths == []
    assert "plain form of a fill by TMA" in result.messages


def test_a_ring_is_not_carved_where_a_slot_is_never_used():
    once = fix(TMA.replace("%c0 to %c8 step %c1", "%c0 to %c1 step %c1"), 2)
    result = check(once, "target=sm_90a")
    assert "smem.carved" not in optimize(result.text, "--smem-allocate").text


def test_the_mbarrier_stays_if_it_also_publishes_other_data():
    note = "memref<1xf32, #gpu.address_space<workgroup>>"
    module = (
        TMA.replace("%zeros =", f"%note = memref.alloc() : {note} %zeros =")
        .replace(
            EXPECT,
            f"%one = arith.constant 1.0 : f32 memref.store %one, %note[%c0] : {note} "
            + EXPECT,
        )
        .replace(
            "// B's rows",
            f"%seen = memref.load %note[%c0] : {note} "
            "scf.if %is_leader {} else { memref.store %seen, %c[%c0, %c0] : !c } //",
        )
        .replace("%c: !c)\n        kernel", "%c: !c {llvm.noalias})\n        kernel")
    )
    result = multi_buffer(module, "target=sm_90a")
    assert result.depths == [4, 4]
    assert result.text.count("mbarrier.create") == 3
    assert digest(result.text).startswith("clean")
    assert multi_buffer(TMA, "target=sm_90a").text.count("mbarrier.create") == 2


def test_an_arena_that_was_dynamic_and_grows_is_a_warning():
    large = MATMUL.replace("64x32xf32, #", "64x256xf32, #")
    assert "must now pass 163840" in multi_buffer(large, "target=sm_80").messages
