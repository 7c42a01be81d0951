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
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-4
"""Relative and absolute: sums in single precision, in another order."""

# From cuda.h.
_TENSOR_MAP_BYTES = 128
_TENSOR_MAP_DATA_TYPES = {"float16": 6, "float32": 7}
_TENSOR_MAP_SWIZZLE_128B = 3


class Variant(TypedDict):
    """How to launch the code of the same name."""

    kernel: str
    grid: list[int]
    block: list[int]
    static_bytes: int
    dynamic_bytes: int


class _TritonManifest(TypedDict, total=False):
    scalars: list[tuple[str, float]]
    """The types and values that follow the arrays, which are plain pointers."""
    tolerance: float
    scratch_bytes: int
    """In global memory, for the descriptors that the kernel makes."""


class Manifest(_TritonManifest):
    """The manifest.json of one example."""

    target: str
    arguments: list[str]
    outputs: list[str]
    tensor_map_boxes: dict[str, list[int]]
    variants: dict[str, Variant]


def pack_memref(array: Any) -> list[int]:
    """MLIR's convention: two pointers, the offset, the sizes, the strides."""
    strides = [stride // array.itemsize for stride in array.strides]
    return [array.data.ptr, array.data.ptr, 0, *array.shape, *strides]


def encode_tensor_map(array: Any, box: Sequence[int]) -> NDArray[np.uint8]:
    """Asks the driver for the tensor map of a row-major device array."""
    # The driver needs an aligned place for its result.
    storage = np.zeros(2 * _TENSOR_MAP_BYTES, np.uint8)
    tensor_map = storage[-storage.ctypes.data % _TENSOR_MAP_BYTES :][:_TENSOR_MAP_BYTES]
    rank = len(box)
    # It lists the innermost dimension first, and omits that one's stride.
    status = ctypes.CDLL("libcuda.so.1").cuTensorMapEncodeTiled(
        ctypes.c_void_p(tensor_map.ctypes.data),
        _TENSOR_MAP_DATA_TYPES[array.dtype.name],
        rank,
        ctypes.c_void_p(array.data.ptr),
        (ctypes.c_uint64 * rank)(*reversed(array.shape)),
        (ctypes.c_uint64 * (rank - 1))(*reversed(array.strides[:-1])),
        (ctypes.c_uint32 * rank)(*reversed(box)),
        (ctypes.c_uint32 * rank)(*[1] * rank),
        0,  # No interleaving.
        _TENSOR_MAP_SWIZZLE_128B,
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
            argument: cupy.asarray(np.load(folder / f"input-{argument}.npy"))
            for argument in manifest["arguments"]
        }
        self._tensor_maps = {
            argument: cupy.asarray(encode_tensor_map(self._arrays[argument], box))
            for argument, box in manifest["tensor_map_boxes"].items()
        }
        words = []
        for argument, array in self._arrays.items():
            if argument in self._tensor_maps:
                words.append(self._tensor_maps[argument].data.ptr)
            elif "scalars" in manifest:
                words.append(array.data.ptr)
            else:
                words += pack_memref(array)
        parameters: list[Any] = [np.uint64(word) for word in words]
        if "scalars" in manifest:
            parameters += [np.dtype(kind).type(n) for kind, n in manifest["scalars"]]
            # Triton adds pointers to global scratch, and to that of its profiler.
            scratch = np.zeros(manifest["scratch_bytes"] + 1, np.uint8)
            self._scratch = cupy.asarray(scratch)
            parameters += [np.uint64(self._scratch.data.ptr), np.uint64(0)]
        self._parameters = tuple(parameters)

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
        """Mean microseconds of launches back to back. Spoils the outputs."""
        start, end = self._cupy.cuda.Event(), self._cupy.cuda.Event()
        start.record()
        for _ in range(repeats):
            self.launch()
        end.record()
        end.synchronize()
        return float(self._cupy.cuda.get_elapsed_time(start, end)) * 1000 / repeats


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
    tolerance = manifest.get("tolerance", TOLERANCE)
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
            if wrong := count_mismatches(actual, expected, tolerance):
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


def racecheck() -> int:
    """Runs this file again under NVIDIA's detector of shared-memory races."""
    if not shutil.which("compute-sanitizer"):
        return _give_up("compute-sanitizer, from the CUDA toolkit, is not on PATH")
    sanitizer = ["compute-sanitizer", "--tool", "racecheck", "--error-exitcode", "1"]
    return subprocess.call([*sanitizer, sys.executable, __file__, "--repeats", "0"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=int, default=1000, help="launches to time; 0 for none"
    )
    parser.add_argument(
        "--racecheck", action="store_true", help="run under compute-sanitizer"
    )
    arguments = parser.parse_args()
    if arguments.repeats < 0:
        parser.error("--repeats must not be negative")
    if arguments.racecheck:
        return racecheck()
    return check_kit(Path(__file__).resolve().parent, arguments.repeats)


if __name__ == "__main__":
    sys.exit(main())
