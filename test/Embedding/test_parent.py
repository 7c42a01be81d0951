"""smem as a part of a build that has an MLIR of its own."""

# REQUIRES: pytest, installable
# RUN: %{pytest} %s

import json
from pathlib import Path

import pytest

from smem_dev.projects import Project
from smem_dev.tools import ToolError, run

ROOT = Path(__file__).parents[2]
PARENT = Path(__file__).parent / "Inputs/parent"


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    options = [f"-DSOURCE={ROOT}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    options += ["-DCMAKE_CXX_FLAGS=-DNDEBUG"]
    return Project(PARENT, tmp_path_factory.mktemp("parent"), *options)


def test_the_example_plans_with_no_shared_library_and_no_rtti(parent):
    tilec = parent.build("tilec")
    lowered = run([tilec, str(ROOT / "examples/embed/kernel.mlir")]).stdout
    assert "smem.arena_size = 512 " in lowered
    libraries = run(["ldd", tilec]).stdout
    assert "LLVM" not in libraries
    assert "MLIR" not in libraries
    archives = map(str, (parent.folder / "smem/lib").glob("*.a"))
    needed = run(["nm", "--undefined-only", "--demangle", *archives]).stdout
    assert "mlir::Dialect::" in needed
    assert "typeinfo for mlir::" not in needed
    assert "typeinfo for llvm::" not in needed


def test_the_passes_are_compiled_as_llvm_is(parent):
    commands = json.loads((parent.folder / "compile_commands.json").read_text())
    [flags] = (e["command"].split() for e in commands if "SmemModels" in e["file"])
    assert "-fno-exceptions" in flags
    assert flags.index("-UNDEBUG") > flags.index("-DNDEBUG")


def configure_with_version(major, folder):
    """The parent names headers of another version before the real ones."""
    header = folder / "include/llvm/Config/llvm-config.h"
    header.parent.mkdir(parents=True)
    header.write_text(f"#define LLVM_VERSION_MAJOR {major}\n")
    options = [f"-DSOURCE={ROOT}", f"-DLLVM_INCLUDE_DIRS={folder}/include"]
    return Project(PARENT, folder / "build", *options)


def test_a_newer_mlir_gets_a_warning(tmp_path):
    messages = " ".join(configure_with_version(24, tmp_path).messages.split())
    assert f"tested with MLIR 22, and {tmp_path}/include has 24" in messages


def test_an_older_mlir_is_refused(tmp_path):
    with pytest.raises(ToolError, match="needs MLIR 22 or later"):
        configure_with_version(21, tmp_path)


@pytest.mark.parametrize("body", ["find_package(MLIR CONFIG REQUIRED)", ""])
def test_a_package_that_is_found_in_another_scope_stays_shared(body, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
cmake_minimum_required(VERSION 3.20)
project(Parent LANGUAGES C CXX)
function(find_mlir)
  {body}
endfunction()
find_mlir()
add_subdirectory("{ROOT}" smem EXCLUDE_FROM_ALL)
add_subdirectory("{ROOT}/examples/embed" embed)
""")
    project = Project(tmp_path, tmp_path / "build")
    project.build("TileGenerated")
    commands = run(["ninja", "-C", str(project.folder), "-t", "commands", "tilec"])
    link = commands.stdout.splitlines()[-1]
    assert "libMLIR.so" in link
    assert "MLIRIR" not in link
    assert "MLIRParser" not in link
