"""Writes a folder that checks our plans on a GPU, without MLIR or Triton."""

import argparse
import re
import sys
from pathlib import Path

import numpy as np

from smem_dev import kit_programs, launcher
from smem_dev.cli import exit_status
from smem_dev.examples import EXAMPLES, ONE_STAGE_EXAMPLES, Argument, Example
from smem_dev.kit_data import KernelFolder
from smem_dev.lowering import lower, plan
from smem_dev.measure import find_launch, static_bytes
from smem_dev.tools import ToolError, require_unused, write_folder

# For each set of examples, the option of `--smem-pipeline` that makes each variant.
_COMPARISONS = (
    (EXAMPLES, {"reuse": "strategy=auto", "no-reuse": "strategy=no-reuse"}),
    (
        ONE_STAGE_EXAMPLES,
        {"rings": "multi-buffer=true", "no-rings": "multi-buffer=false"},
    ),
)
_CONTROL = EXAMPLES["softmax"]
"""It has a race without the barriers that smem inserts."""


def _describe(argument: Argument) -> launcher.Parameter:
    if not argument.tensor_map_box:
        return {"memref": argument.name}
    return {
        "tensor_map": {
            "array": argument.name,
            "element_bytes": np.dtype(argument.dtype).itemsize,
            "shape": list(argument.shape),
            "box": list(argument.tensor_map_box),
            "swizzle_bytes": 128,
        }
    }


def _plan(example: Example, *options: str) -> str:
    return plan(example.source, f"target={example.target}", *options)


def _make_folder(example: Example, plans: dict[str, str]) -> KernelFolder:
    inputs = example.make_inputs()
    folder = KernelFolder(example.target, inputs, example.compute_outputs(inputs))
    parameters = list(map(_describe, example.arguments))
    for variant, planned in plans.items():
        lowered = lower(planned, example.target)
        [((module, kernel), size)] = static_bytes(lowered).items()
        launch = find_launch(lowered, module, kernel)
        if not launch or None in (*launch.grid, *launch.block, launch.dynamic_bytes):
            raise ToolError(f"{example.source} has no launch with constant sizes")
        ptx = lowered.assembly[module]
        folder.add_ptx(
            variant, ptx, parameters, kernel=kernel, static_bytes=size, launch=launch
        )
    return folder


def write_kit(
    folder: Path, *, with_triton: bool = False, seeds: range = range(0)
) -> None:
    """Fills an unused folder. Nothing is written until everything has compiled."""
    require_unused(folder)
    kernels = kit_programs.make_folders(seeds)
    for examples, options in _COMPARISONS:
        for example in examples.values():
            plans = {name: _plan(example, option) for name, option in options.items()}
            kernels[example.name] = _make_folder(example, plans)
    if with_triton:
        from smem_dev.triton.kit import make_folders

        kernels |= make_folders()
    racy = re.sub(r".*gpu\.barrier \{smem\.inserted\}.*", "", _plan(_CONTROL))
    control = _make_folder(_CONTROL, {"racy": racy})
    files = control.list_files(f"{launcher.CONTROL}/{_CONTROL.name}")
    files["launcher.py"] = Path(launcher.__file__).read_bytes()
    for name, kernel in kernels.items():
        files |= kernel.list_files(name)
    write_folder(folder, files)
    print(f"Wrote {len(kernels)} kernels to {folder}.")
    print("In that folder, on a machine with a GPU and CuPy, run:")
    print("  python3 launcher.py\n  python3 launcher.py --racecheck")


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu-kit.sh", description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path, help="empty or new")
    parser.add_argument(
        "--seeds",
        nargs=2,
        type=int,
        default=(0, 0),
        metavar=("FIRST", "END"),
        help="add the random programs of these seeds",
    )
    options = parser.parse_args()
    seeds = range(*options.seeds)
    return exit_status(
        parser.prog, lambda: write_kit(options.folder, with_triton=True, seeds=seeds)
    )


if __name__ == "__main__":
    sys.exit(main())
