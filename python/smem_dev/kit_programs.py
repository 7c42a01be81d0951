"""Random programs for the kit. A GPU must give exactly the results of `smem-run`."""

import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smem_dev import launcher
from smem_dev.fuzz.generate import generate
from smem_dev.fuzz.print_program import to_mlir
from smem_dev.fuzz.values import BLOCKS
from smem_dev.kit_data import KernelFolder
from smem_dev.loops.check import Case
from smem_dev.lowering import is_nvidia, lower, outline
from smem_dev.measure import Launch, find_launch, static_bytes
from smem_dev.tools import ToolError, run

_DTYPES = {"index": "int64", "bf16": "uint16"}
_INDEX = 3
"""What both generators expect of their one scalar argument."""
_DYNAMIC_BYTES = 96 * 1024
"""For a kernel that uses dynamic memory and has no launch."""
_TMA_ROW_ALIGNMENT = 16
_ANY_VALUE = 2**32
"""A tolerance for wgmma, which rounds otherwise than the runner. The two variants must
still be equal."""

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class _Program:
    text: str
    target: str
    blocks: int
    block: tuple[int, int, int]
    options: dict[str, str]
    """For each variant, those of `--smem-pipeline`."""


def _draw_program(seed: int) -> _Program:
    program = generate(seed)
    block = program.threads // program.rows, program.rows, 1
    limit = f"target={program.target}"
    options = {"reuse": limit, "no-reuse": f"{limit} strategy=no-reuse"}
    return _Program(to_mlir(program), program.target, BLOCKS, block, options)


def _draw_loop(seed: int) -> _Program:
    case = Case(seed)
    options = {"rings": f"{case.options} multi-buffer=true", "no-rings": case.limit}
    block = case.kernel.threads, 1, 1
    return _Program(case.text, case.kernel.target, 1, block, options)


def _read_memref(text: str) -> tuple[list[int], np.dtype[Any]]:
    *shape, element = re.split(r"(?<=\d)x", text)
    name = re.sub("^f", "float", re.sub("^i", "int", element))
    return list(map(int, shape)), np.dtype(_DTYPES.get(element, name))


def _draw_inputs(text: str, seed: int) -> Arrays:
    """By the positions of the arguments. Small integers keep all sums exact."""
    [signature] = re.findall(r"func @(?:kernel|main|k)\((.*?)\)", text)
    random, inputs = np.random.default_rng(seed), {}
    for position, argument in enumerate(signature.split(", ")):
        if memref := re.search(r"memref<(\w+)>", argument):
            shape, dtype = _read_memref(memref[1])
            inputs[str(position)] = random.integers(0, 16, shape).astype(dtype)
    return inputs


def _simulate(program: _Program, inputs: Arrays) -> Arrays:
    """The arrays that the program changes."""
    command = ["smem-run", "-", f"--block={','.join(map(str, program.block))}"]
    with tempfile.TemporaryDirectory() as folder:
        for name, array in inputs.items():
            np.save(Path(folder, f"in{name}"), array)
            command += [f"--arg={name}={folder}/in{name}.npy"]
            command += [f"--output={name}={folder}/out{name}.npy"]
        run(command, program.text)
        after = {name: np.load(Path(folder, f"out{name}.npy")) for name in inputs}
    return {n: a for n, a in after.items() if a.tobytes() != inputs[n].tobytes()}


def _read_tensor_maps(module: str) -> Iterator[launcher.TensorMap]:
    """Both generators map an argument, or a view of its start."""
    made = r"tma\.create\.descriptor (%\w+).*tensor = memref<(\w+).*swizzle = (\w+)"
    for found in re.finditer(made, module):
        tensor, box, swizzle = found.groups()
        before = module[: found.start()]
        cast = rf"{tensor} = memref\.cast (%\w+) : memref<(\w+)>"
        array, whole = re.findall(cast, before)[-1]
        if not array.startswith("%arg"):
            array = re.findall(rf"{array} = memref\.view (%\w+)", before)[-1]
        shape, dtype = _read_memref(whole)
        if len(shape) > 1 and shape[-1] * dtype.itemsize % _TMA_ROW_ALIGNMENT:
            raise ToolError("the driver would refuse its tensor map")
        yield {
            "array": array.removeprefix("%arg"),
            "element_bytes": dtype.itemsize,
            "shape": shape,
            "box": _read_memref(box)[0],
            "swizzle_bytes": 128 if swizzle == "swizzle_128b" else 0,
        }


