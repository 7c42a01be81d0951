"""The commands and examples of the manual work as they are written."""

# REQUIRES: pytest, package, installable
# RUN: env PYTHONPATH=%S %{pytest} %s

import shutil
import subprocess
import sys

import numpy as np
import pytest
from blocks import PAGES, ROOT, as_function, read_blocks

from smem_dev.projects import BUILD, Project, install
from smem_dev.tools import run

CMAKE = """cmake_minimum_required(VERSION 3.20)
project(Manual C CXX)
file(GLOB sources *.c *.cpp)
add_executable(my-compiler ${sources})
"""
MAIN = """
#include "mlir/IR/BuiltinOps.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "smem/Transforms/Passes.h"

template <typename Block> int runOnKernel(Block block) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  smem::registerDialects(registry);
  mlir::MLIRContext context(registry);
  auto module = mlir::parseSourceFile<mlir::ModuleOp>("kernel.mlir", &context);
  return block(context, *module);
}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy("examples/two-matmuls.mlir", "kernel.mlir")
    shutil.copy("examples/buffers.csv", "in.csv")
    np.save("data.npy", np.arange(256, dtype="f"))
    (tmp_path / "build").symlink_to(BUILD)


def with_blocks(language, without=None):
    pages = [
        page
        for page in PAGES
        if (blocks := read_blocks(page, language))
        and not (without and any(without in block.code for block in blocks))
    ]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@with_blocks("sh")
def test_commands(page):
    for block in read_blocks(page, "sh"):
        # `set -e` passes over a command with `!`.
        lines = block.code.splitlines()
        code = "\n".join(f"{s} || exit 1" if s.startswith("!") else s for s in lines)
        output = run(["bash", "-euo", "pipefail", "-c", code]).stdout
        assert block.output in (None, output)


# test/Triton/Compile/test_manual.py runs the others.
@with_blocks("python", without="mlir_smem.triton")
def test_python(page):
    code = "".join(block.code for block in read_blocks(page, "python"))
    subprocess.run([sys.executable, "-c", code], check=True)


def test_c_and_cpp(tmp_path):
    """All are one program, which the manual's own CMake lines build."""
    install(BUILD, tmp_path / "prefix")
    cmake = read_blocks(ROOT / "docs/embedding.md", "cmake")[0]
    more = "target_link_libraries(my-compiler PRIVATE Smem::CAPISolver Smem::Execution)"
    (tmp_path / "CMakeLists.txt").write_text(CMAKE + cmake.code + more)
    parts, calls = [MAIN], []
    blocks = [block for page in PAGES for block in read_blocks(page, "c", "cpp")]
    for number, block in enumerate(blocks):
        name = f"block{number}"
        if block.language == "c":
            code = "#include <assert.h>\n" + as_function(block, f"int {name}(void)")
            (tmp_path / f"{name}.c").write_text(code)
            parts.append(f'extern "C" int {name}();\n')
            calls.append(f"{name}()")
        else:
            head = f"int {name}(mlir::MLIRContext &context, mlir::ModuleOp module)"
            parts.append(as_function(block, head))
            calls.append(f"runOnKernel({name})")
    parts.append(f"int main() {{ return {' || '.join(calls)}; }}")
    (tmp_path / "main.cpp").write_text("".join(parts))
    project = Project(
        tmp_path, tmp_path / "out", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"
    )
    assert "2048 bytes at 2048 of 4096" in run([project.build("my-compiler")]).stdout
