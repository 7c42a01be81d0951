"""The benchmark measures sound kernels of the stated size, and reports them all."""

# REQUIRES: pytest
# RUN: %{pytest} %s

import re
import sys

import pytest

from smem_dev.shapes import SHAPES, generate
from smem_dev.timing import measure_pass
from smem_dev.tools import ToolError, run


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_has_its_buffers_and_no_race(shape):
    kernel = generate(shape, 40)
    assert (
        run(["smem-opt", "--smem-allocate"], kernel).stdout.count("memref.alloc") == 40
    )
    run(["smem-run", "--compare", "-"], kernel)


def test_each_pass_gets_a_row():
    options = ["--shape=chain", "--buffers=200", "--repeats=1"]
    table = run([sys.executable, "-m", "smem_dev.benchmark", *options]).stdout
    passes = re.findall(r"(?m)^chain +2010 +(\S+) +\d", table)
    assert passes == ["allocate", "insert-barriers", "verify", "report", "lower"]


def test_a_pass_that_fails_is_not_timed(tmp_path):
    source = tmp_path / "unplanned.mlir"
    source.write_text(generate("chain", 2))
    with pytest.raises(ToolError, match="--smem-lower failed"):
        measure_pass("lower", source, tmp_path / "output", repeats=1)
