"""The examples for Triton in the manual and the README."""

import re
from pathlib import Path

import pytest
import stand_in_driver

from mlir_smem.triton import disable
from smem_dev.triton.cases import ALL_TARGETS, CASES
from smem_dev.triton.kernels import matmul
from smem_dev.triton.tensor_kernels import SHORT_OF_COLUMNS

ROOT = Path(__file__).parents[3]


def read_examples(page):
    """Each Python block, with the `text` block that follows it, or else None."""
    text = (ROOT / page).read_text()
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    following = [*blocks[1:], ("", "")]
    return [
        (code, shown if kind == "text" else None)
        for (language, code), (kind, shown) in zip(blocks, following, strict=True)
        if language == "python"
    ]


# The unpacking fails if a page gains an example that no test here runs.
(IN_README,) = read_examples("README.md")
EXPLAIN, MEASURE = read_examples("docs/triton.md")
(TENSOR_MEMORY,) = read_examples("docs/tensor-memory.md")


@pytest.mark.usefixtures("no_machine_code")
@pytest.mark.parametrize("example", [IN_README, EXPLAIN], ids=["readme", "manual"])
def test_the_example(example, capsys):
    code, shown = example
    try:
        exec(code, {"my_kernel": CASES["attention_forward.1.gfx942"].compile()})
    finally:
        disable()
    output = capsys.readouterr().out
    assert "98304" in output
    assert shown in (None, output)


@pytest.mark.usefixtures("no_machine_code")
def test_the_example_of_tensor_memory(capsys):
    code, shown = TENSOR_MEMORY
    exec(code, {"my_kernel": SHORT_OF_COLUMNS["cast_left.sm100"].compile()})
    assert capsys.readouterr().out == shown


@pytest.mark.usefixtures("no_machine_code")
def test_measure_and_prune(monkeypatch, capsys):
    gpu = stand_in_driver.install(monkeypatch, ALL_TARGETS["sm86"], 101376)
    code, shown = MEASURE
    arrays = dict.fromkeys("abc", stand_in_driver.HALF)
    exec(code, {"matmul": matmul, "N": 256, "K": 1024, **arrays})
    assert capsys.readouterr().out == shown
    assert gpu.launches[-1].num_stages == 3
