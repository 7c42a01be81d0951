"""`MLIR_SMEM=1` in an installation, beside the LLVM that each Triton brings."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TRITONS = sorted(Path(os.environ["SMEM_TRITONS"]).glob("triton-*"))
PROGRAM = """
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
FIRST
import triton
import mlir_smem
from smem_dev.triton.oversized import OVERSIZED
mlir_smem.plan("module {}")
print(OVERSIZED["fewer_stages.sm86"].compile().metadata.shared)
"""


@pytest.mark.parametrize("first", ["", "import mlir_smem._tools"])
@pytest.mark.parametrize("triton", [TRITONS[0], TRITONS[-1]], ids=lambda t: t.name)
def test_an_oversized_kernel_fits(triton, first, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM.replace("FIRST", first))
    environment = os.environ | {
        "MLIR_SMEM": "1",
        "PYTHONPATH": f"{triton}:{os.environ['PYTHONPATH']}",
        "TRITON_CACHE_DIR": str(tmp_path),
    }
    command = [sys.executable, tmp_path / "program.py"]
    assert subprocess.check_output(command, env=environment) == b"98304\n"