def _list_parameters(planned: str, inputs: Arrays) -> list[launcher.Parameter]:
    """Outlining decides which values of the host a kernel takes, and their order."""
    module, maps = outline(planned), {}
    if launch := re.search(r"gpu\.launch_func .* args\((.*)\)", module):
        host = module[module.rindex("func.func", 0, launch.start()) : launch.start()]
        calls = re.findall(r"(%\w+) = llvm\.call @mgpuTensorMapEncode", host)
        maps = dict(zip(calls, _read_tensor_maps(planned), strict=True))
        values = launch[1]
    else:
        host, [values] = "", re.findall(r"gpu\.func @\w+\((.*?)\)", module)
    casts = dict(re.findall(r"(%\w+) = builtin\.unrealized_\w+ (%\w+)", host))
    constants = dict(re.findall(r"(%\w+) = arith\.constant (-?\d+) : index", host))

    def describe(value: str) -> launcher.Parameter:
        source = casts.get(value, value)
        if (name := source.removeprefix("%arg")) in inputs:
            return {"memref": name} if source == value else {"memref_struct": name}
        if value in maps:
            return {"tensor_map": maps[value]}
        if name.isdecimal() or source in constants:
            return {"scalar": ("int64", int(constants.get(source, _INDEX)))}
        raise ToolError("its launch passes a value that the host computes")

    return list(map(describe, re.findall(r"%\w+", values)))


def _make_folder(program: _Program, seed: int) -> KernelFolder:
    if not is_nvidia(program.target) or "gpu.launch_func" in program.text:
        raise ToolError("it is for AMD, or has a gpu.launch_func of its own")
    multiplies = "nvgpu.warpgroup.mma" in program.text
    if multiplies and program.block[1] > 1:
        raise ToolError("stock MLIR stores wgmma's result by the thread's x alone")
    variants = {}
    for variant, options in program.options.items():
        command = ["smem-opt", "--mlir-print-local-scope", f"--smem-pipeline={options}"]
        planned = run(command, program.text).stdout
        variants[variant] = planned, lower(planned, program.target)
    inputs = _draw_inputs(program.text, seed)
    outputs = _simulate(program, inputs)
    folder = KernelFolder(program.target, inputs, outputs, _ANY_VALUE * multiplies)
    for variant, (planned, lowered) in variants.items():
        [((module, kernel), size)] = static_bytes(lowered).items()
        ptx = lowered.assembly[module]
        dynamic: int | None = _DYNAMIC_BYTES * (".extern .shared" in ptx)
        if own := find_launch(lowered, module, kernel):
            dynamic = own.dynamic_bytes
        launch = Launch((program.blocks, 1, 1), program.block, dynamic)
        parameters = _list_parameters(planned, inputs)
        folder.add_ptx(
            variant, ptx, parameters, kernel=kernel, static_bytes=size, launch=launch
        )
    return folder


def _make_folders_of(seed: int) -> dict[str, KernelFolder]:
    folders = {}
    for kind, draw in ("random", _draw_program), ("loop", _draw_loop):
        try:
            folders[f"{kind}-{seed}"] = _make_folder(draw(seed), seed)
        except ToolError as error:
            first = re.search("error: .*", str(error))
            print(f"{kind}-{seed} is left out: {first[0] if first else error}"[:120])
    return folders


def make_folders(seeds: range) -> dict[str, KernelFolder]:
    """A program of each generator for each seed, if stock MLIR can lower it."""
    with ProcessPoolExecutor() as pool:
        groups = pool.map(_make_folders_of, seeds)
        return {name: folder for group in groups for name, folder in group.items()}
