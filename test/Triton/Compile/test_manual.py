"""The examples for Triton in the manual and the README."""

import re
from pathlib import Path

import pytest
import stand_in_driver

from mlir_smem.triton import disable
from smem_dev.triton.cases import ALL_TARGETS, CASES
from smem_dev.triton.kernels import matmul

ROOT = Path(__file__).parents[3]


@pytest.mark.usefixtures("no_machine_code")
@pytest.mark.parametrize("page", ["README.md", "docs/triton.md"])
def test_the_example(page, capsys):
    text = (ROOT / page).read_text()
    (code,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    try:
        exec(code, {"my_kernel": CASES["attention_forward.1.gfx942"].compile()})
    finally:
        disable()
    output = capsys.readouterr().out
    assert "98304" in output
    assert all(
        shown == output for shown in re.findall(r"```text\n(.*?)```", text, re.DOTALL)
    )


@pytest.mark.usefixtures("no_machine_code")
def test_measure_and_prune(monkeypatch, capsys):
    gpu = stand_in_driver.install(monkeypatch, ALL_TARGETS["sm86"], 101376)
    text = (ROOT / "docs/fitting.md").read_text()
    code, shown = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)
    arrays = dict.fromkeys("abc", stand_in_driver.HALF)
    exec(code, {"matmul": matmul, "N": 256, "K": 1024, **arrays})
    assert capsys.readouterr().out == shown
    assert gpu.launches[-1].num_stages == 3
