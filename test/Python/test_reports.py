"""Reports of kernels and of solutions."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import html
import json
import re
from pathlib import Path

import pytest

from mlir_smem import Buffer, InputError, Problem, plan, report, solve

EXAMPLES = Path(__file__).parents[2] / "examples"
SHUFFLE = EXAMPLES / "tutorial/shuffle.mlir"


def test_text_has_the_names_of_its_values():
    assert "%weights" in str(report(SHUFFLE))
    assert "%weights" in str(report(SHUFFLE.read_text()))


def test_a_kernel_that_does_not_fit_is_no_error():
    assert not report(SHUFFLE, capacity=1279).fits
    assert report(SHUFFLE, capacity=1280).fits


def test_a_plan_is_described_as_it_is():
    text = plan(SHUFFLE, strategy="no-reuse", target="sm_80").text
    (kernel,) = json.loads(report(text).to_json())["kernels"]
    assert (kernel["bytes"], kernel["target"]) == (2304, "sm_80")


def test_bad_input():
    with pytest.raises(InputError, match="unknown target"):
        report(SHUFFLE, target="sm_1")
    with pytest.raises(InputError, match=":1:1"):
        report("nonsense")


def test_saving(tmp_path):
    described = report(SHUFFLE)
    described.save(tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text() == described.to_html()
    with pytest.raises(InputError, match="must end in"):
        described.save(tmp_path / "r.mlir")
    with pytest.raises(FileNotFoundError):
        described.save(tmp_path / "missing" / "r.json")
    assert [file.name for file in tmp_path.iterdir()] == ["r.html"]


def test_a_notebook_gets_the_page_in_a_frame():
    solution = solve([Buffer(8, (0, 1), name='"><b>&amp;')])
    frame = re.fullmatch(
        r'<iframe [^<>]*srcdoc="([^"<>]*)"></iframe>', solution._repr_html_()
    )
    assert html.unescape(frame[1]) == solution.report().to_html()


def test_a_solution():
    solution = solve(Problem.read_csv(EXAMPLES / "buffers.csv"))
    (problem,) = json.loads(solution.report().to_json())["kernels"]
    assert [buffer["offset"] for buffer in problem["buffers"]] == list(solution.offsets)
    assert problem["buffers"][0]["location"][0]["line"] == 2
    assert not solution.report(capacity=solution.peak - 1).fits


def test_ir_without_gpu_ops():
    assert str(report("module {}")) == "no kernels"
    assert "matmul_persistent" in str(report(EXAMPLES / "triton-matmul.mlir"))
