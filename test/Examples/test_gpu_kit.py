"""The kit is complete, and its launcher works against a stand-in for CuPy."""

# REQUIRES: pytest, ptxas
# RUN: env PYTHONPATH=%S/Inputs %{pytest} %s

import ctypes
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from fake_cupy import FakeCupy

from smem_dev import kit_programs, launcher
from smem_dev.examples import EXAMPLES, ONE_STAGE_EXAMPLES
from smem_dev.gpu_kit import write_kit
from smem_dev.tools import ToolError


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    write_kit(folder)
    return folder


@pytest.fixture
def plug_in(monkeypatch):
    def plug_in(capability):
        cupy = FakeCupy(capability)
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        monkeypatch.setattr(ctypes, "CDLL", {"libcuda.so.1": cupy}.get)
        return cupy

    return plug_in


def run_alone(kit, *arguments, path):
    """Runs the kit's own launcher, out of reach of this project's modules."""
    return subprocess.run(
        [sys.executable, "-I", kit / "launcher.py", *arguments],
        env={"PATH": str(path), "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_folder_is_complete(kit, name):
    manifest = json.loads((kit / name / "manifest.json").read_text())
    assert set(os.listdir(kit / name)) == {
        *("manifest.json", "reuse.ptx", "no-reuse.ptx"),
        *(f"input-{argument}.npy" for argument in manifest["arrays"]),
        *(f"expected-{output}.npy" for output in manifest["outputs"]),
    }
    reuse, apart = (
        variant["static_bytes"] + variant["dynamic_bytes"]
        for variant in manifest["variants"].values()
    )
    assert 0 < reuse < apart


def test_a_used_folder_is_refused(kit):
    with pytest.raises(ToolError, match="not an empty folder"):
        write_kit(kit)


def test_hopper_runs_both_variants_of_everything(kit, plug_in, capsys):
    cupy = plug_in("90")
    assert launcher.check_kit(kit, repeats=2) == 0
    count = len(EXAMPLES) + len(ONE_STAGE_EXAMPLES)
    assert len(cupy.launches) == count * 2 * (1 + 2 * launcher._ROUNDS)
    assert ("tiled-matmul", "rings", 65536) in cupy.launches
    assert ("tiled-matmul", "no-rings", 0) in cupy.launches
    assert ("large-tiles", "reuse", 57792) in cupy.launches
    assert capsys.readouterr().out.count("250.0 us  ok") == count * 2


@pytest.mark.parametrize("capability", ["80", "100"])
def test_other_gpus_skip_the_hopper_examples(kit, plug_in, capsys, capability):
    plug_in(capability)
    assert launcher.check_kit(kit, repeats=0) == 0
    assert capsys.readouterr().out.count("skipped: needs sm_90a") == 2


def test_a_gpu_that_runs_nothing_is_no_success(kit, plug_in):
    plug_in("75")
    assert launcher.check_kit(kit, repeats=0) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda value: value + 1, "1 of 4096 values of o are wrong"),
        (lambda value: np.nan, "1 of 4096 values of o are wrong"),
        (lambda value: np.nextafter(value, np.inf), "o differs between the variants"),
    ],
)
def test_one_changed_value_fails(kit, plug_in, capsys, change, message):
    def tamper(variant, outputs):
        if variant == "reuse" and "o" in outputs:
            outputs["o"][3, 5] = change(outputs["o"][3, 5])

    plug_in("90").tamper = tamper
    assert launcher.check_kit(kit, repeats=0) == 1
    assert message in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "needs CuPy and a GPU"), (["--racecheck"], "is not on PATH")],
)
def test_what_is_missing_is_named(kit, tmp_path, arguments, message):
    result = run_alone(kit, *arguments, path=tmp_path)
    assert result.returncode == 2
    assert message in result.stderr


def plant_sanitizer(folder, script):
    sanitizer = folder / "compute-sanitizer"
    sanitizer.write_text(f'#!/bin/sh\necho "$@"\n{script}\n')
    sanitizer.chmod(0o755)


@pytest.mark.parametrize("status", [0, 1])
def test_racecheck_passes_on_the_verdict(kit, tmp_path, status):
    finds = 'case "$*" in */control) echo Race reported; exit 1;; esac'
    plant_sanitizer(tmp_path, f"{finds}; exit {status}")
    result = run_alone(kit, "--racecheck", path=tmp_path)
    assert result.returncode == status
    assert "--tool racecheck --error-exitcode 1 " in result.stdout
    assert result.stdout.endswith(f"launcher.py --repeats 0 {kit}\n")


def test_a_sanitizer_that_misses_the_planted_race_proves_nothing(kit, tmp_path):
    plant_sanitizer(tmp_path, "exit 0")
    result = run_alone(kit, "--racecheck", path=tmp_path)
    assert result.returncode == 2
    assert "does not find a race that was planted" in result.stderr


def test_the_control_lacks_a_barrier(kit):
    racy = (kit / launcher.CONTROL / "softmax/racy.ptx").read_text()
    safe = (kit / "softmax/reuse.ptx").read_text()
    assert racy.count("bar.sync") < safe.count("bar.sync")


def test_random_programs_get_the_parameters_of_their_ptx():
    folders = kit_programs.make_folders(range(900024, 900030))
    kinds = set()
    for folder in folders.values():
        assert folder.outputs
        for name, variant in folder.variants.items():
            sizes = []
            for parameter in variant["parameters"]:
                [(kind, value)] = parameter.items()
                kinds.add(kind)
                is_memref = kind.startswith("memref")
                sizes.append(3 + 2 * folder.inputs[value].ndim if is_memref else 1)
            ptx = folder.code[f"{name}.ptx"].decode()
            header = re.search(r"\.entry \w+\((.*?)\)", ptx, re.S)[1]
            structs = re.findall(r"\[(\d+)\]", header)
            words = header.count(".param") + sum(int(n) // 8 - 1 for n in structs)
            assert sum(sizes) == words
    assert kinds == {"memref", "memref_struct", "scalar", "tensor_map"}
