"""The wheel for Triton users, with nothing beside it."""

import importlib.metadata
import importlib.util
import inspect

import pytest

import mlir_smem
from mlir_smem import Buffer


def test_it_is_small():
    assert importlib.util.find_spec("numpy") is None
    files = [
        file
        for name in ("mlir-smem", "nanobind-backend")
        for file in importlib.metadata.files(name)
    ]
    assert sum(file.size or 0 for file in files) < 15_000_000


def test_it_solves_and_reports():
    buffers = [Buffer(100, (0, 2)), Buffer(50, [(1, 3)]), Buffer(100, (2, 4))]
    solution = mlir_smem.solve(buffers)
    assert solution.offsets in [(0, 100, 0), (50, 0, 50)]
    assert "150" in str(solution.report())


def test_an_exception_of_the_module_arrives():
    with pytest.raises(RuntimeError, match="cannot read Triton's IR"):
        mlir_smem._core.TritonProgram("nonsense")


def test_what_it_lacks_says_what_to_install():
    with pytest.raises(ImportError, match="mlir_smem_tools"):
        mlir_smem.plan("module {}")
    with pytest.raises(ImportError, match="pip install numpy"):
        mlir_smem.Problem.from_arrays(lower=[0], upper=[1], size=[1])
    assert dict(inspect.getmembers(mlir_smem))["StaticModule"]
