"""The kit's Triton kernels, launched against a stand-in for CuPy."""

import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[2] / "Examples" / "Inputs"))

from fake_cupy import FakeCupy

from mlir_smem.triton import disable
from smem_dev import launcher
from smem_dev.gpu_kit import write_kit
from smem_dev.triton.kit import CHECKS


class FakeCupyForTriton(FakeCupy):
    """Checks a launch against the assembly, and computes the reference."""

    def RawModule(self, *, path):
        path = Path(path)
        if path.parent.name not in CHECKS:
            return super().RawModule(path=path)
        assert path.exists()

        def launch(*arguments, shared_mem):
            self.launch(path, *arguments)
            self.launches.append((path.parent.name, path.stem, shared_mem))

        return SimpleNamespace(get_function=lambda name: launch)

    def launch(self, path, grid, block, parameters):
        check = CHECKS[path.parent.name]
        if path.suffix == ".ptx":
            header = re.search(r"\.entry \w+\((.*?)\)", path.read_text(), re.S)[1]
            sizes = [int(n) // 8 for n in re.findall(r"\.param \.[a-z](\d+)", header)]
            assert re.search(rf"\.reqntid {block[0]}\b", path.read_text())
        else:
            with disable():
                assembly = check.case.compile().asm["amdgcn"]
            found = re.findall(r"\.size: +(\d+)\s+\.value_kind: +[bg]", assembly)
            sizes = list(map(int, found))
            assert re.search(rf"max_flat_workgroup_size: {block[0]}\b", assembly)
        assert [parameter.itemsize for parameter in parameters] == sizes

        arrays = {
            argument.name: self.memory[int(pointer)]
            for argument, pointer in zip(check.data.arguments, parameters, strict=False)
        }
        for name, values in check.data.compute_outputs(arrays).items():
            arrays[name][...] = values


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    write_kit(folder, with_triton=True)
    return folder


def count_columns(path):
    return int(re.search(r"tcgen05\.alloc.*, (\d+);", path.read_text())[1])


@pytest.mark.parametrize("name", CHECKS)
def test_each_kernel_is_there_both_ways(kit, name):
    manifest = json.loads((kit / name / "manifest.json").read_text())
    variants = manifest["variants"]
    [ours], [tritons] = (list((kit / name).glob(f"{v}.*")) for v in variants)
    assert ours.read_bytes() != tritons.read_bytes()
    size, tritons_size = (variant["dynamic_bytes"] for variant in variants.values())
    assert size < tritons_size or count_columns(ours) < count_columns(tritons)
    for output in manifest["outputs"]:
        assert np.isfinite(np.load(kit / name / f"expected-{output}.npy")).all()


@pytest.mark.parametrize(
    ("gpu", "launches"), [("80", 4), ("90", 18), ("100", 17), ("gfx942:xnack-", 2)]
)
def test_each_gpu_launches_its_kernels(kit, monkeypatch, gpu, launches):
    cupy = FakeCupyForTriton(gpu)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(launcher.ctypes, "CDLL", {"libcuda.so.1": cupy}.get)
    assert launcher.check_kit(kit, repeats=0) == 0
    assert sum(name in CHECKS for name, _, _ in cupy.launches) == launches
