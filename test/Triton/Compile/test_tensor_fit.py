"""Kernels that are short of tensor memory are explained, re-planned and fitted."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import stand_in_driver
import triton
import triton.language as tl
from assembly_tensor import check_tensor_memory
from compiling import Subject
from triton.runtime.jit import MockTensor

from mlir_smem import SmemWarning
from mlir_smem.triton import enable, explain, prune
from smem_dev.triton import kernels, tensor_kernels
from smem_dev.triton.cases import ALL_TARGETS, Case
from smem_dev.triton.kernels import tile
from smem_dev.triton.tensor_kernels import SHORT_OF_COLUMNS

pytestmark = pytest.mark.filterwarnings("error::mlir_smem.SmemWarning")

PRODUCTS = SHORT_OF_COLUMNS["products.sm100"]
CAST_LEFT = SHORT_OF_COLUMNS["cast_left.sm100"]
SCHEMA = Path(__file__).parents[3] / "docs" / "report.schema.json"
LIMIT = 232448
ARGUMENTS = *map(MockTensor, (tl.int16, tl.bfloat16, tl.bfloat16)), 1024, 1024
MOVED = "stays in shared memory"


def change(case, **constants):
    return replace(case, config=case.config | constants)


def fit(case, **settings):
    with enable(**settings), triton.knobs.compilation.scope():
        triton.knobs.compilation.always_compile = True
        with pytest.warns(SmemWarning, match="columns of tensor memory") as caught:
            kernel = case.compile()
        usage = case.measure()
    assert len(caught) == 1
    assert (usage, usage.tmem_size) == (
        kernel.metadata.shared,
        kernel.metadata.tmem_size,
    )
    assert kernel.metadata.smem["triton_columns"] > 512 >= usage.tmem_size
    assert usage <= settings.get("capacity", LIMIT)
    return kernel


def test_new_offsets_alone_make_a_kernel_fit_and_the_assembler_accepts_it():
    with enable():
        kernel = PRODUCTS.compile()
    assert (PRODUCTS.measure().tmem_size, kernel.metadata.tmem_size) == (704, 512)
    assert kernel.metadata.smem["changes"] == []
    assert (kernel.metadata.shared, kernel.metadata.num_stages) == (
        PRODUCTS.measure(),
        2,
    )
    assert kernel.asm["cubin"]
    assert "tcgen05.alloc" in kernel.asm["ptx"]


def test_triton_drops_no_barrier_of_its_own_for_those_of_tensor_memory():
    subject = Subject(change(PRODUCTS, LAYERS=2))
    assert subject.compile_ours().metadata.smem["barriers_added"] > 0
    subject.check_order()


def test_a_left_operand_moves_to_shared_memory():
    kernel = fit(CAST_LEFT)
    assert (kernel.metadata.shared, kernel.metadata.num_stages) == (98320, 3)
    [moved] = kernel.metadata.smem["changes"]
    assert moved.startswith("the left operand of left (tensor_kernels.py:")
    assert moved.endswith(MOVED)
    assert kernel.asm["cubin"]
    assert not check_tensor_memory(Subject(CAST_LEFT, kernel)).failures


@pytest.mark.usefixtures("no_machine_code")
def test_stages_pay_for_the_bytes_of_a_moved_operand():
    changes = fit(CAST_LEFT, capacity=90_000).metadata.smem["changes"]
    assert "num_stages goes from 3 to 2" in changes
    assert any(MOVED in each for each in changes)


@triton.jit
def two_casts(ints, b, c, n, M: tl.constexpr, K: tl.constexpr):
    """The accumulators leave 128 columns, and the operands want 128 and 32."""
    wide, narrow = tl.zeros((M, 256), tl.float32), tl.zeros((M, 128), tl.float32)
    for at in range(n):
        large = tl.load(tile(ints, at * M, 0, 256, M, 256)).to(tl.bfloat16)
        small = tl.load(tile(ints, at * M, 0, K, M, K)).to(tl.bfloat16)
        wide = tl.dot(small, tl.load(tile(b, at * K, 0, 256, K, 256)), wide)
        narrow = tl.dot(large, tl.load(tile(b, at * 256, 0, 128, 256, 128)), narrow)
    tl.store(tile(c, 0, 0, 256, M, 256), wide.to(tl.bfloat16))
    tl.store(tile(c, M, 0, 128, M, 128), narrow.to(tl.bfloat16))


@pytest.mark.usefixtures("no_machine_code")
def test_only_as_many_operands_move_as_must():
    config = {"M": 128, "K": 64, "num_warps": 8, "num_stages": 2}
    kernel = fit(
        Case("two_casts", two_casts, CAST_LEFT.types, config, "sm100"), capacity=1 << 20
    )
    [moved] = kernel.metadata.smem["changes"]
    assert moved.startswith("the left operand of small")


@pytest.mark.usefixtures("no_machine_code")
def test_an_accumulator_gives_up_its_second_slot_before_a_stage_goes():
    kernel = fit(SHORT_OF_COLUMNS["persistent.sm100"])
    assert kernel.metadata.num_stages == 3
    [changed] = kernel.metadata.smem["changes"]
    assert "disallow_acc_multi_buffer" in changed


@pytest.mark.triton("3.6", "3.7", "3.8")
@pytest.mark.usefixtures("no_machine_code")
def test_a_kernel_that_is_near_both_limits_fits():
    assert fit(SHORT_OF_COLUMNS["expert_mlp.sm100"]).metadata.num_stages == 2


@pytest.mark.usefixtures("no_machine_code")
def test_an_explanation_has_both_memories():
    case = change(SHORT_OF_COLUMNS["half_products.sm100"], D=64, LAYERS=3)
    stock = explain(case.compile())
    with enable(objective="bytes"):
        kernel = case.compile()
    ours = explain(kernel)
    before, after = stock.tensor_memory, ours.tensor_memory
    assert (before.columns, before.least_columns) == (case.measure().tmem_size, 128)
    assert (after.triton_columns, after.columns) == (before.columns, 128)
    assert (stock.resident_blocks, ours.resident_blocks) == (2, 4)
    assert after.waits_added == kernel.metadata.smem["waits_added"]
    assert {(b.purpose, b.size) for b in after.buffers} == {
        ("accumulator, 64x64xf32", 64),
        ("left operand, 64x64xbf16", 32),
    }
    assert [(b.triton_offset, b.triton_lanes) for b in after.buffers] == [
        (b.offset, b.lanes) for b in before.buffers
    ]
    assert "128 columns of tensor memory, within the limit of 512." in str(ours)
    assert "128 of 512 columns; enough for 4 resident blocks" in str(ours.report)

    report = json.loads(ours.report.to_json())
    jsonschema.validate(report, json.loads(SCHEMA.read_text()))
    listed = report["kernels"][0]["tensor_memory"]["buffers"]
    assert [(b["offset"], b["lanes"]) for b in listed] == [
        (b.offset, b.lanes) for b in after.buffers
    ]


@pytest.mark.usefixtures("no_machine_code")
def test_advice_counts_columns():
    found = explain(CAST_LEFT.compile())
    assert found.fits is found.report.fits is False
    assert {(a.name, a.value, a.columns) for a in found.advice} == {
        ("M", 128, 512),
        ("N", 128, 512),
    }


@pytest.fixture
def gpu(monkeypatch, no_machine_code):
    return stand_in_driver.install(monkeypatch, ALL_TARGETS["sm100"], LIMIT)


def test_a_launch_passes_tritons_check(gpu):
    kernel = triton.jit(tensor_kernels.cast_left.fn)[(1,)]
    with pytest.raises(triton.OutOfResources, match="tensor memory"):
        kernel(*ARGUMENTS, **CAST_LEFT.config)
    with enable(), pytest.warns(SmemWarning, match="It now takes 98320 and 512"):
        kernel(*ARGUMENTS, **CAST_LEFT.config)
    assert [each.tmem_size for each in gpu.launches] == [512]


def test_the_error_says_how_near_it_is_and_what_to_shrink(gpu):
    launch = triton.jit(kernels.swiglu.fn)[(1,)]
    config = {"BM": 256, "BN": 256, "BK": 16, "num_warps": 8, "num_stages": 1}
    with enable(), pytest.raises(triton.OutOfResources, match="tensor mem") as caught:
        launch(*[MockTensor(tl.bfloat16)] * 4, 1024, 1024, **config)
    message = str(pickle.loads(pickle.dumps(caught.value)))
    assert "still takes 1024 columns, which is 512 more than 512" in message
    assert "`BN=128` takes" in message


def test_prune_drops_a_configuration_that_is_over_in_columns(gpu):
    configs = [
        triton.Config({"M": 256, "N": n, "K": 32}, num_warps=8) for n in (128, 256)
    ]
    tune = triton.autotune(configs, [], prune_configs_by={"early_config_prune": prune})
    tuned = tune(triton.jit(tensor_kernels.cast_left.fn))
    tuned.nargs = dict(zip(tuned.arg_names, ARGUMENTS, strict=False))
    assert tuned.prune_configs({}) == configs[:1]
