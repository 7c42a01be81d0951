"""Other projects build against the installed package, outside the source tree."""

# REQUIRES: pytest, installable
# RUN: %{pytest} %s

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from smem_dev.projects import BUILD, Project, install
from smem_dev.tools import ToolError, run

ROOT = Path(__file__).parents[2]
CONSUMER = Path(__file__).parent / "Inputs/consumer"
NO_MLIR = [
    "-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON",
    "-DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON",
]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    install(BUILD, folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def tilec(prefix, tmp_path_factory):
    source = tmp_path_factory.mktemp("embed") / "source"
    shutil.copytree(ROOT / "examples/embed", source)
    project = Project(
        source, source.with_name("build"), f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    return project.build("tilec")


def test_the_package_names_no_folder_of_the_build(prefix):
    files = list(prefix.rglob("*.cmake"))
    assert files
    for file in files:
        assert str(ROOT / "include") not in file.read_text()
        assert str(BUILD / "lib") not in file.read_text()


def test_the_installed_tools(prefix):
    kernel = str(ROOT / "examples/tutorial/shuffle.mlir")
    flags = ["--smem-report=format=json output=-", "-o", "/dev/null"]
    assert json.loads(run([f"{prefix}/bin/smem-opt", kernel, *flags]).stdout)["fits"]


def test_the_example_answers_queries(tilec):
    lines = run([tilec, str(ROOT / "examples/embed/kernel.mlir"), "--query"]).stdout
    assert lines.startswith("mix: 512 bytes\n")
    assert lines.count("tile.reverse: 256 bytes") == 2
    assert "tile.broadcast: 4 bytes" in lines


def test_the_examples_kernel_runs_without_a_race(tilec, tmp_path):
    lowered = run([tilec, str(ROOT / "examples/embed/kernel.mlir")]).stdout
    assert "smem.arena_size = 512 " in lowered
    a, b = np.arange(64, dtype="f"), np.arange(64, dtype="f") * 100
    np.save(tmp_path / "a.npy", a)
    np.save(tmp_path / "b.npy", b)
    files = [f"--arg=0={tmp_path}/a.npy", f"--arg=1={tmp_path}/b.npy"]
    (tmp_path / "lowered.mlir").write_text(lowered)
    run(
        [
            "smem-run",
            f"{tmp_path}/lowered.mlir",
            *files,
            f"--output=2={tmp_path}/out.npy",
        ]
    )
    total = a + b[::-1]
    assert np.array_equal(np.load(tmp_path / "out.npy"), total[::-1] + total[0])


def test_the_example_tells_too_large_from_wrong(tilec, tmp_path):
    kernel = (ROOT / "examples/embed/kernel.mlir").read_text()
    (tmp_path / "large.mlir").write_text(kernel.replace("64xf32", "256xf32"))
    (tmp_path / "wrong.mlir").write_text(kernel.replace("tile.wait", "tile.what"))
    statuses = [
        subprocess.run([tilec, tmp_path / name], check=False).returncode
        for name in ("large.mlir", "wrong.mlir")
    ]
    assert statuses == [2, 1]


def test_the_passes_from_c(prefix, tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCOMPONENT=Passes"]
    plan = Project(CONSUMER, tmp_path, *options).build("plan")

    def apply(passes):
        return run([plan, f"builtin.module({passes})"]).stdout

    assert "memref<256xi8" in apply("smem-pipeline")
    assert apply("smem-allocate{capacity=255}") == "needs 256\n"
    assert "unknown target" in apply("smem-allocate{target=none}")


def check_solver(program):
    assert run([program]).stdout == "64\n"
    assert "LLVM" not in run(["ldd", program]).stdout


def test_the_solver_needs_no_mlir(prefix, tmp_path):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", *NO_MLIR]
    project = Project(CONSUMER, tmp_path / "a", *options, "-DCOMPONENT=Solver")
    check_solver(project.build("solve"))
    with pytest.raises(ToolError, match="the passes need MLIR"):
        Project(CONSUMER, tmp_path / "b", *options, "-DCOMPONENT=Passes")


def test_an_mlir_with_other_settings_is_refused(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("""
cmake_minimum_required(VERSION 3.20)
project(User LANGUAGES C CXX)
find_package(MLIR CONFIG REQUIRED)
set(LLVM_ENABLE_RTTI OFF)
find_package(Smem REQUIRED COMPONENTS Passes)
""")
    with pytest.raises(ToolError, match=r"whose\s+RTTI\s+is"):
        Project(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_the_solver_builds_and_installs_alone(tmp_path):
    alone = ["-DSMEM_WITH_MLIR=OFF", *NO_MLIR]
    Project(ROOT, tmp_path / "smem", *alone).build("all")
    install(tmp_path / "smem", tmp_path / "prefix")
    options = [f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", "-DCOMPONENT=Solver"]
    check_solver(Project(CONSUMER, tmp_path / "user", *options).build("solve"))


def test_a_subdirectory(tmp_path):
    project = Project(CONSUMER, tmp_path, f"-DSOURCE={ROOT}")
    check_solver(project.build("solve"))
