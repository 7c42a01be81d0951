"""Runs the kernels beside this file on a GPU, with and without smem's changes.

Both variants must match the expected outputs, and each other bit for bit.
Exits with 0 if they do, 1 if not, and 2 if nothing could be run.
"""

# This file is copied into the kit, so it imports nothing from its package.

from __future__ import annotations

import argparse
import ctypes
import importlib
import json
import math
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-4
"""Relative and absolute: sums in single precision, in another order."""

# From cuda.h. Where nothing is filled or reduced, only an element's size matters.
_TENSOR_MAP_BYTES = 128
_TENSOR_MAP_DATA_TYPES = {1: 0, 2: 1, 4: 2, 8: 4}
_TENSOR_MAP_SWIZZLES = {0: 0, 128: 3}

_WAIT = """extern "C" __global__ void wait(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {}
}"""
_CYCLES_TO_QUEUE = 200_000
"""More than Python takes for a launch."""
_ROUNDS = 7

CONTROL = "control"
"""A kit within the kit, whose kernel lacks the barriers that smem has inserted."""


class TensorMap(TypedDict):
    """Of a row-major tensor at the start of an array."""

    array: str
    element_bytes: int
    shape: list[int]
    box: list[int]
    swizzle_bytes: int


class Parameter(TypedDict, total=False):
    """It has one of these."""

    memref: str
    memref_struct: str
    """The same words as for a memref, in one parameter."""
    pointer: str
    tensor_map: TensorMap
    scalar: tuple[str, float]
    """NumPy's name of the type, and the value."""


class Variant(TypedDict):
    """How to launch the code of the same name."""

    kernel: str
    grid: list[int]
    block: list[int]
    static_bytes: int
    dynamic_bytes: int
    parameters: list[Parameter]


class Manifest(TypedDict):
    """The manifest.json of one kernel."""

    target: str
    arrays: list[str]
    outputs: list[str]
    tolerance: float
    variants: dict[str, Variant]


