"""A corpus of Triton 3.6's IR, through smem-opt and then through Triton to assembly.

`lit --param corpus=FOLDER` names a folder with manifest.csv and corpus/.
"""

import csv
import os
import re
from pathlib import Path

import pytest
from modules import replan, run
from triton._C.libtriton import ir, nvidia
from triton.compiler import make_backend

from mlir_smem.triton import explain
from mlir_smem.triton._pipeline import Pipeline, parse
from smem_dev.triton.cases import CASES, TARGETS

FOLDER = Path(os.environ["SMEM_CORPUS"])
with (FOLDER / "manifest.csv").open() as file:
    ROWS = {row["file"].removesuffix(".mlir"): row for row in csv.DictReader(file)}


def read(name):
    return (FOLDER / "corpus" / ROWS[name]["file"]).read_text()


def assemble(text, case):
    target = TARGETS[case.target]
    backend = make_backend(target)
    options = backend.parse_options(case.options)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    rest = [options, target.arch] if target.backend == "cuda" else [options]
    metadata = {}
    module = parse(text, context)
    if target.backend == "cuda":
        manager = ir.pass_manager(context)
        nvidia.passes.ttnvgpuir.add_allocate_tensor_memory(manager)
        manager.run(module, "allocate")
    pipeline = Pipeline(type(backend))
    pipeline.synchronize(backend, module, metadata, *rest)
    llvm = pipeline.lower(backend, module, metadata, *rest)
    finish = backend.make_ptx if target.backend == "cuda" else backend.make_amdgcn
    return finish(llvm, metadata, *rest), metadata["shared"]


@pytest.mark.parametrize("name", ROWS)
def test_a_file_shrinks_is_verified_and_lowers(name):
    result = replan(read(name))
    assert result.bytes <= int(ROWS[name]["reachable_bytes"])
    if result.bytes == int(ROWS[name]["triton_bytes"]):
        assert result.text == run(read(name)).stdout
    else:
        verified = run(result.text, "--smem-verify")
        assert (verified.returncode, verified.stderr) == (0, "")
    assembly, shared = assemble(result.text, CASES[name])
    assert shared == result.bytes
    assert re.search(r"\.visible \.entry|\.amdhsa_kernel", assembly)


@pytest.mark.parametrize("name", ROWS)
def test_we_find_the_sizes_and_alignments_that_the_corpus_records(name):
    pattern = r"alignment = (\d+) : i32, allocation.offset = (\d+) : i32, \S+ = (\d+)"
    recorded = [tuple(map(int, found)) for found in re.findall(pattern, read(name))]
    buffers = explain(CASES[name].compile()).buffers
    assert sorted((b.alignment, b.offset, b.size) for b in buffers) == sorted(recorded)
