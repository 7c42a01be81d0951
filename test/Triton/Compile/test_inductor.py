"""`enable` reaches the compiler of `torch.compile`, also after its workers start."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = Path(__file__).parents[1] / "Inputs" / "inductor_program.py"


@pytest.mark.torch
@pytest.mark.parametrize(
    "way",
    [
        "1 subprocess plain",
        "2 subprocess plain",
        "2 subprocess static",
        "2 spawn plain",
    ],
)
def test_a_kernel_fits_just_while_we_are_enabled(way, tmp_path):
    caches = {"TORCHINDUCTOR_CACHE_DIR": tmp_path, "TRITON_CACHE_DIR": tmp_path}
    output = subprocess.check_output(
        [sys.executable, PROGRAM, *way.split()], env=os.environ | caches
    )
    before, (size, advice), after = json.loads(output)
    assert (before, size, after) == ("too large", 81920, "too large")
    assert advice[0] == "`num_stages=2` takes 49152 bytes and fits."
