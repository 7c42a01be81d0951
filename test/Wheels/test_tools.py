"""An installation that has the passes and the commands."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mlir_smem

PACKAGE = Path(mlir_smem.__file__).parent
KERNEL = "examples/two-matmuls.mlir"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_commands(tmp_path):
    lowered = tmp_path / "lowered.mlir"
    assert run("smem-opt", KERNEL, "--smem-pipeline", "-o", lowered).returncode == 0
    assert "smem.arena_size = 4096" in lowered.read_text()
    assert run("smem-run", lowered).stdout == "clean\n"
    assert run("smem-solve", "examples/buffers.csv").returncode == 0
    assert run("smem-opt", "missing.mlir").returncode == 1
    assert run("smem-run", "missing.mlir").returncode == 2


@pytest.mark.parametrize("command", ["smem-opt", "smem-run", "smem-solve"])
def test_the_versions(command):
    printed = run(command, "--version").stdout
    assert printed.startswith(f"{command} {mlir_smem.__version__}\nLLVM version 22.")


def test_a_kernel_becomes_ptx():
    lower = "cubin-chip=sm_80 cubin-features=+ptx80 cubin-format=isa"
    pipeline = f"smem-pipeline,gpu-lower-to-nvvm-pipeline{{{lower}}}"
    source = Path("examples/tutorial/shuffle.mlir")
    assert ".shared" in mlir_smem.run_passes(source, pipeline)


def test_a_model_runs():
    model = """
    func.func @main(%x: tensor<3xf64>) -> (tensor<3xbf16>, tensor<3xf16>) {
      %short = arith.truncf %x : tensor<3xf64> to tensor<3xbf16>
      %half = arith.truncf %x : tensor<3xf64> to tensor<3xf16>
      return %short, %half : tensor<3xbf16>, tensor<3xf16>
    }"""
    values = np.array([1.0, 1 + 2**-8 + 2**-40, -3.3])
    runtime = mlir_smem.StaticRuntime(mlir_smem.StaticModule(model))
    short, half = runtime(values)
    assert list(short) == [0x3F80, 0x3F81, 0xC053]
    assert np.array_equal(half, values.astype("f2"))


def test_the_plugin_serves_another_build_of_mlir():
    plugin = PACKAGE / "SmemPlugin.so"
    flags = [f"--load-{kind}-plugin={plugin}" for kind in ("dialect", "pass")]
    pipeline = "--pass-pipeline=builtin.module(smem-pipeline)"
    done = run(os.environ["MLIR_OPT"], KERNEL, *flags, pipeline)
    assert "smem.arena_size = 4096" in done.stdout, done.stderr


def test_no_llvm_is_loaded_or_visible():
    mlir_smem.run(Path(KERNEL))
    assert not re.search("libLLVM|libMLIR", Path("/proc/self/maps").read_text())
    for name in ("_core", "_tools"):
        module = ctypes.CDLL(str(PACKAGE / f"{name}.abi3.so"))
        assert hasattr(module, f"PyInit_{name}")
        assert not hasattr(module, "_ZN4llvm4errsEv")