def pack_memref(array: Any) -> list[int]:
    """MLIR's convention: two pointers, the offset, the sizes, the strides."""
    strides = [stride // array.itemsize for stride in array.strides]
    return [array.data.ptr, array.data.ptr, 0, *array.shape, *strides]


def encode_tensor_map(address: int, layout: TensorMap) -> NDArray[np.uint8]:
    # The driver needs an aligned place for its result.
    storage = np.zeros(2 * _TENSOR_MAP_BYTES, np.uint8)
    tensor_map = storage[-storage.ctypes.data % _TENSOR_MAP_BYTES :][:_TENSOR_MAP_BYTES]
    shape, rank = layout["shape"][::-1], len(layout["box"])
    strides = [layout["element_bytes"] * math.prod(shape[:n]) for n in range(1, rank)]
    # It lists the innermost dimension first, and omits that one's stride.
    status = ctypes.CDLL("libcuda.so.1").cuTensorMapEncodeTiled(
        ctypes.c_void_p(tensor_map.ctypes.data),
        _TENSOR_MAP_DATA_TYPES[layout["element_bytes"]],
        rank,
        ctypes.c_void_p(address),
        (ctypes.c_uint64 * rank)(*shape),
        (ctypes.c_uint64 * (rank - 1))(*strides),
        (ctypes.c_uint32 * rank)(*reversed(layout["box"])),
        (ctypes.c_uint32 * rank)(*[1] * rank),
        0,  # No interleaving.
        _TENSOR_MAP_SWIZZLES[layout["swizzle_bytes"]],
        0,  # No promotion in L2.
        0,  # Zeros beyond the bounds.
    )
    if status != 0:
        raise RuntimeError(f"cuTensorMapEncodeTiled failed with CUresult {status}")
    return tensor_map


class Kernel:
    """One variant of an example, with fresh inputs on the device."""

    def __init__(self, cupy: Any, folder: Path, manifest: Manifest, name: str) -> None:
        self._cupy = cupy
        self._variant = variant = manifest["variants"][name]
        is_amd = manifest["target"].startswith("gfx")
        code = folder / f"{name}.{'hsaco' if is_amd else 'ptx'}"
        self._module = cupy.RawModule(path=str(code))
        self._function = self._module.get_function(variant["kernel"])
        if variant["dynamic_bytes"] and not is_amd:
            # A kernel must opt in to more than 48 KiB.
            self._function.max_dynamic_shared_size_bytes = variant["dynamic_bytes"]

        self._arrays = {
            array: cupy.asarray(np.load(folder / f"input-{array}.npy"))
            for array in manifest["arrays"]
        }
        self._tensor_maps: list[Any] = []
        self._parameters = tuple(
            word for each in variant["parameters"] for word in self._pack(each)
        )

    def _pack(self, parameter: Parameter) -> list[Any]:
        if "scalar" in parameter:
            kind, value = parameter["scalar"]
            return [np.dtype(kind).type(value)]
        if "memref" in parameter:
            return list(map(np.uint64, pack_memref(self._arrays[parameter["memref"]])))
        if "memref_struct" in parameter:
            words = pack_memref(self._arrays[parameter["memref_struct"]])
            return [np.array([(words,)], [("words", np.uint64, len(words))])]
        if "pointer" in parameter:
            return [np.uint64(self._arrays[parameter["pointer"]].data.ptr)]
        layout = parameter["tensor_map"]
        encoded = encode_tensor_map(self._arrays[layout["array"]].data.ptr, layout)
        self._tensor_maps.append(self._cupy.asarray(encoded))
        return [np.uint64(self._tensor_maps[-1].data.ptr)]

    def launch(self) -> None:
        self._function(
            tuple(self._variant["grid"]),
            tuple(self._variant["block"]),
            self._parameters,
            shared_mem=self._variant["dynamic_bytes"],
        )

    def read(self, argument: str) -> NDArray[Any]:
        return np.asarray(self._arrays[argument].get())

    def time(self, repeats: int) -> float:
        """Microseconds for each launch, in the fastest round. Spoils the outputs."""
        cuda, times = self._cupy.cuda, []
        wait = self._cupy.RawKernel(_WAIT, "wait")
        for _ in range(_ROUNDS):
            # Python is slower than a small kernel, so all launches queue up first.
            wait((1,), (1,), (np.int64(repeats * _CYCLES_TO_QUEUE),))
            start, end = cuda.Event(), cuda.Event()
            start.record()
            for _ in range(repeats):
                self.launch()
            end.record()
            end.synchronize()
            times.append(float(cuda.get_elapsed_time(start, end)))
        return min(times) * 1000 / repeats


def find_gpu(cupy: Any) -> str:
    if cupy.cuda.runtime.is_hip:
        properties = cupy.cuda.runtime.getDeviceProperties(0)
        return str(properties["gcnArchName"].decode().split(":")[0])
    return f"sm_{cupy.cuda.Device().compute_capability}"


def find_limit(cupy: Any) -> int:
    """The shared bytes that a block can have."""
    properties = cupy.cuda.runtime.getDeviceProperties(0)
    suffix = "" if cupy.cuda.runtime.is_hip else "Optin"
    return int(properties[f"sharedMemPerBlock{suffix}"])


def runs_on(target: str, gpu: str) -> bool:
    """PTX for sm_80 runs on anything later, but that for sm_90a on 9.0 alone."""
    if target.endswith("a") and target.startswith("sm_"):
        return gpu == target[:-1]
    if target.startswith("sm_") and gpu.startswith("sm_"):
        return int(gpu[3:]) >= int(target[3:])
    return gpu == target


def count_mismatches(
    actual: NDArray[Any], expected: NDArray[Any], tolerance: float = TOLERANCE
) -> int:
    close = np.isclose(actual, expected, rtol=tolerance, atol=tolerance)
    return int(np.count_nonzero(~close))


def check_example(cupy: Any, folder: Path, manifest: Manifest, repeats: int) -> bool:
    """Prints a line for each variant, and says whether all are right."""
    first: dict[str, bytes] = {}
    passed = True
    for name, variant in manifest["variants"].items():
        size = variant["static_bytes"] + variant["dynamic_bytes"]
        label = f"{folder.name:36}{name:9}{size:7} bytes"
        if name == "triton" and size > find_limit(cupy):
            print(f"{label}  too large to launch")
            continue
        kernel = Kernel(cupy, folder, manifest, name)
        kernel.launch()
        faults = []
        for output in manifest["outputs"]:
            actual = kernel.read(output)
            expected = np.load(folder / f"expected-{output}.npy")
            if wrong := count_mismatches(actual, expected, manifest["tolerance"]):
                faults.append(f"{wrong} of {actual.size} values of {output} are wrong")
            if first.setdefault(output, actual.tobytes()) != actual.tobytes():
                faults.append(f"{output} differs between the variants")
        time = f"{kernel.time(repeats):9.1f} us" if repeats else ""
        verdict = f"FAILED: {'; '.join(faults)}" if faults else "ok"
        print(f"{label}{time}  {verdict}", flush=True)
        passed &= not faults
    return passed


def _give_up(reason: str) -> int:
    print(f"launcher.py: error: {reason}", file=sys.stderr)
    return 2


def check_kit(kit: Path, repeats: int) -> int:
    """Checks every example that the GPU can run, and returns the exit status."""
    try:
        cupy = importlib.import_module("cupy")
        gpu = find_gpu(cupy)
    except (ImportError, RuntimeError) as error:
        return _give_up(f"this needs CuPy and a GPU: {error}")
    print(f"GPU: {gpu}")
    verdicts = []
    for path in sorted(kit.glob("*/manifest.json")):
        manifest: Manifest = json.loads(path.read_text())
        if runs_on(manifest["target"], gpu):
            verdicts.append(check_example(cupy, path.parent, manifest, repeats))
        else:
            print(f"{path.parent.name:36}skipped: needs {manifest['target']}")
    if not verdicts:
        return _give_up(f"{kit} has no example that runs on this GPU")
    return 0 if all(verdicts) else 1


def racecheck(kit: Path) -> int:
    """Runs this file again under NVIDIA's detector of shared-memory races."""
    if not shutil.which("compute-sanitizer"):
        return _give_up("compute-sanitizer, from the CUDA toolkit, is not on PATH")
    command = ["compute-sanitizer", "--tool", "racecheck", "--error-exitcode", "1"]
    command += [sys.executable, __file__, "--repeats", "0"]
    control = subprocess.run(
        [*command, Path(__file__).with_name(CONTROL)],
        capture_output=True,
        text=True,
        check=False,
    )
    if "Race reported" not in control.stdout:
        print(control.stdout, control.stderr)
        return _give_up("compute-sanitizer does not find a race that was planted")
    print("compute-sanitizer finds the race that was planted.", flush=True)
    return subprocess.call([*command, kit])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "kit", nargs="?", type=Path, default=Path(__file__).parent, help="a folder"
    )
    parser.add_argument(
        "--repeats", type=int, default=100, help="launches to time; 0 for none"
    )
    parser.add_argument(
        "--racecheck", action="store_true", help="run under compute-sanitizer"
    )
    arguments = parser.parse_args()
    if arguments.repeats < 0:
        parser.error("--repeats must not be negative")
    if arguments.racecheck:
        return racecheck(arguments.kit)
    return check_kit(arguments.kit, arguments.repeats)


if __name__ == "__main__":
    sys.exit(main())
