"""The passes and the runner, on MLIR text."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mlir_smem.triton
from mlir_smem import (
    DoesNotFit,
    Finding,
    InputError,
    Location,
    SmemWarning,
    plan,
    run,
    run_passes,
)
from smem_dev.examples import EXAMPLES, FOLDER

EXAMPLE = EXAMPLES["two-matmuls"]
REVERSE = """\
gpu.module @m {
  gpu.func @reverse(%data: memref<32xf32>, %scale: f32) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %tile = memref.alloc() : memref<32xf32, 3>
    %id = gpu.thread_id x
    %other = affine.apply affine_map<(i) -> (31 - i)>(%id)
    %in = memref.load %data[%id] : memref<32xf32>
    memref.store %in, %tile[%id] : memref<32xf32, 3>
    gpu.barrier
    %out = memref.load %tile[%other] : memref<32xf32, 3>
    %scaled = arith.mulf %out, %scale : f32
    memref.store %scaled, %data[%id] : memref<32xf32>
    gpu.return
  }
}
"""


def test_a_plan_as_objects():
    planned = plan(EXAMPLE.source, target="sm_90")
    [kernel] = planned.functions
    assert (kernel.name, kernel.size, kernel.is_root) == ("mm2_kernel", 4096, True)
    assert kernel.is_proven_least
    assert kernel.barriers_added == planned.text.count("smem.inserted")
    assert sorted((b.offset, b.size) for b in kernel.buffers) == [
        *[(0, 2048)] * 2,
        *[(2048, 2048)] * 2,
    ]
    lines = EXAMPLE.source.read_text().splitlines()
    for buffer in kernel.buffers:
        assert buffer.location.file == str(EXAMPLE.source)
        assert buffer.op in lines[buffer.location.line - 1]
    assert "memref.view" in run_passes(planned.text, "smem-lower")
    assert plan(EXAMPLE.source, strategy="no-reuse").functions[0].size == 8192


def test_callees_have_frames():
    functions = plan(FOLDER.parent / "test/Cases/call-chain.mlir").functions
    [root] = [function for function in functions if function.is_root]
    frames = {buffer.size for buffer in root.buffers if buffer.kind == "frame"}
    assert frames and frames <= {f.size for f in functions if not f.is_root}


@pytest.mark.parametrize(
    "act",
    [
        lambda: plan(EXAMPLE.source, capacity=4000),
        lambda: run_passes(EXAMPLE.source, "smem-pipeline{capacity=4000}"),
    ],
)
def test_does_not_fit_has_the_bytes_and_the_peak(act):
    with pytest.raises(DoesNotFit, match="kernel does not fit") as caught:
        act()
    error = caught.value
    assert (error.needed, error.limit, error.lower_bound) == (4096, 4000, 4096)
    assert [buffer.size for buffer in error.peak] == [2048, 2048]
    assert len({buffer.location for buffer in error.peak}) == 2


@pytest.mark.parametrize(
    "pipeline", ["smem-allocate,cse", " builtin.module(smem-allocate{effort=0})\n"]
)
def test_a_pipeline_with_or_without_its_anchor(pipeline):
    assert "smem.arena_size = 128" in run_passes(REVERSE, pipeline)


def test_forms_of_output():
    assert '"gpu.barrier"()' in run_passes(REVERSE, "", generic=True)
    assert 'loc("<text>":9:5)' in run_passes(REVERSE, "", locations=True)


def test_a_file_as_an_editor_saves_it(tmp_path):
    path = tmp_path / "k.mlir"
    path.write_bytes(REVERSE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert plan(path).text == plan(REVERSE).text
    path.write_text(REVERSE, encoding="utf-16")
    with pytest.raises(InputError, match="is not UTF-8"):
        plan(path)


def test_an_error_is_located():
    with pytest.raises(InputError) as caught:
        plan(REVERSE.replace("%out, %scale", "%out, %nothing"))
    assert caught.value.diagnostics[0].location == Location("<text>", 11, 32)


def test_a_warning_is_a_warning():
    escaping = """func.func @f() {
      %a = memref.alloc() : memref<4xf32>
      %0 = memref.extract_aligned_pointer_as_index %a : memref<4xf32> -> index
      return
    }"""
    with pytest.warns(SmemWarning, match="heap"):
        run_passes(escaping, "smem-plan-host")


def test_a_crash_in_a_stock_pass_is_an_error():
    # Without `cubin-features`, LLVM aborts on a chip that its default PTX lacks.
    lowering = "gpu-lower-to-nvvm-pipeline{cubin-chip=sm_90 cubin-format=isa}"
    with pytest.raises(InputError):
        run_passes(EXAMPLE.source, f"smem-pipeline,{lowering}")
    assert plan(REVERSE).functions[0].size == 128


@pytest.mark.parametrize(
    "data", [np.arange(32, dtype="<f4"), np.arange(64, dtype=">f4")[::2]]
)
def test_a_run_returns_new_arrays(data):
    before = data.copy()
    np.testing.assert_array_equal(run(REVERSE, data, 0.5)[0], before[::-1] / 2)
    np.testing.assert_array_equal(data, before)


@pytest.mark.parametrize("pipeline", ["", "smem-pipeline"])
def test_the_example_matches_numpy(pipeline):
    inputs = EXAMPLE.make_inputs()
    text = run_passes(EXAMPLE.source, pipeline)
    arrays = run(text, *inputs.values(), compare=not pipeline)
    for name, expected in EXAMPLE.compute_outputs(inputs).items():
        actual = arrays[list(inputs).index(name)]
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


def test_a_race_is_a_finding():
    with pytest.raises(Finding) as caught:
        run(REVERSE.replace("gpu.barrier", ""))
    assert caught.value.diagnostics[0].location.line in (8, 10)


def test_threads_do_not_disturb_each_other():
    def work(scale):
        assert plan(EXAMPLE.source).functions[0].size == 4096
        return run(REVERSE, np.ones(32, "f4"), scale)[0][0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == list(range(12))


def test_triton_text_needs_no_triton():
    path = FOLDER / "triton-matmul.mlir"
    text, explanation = mlir_smem.triton.replan(path)
    assert (explanation.triton_bytes, explanation.bytes) == (32768, 16384)
    assert text.count("smem.inserted") == explanation.barriers_added == 3
    assert mlir_smem.triton.replan(text)[0] == text
    run_passes(text, "smem-verify")


def test_newer_upstream_attributes_pass_through_a_triton_module():
    newer = '"arith.addi"() <{future = #arith.future<1>}> : () -> ()'
    text = (FOLDER / "triton-matmul.mlir").read_text()
    text = text.replace('"tt.return"', f'{newer}\n"tt.return"')
    assert newer in mlir_smem.triton.replan(text)[0]


def test_names_stay_text_in_an_explanation():
    text = (FOLDER / "triton-matmul.mlir").read_text()
    text = re.sub(r'(.*"ttg.local_alloc".*)', r'\1 loc("a\\1B[2J\\0A.py":1:1)', text)
    table = str(mlir_smem.triton.replan(text)[1])
    assert r"a\x1b[2J\n.py:1" in table
    assert "\x1b" not in table


def test_plan_multi_buffers_on_request():
    source = EXAMPLES["attention"].source
    result = plan(source, target="sm_86", multi_buffer=True, max_stages=2)
    assert (result.functions[0].size, result.remarks) == (45056, ())
    assert "2 stages of 8192 bytes" in str(mlir_smem.report(result.text))
    [remark] = plan(source, capacity=20480, multi_buffer=True).remarks
    assert "the limit is 20480" in remark.message


def test_fixed_depths_that_are_too_large_do_not_fit():
    text = (FOLDER / "multi-buffer/tiled-matmul.mlir").read_text()
    fixed = text.replace(
        "_tile = memref.alloc()", "_tile = memref.alloc() {smem.stages = 4}"
    )
    with pytest.raises(DoesNotFit) as error:
        plan(fixed, capacity=49152, multi_buffer=True)
    assert error.value.needed == 65536
